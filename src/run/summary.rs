//! How a run has turned out.

use anyhow::{Result, bail};
use serde::Serialize;

use super::{Run, Status};
use crate::metrics::Evaluation;

/// Ends a command whose run or sweep has not finished, so that a script does not go on with half a model.
#[derive(Debug, thiserror::Error)]
#[error("it has not finished")]
pub struct Unfinished;

#[derive(Serialize)]
pub struct Summary {
    pub run: String,
    pub status: Status,
    pub step: u64,
    pub model: String,
    pub tokens_per_second: Option<f64>,
    /// The best model's scores, and its step.
    pub dev: Option<Evaluation>,
    #[serde(skip)]
    pub best_step: u64,
}

impl Run {
    pub fn summary(&self) -> Result<Summary> {
        let (history, status) = self.history()?;
        Ok(Summary {
            run: self.name.clone(),
            status,
            step: history.step,
            model: self.model().to_string_lossy().into_owned(),
            tokens_per_second: history.tokens_per_second(usize::MAX),
            dev: history.best().map(|best| best.dev.clone()),
            best_step: history.best().map_or(0, |best| best.step),
        })
    }

    /// The result of a command that has waited for it.
    pub(crate) fn ensure_finished(&self) -> Result<()> {
        match self.recent()? {
            (_, Status::Finished) => Ok(()),
            (history, Status::Failed) => bail!(history.reason.unwrap_or_default()),
            (_, Status::Dead) => bail!("its worker was killed; continue it with `nomolab resume {}`", self.name),
            (_, Status::Running | Status::Paused | Status::Stopped) => Err(Unfinished.into()),
        }
    }
}
