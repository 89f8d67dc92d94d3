//! What a network is trained to do.

use anyhow::Result;

use crate::metrics::Evaluation;
use crate::model::Model;
use crate::ops::Batch;
use crate::ops::random::Key;
use crate::text::Progress;

/// The best candidates for each mask of a prompt, with their probabilities.
pub type MaskCandidates = Vec<Vec<(String, f32)>>;

/// The random keys of one sequence at one step.
#[derive(Clone, Copy, Default)]
pub struct Draw {
    pub mask: Key,
    pub dropout: Key,
    /// The share of the run that lies behind.
    pub done: f64,
}

/// Training and dev data for one kind of head.
pub trait Objective: Sync {
    /// How many training examples there are.
    fn examples(&self) -> usize;
    /// How many classes a target is one of.
    fn classes(&self) -> usize;
    /// Adds an example to a batch, with its targets.
    fn push(&self, example: usize, draw: Draw, batch: &mut Batch);
    /// Scores the model on the dev data.
    fn evaluate(&self, model: &mut Model, progress: Progress) -> Result<Evaluation>;
    /// Changes whenever the examples do.
    fn fingerprint(&self) -> u64;

    /// What the model makes of a pinned prompt, if it fills masks.
    fn fill(&self, _: &mut Model, _prompt: &str) -> Option<Result<MaskCandidates>> {
        None
    }
}
