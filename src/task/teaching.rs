//! Distillation: a teacher labels a sample of a corpus, and a run trains on that beside any labelled data.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::{Inputs, Workspace};
use crate::data::corpus::Corpus;
use crate::data::dataset::{Dataset, Instance};
use crate::data::recorded::RecordedSplits;
use crate::data::splits::Split;
use crate::data::{lines, source};
use crate::display::grouped;
use crate::model::{Placement, Stored};
use crate::settings::{Count, Precision, Resolver};

pub const TAUGHT_FILE: &str = "taught.jsonl.zst";
/// The passages that are labelled and stored together. A stop loses no more than these.
const SHARD: usize = 256;
/// A longer document is cut here, so that memory stays bounded.
const LONGEST_DOCUMENT: usize = 1 << 23;

pub struct Teaching {
    pub teacher: String,
    corpus: Vec<PathBuf>,
    words: u64,
    precision: Option<Precision>,
}

/// A teacher, as one task uses it.
pub trait Teacher: Sized {
    type Example: Instance;

    fn load(stored: &Stored, placement: Placement) -> Result<Self>;
    /// The parts of a document that are labelled each by itself.
    fn passages(document: &str) -> Vec<&str>;
    /// `first` is the place of the first of them in the whole sample.
    fn label(&mut self, passages: &[&str], first: usize) -> Result<Vec<Self::Example>>;
}

impl Teaching {
    pub fn resolve(given: &mut Resolver) -> Result<Option<Self>> {
        let (teacher, corpus) = match (given.teacher().given(), given.corpus().given()) {
            (Some(teacher), Some(corpus)) => (teacher, corpus.0),
            (None, None) => return Ok(None),
            _ => bail!("--teacher and --corpus need each other"),
        };
        let (Count(words), precision) = (given.corpus_words().or(Count(2_000_000)), given.teacher_precision().given());
        Ok(Some(Self { teacher, corpus, words, precision }))
    }

    /// Different passages, in the order of their hashes. So they are a fair sample, and a larger one starts the same.
    fn sample<T: Teacher>(&self, inputs: Inputs, run: &dyn Workspace) -> Result<Vec<String>> {
        let corpus = Corpus::open(&self.corpus, inputs.reading.encoding)?;
        corpus.notes().into_iter().try_for_each(|note| run.note(note))?;
        let (mut kept, mut words, mut document) = (BTreeMap::<u64, String>::new(), 0, String::new());
        let (count, mut ceiling) = (|text: &str| text.split_whitespace().count() as u64, u64::MAX);
        corpus.read(|block| {
            for part in block.parts() {
                document.push_str(part.text);
                if !part.ends_document && document.len() < LONGEST_DOCUMENT {
                    continue;
                }
                for passage in T::passages(&document).into_iter().map(str::trim).filter(|it| !it.is_empty()) {
                    let hash = xxh3_64(passage.as_bytes());
                    if hash < ceiling && kept.insert(hash, passage.into()).is_none() {
                        words += count(passage);
                    }
                    while let Some(last) = kept.last_entry().filter(|last| words - count(last.get()) >= self.words) {
                        (ceiling, words) = (*last.key(), words - count(&last.remove()));
                    }
                }
                document.clear();
            }
            run.progress("sampling the corpus", block.bytes_read, corpus.bytes())
        })?;
        ensure!(!kept.is_empty(), corpus.no_text());
        run.note(format!("the teacher labels {} words, in {} passages", grouped(words), grouped(kept.len() as u64)))?;
        Ok(kept.into_values().collect())
    }

    /// What the teacher makes of the sample. The run keeps it, and other runs find its shards in the cache.
    pub fn examples<T: Teacher>(
        &self,
        placement: Placement,
        inputs: Inputs,
        run: &dyn Workspace,
    ) -> Result<Vec<T::Example>> {
        lines::kept(&run.file(TAUGHT_FILE), || {
            let placement =
                self.precision.map_or(placement.quickest(), |precision| Placement { precision, ..placement });
            let (stored, mut name) = (run.model(&self.teacher)?, Xxh3::new());
            let mut teacher = T::load(&stored, placement)?;
            let Stored::Folder(folder) = &stored else { bail!("{stored} labels nothing") };
            for file in source::files(folder)? {
                let written = file.metadata()?;
                name.update(format!("{file:?} {} {:?} {placement:?}", written.len(), written.modified()?).as_bytes());
            }
            let (passages, mut examples) = (self.sample::<T>(inputs, run)?, Vec::new());
            for (shard, first) in passages.chunks(SHARD).zip((0..).step_by(SHARD)) {
                run.progress("asking the teacher", first as u64, passages.len() as u64)?;
                shard.iter().for_each(|passage| name.update(&xxh3_64(passage.as_bytes()).to_le_bytes()));
                let file = run.cache_folder().join(format!("{:016x}.taught", name.digest()));
                let label = || teacher.label(&Vec::from_iter(shard.iter().map(String::as_str)), first);
                examples.append(&mut lines::kept(&file, label)?);
            }
            Ok(examples)
        })
    }
}

/// The data of a run that has only what its teacher labelled.
pub fn as_dataset<E: Instance>(taught: Vec<E>, inputs: Inputs) -> Result<Dataset<E>> {
    ensure!(taught.len() >= 2, "the corpus has too few {} to train on some and hold some out", E::PLURAL);
    let mut data = Dataset::new(false);
    data[Split::Train] = taught;
    inputs.hold_out(&mut data);
    data.notes.push("without labelled data, the scores tell only how well it agrees with the teacher".into());
    Ok(data)
}

/// Leaves out what the run's labelled data has too: its labels are the better ones, or are held out.
pub fn without_labelled<E: Instance>(mut taught: Vec<E>, run: &dyn Workspace) -> Result<Vec<E>> {
    let Some(recorded) = RecordedSplits::open(&run.splits_folder()) else { return Ok(taught) };
    let ids = Split::ALL.map(|split| recorded.ids(split)).into_iter().collect::<Result<Vec<_>>>()?;
    let ids = foldhash::HashSet::from_iter(ids.concat());
    taught.retain(|example| !ids.contains(&example.id()));
    Ok(taught)
}
