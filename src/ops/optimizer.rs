//! What one optimiser step is given, and what it reports.

use serde::{Deserialize, Serialize};

use super::Param;
use crate::ranks::Ranks;

/// AdamW as PyTorch defines it, at one step.
#[derive(Clone, Copy, Debug)]
pub struct AdamW {
    /// Counts from 1.
    pub step: u64,
    pub learning_rate: f64,
    pub beta1: f64,
    pub beta2: f64,
    pub epsilon: f64,
    pub weight_decay: f64,
    /// The longest gradient allowed; 0 for no limit.
    pub clip: f64,
    /// Takes over the matrices of an encoder's layers.
    pub muon: Option<Muon>,
}

/// Muon as `torch.optim.Muon` defines it, with Nesterov's momentum and `adjust_lr_fn="match_rms_adamw"`. Its momentum
/// is kept as the first moment, and it shares AdamW's clipping and weight decay.
#[derive(Clone, Copy, Debug)]
pub struct Muon {
    pub learning_rate: f64,
    pub momentum: f64,
}

impl Muon {
    /// `a`, `b` and `c` of the Newton-Schulz iteration `X ← aX + (bA + cA²)X`, where `A = XXᵀ`.
    pub const COEFFICIENTS: [f32; 3] = [3.4445, -4.775, 2.0315];
    pub const ITERATIONS: usize = 5;
    /// The least norm that an update is divided by before the first iteration.
    pub const EPSILON: f64 = 1e-7;

    /// What an orthogonalised update is multiplied by, so that its elements are about as large as AdamW's.
    pub fn step_size(&self, matrix: Param) -> f64 {
        self.learning_rate * 0.2 * (matrix.rows.max(matrix.columns) as f64).sqrt()
    }

    /// The rank that orthogonalises each matrix. All keep every momentum.
    pub fn owners(matrices: &[Param], ranks: &Ranks) -> Vec<usize> {
        ranks.share_out(&Vec::from_iter(matrices.iter().map(|it| it.size() * it.rows.min(it.columns))))
    }

    /// What its weights are multiplied by.
    pub fn decay(&self, step: &AdamW) -> f64 {
        1.0 - self.learning_rate * step.weight_decay
    }
}

impl AdamW {
    /// What gradients are multiplied by, when their norm is `norm`.
    pub fn clipping(&self, norm: f64) -> f64 {
        if self.clip > 0.0 { (self.clip / (norm + 1e-6)).min(1.0) } else { 1.0 }
    }

    /// What decaying weights are multiplied by.
    pub fn decay(&self) -> f64 {
        1.0 - self.learning_rate * self.weight_decay
    }

    /// The learning rate with the first moment's bias correction.
    pub fn step_size(&self) -> f64 {
        self.learning_rate / (1.0 - self.beta1.powf(self.step as f64))
    }

    /// The bias correction of the second moment's square root.
    pub fn root_correction(&self) -> f64 {
        (1.0 - self.beta2.powf(self.step as f64)).sqrt().recip()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UpdateResult {
    pub loss: f64,
    /// Before clipping.
    pub gradient_norm: f64,
}

impl UpdateResult {
    pub fn is_finite(&self) -> bool {
        self.loss.is_finite() && self.gradient_norm.is_finite()
    }
}

/// Dynamic loss scaling, which keeps small gradients from vanishing in fp16. A step whose gradient overflows is
/// skipped, and halves the factor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LossScale {
    /// A power of two, so that it changes no digit.
    pub factor: f32,
    /// The steps since it last changed.
    pub calm_steps: u32,
}

impl LossScale {
    #[cfg(feature = "cuda")]
    pub const FIRST: f32 = 65_536.0;
    #[cfg(feature = "cuda")]
    pub const MOST: f32 = 16_777_216.0;
    /// After this many steps without overflow the factor doubles.
    pub const PATIENCE: u32 = 2000;
}
