//! Writing files so that a crash or a full disk leaves the old contents or the new, never a part.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Has `fill` write a file beside `path`, and moves it into place once it is safe on the disk.
pub fn replace(path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let partial = path.with_added_extension("partial");
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || -> Result<()> {
        // safetensors would leave a file that only its owner can read, on a disk that colleagues share.
        let usual = File::create(&partial)?.metadata()?.permissions();
        fill(&partial)?;
        fs::set_permissions(&partial, usual)?;
        File::open(&partial)?.sync_all()?;
        fs::rename(&partial, path)?;
        Ok(File::open(folder)?.sync_all()?)
    };
    let written = write();
    if written.is_err() {
        // It may never have been created.
        fs::remove_file(&partial).ok();
    }
    written.with_context(|| format!("cannot write {}", path.display()))
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |partial| Ok(fs::write(partial, contents)?))
}

/// Has `fill` make a new file or folder, which appears at `out` only when it is whole.
pub fn create<T>(out: &Path, fill: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let is_empty_folder = out.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_empty_folder || out.symlink_metadata().is_err(), "{} exists; give a new name", out.display());
    let (out, cannot_write) = (std::path::absolute(out)?, || format!("cannot write {}", out.display()));
    let parent = out.parent().with_context(cannot_write)?;
    let scratch = fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent)).with_context(cannot_write)?;
    let new = scratch.path().join("new");
    let made = fill(&new)?;
    fs::rename(new, &out).with_context(cannot_write)?;
    Ok(made)
}

/// For a file inside what [`create`] makes.
pub fn write_file(path: &Path, fill: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<()> {
    let mut file = BufWriter::new(File::create_new(path)?);
    fill(&mut file)?;
    Ok(file.into_inner()?.sync_all()?)
}

/// Removes what writes that were cut short left in `folder`, which nothing may be writing to.
pub fn sweep(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        if name.as_encoded_bytes().starts_with(b".tmp") || name.as_encoded_bytes().ends_with(b".partial") {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
