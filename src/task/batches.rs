//! Forward passes outside training.

use anyhow::Result;

use crate::ops::Batch;
use crate::text::{Progress, SpecialIds};

/// The tokens of one forward pass: enough to keep every core busy.
const INFERENCE_TOKENS: usize = 2048;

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
