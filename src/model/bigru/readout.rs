//! From a BiGRU's states `h` to its logits: max pooling, self-attention, or label-wise attention.
//!
//! Label `l`'s own summary `d = Σᵢ aᵢ·hᵢ` is never made. Its logit `d·w + b` is `Σᵢ aᵢ·(hᵢ·w + b)`, since the `aᵢ` sum
//! to one, and that needs only two `[T, L]` products. Where the paper divides `d` by the length, `h` is divided.

use anyhow::Result;

use super::Pooling;
use crate::model::levels::{level_parts, loss_of_levels, over_levels};
use crate::ops::{Batch, Bounds, Device, Dropout, Layout, Linear, Merge};
use crate::settings::Attention;

/// The layers that give the scores and the values of a `summarize`. Without one, the values are the states.
#[derive(Clone, Copy)]
struct Pooler {
    scores: Option<Linear>,
    values: Option<Linear>,
}

enum Layers {
    /// One summary of the states, and an output layer with a part for each level.
    Shared { summary: Pooler, output: Linear, levels: Vec<Linear> },
    /// For each level, a summary that is its logits.
    LabelWise(Vec<Pooler>),
}

pub struct Readout {
    layers: Layers,
    attention: Option<Attention>,
}

/// A batch's documents on the device.
struct DocumentRows<D: Device> {
    bounds: Bounds<D>,
    /// Each token's document's length, where sums are divided by that.
    lengths: Option<D::Indices>,
}

/// What the backward pass needs from the forward one.
struct PoolerTape<D: Device> {
    scores: Option<D::Matrix>,
    divided: Option<D::Matrix>,
    values: Option<D::Matrix>,
}

impl Pooler {
    fn forward<D: Device>(
        self,
        device: &mut D,
        documents: &DocumentRows<D>,
        states: &D::Matrix,
    ) -> Result<(D::Matrix, PoolerTape<D>)> {
        let scores = self.scores.map(|layer| device.linear(states, layer)).transpose()?; // [T, 1] or [T, L]
        let divided = documents.lengths.as_ref().map(|lengths| device.divide(states, lengths)).transpose()?;
        let input = divided.as_ref().unwrap_or(states);
        let values = self.values.map(|layer| device.linear(input, layer)).transpose()?; // [T, L]
        let summary = device.summarize(values.as_ref().unwrap_or(input), scores.as_ref(), &documents.bounds)?;
        Ok((summary, PoolerTape { scores, divided, values }))
    }

    fn backward<D: Device>(
        self,
        device: &mut D,
        documents: &DocumentRows<D>,
        (states, PoolerTape { scores, divided, values }): (&D::Matrix, PoolerTape<D>),
        gradient: &D::Matrix,
    ) -> Result<D::Matrix> {
        let input = divided.as_ref().unwrap_or(states);
        let values = values.as_ref().unwrap_or(input);
        let (mut d_states, d_scores) =
            device.summarize_backward(values, scores.as_ref(), &documents.bounds, gradient)?;
        if let Some(layer) = self.values {
            d_states = device.linear_backward(input, layer, &d_states, Merge::Nothing)?;
        }
        if let Some(lengths) = &documents.lengths {
            d_states = device.divide(&d_states, lengths)?;
        }
        match self.scores.zip(d_scores) {
            Some((layer, d_scores)) => device.linear_backward(states, layer, &d_scores, Merge::Add(&d_states)),
            None => Ok(d_states),
        }
    }
}

impl Readout {
    /// `levels` has the number of labels of each. The bias of scores changes nothing, like that of an encoder's keys.
    pub fn new(pooling: Pooling, width: usize, levels: Vec<usize>, layout: &mut Layout) -> Self {
        let mut linear = |name: &str, outputs| layout.linear(&[name.into()], width, outputs);
        let attention = match pooling {
            Pooling::Max => None,
            Pooling::SelfAttention(attention) | Pooling::LabelWise(attention) => Some(attention),
        };
        let layers = if let Pooling::LabelWise(_) = pooling {
            let summary = |(level, labels)| Pooler {
                scores: Some(linear(&format!("attention.{level}"), labels)),
                values: Some(linear(&format!("classifier.{level}"), labels)),
            };
            Layers::LabelWise(levels.into_iter().enumerate().map(summary).collect())
        } else {
            let summary = Pooler { scores: attention.map(|_| linear("attention", 1)), values: None };
            let output = linear("classifier", levels.iter().sum());
            Layers::Shared { summary, output, levels: level_parts(output, levels) }
        };
        Self { layers, attention }
    }

    fn documents<D: Device>(&self, device: &mut D, batch: &Batch) -> Result<DocumentRows<D>> {
        let bounds = batch.document_bounds();
        let lengths = bounds.windows(2).flat_map(|rows| (rows[0]..rows[1]).map(|_| rows[1] - rows[0]));
        let lengths = (self.attention == Some(Attention::Divided)).then(|| device.upload(&Vec::from_iter(lengths)));
        Ok(DocumentRows { lengths: lengths.transpose()?, bounds: Bounds::upload(device, &bounds)? })
    }

    /// A row for each document, with its levels side by side.
    pub fn logits<D: Device>(&self, device: &mut D, batch: &Batch, states: &D::Matrix) -> Result<Vec<f32>> {
        let documents = self.documents(device, batch)?;
        match &self.layers {
            Layers::Shared { summary, output, .. } => {
                let (pooled, _) = summary.forward(device, &documents, states)?;
                device.logits(&pooled, *output)
            }
            Layers::LabelWise(levels) => {
                let mut rows = vec![Vec::new(); batch.documents().len() - 1];
                for summary in levels {
                    let (logits, _) = summary.forward(device, &documents, states)?;
                    let logits = device.download(&logits)?;
                    for (logits, row) in logits.chunks(logits.len() / rows.len()).zip(&mut rows) {
                        row.extend_from_slice(logits);
                    }
                }
                Ok(rows.concat())
            }
        }
    }

    /// Forward to `scale` times the loss, and backward to the gradient of `states`. Dropout applies to the output
    /// layer's input.
    pub fn train<D: Device>(
        &self,
        device: &mut D,
        batch: &Batch,
        states: D::Matrix,
        dropout: Dropout<D>,
        scale: f32,
    ) -> Result<D::Matrix> {
        let documents = self.documents(device, batch)?;
        match &self.layers {
            Layers::Shared { summary, levels, .. } => {
                let keys = device.upload(&batch.document_keys())?;
                let dropout = Dropout { keys: &keys, ..dropout };
                let (pooled, tape) = summary.forward(device, &documents, &states)?;
                let features = device.dropout(pooled, dropout)?;
                let d_features = loss_of_levels(device, levels, batch, &features, scale)?;
                let d_pooled = device.dropout(d_features, dropout)?;
                summary.backward(device, &documents, (&states, tape), &d_pooled)
            }
            Layers::LabelWise(levels) => {
                let states = device.dropout(states, dropout)?;
                let gradient = over_levels(device, levels.len(), batch, |device, level, targets| {
                    let (logits, tape) = levels[level].forward(device, &documents, &states)?;
                    let d_logits = device.logit_loss(logits, targets, scale)?;
                    levels[level].backward(device, &documents, (&states, tape), &d_logits)
                })?;
                device.dropout(gradient, dropout)
            }
        }
    }
}
