//! The final score of a run's model, on data that played no part in choosing it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Exam, Run, RunConfig, Sessions};
use crate::data::documents;
use crate::data::entities::{self, Reading};
use crate::data::splits::{Split, Splits};
use crate::metrics::Evaluation;
use crate::settings::TaskKind;
use crate::text::Progress;

/// The first of these folders that has a test split.
pub fn test_data(data: &[PathBuf]) -> Option<&PathBuf> {
    data.iter().find(|data| Splits::find(data).is_ok_and(|splits| !splits.files(Split::Test).is_empty()))
}

impl RunConfig {
    /// Finds a fault in test entities before any training. Checking a topics run reads its test split already.
    pub fn check_test(&self, data: &Path) -> Result<()> {
        let splits = Splits::find(data)?;
        let files = [splits.files(Split::Test), splits.unsplit()].concat();
        ensure!(!files.is_empty(), "{} has no file or folder named test", data.display());
        // Topics set a test split aside from such data; the other tasks train on it.
        let is_own = self.data.iter().any(|own| own.canonicalize().ok() == data.canonicalize().ok());
        let is_trained_on =
            is_own && !splits.unsplit().is_empty() && (self.task != TaskKind::Topics || self.settings.dev.is_some());
        ensure!(!is_trained_on, "{} is the training data, and has no test split", data.display());
        if self.task == TaskKind::Ner {
            entities::read(&documents::files(&files)?, self.settings.encoding, Reading::Lenient, &mut Vec::new())?;
        }
        Ok(())
    }
}

impl Sessions {
    /// Scores a run's model on the test split of `data`, or on all of `data` if it has no splits.
    pub fn test(&self, run: &Run, data: &Path, progress: Progress) -> Result<Evaluation> {
        let (config, split) = (run.config()?, Some(Split::Test));
        // `eval` and `data stats` show how the data is read.
        let exam = Exam { data, split, encoding: config.settings.encoding, predictions: None, note: &|_| {} };
        let result = exam.evaluate(&self.model(run.folder.to_str())?, config.placement(), progress);
        Ok(result.with_context(|| format!("cannot test run `{}`", run.name))?.0)
    }
}
