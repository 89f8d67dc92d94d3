//! Which files of a corpus are trained on.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::corpus::Corpus;
use super::documents::among;
use super::source::count_files;
use super::splits::{Split, Splits, named_dev_files};
use super::store;
use crate::settings::Encoding;

/// A pretraining corpus, without the files that are held out.
pub struct CorpusSplit {
    pub train: Corpus,
    pub dev: Option<Corpus>,
    pub test: Vec<PathBuf>,
    /// What the user should know of the choice.
    pub notes: Vec<String>,
}

impl CorpusSplit {
    /// What is named for dev or test is held out where something beside it, in a folder or among `paths`, is named
    /// for train.
    pub fn open(paths: &[PathBuf], dev: Option<&Path>, encoding: Encoding, reads_documents: bool) -> Result<Self> {
        let paths = &paths.iter().map(|path| store::locate(path)).collect::<Result<Vec<_>>>()?;
        let (whole, named) =
            (Corpus::open_with(paths, encoding, reads_documents)?, dev.map(named_dev_files).transpose()?);
        let folders = paths.iter().filter(|path| path.is_dir()).map(|path| Splits::find(path));
        let (mut found_dev, mut test) = (Vec::new(), Vec::new());
        for splits in folders.chain([Splits::among(paths)]) {
            let splits = splits?;
            if !splits.files(Split::Train).is_empty() {
                found_dev.extend_from_slice(splits.files(Split::Dev));
                test.extend_from_slice(splits.files(Split::Test));
            }
        }
        let is_held = among(&[named.as_deref().unwrap_or_default(), &found_dev, &test].concat())?;
        let (left_out, train): (Vec<_>, Vec<_>) = whole.paths().partition(is_held);
        ensure!(!train.is_empty(), "all of the corpus is also dev data; give --dev other text, or leave it out");

        let notes = whole.notes().into_iter().chain(count_files(&left_out, "held out")).collect();
        let is_found = among(&found_dev)?;
        let dev: Vec<_> = match dev.zip(named) {
            Some((whole, named)) => {
                let is_named = among(&named)?;
                Corpus::open_with(&[whole.to_owned()], encoding, reads_documents)?.paths().filter(is_named).collect()
            }
            None => left_out.iter().filter(|path| is_found(path)).cloned().collect(),
        };
        let dev = (!dev.is_empty()).then(|| Corpus::open(&dev, encoding)).transpose()?;
        let train = if left_out.is_empty() { whole } else { Corpus::open(&train, encoding)? };
        let test = left_out.into_iter().filter(among(&test)?).collect();
        Ok(Self { train, dev, test, notes })
    }
}
