//! The encoder of BERT, RoBERTa and XLM-R, forward and backward.
//!
//! Shapes: `T` tokens laid end to end, `S` of them selected for the head, width `W`, feed-forward width `F`.

use anyhow::{Context, Result};

use super::config::BertConfig;
use crate::ops::{
    Activation, Batch, Bounds, Device, Dropout, Embeddings, Layout, Linear, Merge, Norm, Purpose, Role, SelfAttention,
};

pub struct Encoder {
    pub embeddings: Embeddings,
    embedding_norm: Norm,
    pub layers: Vec<Layer>,
    pub heads: usize,
    first_position: u32,
}

pub struct Layer {
    pub qkv: Linear,
    pub attention_output: Linear,
    attention_norm: Norm,
    up: Linear,
    down: Linear,
    output_norm: Norm,
}

/// The places where dropout applies. Attention comes last, since each of its heads counts on from it.
#[derive(Clone, Copy)]
pub enum Site {
    Embedding,
    Head,
    AttentionOutput,
    Down,
    Attention,
}

/// A batch on the device, and how to treat it.
pub struct Pass<D: Device> {
    pub purpose: Purpose,
    dropout: f32,

    ids: D::Indices,
    positions: D::Indices,
    sequences: Bounds<D>,
    keys: D::Indices,
    selected: D::Indices,
    selected_keys: D::Indices,
}

/// Whether a matrix has a row for every token, or for the selected ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    All,
    Selected,
}

impl<D: Device> Pass<D> {
    pub fn dropout(&self, layer: usize, site: Site, rows: Rows) -> Dropout<'_, D> {
        let keys = if rows == Rows::All { &self.keys } else { &self.selected_keys };
        Dropout { rate: self.dropout, site: (layer << 8) as u32 + site as u32, keys }
    }

    fn attention(&self, layer: usize, heads: usize) -> SelfAttention<'_, D> {
        SelfAttention { sequences: &self.sequences, heads, dropout: self.dropout(layer, Site::Attention, Rows::All) }
    }
}

/// What the backward pass needs from the forward one.
pub struct Tape<D: Device> {
    embedding_norm: D::NormTape,
    layers: Vec<LayerTape<D>>,
}

struct LayerTape<D: Device> {
    input: D::Matrix,
    qkv: D::Matrix,
    context: D::Matrix,
    attention: D::AttentionTape,
    selected_context: Option<D::Matrix>,
    attention_norm: D::NormTape,
    middle: D::Matrix,
    activated: D::Matrix,
    slope: D::Matrix,
    output_norm: D::NormTape,
}

impl Encoder {
    pub fn new(config: &BertConfig, layout: &mut Layout) -> Self {
        let (width, inner, epsilon) = (config.hidden_size, config.intermediate_size, config.layer_norm_eps as f32);
        let prefix = config.model_type.prefix();
        let mut table =
            |name, rows| layout.add(format!("{prefix}.embeddings.{name}.weight"), Role::Matrix, rows, width);
        let embeddings = Embeddings {
            words: table("word_embeddings", config.vocab_size),
            positions: table("position_embeddings", config.max_position_embeddings),
            types: table("token_type_embeddings", config.type_vocab_size),
        };
        let embedding_norm = layout.norm(&format!("{prefix}.embeddings.LayerNorm"), width, epsilon);
        let layer = |index| {
            let name = |part: &str| format!("{prefix}.encoder.layer.{index}.{part}");
            let qkv = ["attention.self.query", "attention.self.key", "attention.self.value"].map(name);
            Layer {
                qkv: layout.linear(&qkv, width, width),
                attention_output: layout.linear(&[name("attention.output.dense")], width, width),
                attention_norm: layout.norm(&name("attention.output.LayerNorm"), width, epsilon),
                up: layout.linear(&[name("intermediate.dense")], width, inner),
                down: layout.linear(&[name("output.dense")], inner, width),
                output_norm: layout.norm(&name("output.LayerNorm"), width, epsilon),
            }
        };
        let layers = (0..config.num_hidden_layers).map(layer).collect();
        let (heads, first_position) = (config.num_attention_heads, config.first_position());
        Self { embeddings, embedding_norm, layers, heads, first_position }
    }

    pub fn pass<D: Device>(&self, device: &mut D, batch: &Batch, purpose: Purpose, dropout: f32) -> Result<Pass<D>> {
        Ok(Pass {
            purpose,
            dropout,

            ids: device.upload(batch.ids())?,
            positions: device.upload(&batch.positions(self.first_position))?,
            sequences: Bounds::upload(device, batch.bounds())?,
            keys: device.upload(batch.keys())?,
            selected: device.upload(batch.selected())?,
            selected_keys: device.upload(&batch.selected_keys())?,
        })
    }

