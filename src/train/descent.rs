//! Gradient descent: how a network takes its steps.

use std::collections::VecDeque;
use std::time::Instant;

use anyhow::{Context, Result};

use super::step::{Launched, check_loss};
use super::{Learner, MaskCandidates, Objective, Observer, Outline, Schedule, Step};
use crate::metrics::Evaluation;
use crate::model::{Model, Trained};
use crate::ops::{DeviceKind, OutOfMemory};

use crate::text::Progress;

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
            match Launched::new(&mut self.model, &*self.objective, &self.schedule, step, self.batch, &|| {
                observer.proceed()
            }) {
                Err(error) if error.is::<OutOfMemory>() && self.batch > 1 => observer.noted(self.halve_batch(step)?)?,
                Err(error) if error.is::<OutOfMemory>() => {
                    return Err(error.context("even one sequence does not fit; lower --seq-len, or use --device cpu"));
                }
                launched => return Ok(self.under_way.push_back_mut(launched?).is_done()),
            }
        }
    }

    fn finish(&mut self) -> Result<Step> {
        self.under_way.pop_front().context("no step is under way")?.finish(
            &mut self.model,
            &*self.objective,
            &mut self.finished,
        )
    }

    fn evaluate(&mut self, step: u64, progress: Progress) -> Result<Evaluation> {
        let evaluation = self.objective.evaluate(&mut self.model, progress)?;
        check_loss(evaluation.loss, step, &*self.objective).map(|()| evaluation)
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
