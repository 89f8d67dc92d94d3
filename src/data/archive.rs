//! Unpacks tar and zip files. Only plain files come out, and only below the folder given.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::limits::{self, Expansion};
use super::source;

pub fn is_archive(path: &Path) -> bool {
    let is_tgz = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("tgz"));
    is_tgz || matches!(source::extension(path).as_str(), "tar" | "zip")
}

/// Where below the folder an entry goes, if it is wanted.
pub type Placing<'a> = &'a dyn Fn(&Path) -> Option<PathBuf>;

/// Returns how many files were written.
pub fn unpack(archive: &Path, folder: &Path, place: Placing) -> Result<usize> {
    let size = fs::metadata(archive).with_context(|| format!("cannot read {}", archive.display()))?.len();
    let mut unpacking = Unpacking { folder, place, expansion: Expansion::of(size), entries: 0, written: 0 };
    let unpacked = if source::extension(archive) == "zip" { unpacking.zip(archive) } else { unpacking.tar(archive) };
    unpacked.with_context(|| format!("cannot unpack {}", archive.display()))?;
    Ok(unpacking.written)
}

struct Unpacking<'a> {
    folder: &'a Path,
    place: Placing<'a>,
    expansion: Expansion,
    entries: usize,
    written: usize,
}

impl Unpacking<'_> {
    fn tar(&mut self, archive: &Path) -> Result<()> {
        let mut archive = tar::Archive::new(BufReader::new(source::bytes(archive)?));
        for entry in archive.entries()? {
            let mut entry = entry?;
            let (kind, name, size) = (entry.header().entry_type(), entry.path()?.into_owned(), entry.size());
            if !kind.is_dir() && !kind.is_pax_global_extensions() {
                self.add(&name, kind.is_file().then_some(&mut entry), size)?;
            }
        }
        // The checksum of the compression comes last.
        io::copy(&mut archive.into_inner(), &mut io::sink())?;
        Ok(())
    }

    fn zip(&mut self, archive: &Path) -> Result<()> {
        let mut archive = zip::ZipArchive::new(BufReader::new(source::seekable(archive)?))?;
        // The declared size may be false, but a true one saves unpacking up to the limit.
        self.expansion.clone().spend(archive.decompressed_size().unwrap_or(0).try_into().unwrap_or(u64::MAX))?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            if !entry.is_dir() {
                let (name, size) = (entry.name()?.replace('\\', "/"), entry.size());
                self.add(Path::new(&name), entry.is_file().then_some(&mut entry), size)?;
            }
        }
        Ok(())
    }

    /// An entry without content is a link or a device.
    fn add(&mut self, name: &Path, content: Option<&mut impl Read>, size: u64) -> Result<()> {
        self.entries += 1;
        ensure!(self.entries <= limits::ARCHIVE_ENTRIES, "it has over {} files", limits::ARCHIVE_ENTRIES);
        let stays_inside = name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(stays_inside, "its entry {name:?} points outside its folder");
        let Some(path) = (self.place)(name).map(|path| self.folder.join(path)) else { return Ok(()) };
        let Some(content) = content else { bail!("its entry {name:?} is a link or a device, not a file") };
        let mut write = || -> io::Result<()> {
            fs::create_dir_all(path.parent().unwrap_or(self.folder))?;
            let mut file = File::create_new(&path)?;
            self.expansion.copy(content, &mut file)?;
            if file.metadata()?.len() == size { Ok(()) } else { Err(io::Error::other("it is cut short")) }
        };
        write().with_context(|| format!("at its entry {name:?}"))?;
        self.written += 1;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tar::EntryType;

    use super::*;
    use crate::data::fixtures::{folder, gzip, zip};

    fn tar(name: &str, kind: EntryType) -> Vec<u8> {
        let mut header = tar::Header::new_gnu();
        // The builder refuses such names itself.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(2);
        header.set_cksum();
        let mut archive = tar::Builder::new(Vec::new());
        archive.append(&header, "α".as_bytes()).unwrap();
        archive.into_inner().unwrap()
    }

    /// The result, and the files that are then beside the archive or below its folder.
    fn unpacked(name: &str, archive: &[u8]) -> (Result<usize>, Vec<PathBuf>) {
        let scratch = folder(&[(name, archive)]);
        let result = unpack(&scratch.path().join(name), &scratch.path().join("out"), &|name| Some(name.into()));
        let files = source::files(scratch.path()).unwrap();
        (result, files[1..].iter().map(|file| file.strip_prefix(scratch.path()).unwrap().into()).collect())
    }

    #[test]
    fn plain_files_come_out() {
        for (name, archive) in
            [("a.tgz", gzip(&tar("./b/c.txt", EntryType::Regular))), ("a.zip", zip(&[("b\\c.txt", "α")]))]
        {
            let (count, files) = unpacked(name, &archive);
            assert_eq!((count.unwrap(), files), (1, vec!["out/b/c.txt".into()]));
        }
    }

    #[test]
    fn nothing_is_written_outside_the_folder() {
        let elsewhere = tempfile::tempdir().unwrap();
        let absolute = elsewhere.path().join("b").display().to_string();
        for (name, archive, expected) in [
            ("a.tar", tar("../b", EntryType::Regular), "points outside"),
            ("a.tar", tar(&absolute, EntryType::Regular), "points outside"),
            ("a.tar", tar("b", EntryType::Symlink), "is a link"),
            ("a.tar", tar("b", EntryType::Link), "is a link"),
            ("a.zip", zip(&[("c/../../b", "α")]), "points outside"),
            ("a.zip", zip(&[("..\\b", "α")]), "points outside"),
        ] {
            let (result, files) = unpacked(name, &archive);
            assert!(format!("{:#}", result.unwrap_err()).contains(expected) && files.is_empty(), "{files:?}");
        }
        assert_eq!(fs::read_dir(elsewhere.path()).unwrap().count(), 0);
    }

    #[test]
    fn an_archive_that_is_cut_short_is_refused() {
        let (plain, packed) = (tar("b", EntryType::Regular), gzip(&tar("b", EntryType::Regular)));
        assert!(
            unpacked("a.tar", &plain[..513]).0.is_err() && unpacked("a.tar.gz", &packed[..packed.len() - 1]).0.is_err()
        );
    }
}