    /// Past the last attention no token looks at another, so only the selected ones go on.
    fn rows_after_attention(&self, layer: usize) -> Rows {
        if layer + 1 == self.layers.len() { Rows::Selected } else { Rows::All }
    }

    /// Returns `[S, W]`, and a tape that is whole if the pass is for training.
    pub fn forward<D: Device>(&self, device: &mut D, pass: &Pass<D>) -> Result<(D::Matrix, Tape<D>)> {
        let embedded = device.embed(&self.embeddings, &pass.ids, &pass.positions)?; // [T, W]
        let (normalized, embedding_norm) = device.norm(embedded, None, self.embedding_norm)?;
        let mut hidden = device.dropout(normalized, pass.dropout(0, Site::Embedding, Rows::All))?;
        let mut tape = Tape { embedding_norm, layers: Vec::new() };

        for (index, layer) in self.layers.iter().enumerate() {
            let (input, rows) = (hidden, self.rows_after_attention(index));

            let qkv = device.linear(&input, layer.qkv)?; // [T, 3W]
            let (context, attention) = device.attention(&qkv, pass.attention(index, self.heads))?; // [T, W]
            let mut select = |all| (rows == Rows::Selected).then(|| device.select(all, &pass.selected)).transpose();
            let (selected_context, selected_input) = (select(&context)?, select(&input)?); // [S, W]
            let projected = device.linear(selected_context.as_ref().unwrap_or(&context), layer.attention_output)?;
            let residual =
                (selected_input.as_ref().unwrap_or(&input), pass.dropout(index, Site::AttentionOutput, rows));
            let (middle, attention_norm) = device.norm(projected, Some(residual), layer.attention_norm)?;

            let (activated, slope) = device.linear_activated(&middle, layer.up, Activation::Gelu, pass.purpose)?; // [T, F]
            let down = device.linear(&activated, layer.down)?; // [T, W]
            let residual = (&middle, pass.dropout(index, Site::Down, rows));
            let (output, output_norm) = device.norm(down, Some(residual), layer.output_norm)?;

            hidden = output;
            tape.layers.extend(slope.map(|slope| LayerTape {
                input,
                qkv,
                context,
                attention,
                selected_context,
                attention_norm,
                middle,
                activated,
                slope,
                output_norm,
            }));
        }
        Ok((hidden, tape))
    }

    /// Takes the gradient of what `forward` returned. Its steps are those of `forward` in reverse.
    pub fn backward<D: Device>(
        &self,
        device: &mut D,
        pass: &Pass<D>,
        mut tape: Tape<D>,
        mut gradient: D::Matrix,
    ) -> Result<()> {
        for (index, layer) in self.layers.iter().enumerate().rev() {
            let kept = tape.layers.pop().context("the forward pass was not for training")?;
            let rows = self.rows_after_attention(index);

            let dropout = Some(pass.dropout(index, Site::Down, rows));
            let (d_sum, d_dropped) = device.norm_backward(kept.output_norm, dropout, layer.output_norm, gradient)?;
            let (d_down, slope) = (d_dropped.as_ref().unwrap_or(&d_sum), Merge::Multiply(&kept.slope));
            let d_up = device.linear_backward(&kept.activated, layer.down, d_down, slope)?;
            let d_middle = device.linear_backward(&kept.middle, layer.up, &d_up, Merge::Add(&d_sum))?;

            let dropout = Some(pass.dropout(index, Site::AttentionOutput, rows));
            let (mut d_sum, d_dropped) =
                device.norm_backward(kept.attention_norm, dropout, layer.attention_norm, d_middle)?;
            let context = kept.selected_context.as_ref().unwrap_or(&kept.context);
            let d_projected = d_dropped.as_ref().unwrap_or(&d_sum);
            let mut d_context = device.linear_backward(context, layer.attention_output, d_projected, Merge::Nothing)?;
            if rows == Rows::Selected {
                d_context = device.select_backward(&d_context, &pass.selected, pass.sequences.rows())?;
                d_sum = device.select_backward(&d_sum, &pass.selected, pass.sequences.rows())?;
            }
            let forward = (&kept.context, &kept.attention);
            let d_qkv = device.attention_backward(&kept.qkv, pass.attention(index, self.heads), forward, &d_context)?;
            gradient = device.linear_backward(&kept.input, layer.qkv, &d_qkv, Merge::Add(&d_sum))?;
        }

        let d_normalized = device.dropout(gradient, pass.dropout(0, Site::Embedding, Rows::All))?;
        let (d_embedded, _) = device.norm_backward(tape.embedding_norm, None, self.embedding_norm, d_normalized)?;
        device.embed_backward(&self.embeddings, &pass.ids, &pass.positions, &d_embedded)
    }
}
