//! What a run's best model answered on dev and test, kept so that nobody need ask it again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::{Run, Sessions};
use crate::data::splits::Split;
use crate::data::{atomic, lines};
use crate::metrics::Evaluation;
use crate::metrics::answers::Answers;
use crate::task;
use crate::text::Progress;

impl Run {
    fn answers_folder(&self) -> PathBuf {
        self.folder.join("answers")
    }

    /// For the model of `step`, on a split of the run's own data or of `other` data.
    fn answers_file(&self, step: u64, split: Split, other: Option<&Path>) -> PathBuf {
        let other = other.map(|data| format!("-{:016x}", xxh3_64(data.as_os_str().as_encoded_bytes())));
        self.answers_folder().join(format!("{step}-{split}{}.jsonl.zst", other.unwrap_or_default()))
    }

    /// Writes an evaluation's answers, in place of those of any other step.
    pub(super) fn keep_answers(
        &self,
        step: u64,
        split: Split,
        other: Option<&Path>,
        evaluation: &Evaluation,
    ) -> Result<()> {
        let Some(answers) = &evaluation.answers else { return Ok(()) };
        std::fs::create_dir_all(self.answers_folder())?;
        for file in self.answers_folder().read_dir()?.flatten() {
            if !file.file_name().to_string_lossy().starts_with(&format!("{step}-")) {
                std::fs::remove_file(file.path()).ok();
            }
        }
        atomic::replace(&self.answers_file(step, split, other), |partial| lines::write(partial, &[&**answers]))
    }

    pub(super) fn best_step(&self) -> Result<u64> {
        Ok(self.history()?.0.best().with_context(|| format!("run `{}` has no scores yet", self.name))?.step)
    }

    pub(crate) fn kept_answers(&self, split: Split, other: Option<&Path>) -> Option<Answers> {
        lines::read(&self.answers_file(self.best_step().ok()?, split, other)).ok()?.pop()
    }
}

impl Sessions {
    /// Those that the run kept; failing that, its model is asked. `other` is test data that is not the run's own.
    pub fn answers(&self, run: &Run, split: Split, other: Option<&Path>, progress: Progress) -> Result<Answers> {
        let other = other.filter(|_| split == Split::Test);
        if let Some(kept) = run.kept_answers(split, other) {
            return Ok(kept);
        }
        let (step, refusal) = (run.best_step()?, || format!("run `{}` is no tagger or classifier", run.name));
        anyhow::ensure!(run.config()?.job.kind.is_fine_tuning(), refusal());
        let evaluation = if split == Split::Test {
            self.test(run, other, progress)?
        } else {
            let mut model = task::load(&self.model(run.folder.to_str())?, crate::model::Placement::CPU)?;
            // Someone else's run may not be writable.
            model.score(&run.scoring(split, progress)?).inspect(|it| drop(run.keep_answers(step, split, None, it)))?
        };
        evaluation.answers.map(std::sync::Arc::unwrap_or_clone).with_context(refusal)
    }
}
