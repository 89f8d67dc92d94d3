//! Gradient descent: how a network takes its steps.

use std::collections::VecDeque;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::{Draw, Learner, MaskCandidates, Objective, Observer, Outline, Schedule, Step};
use crate::metrics::Evaluation;
use crate::model::{Model, Trained};
use crate::ops::random::{Choice, Key};
use crate::ops::{Batch, DeviceKind, OutOfMemory, UpdateResult};
use crate::text::Progress;

/// A loss this many times that of blind guessing is past recovery.
const DIVERGED: f64 = 50.0;

/// The failure that is the settings' fault, so that a sweep can go on to others.
#[derive(Debug, thiserror::Error)]
#[error("training diverged at step {step}: {sign}; start a run with a lower --lr")]
pub struct Diverged {
    step: u64,
    sign: String,
}

/// A step that the device has been given.
struct Launched {
    step: u64,
    learning_rate: f64,
    tokens: u32,
    has_targets: bool,
    started: Instant,
    outcome: Option<UpdateResult>,
}

pub struct Descent {
    model: Model,
    objective: Box<dyn Objective>,
    schedule: Schedule,
    /// Sequences in a forward pass: the setting, until memory runs out.
    batch: usize,
    under_way: VecDeque<Launched>,
    /// When the step before those ended.
    finished: Instant,
}

impl Descent {
    pub fn new(model: Model, objective: Box<dyn Objective>, schedule: Schedule) -> Self {
        let (batch, finished) = (schedule.settings.batch, Instant::now());
        Self { model, objective, schedule, batch, under_way: VecDeque::new(), finished }
    }

    /// Takes a step and waits for it.
    pub fn take_step(&mut self, step: u64) -> Result<Step> {
        self.submit(step, &|| Ok(()))?;
        self.finish()
    }

    /// Hands a step to the device, `batch` sequences at a time. Returns whether it is done already.
    fn submit(&mut self, step: u64, proceed: &dyn Fn() -> Result<()>) -> Result<bool> {
        let Self { model, objective, schedule, batch, .. } = self;
        let (started, settings) = (Instant::now(), schedule.settings);
        // A sequence's masks follow from its place in the whole step, so splitting the batch changes nothing.
        let (mut batches, done) = (Vec::new(), (step - 1) as f64 / (schedule.steps - 1).max(1) as f64);
        for (place, example) in schedule.examples(step).into_iter().enumerate() {
            if place % *batch == 0 {
                batches.push(Batch::default());
            }
            let key = |choice| Key::new(settings.seed, choice).with(step).with(place as u64);
            let draw = Draw { mask: key(Choice::Mask), dropout: key(Choice::Dropout), done };
            objective.push(example, draw, &mut batches[place / *batch]);
        }
        let targets: usize = batches.iter().map(|batch| batch.targets().len()).sum();
        for batch in batches.iter().filter(|batch| !batch.targets().is_empty()) {
            proceed()?;
            model.network.accumulate(batch, settings.dropout as f32, 1.0 / targets as f32)?;
        }
        let tokens = batches.iter().map(|batch| batch.ids().len() as u32).sum();
        let optimizer = schedule.optimizer(step);
        let (learning_rate, outcome) = (optimizer.learning_rate, model.network.store_mut().submit(&optimizer)?);
        self.under_way.push_back(Launched { step, learning_rate, tokens, has_targets: targets > 0, started, outcome });
        Ok(outcome.is_some())
    }

    fn check_loss(&self, loss: f64, step: u64) -> Result<()> {
        ensure!(loss.is_finite(), Diverged { step, sign: "the loss or its gradient is not finite".into() });
        let guessing = (self.objective.classes() as f64).ln();
        ensure!(
            loss <= DIVERGED * guessing,
            Diverged { step, sign: format!("the loss is {loss:.0}, where blind guessing gives {guessing:.1}") }
        );
        Ok(())
    }

    /// Returns what the user should be told.
    fn halve_batch(&mut self, step: u64) -> Result<String> {
        self.model.network.store_mut().discard()?;
        self.batch = self.batch.div_ceil(2);
        let (batch, settings) = (self.batch, self.schedule.settings);
        let passes = (settings.batch * settings.accumulate).div_ceil(batch);
        Ok(format!(
            "out of GPU memory at step {step}: going on with batch {batch} and accumulation {passes}, \
             which gives the same result up to rounding"
        ))
    }
}

impl Learner for Descent {
    fn outline(&self) -> Outline {
        let (Schedule { steps, steps_per_epoch, .. }, store) = (self.schedule, self.model.network.store());
        let (device, parameters) = (store.description(), Some(self.model.layout.size() as u64));
        Outline { steps, steps_per_epoch, is_on_gpu: store.kind() == DeviceKind::Gpu, device, parameters }
    }

    fn fingerprint(&self) -> u64 {
        self.objective.fingerprint()
    }

    fn launch(&mut self, step: u64, observer: &mut dyn Observer) -> Result<bool> {
        loop {
            match self.submit(step, &|| observer.proceed()) {
                Err(error) if error.is::<OutOfMemory>() && self.batch > 1 => observer.noted(self.halve_batch(step)?)?,
                Err(error) if error.is::<OutOfMemory>() => {
                    return Err(error.context("even one sequence does not fit; lower --seq-len, or use --device cpu"));
                }
                result => return result,
            }
        }
    }

    fn finish(&mut self) -> Result<Step> {
        let launched = self.under_way.pop_front().context("no step is under way")?;
        let outcome = launched.outcome.map_or_else(|| self.model.network.store_mut().collect(), Ok)?;
        self.check_loss(if outcome.is_finite() { outcome.loss } else { f64::NAN }, launched.step)?;
        let since = std::mem::replace(&mut self.finished, Instant::now()).max(launched.started);
        Ok(Step {
            step: launched.step,
            loss: launched.has_targets.then_some(outcome.loss as f32),
            learning_rate: Some(launched.learning_rate as f32),
            gradient_norm: Some(outcome.gradient_norm as f32),
            tokens: Some(launched.tokens),
            seconds: (self.finished - since).as_secs_f32(),
        })
    }

    fn evaluate(&mut self, step: u64, progress: Progress) -> Result<Evaluation> {
        let evaluation = self.objective.evaluate(&mut self.model, progress)?;
        self.check_loss(evaluation.loss, step).map(|()| evaluation)
    }

    fn model(&self) -> &dyn Trained {
        &self.model
    }

    fn take_notes(&mut self) -> Vec<String> {
        self.model.network.store_mut().take_notes()
    }

    fn fill(&mut self, prompt: &str) -> Option<Result<MaskCandidates>> {
        self.objective.fill(&mut self.model, prompt)
    }
}
