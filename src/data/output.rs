//! Writing to a place that the user names. A result is made in a scratch folder and moved there when whole,
//! and only what nomolab wrote, and nobody has changed since, is ever replaced.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{self, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use walkdir::WalkDir;
use xxhash_rust::xxh3::xxh3_64;

use super::lock;

/// The scratch folders that are in use.
static SCRATCH: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// What may be at the place already.
#[derive(Clone, Copy)]
pub enum Existing {
    /// Nothing, or an empty folder.
    Nothing,
    /// A folder with files of other names.
    Others,
    /// Those, and an earlier result of this command, which the new one replaces whole.
    Earlier(&'static str),
}

/// Has `fill` make a file or a folder at the path that it is given, and moves that to `out`.
pub fn write<T>(out: &Path, existing: Existing, fill: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let cannot_write = || format!("cannot write {}", out.display());
    check(out, existing)?;
    let absolute = path::absolute(out).with_context(cannot_write)?;
    let nearest = absolute.ancestors().find(|folder| folder.is_dir()).with_context(cannot_write)?;
    let scratch = {
        let mut in_use = SCRATCH.lock().unwrap_or_else(PoisonError::into_inner);
        let made = tempfile::Builder::new().prefix(".nomolab-").tempdir_in(nearest).with_context(cannot_write)?;
        in_use.push(made.path().into());
        made
    };
    let new = scratch.path().join("new");
    // The scratch folder's name would mean nothing to the user.
    let renamed = |error| {
        let message = format!("{error:#}").replace(&*new.to_string_lossy(), &out.to_string_lossy());
        anyhow::anyhow!(message.replace(&*scratch.path().to_string_lossy(), &nearest.to_string_lossy()))
    };
    let made = fill(&new).map_err(renamed);
    // A sweep that ends writes its report, and so may the user who watches it.
    let _turn = absolute.parent().filter(|_| matches!(existing, Existing::Earlier(_))).and_then(lock::turn_in);
    // Held to the end, so that a signal never leaves half of a result in place.
    let mut in_use = SCRATCH.lock().unwrap_or_else(PoisonError::into_inner);
    in_use.retain(|folder| folder != scratch.path());
    let delivered = made.and_then(|made| deliver(&new, out, existing).map(|()| made));
    drop(scratch);
    delivered
}

/// A new file, which `fill` writes.
pub fn write_file(out: &Path, fill: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<()> {
    write(out, Existing::Nothing, |new| fill_file(new, fill))
}

/// For a file inside what [`write`] makes.
pub fn fill_file(path: &Path, fill: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    let mut file = BufWriter::new(File::create_new(path).with_context(cannot_write)?);
    fill(&mut file)
        .map_err(|error| if error.is::<std::io::Error>() { error.context(cannot_write()) } else { error })?;
    file.into_inner().map(drop).with_context(cannot_write)
}

/// Refuses a place that is taken, before long work is spent on what would go there.
pub fn check(out: &Path, existing: Existing) -> Result<()> {
    let has_room = |mut entries: fs::ReadDir| !matches!(existing, Existing::Nothing) || entries.next().is_none();
    let is_free = out.symlink_metadata().is_err() || out.read_dir().is_ok_and(has_room);
    ensure!(is_free, "{} exists; give a new name", out.display());
    Ok(())
}

/// Removes what is half written, and then calls `exit`, which must end the process.
pub fn abandon(exit: impl FnOnce()) {
    let in_use = SCRATCH.lock().unwrap_or_else(PoisonError::into_inner);
    for folder in in_use.iter() {
        // Its writer may add a file while it is being emptied.
        (0..100).any(|_| fs::remove_dir_all(folder).is_ok());
    }
    exit();
}

/// The files that a command wrote to a folder, each with the hash of its contents.
type Manifest = BTreeMap<PathBuf, u64>;

fn hash(file: &Path) -> Option<u64> {
    file.symlink_metadata().ok()?.is_file().then(|| fs::read(file).ok().map(|bytes| xxh3_64(&bytes)))?
}

/// The names of the files in `out` that `manifest` lists, and that are still as it left them.
fn untouched(out: &Path, manifest: &Path) -> Vec<PathBuf> {
    let listed: Manifest = fs::read(manifest).ok().and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
    let same = listed.into_iter().filter(|(name, known)| hash(&out.join(name)) == Some(*known)).map(|(name, _)| name);
    // A manifest is data like any other, and may point anywhere.
    let is_inside = |name: &PathBuf| {
        out.join(name).canonicalize().is_ok_and(|file| out.canonicalize().is_ok_and(|out| file.starts_with(out)))
    };
    same.filter(is_inside).collect()
}

fn deliver(new: &Path, out: &Path, existing: Existing) -> Result<()> {
    let cannot_write = || format!("cannot write {}", out.display());
    let entries = WalkDir::new(new).sort_by_file_name().into_iter().filter_ok(|entry| !entry.file_type().is_dir());
    let mut files: Vec<_> = entries.map_ok(walkdir::DirEntry::into_path).try_collect()?;
    let mut names: Vec<_> = files.iter().map(|file| file.strip_prefix(new).map(Path::to_owned)).try_collect()?;
    let mut own = Vec::new();
    if let Existing::Earlier(command) = existing {
        let name = PathBuf::from(format!(".nomolab-{command}.json"));
        let manifest: Manifest = names.iter().filter_map(|name| Some((name.clone(), hash(&new.join(name))?))).collect();
        fs::write(new.join(&name), serde_json::to_vec(&manifest)?).with_context(cannot_write)?;
        own = untouched(out, &out.join(&name));
        own.push(name.clone());
        files.push(new.join(&name));
        names.push(name);
    }
    files.iter().try_for_each(|file| File::open(file)?.sync_all()).with_context(cannot_write)?;
    if !(out.is_dir() && new.is_dir()) {
        ensure!(out.symlink_metadata().is_err(), "{} exists; give a new name", out.display());
        return move_to(new, out).with_context(cannot_write);
    }
    for name in names.iter().filter(|name| !own.contains(name)) {
        let is_in_the_way =
            |part: &Path| out.join(part).symlink_metadata().is_ok_and(|it| part == name || !it.is_dir());
        let taken = name.ancestors().find(|part| !part.as_os_str().is_empty() && is_in_the_way(part));
        if let Some(file) = taken.map(|part| out.join(part)) {
            bail!("{} exists, and is not as nomolab wrote it; move it away, or give another --out", file.display());
        }
    }
    for name in own.iter().filter(|name| !names.contains(name)) {
        fs::remove_file(out.join(name)).with_context(cannot_write)?;
    }
    files.iter().zip(names).try_for_each(|(file, name)| move_to(file, &out.join(name))).with_context(cannot_write)
}

fn move_to(from: &Path, to: &Path) -> std::io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(from, to)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: Existing = Existing::Earlier("report");

    fn report(out: &Path, files: &[(&str, &str)]) -> Result<()> {
        write(out, REPORT, |new| {
            fs::create_dir_all(new.join("runs"))?;
            Ok(files.iter().try_for_each(|(name, text)| fs::write(new.join(name), text))?)
        })
    }

    /// Each file below `folder` with its text, manifests aside.
    fn contents(folder: &Path) -> Vec<String> {
        let entries =
            WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().map(|it| it.unwrap().into_path());
        let describe = |path: PathBuf| {
            let text = fs::read_to_string(&path).unwrap_or_default();
            format!("{}={text}", path.strip_prefix(folder).unwrap().display())
        };
        entries.map(describe).filter(|it| !it.contains(".nomolab-report.json")).collect()
    }

    #[test]
    fn a_result_replaces_the_one_before_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let out = folder.path();
        fs::write(out.join("own"), "mine").unwrap();
        report(out, &[("a", "1"), ("edited", "1"), ("runs/stale", "1")]).unwrap();
        fs::write(out.join("edited"), "mine").unwrap();
        for taken in ["own", "edited"] {
            let refusal = report(out, &[("a", "2"), (taken, "2")]).unwrap_err().to_string();
            assert!(refusal.contains(&format!("{taken} exists")), "{refusal}");
            assert_eq!(contents(out), ["a=1", "edited=mine", "own=mine", "runs=", "runs/stale=1"]);
        }
        report(out, &[("a", "2")]).unwrap();
        assert_eq!(contents(out), ["a=2", "edited=mine", "own=mine", "runs="]);
    }

