//! Linear layers, forward and backward.

use anyhow::{Result, ensure};

use super::Cuda;
use super::format::NumberFormat;
use super::launch::KernelArguments;
use super::matrix::Matrix;
use super::product::{Plus, Transpose, Unsupported};
use crate::ops::addresses::VECTOR;
use crate::ops::{Activation, Buffer, Linear, LinearOps, Merge, Purpose};

/// `Finish` of linear.cuh.
enum Finish {
    Tanh,
    Gelu,
    Bias,
}

impl Cuda {
    /// `input · weightᵀ + plus`, in `format`.
    pub(super) fn project(
        &mut self,
        input: &Matrix,
        layer: Linear,
        plus: Plus,
        format: NumberFormat,
    ) -> Result<Matrix> {
        let out = self.matrix_in(format, input.rows, layer.weight.rows)?;
        self.products.multiply(Transpose::Right, input, &self.rounded(layer.weight)?, plus, &out)?;
        Ok(out)
    }

    pub(super) fn parameter_gradients(&mut self, input: &Matrix, layer: Linear, gradient: &Matrix) -> Result<()> {
        layer.bias.map_or(Ok(()), |bias| self.add_column_sums(gradient, bias))?;
        let d_weight = &self.stored(Buffer::Gradients, layer.weight)?;
        self.products.multiply(Transpose::Left, gradient, input, Plus::Matrix(d_weight), d_weight)
    }

    /// Adds to the layer's gradients, and writes `gradient · weight + plus` to `d_input`.
    pub(super) fn affine_backward(
        &mut self,
        input: &Matrix,
        layer: Linear,
        gradient: &Matrix,
        plus: Plus,
        d_input: &Matrix,
    ) -> Result<()> {
        self.parameter_gradients(input, layer, gradient)?;
        self.products.multiply(Transpose::Neither, gradient, &self.rounded(layer.weight)?, plus, d_input)
    }
}

/// Of GeGLU's output, whose sums or slopes are `doubled`.
fn gated_width(doubled: &Matrix) -> Result<usize> {
    let width = doubled.columns / 2;
    ensure!(
        doubled.columns.is_multiple_of(2 * VECTOR),
        "GeGLU is {width} wide, and a GPU needs a multiple of {VECTOR}"
    );
    Ok(width)
}

impl Cuda {
    /// With the slopes, for training.
    fn finished(
        &mut self,
        input: &Matrix,
        layer: Linear,
        finish: Finish,
        purpose: Purpose,
    ) -> Result<(Matrix, Option<Matrix>)> {
        let out = self.project(input, layer, Plus::Nothing, self.format)?;
        let slopes = (purpose == Purpose::Training).then(|| self.matrix(out.rows, out.columns)).transpose()?;
        // The kernel reads whole vectors.
        layer.bias.map(|bias| self.stored(Buffer::Weights, bias)).transpose()?;
        let (bias, count) = (self.bias_or_zeros(layer.bias, out.columns)?, out.elements());

        let arguments: KernelArguments =
            &[&out, &slopes.as_ref(), bias.shaped(1, out.columns)?, &count, &out.stride(), &(finish as usize)];
        // SAFETY: the slopes are shaped like the output, and the bias like a row of it.
        unsafe { self.launcher.launch_flat("activate", count, arguments)? };
        Ok((out, slopes))
    }

    fn gate(&mut self, sums: Matrix, purpose: Purpose) -> Result<(Matrix, Option<Matrix>)> {
        let (out, is_training) = (self.matrix(sums.rows, gated_width(&sums)?)?, purpose == Purpose::Training);
        let arguments: KernelArguments = &[&out, &sums, &out.elements(), &out.columns, &usize::from(is_training)];
        // SAFETY: the sums are twice as wide as the output, and neither is padded.
        unsafe { self.launcher.launch_flat("gate", out.elements(), arguments)? };
        Ok((out, is_training.then_some(sums)))
    }

    fn gate_backward(&mut self, gradient: &Matrix, slopes: &Matrix) -> Result<Matrix> {
        let (gradient, out) =
            (gradient.shaped(slopes.rows, gated_width(slopes)?)?, self.matrix(slopes.rows, slopes.columns)?);
        let arguments: KernelArguments = &[&out, gradient, slopes, &gradient.elements(), &gradient.columns];
        // SAFETY: the output and the slopes are twice as wide as the gradient, and none is padded.
        unsafe { self.launcher.launch_flat("gate_backward", gradient.elements(), arguments)? };
        Ok(out)
    }
}

impl LinearOps for Cuda {
    fn linear(&mut self, input: &Matrix, layer: Linear) -> Result<Matrix> {
        let bias = layer.bias.map(|bias| self.rounded(bias)).transpose()?;
        match self.project(input, layer, bias.as_ref().map_or(Plus::Nothing, Plus::Bias), self.format) {
            // cuBLAS adds no bias to some shapes, above all to a single row or column.
            Err(error) if bias.is_some() && error.is::<Unsupported>() => {
                Ok(self.finished(input, layer, Finish::Bias, Purpose::Inference)?.0)
            }
            result => result,
        }
    }

    fn linear_activated(
        &mut self,
        input: &Matrix,
        layer: Linear,
        activation: Activation,
        purpose: Purpose,
    ) -> Result<(Matrix, Option<Matrix>)> {
        match activation {
            Activation::Gelu => self.finished(input, layer, Finish::Gelu, purpose),
            Activation::Tanh => self.finished(input, layer, Finish::Tanh, purpose),
            Activation::Geglu => self.linear(input, layer).and_then(|sums| self.gate(sums, purpose)),
        }
    }

    fn linear_backward(
        &mut self,
        input: &Matrix,
        layer: Linear,
        d_out: &Matrix,
        merge: Merge<Matrix>,
    ) -> Result<Matrix> {
        let d_input = self.matrix(input.rows, input.columns)?;
        let (plus, afterwards) = match merge {
            Merge::Add(other) => (Plus::Matrix(other), Merge::Nothing),
            other => (Plus::Nothing, other),
        };
        self.affine_backward(input, layer, d_out, plus, &d_input)?;
        self.merge(d_input, afterwards)
    }

    fn merge(&mut self, mut input: Matrix, merge: Merge<Matrix>) -> Result<Matrix> {
        match merge {
            Merge::Nothing => {}
            Merge::Add(other) => {
                let (other, count) = (other.shaped(input.rows, input.columns)?, input.elements());
                // SAFETY: both have `count` elements.
                unsafe { self.launcher.launch_flat("add", count, &[&input, other, &count])? };
                input.sums = None;
            }
            // A product with a slope goes back through a layer next, whose bias needs these sums.
            Merge::Multiply(other) => input.sums = Some(self.sum_chunks(&input, Some(other))?.into()),
            Merge::Gate(slopes) => return self.gate_backward(&input, slopes),
        }
        Ok(input)
    }
}
