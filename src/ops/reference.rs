//! Every operation written with candle-nn's layers and losses, in f32, with gradients by autograd.
//!
//! candle-nn's fused `LayerNorm`, `softmax_last_dim`, `rope` and `sdpa` have no gradient, so their unfused forms are used.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Context, Result};
use candle_core::Device::Cpu;
use candle_core::{DType, Tensor, Var};
use candle_nn::ops::{layer_norm_slow, log_softmax, softmax};
use candle_nn::rotary_emb::rope_slow;
use candle_nn::{Embedding, GRU, GRUConfig, Module, RNN, VarBuilder};

use super::device::*;
use super::random::RowMask;
use super::{
    AdamW, Bounds, Buffer, Embeddings, Layout, Linear, Muon, Norm, Param, Purpose, Rotary, Store, UpdateResult,
};

pub struct Reference {
    layout: Layout,
    /// One for each [`Buffer`].
    buffers: Vec<Tensor>,
    loss: f64,
}

impl Reference {
    pub fn new(layout: &Layout) -> Result<Self> {
        let buffers = (0..4).map(|_| Tensor::zeros(layout.size(), DType::F32, &Cpu)).collect::<Result<_, _>>()?;
        Ok(Self { layout: layout.clone(), buffers, loss: 0.0 })
    }

    fn get(&self, buffer: Buffer, param: Param) -> Result<Tensor> {
        Ok(self.buffers[buffer as usize].narrow(0, param.offset, param.size())?.reshape((param.rows, param.columns))?)
    }

    fn set(&self, buffer: Buffer, param: Param, values: &Tensor) -> Result<()> {
        Ok(self.buffers[buffer as usize].slice_set(&values.flatten_all()?.contiguous()?, 0, param.offset)?)
    }

    fn weights(&self, params: &[Param]) -> Result<Vec<Tensor>> {
        params.iter().map(|&param| self.get(Buffer::Weights, param)).collect()
    }

    /// Runs `forward` on `input` and the weights of `params` under autograd, adds to the gradients of
    /// `params`, and returns the gradient of `input`. It is an error if any of them gets none.
    fn backward(
        &self,
        input: &Tensor,
        params: &[Param],
        gradient: &Tensor,
        forward: impl FnOnce(&Tensor, &[Tensor]) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let track = |tensor: &Tensor| Ok(Var::from_tensor(tensor)?.into_inner());
        let (input, weights) = (track(input)?, self.weights(params)?.iter().map(track).collect::<Result<Vec<_>>>()?);
        let gradients = forward(&input, &weights)?.broadcast_mul(gradient)?.sum_all()?.backward()?;
        let of = |tensor: &Tensor| gradients.get(tensor).map(Tensor::detach).context("autograd gave no gradient");
        for (&param, weight) in params.iter().zip(&weights) {
            self.add_gradient(param, &of(weight)?)?;
        }
        of(&input)
    }

    fn add_gradient(&self, param: Param, gradient: &Tensor) -> Result<()> {
        self.set(Buffer::Gradients, param, &(self.get(Buffer::Gradients, param)? + gradient)?)
    }
}

fn rows(matrix: &Tensor, rows: Range<usize>) -> Result<Tensor> {
    Ok(matrix.narrow(0, rows.start, rows.len())?.contiguous()?)
}

/// What `each` makes of every group's rows, one under another.
fn by_group(bounds: &Bounds<Reference>, each: impl Fn(Range<usize>) -> Result<Tensor>) -> Result<Tensor> {
    Ok(Tensor::cat(&bounds.ranges().map(each).collect::<Result<Vec<_>>>()?, 0)?)
}

