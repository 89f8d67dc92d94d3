//! A run's own dev and test examples, and its model's scores on them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Run, RunConfig, Sessions, checkpoints};
use crate::data::corrections::is_corrections;
use crate::data::documents;
use crate::data::recorded::RecordedSplits;
use crate::data::splits::{Split, Splits, named_dev_files};
use crate::metrics::Evaluation;
use crate::model::Stored;
use crate::task::{self, Derived, Scoring};
use crate::text::Progress;

impl Run {
    pub(crate) fn splits_on_record(&self) -> Option<RecordedSplits> {
        RecordedSplits::open(&self.splits())
    }

    /// The splits that the run began with.
    pub(crate) fn recorded_splits(&self) -> Result<RecordedSplits> {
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
        let Derived { splits, is_named, fingerprint } =
            config.job.task.derive_splits(config.inputs(), &Stored::Folder(self.model()))?;
        match checkpoints::fingerprint(self).zip(fingerprint) {
            Some((saved, derived)) => ensure!(saved == derived, "its data has changed since, so they are lost"),
            None => ensure!(is_named, "without a checkpoint nothing shows that its data is unchanged"),
        }
        Ok(splits)
    }

    /// What it takes to score its model on its own examples.
    pub(crate) fn scoring<'a>(&self, split: Split, progress: Progress<'a>) -> Result<Scoring<'a>> {
        let (recorded, encoding) = (Some(self.recorded_splits()?), self.config()?.job.reading.encoding);
        // `eval` and `data stats` show how the data is read.
        let (split, note) = (Some(split), &|_: &str| {});
        Ok(Scoring {
            data: None,
            recorded,
            split,
            is_given_as_split: true,
            encoding,
            predictions: None,
            corrections: &[],
            note,
            progress,
        })
    }
}

impl RunConfig {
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
        self.job.task.check_scorable(data, &self.job.reading)?;
        if self.data.iter().any(|own| own == data) {
            ensure!(self.check_data()?, "{} has no test split that can be read", data.display());
            return Ok(());
        }
        let mut used = self.job.reading.dev.as_deref().map(named_dev_files).transpose()?.unwrap_or_default();
        for own in self.data.iter().filter(|own| !is_corrections(own)) {
            let own = Splits::find(own)?;
            used.extend([own.files(Split::Train), own.files(Split::Dev), own.unsplit()].concat());
        }
        let is_used = documents::files(&files)?.iter().any(documents::among(&used)?);
        ensure!(!is_used, "{} is among the training or dev data; move it out", data.display());
        Ok(())
    }
}

impl Sessions {
    /// Scores a run's model on its own test split, or else on that of `other` data, or all of that if it has no splits.
    pub fn test(&self, run: &Run, other: Option<&Path>, progress: Progress) -> Result<Evaluation> {
        let test = || {
            let (config, scoring) = (run.config()?, run.scoring(Split::Test, progress)?);
            let (step, named) = (run.best_step(), other);
            let other = other.filter(|&other| config.data.iter().all(|own| own != other));
            // The test split may have come after the run.
            let has_none =
                scoring.recorded.as_ref().is_some_and(|own| own.ids(Split::Test).is_ok_and(|ids| ids.is_empty()));
            let data = other.or_else(|| has_none.then(|| config.named_test_data())?.map(PathBuf::as_path));
            let placement = config.job.task.profile().placement;
            let evaluation =
                task::load(&self.model(run.folder.to_str())?, placement)?.score(&Scoring { data, ..scoring })?;
            // Someone else's run may not be writable.
            step.and_then(|step| run.keep_answers(step, Split::Test, named, &evaluation)).ok();
            anyhow::Ok(evaluation)
        };
        test().with_context(|| format!("cannot test run `{}`", run.name))
    }
}
