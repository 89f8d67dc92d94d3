//! The folder of downloaded data sets and unpacked archives, and what a DATA or CORPUS argument stands for.

mod published;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use reqwest::StatusCode;
use xxhash_rust::xxh3::xxh3_64;

pub use super::download::DownloadProgress;
use super::download::{self, Expected, Failure};
use super::splits::Split;
use super::{archive, atomic, source, waiting};
pub use published::Published;

fn root() -> Result<PathBuf> {
    let named = |variable| std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = || named("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let root = named("NOMOLAB_DATA").or_else(|| Some(cache()?.join("nomolab")));
    root.context("there is no home folder to keep data in; set NOMOLAB_DATA")
}

/// The file or folder that a DATA or CORPUS argument stands for.
///
/// A path that exists is itself, or for an archive its unpacked copy. Otherwise it may start with the name of a
/// data set that was fetched, as `gazette/dev` does.
pub fn locate(named: &Path) -> Result<PathBuf> {
    if named.is_file() && archive::is_archive(named) {
        return unpacked(named);
    }
    let Some(set) = Published::named_by(named).filter(|_| !named.exists()) else { return Ok(named.to_owned()) };
    ensure!(set.is_fetched(), "there is no {} here; `nomolab data fetch {set}` downloads it", named.display());
    Ok(root()?.join(named))
}

/// A path from a file in `folder`, which counts from there unless it is the name of a data set.
pub fn relative_to(folder: &Path, named: &Path) -> PathBuf {
    let beside = folder.join(named);
    if Published::named_by(named).is_some() && !beside.exists() { named.to_owned() } else { beside }
}

fn unpacked(archive: &Path) -> Result<PathBuf> {
    let metadata = archive.metadata()?;
    let identity = format!("{:?} {} {:?}", archive.canonicalize()?, metadata.len(), metadata.modified()?);
    let name = Path::new(archive.file_name().unwrap_or_default());
    let mut folder =
        root()?.join("unpacked").join(name.with_added_extension(format!("{:016x}", xxh3_64(identity.as_bytes()))));
    make_once(&folder, |partial| archive::unpack(archive, partial, &|name| Some(name.into())).map(drop))?;
    // The name of the one folder that an archive holds says as little about splits as the name of DATA does.
    let files = source::files(&folder)?;
    while let Some(top) = files[0].strip_prefix(&folder)?.iter().next().map(|top| folder.join(top))
        && top.is_dir()
        && !Split::ALL.iter().any(|split| top.ends_with(split.to_string()))
        && files.iter().all(|file| file.starts_with(&top))
    {
        folder = top;
    }
    Ok(folder)
}

/// Has `fill` make a folder that is not there yet. It appears whole or not at all, and one process makes it.
fn make_once(folder: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let parent = folder.parent().unwrap_or(folder);
    let _lock = waiting::lock(&folder.with_added_extension("lock"), &format!("making {}", folder.display()))
        .with_context(|| format!("cannot write in {}; set NOMOLAB_DATA to another folder", parent.display()))?;
    if folder.is_dir() { Ok(()) } else { atomic::create_folder(folder, fill) }
}

impl Published {
    pub fn folder(self) -> Result<PathBuf> {
        Ok(root()?.join(self.to_string()))
    }

    pub fn is_fetched(self) -> bool {
        self.folder().is_ok_and(|folder| folder.is_dir())
    }

    /// Downloads and unpacks the set, unless it is there. A mirror serves `https://HOST/PATH` as `MIRROR/HOST/PATH`.
    pub fn fetch(self, mirror: Option<&str>, progress: DownloadProgress) -> Result<PathBuf> {
        let (folder, downloads) = (self.folder()?, root()?.join(format!("{self}.download")));
        make_once(&folder, |partial| {
            fs::create_dir_all(&downloads)?;
            let client = download::client(download::TIMEOUT).build()?;
            let get = |address: &str, name: &str, expected: Expected| {
                let url = format!("{}/{address}", mirror.map_or("https:/", |mirror| mirror.trim_end_matches('/')));
                let file = downloads.join(name);
                download::download(&|| client.get(&url), expected, &file, progress)
                    .with_context(|| format!("cannot download {url}"))?;
                self.unpack(&file, partial)
            };
            let (address, name, expected) = self.archive();
            let is_gone = |error: &anyhow::Error| {
                matches!(error.downcast_ref(), Some(&Failure::Refused(StatusCode::NOT_FOUND | StatusCode::GONE)))
            };
            match (get(address, name, expected), self.latest()) {
                (Err(error), Some(latest)) if is_gone(&error) => {
                    get(latest, &format!("latest-{name}"), Expected::default())?;
                    let note = format!("{address} is gone, so this is {latest}; published figures may differ on it");
                    waiting::note(&note);
                    Ok(fs::write(partial.join("README.md"), note + "\n")?)
                }
                (result, _) => result,
            }
        })?;
        // There is none if the set was there already.
        fs::remove_dir_all(downloads).ok();
        Ok(folder)
    }

    fn unpack(self, file: &Path, folder: &Path) -> Result<()> {
        let error = match archive::unpack(file, folder, &|name| self.place(name)) {
            Ok(0) => anyhow::anyhow!("{} does not hold the files of {self}", file.display()),
            Ok(_) => return Ok(()),
            Err(error) => error,
        };
        if matches!(error.downcast_ref().map(io::Error::kind), Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
        {
            return Err(error.context("the download is kept; make room, and fetch again"));
        }
        fs::remove_file(file)?;
        Err(error.context("the download is not usable and was discarded; fetch again"))
    }
}
