//! The stacked BiGRUs of the Greek Legal Code paper, forward and backward. Each window of a document is a sequence
//! of its own, and the pooling spans them all. Weights are named as PyTorch's `nn.GRU` names them.
//!
//! Shapes: `T` tokens laid end to end, word vectors of width `E`, and `U` units in each direction.

mod config;
mod readout;

use anyhow::{Result, bail};

use super::network::Placed;
use super::{Head, Network};
use crate::ops::random::RowMask;
use crate::ops::{
    Backend, Batch, Bounds, Device, Dropout, GruOps, Layout, Linear, Merge, Param, Role, Store, TargetScore,
};
pub use config::{Bigru, BigruConfig, Pooling};
use readout::Readout;

/// The places where dropout applies. Each layer's input counts on from the last.
#[derive(Clone, Copy)]
enum GruSite {
    Words,
    Readout,
    Input,
}

struct GruLayer {
    /// The projections of a token and of the state onto the gates, for both directions.
    input: Linear,
    state: Linear,
}

pub struct Recurrent {
    shape: Bigru,
    words: Param,
    layers: Vec<GruLayer>,
    readout: Readout,
}

/// A batch on the device.
struct GruPass<D: Device> {
    dropout: f32,
    ids: D::Indices,
    sequences: Bounds<D>,
    keys: D::Indices,
}

impl<D: Device> GruPass<D> {
    fn dropout(&self, site: GruSite, layer: usize) -> Dropout<'_, D> {
        Dropout { rate: self.dropout, site: site as u32 + layer as u32, keys: &self.keys }
    }
}

/// Each layer's input, and what its GRU kept.
type LayerTapes<D> = Vec<(<D as Backend>::Matrix, <D as GruOps>::GruTape)>;

impl Recurrent {
    pub fn new(config: &BigruConfig, head: &Head, layout: &mut Layout) -> Self {
        let (shape, units) = (config.bigru, config.hidden_size);
        let words = layout.add(config::WORDS.into(), Role::Matrix, config.vocab_size, shape.vector_width);
        layout.lookup_only = Some(words);
        let layer = |index| {
            let mut linear = |part, inputs| {
                let names = ["", "_reverse"].map(|direction| format!("{part}_l{index}{direction}"));
                layout.linear_named(&names, |name, kind| format!("gru.{kind}_{name}"), inputs, 3 * units)
            };
            let inputs = if index == 0 { shape.vector_width } else { 2 * units };
            GruLayer { input: linear("ih", inputs), state: linear("hh", units) }
        };
        let layers = (0..config.num_hidden_layers).map(layer).collect();
        let widths = if let Head::Topics(topics) = head { topics.labels.widths() } else { Vec::new() };
        Self { shape, words, layers, readout: Readout::new(shape.pooling, 2 * units, widths, layout) }
    }

    fn pass<D: Device>(&self, device: &mut D, batch: &Batch, dropout: f32, word_dropout: f32) -> Result<GruPass<D>> {
        let is_blanked = |key| RowMask::new(word_dropout, GruSite::Words as u32, key).factor(0) == 0.0;
        let id = |(&id, &key)| if is_blanked(key) { self.shape.unk_token_id } else { id };
        Ok(GruPass {
            dropout,
            ids: device.upload(&Vec::from_iter(batch.ids().iter().zip(batch.keys()).map(id)))?,
            sequences: Bounds::upload(device, batch.bounds())?,
            keys: device.upload(batch.keys())?,
        })
    }

    fn forward<D: Device + GruOps>(&self, device: &mut D, pass: &GruPass<D>) -> Result<(D::Matrix, LayerTapes<D>)> {
        let (mut hidden, mut tape) = (device.look_up(self.words, &pass.ids)?, Vec::new()); // [T, E]
        for (index, layer) in self.layers.iter().enumerate() {
            let input = device.dropout(hidden, pass.dropout(GruSite::Input, index))?;
            let projected = device.linear(&input, layer.input)?; // [T, 6U]
            let (states, kept) = device.gru(projected, layer.state, &pass.sequences)?; // [T, 2U]
            tape.push((input, kept));
            hidden = states;
        }
        Ok((hidden, tape))
    }

    fn backward<D: Device + GruOps>(
        &self,
        device: &mut D,
        pass: &GruPass<D>,
        tape: LayerTapes<D>,
        mut gradient: D::Matrix,
    ) -> Result<()> {
        for (index, (layer, (input, kept))) in self.layers.iter().zip(tape).enumerate().rev() {
            let d_projected = device.gru_backward(kept, layer.state, &pass.sequences, &gradient)?;
            let d_input = device.linear_backward(&input, layer.input, &d_projected, Merge::Nothing)?;
            gradient = device.dropout(d_input, pass.dropout(GruSite::Input, index))?;
        }
        device.look_up_backward(self.words, &pass.ids, &gradient)
    }

    fn states<D: Device + GruOps>(&self, device: &mut D, batch: &Batch) -> Result<D::Matrix> {
        let pass = self.pass(device, batch, 0.0, 0.0)?;
        Ok(self.forward(device, &pass)?.0)
    }
}

/// It reads every token of a document, whichever are selected.
impl<D: Device + GruOps> Network for Placed<Recurrent, D> {
    fn accumulate(&mut self, batch: &Batch, dropout: f32, scale: f32) -> Result<()> {
        let Self { parts, device } = self;
        let pass = parts.pass(device, batch, dropout, parts.shape.word_dropout as f32)?;
        let (states, tape) = parts.forward(device, &pass)?;
        let gradient = parts.readout.train(device, batch, states, pass.dropout(GruSite::Readout, 0), scale)?;
        parts.backward(device, &pass, tape, gradient)
    }

    fn encode(&mut self, batch: &Batch) -> Result<Vec<f32>> {
        let states = self.parts.states(&mut self.device, batch)?;
        self.device.download(&states)
    }

    fn logits(&mut self, batch: &Batch) -> Result<Vec<f32>> {
        let states = self.parts.states(&mut self.device, batch)?;
        self.parts.readout.logits(&mut self.device, batch, &states)
    }

    fn score_targets(&mut self, _: &Batch) -> Result<Vec<TargetScore>> {
        bail!("a BiGRU has no targets for single tokens")
    }

    fn store(&self) -> &dyn Store {
        &self.device
    }

    fn store_mut(&mut self) -> &mut dyn Store {
        &mut self.device
    }
}
