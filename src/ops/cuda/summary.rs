//! A document's rows as one row, by their maximum or by attention.

use anyhow::Result;

use super::Cuda;
use super::launch::THREADS;
use super::matrix::{Indices, Matrix, View};

impl Cuda {
    pub(super) fn summaries(&mut self, values: View, scores: Option<&Matrix>, bounds: &Indices) -> Result<Matrix> {
        let (groups, score_columns) = (bounds.values.len() - 1, scores.map_or(0, |scores| scores.view.columns));
        let out = self.matrix(groups, values.columns)?;
        self.launcher.launch(
            "summarize",
            [groups, values.columns.div_ceil(THREADS)],
            THREADS,
            &[&out, &values, &scores, bounds.below(values.rows + 1)?, &values.columns, &score_columns],
        )?;
        Ok(out)
    }

    pub(super) fn summaries_backward(
        &mut self,
        values: View,
        scores: Option<&Matrix>,
        bounds: &Indices,
        gradient: View,
    ) -> Result<(Matrix, Option<Matrix>)> {
        let (View { rows, columns, .. }, score_columns) = (values, scores.map_or(0, |scores| scores.view.columns));
        let (d_values, d_scores) =
            (self.matrix(rows, columns)?, scores.map(|_| self.matrix(rows, columns)).transpose()?);
        let bounds = bounds.below(rows + 1)?;
        self.launcher.launch(
            "summarize_backward",
            [gradient.rows, columns.div_ceil(THREADS)],
            THREADS,
            &[&d_values, &d_scores.as_ref(), &values, &scores, &gradient, bounds, &columns, &score_columns],
        )?;
        if score_columns != 1 {
            return Ok((d_values, d_scores));
        }
        let (sums, blocks) = (self.matrix(rows, 1)?, [rows.div_ceil(THREADS), 1]);
        self.launcher.launch("sum_across", blocks, THREADS, &[&sums, &d_scores.as_ref(), &rows, &columns])?;
        Ok((d_values, Some(sums)))
    }
}