fn orthogonalize(update: &Tensor) -> Result<Tensor> {
    if update.dim(0)? > update.dim(1)? {
        return Ok(orthogonalize(&update.t()?.contiguous()?)?.t()?);
    }
    let [a, b, c] = Muon::COEFFICIENTS.map(f64::from);
    let norm = update.to_dtype(DType::F64)?.sqr()?.sum_all()?.to_scalar::<f64>()?.sqrt();
    let mut x = (update / norm.max(Muon::EPSILON))?;
    for _ in 0..Muon::ITERATIONS {
        let gram = x.matmul(&x.t()?)?;
        x = ((&x * a)? + ((&gram * b)? + (gram.matmul(&gram)? * c)?)?.matmul(&x)?)?;
    }
    Ok(x)
}

impl Store for Reference {
    fn description(&self) -> String {
        "reference (candle-nn, f32)".into()
    }

    fn read(&self, buffer: Buffer, param: Param) -> Result<Cow<'_, [f32]>> {
        Ok(self.get(buffer, param)?.flatten_all()?.to_vec1()?.into())
    }

    fn write(&mut self, buffer: Buffer, param: Param, values: &[f32]) -> Result<()> {
        self.set(buffer, param, &Tensor::new(values, &Cpu)?)
    }

    /// Written out, because candle-nn's AdamW hides its moments.
    fn update(&mut self, step: &AdamW) -> Result<UpdateResult> {
        let gradients = &self.buffers[Buffer::Gradients as usize];
        let gradient_norm = gradients.to_dtype(DType::F64)?.sqr()?.sum_all()?.to_scalar::<f64>()?.sqrt();
        let outcome = UpdateResult { loss: std::mem::take(&mut self.loss), gradient_norm };
        for entry in self.layout.entries().iter().filter(|_| outcome.is_finite()) {
            let get = |buffer| self.get(buffer, entry.param);
            let gradient = (get(Buffer::Gradients)? * step.clipping(gradient_norm))?;
            if let Some(muon) = step.muon.filter(|_| self.layout.is_block_matrix(entry)) {
                let towards = |old: &Tensor| (old * muon.momentum)? + (&gradient * (1.0 - muon.momentum))?;
                let momentum = towards(&get(Buffer::FirstMoment)?)?;
                let change = (orthogonalize(&towards(&momentum)?)? * muon.step_size(entry.param))?;
                self.set(Buffer::Weights, entry.param, &((get(Buffer::Weights)? * muon.decay(step))? - change)?)?;
                self.set(Buffer::FirstMoment, entry.param, &momentum)?;
                continue;
            }
            let first = ((get(Buffer::FirstMoment)? * step.beta1)? + (&gradient * (1.0 - step.beta1))?)?;
            let second = ((get(Buffer::SecondMoment)? * step.beta2)? + (gradient.sqr()? * (1.0 - step.beta2))?)?;
            let change =
                ((&first * step.step_size())? / second.sqrt()?.affine(step.root_correction(), step.epsilon)?)?;
            let decay = if entry.decays() { step.decay() } else { 1.0 };
            self.set(Buffer::Weights, entry.param, &((get(Buffer::Weights)? * decay)? - change)?)?;
            self.set(Buffer::FirstMoment, entry.param, &first)?;
            self.set(Buffer::SecondMoment, entry.param, &second)?;
        }
        gradients.zero_set()?;
        Ok(outcome)
    }
}

impl Backend for Reference {
    type Matrix = Tensor;
    type Indices = Tensor;

    fn upload(&mut self, values: &[u32]) -> Result<Tensor> {
        Ok(Tensor::new(values, &Cpu)?)
    }

    fn upload_matrix(&mut self, values: &[f32], columns: usize) -> Result<Tensor> {
        Ok(Tensor::from_slice(values, (values.len() / columns, columns), &Cpu)?)
    }

    fn download(&mut self, matrix: &Tensor) -> Result<Vec<f32>> {
        Ok(matrix.flatten_all()?.to_vec1()?)
    }
}

fn embedding(table: &Tensor, ids: &Tensor) -> Result<Tensor> {
    Ok(Embedding::new(table.contiguous()?, table.dim(1)?).forward(ids)?)
}

