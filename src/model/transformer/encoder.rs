//! The encoder of BERT, RoBERTa, XLM-R and ModernBERT, forward and backward.
//!
//! Each half of a layer adds its result to a residual, and a norm follows. In BERT the next residual is the norm's
//! output. In ModernBERT it is the sum itself, so that the norm serves only the half after it (pre-norm).
//!
//! Shapes: `T` tokens laid end to end, `S` of them selected for the head, width `W`, feed-forward width `F`.

use anyhow::{Context, Result};

use crate::ops::{
    Activation, Batch, Bounds, Device, Dropout, Embeddings, Linear, Merge, Norm, Normalized, Param, Purpose, Residual,
    Rotary, SelfAttention,
};

pub struct Encoder {
    pub words: Param,
    pub positions: Positions,
    pub embedding_norm: Norm,
    pub layers: Vec<Layer>,
    pub heads: usize,
    pub activation: Activation,
    pub is_pre_norm: bool,
}

pub enum Positions {
    /// Rows of a table from `first` on, added to the words.
    Learned { tables: Embeddings, first: u32 },
    /// The base of the angles in layers that see the whole sequence, and in the others.
    Rotary { thetas: [f32; 2] },
}

pub struct Layer {
    pub qkv: Linear,
    /// How many tokens away its attention sees; none for all.
    pub reach: Option<usize>,
    pub attention_output: Linear,
    pub attention_norm: Norm,
    pub up: Linear,
    pub down: Linear,
    pub output_norm: Norm,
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
    /// For each of the thetas, if positions are rotary.
    rotaries: Vec<Rotary<D>>,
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

