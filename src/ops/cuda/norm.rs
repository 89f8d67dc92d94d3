//! LayerNorm, with the dropout and the residual before it.

use anyhow::{Result, ensure};

use super::Cuda;
use super::driver::Block;
use super::matrix::{Matrix, Partials};
use crate::ops::addresses::VECTOR;
use crate::ops::{Buffer, Dropout, Norm};

/// Going back, each block sums over its rows. This many fill a large GPU.
const MOST_BLOCKS: usize = 1024;

pub struct Normalized {
    standardised: Matrix,
    /// Of each row's deviation.
    inverses: Block,
}

/// Whole warps, with a thread for each vector of a row.
fn threads(width: usize) -> Result<usize> {
    ensure!(width <= 1024 * VECTOR, "a GPU normalises rows of up to {} values, not {width}", 1024 * VECTOR);
    Ok((width / VECTOR).next_multiple_of(32))
}

impl Cuda {
    pub(super) fn normalize(
        &mut self,
        mut input: Matrix,
        residual: Option<(&Matrix, Dropout<Self>)>,
        layer: Norm,
    ) -> Result<(Matrix, Normalized)> {
        let (rows, width, (residual, dropout)) = (input.view.rows, input.view.columns, residual.unzip());
        let (out, inverses) = (self.matrix(rows, width)?, self.floats(rows)?);
        let (gain, bias) = (self.stored(Buffer::Weights, layer.gain)?, self.stored(Buffer::Weights, layer.bias)?);
        self.launcher.launch(
            "norm",
            [rows, 1],
            threads(width)?,
            &[&out, &input, &inverses, &residual, &dropout, &gain, &bias, &width, &layer.epsilon],
        )?;
        input.sums = None;
        Ok((out, Normalized { standardised: input, inverses }))
    }

    pub(super) fn normalize_backward(
        &mut self,
        Normalized { standardised, inverses }: Normalized,
        dropout: Option<Dropout<Self>>,
        layer: Norm,
        mut gradient: Matrix,
    ) -> Result<(Matrix, Option<Matrix>)> {
        let (rows, width) = (gradient.view.rows, gradient.view.columns);
        let (chunks, gain) = (rows.min(MOST_BLOCKS), self.stored(Buffer::Weights, layer.gain)?);
        let (of_layer, of_input) = (self.floats(2 * chunks * width)?, self.floats(chunks * width)?);
        self.launcher.launch(
            "norm_backward",
            [chunks, 1],
            threads(width)?,
            &[&gradient, &standardised, &inverses, &dropout, &gain, &of_layer, &of_input, &rows, &width],
        )?;
        self.add_partials(&Partials { block: of_layer, chunks }, &[layer.gain, layer.bias])?;
        gradient.sums = None;
        let mut dropped = dropout.is_some_and(|dropout| dropout.is_active()).then_some(standardised);
        dropped.as_mut().unwrap_or(&mut gradient).sums = Some(Partials { block: of_input, chunks });
        Ok((gradient, dropped))
    }
}
