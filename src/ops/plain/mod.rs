//! Every operation in ordinary candle tensors, in f32, with gradients by autograd.

mod recurrent;

use std::borrow::Cow;

use anyhow::{Context, Result};
use candle_core::{D, DType, Tensor, Var};

use super::random::RowMask;
use super::{
    Accelerator, Activation, AdamW, Buffer, Device, Dropout, Embeddings, Layout, Linear, Merge, Norm, Outcome, Param,
    Purpose, Store, Verdict,
};

pub struct Plain {
    device: candle_core::Device,
    layout: Layout,
    /// One for each [`Buffer`].
    buffers: Vec<Tensor>,
    loss: f64,
}

impl Plain {
    pub fn new(layout: &Layout, device: candle_core::Device) -> Result<Self> {
        let buffers = (0..4).map(|_| Tensor::zeros(layout.size(), DType::F32, &device)).collect::<Result<_, _>>()?;
        Ok(Self { device, layout: layout.clone(), buffers, loss: 0.0 })
    }

    fn get(&self, buffer: Buffer, param: Param) -> Result<Tensor> {
        Ok(self.buffers[buffer as usize].narrow(0, param.offset, param.size())?.reshape((param.rows, param.columns))?)
    }

    fn set(&self, buffer: Buffer, param: Param, values: &Tensor) -> Result<()> {
        Ok(self.buffers[buffer as usize].slice_set(&values.flatten_all()?.contiguous()?, 0, param.offset)?)
    }

    fn weights<const N: usize>(&self, params: [Param; N]) -> Result<Vec<Tensor>> {
        params.into_iter().map(|param| self.get(Buffer::Weights, param)).collect()
    }

    /// Runs `forward` on `input` and the weights of `params` under autograd, adds to the gradients of
    /// `params`, and returns the gradient of `input`.
    fn backward<const N: usize>(
        &self,
        input: &Tensor,
        params: [Param; N],
        gradient: &Tensor,
        forward: impl FnOnce(&Tensor, &[Tensor]) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let track = |tensor: &Tensor| Ok(Var::from_tensor(tensor)?.into_inner());
        let input = track(input)?;
        let weights = self.weights(params)?.iter().map(track).collect::<Result<Vec<_>>>()?;
        let gradients = forward(&input, &weights)?.broadcast_mul(gradient)?.sum_all()?.backward()?;
        let of = |tensor: &Tensor| gradients.get(tensor).map(Tensor::detach).context("autograd cut a gradient");
        for (param, weight) in params.into_iter().zip(&weights) {
            self.set(Buffer::Gradients, param, &(self.get(Buffer::Gradients, param)? + of(weight)?)?)?;
        }
        of(&input)
    }

    fn tensor(&self, indices: &[u32]) -> Result<Tensor> {
        Ok(Tensor::new(indices, &self.device)?)
    }

    fn drop_out(&self, input: &Tensor, rate: f32, site: u32, keys: &[u32]) -> Result<Tensor> {
        let columns = input.dim(1)? as u32;
        let row = |&key| (0..columns).map(move |column| RowMask::new(rate, site, key).factor(column));
        Ok((input * Tensor::from_vec(keys.iter().flat_map(row).collect(), input.shape(), &self.device)?)?)
    }

    fn attend(&self, qkv: &Tensor, bounds: &[u32], heads: usize, dropout: Dropout<Self>) -> Result<Tensor> {
        let width = qkv.dim(1)? / 3;
        let depth = width / heads;
        let mut sequences = Vec::new();
        for bounds in bounds.windows(2) {
            let rows = bounds[0] as usize..bounds[1] as usize;
            let sequence = qkv.narrow(0, rows.start, rows.len())?;
            let mut contexts = Vec::new();
            for head in 0..heads {
                let part = |index: usize| sequence.narrow(1, index * width + head * depth, depth)?.contiguous();
                let scores = (part(0)?.matmul(&part(1)?.t()?)? / (depth as f64).sqrt())?;
                let (site, keys) = (dropout.site + head as u32, &dropout.keys[rows.clone()]);
                let shares = self.drop_out(&log_softmax(&scores)?.exp()?, dropout.rate, site, keys)?;
                contexts.push(shares.matmul(&part(2)?)?);
            }
            sequences.push(Tensor::cat(&contexts, 1)?);
        }
        Ok(Tensor::cat(&sequences, 0)?)
    }

