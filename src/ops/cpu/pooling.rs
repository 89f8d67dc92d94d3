//! A document's rows as one row: by their mean, their maximum or attention. A document to each task.

use anyhow::Result;
use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::{Matrix, MatrixView};
use super::{Cpu, math};
use crate::ops::{Bounds, PoolingOps};

/// Each column's maximum, and the first row that has it.
#[inline(always)]
fn maxima<E: Element>(values: MatrixView<E>) -> (Vec<f32>, Vec<u32>) {
    let (mut most, mut places) = (vec![f32::NEG_INFINITY; values.columns], vec![0; values.columns]);
    for row in 0..values.rows {
        for ((most, place), value) in most.iter_mut().zip(&mut places).zip(values.row(row)) {
            let is_higher = value.widen() > *most;
            *most = if is_higher { value.widen() } else { *most };
            *place = if is_higher { row as u32 } else { *place };
        }
    }
    (most, places)
}

/// The softmax of a single column.
#[inline(always)]
fn softmax<E: Element>(scores: MatrixView<E>) -> Vec<f32> {
    let mut probs: Vec<_> = (0..scores.rows).map(|row| scores.row(row)[0].widen()).collect();
    let most = math::max(&probs);
    let total = math::exponentiate(&mut probs, most, 1.0);
    probs.iter_mut().for_each(|prob| *prob /= total);
    probs
}

/// For each column: its highest score, the sum of the exponentials below that, and the weighted mean of its values.
#[inline(always)]
fn by_column<E: Element>(values: MatrixView<E>, scores: MatrixView<E>) -> [Vec<f32>; 3] {
    let (most, mut totals, mut means) = (maxima(scores).0, vec![0.0; values.columns], vec![0.0; values.columns]);
    for row in 0..values.rows {
        let cells = scores.row(row).iter().zip(values.row(row)).zip(&most);
        for ((total, mean), ((score, value), most)) in totals.iter_mut().zip(&mut means).zip(cells) {
            let weight = math::exp(score.widen() - most);
            (*total, *mean) = (*total + weight, *mean + weight * value.widen());
        }
    }
    means.iter_mut().zip(&totals).for_each(|(mean, total)| *mean /= total);
    [most, totals, means]
}

#[inline(always)]
fn summary<E: Element>(values: MatrixView<E>, scores: Option<MatrixView<E>>) -> Vec<f32> {
    match scores {
        None => maxima(values).0,
        Some(scores) if scores.columns == 1 => {
            let mut sums = vec![0.0; values.columns];
            for (row, prob) in softmax(scores).into_iter().enumerate() {
                sums.iter_mut().zip(values.row(row)).for_each(|(sum, value)| *sum += prob * value.widen());
            }
            sums
        }
        Some(scores) => {
            let [_, _, means] = by_column(values, scores);
            means
        }
    }
}

/// `out` has each row's cells in the gradients of the values and of the scores.
#[inline(always)]
fn summary_backward<E: Element>(
    values: MatrixView<E>,
    scores: Option<MatrixView<E>>,
    gradient: &[E],
    mut out: Vec<[&mut [E]; 2]>,
) {
    let mut gradient: Vec<f32> = gradient.iter().map(|value| value.widen()).collect();
    match scores {
        None => {
            out.iter_mut().for_each(|[d_values, _]| bytemuck::fill_zeroes(d_values));
            for (column, place) in maxima(values).1.into_iter().enumerate() {
                out[place as usize][0][column] = E::narrow(gradient[column]);
            }
        }
        Some(scores) if scores.columns == 1 => {
            let (probs, mut d_probs) = (softmax(scores), vec![0.0; values.rows]);
            for (row, d_prob) in d_probs.iter_mut().enumerate() {
                *d_prob = math::dot(&gradient, values.row(row));
            }
            let mean = math::dot(&probs, &d_probs);
            for ([d_values, d_scores], (prob, d_prob)) in out.into_iter().zip(probs.into_iter().zip(d_probs)) {
                math::scale_into(d_values, &gradient, prob);
                d_scores[0] = E::narrow(prob * (d_prob - mean));
            }
        }
        Some(scores) => {
            let [most, totals, means] = by_column(values, scores);
            gradient.iter_mut().zip(totals).for_each(|(gradient, total)| *gradient /= total);
            for (row, [d_values, d_scores]) in out.into_iter().enumerate() {
                let cells = scores.row(row).iter().zip(values.row(row)).zip(most.iter().zip(&means).zip(&gradient));
                for ((d_value, d_score), ((score, value), ((most, mean), gradient))) in
                    d_values.iter_mut().zip(d_scores).zip(cells)
                {
                    let weighted = math::flush(math::exp(score.widen() - most) * gradient);
                    (*d_value, *d_score) = (E::narrow(weighted), E::narrow(weighted * (value.widen() - mean)));
                }
            }
        }
    }
}

