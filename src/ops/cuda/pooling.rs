//! A document's rows as one row: by their mean, their maximum or attention.

use anyhow::Result;

use super::Cuda;
use super::launch::{KernelArguments, THREADS};
use super::matrix::{Indices, Matrix};
use crate::ops::{Backend, Bounds, PoolingOps};

/// 0 without scores. Checks that both have the rows of `bounds`, and the scores one column or as many as the values.
fn score_columns(values: &Matrix, scores: Option<&Matrix>, bounds: &Bounds<Cuda>) -> Result<usize> {
    values.shaped(bounds.rows(), values.columns)?;
    let Some(scores) = scores else { return Ok(0) };
    Ok(scores.shaped(values.rows, if scores.columns == 1 { 1 } else { values.columns })?.columns)
}

impl PoolingOps for Cuda {
    fn pool(&mut self, input: &Matrix, bounds: &Bounds<Self>) -> Result<Matrix> {
        let (out, stride) = (self.matrix(bounds.groups(), input.columns)?, input.stride());
        let arguments: KernelArguments = &[&out, input.shaped(bounds.rows(), input.columns)?, bounds, &stride];
        // SAFETY: the input has the rows of `bounds`, and the output a row for each group.
        unsafe { self.launcher.launch("pool", [out.rows, stride.div_ceil(THREADS)], THREADS, arguments)? };
        Ok(out)
    }

    fn pool_backward(&mut self, gradient: &Matrix, bounds: &Bounds<Self>) -> Result<Matrix> {
        let groups = self.upload(&bounds.row_groups())?;
        self.gather(gradient.shaped(bounds.groups(), gradient.columns)?, &groups, Some(bounds))
    }

    fn summarize(&mut self, values: &Matrix, scores: Option<&Matrix>, bounds: &Bounds<Self>) -> Result<Matrix> {
        let (out, columns) = (self.matrix(bounds.groups(), values.columns)?, values.columns);
        let arguments: KernelArguments =
            &[&out, values, &scores, bounds, &columns, &score_columns(values, scores, bounds)?];
        // SAFETY: `score_columns` checked the inputs, and the output has a row for each group.
        unsafe { self.launcher.launch("summarize", [out.rows, columns.div_ceil(THREADS)], THREADS, arguments)? };
        Ok(out)
    }

    fn summarize_backward(
        &mut self,
        values: &Matrix,
        scores: Option<&Matrix>,
        bounds: &Bounds<Self>,
        gradient: &Matrix,
    ) -> Result<(Matrix, Option<Matrix>)> {
        let (rows, columns, width) = (values.rows, values.columns, score_columns(values, scores, bounds)?);
        let (like, gradient) = (|| self.matrix(rows, columns), gradient.shaped(bounds.groups(), columns)?);
        let (d_values, d_scores) = (like()?, scores.map(|_| like()).transpose()?);
        let arguments: KernelArguments =
            &[&d_values, &d_scores.as_ref(), values, &scores, gradient, bounds, &columns, &width];
        let blocks = [gradient.rows, columns.div_ceil(THREADS)];
        // SAFETY: as on the way forward, and both outputs are shaped like the values.
        unsafe { self.launcher.launch("summarize_backward", blocks, THREADS, arguments)? };
        if width != 1 {
            return Ok((d_values, d_scores));
        }
        let (sums, blocks) = (self.matrix(rows, 1)?, [rows.div_ceil(THREADS), 1]);
        // SAFETY: there are scores, so `d_scores` is there, and has this shape.
        unsafe { self.launcher.launch("sum_across", blocks, THREADS, &[&sums, &d_scores.as_ref(), &rows, &columns])? };
        Ok((d_values, Some(sums)))
    }

    fn divide(&mut self, input: &Matrix, divisors: &Indices) -> Result<Matrix> {
        let (out, count) = (self.matrix(input.rows, input.columns)?, input.elements());
        let arguments: KernelArguments = &[&out, input, divisors.counted(input.rows)?, &count, &input.stride()];
        // SAFETY: both matrices have `count` elements, and each row has a divisor.
        unsafe { self.launcher.launch_flat("divide", count, arguments)? };
        Ok(out)
    }
}