    #[test]
    fn a_result_waits_for_the_one_that_another_process_is_moving_in() {
        let folder = tempfile::tempdir().unwrap();
        let (out, turn) = (folder.path().join("out"), lock::turn_in(folder.path()).unwrap());
        fs::create_dir(&out).and_then(|()| fs::write(out.join("a"), "1")).unwrap();
        std::thread::scope(|scope| {
            let second = scope.spawn(|| report(&out, &[("a", "2")]));
            std::thread::sleep(std::time::Duration::from_millis(200));
            fs::write(out.join(".nomolab-report.json"), format!("{{\"a\": {}}}", xxh3_64(b"1"))).unwrap();
            drop(turn);
            second.join().unwrap().unwrap();
        });
        assert_eq!(contents(&out), ["a=2"]);
    }

    #[test]
    fn a_failure_leaves_nothing_not_even_the_folders_above() {
        let folder = tempfile::tempdir().unwrap();
        let out = folder.path().join("a/b/c");
        let failed = write_file(&out, |_| Err(std::io::Error::other("full").into()));
        assert_eq!(failed.unwrap_err().to_string(), format!("cannot write {}: full", out.display()));
        assert_eq!(contents(folder.path()), [""; 0]);
    }

    #[test]
    fn a_file_that_appears_meanwhile_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let out = folder.path().join("a");
        write_file(&out, |_| Ok(fs::write(&out, "mine")?)).unwrap_err();
        assert_eq!(contents(folder.path()), ["a=mine"]);
    }

    #[test]
    fn a_manifest_reaches_nothing_outside_its_folder() {
        let folder = tempfile::tempdir().unwrap();
        let out = folder.path().join("out");
        fs::create_dir(&out).and_then(|()| fs::write(folder.path().join("own"), "mine")).unwrap();
        fs::write(out.join(".nomolab-report.json"), format!("{{\"../own\": {}}}", xxh3_64(b"mine"))).unwrap();
        report(&out, &[("a", "1")]).unwrap();
        assert_eq!(contents(folder.path()), ["out=", "out/a=1", "own=mine"]);
    }
}
