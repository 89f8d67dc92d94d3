//! The output layer with its loss, a portion of the logits at a time.

use std::mem::offset_of;

use anyhow::Result;

use super::Cuda;
use super::adamw::StepState;
use super::driver::Allocation;
use super::format::NumberFormat;
use super::launch::{KernelArguments, THREADS};
use super::matrix::{Indices, Matrix};
use super::product::Plus;
use crate::ops::{Linear, LossOps, TargetScore};

/// A vocabulary's row of logits keeps a large block busy.
const ROW_THREADS: usize = 512;

impl Cuda {
    /// The first row of each portion, and its rows of `input`.
    fn portions(&self, input: &Matrix, layer: Linear) -> Result<Vec<(usize, Matrix)>> {
        let rows = (self.portion / layer.weight.rows).max(1);
        (0..input.rows).step_by(rows).map(|first| Ok((first, input.part(first, rows)?))).collect()
    }

    /// Replaces the logits of the rows from `first` on with their gradient, and writes those rows' losses.
    fn softmax_loss(
        &mut self,
        logits: &Matrix,
        bias: &Matrix,
        (targets, losses): (&Indices, &Allocation),
        first: usize,
        scale: f32,
    ) -> Result<()> {
        let (rows, classes) = (logits.rows, logits.columns);
        let (bias, losses) = (bias.shaped(1, classes)?, losses.part(4 * first, 4 * rows)?);
        let targets = targets.part(first, rows, classes)?;
        let arguments: KernelArguments =
            &[logits, bias, &targets, &losses, &self.step_state, &classes, &logits.stride(), &scale];
        // SAFETY: each row has a loss and a target among its classes, and each class a bias.
        unsafe { self.launcher.launch("cross_entropy", [rows, 1], ROW_THREADS, arguments) }
    }

    fn add_losses(&mut self, losses: &Allocation, rows: usize, scale: f32) -> Result<()> {
        let arguments: KernelArguments = &[&self.step_state, &losses.part(0, 4 * rows)?, &rows, &scale];
        // SAFETY: there are that many losses.
        unsafe { self.launcher.launch("add_losses", [1, 1], THREADS, arguments) }
    }
}

impl LossOps for Cuda {
    fn logits(&mut self, input: &Matrix, layer: Linear) -> Result<Vec<f32>> {
        let (bias, mut scores) = (self.bias_or_zeros(layer.bias, layer.weight.rows)?.read()?, Vec::new());
        for (_, input) in self.portions(input, layer)? {
            let logits = self.project(&input, layer, Plus::Nothing, NumberFormat::F32)?.read()?;
            scores.extend(logits.iter().zip(bias.iter().cycle()).map(|(logit, bias)| logit + bias));
        }
        Ok(scores)
    }

    fn score_targets(&mut self, input: &Matrix, layer: Linear, targets: &Indices) -> Result<Vec<TargetScore>> {
        let (bias, classes) = (self.bias_or_zeros(layer.bias, layer.weight.rows)?, layer.weight.rows);
        let (bias, scores) = (bias.shaped(1, classes)?, self.floats(2 * input.rows)?);
        for (first, input) in self.portions(input, layer)? {
            let logits = self.project(&input, layer, Plus::Nothing, NumberFormat::F32)?;
            let (targets, out) = (targets.part(first, input.rows, classes)?, scores.part(8 * first, 8 * input.rows)?);
            let arguments: KernelArguments = &[&logits, bias, &targets, &out, &classes, &logits.stride()];
            // SAFETY: each row has two values of `out` and a target among its classes, and each class a bias.
            unsafe { self.launcher.launch("score_targets", [input.rows, 1], ROW_THREADS, arguments)? };
        }
        let scores = scores.download::<[f32; 2]>(0, input.rows)?;
        Ok(scores.into_iter().map(|[loss, rank]| TargetScore { loss, rank: rank as u32 }).collect())
    }

    fn cross_entropy(&mut self, input: &Matrix, layer: Linear, targets: &Indices, scale: f32) -> Result<Matrix> {
        let (bias, losses) = (self.bias_or_zeros(layer.bias, layer.weight.rows)?, self.floats(input.rows)?);
        let d_input = self.matrix(input.rows, input.columns)?;
        for (first, input) in self.portions(input, layer)? {
            let logits = self.project(&input, layer, Plus::Nothing, self.format)?;
            self.softmax_loss(&logits, &bias, (targets, &losses), first, scale)?;
            self.affine_backward(&input, layer, &logits, Plus::Nothing, &d_input.part(first, input.rows)?)?;
        }
        self.add_losses(&losses, input.rows, scale).map(|()| d_input)
    }

    fn logit_loss(&mut self, mut logits: Matrix, targets: &Indices, scale: f32) -> Result<Matrix> {
        let (no_bias, losses) = (self.bias_or_zeros(None, logits.columns)?, self.floats(logits.rows)?);
        self.softmax_loss(&logits, &no_bias, (targets, &losses), 0, scale)?;
        logits.sums = None;
        self.add_losses(&losses, logits.rows, scale).map(|()| logits)
    }

    fn replace_loss(&mut self, loss: f64) -> Result<f64> {
        let before = self.read_step_state()?.loss;
        self.write_step_state(offset_of!(StepState, loss), loss as f32).map(|()| before.into())
    }
}
