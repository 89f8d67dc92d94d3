//! The encoder with a head, or a BiGRU, on a device whose type its users need not know.

use anyhow::Result;

use super::config::Config;
use super::encoder::Encoder;
use super::head::HeadLayers;
use super::recurrent::Recurrent;
use crate::ops::{Batch, Device, GruOps, Layout, OnDevice, Purpose, Store, TargetScore};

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

/// A model's layers, as places in its flat buffers.
pub enum Architecture {
    Transformer(Transformer),
    Recurrent(Recurrent),
}

pub struct Transformer {
    encoder: Encoder,
    head: HeadLayers,
}

impl Architecture {
    pub fn new(config: &Config) -> (Self, Layout) {
        let mut layout = Layout::default();
        if let Some(bigru) = config.bigru {
            return (Self::Recurrent(Recurrent::new(config, bigru, &mut layout)), layout);
        }
        let encoder = Encoder::new(config, &mut layout);
        let words = encoder.embeddings.words;
        let head = HeadLayers::new(config, words, &mut layout);
        layout.lookup_only = (head.output.weight != words).then_some(words);
        (Self::Transformer(Transformer { encoder, head }), layout)
    }
}

impl OnDevice for Architecture {
    type Output = Box<dyn Network>;

    fn run<D: Device + GruOps + 'static>(self, device: D) -> Result<Self::Output> {
        Ok(match self {
            Self::Transformer(parts) => Box::new(Placed { parts, device }),
            Self::Recurrent(parts) => Box::new(Placed { parts, device }),
        })
    }
}

pub struct Placed<P, D> {
    pub parts: P,
    pub device: D,
}

impl<D: Device> Placed<Transformer, D> {
    fn hidden(&mut self, batch: &Batch) -> Result<D::Matrix> {
        let pass = self.parts.encoder.pass(&mut self.device, batch, Purpose::Inference, 0.0)?;
        Ok(self.parts.encoder.forward(&mut self.device, &pass)?.0)
    }

    /// What the output layer reads.
    fn features(&mut self, batch: &Batch) -> Result<D::Matrix> {
        let hidden = self.hidden(batch)?;
        self.parts.head.features(&mut self.device, batch, hidden)
    }
}

impl<D: Device> Network for Placed<Transformer, D> {
    fn accumulate(&mut self, batch: &Batch, dropout: f32, scale: f32) -> Result<()> {
        let Self { parts: Transformer { encoder, head }, device } = self;
        let pass = encoder.pass(device, batch, Purpose::Training, dropout)?;
        let (hidden, tape) = encoder.forward(device, &pass)?;
        let gradient = head.train(device, batch, &pass, hidden, scale)?;
        encoder.backward(device, &pass, tape, gradient)
    }

    fn encode(&mut self, batch: &Batch) -> Result<Vec<f32>> {
        let hidden = self.hidden(batch)?;
        self.device.download(&hidden)
    }

    fn logits(&mut self, batch: &Batch) -> Result<Vec<f32>> {
        let features = self.features(batch)?;
        self.device.logits(&features, self.parts.head.output)
    }

    fn score_targets(&mut self, batch: &Batch) -> Result<Vec<TargetScore>> {
        let (features, targets) = (self.features(batch)?, self.device.upload(batch.targets())?);
        self.device.score_targets(&features, self.parts.head.output, &targets)
    }

    fn store(&self) -> &dyn Store {
        &self.device
    }

    fn store_mut(&mut self) -> &mut dyn Store {
        &mut self.device
    }
}
