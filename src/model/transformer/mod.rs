//! What BERT and ModernBERT share: the encoder's passes, under one of its heads.

mod encoder;
mod head;

use anyhow::Result;

use super::network::{Network, Placed};
use crate::ops::{Batch, Device, Layout, Purpose, Store, TargetScore};
pub use encoder::{Encoder, Layer, Positions};
pub use head::{HeadLayers, Neck};

pub struct Transformer {
    encoder: Encoder,
    head: HeadLayers,
}

impl Transformer {
    pub fn new(encoder: Encoder, head: HeadLayers, layout: &mut Layout) -> Self {
        layout.lookup_only = (head.output.weight != encoder.words).then_some(encoder.words);
        Self { encoder, head }
    }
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
