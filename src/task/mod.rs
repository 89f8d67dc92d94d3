//! What there is to learn: examples to batches, and a model's answers to scores.

pub mod ner;
pub mod pretrain;
mod scoring;
pub mod topics;

use std::path::PathBuf;

use anyhow::Result;

use crate::data::dataset::{Dataset, Instance};
use crate::data::splits::Split;
use crate::metrics::Evaluation;
use crate::model::Model;
use crate::ops::Batch;
use crate::ops::random::{Choice, Key};
use crate::settings::Settings;
use crate::text::{Progress, SpecialIds};

pub use scoring::{Scoring, overlap_note};

/// The tokens of one forward pass, where no setting decides: enough to keep every core busy.
const INFERENCE_TOKENS: usize = 2048;

/// What a run reads, and how.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub data: &'a [PathBuf],
    pub settings: &'a Settings,
    /// Such a run has no record of its splits, so they are derived again as they were then.
    pub is_format_1: bool,
}

impl Inputs<'_> {
    fn hold_out<E: Instance>(self, data: &mut Dataset<E>) {
        let (count, key) = (data[Split::Train].len(), Key::new(self.settings.seed, Choice::HoldOut));
        match self.is_format_1 {
            true => data.hold_out_by(|place| key.permute(place, count) < count.div_ceil(10)),
            false => data.hold_out(self.settings.seed),
        }
    }
}

/// The random keys of one sequence at one step.
#[derive(Clone, Copy, Default)]
pub struct Draw {
    pub mask: Key,
    pub dropout: Key,
    /// The share of the run that lies behind.
    pub done: f64,
}

/// Training and dev data for one kind of head.
pub trait Task: Sync {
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
}

/// `ids` between the start and end tokens.
pub fn framed(ids: &[u32], special: SpecialIds) -> Vec<u32> {
    [&[special.start], ids, &[special.end]].concat()
}

/// Lets `push` add items `0..count` to batches, and hands each batch that selects a row to `read`.
pub fn in_batches(
    count: usize,
    progress: Progress,
    mut push: impl FnMut(usize, &mut Batch),
    mut read: impl FnMut(&Batch) -> Result<()>,
) -> Result<()> {
    let mut batch = Batch::default();
    for item in 0..count {
        push(item, &mut batch);
        if batch.ids().len() >= INFERENCE_TOKENS || item + 1 == count {
            if !batch.selected().is_empty() {
                read(&batch)?;
            }
            batch = Batch::default();
            progress(item as u64 + 1, count as u64)?;
        }
    }
    Ok(())
}

/// Turns logits into log-probabilities.
pub fn log_softmax(logits: &mut [f32]) {
    let most = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let total: f64 = logits.iter().map(|logit| f64::from((logit - most).exp())).sum();
    let shift = most + total.ln() as f32;
    logits.iter_mut().for_each(|logit| *logit -= shift);
}