impl RowOps for Reference {
    fn embed(&mut self, tables: &Embeddings, ids: &Tensor, positions: &Tensor) -> Result<Tensor> {
        let sum = (self.look_up(tables.words, ids)? + self.look_up(tables.positions, positions)?)?;
        Ok((sum + self.look_up(tables.types, &ids.zeros_like()?)?)?)
    }

    fn embed_backward(&mut self, tables: &Embeddings, ids: &Tensor, places: &Tensor, gradient: &Tensor) -> Result<()> {
        let lookups = [(tables.words, ids), (tables.positions, places), (tables.types, &ids.zeros_like()?)];
        lookups.into_iter().try_for_each(|(table, ids)| self.look_up_backward(table, ids, gradient))
    }

    fn look_up(&mut self, table: Param, ids: &Tensor) -> Result<Tensor> {
        embedding(&self.get(Buffer::Weights, table)?, ids)
    }

    fn look_up_backward(&mut self, table: Param, ids: &Tensor, gradient: &Tensor) -> Result<()> {
        let d_table = self.select_backward(gradient, ids, table.rows)?;
        self.add_gradient(table, &d_table)
    }

    fn select(&mut self, input: &Tensor, rows: &Tensor) -> Result<Tensor> {
        embedding(input, rows)
    }

    fn select_backward(&mut self, gradient: &Tensor, rows: &Tensor, height: usize) -> Result<Tensor> {
        let any_input = Tensor::zeros((height, gradient.dim(1)?), DType::F32, &Cpu)?;
        self.backward(&any_input, &[], gradient, |input, _| embedding(input, rows))
    }
}

fn linear(input: &Tensor, weights: &[Tensor]) -> Result<Tensor> {
    Ok(candle_nn::Linear::new(weights[0].clone(), weights.get(1).cloned()).forward(input)?)
}

impl LinearOps for Reference {
    fn linear(&mut self, input: &Tensor, layer: Linear) -> Result<Tensor> {
        linear(input, &self.weights(&layer.params())?)
    }

    fn linear_activated(
        &mut self,
        input: &Tensor,
        layer: Linear,
        activation: Activation,
        purpose: Purpose,
    ) -> Result<(Tensor, Option<Tensor>)> {
        let activate = |sums: &Tensor| match activation {
            Activation::Gelu => Ok(candle_nn::Activation::Gelu.forward(sums)?),
            Activation::Tanh => Ok(sums.tanh()?),
            Activation::Geglu => {
                let halves = sums.chunk(2, 1)?;
                Ok((candle_nn::Activation::Gelu.forward(&halves[0].contiguous()?)? * &halves[1])?)
            }
        };
        let sums = self.linear(input, layer)?;
        let slope = || self.backward(&sums, &[], &Tensor::new(1f32, &Cpu)?, |sums, _| activate(sums));
        Ok((activate(&sums)?, (purpose == Purpose::Training).then(slope).transpose()?))
    }

    fn linear_backward(
        &mut self,
        input: &Tensor,
        layer: Linear,
        d_out: &Tensor,
        merge: Merge<Tensor>,
    ) -> Result<Tensor> {
        let d_input = self.backward(input, &layer.params(), d_out, linear)?;
        self.merge(d_input, merge)
    }

    fn merge(&mut self, input: Tensor, merge: Merge<Tensor>) -> Result<Tensor> {
        Ok(match merge {
            Merge::Nothing => input,
            Merge::Add(other) => (input + other)?,
            Merge::Multiply(other) => (input * other)?,
            Merge::Gate(slopes) => (Tensor::cat(&[&input, &input], 1)? * slopes)?,
        })
    }
}

