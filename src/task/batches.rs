//! Forward passes outside training.

use anyhow::Result;

use crate::model::{Model, Network};
use crate::ops::Batch;
use crate::text::{Progress, SpecialIds};

/// The tokens of one forward pass: enough to keep every core busy.
const INFERENCE_TOKENS: usize = 2048;

/// `ids` between the start and end tokens.
pub fn framed(ids: &[u32], special: SpecialIds) -> Vec<u32> {
    [&[special.start], ids, &[special.end]].concat()
}

/// Lets `push` add items `0..count` to batches, and hands `read` what `ask` gives for each that selects a row, in order.
/// Of several ranks, each asks one batch in turn and all read every answer.
pub fn in_batches<T: bytemuck::Pod>(
    (model, ask): (&mut Model, impl Fn(&mut (dyn Network + 'static), &Batch) -> Result<Vec<T>>),
    count: usize,
    progress: Progress,
    mut push: impl FnMut(usize, &mut Batch),
    mut read: impl FnMut(Vec<T>) -> Result<()>,
) -> Result<()> {
    let (ranks, mut item) = (model.ranks, 0);
    while item < count {
        let mut round = vec![Batch::default(); ranks.count];
        for batch in &mut round {
            while batch.ids().len() < INFERENCE_TOKENS && item < count {
                push(item, batch);
                item += 1;
            }
        }
        let batch = &round[ranks.rank];
        let own = if batch.selected().is_empty() { Vec::new() } else { ask(&mut *model.network, batch)? };
        let answers = if ranks.are_several() { ranks.gather_slices(&own)? } else { vec![own] };
        answers.into_iter().filter(|answer| !answer.is_empty()).try_for_each(&mut read)?;
        progress(item as u64, count as u64)?;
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
