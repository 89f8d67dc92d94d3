//! Each operation goes to the device, or else by way of the host.

use anyhow::{Context, Result};
use candle_core::Tensor;

use super::Guarded;
use super::host::{for_device, for_plain};
use crate::ops::check::Operation;
use crate::ops::{Accelerator, Activation, Device, Dropout, Embeddings, Linear, Merge, Norm, Param, Purpose, Verdict};

/// What a forward pass kept, wherever it ran.
pub enum Kept<N> {
    Device(N),
    Host(Tensor),
}

impl<D: Accelerator> Device for Guarded<D> {
    type Matrix = D::Matrix;
    type Indices = D::Indices;
    type Attended = Option<D::Attended>;
    type Normalized = Kept<D::Normalized>;
    type Recurred = Kept<D::Recurred>;

    fn upload(&mut self, values: &[u32]) -> Result<D::Indices> {
        self.device.upload(values)
    }

    fn download(&mut self, matrix: &D::Matrix) -> Result<Vec<f32>> {
        self.device.download(matrix)
    }

    fn embed(&mut self, tables: &Embeddings, ids: &D::Indices, positions: &D::Indices) -> Result<D::Matrix> {
        let Some(mut host) = self.host(Operation::Embedding, &[tables.words, tables.positions, tables.types])? else {
            return self.device.embed(tables, ids, positions);
        };
        host.plain.embed(tables, D::listed(ids), D::listed(positions)).and_then(|out| host.send(&out))
    }

    fn embed_backward(
        &mut self,
        tables: &Embeddings,
        ids: &D::Indices,
        positions: &D::Indices,
        gradient: &D::Matrix,
    ) -> Result<()> {
        let Some(mut host) = self.host(Operation::Embedding, &[])? else {
            return self.device.embed_backward(tables, ids, positions, gradient);
        };
        let (gradient, params) = (host.fetch(gradient)?, [tables.words, tables.positions, tables.types]);
        host.backward(&params, |plain| plain.embed_backward(tables, D::listed(ids), D::listed(positions), &gradient))
    }

    fn look_up(&mut self, table: Param, ids: &D::Indices) -> Result<D::Matrix> {
        let Some(mut host) = self.host(Operation::Embedding, &[table])? else { return self.device.look_up(table, ids) };
        host.plain.look_up(table, D::listed(ids)).and_then(|out| host.send(&out))
    }

    fn look_up_backward(&mut self, table: Param, ids: &D::Indices, gradient: &D::Matrix) -> Result<()> {
        let Some(mut host) = self.host(Operation::Embedding, &[])? else {
            return self.device.look_up_backward(table, ids, gradient);
        };
        let gradient = host.fetch(gradient)?;
        host.backward(&[table], |plain| plain.look_up_backward(table, D::listed(ids), &gradient))
    }

    fn linear(&mut self, input: &D::Matrix, layer: Linear) -> Result<D::Matrix> {
        let Some(mut host) = self.host(Operation::Linear, &[layer.weight, layer.bias])? else {
            return self.device.linear(input, layer);
        };
        let input = host.fetch(input)?;
        host.plain.linear(&input, layer).and_then(|out| host.send(&out))
    }

    fn linear_activated(
        &mut self,
        input: &D::Matrix,
        layer: Linear,
        activation: Activation,
        purpose: Purpose,
    ) -> Result<(D::Matrix, Option<D::Matrix>)> {
        let Some(mut host) = self.host(Operation::Activation, &[layer.weight, layer.bias])? else {
            return self.device.linear_activated(input, layer, activation, purpose);
        };
        let input = host.fetch(input)?;
        let (out, slope) = host.plain.linear_activated(&input, layer, activation, purpose)?;
        Ok((host.send(&out)?, slope.map(|slope| host.send(&slope)).transpose()?))
    }

    fn linear_backward(
        &mut self,
        input: &D::Matrix,
        layer: Linear,
        gradient: &D::Matrix,
        merge: Merge<D::Matrix>,
    ) -> Result<D::Matrix> {
        let params = [layer.weight, layer.bias];
        let Some(mut host) = self.host(Operation::Linear, &params)? else {
            return self.device.linear_backward(input, layer, gradient, merge);
        };
        let (input, gradient) = (host.fetch(input)?, host.fetch(gradient)?);
        let d_input =
            host.backward(&params, |plain| plain.linear_backward(&input, layer, &gradient, Merge::Nothing))?;
        host.merge(d_input, merge)
    }

    fn attention(
        &mut self,
        qkv: &D::Matrix,
        bounds: &D::Indices,
        heads: usize,
        dropout: Dropout<Self>,
    ) -> Result<(D::Matrix, Self::Attended)> {
        let Some(mut host) = self.host(Operation::Attention, &[])? else {
            return self.device.attention(qkv, bounds, heads, for_device(dropout)).map(|(out, kept)| (out, Some(kept)));
        };
        let qkv = host.fetch(qkv)?;
        let (out, ()) = host.plain.attention(&qkv, D::listed(bounds), heads, for_plain(dropout))?;
        Ok((host.send(&out)?, None))
    }

