//! The layers on top of the encoder: for masked tokens, for tags, and for topics.

use anyhow::{Context, Result};

use super::encoder::{Pass, Rows, Site};
use crate::model::Head;
use crate::model::levels::{level_parts, loss_of_levels};
use crate::ops::{Activation, Batch, Bounds, Device, Dropout, Linear, Merge, Norm, Purpose};

/// What lies before the output layer, in some heads.
#[derive(Clone, Copy)]
pub struct Neck {
    pub dense: Linear,
    pub activation: Activation,
    pub norm: Option<Norm>,
}

pub struct HeadLayers {
    /// Whether it starts with the mean of each document's rows.
    pools: bool,
    neck: Option<Neck>,
    /// Whether dropout comes before the output layer.
    drops: bool,
    pub output: Linear,
    /// The parts of `output` that each have a softmax and a target of their own.
    levels: Vec<Linear>,
}

impl HeadLayers {
    pub fn new(head: &Head, neck: Option<Neck>, output: Linear) -> Self {
        let (pools, drops, widths) = match head {
            Head::MaskedLm => (false, false, vec![output.weight.rows]),
            Head::Tags(_) => (false, true, vec![output.weight.rows]),
            Head::Topics(topics) => (true, true, topics.labels.widths()),
        };
        Self { pools, neck, drops, output, levels: level_parts(output, widths) }
    }

    /// What the output layer reads, without dropout.
    pub fn features<D: Device>(&self, device: &mut D, batch: &Batch, mut hidden: D::Matrix) -> Result<D::Matrix> {
        if self.pools {
            let documents = Bounds::upload(device, batch.documents())?;
            hidden = device.pool(&hidden, &documents)?;
        }
        let Some(Neck { dense, activation, norm }) = self.neck else { return Ok(hidden) };
        let (activated, _) = device.linear_activated(&hidden, dense, activation, Purpose::Inference)?;
        let Some(norm) = norm else { return Ok(activated) };
        Ok(device.norm(activated, None, norm)?.output)
    }

    /// Goes up to `scale` times the loss and back down, and returns the gradient of `hidden`.
    pub fn train<D: Device>(
        &self,
        device: &mut D,
        batch: &Batch,
        pass: &Pass<D>,
        hidden: D::Matrix,
        scale: f32,
    ) -> Result<D::Matrix> {
        let from_neck = |device: &mut D, input, dropout: Dropout<D>| {
            let loss = |device: &mut D, features| {
                let dropout = Dropout { rate: if self.drops { dropout.rate } else { 0.0 }, ..dropout };
                let dropped = device.dropout(features, dropout)?;
                let gradient = loss_of_levels(device, &self.levels, batch, &dropped, scale)?;
                device.dropout(gradient, dropout)
            };
            match self.neck {
                Some(neck) => neck.through(device, &input, loss),
                None => loss(device, input),
            }
        };
        let dropout = pass.dropout(0, Site::Head, Rows::Selected);
        if !self.pools {
            return from_neck(device, hidden, dropout);
        }
        let (documents, keys) = (Bounds::upload(device, batch.documents())?, device.upload(&batch.document_keys())?);
        let pooled = device.pool(&hidden, &documents)?;
        let gradient = from_neck(device, pooled, Dropout { keys: &keys, ..dropout })?;
        device.pool_backward(&gradient, &documents)
    }
}

impl Neck {
    /// Up to `above`, which returns a gradient, and back down with that.
    fn through<D: Device>(
        self,
        device: &mut D,
        input: &D::Matrix,
        above: impl FnOnce(&mut D, D::Matrix) -> Result<D::Matrix>,
    ) -> Result<D::Matrix> {
        let (activated, slope) = device.linear_activated(input, self.dense, self.activation, Purpose::Training)?;
        let gradient = match self.norm {
            Some(norm) => {
                let normalized = device.norm(activated, None, norm)?;
                let gradient = above(device, normalized.output)?;
                device.norm_backward(normalized.tape, None, norm, gradient, None)?.0
            }
            None => above(device, activated)?,
        };
        let gradient = device.merge(gradient, Merge::Multiply(&slope.context("training keeps slopes")?))?;
        device.linear_backward(input, self.dense, &gradient, Merge::Nothing)
    }
}