    fn rotary(&self, layer: &Layer) -> Option<&Rotary<D>> {
        self.rotaries.get(usize::from(layer.reach.is_some()))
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
    pub fn pass<D: Device>(&self, device: &mut D, batch: &Batch, purpose: Purpose, dropout: f32) -> Result<Pass<D>> {
        let (first, thetas) = match &self.positions {
            Positions::Learned { first, .. } => (*first, &[][..]),
            Positions::Rotary { thetas } => (0, &thetas[..]),
        };
        let (sequences, depth) = (Bounds::upload(device, batch.bounds())?, self.words.columns / self.heads);
        let rotary = |&theta| Rotary::upload(device, theta, depth, sequences.longest());
        Ok(Pass {
            purpose,
            dropout,
            rotaries: thetas.iter().map(rotary).collect::<Result<_>>()?,
            sequences,
            ids: device.upload(batch.ids())?,
            positions: device.upload(&batch.positions(first))?,
            keys: device.upload(batch.keys())?,
            selected: device.upload(batch.selected())?,
            selected_keys: device.upload(&batch.selected_keys())?,
        })
    }

    fn attention<'a, D: Device>(&self, layer: usize, pass: &'a Pass<D>) -> SelfAttention<'a, D> {
        let dropout = pass.dropout(layer, Site::Attention, Rows::All);
        SelfAttention { sequences: &pass.sequences, heads: self.heads, reach: self.layers[layer].reach, dropout }
    }

    /// Past the last attention no token looks at another, so only the selected ones go on.
    fn rows_after_attention(&self, layer: usize) -> Rows {
        if layer + 1 == self.layers.len() { Rows::Selected } else { Rows::All }
    }

    /// Returns `[S, W]`, and a tape that is whole if the pass is for training.
    pub fn forward<D: Device>(&self, device: &mut D, pass: &Pass<D>) -> Result<(D::Matrix, Tape<D>)> {
        let embedded = match &self.positions {
            Positions::Learned { tables, .. } => device.embed(tables, &pass.ids, &pass.positions)?,
            Positions::Rotary { .. } => device.look_up(self.words, &pass.ids)?,
        }; // [T, W]
        let normalized = device.norm(embedded, None, self.embedding_norm)?;
        let mut hidden = device.dropout(normalized.output, pass.dropout(0, Site::Embedding, Rows::All))?;
        let (mut tape, mut sum) = (Tape { embedding_norm: normalized.tape, layers: Vec::new() }, None);

        for (index, layer) in self.layers.iter().enumerate() {
            let (input, rows) = (hidden, self.rows_after_attention(index));
            let residual = |values, site| {
                Some(Residual { values, dropout: pass.dropout(index, site, rows), keeps_sum: self.is_pre_norm })
            };

            let mut qkv = device.linear(&input, layer.qkv)?; // [T, 3W]
            if let Some(rotary) = pass.rotary(layer) {
                qkv = device.rotate(qkv, rotary, &pass.positions)?;
            }
            let (context, attention) = device.attention(&qkv, self.attention(index, pass))?; // [T, W]
            let mut select = |all| (rows == Rows::Selected).then(|| device.select(all, &pass.selected)).transpose();
            let below = sum.as_ref().unwrap_or(&input);
            let (selected_context, selected_below) = (select(&context)?, select(below)?); // [S, W]
            let projected = device.linear(selected_context.as_ref().unwrap_or(&context), layer.attention_output)?;
            let added = residual(selected_below.as_ref().unwrap_or(below), Site::AttentionOutput);
            let Normalized { output: middle, sum: middle_sum, tape: attention_norm } =
                device.norm(projected, added, layer.attention_norm)?;

            let (activated, slope) = device.linear_activated(&middle, layer.up, self.activation, pass.purpose)?; // [T, F]
            let down = device.linear(&activated, layer.down)?; // [T, W]
            let added = residual(middle_sum.as_ref().unwrap_or(&middle), Site::Down);
            let normalized = device.norm(down, added, layer.output_norm)?;

            (hidden, sum) = (normalized.output, normalized.sum);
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
                output_norm: normalized.tape,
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
        // A residual's gradient joins that of the sum before it, or else that of its half's input.
        let mut d_kept = None;
        for (index, layer) in self.layers.iter().enumerate().rev() {
            let kept = tape.layers.pop().context("the forward pass was not for training")?;
            let rows = self.rows_after_attention(index);

            let dropout = Some(pass.dropout(index, Site::Down, rows));
            let (d_sum, d_dropped) =
                device.norm_backward(kept.output_norm, dropout, layer.output_norm, gradient, d_kept.as_ref())?;
            let slope = if self.activation == Activation::Geglu { Merge::Gate } else { Merge::Multiply }(&kept.slope);
            let d_up =
                device.linear_backward(&kept.activated, layer.down, d_dropped.as_ref().unwrap_or(&d_sum), slope)?;
            let merge = if self.is_pre_norm { Merge::Nothing } else { Merge::Add(&d_sum) };
            let d_middle = device.linear_backward(&kept.middle, layer.up, &d_up, merge)?;
            d_kept = self.is_pre_norm.then_some(d_sum);

            let dropout = Some(pass.dropout(index, Site::AttentionOutput, rows));
            let (mut d_sum, d_dropped) =
                device.norm_backward(kept.attention_norm, dropout, layer.attention_norm, d_middle, d_kept.as_ref())?;
            let context = kept.selected_context.as_ref().unwrap_or(&kept.context);
            let d_projected = d_dropped.as_ref().unwrap_or(&d_sum);
            let mut d_context = device.linear_backward(context, layer.attention_output, d_projected, Merge::Nothing)?;
            if rows == Rows::Selected {
                d_context = device.select_backward(&d_context, &pass.selected, pass.sequences.rows())?;
                d_sum = device.select_backward(&d_sum, &pass.selected, pass.sequences.rows())?;
            }
            let forward = (&kept.context, &kept.attention);
            let mut d_qkv = device.attention_backward(&kept.qkv, self.attention(index, pass), forward, &d_context)?;
            if let Some(rotary) = pass.rotary(layer) {
                d_qkv = device.rotate_backward(d_qkv, rotary, &pass.positions)?;
            }
            let follows_sum = self.is_pre_norm && index > 0;
            let merge = if follows_sum { Merge::Nothing } else { Merge::Add(&d_sum) };
            gradient = device.linear_backward(&kept.input, layer.qkv, &d_qkv, merge)?;
            d_kept = follows_sum.then_some(d_sum);
            device.sum_from(layer.qkv.weight.offset)?;
        }

        let d_normalized = device.dropout(gradient, pass.dropout(0, Site::Embedding, Rows::All))?;
        let (d_embedded, _) =
            device.norm_backward(tape.embedding_norm, None, self.embedding_norm, d_normalized, None)?;
        match &self.positions {
            Positions::Learned { tables, .. } => device.embed_backward(tables, &pass.ids, &pass.positions, &d_embedded),
            Positions::Rotary { .. } => device.look_up_backward(self.words, &pass.ids, &d_embedded),
        }
    }
}