    fn attention_backward(
        &mut self,
        qkv: &D::Matrix,
        bounds: &D::Indices,
        heads: usize,
        dropout: Dropout<Self>,
        (out, kept): (&D::Matrix, &Self::Attended),
        gradient: &D::Matrix,
    ) -> Result<D::Matrix> {
        if let Some(kept) = kept {
            return self.device.attention_backward(qkv, bounds, heads, for_device(dropout), (out, kept), gradient);
        }
        let mut host = self.host(Operation::Attention, &[])?.context("attention was not on the host")?;
        let (qkv, out, gradient) = (host.fetch(qkv)?, host.fetch(out)?, host.fetch(gradient)?);
        let (bounds, dropout) = (D::listed(bounds), for_plain(dropout));
        host.plain.attention_backward(&qkv, bounds, heads, dropout, (&out, &()), &gradient).and_then(|d| host.send(&d))
    }

    fn recur(&mut self, input: D::Matrix, layer: Linear, bounds: &D::Indices) -> Result<(D::Matrix, Self::Recurred)> {
        let Some(mut host) = self.host(Operation::Recurrence, &[layer.weight, layer.bias])? else {
            return self.device.recur(input, layer, bounds).map(|(out, kept)| (out, Kept::Device(kept)));
        };
        let input = host.fetch(&input)?;
        let (out, kept) = host.plain.recur(input, layer, D::listed(bounds))?;
        Ok((host.send(&out)?, Kept::Host(kept)))
    }

    fn recur_backward(
        &mut self,
        kept: Self::Recurred,
        layer: Linear,
        bounds: &D::Indices,
        gradient: &D::Matrix,
    ) -> Result<D::Matrix> {
        let kept = match kept {
            Kept::Device(kept) => return self.device.recur_backward(kept, layer, bounds, gradient),
            Kept::Host(kept) => kept,
        };
        let params = [layer.weight, layer.bias];
        let mut host = self.host(Operation::Recurrence, &params)?.context("the recurrence was not on the host")?;
        let gradient = host.fetch(gradient)?;
        let d_input =
            host.backward(&params, |plain| plain.recur_backward(kept, layer, D::listed(bounds), &gradient))?;
        host.send(&d_input)
    }

    fn norm(
        &mut self,
        input: D::Matrix,
        residual: Option<(&D::Matrix, Dropout<Self>)>,
        layer: Norm,
    ) -> Result<(D::Matrix, Self::Normalized)> {
        let (residual, dropout) = residual.unzip();
        let Some(mut host) = self.host(Operation::Norm, &[layer.gain, layer.bias])? else {
            let (out, kept) = self.device.norm(input, residual.zip(dropout.map(for_device)), layer)?;
            return Ok((out, Kept::Device(kept)));
        };
        let (input, residual) = (host.fetch(&input)?, residual.map(|residual| host.fetch(residual)).transpose()?);
        let (out, kept) = host.plain.norm(input, residual.as_ref().zip(dropout.map(for_plain)), layer)?;
        Ok((host.send(&out)?, Kept::Host(kept)))
    }

    fn norm_backward(
        &mut self,
        kept: Self::Normalized,
        dropout: Option<Dropout<Self>>,
        layer: Norm,
        gradient: D::Matrix,
    ) -> Result<(D::Matrix, Option<D::Matrix>)> {
        let kept = match kept {
            Kept::Device(kept) => {
                return self.device.norm_backward(kept, dropout.map(for_device), layer, gradient);
            }
            Kept::Host(kept) => kept,
        };
        let params = [layer.gain, layer.bias];
        let mut host = self.host(Operation::Norm, &params)?.context("the norm was not on the host")?;
        let (gradient, dropout) = (host.fetch(&gradient)?, dropout.map(for_plain));
        let (d_sum, d_input) = host.backward(&params, |plain| plain.norm_backward(kept, dropout, layer, gradient))?;
        Ok((host.send(&d_sum)?, d_input.map(|d_input| host.send(&d_input)).transpose()?))
    }

    fn dropout(&mut self, input: D::Matrix, dropout: Dropout<Self>) -> Result<D::Matrix> {
        let Some(mut host) = self.host(Operation::Dropout, &[])? else {
            return self.device.dropout(input, for_device(dropout));
        };
        let input = host.fetch(&input)?;
        host.plain.dropout(input, for_plain(dropout)).and_then(|out| host.send(&out))
    }

    fn merge(&mut self, input: D::Matrix, merge: Merge<D::Matrix>) -> Result<D::Matrix> {
        let Some(mut host) = self.host(Operation::Merge, &[])? else { return self.device.merge(input, merge) };
        host.fetch(&input).and_then(|input| host.merge(input, merge))
    }