/// candle-nn's dropout draws from a generator, and every device must drop the same elements.
fn drop_out(input: &Tensor, Dropout { rate, site, keys }: Dropout<Reference>) -> Result<Tensor> {
    let columns = input.dim(1)? as u32;
    let row = |key| (0..columns).map(move |column| RowMask::new(rate, site, key).factor(column));
    let mask = Tensor::from_iter(keys.to_vec1()?.into_iter().flat_map(row), &Cpu)?;
    Ok((input * mask.reshape(input.shape())?)?)
}

fn rotated(qkv: &Tensor, Rotary { depth, table }: &Rotary<Reference>, positions: &Tensor) -> Result<Tensor> {
    let table = Tensor::from_iter(table.to_vec1()?.into_iter().map(f32::from_bits), &Cpu)?.reshape(((), *depth))?;
    let (angles, (tokens, columns)) = (embedding(&table, positions)?.chunk(2, 1)?, qkv.dims2()?);
    let heads = qkv.narrow(1, 0, columns / 3 * 2)?.reshape((1, tokens, (), *depth))?.transpose(1, 2)?;
    let turned = rope_slow(&heads, &angles[0], &angles[1])?.transpose(1, 2)?.reshape((tokens, ()))?;
    Ok(Tensor::cat(&[turned, qkv.narrow(1, columns / 3 * 2, columns / 3)?], 1)?.contiguous()?)
}

fn attend(qkv: &Tensor, attention: SelfAttention<Reference>) -> Result<Tensor> {
    let SelfAttention { sequences, heads, reach, dropout } = attention;
    by_group(sequences, |tokens| {
        let length = tokens.len();
        let is_hidden = |cell: usize| reach.is_some_and(|reach| (cell / length).abs_diff(cell % length) > reach);
        let mask = (0..length * length).map(|cell| if is_hidden(cell) { f32::NEG_INFINITY } else { 0.0 });
        let mask = Tensor::from_iter(mask, &Cpu)?.reshape((length, length))?;
        let (parts, keys) = (rows(qkv, tokens.clone())?.chunk(3 * heads, 1)?, rows(dropout.keys, tokens)?);
        let context = |head: usize| {
            let part = |index: usize| parts[index * heads + head].contiguous();
            let scores = (part(0)?.matmul(&part(1)?.t()?)? / (parts[0].dim(1)? as f64).sqrt())?;
            let dropout = Dropout { rate: dropout.rate, site: dropout.site + head as u32, keys: &keys };
            Ok(drop_out(&softmax(&(scores + &mask)?, 1)?, dropout)?.matmul(&part(2)?)?)
        };
        Ok(Tensor::cat(&(0..heads).map(context).collect::<Result<Vec<_>>>()?, 1)?)
    })
}

impl AttentionOps for Reference {
    type AttentionTape = ();

    fn rotate(&mut self, qkv: Tensor, rotary: &Rotary<Self>, positions: &Tensor) -> Result<Tensor> {
        rotated(&qkv, rotary, positions)
    }

    fn rotate_backward(&mut self, gradient: Tensor, rotary: &Rotary<Self>, positions: &Tensor) -> Result<Tensor> {
        self.backward(&gradient.zeros_like()?, &[], &gradient, |qkv, _| rotated(qkv, rotary, positions))
    }

    fn attention(&mut self, qkv: &Tensor, attention: SelfAttention<Self>) -> Result<(Tensor, ())> {
        Ok((attend(qkv, attention)?, ()))
    }

    fn attention_backward(
        &mut self,
        qkv: &Tensor,
        attention: SelfAttention<Self>,
        _: (&Tensor, &()),
        gradient: &Tensor,
    ) -> Result<Tensor> {
        self.backward(qkv, &[], gradient, |qkv, _| attend(qkv, attention))
    }
}

fn layer_norm(input: &Tensor, weights: &[Tensor], layer: Norm) -> Result<Tensor> {
    let bias = weights.get(1).cloned().map_or_else(|| weights[0].zeros_like(), Ok)?;
    Ok(layer_norm_slow(input, &weights[0], &bias, layer.epsilon)?)
}

