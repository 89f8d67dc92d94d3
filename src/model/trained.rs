//! What a run needs of whatever it trains.

use anyhow::Result;

use super::{Bits, Model, Tensors, TrainingState};

pub trait Trained {
    /// What answering takes.
    fn weights(&self, bits: Bits) -> Result<Tensors<'_>>;

    /// What going on from here takes.
    fn state(&self) -> Result<TrainingState<'_>>;
}

impl Trained for Model {
    fn weights(&self, bits: Bits) -> Result<Tensors<'_>> {
        Model::weights(self, bits)
    }

    fn state(&self) -> Result<TrainingState<'_>> {
        Model::state(self)
    }
}
