//! Dynamic loss scaling, which keeps small gradients from vanishing in fp16.

use serde::{Deserialize, Serialize};

/// What the loss is multiplied by on the way back. A step whose gradient overflows is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LossScale {
    /// A power of two, so that it changes no digit.
    pub factor: f32,
    /// The steps since it last changed.
    pub calm_steps: u32,
}

impl LossScale {
    pub const FIRST: Self = Self { factor: 65_536.0, calm_steps: 0 };
    pub const MOST: f32 = 16_777_216.0;
    /// After this many steps without overflow the factor doubles.
    pub const PATIENCE: u32 = 2000;

    #[must_use]
    pub fn after_calm(self) -> Self {
        match self.calm_steps + 1 {
            Self::PATIENCE.. => Self { factor: (2.0 * self.factor).min(Self::MOST), calm_steps: 0 },
            calm_steps => Self { calm_steps, ..self },
        }
    }

    /// None if the scale is not to blame.
    pub fn after_overflow(self) -> Option<Self> {
        (self.factor > 1.0).then_some(Self { factor: self.factor / 2.0, calm_steps: 0 })
    }

    /// Tells of a step that overflowed and led to this scale.
    pub fn skip_note(self, step: u64) -> String {
        format!("step {step} overflowed fp16 and changed no weight; the loss scale is now {}", self.factor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scale_doubles_slowly_and_halves_at_once_between_its_limits() {
        let after = |steps| (0..steps).fold(LossScale::FIRST, |scale, _| scale.after_calm());
        assert_eq!([1999, 2000, 100_000].map(|steps| after(steps).factor), [65_536.0, 131_072.0, LossScale::MOST]);
        assert_eq!(after(1999).after_overflow(), Some(LossScale { factor: 32_768.0, calm_steps: 0 }));
        let falling = std::iter::successors(Some(LossScale::FIRST), |scale| scale.after_overflow());
        assert_eq!(falling.last().map(|scale| scale.factor), Some(1.0));
    }
}