impl NormOps for Reference {
    /// The sum that was normalised.
    type NormTape = Tensor;

    fn norm(&mut self, input: Tensor, residual: Option<Residual<Self>>, layer: Norm) -> Result<Normalized<Self>> {
        let sum = match &residual {
            Some(residual) => (drop_out(&input, residual.dropout)? + residual.values)?,
            None => input,
        };
        let kept = residual.is_some_and(|residual| residual.keeps_sum).then(|| sum.clone());
        Ok(Normalized { output: layer_norm(&sum, &self.weights(&layer.params())?, layer)?, sum: kept, tape: sum })
    }

    fn norm_backward(
        &mut self,
        sum: Tensor,
        dropout: Option<Dropout<Self>>,
        layer: Norm,
        gradient: Tensor,
        d_sum: Option<&Tensor>,
    ) -> Result<(Tensor, Option<Tensor>)> {
        let forward = |sum: &Tensor, weights: &[Tensor]| layer_norm(sum, weights, layer);
        let through = self.backward(&sum, &layer.params(), &gradient, forward)?;
        let d_sum = self.merge(through, d_sum.map_or(Merge::Nothing, Merge::Add))?;
        Ok((d_sum.clone(), dropout.map(|dropout| drop_out(&d_sum, dropout)).transpose()?))
    }

    fn dropout(&mut self, input: Tensor, dropout: Dropout<Self>) -> Result<Tensor> {
        drop_out(&input, dropout)
    }
}

fn means(input: &Tensor, bounds: &Bounds<Reference>) -> Result<Tensor> {
    by_group(bounds, |group| Ok(rows(input, group)?.mean_keepdim(0)?))
}

fn summaries(values: &Tensor, scores: Option<&Tensor>, bounds: &Bounds<Reference>) -> Result<Tensor> {
    by_group(bounds, |group| {
        let values = rows(values, group.clone())?;
        Ok(match scores {
            Some(scores) => values.broadcast_mul(&softmax(&rows(scores, group)?, 0)?)?.sum_keepdim(0)?,
            None => values.gather(&values.argmax_keepdim(0)?, 0)?,
        })
    })
}

impl PoolingOps for Reference {
    fn pool(&mut self, input: &Tensor, bounds: &Bounds<Self>) -> Result<Tensor> {
        means(input, bounds)
    }

    fn pool_backward(&mut self, gradient: &Tensor, bounds: &Bounds<Self>) -> Result<Tensor> {
        let any_input = Tensor::zeros((bounds.rows(), gradient.dim(1)?), DType::F32, &Cpu)?;
        self.backward(&any_input, &[], gradient, |input, _| means(input, bounds))
    }

    fn summarize(&mut self, values: &Tensor, scores: Option<&Tensor>, bounds: &Bounds<Self>) -> Result<Tensor> {
        summaries(values, scores, bounds)
    }

    fn summarize_backward(
        &mut self,
        values: &Tensor,
        scores: Option<&Tensor>,
        bounds: &Bounds<Self>,
        gradient: &Tensor,
    ) -> Result<(Tensor, Option<Tensor>)> {
        let d_values = self.backward(values, &[], gradient, |values, _| summaries(values, scores, bounds))?;
        let of_scores = |scores: &Tensor, _: &[Tensor]| summaries(values, Some(scores), bounds);
        Ok((d_values, scores.map(|scores| self.backward(scores, &[], gradient, of_scores)).transpose()?))
    }

    fn divide(&mut self, input: &Tensor, divisors: &Tensor) -> Result<Tensor> {
        Ok(input.broadcast_div(&divisors.to_dtype(DType::F32)?.unsqueeze(1)?)?)
    }
}

impl LossOps for Reference {
    fn logits(&mut self, input: &Tensor, layer: Linear) -> Result<Vec<f32>> {
        Ok(self.linear(input, layer)?.flatten_all()?.to_vec1()?)
    }

