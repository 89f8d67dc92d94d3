//! A network on a device whose type its users need not know.

use anyhow::Result;

use crate::ops::{Batch, Store, TargetScore};

/// Every method reads the batch's selected rows, of which there must be at least one.
pub trait Network: Send {
    /// Adds the gradient of `scale` times the summed loss of the batch's targets.
    fn accumulate(&mut self, batch: &Batch, dropout: f32, scale: f32) -> Result<()>;

    /// The encoder's output, row after row.
    fn encode(&mut self, batch: &Batch) -> Result<Vec<f32>>;

    /// The head's output, row after row.
    fn logits(&mut self, batch: &Batch) -> Result<Vec<f32>>;

    /// Each target's loss and rank.
    fn score_targets(&mut self, batch: &Batch) -> Result<Vec<TargetScore>>;

    fn store(&self) -> &dyn Store;

    fn store_mut(&mut self) -> &mut dyn Store;
}

pub struct Placed<P, D> {
    pub parts: P,
    pub device: D,
}
