//! Writing a run's own files so that a crash or a full disk leaves the old contents or the new, never a part.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};

/// Ends the name of a file that [`replace`] has not finished.
pub(super) const UNFINISHED: &str = ".nomolab.partial";

/// Has `fill` write a file beside `path`, and moves it into place once it is safe on the disk.
pub fn replace(path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    // Others may be replacing the same file. A fork of this process draws the same numbers.
    let partial = path.with_added_extension(format!("{}-{:x}{UNFINISHED}", std::process::id(), rand::random::<u32>()));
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
    // It may never have been created.
    let discard = |_: &_| drop(fs::remove_file(&partial));
    write().inspect_err(discard).with_context(|| format!("cannot write {}", path.display()))
}

/// Has `fill` write the files of a new folder, which appears whole or not at all.
pub fn create_folder(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let partial = folder.with_added_extension("partial");
    // There is one only after a kill.
    fs::remove_dir_all(&partial).ok();
    fs::create_dir_all(&partial)?;
    let made = fill(&partial).and_then(|()| Ok(fs::rename(&partial, folder)?));
    made.inspect_err(|_| drop(fs::remove_dir_all(&partial)))
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |partial| Ok(fs::write(partial, contents)?))
}

/// Removes what writes that were cut short left in `folder`, which nothing may be writing to.
pub fn remove_partial_files(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        let is_partial = name.as_encoded_bytes().starts_with(b".tmp") || name.as_encoded_bytes().ends_with(b".partial");
        if is_partial && !entry.file_type()?.is_dir() {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

#[test]
fn two_writers_of_one_file_do_not_meet() {
    let folder = super::fixtures::folder(&[("a", "old")]);
    let path = folder.path().join("a");
    let first = |partial: &Path| {
        fs::write(partial, "first")?;
        write(&path, "second")?;
        assert_eq!(super::source::files(folder.path())?, std::slice::from_ref(&path));
        Ok(())
    };
    replace(&path, first).unwrap();
    assert_eq!(fs::read_to_string(path).unwrap(), "first");
}