    fn score_targets(&mut self, input: &Tensor, layer: Linear, targets: &Tensor) -> Result<Vec<TargetScore>> {
        let (logits, targets) = (self.linear(input, layer)?, targets.unsqueeze(1)?);
        let losses = self.download(&log_softmax(&logits, 1)?.gather(&targets, 1)?.neg()?)?;
        let ranks = logits.broadcast_gt(&logits.gather(&targets, 1)?)?.to_dtype(DType::U32)?.sum(1)?.to_vec1()?;
        Ok(losses.into_iter().zip(ranks).map(|(loss, rank)| TargetScore { loss, rank }).collect())
    }

    fn cross_entropy(&mut self, input: &Tensor, layer: Linear, targets: &Tensor, scale: f32) -> Result<Tensor> {
        let d_logits = self.linear(input, layer).and_then(|logits| self.logit_loss(logits, targets, scale))?;
        self.linear_backward(input, layer, &d_logits, Merge::Nothing)
    }

    fn logit_loss(&mut self, logits: Tensor, targets: &Tensor, scale: f32) -> Result<Tensor> {
        // candle-nn gives the mean over the rows, and this is their sum.
        let scale = scale * logits.dim(0)? as f32;
        let mean = |logits: &Tensor, _: &[Tensor]| Ok(candle_nn::loss::cross_entropy(logits, targets)?);
        let d_logits = self.backward(&logits, &[], &Tensor::new(scale, &Cpu)?, mean)?;
        self.loss += f64::from(scale * mean(&logits, &[])?.to_scalar::<f32>()?);
        Ok(d_logits)
    }

    fn replace_loss(&mut self, loss: f64) -> Result<f64> {
        Ok(std::mem::replace(&mut self.loss, loss))
    }
}

/// Autograd recurses once for each node on a path, so this is for sequences of tens of tokens.
fn bigru(input: &Tensor, weights: &[Tensor], sequences: &Bounds<Reference>) -> Result<Tensor> {
    let (units, inputs) = (weights[0].dim(1)?, input.chunk(2, 1)?);
    let (matrices, biases) = (weights[0].chunk(2, 0)?, weights[1].flatten_all()?.chunk(2, 0)?);
    let one_way = |direction: usize| {
        // The input is projected already.
        let named = [
            ("weight_ih_l0".into(), Tensor::eye(3 * units, DType::F32, &Cpu)?),
            ("weight_hh_l0".into(), matrices[direction].clone()),
            ("bias_hh_l0".into(), biases[direction].clone()),
        ];
        let config = GRUConfig { b_ih_init: None, ..GRUConfig::default() };
        let gru = GRU::new(3 * units, units, config, VarBuilder::from_tensors(named.into(), DType::F32, &Cpu))?;
        let turn = |rows: Tensor| if direction == 0 { Ok(rows) } else { rows.flip(&[0]) };
        by_group(sequences, |tokens| {
            let states = gru.seq(&turn(rows(&inputs[direction], tokens)?)?.unsqueeze(0)?)?;
            Ok(turn(gru.states_to_tensor(&states)?.reshape(((), units))?)?)
        })
    };
    Ok(Tensor::cat(&[one_way(0)?, one_way(1)?], 1)?)
}

impl GruOps for Reference {
    /// The input.
    type GruTape = Tensor;

    fn gru(&mut self, input: Tensor, layer: Linear, sequences: &Bounds<Self>) -> Result<(Tensor, Tensor)> {
        Ok((bigru(&input, &self.weights(&layer.params())?, sequences)?, input))
    }

    fn gru_backward(&mut self, input: Tensor, layer: Linear, bounds: &Bounds<Self>, d_out: &Tensor) -> Result<Tensor> {
        self.backward(&input, &layer.params(), d_out, |input, weights| bigru(input, weights, bounds))
    }
}
