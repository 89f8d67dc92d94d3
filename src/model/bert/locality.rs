//! An initialisation under which attention starts out local.
//!
//! From BERT's random start, attention is blind to position, and thousands of steps pass at the loss of a bag
//! of words before heads find the tokens next door. Here positions start as waves in one head's width of the
//! embedding, and a few early heads turn those waves by a fixed angle, which points them a token or two away.
//! Only values change: the model is a standard RoBERTa, and is free to learn otherwise.

use anyhow::Result;

use super::BertConfig;
use crate::model::Model;
use crate::model::transformer::{Encoder, Positions};
use crate::ops::Layout;

/// Where the first heads of a layer look, from the token that asks.
const OFFSETS: [f32; 4] = [-1.0, 1.0, -2.0, 2.0];
const LAYERS: usize = 2;
const AMPLITUDE: f32 = 0.08;
/// In radians a token: from telling neighbours apart to a turn that outlasts the longest sequence.
const FASTEST: f32 = 2.5;
const SLOWEST: f32 = 0.01;
/// The attention score of the token looked at.
const PEAK: f32 = 12.0;
/// The variance of a word's and a token type's random embeddings together.
const NOISE: f32 = 2.0 * 0.02 * 0.02;

impl BertConfig {
    /// Reshapes the weights that [`Model::initialize`] drew.
    pub(in crate::model) fn start_local(&self, model: &mut Model) -> Result<()> {
        let Encoder { positions, layers, heads, .. } = self.encoder(&mut Layout::default());
        let Positions::Learned { tables, .. } = positions else { return Ok(()) };
        let width = self.hidden_size;
        let (depth, waves) = (width / heads, width / heads / 2);
        let frequency = |wave: usize| FASTEST * (SLOWEST / FASTEST).powf(wave as f32 / (waves - 1) as f32);

        model.edit(tables.positions, |table| {
            table.fill(0.0);
            for (position, row) in table.chunks_mut(width).enumerate() {
                for wave in 0..waves {
                    let (sine, cosine) = (position as f32 * frequency(wave)).sin_cos();
                    row[2 * wave..][..2].copy_from_slice(&[AMPLITUDE * sine, AMPLITUDE * cosine]);
                }
            }
        })?;

        // The waves' energy once the embedding is normalised decides the gain that gives the peak.
        let energy = waves as f32 * AMPLITUDE.powi(2);
        let gain = (PEAK * (depth as f32).sqrt() * (NOISE + energy / width as f32) / energy).sqrt();
        // The value and output projections must keep most of their input's size, or the heads would add little.
        let carry = 0.8 / (width as f32).sqrt() / 0.02;
        for layer in layers.iter().take(LAYERS) {
            model.edit(layer.qkv.weight, |qkv| {
                for (head, offset) in OFFSETS.into_iter().enumerate().take(heads) {
                    for wave in 0..waves {
                        let (sine, cosine) = (offset * frequency(wave)).sin_cos();
                        let query = (head * depth + 2 * wave) * width + 2 * wave;
                        for (cell, turn) in [(0, cosine), (1, sine), (width, -sine), (width + 1, cosine)] {
                            qkv[query + cell] += gain * turn;
                        }
                        for cell in [0, width + 1] {
                            qkv[width * width + query + cell] += gain;
                        }
                    }
                }
                qkv[2 * width * width..].iter_mut().for_each(|value| *value *= carry);
            })?;
            model.edit(layer.attention_output.weight, |values| values.iter_mut().for_each(|value| *value *= carry))?;
        }
        Ok(())
    }
}
