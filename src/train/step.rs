//! One optimiser step, in two halves: handing it to the device, and learning how it went.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Draw, Objective, Schedule};
use crate::model::Model;
use crate::ops::random::{Choice, Key};
use crate::ops::{Batch, UpdateResult};

/// A loss this many times that of blind guessing is past recovery.
const DIVERGED: f64 = 50.0;

/// One optimiser step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub step: u64,
    /// The mean over the step's targets; none if it had none.
    pub loss: Option<f32>,
    /// This and the next two are for gradient descent alone.
    #[serde(with = "zero_for_none")]
    pub learning_rate: Option<f32>,
    /// Before clipping.
    #[serde(with = "zero_for_none")]
    pub gradient_norm: Option<f32>,
    #[serde(with = "zero_for_none")]
    pub tokens: Option<u32>,
    /// Wall time. Where steps overlap, each moment counts for one of them.
    pub seconds: f32,
}

/// The journal has 0 for a number that does not apply.
pub mod zero_for_none {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<T: Serialize + Default + Copy, S: Serializer>(
        number: &Option<T>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        number.unwrap_or_default().serialize(out)
    }

    pub fn deserialize<'de, T: Deserialize<'de> + Default + PartialEq, D: Deserializer<'de>>(
        json: D,
    ) -> Result<Option<T>, D::Error> {
        Ok(Some(T::deserialize(json)?).filter(|number| *number != T::default()))
    }
}

/// What is known of a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PerStep {
    Loss,
    LearningRate,
    GradientNorm,
    Throughput,
}

impl PerStep {
    pub const ALL: [Self; 4] = [Self::Loss, Self::LearningRate, Self::GradientNorm, Self::Throughput];

    pub fn of(self, step: &Step) -> Option<f32> {
        let value = match self {
            Self::Loss => step.loss?,
            Self::LearningRate => step.learning_rate?,
            Self::GradientNorm => step.gradient_norm?,
            Self::Throughput => step.tokens? as f32 / step.seconds,
        };
        value.is_finite().then_some(value)
    }
}

/// A step that the device has been given.
pub(super) struct Launched {
    step: u64,
    learning_rate: f64,
    tokens: u32,
    has_targets: bool,
    started: Instant,
    outcome: Option<UpdateResult>,
}

impl Launched {
    /// Reads the step's sequences `batch` at a time.
    pub fn new(
        model: &mut Model,
        objective: &dyn Objective,
        schedule: &Schedule,
        step: u64,
        batch: usize,
        proceed: &dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        let (started, settings) = (Instant::now(), schedule.settings);

        // A sequence's masks follow from its place in the whole step, so splitting the batch changes nothing.
        let (mut batches, done) = (Vec::new(), (step - 1) as f64 / (schedule.steps - 1).max(1) as f64);
        for (place, example) in schedule.examples(step).into_iter().enumerate() {
            if place % batch == 0 {
                batches.push(Batch::default());
            }
            let key = |choice| Key::new(settings.seed, choice).with(step).with(place as u64);
            let draw = Draw { mask: key(Choice::Mask), dropout: key(Choice::Dropout), done };
            objective.push(example, draw, &mut batches[place / batch]);
        }

        let targets: usize = batches.iter().map(|batch| batch.targets().len()).sum();
        for batch in batches.iter().filter(|batch| !batch.targets().is_empty()) {
            proceed()?;
            model.network.accumulate(batch, settings.dropout as f32, 1.0 / targets as f32)?;
        }
        let optimizer = schedule.optimizer(step);
        Ok(Self {
            step,
            learning_rate: optimizer.learning_rate,
            tokens: batches.iter().map(|batch| batch.ids().len() as u32).sum(),
            has_targets: targets > 0,
            started,
            outcome: model.network.store_mut().submit(&optimizer)?,
        })
    }

    pub fn is_done(&self) -> bool {
        self.outcome.is_some()
    }

    /// `finished` goes from the end of the step before to the end of this one.
    pub fn finish(self, model: &mut Model, objective: &dyn Objective, finished: &mut Instant) -> Result<Step> {
        let outcome = self.outcome.map_or_else(|| model.network.store_mut().collect(), Ok)?;
        check_loss(if outcome.is_finite() { outcome.loss } else { f64::NAN }, self.step, objective)?;
        let since = std::mem::replace(finished, Instant::now()).max(self.started);
        Ok(Step {
            step: self.step,
            loss: self.has_targets.then_some(outcome.loss as f32),
            learning_rate: Some(self.learning_rate as f32),
            gradient_norm: Some(outcome.gradient_norm as f32),
            tokens: Some(self.tokens),
            seconds: (*finished - since).as_secs_f32(),
        })
    }
}

/// Takes a step and waits for it.
pub fn take_step(
    model: &mut Model,
    objective: &dyn Objective,
    schedule: &Schedule,
    step: u64,
    proceed: &dyn Fn() -> Result<()>,
) -> Result<Step> {
    let mut started = Instant::now();
    Launched::new(model, objective, schedule, step, schedule.settings.batch, proceed)?.finish(
        model,
        objective,
        &mut started,
    )
}

/// The failure that is the settings' fault, so that a sweep can go on to others.
#[derive(Debug)]
pub struct Diverged {
    step: u64,
    sign: String,
}

impl std::fmt::Display for Diverged {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "training diverged at step {}: {}; start a run with a lower --lr", self.step, self.sign)
    }
}

impl std::error::Error for Diverged {}

pub(super) fn check_loss(loss: f64, step: u64, objective: &dyn Objective) -> Result<()> {
    ensure!(loss.is_finite(), Diverged { step, sign: "the loss or its gradient is not finite".into() });
    let guessing = (objective.classes() as f64).ln();
    ensure!(
        loss <= DIVERGED * guessing,
        Diverged { step, sign: format!("the loss is {loss:.0}, where blind guessing gives {guessing:.1}") }
    );
    Ok(())
}
