//! The text that a pretraining run trains on and is evaluated on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::data::corpus::Corpus;
use crate::data::corpus_split::CorpusSplit;
use crate::data::dataset::{Dataset, Id, Instance, ids};
use crate::data::splits::{Split, Splits};
use crate::settings::Encoding;

/// A document's file, and the hash of its text.
#[derive(Clone, Serialize, Deserialize)]
pub struct CorpusDocument {
    #[serde(with = "crate::data::dataset::shared_path")]
    file: Arc<Path>,
    id: Id,
}

impl Instance for CorpusDocument {
    const PLURAL: &str = "documents";

    fn id(&self) -> Id {
        self.id
    }

    fn has_labels_of(&self, _: &Self) -> bool {
        true
    }
}

/// Those that have any text.
fn documents(corpus: &Corpus, proceed: &(dyn Fn() -> Result<()> + Sync)) -> Result<Vec<CorpusDocument>> {
    let of_file = |one: Corpus| {
        let (file, mut hash, mut found) = (Arc::<Path>::from(&*one.files()[0].path), None, Vec::new());
        one.read(|block| {
            for part in block.parts() {
                if !part.text.trim().is_empty() {
                    hash.get_or_insert_with(Xxh3Default::new).update(part.text.as_bytes());
                }
                let whole = hash.take_if(|_| part.ends_document);
                found.extend(whole.map(|hash| CorpusDocument { file: file.clone(), id: hash.digest() }));
            }
            proceed()
        })?;
        Ok(found)
    };
    let of_files: Vec<_> = Vec::from_iter(corpus.each_file()).into_par_iter().map(of_file).collect();
    Ok(of_files.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

/// A corpus to score, in the splits that it names.
pub fn read_as_named(path: &Path, encoding: Encoding) -> Result<Dataset<CorpusDocument>> {
    let (splits, whole) = (Splits::find(path)?, Corpus::open(&[path.into()], encoding)?);
    let (mut data, mut all) = (Dataset::new(splits.unsplit().is_empty()), documents(&whole, &|| Ok(()))?);
    ensure!(!all.is_empty(), whole.no_text());
    for split in [Split::Dev, Split::Test] {
        let files = foldhash::HashSet::from_iter(splits.files(split).iter().map(PathBuf::as_path));
        data[split] = all.extract_if(.., |document| files.contains(&*document.file)).collect();
    }
    data[Split::Train] = all;
    Ok(data)
}

/// A run keeps no copy of a corpus's text, so its files must still hold these documents and no others.
pub fn corpus_of(wanted: &[CorpusDocument], encoding: Encoding) -> Result<Corpus> {
    let files = wanted.iter().map(|document| document.file.to_path_buf()).sorted().dedup().collect_vec();
    let corpus = Corpus::open(&files, encoding)?;
    let [mut found, mut wanted] = [&documents(&corpus, &|| Ok(()))?[..], wanted].map(ids);
    [&mut found, &mut wanted].into_iter().for_each(|ids| ids.sort_unstable());
    ensure!(
        found == wanted,
        "the text that the run held out has changed; put it back, or give its folder alone as DATA"
    );
    Ok(corpus)
}

/// Reads through the corpus once.
pub fn read_for_run(
    corpus: &CorpusSplit,
    proceed: &(dyn Fn() -> Result<()> + Sync),
) -> Result<Dataset<CorpusDocument>> {
    let mut data = Dataset::new(true);
    let test = (!corpus.test.is_empty()).then(|| Corpus::open(&corpus.test, corpus.train.encoding())).transpose()?;
    for (split, corpus) in Split::ALL.into_iter().zip([Some(&corpus.train), corpus.dev.as_ref(), test.as_ref()]) {
        data[split] = corpus.map_or(Ok(Vec::new()), |corpus| documents(corpus, proceed))?;
    }
    if data[Split::Train].is_empty() { Err(corpus.train.no_text()) } else { Ok(data) }
}
