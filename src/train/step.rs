//! What is recorded of a step.

use serde::{Deserialize, Serialize};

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

/// One rank's part in some steps.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Share {
    pub tokens: f64,
    pub seconds: f64,
    /// Those of the seconds in which it waited for other ranks or for the network.
    pub waited: f64,
}

impl Share {
    pub fn add(&mut self, more: Self) {
        *self = Self {
            tokens: self.tokens + more.tokens,
            seconds: self.seconds + more.seconds,
            waited: self.waited + more.waited,
        };
    }

    /// While it was not waiting.
    pub fn tokens_per_second(self) -> f64 {
        self.tokens / (self.seconds - self.waited).max(1e-9)
    }

    pub fn waiting(self) -> f64 {
        (self.waited / self.seconds.max(1e-9)).min(1.0)
    }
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
