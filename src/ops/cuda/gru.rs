//! A bidirectional GRU, forward and backward.

use anyhow::{Result, ensure};

use super::Cuda;
use super::launch::KernelArguments;
use super::matrix::Matrix;
use crate::ops::{Bounds, GruOps, Linear};

/// A state must fit a block's shared memory.
const MOST_UNITS: usize = 2048;
const GRU_THREADS: usize = 512;

/// Each has all the rows of one direction, and then those of the other.
pub struct GruTape {
    gates: Matrix,
    befores: Matrix,
}

impl Cuda {
    /// The weights as the kernels read them, if they are those of a GRU that fits.
    fn gru_weights(&self, layer: Linear) -> Result<Matrix> {
        let (units, weights) = (layer.weight.columns, self.rounded(layer.weight)?);
        ensure!((1..=MOST_UNITS).contains(&units), "a GPU takes a GRU of at most {MOST_UNITS} units, not {units}");
        weights.shaped(6 * units, units)?;
        Ok(weights)
    }
}

impl GruOps for Cuda {
    type GruTape = GruTape;

    fn gru(&mut self, input: Matrix, layer: Linear, sequences: &Bounds<Self>) -> Result<(Matrix, GruTape)> {
        let (rows, units) = (sequences.rows(), layer.weight.columns);
        let (weights, bias) = (self.gru_weights(layer)?, self.bias_or_zeros(layer.bias, layer.weight.rows)?);
        let (input, bias) = (input.shaped(rows, 6 * units)?, bias.shaped(1, 6 * units)?);
        let (out, gates, befores) =
            (self.matrix(rows, 2 * units)?, self.matrix(2 * rows, 4 * units)?, self.matrix(2 * rows, units)?);
        let arguments: KernelArguments = &[&out, &gates, &befores, input, &weights, bias, sequences, &rows, &units];
        // SAFETY: each matrix was made or checked for these rows and units.
        unsafe { self.launcher.launch("gru", [sequences.groups(), 2], GRU_THREADS, arguments)? };
        Ok((out, GruTape { gates, befores }))
    }

    fn gru_backward(&mut self, tape: GruTape, layer: Linear, bounds: &Bounds<Self>, d_out: &Matrix) -> Result<Matrix> {
        let (rows, units, weights) = (bounds.rows(), layer.weight.columns, self.gru_weights(layer)?);
        let (gates, befores) = (tape.gates.shaped(2 * rows, 4 * units)?, tape.befores.shaped(2 * rows, units)?);
        let (d_input, d_sums) = (self.matrix(rows, 6 * units)?, self.matrix(2 * rows, 3 * units)?);
        let d_out = d_out.shaped(rows, 2 * units)?;
        let arguments: KernelArguments = &[&d_input, &d_sums, gates, befores, d_out, &weights, bounds, &rows, &units];
        // SAFETY: each matrix was made or checked for these rows and units.
        unsafe { self.launcher.launch("gru_backward", [bounds.groups(), 2], GRU_THREADS, arguments)? };
        for direction in 0..2 {
            let half = |matrix: &Matrix| matrix.part(direction * rows, rows);
            self.parameter_gradients(&half(befores)?, layer.half(direction), &half(&d_sums)?)?;
        }
        Ok(d_input)
    }
}