impl<K: Kernel> PoolingOps for Cpu<K> {
    fn pool(&mut self, input: &Self::Matrix, bounds: &Bounds<Self>) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix::<K::Element>(bounds.groups(), input.columns);
        out.rows_mut().for_each(|(group, out)| {
            let mut sums = vec![0.0; out.len()];
            bounds.range(group).for_each(|row| math::add_to(&mut sums, input.row(row)));
            math::scale_into(out, &sums, (bounds.range(group).len() as f32).recip());
        });
        Ok(out)
    }

    fn pool_backward(&mut self, gradient: &Self::Matrix, bounds: &Bounds<Self>) -> Result<Self::Matrix> {
        let (mut out, groups) = (self.pool.matrix::<K::Element>(bounds.rows(), gradient.columns), bounds.row_groups());
        out.rows_mut().for_each(|(row, out)| {
            let group = groups[row] as usize;
            math::scale_into(out, gradient.row(group), (bounds.range(group).len() as f32).recip());
        });
        Ok(out)
    }

    fn summarize(
        &mut self,
        values: &Self::Matrix,
        scores: Option<&Self::Matrix>,
        bounds: &Bounds<Self>,
    ) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix::<K::Element>(bounds.groups(), values.columns);
        out.row_slices().into_par_iter().enumerate().for_each(|(group, out)| {
            let part = |matrix| Matrix::view(matrix).rows(bounds.range(group));
            vectorized!(K, math::scale_into(out, &summary(part(values), scores.map(part)), 1.0));
        });
        Ok(out)
    }

    fn summarize_backward(
        &mut self,
        values: &Self::Matrix,
        scores: Option<&Self::Matrix>,
        bounds: &Bounds<Self>,
        gradient: &Self::Matrix,
    ) -> Result<(Self::Matrix, Option<Self::Matrix>)> {
        let like = |matrix: &Self::Matrix| self.pool.matrix::<K::Element>(matrix.rows, matrix.columns);
        let (mut d_values, mut d_scores) = (like(values), scores.map(like));
        let groups = {
            let mut of_scores = d_scores.iter_mut().flat_map(Matrix::row_slices);
            let mut rows = d_values.row_slices().into_iter().map(|row| [row, of_scores.next().unwrap_or_default()]);
            Vec::from_iter(bounds.ranges().map(|group| Vec::from_iter(rows.by_ref().take(group.len()))))
        };
        groups.into_par_iter().enumerate().for_each(|(group, out)| {
            let part = |matrix| Matrix::view(matrix).rows(bounds.range(group));
            vectorized!(K, summary_backward(part(values), scores.map(part), gradient.row(group), out));
        });

        Ok((d_values, d_scores))
    }

    fn divide(&mut self, input: &Self::Matrix, divisors: &Vec<u32>) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix::<K::Element>(input.rows, input.columns);
        out.rows_mut().for_each(|(row, out)| {
            vectorized!(K, math::scale_into(out, input.row(row), (divisors[row] as f32).recip()));
        });
        Ok(out)
    }
}
