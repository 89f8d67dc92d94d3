//! Muon's step for one matrix.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::{Aligned, Matrix, MatrixView, Pool};
use super::pack::rows_in;
use super::product::{self, BAND, Left, Right};
use super::{Cpu, math};
use crate::ops::{AdamW, Muon, Param};

/// The side of a symmetric product's blocks.
const BLOCK: usize = 64;

/// Nesterov's update at a norm of one. It updates the momentum and clears the gradient, which counts `clipping` times.
pub fn direction<K: Kernel>(
    pool: &Pool,
    (muon, clipping): (Muon, f32),
    Param { rows, columns, .. }: Param,
    [gradients, momenta]: [&mut [f32]; 2],
) -> Matrix<K::Element> {
    let (kept, rest) = (muon.momentum as f32, (1.0 - muon.momentum) as f32);
    let (mut x, mut squares) = (pool.matrix::<K::Element>(rows, columns), 0.0);
    vectorized!(K, {
        for (gradients, momenta) in gradients.chunks_mut(columns).zip(momenta.chunks_mut(columns)) {
            for (gradient, momentum) in gradients.iter_mut().zip(momenta) {
                let share = *gradient * clipping * rest;
                *momentum = math::flush(kept.mul_add(*momentum, share));
                *gradient = kept.mul_add(*momentum, share);
            }
            squares += f64::from(math::dot(gradients, gradients));
        }
        let scale = squares.sqrt().max(Muon::EPSILON).recip() as f32;
        for (row, gradients) in gradients.chunks_mut(columns).enumerate() {
            math::scale_into(x.row_mut(row), gradients, scale);
            gradients.fill(0.0);
        }
    });
    x
}

pub fn apply<K: Kernel>(
    (step, muon): (&AdamW, Muon),
    matrix: Param,
    weights: &mut [f32],
    change: MatrixView<K::Element>,
) {
    let (decay, step_size) = (muon.decay(step) as f32, muon.step_size(matrix) as f32);
    weights.par_chunks_mut(matrix.columns).enumerate().with_min_len(BLOCK).for_each(|(row, weights)| {
        vectorized!(K, {
            for (weight, change) in weights.iter_mut().zip(change.row(row)) {
                *weight = change.widen().mul_add(-step_size, *weight * decay);
            }
        });
    });
}

impl<K: Kernel> Cpu<K> {
    /// Gives the other ranks the changes that this one has worked out, and applies theirs.
    pub(super) fn swap_changes(
        &mut self,
        step: (&AdamW, Muon),
        own: &[Matrix<K::Element>],
        (matrices, owners): (&[Param], &[usize]),
    ) -> Result<()> {
        let rows = Vec::from_iter(own.iter().flat_map(|change| (0..change.rows).map(|row| change.row(row))));
        let (ranks, all) = (self.ranks(), self.ranks().gather_slices(&rows.concat())?);
        let mut unread = Vec::from_iter(all.iter().map(Vec::as_slice));
        for (&matrix, &owner) in matrices.iter().zip(owners).filter(|(_, owner)| **owner != ranks.rank) {
            let data = unread[owner].split_off(..matrix.size()).context("a rank sent too few changes")?;
            let change = MatrixView { data, rows: matrix.rows, columns: matrix.columns, stride: matrix.columns };
            apply::<K>(step, matrix, &mut self.weights[matrix.range()], change);
        }
        Ok(())
    }
}

/// The Gram matrix is that of the shorter side, so a tall matrix is multiplied from the right.
pub fn orthogonalize<K: Kernel>(pool: &Pool, mut x: Matrix<K::Element>) -> Matrix<K::Element> {
    let (is_tall, side, [a, b, c]) = (x.rows > x.columns, x.rows.min(x.columns), Muon::COEFFICIENTS);
    let mut packed = Aligned::default();
    for _ in 0..Muon::ITERATIONS {
        let (left, right) = match is_tall {
            true => (Left::transposed(rows_in::<K>(x.view(), BAND, &mut packed)), Right::Rows(x.view())),
            false => (Left::rows(x.view()), Right::Columns(x.view())),
        };
        let gram = symmetric::<K>(
            pool,
            side,
            (left, right),
            #[inline(always)]
            |out, _, sums| math::scale_into(out, sums, 1.0),
        );
        let factor = symmetric::<K>(
            pool,
            side,
            (Left::rows(gram.view()), Right::Rows(gram.view())),
            #[inline(always)]
            |out, (row, column), sums| scaled_sum(out, (c, sums), (b, &gram.row(row)[column..])),
        );
        let mut next = pool.matrix::<K::Element>(x.rows, x.columns);
        let (cells, [left, right]) = (next.shared(), if is_tall { [&x, &factor] } else { [&factor, &x] });
        product::parallel::<K, _>(
            Left::rows(left.view()),
            Right::Rows(right.view()),
            #[inline(always)]
            |row, column, sums| {
                // SAFETY: each piece of a product is finished once.
                scaled_sum(unsafe { cells.cells(row, column, sums.len()) }, (1.0, sums), (a, &x.row(row)[column..]));
            },
        );
        x = next;
    }
    x
}

#[inline(always)]
fn scaled_sum<E: Element>(out: &mut [E], (alpha, sums): (f32, &[f32]), (beta, added): (f32, &[E])) {
    for ((out, sum), added) in out.iter_mut().zip(sums).zip(added) {
        *out = E::narrow(alpha.mul_add(*sum, beta * added.widen()));
    }
}

/// A product that is its own transpose, of which only the blocks on and above the diagonal are multiplied out.
fn symmetric<K: Kernel>(
    pool: &Pool,
    side: usize,
    (left, right): (Left, Right<K::Element>),
    finish: impl Fn(&mut [K::Element], (usize, usize), &[f32]) + Sync,
) -> Matrix<K::Element> {
    let mut out = pool.matrix::<K::Element>(side, side);
    let cells = out.shared();
    (0..side.div_ceil(BLOCK)).into_par_iter().for_each(|block| {
        let own = block * BLOCK..side.min((block + 1) * BLOCK);
        product::parallel::<K, _>(
            left.top(own.end),
            right.columns(own.clone()),
            #[inline(always)]
            |row, column, sums| {
                let column = own.start + column;
                // SAFETY: each piece of a product is finished once, and each task has columns of its own.
                finish(unsafe { cells.cells(row, column, sums.len()) }, (row, column), sums);
            },
        );
        for first in (0..own.start).step_by(8) {
            // SAFETY: these are finished, and no other task has them or their mirror image.
            let above: [_; 8] = std::array::from_fn(|row| unsafe { &*cells.cells(first + row, own.start, own.len()) });
            for (column, row) in own.clone().enumerate() {
                // SAFETY: as above.
                unsafe { cells.cells(row, first, 8) }.copy_from_slice(&above.map(|cells| cells[column]));
            }
        }
    });
    out
}
