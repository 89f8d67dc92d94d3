//! The one training loop. It knows no terminal and no particular task.

mod descent;
mod objective;
mod schedule;
mod settings;
mod step;
#[cfg(test)]
mod tests;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::metrics::Evaluation;
use crate::model::Trained;
use crate::ranks::Ranks;
use crate::text::Progress;
pub use descent::{Descent, Diverged};
pub use objective::{Draw, MaskCandidates, Objective};
pub use schedule::Schedule;
pub use settings::{Cadence, Length, Optimization};
pub use step::{PerStep, Share, Step, zero_for_none};

/// How far training has come. With the model's state, it is all that resuming needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// The last complete step.
    pub step: u64,
    /// The last step that was evaluated.
    pub evaluated: u64,
    /// The merit of the best evaluation.
    pub best: Option<f64>,
    /// The evaluations since that merit was first reached.
    pub since_best: u32,
}

/// Whoever records and controls training. An error from any method ends it.
pub trait Observer: Sync {
    /// Asked before each forward pass, of training and evaluation alike.
    fn proceed(&self) -> Result<()>;

    fn stepped(&mut self, step: Step, learner: &mut dyn Learner) -> Result<()>;

    fn noted(&mut self, note: String) -> Result<()>;

    fn evaluated(&mut self, step: u64, evaluation: Evaluation, is_best: bool, learner: &mut dyn Learner) -> Result<()>;

    /// Whether a device that lags behind the host must catch up after `step`, so that [`Observer::rest`] is called.
    fn wants_rest(&self, step: u64) -> bool;

    /// Between steps, when the model may be saved.
    fn rest(&mut self, position: &Position, model: &dyn Trained) -> Result<()>;
}

/// What is known of a run before its first step.
pub struct Outline {
    pub steps: u64,
    pub steps_per_epoch: u64,
    pub device: String,
    pub is_on_gpu: bool,
    /// None for a model that grows as it trains.
    pub parameters: Option<u64>,
}

/// A model with its data and its way of taking steps.
pub trait Learner {
    fn outline(&self) -> Outline;
    /// Changes whenever the examples do.
    fn fingerprint(&self) -> u64;

    /// Shares every later step and evaluation with the other ranks, which call it too.
    fn join(&mut self, _: &'static Ranks) -> Result<()> {
        anyhow::bail!("only a network's training can be shared")
    }

    /// Each rank's part in the steps since the last call.
    fn take_shares(&mut self) -> Vec<Share> {
        Vec::new()
    }

    /// Begins a step, and returns whether it is done already: a GPU works on it while the host prepares the next.
    fn launch(&mut self, step: u64, observer: &mut dyn Observer) -> Result<bool>;

    /// Waits for the earliest step that is under way.
    fn finish(&mut self) -> Result<Step>;

    fn evaluate(&mut self, step: u64, progress: Progress) -> Result<Evaluation>;

    fn model(&self) -> &dyn Trained;

    /// What its device has had to say since the last call.
    fn take_notes(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// What the model makes of a pinned prompt, if it fills masks.
    fn fill(&mut self, _prompt: &str) -> Option<Result<MaskCandidates>> {
        None
    }
}

/// Trains from `position` to the end. After an error from [`Observer::proceed`], `position` and the weights
/// are those of the last whole step.
pub fn train(
    learner: &mut dyn Learner,
    cadence: Cadence,
    position: &mut Position,
    observer: &mut dyn Observer,
) -> Result<()> {
    let mut training = Training { learner, cadence, position, observer, is_under_way: false };
    let result = training.run();
    // The step under way is whole, whatever kept the next from starting.
    training.finish().and(result)
}

struct Training<'a> {
    learner: &'a mut dyn Learner,
    cadence: Cadence,
    position: &'a mut Position,
    observer: &'a mut dyn Observer,
    /// Whether the step after `position` has been launched.
    is_under_way: bool,
}

impl Training<'_> {
    fn run(&mut self) -> Result<()> {
        let steps = self.learner.outline().steps;
        loop {
            let step = self.position.step + u64::from(self.is_under_way);
            let is_last = step >= steps;
            let is_due = is_last || self.cadence.eval_every.is_some_and(|every| step.is_multiple_of(every));
            if is_due || (self.is_under_way && self.observer.wants_rest(step)) {
                self.finish()?;
            }
            if is_due && self.position.evaluated < step {
                self.evaluate()?;
            }
            if is_last {
                return Ok(());
            }
            let patience = self.cadence.patience;
            if (1..=self.position.since_best).contains(&patience) {
                let note = format!("ending early at step {step}: {patience} evaluations brought nothing better");
                return self.observer.noted(note);
            }
            if !self.is_under_way {
                self.observer.rest(self.position, self.learner.model())?;
            }
            let is_done = self.learner.launch(step + 1, self.observer)?;
            self.finish()?;
            self.is_under_way = true;
            if is_done {
                self.finish()?;
            }
        }
    }

    /// Waits for the step under way, if any, and reports it.
    fn finish(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.is_under_way) {
            return Ok(());
        }
        let step = self.learner.finish()?;
        self.position.step = step.step;
        self.observer.stepped(step, self.learner)?;
        self.learner.take_notes().into_iter().try_for_each(|note| self.observer.noted(note))
    }

    fn evaluate(&mut self) -> Result<()> {
        let Self { learner, cadence, position, observer, .. } = self;
        let evaluation = learner.evaluate(position.step, &|_, _| observer.proceed())?;
        let merit = evaluation.merit(cadence.select);
        let is_best = position.best.is_none_or(|best| merit >= best);
        observer.evaluated(position.step, evaluation, is_best, *learner)?;
        position.evaluated = position.step;
        // An equal model replaces the last, but is no progress.
        position.since_best = if position.best.is_none_or(|best| merit > best) { 0 } else { position.since_best + 1 };
        position.best = if is_best { Some(merit) } else { position.best };
        Ok(())
    }
}
