//! From a corpus to what the table learns: words with their neighbours and wrong words.

use std::mem;

use anyhow::Result;

use super::noise::Noise;
use super::{Method, Options};
use crate::ops::cpu::{WordExample, WordExamples};
use crate::ops::random::{Choice, Key};
use crate::text::{Progress, WordIds};

/// A batch takes about a millisecond to learn.
const BATCH_ROWS: usize = 1 << 17;
/// The last learning rate, as a share of the first: gensim's 0.0001 for 0.025.
const LAST_RATE: f64 = 0.004;

/// Hands `take` the examples of every epoch. Each takes the stretches of the corpus in a new order, so that the vectors
/// do not lean towards whatever comes last in it.
pub(super) fn draw(
    corpus: &mut WordIds,
    options: &Options,
    progress: Progress,
    mut take: impl FnMut(WordExamples) -> Result<()>,
) -> Result<()> {
    let (noise, chances) = (Noise::new(&corpus.counts), chances(&corpus.counts, options.subsample));
    let (stretches, first_target) = (corpus.stretches(), corpus.words.len() as u32);
    let (steps, mut batch) = (stretches * usize::from(options.epochs), WordExamples::default());
    for step in 0..steps {
        let order = Key::new(options.seed, Choice::Shuffle).with((step / stretches) as u64);
        let mut words = corpus.stretch(order.permute(step % stretches, stretches))?;
        let key = Key::new(options.seed, Choice::Mask).with(step as u64);
        subsample_words(&mut words, &chances, key.with(0));
        let rate = options.lr * (1.0 - (1.0 - LAST_RATE) * step as f64 / steps as f64) as f32;
        for (document, number) in words.split(|&word| word == WordIds::END_OF_DOCUMENT).zip(1..) {
            for (at, &word) in document.iter().enumerate() {
                let key = key.with(number).with(at as u64);
                // A reach drawn at random gives near neighbours more weight.
                let reach = 1 + key.below(options.window.into());
                let (before, after) = (&document[at.saturating_sub(reach)..at], &document[at + 1..]);
                let after = &after[..reach.min(after.len())];
                let mut add = |inputs: [&[u32]; 2], key: Key| {
                    inputs.iter().for_each(|inputs| batch.rows.extend_from_slice(inputs));
                    let start = batch.rows.len();
                    let wrong = (0..options.negatives).map(|draw| noise.draw(key.with(draw.into())));
                    batch.rows.push(first_target + word);
                    batch.rows.extend(wrong.filter(|&wrong| wrong != word).map(|wrong| first_target + wrong));
                    let (inputs, targets) = (inputs[0].len() + inputs[1].len(), batch.rows.len() - start);
                    batch.each.push(WordExample { inputs: inputs as u8, targets: targets as u8, rate });
                };
                match options.method {
                    Method::Cbow if document.len() > 1 => add([before, after], key),
                    Method::Cbow => {}
                    Method::SkipGram => {
                        before.iter().chain(after).zip(0..).for_each(|(&input, at)| add([&[input], &[]], key.with(at)));
                    }
                }
                if batch.rows.len() >= BATCH_ROWS {
                    take(mem::take(&mut batch))?;
                    progress(step as u64, steps as u64)?;
                }
            }
        }
    }
    take(batch)
}

/// Each word's chance to stay, out of 2³², by the formula of the C tool and of gensim.
pub(super) fn chances(counts: &[u64], subsample: f64) -> Vec<u32> {
    let threshold = if subsample > 0.0 { subsample * counts.iter().sum::<u64>() as f64 } else { f64::INFINITY };
    let chance = |ratio: f64| ((ratio.sqrt() + ratio).min(1.0) * f64::from(u32::MAX)) as u32;
    counts.iter().map(|&count| chance(threshold / count as f64)).collect()
}

fn subsample_words(words: &mut Vec<u32>, chances: &[u32], key: Key) {
    let mut kept = 0;
    // Without a branch, which the CPU could not predict for a third of all words.
    for at in 0..words.len() {
        let word = words[at];
        words[kept] = word;
        kept += usize::from(key.with(at as u64).bits() as u32 <= *chances.get(word as usize).unwrap_or(&u32::MAX));
    }
    words.truncate(kept);
}
