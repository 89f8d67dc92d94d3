//! An initialisation under which attention starts out local.
//!
//! Rotary positions let a head look a fixed distance away only if its query and key have a part that all tokens
//! share. Here every word's embedding gets such a part, and a few early heads read it at angles that point them a
//! token or two away. Only values change: the model is a standard ModernBERT, and is free to learn otherwise.

use anyhow::Result;

use super::ModernBertConfig;

use crate::model::Model;
use crate::model::shape::Shape;
use crate::model::transformer::Encoder;
use crate::ops::Layout;

/// Where the first heads of a layer look, from the token that asks.
const OFFSETS: [f32; 4] = [-1.0, 1.0, -2.0, 2.0];
/// Those before the second global one, which is left to look far.
const LAYERS: usize = 3;
/// The shared part of an embedding, beside the deviation of the rest.
const SHARED: f32 = 0.5;
/// What each of a head's fastest waves adds to the score of the token looked at.
const PEAK: f32 = 3.0;

impl ModernBertConfig {
    /// Reshapes the weights that [`Model::initialize`] drew.
    pub(in crate::model) fn start_local(&self, model: &mut Model) -> Result<()> {
        let Encoder { words, layers, heads, .. } = self.encoder(&mut Layout::default());
        let (width, depth) = (self.hidden_size, self.hidden_size / heads);
        let (waves, spread) = (depth / 4, self.spread(&model.layout.entries()[0]));
        // Signs that alternate, since a norm takes out the mean.
        let sign = |column: usize| if column.is_multiple_of(2) { 1.0 } else { -1.0 };

        model.edit(words, |table| {
            table.iter_mut().enumerate().for_each(|(cell, value)| *value += spread * SHARED * sign(cell));
        })?;

        // After the norm, each column holds this much of the shared part.
        let part = SHARED / SHARED.hypot(1.0);
        let gain = (PEAK * (depth as f32).sqrt()).sqrt() / (part * width as f32);
        for layer in layers.iter().take(LAYERS) {
            let theta = self.thetas()[usize::from(layer.reach.is_some())];
            model.edit(layer.qkv.weight, |qkv| {
                for (head, offset) in OFFSETS.into_iter().enumerate().take(heads) {
                    for wave in 0..waves {
                        let (sine, cosine) = (offset / theta.powf((2 * wave) as f32 / depth as f32)).sin_cos();
                        let query = head * depth + wave;
                        for (row, turn) in [(query, cosine), (query + depth / 2, sine), (width + query, 1.0)] {
                            let weights = qkv[row * width..][..width].iter_mut().enumerate();
                            weights.for_each(|(column, weight)| *weight += gain * turn * sign(column));
                        }
                    }
                }
            })?;
        }
        Ok(())
    }
}
