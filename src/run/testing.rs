//! The final score of a run's model, on data that played no part in choosing it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::inputs::{among, named_dev_files};
use super::topic_inputs::read_set;
use super::{Exam, Run, RunConfig, Sessions};
use crate::data::documents;
use crate::data::entities::{self, Reading};
use crate::data::splits::{Split, Splits};
use crate::data::topics::TopicSet;
use crate::metrics::Evaluation;
use crate::settings::TaskKind;
use crate::text::Progress;

impl RunConfig {
    /// The first of its data that names a test split: by a file, a folder, or for topics a column or a sheet.
    pub fn named_test_data(&self) -> Option<&PathBuf> {
        self.data.iter().find(|data| self.has_test(data, false))
    }

    /// That, or the topics that the run divided by its seed.
    pub fn test_data(&self) -> Option<&PathBuf> {
        self.data.iter().find(|data| self.has_test(data, self.settings.dev.is_none()))
    }

    fn has_test(&self, data: &Path, counts_divided: bool) -> bool {
        let has_rows =
            |set: TopicSet| if set.was_split { counts_divided } else { !set.examples(Split::Test).is_empty() };
        Splits::find(data).is_ok_and(|splits| !splits.files(Split::Test).is_empty())
            || (self.task == TaskKind::Topics && read_set(data, &self.settings).is_ok_and(has_rows))
    }

    /// Finds a fault in test entities before any training. Checking a topics run reads its test split already.
    pub fn check_test(&self, data: &Path) -> Result<()> {
        let splits = Splits::find(data)?;
        let files = [splits.files(Split::Test), splits.unsplit()].concat();
        ensure!(!files.is_empty(), "{} has no file or folder named test", data.display());
        // Topics set a test split aside from such data; the other tasks train on it.
        let is_own = self.data.iter().any(|own| own.canonicalize().ok() == data.canonicalize().ok());
        let is_trained_on = is_own && !splits.unsplit().is_empty() && self.test_data().is_none();
        ensure!(!is_trained_on, "{} is the training data, and has no test split", data.display());
        let mut used = self.settings.dev.as_deref().map(named_dev_files).transpose()?.unwrap_or_default();
        for own in self.data.iter().filter(|_| !is_own) {
            let own = Splits::find(own)?;
            used.extend([own.files(Split::Train), own.files(Split::Dev), own.unsplit()].concat());
        }
        let is_used = documents::files(&files)?.iter().any(among(&used)?);
        ensure!(!is_used, "{} is among the training or dev data; move it out", data.display());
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
