//! A run's own dev and test examples, and its model's scores on them.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};

use super::{Run, RunConfig, Sessions, Status, checkpoints};
use crate::data::dataset::{Dataset, Instance};
use crate::data::documents;
use crate::data::recorded::RecordedSplits;
use crate::data::splits::{Split, Splits, among, named_dev_files};
use crate::metrics::Evaluation;
use crate::model::Stored;
use crate::settings::TaskKind;
use crate::task::pretrain::CorpusSplit;
use crate::task::{Scoring, Task, ner, topics};
use crate::text::Progress;

impl Run {
    pub fn splits_on_record(&self) -> Option<RecordedSplits> {
        RecordedSplits::open(&self.splits())
    }

    /// The splits that the run began with.
    pub fn recorded_splits(&self) -> Result<RecordedSplits> {
        let config = self.config()?;
        match self.splits_on_record() {
            Some(recorded) => Ok(recorded),
            None if config.inputs().is_format_1 => self
                .derive_splits(&config)
                .with_context(|| format!("run `{}` is in format 1, which kept no record of its splits", self.name)),
            None => bail!("run `{}` has no record of its splits: {} is missing", self.name, self.splits().display()),
        }
    }

    /// Derives a format-1 run's splits from its data again, and holds them against its checkpoint.
    fn derive_splits(&self, config: &RunConfig) -> Result<RecordedSplits> {
        let (inputs, settings, stored) = (config.inputs(), &config.settings, Stored::Folder(self.model()));
        fn record<E: Instance>(data: &Dataset<E>) -> Result<(RecordedSplits, bool)> {
            Ok((RecordedSplits::temporary(data)?, data.is_named))
        }
        let ((recorded, is_named), fingerprint) = match config.task {
            TaskKind::Pretrain => {
                let corpus = CorpusSplit::open(&config.data, settings.dev.as_deref(), settings.encoding)?;
                return RecordedSplits::temporary(&corpus.documents(&|| Ok(()))?);
            }
            TaskKind::Ner => {
                let mut data = ner::data::read_for_run(inputs)?;
                let (recorded, [train, dev]) = (record(&data)?, ner::data::train_and_dev(inputs, &mut data));
                (
                    recorded,
                    ner::FineTuning::new(&train, &dev, (&stored.config()?, &stored.tokenizer()?), settings)?
                        .fingerprint(),
                )
            }
            TaskKind::Topics => {
                let data = topics::data::read_for_run(inputs)?.0;
                let (train, dev) = (&data[Split::Train], &data[Split::Dev]);
                let fingerprint = match stored.bag()? {
                    Some((_, bag)) => topics::Vectorized::new(train, dev, &bag, settings)?.fingerprint(),
                    None => topics::FineTuning::new(train, dev, &stored.config()?, &stored.tokenizer()?)?.fingerprint(),
                };
                (record(&data)?, fingerprint)
            }
        };
        match checkpoints::fingerprint(self) {
            Some(saved) => ensure!(saved == fingerprint, "its data has changed since, so they are lost"),
            None => ensure!(is_named, "without a checkpoint nothing shows that its data is unchanged"),
        }
        Ok(recorded)
    }

    /// Waits until a new run's worker has read its data. If that fails, there is no run.
    pub fn await_data(&self) -> Result<()> {
        while self.is_live() && !self.splits().exists() {
            thread::sleep(Duration::from_millis(5));
        }
        let (history, status) = self.recent()?;
        if status == Status::Failed && !self.splits().exists() {
            fs::remove_dir_all(&self.folder).with_context(|| format!("cannot remove {}", self.folder.display()))?;
            bail!(history.reason.unwrap_or_default());
        }
        Ok(())
    }
}

impl RunConfig {
    /// Reads the data as a run would, to find its faults. Returns whether it names a test split.
    pub fn check_data(&self) -> Result<bool> {
        let (inputs, settings) = (self.inputs(), &self.settings);
        Ok(match self.task {
            TaskKind::Pretrain => {
                let corpus = CorpusSplit::open(&self.data, settings.dev.as_deref(), settings.encoding)?;
                !corpus.documents(&|| Ok(()))?[Split::Test].is_empty()
            }
            TaskKind::Ner => !ner::data::read_for_run(inputs)?[Split::Test].is_empty(),
            TaskKind::Topics => {
                let data = topics::data::read_for_run(inputs)?.0;
                data.is_named && !data[Split::Test].is_empty()
            }
        })
    }

    /// The first of its data that names a test split: by a file, a folder, or for topics a column or a sheet.
    pub fn named_test_data(&self) -> Option<&PathBuf> {
        let has_files = |data: &&PathBuf| Splits::find(data).is_ok_and(|splits| !splits.files(Split::Test).is_empty());
        self.data.iter().find(has_files).or_else(|| self.data.first().filter(|_| self.check_data().unwrap_or(false)))
    }

    /// Finds a fault in test data before any training.
    pub fn check_test(&self, data: &Path) -> Result<()> {
        let splits = Splits::find(data)?;
        let files = [splits.files(Split::Test), splits.unsplit()].concat();
        ensure!(!files.is_empty(), "{} has no file or folder named test", data.display());
        if self.task == TaskKind::Ner {
            ner::data::read_as_named(data, self.settings.encoding, Some(Split::Test))?;
        }
        if self.data.iter().any(|own| own == data) {
            ensure!(self.check_data()?, "{} is the training data, and has no test split", data.display());
            return Ok(());
        }
        let mut used = self.settings.dev.as_deref().map(named_dev_files).transpose()?.unwrap_or_default();
        for own in &self.data {
            let own = Splits::find(own)?;
            used.extend([own.files(Split::Train), own.files(Split::Dev), own.unsplit()].concat());
        }
        let is_used = documents::files(&files)?.iter().any(among(&used)?);
        ensure!(!is_used, "{} is among the training or dev data; move it out", data.display());
        Ok(())
    }
}

impl Sessions {
    /// Scores a run's model on its own test split, or else on that of `other` data, or all of that if it has no splits.
    pub fn test(&self, run: &Run, other: Option<&Path>, progress: Progress) -> Result<Evaluation> {
        let test = || {
            let config = run.config()?;
            let scoring = Scoring {
                data: other.filter(|&other| config.data.iter().all(|own| own != other)),
                recorded: Some(run.recorded_splits()?),
                split: Some(Split::Test),
                encoding: config.settings.encoding,
                placement: config.placement(),
                predictions: None,
                // `eval` and `data stats` show how the data is read.
                note: &|_| {},
                progress,
            };
            scoring.evaluate(&self.model(run.folder.to_str())?)
        };
        test().with_context(|| format!("cannot test run `{}`", run.name))
    }
}
