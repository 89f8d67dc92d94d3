//! The encoder with a head, on a device whose type its users need not know.

use anyhow::{Context, Result};

use super::config::{Config, Family, Head};
use super::encoder::{Encoder, Rows, Site};
use crate::ops::cpu::OnDevice;
use crate::ops::{Activation, Batch, Device, Layout, Linear, Merge, Norm, Purpose, Role, Store, Verdict};

/// Every method reads the batch's selected rows, of which there must be at least one.
pub trait Network: Send {
    /// Adds the gradient of `scale` times the summed loss of the batch's targets.
    fn accumulate(&mut self, batch: &Batch, dropout: f32, scale: f32) -> Result<()>;

    /// The encoder's output, row after row.
    fn encode(&mut self, batch: &Batch) -> Result<Vec<f32>>;

    /// The head's output, row after row.
    fn logits(&mut self, batch: &Batch) -> Result<Vec<f32>>;

    fn judge(&mut self, batch: &Batch) -> Result<Vec<Verdict>>;

    fn store(&self) -> &dyn Store;

    fn store_mut(&mut self) -> &mut dyn Store;
}

/// Which parameter plays which part.
pub struct Architecture {
    pub encoder: Encoder,
    /// The masked-LM head's layers before its output.
    transform: Option<(Linear, Norm)>,
    output: Linear,
}

impl Architecture {
    pub fn new(config: &Config) -> (Self, Layout) {
        let mut layout = Layout::default();
        let encoder = Encoder::new(config, &mut layout);
        let (width, words) = (config.hidden_size, encoder.embeddings.words);
        let (transform, output) = match &config.head {
            Head::MaskedLm => {
                let (head, dense, norm) = match config.model_type {
                    Family::Bert => ("cls.predictions", "transform.dense", "transform.LayerNorm"),
                    Family::Roberta | Family::XlmRoberta => ("lm_head", "dense", "layer_norm"),
                };
                let dense = layout.linear(&[format!("{head}.{dense}")], width, width);
                let norm = layout.norm(&format!("{head}.{norm}"), width, config.layer_norm_eps as f32);
                let output = if config.tie_word_embeddings {
                    Linear { weight: words, bias: layout.add(format!("{head}.bias"), Role::Bias, 1, words.rows) }
                } else {
                    layout.linear(&[format!("{head}.decoder")], width, words.rows)
                };
                (Some((dense, norm)), output)
            }
            Head::Tags(tags) => (None, layout.linear(&["classifier".into()], width, tags.len())),
        };
        layout.lookup_only = (output.weight != words).then_some(words);
        (Self { encoder, transform, output }, layout)
    }
}

impl OnDevice for Architecture {
    type Output = Box<dyn Network>;

    fn run<D: Device + 'static>(self, device: D) -> Result<Self::Output> {
        Ok(Box::new(Placed { parts: self, device }))
    }
}

struct Placed<D> {
    parts: Architecture,
    device: D,
}

impl<D: Device> Placed<D> {
    fn hidden(&mut self, batch: &Batch) -> Result<D::Matrix> {
        let pass = self.parts.encoder.pass(&mut self.device, batch, Purpose::Inference, 0.0)?;
        Ok(self.parts.encoder.forward(&mut self.device, &pass)?.0)
    }

    /// What the output layer reads.
    fn features(&mut self, batch: &Batch) -> Result<D::Matrix> {
        let hidden = self.hidden(batch)?;
        let Some((dense, norm)) = self.parts.transform else { return Ok(hidden) };
        let (activated, _) = self.device.linear_activated(&hidden, dense, Activation::Gelu, Purpose::Inference)?;
        Ok(self.device.norm(activated, None, norm)?.0)
    }
}

impl<D: Device> Network for Placed<D> {
    fn accumulate(&mut self, batch: &Batch, dropout: f32, scale: f32) -> Result<()> {
        let Self { parts: Architecture { encoder, transform, output }, device } = self;
        let (pass, targets) =
            (encoder.pass(device, batch, Purpose::Training, dropout)?, device.upload(batch.targets())?);
        let (hidden, tape) = encoder.forward(device, &pass)?;
        let gradient = if let Some((dense, norm)) = *transform {
            let (activated, slope) = device.linear_activated(&hidden, dense, Activation::Gelu, Purpose::Training)?;
            let (features, kept) = device.norm(activated, None, norm)?;
            let d_features = device.cross_entropy(&features, *output, &targets, scale)?;
            let (d_activated, _) = device.norm_backward(kept, None, norm, d_features)?;
            let d_dense = device.merge(d_activated, Merge::Multiply(&slope.context("training keeps slopes")?))?;
            device.linear_backward(&hidden, dense, &d_dense, Merge::Nothing)?
        } else {
            let dropout = pass.dropout(0, Site::Head, Rows::Selected);
            let features = device.dropout(hidden, dropout)?;
            let d_features = device.cross_entropy(&features, *output, &targets, scale)?;
            device.dropout(d_features, dropout)?
        };
        encoder.backward(device, &pass, tape, gradient)
    }

    fn encode(&mut self, batch: &Batch) -> Result<Vec<f32>> {
        let hidden = self.hidden(batch)?;
        self.device.download(&hidden)
    }

    fn logits(&mut self, batch: &Batch) -> Result<Vec<f32>> {
        let features = self.features(batch)?;
        self.device.logits(&features, self.parts.output)
    }

    fn judge(&mut self, batch: &Batch) -> Result<Vec<Verdict>> {
        let (features, targets) = (self.features(batch)?, self.device.upload(batch.targets())?);
        self.device.judge(&features, self.parts.output, &targets)
    }

    fn store(&self) -> &dyn Store {
        &self.device
    }

    fn store_mut(&mut self) -> &mut dyn Store {
        &mut self.device
    }
}
