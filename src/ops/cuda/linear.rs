//! Linear layers, forward and backward.

use anyhow::Result;

use super::Cuda;
use super::format::Format;
use super::matrix::{Matrix, Partials, View};
use super::product::{Form, Plus};
use crate::ops::{Activation, Buffer, Linear, Merge, Purpose};

impl Cuda {
    /// `input · weightᵀ + plus`, in `format`.
    pub(super) fn project(&mut self, input: View, layer: Linear, plus: Plus, format: Format) -> Result<Matrix> {
        let out = self.matrix_in(format, input.rows, layer.weight.rows)?;
        self.products.multiply(Form::Forward, input, self.rounded(layer.weight)?, plus, out.view)?;
        Ok(out)
    }

    pub(super) fn affine_activated(
        &mut self,
        input: View,
        layer: Linear,
        activation: Activation,
        purpose: Purpose,
    ) -> Result<(Matrix, Option<Matrix>)> {
        let out = self.project(input, layer, Plus::Nothing, self.format)?;
        let slopes = (purpose == Purpose::Training).then(|| self.matrix(input.rows, layer.weight.rows)).transpose()?;
        let (bias, count) = (self.stored(Buffer::Weights, layer.bias)?, out.view.elements());
        let is_gelu = match activation {
            Activation::Gelu => 1usize,
            Activation::Tanh => 0,
        };
        self.launcher.launch_flat(
            "activate",
            count,
            &[&out, &slopes.as_ref(), &bias, &count, &out.view.stride(), &is_gelu],
        )?;
        Ok((out, slopes))
    }

    pub(super) fn parameter_gradients(
        &mut self,
        input: View,
        layer: Linear,
        (gradient, sums): (View, Option<&Partials>),
    ) -> Result<()> {
        self.add_column_sums(gradient, sums, layer.bias)?;
        let d_weight = self.stored(Buffer::Gradients, layer.weight)?;
        self.products.multiply(Form::Weights, gradient, input, Plus::Matrix(d_weight), d_weight)
    }

    /// Adds to the layer's gradients, and writes `gradient · weight` to `d_input`.
    pub(super) fn affine_backward(
        &mut self,
        input: View,
        layer: Linear,
        (gradient, sums): (View, Option<&Partials>),
        plus: Plus,
        d_input: View,
    ) -> Result<()> {
        self.parameter_gradients(input, layer, (gradient, sums))?;
        self.products.multiply(Form::Backward, gradient, self.rounded(layer.weight)?, plus, d_input)
    }

    pub(super) fn merge_into(&mut self, matrix: &mut Matrix, merge: Merge<Matrix>) -> Result<()> {
        let count = matrix.view.elements();
        match merge {
            Merge::Nothing => {}
            Merge::Add(other) => {
                matrix.sums = None;
                self.launcher.launch_flat("add", count, &[matrix, other, &count])?;
            }
            // A product with a slope goes back through a layer next, whose bias wants these sums.
            Merge::Multiply(other) => matrix.sums = Some(self.sum_chunks(matrix.view, Some(other))?),
        }
        Ok(())
    }
}
