//! Which of the user's files a run trains on, and which it is evaluated on.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::RunConfig;
use crate::data::corpus::Corpus;
use crate::data::entities::{self, Document, Reading};
use crate::data::source::{self, count_files};
use crate::data::splits::{Split, Splits};
use crate::data::store;
use crate::ops::random::{Choice, Key};
use crate::settings::{Encoding, TaskKind};

/// A pretraining corpus, without the files that are held out.
pub struct CorpusSplit {
    pub train: Corpus,
    pub dev: Option<Corpus>,
    /// What the user should know of the choice.
    pub notes: Vec<String>,
}

impl CorpusSplit {
    /// Files named for dev or test are held out only where others beside them are named for train.
    pub fn open(paths: &[PathBuf], dev: Option<&Path>, encoding: Encoding) -> Result<Self> {
        let paths = &paths.iter().map(|path| store::locate(path)).collect::<Result<Vec<_>>>()?;
        let named_dev = dev.map(|dev| Corpus::open(&[dev.to_owned()], encoding)).transpose()?;
        let (mut found_dev, mut test) = (Vec::new(), Vec::new());
        let whole = Corpus::open(paths, encoding)?;
        for splits in paths.iter().filter(|path| path.is_dir()).filter_map(|path| Splits::find(path).ok()) {
            if !splits.files(Split::Train).is_empty() {
                found_dev.extend_from_slice(splits.files(Split::Dev));
                test.extend_from_slice(splits.files(Split::Test));
            }
        }
        let identities = |paths: &mut dyn Iterator<Item = &PathBuf>| -> std::collections::HashSet<PathBuf> {
            paths.filter_map(|path| path.canonicalize().ok()).collect()
        };
        let named = named_dev.iter().flat_map(Corpus::files).map(|file| &file.path);
        let held = identities(&mut named.chain(&found_dev).chain(&test));
        let is_held = |path: &PathBuf| !held.is_empty() && path.canonicalize().is_ok_and(|path| held.contains(&path));
        let (left_out, train): (Vec<_>, Vec<_>) = whole.files().iter().map(|file| file.path.clone()).partition(is_held);
        ensure!(!train.is_empty(), "all of the corpus is also dev data; give --dev other text, or leave it out");

        let notes = [
            count_files(whole.skipped(), "not text, Markdown, JSONL or Parquet, and not read"),
            count_files(&left_out, "held out"),
        ];
        found_dev.retain(|path| left_out.contains(path));
        let dev = match named_dev {
            None if !found_dev.is_empty() => Some(Corpus::open(&found_dev, encoding)?),
            named => named,
        };
        let train = if left_out.is_empty() { whole } else { Corpus::open(&train, encoding)? };
        Ok(Self { train, dev, notes: notes.into_iter().flatten().collect() })
    }
}

/// A tenth of `count` things, chosen by seed: for each in turn, whether it is held out.
pub fn held_out(count: usize, seed: u32) -> impl Iterator<Item = bool> {
    (0..count).map(move |index| Key::new(seed, Choice::HoldOut).permute(index, count) < count.div_ceil(10))
}

pub struct SentenceSplit {
    pub train: Vec<Document>,
    pub dev: Vec<Document>,
    pub notes: Vec<String>,
}

impl SentenceSplit {
    pub fn read(config: &RunConfig) -> Result<Self> {
        let (settings, [data]) = (&config.settings, config.data.as_slice()) else {
            bail!("entities come from one DATA")
        };
        let splits = Splits::find(data)?;
        let dev_files = settings.dev.as_deref().map_or_else(|| Ok(splits.files(Split::Dev).to_vec()), source::files)?;
        let mut train_files = [splits.files(Split::Train), splits.unsplit()].concat();
        let dev_identities: Vec<_> = dev_files.iter().filter_map(|path| path.canonicalize().ok()).collect();
        train_files.retain(|path| !path.canonicalize().is_ok_and(|path| dev_identities.contains(&path)));
        ensure!(
            !train_files.is_empty(),
            "{} has no training data: no file or folder in it is named train",
            data.display()
        );

        let mut notes = Vec::from_iter(splits.note());
        let read = |files, notes: &mut _| entities::read(files, settings.encoding, Reading::Lenient, notes);
        let mut train = read(&train_files, &mut notes)?;
        let dev = if dev_files.is_empty() {
            let count: usize = train.iter().map(|document| document.sentences.len()).sum();
            ensure!(count >= 2, "{} has too few sentences to train on some and hold some out", data.display());
            notes
                .push(format!("there is no dev data, so {} of the {count} sentences are held out", count.div_ceil(10)));
            let mut held = held_out(count, settings.seed);
            let take = |Document { path, sentences }: &mut Document| Document {
                path: path.clone(),
                sentences: sentences.extract_if(.., |_| held.next() == Some(true)).collect(),
            };
            train.iter_mut().map(take).collect()
        } else {
            read(&dev_files, &mut notes)?
        };
        ensure!(
            train.iter().flat_map(|document| &document.sentences).any(|sentence| !sentence.spans.is_empty()),
            "the training data in {} has no entities",
            data.display()
        );
        Ok(Self { train, dev, notes })
    }
}

impl RunConfig {
    /// Finds what can be found wrong quickly, so that no run is made of it.
    pub fn check_inputs(&self) -> Result<()> {
        self.placement().check()?;
        match self.task {
            TaskKind::Pretrain => {
                let (corpora, weights) =
                    (self.data.len(), self.settings.weights.as_ref().map(|weights| weights.0.len()));
                ensure!(
                    weights.is_none_or(|weights| weights == corpora),
                    "--weights needs a number for each of the {corpora} corpora"
                );
                CorpusSplit::open(&self.data, self.settings.dev.as_deref(), self.settings.encoding).map(drop)
            }
            TaskKind::Topics => super::topic_inputs::TopicSplit::read(self).map(drop),
            TaskKind::Ner => SentenceSplit::read(self).map(drop),
        }
    }
}
