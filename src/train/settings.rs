//! The settings of the training loop, and of gradient descent.

use crate::settings::{Optimizer, Resolver, Selection};

/// When a run is evaluated, saved and ended.
#[derive(Clone, Copy)]
pub struct Cadence {
    /// Without one, only the last step is evaluated.
    pub eval_every: Option<u64>,
    /// Without one, every five minutes.
    pub save_every: Option<u64>,
    pub keep: usize,
    /// 0 for never ending early.
    pub patience: u32,
    pub select: Selection,
}

impl Cadence {
    /// For a model that is whole only after its last step.
    pub fn evaluated_once(given: &mut Resolver) -> Self {
        let (save_every, keep) = (given.save_every().given(), given.keep().or(2));
        Self { eval_every: None, save_every, keep, patience: 0, select: Selection::Score }
    }

    pub fn resolve(given: &mut Resolver, patience: u32) -> Self {
        Self {
            eval_every: given.eval_every().given(),
            patience: given.patience().or(patience),
            select: given.select().or(Selection::Score),
            ..Self::evaluated_once(given)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    Steps(u64),
    Epochs(f64),
}

#[derive(Clone, Copy)]
pub struct Optimization {
    pub batch: usize,
    pub accumulate: usize,
    /// None until the data has been read, where the default depends on that.
    pub length: Option<Length>,
    /// None for a network that only AdamW can train.
    pub optimizer: Option<Optimizer>,
    pub lr: f64,
    pub muon_scale: f64,
    pub momentum: f64,
    pub warmup: f64,
    pub cooldown: f64,
    pub weight_decay: f64,
    pub beta1: f64,
    pub beta2: f64,
    pub epsilon: f64,
    pub clip: f64,
    pub dropout: f64,
    pub seed: u32,
}

impl Optimization {
    /// Transformers' defaults for AdamW, with RoBERTa's warm-up and weight decay.
    pub fn new(batch: usize, lr: f64, length: Option<Length>) -> Self {
        let (warmup, weight_decay, beta1, beta2, epsilon) = (0.06, 0.01, 0.9, 0.999, 1e-8);
        Self {
            batch,
            accumulate: 1,
            length,
            optimizer: Some(Optimizer::Adamw),
            lr,
            muon_scale: 1.0,
            momentum: 0.95,
            warmup,
            cooldown: 1.0,
            weight_decay,
            beta1,
            beta2,
            epsilon,
            clip: 1.0,
            dropout: 0.1,
            seed: 1,
        }
    }

    /// What was given, and otherwise these.
    pub fn resolve(self, given: &mut Resolver) -> Self {
        let own = given.steps().given().map(Length::Steps).or(given.epochs().given().map(Length::Epochs));
        let length = own.or(self.length).map(|length| match length {
            Length::Steps(steps) => Length::Steps(given.steps().or(steps)),
            Length::Epochs(epochs) => Length::Epochs(given.epochs().or(epochs)),
        });
        let optimizer = self.optimizer.map(|usual| given.optimizer().or(usual));
        let (muon_scale, momentum) = match optimizer {
            Some(Optimizer::Muon) => (given.muon_scale().or(self.muon_scale), given.momentum().or(self.momentum)),
            _ => (self.muon_scale, self.momentum),
        };
        Self {
            batch: given.batch().or(self.batch),
            accumulate: given.accumulate().or(self.accumulate),
            length,
            optimizer,
            lr: given.lr().or(self.lr),
            muon_scale,
            momentum,
            warmup: given.warmup().or(self.warmup),
            cooldown: given.cooldown().or(self.cooldown),
            weight_decay: given.weight_decay().or(self.weight_decay),
            beta1: given.beta1().or(self.beta1),
            beta2: given.beta2().or(self.beta2),
            epsilon: given.epsilon().or(self.epsilon),
            clip: given.clip().or(self.clip),
            dropout: given.dropout().or(self.dropout),
            seed: given.seed().or(self.seed),
        }
    }
}
