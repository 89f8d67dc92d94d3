//! The recipe of each size. docs/results.md has the searches behind those of tiny and small.

use crate::settings::{EncoderKind, Optimizer, Size};
use crate::train::Optimization;

/// A default run is shorter on a small corpus, which it would otherwise learn by heart.
pub fn usual_tokens(size: Size, tokens_per_epoch: f64) -> u64 {
    const MOST_EPOCHS: f64 = 40.0;
    let tokens = match size {
        Size::Tiny => 10e6,
        Size::Small => 16e6,
        Size::Base | Size::Large => 13e9,
    };
    f64::min(tokens, MOST_EPOCHS * tokens_per_epoch).ceil() as u64
}

pub struct Defaults {
    pub optimization: Optimization,
    pub seq_len: usize,
    /// At the first step and at the last.
    pub mask_rates: (f64, f64),
}

impl Defaults {
    /// A longer `seq_len` than the usual gets fewer sequences, so that a pass needs no more memory.
    pub fn of(kind: EncoderKind, size: Size, optimizer: Optimizer, seq_len: Option<usize>) -> Self {
        let (batch, accumulate, usual_len): (usize, usize, usize) = match size {
            Size::Tiny => (32, 1, 64),
            Size::Small => (32, 1, 128),
            Size::Base => (8, 32, 512),
            Size::Large => (4, 64, 512),
        };
        let (lr, muon_scale) = match (size, kind, optimizer) {
            (Size::Tiny, EncoderKind::Modernbert, Optimizer::Muon) => (1.6e-2, 0.75),
            (Size::Small, EncoderKind::Modernbert, Optimizer::Muon) => (8e-3, 0.75),
            (Size::Tiny, ..) => (4e-3, 1.0),
            (Size::Small, _, Optimizer::Muon) => (3e-3, 1.0),
            (Size::Small, _, Optimizer::Adamw) => (2e-3, 1.0),
            (Size::Base, EncoderKind::Modernbert, Optimizer::Muon) => (1e-3, 1.0),
            (Size::Large, EncoderKind::Modernbert, Optimizer::Muon) => (5e-4, 1.0),
            (Size::Base, ..) => (4e-4, 1.0),
            (Size::Large, ..) => (2e-4, 1.0),
        };
        // A short run gains from many targets in each sequence, and from an optimiser that forgets soon.
        let (mask_rates, momentum, cooldown) = match size {
            Size::Tiny | Size::Small => ((0.5, 0.25), 0.85, 0.9),
            Size::Base | Size::Large => ((0.3, 0.15), 0.95, 0.6),
        };
        let seq_len = seq_len.unwrap_or(usual_len);
        let fewer = (batch * usual_len / seq_len.max(1)).clamp(1, batch);
        let optimization = Optimization {
            accumulate: (accumulate * batch * usual_len / (fewer * seq_len.max(usual_len))).max(1),
            optimizer: Some(optimizer),
            muon_scale,
            momentum,
            // Post-norm layers need the longer warm-up.
            warmup: if kind == EncoderKind::Modernbert { 0.02 } else { 0.06 },
            cooldown,
            beta2: 0.98,
            epsilon: 1e-6,
            dropout: 0.0,
            ..Optimization::new(fewer, lr, None)
        };
        Self { optimization, seq_len, mask_rates }
    }

    /// Continued pretraining uses a quarter of the rate, and masks and drops as the usual parent was trained.
    pub fn continued(self) -> Self {
        let optimization =
            Optimization { lr: self.optimization.lr / 4.0, warmup: 0.06, dropout: 0.1, ..self.optimization };
        Self { optimization, mask_rates: (0.15, 0.15), ..self }
    }
}