    /// `[rows, 1]`: the log-probability of each row's target.
    fn likelihood(&self, logits: &Tensor, targets: &[u32]) -> Result<Tensor> {
        Ok(log_softmax(logits)?.gather(&self.tensor(targets)?.unsqueeze(1)?, 1)?)
    }
}

fn affine(input: &Tensor, weights: &[Tensor]) -> Result<Tensor> {
    Ok(input.matmul(&weights[0].t()?)?.broadcast_add(&weights[1])?)
}

fn layer_norm(input: &Tensor, weights: &[Tensor], epsilon: f32) -> Result<Tensor> {
    let centred = input.broadcast_sub(&input.mean_keepdim(1)?)?;
    let deviation = (centred.sqr()?.mean_keepdim(1)? + f64::from(epsilon))?.sqrt()?;
    Ok(centred.broadcast_div(&deviation)?.broadcast_mul(&weights[0])?.broadcast_add(&weights[1])?)
}

fn means(input: &Tensor, bounds: &[u32]) -> Result<Tensor> {
    let mean = |bounds: &[u32]| input.narrow(0, bounds[0] as usize, (bounds[1] - bounds[0]) as usize)?.mean_keepdim(0);
    Ok(Tensor::cat(&bounds.windows(2).map(mean).collect::<Result<Vec<_>, _>>()?, 0)?)
}

fn log_softmax(scores: &Tensor) -> Result<Tensor> {
    let shifted = scores.broadcast_sub(&scores.max_keepdim(D::Minus1)?.detach())?;
    Ok(shifted.broadcast_sub(&shifted.exp()?.sum_keepdim(D::Minus1)?.log()?)?)
}

impl Store for Plain {
    fn description(&self) -> String {
        "plain candle tensors, f32".into()
    }

