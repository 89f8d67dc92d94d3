//! LayerNorm, with the dropout and the residual before it.

use anyhow::{Result, ensure};

use super::Cuda;
use super::driver::Allocation;
use super::format::NumberFormat;
use super::launch::KernelArguments;
use super::matrix::Matrix;
use crate::ops::addresses::VECTOR;
use crate::ops::{Buffer, Dropout, Norm, NormOps, Normalized, Residual};

/// Going back, each block sums over its rows. This many fill a large GPU.
const MOST_BLOCKS: usize = 1024;

pub struct NormTape {
    standardised: Matrix,
    /// Of each row's deviation.
    inverses: Allocation,
}

/// Whole warps, with a thread for each vector of a row.
fn threads(width: usize) -> Result<usize> {
    ensure!(width <= 1024 * VECTOR, "a GPU normalises rows of up to {} values, not {width}", 1024 * VECTOR);
    ensure!(width.is_multiple_of(VECTOR), "a norm is {width} wide, and a GPU needs a multiple of {VECTOR}");
    Ok((width / VECTOR).next_multiple_of(32))
}

impl NormOps for Cuda {
    type NormTape = NormTape;

    fn norm(&mut self, mut input: Matrix, residual: Option<Residual<Self>>, layer: Norm) -> Result<Normalized<Self>> {
        let (rows, width, dropout) = (input.rows, input.columns, residual.as_ref().map(|residual| residual.dropout));
        let keeps_sum = residual.as_ref().is_some_and(|residual| residual.keeps_sum);
        let residual = residual.map(|residual| residual.values.shaped(rows, width)).transpose()?;
        dropout.map(|dropout| dropout.keys.counted(rows)).transpose()?;
        let (output, inverses) = (self.matrix(rows, width)?, self.floats(rows)?);
        let sum = keeps_sum.then(|| self.matrix(rows, width)).transpose()?;
        let vector = |param| -> Result<_> { Ok(self.stored(Buffer::Weights, param)?.shaped(1, width)?.address()) };
        let (gain, bias) = (vector(layer.gain)?, layer.bias.map_or(Ok(0), vector)?);
        let arguments: KernelArguments =
            &[&output, &input, &inverses, &sum.as_ref(), &residual, &dropout, &gain, &bias, &width, &layer.epsilon];
        // SAFETY: everything was made or checked for these rows, which `threads` requires to be unpadded.
        unsafe { self.launcher.launch("norm", [rows, 1], threads(width)?, arguments)? };
        input.sums = None;
        Ok(Normalized { output, sum, tape: NormTape { standardised: input, inverses } })
    }

    fn norm_backward(
        &mut self,
        NormTape { standardised, inverses }: NormTape,
        dropout: Option<Dropout<Self>>,
        layer: Norm,
        mut gradient: Matrix,
        d_sum: Option<&Matrix>,
    ) -> Result<(Matrix, Option<Matrix>)> {
        let (rows, width) = (standardised.rows, standardised.columns);
        dropout.map(|dropout| dropout.keys.counted(rows)).transpose()?;
        let (chunks, gain) = (rows.min(MOST_BLOCKS), self.stored(Buffer::Weights, layer.gain)?);
        let sums = |rows| self.matrix_in(NumberFormat::F32, rows, width);
        let (of_layer, of_input) = (sums(2 * chunks)?, sums(chunks)?);
        let (d_out, gain) = (gradient.shaped(rows, width)?, gain.shaped(1, width)?);
        let d_sum = d_sum.map(|d_sum| d_sum.shaped(rows, width)).transpose()?;
        let arguments: KernelArguments =
            &[d_out, &standardised, &inverses, &d_sum, &dropout, gain, &of_layer, &of_input, &rows, &width];
        // SAFETY: the rows are those of the forward pass, and each block has its three rows of sums.
        unsafe { self.launcher.launch("norm_backward", [chunks, 1], threads(width)?, arguments)? };
        let params = layer.params();
        self.add_partials(&of_layer.part(0, params.len() * chunks)?, &params)?;
        gradient.sums = None;
        let mut dropped = dropout.is_some_and(|dropout| dropout.is_active()).then_some(standardised);
        dropped.as_mut().unwrap_or(&mut gradient).sums = Some(of_input.into());
        Ok((gradient, dropped))
    }

    fn dropout(&mut self, mut input: Matrix, dropout: Dropout<Self>) -> Result<Matrix> {
        if dropout.is_active() {
            dropout.keys.counted(input.rows)?;
            let (count, stride) = (input.elements(), input.stride());
            // SAFETY: it has `count` elements, and each row has a key.
            unsafe { self.launcher.launch_flat("drop_out", count, &[&input, &Some(dropout), &count, &stride])? };
            input.sums = None;
        }
        Ok(input)
    }
}