    fn pool(&mut self, input: &D::Matrix, bounds: &D::Indices) -> Result<D::Matrix> {
        let Some(mut host) = self.host(Operation::Pool, &[])? else { return self.device.pool(input, bounds) };
        let input = host.fetch(input)?;
        host.plain.pool(&input, D::listed(bounds)).and_then(|out| host.send(&out))
    }

    fn pool_backward(&mut self, gradient: &D::Matrix, bounds: &D::Indices) -> Result<D::Matrix> {
        let Some(mut host) = self.host(Operation::Pool, &[])? else {
            return self.device.pool_backward(gradient, bounds);
        };
        let gradient = host.fetch(gradient)?;
        host.plain.pool_backward(&gradient, D::listed(bounds)).and_then(|d_input| host.send(&d_input))
    }

    fn summarize(&mut self, values: &D::Matrix, scores: Option<&D::Matrix>, bounds: &D::Indices) -> Result<D::Matrix> {
        let Some(mut host) = self.host(Operation::Summary, &[])? else {
            return self.device.summarize(values, scores, bounds);
        };
        let (values, scores) = (host.fetch(values)?, scores.map(|scores| host.fetch(scores)).transpose()?);
        host.plain.summarize(&values, scores.as_ref(), D::listed(bounds)).and_then(|out| host.send(&out))
    }

    fn summarize_backward(
        &mut self,
        values: &D::Matrix,
        scores: Option<&D::Matrix>,
        bounds: &D::Indices,
        gradient: &D::Matrix,
    ) -> Result<(D::Matrix, Option<D::Matrix>)> {
        let Some(mut host) = self.host(Operation::Summary, &[])? else {
            return self.device.summarize_backward(values, scores, bounds, gradient);
        };
        let (values, scores) = (host.fetch(values)?, scores.map(|scores| host.fetch(scores)).transpose()?);
        let (bounds, gradient) = (D::listed(bounds), host.fetch(gradient)?);
        let (d_values, d_scores) = host.plain.summarize_backward(&values, scores.as_ref(), bounds, &gradient)?;
        Ok((host.send(&d_values)?, d_scores.map(|d_scores| host.send(&d_scores)).transpose()?))
    }

    fn divide(&mut self, input: &D::Matrix, divisors: &D::Indices) -> Result<D::Matrix> {
        let Some(mut host) = self.host(Operation::Summary, &[])? else { return self.device.divide(input, divisors) };
        let input = host.fetch(input)?;
        host.plain.divide(&input, D::listed(divisors)).and_then(|out| host.send(&out))
    }

    fn select(&mut self, input: &D::Matrix, rows: &D::Indices) -> Result<D::Matrix> {
        let Some(mut host) = self.host(Operation::Select, &[])? else { return self.device.select(input, rows) };
        let input = host.fetch(input)?;
        host.plain.select(&input, D::listed(rows)).and_then(|out| host.send(&out))
    }

    fn select_backward(&mut self, gradient: &D::Matrix, rows: &D::Indices, height: usize) -> Result<D::Matrix> {
        let Some(mut host) = self.host(Operation::Select, &[])? else {
            return self.device.select_backward(gradient, rows, height);
        };
        let gradient = host.fetch(gradient)?;
        host.plain.select_backward(&gradient, D::listed(rows), height).and_then(|d_input| host.send(&d_input))
    }

    fn logits(&mut self, input: &D::Matrix, layer: Linear) -> Result<Vec<f32>> {
        let Some(mut host) = self.host(Operation::Linear, &[layer.weight, layer.bias])? else {
            return self.device.logits(input, layer);
        };
        host.fetch(input).and_then(|input| host.plain.logits(&input, layer))
    }

    fn judge(&mut self, input: &D::Matrix, layer: Linear, targets: &D::Indices) -> Result<Vec<Verdict>> {
        let Some(mut host) = self.host(Operation::CrossEntropy, &[layer.weight, layer.bias])? else {
            return self.device.judge(input, layer, targets);
        };
        host.fetch(input).and_then(|input| host.plain.judge(&input, layer, D::listed(targets)))
    }

    fn cross_entropy(
        &mut self,
        input: &D::Matrix,
        layer: Linear,
        targets: &D::Indices,
        scale: f32,
    ) -> Result<D::Matrix> {
        let params = [layer.weight, layer.bias];
        let Some(mut host) = self.host(Operation::CrossEntropy, &params)? else {
            return self.device.cross_entropy(input, layer, targets, scale);
        };
        let (input, targets) = (host.fetch(input)?, D::listed(targets));
        host.loss(&params, |plain, factor| plain.cross_entropy(&input, layer, targets, scale * factor))
    }

    fn logit_loss(&mut self, logits: D::Matrix, targets: &D::Indices, scale: f32) -> Result<D::Matrix> {
        let Some(mut host) = self.host(Operation::CrossEntropy, &[])? else {
            return self.device.logit_loss(logits, targets, scale);
        };
        let logits = host.fetch(&logits)?;
        host.loss(&[], |plain, factor| plain.logit_loss(logits, D::listed(targets), scale * factor))
    }
}
