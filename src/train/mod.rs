//! The one training loop. It knows no terminal and no particular task.

mod schedule;

use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::metrics::Evaluation;
use crate::model::Model;
use crate::ops::Batch;
use crate::ops::random::{Choice, Key};
use crate::task::{Draw, Task};
pub use schedule::Schedule;

/// A loss this many times that of blind guessing is past recovery.
const DIVERGED: f64 = 50.0;

/// One optimiser step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub step: u64,
    /// The mean over the step's targets; none if it had none.
    pub loss: Option<f32>,
    pub learning_rate: f32,
    /// Before clipping.
    pub gradient_norm: f32,
    pub tokens: u32,
    pub seconds: f32,
}

/// How far training has come. With the model's state, it is all that resuming needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// The last complete step.
    pub step: u64,
    /// The last step that was evaluated.
    pub evaluated: u64,
    /// The merit of the best evaluation.
    pub best: Option<f64>,
}

/// Whoever records and controls training. An error from any method ends it.
pub trait Observer: Sync {
    /// Asked before each forward pass, of training and evaluation alike.
    fn proceed(&self) -> Result<()>;

    fn stepped(&mut self, step: Step) -> Result<()>;

    fn evaluated(&mut self, step: u64, evaluation: Evaluation, is_best: bool, model: &Model) -> Result<()>;

    /// Between steps, when the model may be saved.
    fn rest(&mut self, position: &Position, model: &Model) -> Result<()>;
}

/// Trains from `position` to the end. After an error, `position` and the weights are those of the last whole step.
pub fn train(
    model: &mut Model,
    task: &dyn Task,
    schedule: &Schedule,
    position: &mut Position,
    observer: &mut dyn Observer,
) -> Result<()> {
    loop {
        let is_due = |every| position.step.is_multiple_of(every);
        let is_last = position.step >= schedule.steps;
        if position.evaluated < position.step && (is_last || schedule.settings.eval_every.is_some_and(is_due)) {
            let evaluation = task.evaluate(model, &|_, _| observer.proceed())?;
            check_loss(evaluation.loss, position.step, task)?;
            let merit = evaluation.merit();
            let is_best = position.best.is_none_or(|best| merit >= best);
            observer.evaluated(position.step, evaluation, is_best, model)?;
            position.evaluated = position.step;
            position.best = if is_best { Some(merit) } else { position.best };
        }
        if is_last {
            return Ok(());
        }
        observer.rest(position, model)?;
        let step = take_step(model, task, schedule, position.step + 1, &|| observer.proceed())?;
        position.step = step.step;
        observer.stepped(step)?;
    }
}

pub fn take_step(
    model: &mut Model,
    task: &dyn Task,
    schedule: &Schedule,
    step: u64,
    proceed: &dyn Fn() -> Result<()>,
) -> Result<Step> {
    let (started, settings) = (Instant::now(), schedule.settings);

    // A sequence's masks follow from its place in the whole step, so splitting the batch changes nothing.
    let mut batches = Vec::new();
    for (place, example) in schedule.examples(step).into_iter().enumerate() {
        if place % settings.batch == 0 {
            batches.push(Batch::default());
        }
        let key = |choice| Key::new(settings.seed, choice).with(step).with(place as u64);
        let draw = Draw { mask: key(Choice::Mask), dropout: key(Choice::Dropout) };
        task.push(example, draw, &mut batches[place / settings.batch]);
    }

    let targets: usize = batches.iter().map(|batch| batch.targets().len()).sum();
    for batch in batches.iter().filter(|batch| !batch.targets().is_empty()) {
        proceed()?;
        model.network.accumulate(batch, settings.dropout as f32, 1.0 / targets as f32)?;
    }
    let optimizer = schedule.optimizer(step);
    let outcome = model.network.store_mut().update(&optimizer)?;
    check_loss(if outcome.is_finite() { outcome.loss } else { f64::NAN }, step, task)?;

    Ok(Step {
        step,
        loss: (targets > 0).then_some(outcome.loss as f32),
        learning_rate: optimizer.learning_rate as f32,
        gradient_norm: outcome.gradient_norm as f32,
        tokens: batches.iter().map(|batch| batch.ids().len() as u32).sum(),
        seconds: started.elapsed().as_secs_f32(),
    })
}

fn check_loss(loss: f64, step: u64, task: &dyn Task) -> Result<()> {
    const ADVICE: &str = "start a run with a lower --lr";
    ensure!(loss.is_finite(), "training diverged at step {step}: the loss or its gradient is not finite; {ADVICE}");
    let guessing = (task.classes() as f64).ln();
    ensure!(
        loss <= DIVERGED * guessing,
        "training diverged at step {step}: the loss is {loss:.0}, where blind guessing gives {guessing:.1}; {ADVICE}"
    );
    Ok(())
}
