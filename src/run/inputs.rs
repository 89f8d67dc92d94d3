//! Which of the user's files a run trains on, and which it is evaluated on.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::RunConfig;
use crate::data::corpus::Corpus;
use crate::data::entities::{self, Document, Reading};
use crate::data::source::count_files;
use crate::data::splits::{Split, Splits};
use crate::data::vectors::Vectors;
use crate::data::{documents, store};
use crate::ops::random::{Choice, Key};
use crate::settings::{Encoding, TaskKind};

/// A pretraining corpus, without the files that are held out.
pub struct CorpusSplit {
    pub train: Corpus,
    pub dev: Option<Corpus>,
    /// What the user should know of the choice.
    pub notes: Vec<String>,
}

/// What `--dev` stands for: of a folder with splits only its dev files, since the rest are not for choosing a model.
fn named_dev_files(dev: &Path) -> Result<Vec<PathBuf>> {
    let splits = Splits::find(dev)?;
    if !splits.files(Split::Dev).is_empty() {
        return Ok(splits.files(Split::Dev).to_vec());
    }
    ensure!(splits.files(Split::Train).is_empty(), "--dev {} has training data, and nothing named dev", dev.display());
    Ok(vec![dev.to_owned()])
}

/// Tells whether a file is at or below any of `paths`, by whatever name.
fn among(paths: &[PathBuf]) -> Result<impl Fn(&PathBuf) -> bool + use<>> {
    let files: HashSet<_> = documents::files(paths)?.iter().filter_map(|path| path.canonicalize().ok()).collect();
    Ok(move |path: &PathBuf| !files.is_empty() && path.canonicalize().is_ok_and(|path| files.contains(&path)))
}

impl CorpusSplit {
    /// What is named for dev or test is held out where something beside it, in a folder or among `paths`, is named
    /// for train.
    pub fn open(paths: &[PathBuf], dev: Option<&Path>, encoding: Encoding) -> Result<Self> {
        let paths = &paths.iter().map(|path| store::locate(path)).collect::<Result<Vec<_>>>()?;
        let (whole, named) = (Corpus::open(paths, encoding)?, dev.map(named_dev_files).transpose()?);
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
        let (left_out, train): (Vec<_>, Vec<_>) = whole.files().iter().map(|file| file.path.clone()).partition(is_held);
        ensure!(!train.is_empty(), "all of the corpus is also dev data; give --dev other text, or leave it out");

        let notes = [
            count_files(whole.skipped(), "not text, Markdown, JSONL or Parquet, and not read"),
            count_files(&left_out, "held out"),
        ];
        let is_found = among(&found_dev)?;
        let dev: Vec<_> = match dev.zip(named) {
            Some((whole, named)) => {
                let is_named = among(&named)?;
                Corpus::open(&[whole.to_owned()], encoding)?
                    .files()
                    .iter()
                    .map(|file| file.path.clone())
                    .filter(is_named)
                    .collect()
            }
            None => left_out.iter().filter(|path| is_found(path)).cloned().collect(),
        };
        let dev = (!dev.is_empty()).then(|| Corpus::open(&dev, encoding)).transpose()?;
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
        let dev_files =
            settings.dev.as_deref().map_or_else(|| Ok(splits.files(Split::Dev).to_vec()), named_dev_files)?;
        let (is_dev, dev_files) = (among(&dev_files)?, documents::files(&dev_files)?);
        let mut train_files = [splits.files(Split::Train), splits.unsplit()].concat();
        train_files.retain(|path| !is_dev(path));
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
        if let Some(path) = &self.settings.vectors {
            Vectors::check_start(path, self.settings.encoding).context("cannot use --vectors")?;
        }
        match self.task {
            TaskKind::Pretrain => {
                let (corpora, weights) =
                    (self.data.len(), self.settings.weights.as_ref().map(|weights| weights.0.len()));
                ensure!(
                    weights.is_none_or(|weights| weights == corpora),
                    "--weights needs a number for each of the {corpora} corpora"
                );
                let split = CorpusSplit::open(&self.data, self.settings.dev.as_deref(), self.settings.encoding)?;
                [split.train].into_iter().chain(split.dev).try_for_each(|corpus| corpus.check_start())
            }
            TaskKind::Topics => super::topic_inputs::TopicSplit::read(self).map(drop),
            TaskKind::Ner => SentenceSplit::read(self).map(drop),
        }
    }
}