    fn read(&self, buffer: Buffer, param: Param) -> Result<Cow<'_, [f32]>> {
        Ok(self.get(buffer, param)?.flatten_all()?.to_vec1()?.into())
    }

    fn write(&mut self, buffer: Buffer, param: Param, values: &[f32]) -> Result<()> {
        self.set(buffer, param, &Tensor::new(values, &self.device)?)
    }

    fn update(&mut self, step: &AdamW) -> Result<Outcome> {
        let gradients = &self.buffers[Buffer::Gradients as usize];
        let gradient_norm = gradients.to_dtype(DType::F64)?.sqr()?.sum_all()?.to_scalar::<f64>()?.sqrt();
        let outcome = Outcome { loss: std::mem::take(&mut self.loss), gradient_norm };
        for entry in self.layout.entries().iter().filter(|_| outcome.is_finite()) {
            let get = |buffer| self.get(buffer, entry.param);
            let gradient = (get(Buffer::Gradients)? * step.clipping(gradient_norm))?;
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

impl Device for Plain {
    type Matrix = Tensor;
    type Indices = Vec<u32>;
    type Attended = ();
    /// The sum that was normalised.
    type Normalized = Tensor;
    /// The input.
    type Recurred = Tensor;

    fn upload(&mut self, values: &[u32]) -> Result<Vec<u32>> {
        Ok(values.to_vec())
    }

    fn download(&mut self, matrix: &Tensor) -> Result<Vec<f32>> {
        Ok(matrix.flatten_all()?.to_vec1()?)
    }

    fn embed(&mut self, tables: &Embeddings, ids: &Vec<u32>, positions: &Vec<u32>) -> Result<Tensor> {
        let weights = self.weights([tables.words, tables.positions, tables.types.row(0)])?;
        Ok((self.select(&weights[0], ids)? + self.select(&weights[1], positions)?)?.broadcast_add(&weights[2])?)
    }

    fn embed_backward(
        &mut self,
        tables: &Embeddings,
        ids: &Vec<u32>,
        positions: &Vec<u32>,
        gradient: &Tensor,
    ) -> Result<()> {
        for (table, rows) in [(tables.words, ids), (tables.positions, positions), (tables.types, &vec![0; ids.len()])] {
            self.look_up_backward(table, rows, gradient)?;
        }
        Ok(())
    }

    fn look_up(&mut self, table: Param, ids: &Vec<u32>) -> Result<Tensor> {
        self.select(&self.get(Buffer::Weights, table)?, ids)
    }

    fn look_up_backward(&mut self, table: Param, ids: &Vec<u32>, gradient: &Tensor) -> Result<()> {
        let sum = self.get(Buffer::Gradients, table)?.index_add(&self.tensor(ids)?, &gradient.contiguous()?, 0)?;
        self.set(Buffer::Gradients, table, &sum)
    }

    fn linear(&mut self, input: &Tensor, layer: Linear) -> Result<Tensor> {
        affine(input, &self.weights([layer.weight, layer.bias])?)
    }

    fn linear_activated(
        &mut self,
        input: &Tensor,
        layer: Linear,
        activation: Activation,
        purpose: Purpose,
    ) -> Result<(Tensor, Option<Tensor>)> {
        let activate = |sums: &Tensor| Ok(if activation == Activation::Gelu { sums.gelu_erf()? } else { sums.tanh()? });
        let sums = self.linear(input, layer)?;
        let slope = || self.backward(&sums, [], &sums.ones_like()?, |sums, _| activate(sums));
        Ok((activate(&sums)?, (purpose == Purpose::Training).then(slope).transpose()?))
    }

    fn linear_backward(
        &mut self,
        input: &Tensor,
        layer: Linear,
        gradient: &Tensor,
        merge: Merge<Tensor>,
    ) -> Result<Tensor> {
        let gradient = self.backward(input, [layer.weight, layer.bias], gradient, affine)?;
        self.merge(gradient, merge)
    }

    fn attention(
        &mut self,
        qkv: &Tensor,
        bounds: &Vec<u32>,
        heads: usize,
        dropout: Dropout<Self>,
    ) -> Result<(Tensor, ())> {
        Ok((self.attend(qkv, bounds, heads, dropout)?, ()))
    }

    fn attention_backward(
        &mut self,
        qkv: &Tensor,
        bounds: &Vec<u32>,
        heads: usize,
        dropout: Dropout<Self>,
        _: (&Tensor, &()),
        gradient: &Tensor,
    ) -> Result<Tensor> {
        self.backward(qkv, [], gradient, |qkv, _| self.attend(qkv, bounds, heads, dropout))
    }

    fn recur(&mut self, input: Tensor, layer: Linear, bounds: &Vec<u32>) -> Result<(Tensor, Tensor)> {
        Ok((self.states(&input, layer, bounds)?, input))
    }

    fn recur_backward(&mut self, input: Tensor, layer: Linear, bounds: &Vec<u32>, gradient: &Tensor) -> Result<Tensor> {
        self.states_backward(&input, layer, bounds, gradient)
    }

    fn norm(
        &mut self,
        input: Tensor,
        residual: Option<(&Tensor, Dropout<Self>)>,
        layer: Norm,
    ) -> Result<(Tensor, Tensor)> {
        let sum = match residual {
            Some((residual, dropout)) => (self.dropout(input, dropout)? + residual)?,
            None => input,
        };
        Ok((layer_norm(&sum, &self.weights([layer.gain, layer.bias])?, layer.epsilon)?, sum))
    }

    fn norm_backward(
        &mut self,
        sum: Tensor,
        dropout: Option<Dropout<Self>>,
        layer: Norm,
        gradient: Tensor,
    ) -> Result<(Tensor, Option<Tensor>)> {
        let forward = |sum: &Tensor, weights: &[Tensor]| layer_norm(sum, weights, layer.epsilon);
        let gradient = self.backward(&sum, [layer.gain, layer.bias], &gradient, forward)?;
        let dropped = dropout.map(|dropout| self.dropout(gradient.clone(), dropout)).transpose()?;
        Ok((gradient, dropped))
    }

    fn dropout(&mut self, input: Tensor, dropout: Dropout<Self>) -> Result<Tensor> {
        self.drop_out(&input, dropout.rate, dropout.site, dropout.keys)
    }

    fn merge(&mut self, input: Tensor, merge: Merge<Tensor>) -> Result<Tensor> {
        Ok(match merge {
            Merge::Nothing => input,
            Merge::Add(other) => (input + other)?,
            Merge::Multiply(other) => (input * other)?,
        })
    }

    fn pool(&mut self, input: &Tensor, bounds: &Vec<u32>) -> Result<Tensor> {
        means(input, bounds)
    }

    fn pool_backward(&mut self, gradient: &Tensor, bounds: &Vec<u32>) -> Result<Tensor> {
        let any_input = Tensor::zeros((bounds[bounds.len() - 1] as usize, gradient.dim(1)?), DType::F32, &self.device)?;
        self.backward(&any_input, [], gradient, |input, _| means(input, bounds))
    }

    fn summarize(&mut self, values: &Tensor, scores: Option<&Tensor>, bounds: &Vec<u32>) -> Result<Tensor> {
        recurrent::summaries(values, scores, bounds)
    }

    fn summarize_backward(
        &mut self,
        values: &Tensor,
        scores: Option<&Tensor>,
        bounds: &Vec<u32>,
        gradient: &Tensor,
    ) -> Result<(Tensor, Option<Tensor>)> {
        let d_values = self.backward(values, [], gradient, |values, _| recurrent::summaries(values, scores, bounds))?;
        let of_scores = |scores: &Tensor, _: &[Tensor]| recurrent::summaries(values, Some(scores), bounds);
        Ok((d_values, scores.map(|scores| self.backward(scores, [], gradient, of_scores)).transpose()?))
    }

    fn divide(&mut self, input: &Tensor, divisors: &Vec<u32>) -> Result<Tensor> {
        Ok(input.broadcast_div(&self.tensor(divisors)?.to_dtype(DType::F32)?.unsqueeze(1)?)?)
    }

    fn select(&mut self, input: &Tensor, rows: &Vec<u32>) -> Result<Tensor> {
        Ok(input.contiguous()?.index_select(&self.tensor(rows)?, 0)?)
    }

    fn select_backward(&mut self, gradient: &Tensor, rows: &Vec<u32>, height: usize) -> Result<Tensor> {
        let zeros = Tensor::zeros((height, gradient.dim(1)?), DType::F32, &self.device)?;
        Ok(zeros.index_add(&self.tensor(rows)?, &gradient.contiguous()?, 0)?)
    }

    fn logits(&mut self, input: &Tensor, layer: Linear) -> Result<Vec<f32>> {
        let logits = self.linear(input, layer)?;
        self.download(&logits)
    }

    fn judge(&mut self, input: &Tensor, layer: Linear, targets: &Vec<u32>) -> Result<Vec<Verdict>> {
        let logits = self.linear(input, layer)?;
        let likelihood = self.likelihood(&logits, targets)?;
        let higher = log_softmax(&logits)?.broadcast_gt(&likelihood)?.to_dtype(DType::U32)?.sum(1)?.to_vec1()?;
        Ok(self
            .download(&likelihood)?
            .into_iter()
            .zip(higher)
            .map(|(log, rank)| Verdict { loss: -log, rank })
            .collect())
    }

    fn cross_entropy(&mut self, input: &Tensor, layer: Linear, targets: &Vec<u32>, scale: f32) -> Result<Tensor> {
        let verdicts = self.judge(input, layer, targets)?;
        self.loss += verdicts.iter().map(|verdict| f64::from(verdict.loss * scale)).sum::<f64>();
        let forward = |input: &Tensor, weights: &[Tensor]| self.likelihood(&affine(input, weights)?, targets);
        self.backward(input, [layer.weight, layer.bias], &Tensor::new(-scale, &self.device)?, forward)
    }

    fn logit_loss(&mut self, logits: Tensor, targets: &Vec<u32>, scale: f32) -> Result<Tensor> {
        self.loss -= f64::from(self.likelihood(&logits, targets)?.sum_all()?.to_scalar::<f32>()? * scale);
        self.backward(&logits, [], &Tensor::new(-scale, &self.device)?, |logits, _| self.likelihood(logits, targets))
    }
}

impl Accelerator for Plain {
    fn upload_matrix(&mut self, values: &[f32], columns: usize) -> Result<Tensor> {
        Ok(Tensor::from_slice(values, (values.len() / columns, columns), &self.device)?)
    }

    fn columns(matrix: &Tensor) -> usize {
        matrix.dims()[1]
    }

    fn listed(indices: &Vec<u32>) -> &Vec<u32> {
        indices
    }

    fn loss(&self) -> Result<f64> {
        Ok(self.loss)
    }

    fn set_loss(&mut self, loss: f64) -> Result<()> {
        self.loss = loss;
        Ok(())
    }
}
