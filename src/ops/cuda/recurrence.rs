//! A bidirectional GRU, forward and backward.

use anyhow::{Result, ensure};

use super::Cuda;
use super::matrix::{Indices, Matrix, View};
use crate::ops::{Buffer, Linear};

/// A state must fit a block's shared memory.
const MOST_UNITS: usize = 2048;
const WALKERS: usize = 512;

/// Each has all the rows of one direction, and then those of the other.
pub struct Kept {
    gates: Matrix,
    befores: Matrix,
}

impl Cuda {
    pub(super) fn states(&mut self, input: View, layer: Linear, bounds: &Indices) -> Result<(Matrix, Kept)> {
        let (rows, units) = (input.rows, layer.weight.columns);
        ensure!(units <= MOST_UNITS, "a GPU takes a GRU of at most {MOST_UNITS} units, not {units}");
        let (out, gates, befores) =
            (self.matrix(rows, 2 * units)?, self.matrix(2 * rows, 4 * units)?, self.matrix(2 * rows, units)?);
        let (weights, bias) = (self.rounded(layer.weight)?, self.stored_anywhere(Buffer::Weights, layer.bias)?);
        self.launcher.launch(
            "recur",
            [bounds.values.len() - 1, 2],
            WALKERS,
            &[&out, &gates, &befores, &input, &weights, &bias, bounds.below(rows + 1)?, &rows, &units],
        )?;
        Ok((out, Kept { gates, befores }))
    }

    pub(super) fn states_backward(
        &mut self,
        kept: &Kept,
        layer: Linear,
        bounds: &Indices,
        gradient: View,
    ) -> Result<Matrix> {
        let (rows, units, Kept { gates, befores }) = (gradient.rows, layer.weight.columns, kept);
        let (d_input, d_sums) = (self.matrix(rows, 6 * units)?, self.matrix(2 * rows, 3 * units)?);
        let weights = self.rounded(layer.weight)?;
        self.launcher.launch(
            "recur_backward",
            [bounds.values.len() - 1, 2],
            WALKERS,
            &[&d_input, &d_sums, gates, befores, &gradient, &weights, bounds.below(rows + 1)?, &rows, &units],
        )?;
        for direction in 0..2 {
            let [befores, d_sums] = [befores, &d_sums].map(|matrix| matrix.view.part(direction * rows, rows));
            self.parameter_gradients(befores, layer.direction(direction), (d_sums, None))?;
        }
        Ok(d_input)
    }
}
