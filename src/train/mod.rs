//! The one training loop. It knows no terminal and no particular task.

mod schedule;
mod step;
#[cfg(test)]
mod tests;

use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::metrics::Evaluation;
use crate::model::Model;
use crate::ops::OutOfMemory;
use crate::task::Task;
pub use schedule::Schedule;
pub use step::{Diverged, Step, take_step};
use step::{Launched, check_loss};

/// How far training has come. With the model's state, it is all that resuming needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// The last complete step.
    pub step: u64,
    /// The last step that was evaluated.
    pub evaluated: u64,
    /// The merit of the best evaluation.
    pub best: Option<f64>,
    /// The evaluations since that one.
    pub since_best: u32,
}

/// Whoever records and controls training. An error from any method ends it.
pub trait Observer: Sync {
    /// Asked before each forward pass, of training and evaluation alike.
    fn proceed(&self) -> Result<()>;

    fn stepped(&mut self, step: Step) -> Result<()>;

    fn noted(&mut self, note: String) -> Result<()>;

    fn evaluated(&mut self, step: u64, evaluation: Evaluation, is_best: bool, model: &mut Model) -> Result<()>;

    /// Whether a device that lags behind the host must catch up after `step`, so that [`Observer::rest`] is called.
    fn wants_rest(&self, step: u64) -> bool;

    /// Between steps, when the model may be saved.
    fn rest(&mut self, position: &Position, model: &Model) -> Result<()>;
}

/// Trains from `position` to the end. After an error from [`Observer::proceed`], `position` and the weights
/// are those of the last whole step.
pub fn train(
    model: &mut Model,
    task: &dyn Task,
    schedule: &Schedule,
    position: &mut Position,
    observer: &mut dyn Observer,
) -> Result<()> {
    let (batch, finished) = (schedule.settings.batch, Instant::now());
    let mut training = Training { model, task, schedule, position, observer, batch, under_way: None, finished };
    let result = training.run();
    // The step under way is whole, whatever kept the next from starting.
    training.finish().and(result)
}

struct Training<'a> {
    model: &'a mut Model,
    task: &'a dyn Task,
    schedule: &'a Schedule<'a>,
    position: &'a mut Position,
    observer: &'a mut dyn Observer,
    /// Sequences in a forward pass: the setting, until memory runs out.
    batch: usize,
    /// The step that a GPU works on while the host prepares the next.
    under_way: Option<Launched>,
    /// When the step before that one ended.
    finished: Instant,
}

impl Training<'_> {
    fn run(&mut self) -> Result<()> {
        self.pass_on_notes()?;
        loop {
            let step = self.position.step + u64::from(self.under_way.is_some());
            let is_last = step >= self.schedule.steps;
            let is_due = is_last || self.schedule.settings.eval_every.is_some_and(|every| step.is_multiple_of(every));
            if is_due || (self.under_way.is_some() && self.observer.wants_rest(step)) {
                self.finish()?;
            }
            if is_due && self.position.evaluated < step {
                self.evaluate()?;
            }
            if is_last {
                return Ok(());
            }
            if let Some(patience) =
                self.schedule.settings.patience.filter(|patience| (1..=self.position.since_best).contains(patience))
            {
                return self
                    .observer
                    .noted(format!("ending early at step {step}: {patience} evaluations brought nothing better"));
            }
            if self.under_way.is_none() {
                self.observer.rest(self.position, self.model)?;
            }
            let next = self.launch(step + 1)?;
            self.finish()?;
            if self.under_way.insert(next).is_done() {
                self.finish()?;
            }
        }
    }

    fn launch(&mut self, step: u64) -> Result<Launched> {
        loop {
            let proceed = || self.observer.proceed();
            match Launched::new(self.model, self.task, self.schedule, step, self.batch, &proceed) {
                Err(error) if error.is::<OutOfMemory>() && self.batch > 1 => self.halve_batch(step)?,
                Err(error) if error.is::<OutOfMemory>() => {
                    return Err(error.context("even one sequence does not fit; lower --seq-len, or use --device cpu"));
                }
                launched => return launched,
            }
        }
    }

    fn halve_batch(&mut self, step: u64) -> Result<()> {
        self.model.network.store_mut().discard()?;
        self.batch = self.batch.div_ceil(2);
        let (batch, settings) = (self.batch, self.schedule.settings);
        let passes = (settings.batch * settings.accumulate).div_ceil(batch);
        self.observer.noted(format!(
            "out of GPU memory at step {step}: going on with batch {batch} and accumulation {passes}, \
             which gives the same result up to rounding"
        ))
    }

    /// Waits for the step under way, if any, and reports it.
    fn finish(&mut self) -> Result<()> {
        let Some(launched) = self.under_way.take() else { return Ok(()) };
        let step = launched.finish(self.model, self.task, &mut self.finished)?;
        self.position.step = step.step;
        self.observer.stepped(step)?;
        self.pass_on_notes()
    }

    fn pass_on_notes(&mut self) -> Result<()> {
        self.model.network.store_mut().take_notes().into_iter().try_for_each(|note| self.observer.noted(note))
    }

    fn evaluate(&mut self) -> Result<()> {
        let Self { model, task, schedule, position, observer, .. } = self;
        let evaluation = task.evaluate(model, &|_, _| observer.proceed())?;
        check_loss(evaluation.loss, position.step, *task)?;
        let merit = evaluation.merit(schedule.settings.select);
        let is_best = position.best.is_none_or(|best| merit >= best);
        observer.evaluated(position.step, evaluation, is_best, model)?;
        position.evaluated = position.step;
        (position.best, position.since_best) =
            if is_best { (Some(merit), 0) } else { (position.best, position.since_best + 1) };
        Ok(())
    }
}
