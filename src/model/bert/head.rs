//! The layers on top of the encoder: for masked tokens, for tags, and for topics.

use anyhow::{Context, Result};

use super::config::{BertConfig, Family};
use super::encoder::{Pass, Rows, Site};
use crate::model::Head;
use crate::model::levels::{level_parts, loss_of_levels};
use crate::ops::{Activation, Batch, Bounds, Device, Dropout, Layout, Linear, Merge, Norm, Param, Purpose, Role};

/// What lies between the encoder and the output layer.
#[derive(Clone, Copy)]
enum Neck {
    /// A dense layer, GELU and a norm.
    Masked(Linear, Norm),
    /// Dropout.
    Tags,
    /// The mean of a document's rows, a dense layer with tanh where Transformers' classifiers have one, and dropout.
    Topics(Option<Linear>),
}

pub struct HeadLayers {
    neck: Neck,
    pub output: Linear,
    /// The parts of `output` that each have a softmax and a target of their own.
    levels: Vec<Linear>,
}

impl HeadLayers {
    pub fn new(config: &BertConfig, head: &Head, words: Param, layout: &mut Layout) -> Self {
        let (width, is_bert) = (config.hidden_size, config.model_type == Family::Bert);
        let linear = |layout: &mut Layout, name: &str, outputs| layout.linear(&[name.into()], width, outputs);
        let (neck, output) = match head {
            Head::MaskedLm => {
                let (head, dense, norm) = match is_bert {
                    true => ("cls.predictions", "transform.dense", "transform.LayerNorm"),
                    false => ("lm_head", "dense", "layer_norm"),
                };
                let dense = linear(layout, &format!("{head}.{dense}"), width);
                let norm = layout.norm(&format!("{head}.{norm}"), width, config.layer_norm_eps as f32);
                let output = if config.tie_word_embeddings {
                    Linear { weight: words, bias: layout.add(format!("{head}.bias"), Role::Bias, 1, words.rows) }
                } else {
                    linear(layout, &format!("{head}.decoder"), words.rows)
                };
                (Neck::Masked(dense, norm), output)
            }
            Head::Tags(tags) => (Neck::Tags, linear(layout, "classifier", tags.len())),
            Head::Topics(topics) if topics.is_flat() => {
                let (dense, output) = if is_bert {
                    ("bert.pooler.dense", "classifier")
                } else {
                    ("classifier.dense", "classifier.out_proj")
                };
                (Neck::Topics(Some(linear(layout, dense, width))), linear(layout, output, topics.labels.paths().len()))
            }
            Head::Topics(topics) => (Neck::Topics(None), linear(layout, "hierarchy", topics.labels.outputs())),
        };
        let widths = if let Head::Topics(topics) = head { topics.labels.widths() } else { vec![output.weight.rows] };
        Self { neck, output, levels: level_parts(output, widths) }
    }

    /// What the output layer reads, without dropout.
    pub fn features<D: Device>(&self, device: &mut D, batch: &Batch, hidden: D::Matrix) -> Result<D::Matrix> {
        match self.neck {
            Neck::Masked(dense, norm) => {
                let (activated, _) = device.linear_activated(&hidden, dense, Activation::Gelu, Purpose::Inference)?;
                Ok(device.norm(activated, None, norm)?.0)
            }
            Neck::Tags => Ok(hidden),
            Neck::Topics(dense) => {
                let documents = Bounds::upload(device, batch.documents())?;
                let pooled = device.pool(&hidden, &documents)?;
                let Some(dense) = dense else { return Ok(pooled) };
                Ok(device.linear_activated(&pooled, dense, Activation::Tanh, Purpose::Inference)?.0)
            }
        }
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
        let loss = |device: &mut D, features: &D::Matrix| loss_of_levels(device, &self.levels, batch, features, scale);
        let dropped_loss = |device: &mut D, features, dropout: Dropout<D>| {
            let dropped = device.dropout(features, dropout)?;
            let gradient = loss(device, &dropped)?;
            device.dropout(gradient, dropout)
        };
        let dropout = pass.dropout(0, Site::Head, Rows::Selected);
        match self.neck {
            Neck::Masked(dense, norm) => through(device, &hidden, dense, Activation::Gelu, |device, activated| {
                let (features, kept) = device.norm(activated, None, norm)?;
                let gradient = loss(device, &features)?;
                Ok(device.norm_backward(kept, None, norm, gradient)?.0)
            }),
            Neck::Tags => dropped_loss(device, hidden, dropout),
            Neck::Topics(dense) => {
                let (documents, keys) =
                    (Bounds::upload(device, batch.documents())?, device.upload(&batch.document_keys())?);
                let pooled = device.pool(&hidden, &documents)?;
                let above =
                    |device: &mut D, features| dropped_loss(device, features, Dropout { keys: &keys, ..dropout });
                let gradient = match dense {
                    Some(dense) => through(device, &pooled, dense, Activation::Tanh, above)?,
                    None => above(device, pooled)?,
                };
                device.pool_backward(&gradient, &documents)
            }
        }
    }
}

/// Up through a dense layer and its activation to `above`, which returns a gradient, and back down with that.
fn through<D: Device>(
    device: &mut D,
    input: &D::Matrix,
    dense: Linear,
    activation: Activation,
    above: impl FnOnce(&mut D, D::Matrix) -> Result<D::Matrix>,
) -> Result<D::Matrix> {
    let (activated, slope) = device.linear_activated(input, dense, activation, Purpose::Training)?;
    let gradient = above(device, activated)?;
    let gradient = device.merge(gradient, Merge::Multiply(&slope.context("training keeps slopes")?))?;
    device.linear_backward(input, dense, &gradient, Merge::Nothing)
}
