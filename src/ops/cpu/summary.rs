//! A document's rows as one row, by their maximum or by attention; a document to each task.

use std::ops::Range;

use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::{Matrix, View};
use super::{Cpu, math};

fn rows_of(bounds: &[u32], group: usize) -> Range<usize> {
    bounds[group] as usize..bounds[group + 1] as usize
}

/// Each column's maximum, and the first row that has it.
#[inline(always)]
fn maxima<E: Element>(values: View<E>) -> (Vec<f32>, Vec<u32>) {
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
fn shares<E: Element>(scores: View<E>) -> Vec<f32> {
    let mut shares: Vec<_> = (0..scores.rows).map(|row| scores.row(row)[0].widen()).collect();
    let (_, total) = math::exponentiate(&mut shares, 1.0);
    shares.iter_mut().for_each(|share| *share /= total);
    shares
}

/// For each column: its highest score, the sum of the exponentials below that, and the weighted mean of its values.
#[inline(always)]
fn by_column<E: Element>(values: View<E>, scores: View<E>) -> [Vec<f32>; 3] {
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
fn summary<E: Element>(values: View<E>, scores: Option<View<E>>) -> Vec<f32> {
    match scores {
        None => maxima(values).0,
        Some(scores) if scores.columns == 1 => {
            let mut sums = vec![0.0; values.columns];
            for (row, share) in shares(scores).into_iter().enumerate() {
                sums.iter_mut().zip(values.row(row)).for_each(|(sum, value)| *sum += share * value.widen());
            }
            sums
        }
        Some(scores) => {
            let [_, _, means] = by_column(values, scores);
            means
        }
    }
}

/// `out` gives a row's cells in the gradients of the values and of the scores.
#[inline(always)]
fn summary_backward<'a, E: Element>(
    values: View<E>,
    scores: Option<View<E>>,
    gradient: &[E],
    out: impl Fn(usize) -> [&'a mut [E]; 2],
) {
    let mut gradient: Vec<f32> = gradient.iter().map(|value| value.widen()).collect();
    match scores {
        None => {
            (0..values.rows).for_each(|row| bytemuck::fill_zeroes(out(row)[0]));
            for (column, place) in maxima(values).1.into_iter().enumerate() {
                out(place as usize)[0][column] = E::narrow(gradient[column]);
            }
        }
        Some(scores) if scores.columns == 1 => {
            let (shares, mut d_shares) = (shares(scores), vec![0.0; values.rows]);
            for (row, d_share) in d_shares.iter_mut().enumerate() {
                *d_share = math::dot(&gradient, values.row(row));
            }
            let mean = math::dot(&shares, &d_shares);
            for (row, (share, d_share)) in shares.into_iter().zip(d_shares).enumerate() {
                let [d_values, d_scores] = out(row);
                math::scale_into(d_values, &gradient, share);
                d_scores[0] = E::narrow(share * (d_share - mean));
            }
        }
        Some(scores) => {
            let [most, totals, means] = by_column(values, scores);
            gradient.iter_mut().zip(totals).for_each(|(gradient, total)| *gradient /= total);
            for row in 0..values.rows {
                let [d_values, d_scores] = out(row);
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

impl<K: Kernel> Cpu<K> {
    pub(super) fn summaries(
        &self,
        values: &Matrix<K::Element>,
        scores: Option<&Matrix<K::Element>>,
        bounds: &[u32],
    ) -> Matrix<K::Element> {
        let mut summaries = self.pool.matrix::<K::Element>(bounds.len() - 1, values.columns);
        let out = summaries.shared();
        (0..bounds.len() - 1).into_par_iter().for_each(|group| {
            let part = |matrix| Matrix::view(matrix).rows(rows_of(bounds, group));
            // SAFETY: this row is this group's alone.
            let out = unsafe { out.cells(group, 0, values.columns) };
            vectorized!(K, math::scale_into(out, &summary(part(values), scores.map(part)), 1.0));
        });
        summaries
    }

    pub(super) fn summaries_backward(
        &self,
        values: &Matrix<K::Element>,
        scores: Option<&Matrix<K::Element>>,
        bounds: &[u32],
        gradient: &Matrix<K::Element>,
    ) -> (Matrix<K::Element>, Option<Matrix<K::Element>>) {
        let like = |matrix: &Matrix<K::Element>| self.pool.matrix::<K::Element>(matrix.rows, matrix.columns);
        let (mut d_values, mut d_scores) = (like(values), scores.map(like));
        let (of_values, of_scores) =
            (d_values.shared(), d_scores.as_mut().map(|matrix| (matrix.columns, matrix.shared())));
        (0..bounds.len() - 1).into_par_iter().for_each(|group| {
            let (first, part) = (bounds[group] as usize, |matrix| Matrix::view(matrix).rows(rows_of(bounds, group)));
            // SAFETY: these rows are this group's alone, and it holds one of them at a time.
            let out = |row| unsafe {
                let d_scores = of_scores.as_ref().map(|(columns, cells)| cells.cells(first + row, 0, *columns));
                [of_values.cells(first + row, 0, values.columns), d_scores.unwrap_or_default()]
            };
            vectorized!(K, summary_backward(part(values), scores.map(part), gradient.row(group), out));
        });
        (d_values, d_scores)
    }
}
