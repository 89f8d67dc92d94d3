//! Gradient descent: how a network takes its steps.

use std::collections::VecDeque;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::{Draw, Learner, MaskCandidates, Objective, Observer, Outline, Schedule, Share, Step};
use crate::metrics::Evaluation;
use crate::model::{Model, Trained};
use crate::ops::random::{Choice, Key};
use crate::ops::{Batch, DeviceKind, OutOfMemory, UpdateResult};
use crate::ranks::{ALONE, Ranks};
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
    /// Those that this rank read.
    own_tokens: usize,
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
    ranks: &'static Ranks,
    /// This rank's work that the others have not been told of.
    untold: Share,
    /// Each rank's, since they were last taken.
    shares: Vec<Share>,
}

impl Descent {
    pub fn new(model: Model, objective: Box<dyn Objective>, schedule: Schedule) -> Self {
        let (batch, finished) = (schedule.settings.batch, Instant::now());
        let (under_way, untold, shares) = Default::default();
        Self { model, objective, schedule, batch, under_way, finished, ranks: &ALONE, untold, shares }
    }

    /// Takes a step and waits for it.
    pub fn take_step(&mut self, step: u64) -> Result<Step> {
        self.submit(step, &|| Ok(()))?;
        self.finish()
    }

    /// Each example as a batch of its own. Its masks follow from its place in the whole step, so splitting the step
    /// changes nothing; and every rank makes them all, so none has to ask how many targets the others have.
    fn examples(&self, step: u64) -> Vec<Batch> {
        let Self { objective, schedule, .. } = self;
        let done = (step - 1) as f64 / (schedule.steps - 1).max(1) as f64;
        let make = |(place, example)| {
            let key = |choice| Key::new(schedule.settings.seed, choice).with(step).with(place as u64);
            let mut batch = Batch::default();
            objective.push(example, Draw { mask: key(Choice::Mask), dropout: key(Choice::Dropout), done }, &mut batch);
            batch
        };
        schedule.examples(step).into_par_iter().enumerate().map(make).collect()
    }

    /// This rank's share of the tokens, `batch` sequences at a time.
    fn passes(&self, examples: &[Batch]) -> Vec<Batch> {
        let owners = self.ranks.share_out(&Vec::from_iter(examples.iter().map(|example| example.ids().len())));
        let own = Vec::from_iter(examples.iter().zip(owners).filter(|(_, owner)| *owner == self.ranks.rank));
        let join = |examples: &[(&Batch, usize)]| {
            let mut pass = Batch::default();
            examples.iter().for_each(|(example, _)| pass.append(example));
            pass
        };
        own.chunks(self.batch).map(join).collect()
    }

    /// Hands a step to the device. Returns whether it is done already.
    fn submit(&mut self, step: u64, proceed: &dyn Fn() -> Result<()>) -> Result<bool> {
        let ranks = self.ranks;
        // While the first rank saves or is paused, the others wait here.
        let told = ranks.gather_slices(&[std::mem::take(&mut self.untold)])?.concat();
        self.shares.resize(ranks.count, Share::default());
        self.shares.iter_mut().zip(told).for_each(|(share, more)| share.add(more));
        ranks.take_waited();

        let (started, examples) = (Instant::now(), self.examples(step));
        let (mut passes, targets) =
            (self.passes(&examples), examples.iter().map(|it| it.targets().len()).sum::<usize>());
        let tokens = examples.iter().map(|example| example.ids().len() as u32).sum();
        let own_tokens = passes.iter().map(|pass| pass.ids().len()).sum();
        passes.retain(|pass| !pass.targets().is_empty());
        let (network, optimizer) = (&mut self.model.network, self.schedule.optimizer(step));
        let ids = || examples.iter().flat_map(Batch::ids).copied();
        let passed = ranks.in_lockstep(|| {
            let passed = passes.iter().enumerate().try_for_each(|(index, pass)| {
                proceed()?;
                if index + 1 == passes.len() {
                    network.store_mut().begin_sum(&mut ids());
                }
                network.accumulate(pass, self.schedule.settings.dropout as f32, 1.0 / targets as f32)
            });
            // The others are summing, whether or not this rank came as far.
            if passed.is_err() || passes.is_empty() {
                network.store_mut().begin_sum(&mut ids());
            }
            network.store_mut().sum_from(0).map(|()| passed)
        })?;
        let is_short = passed.as_ref().is_err_and(|error| error.is::<OutOfMemory>());
        if !is_short {
            passed?;
        }
        ensure!(!ranks.gather(&is_short)?.contains(&true), OutOfMemory);
        let outcome = ranks.in_lockstep(|| network.store_mut().submit(&optimizer))?;
        let (learning_rate, has_targets) = (optimizer.learning_rate, targets > 0);
        self.under_way.push_back(Launched { step, learning_rate, tokens, own_tokens, has_targets, started, outcome });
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
        let settings = self.schedule.settings;
        let own = (settings.batch * settings.accumulate).div_ceil(self.ranks.count);
        self.batch = self.batch.min(own).div_ceil(2);
        let (batch, passes) = (self.batch, own.div_ceil(self.batch));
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

    fn join(&mut self, ranks: &'static Ranks) -> Result<()> {
        self.ranks = ranks;
        self.model.network.store_mut().join(ranks)
    }

    fn take_shares(&mut self) -> Vec<Share> {
        std::mem::take(&mut self.shares)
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
        let (seconds, waited) = ((self.finished - since).as_secs_f64(), self.model.network.store_mut().take_waited());
        self.untold.add(Share { tokens: launched.own_tokens as f64, seconds, waited });
        Ok(Step {
            step: launched.step,
            loss: launched.has_targets.then_some(outcome.loss as f32),
            learning_rate: Some(launched.learning_rate as f32),
            gradient_norm: Some(outcome.gradient_norm as f32),
            tokens: Some(launched.tokens),
            seconds: seconds as f32,
        })
    }

    fn evaluate(&mut self, step: u64, progress: Progress) -> Result<Evaluation> {
        self.model.ranks = self.ranks;
        let evaluation = self.objective.evaluate(&mut self.model, progress);
        self.model.ranks = &ALONE;
        let evaluation = evaluation?;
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
