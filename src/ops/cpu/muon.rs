//! Muon's step for one matrix.

use super::kernel::{Element, Kernel, vectorized};
use super::math;
use super::memory::{Aligned, Matrix, Pool};
use super::pack::rows_in;
use super::product::{self, BAND, Left, Right};
use crate::ops::{AdamW, Muon, Param};

/// Updates the weights and the momentum, and clears the gradient, which counts `clipping` times.
pub fn update<K: Kernel>(
    pool: &Pool,
    (step, muon, clipping): (&AdamW, Muon, f32),
    matrix @ Param { rows, columns, .. }: Param,
    [weights, gradients, momenta]: [&mut [f32]; 3],
) {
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
    let x = orthogonalize::<K>(pool, x);
    let (decay, step_size) = (muon.decay(step) as f32, muon.step_size(matrix) as f32);
    vectorized!(K, {
        for (row, weights) in weights.chunks_mut(columns).enumerate() {
            for (weight, change) in weights.iter_mut().zip(x.row(row)) {
                *weight = change.widen().mul_add(-step_size, *weight * decay);
            }
        }
    });
}

/// The Gram matrix is that of the shorter side, so a tall matrix is multiplied from the right.
fn orthogonalize<K: Kernel>(pool: &Pool, mut x: Matrix<K::Element>) -> Matrix<K::Element> {
    let (is_tall, side, [a, b, c]) = (x.rows > x.columns, x.rows.min(x.columns), Muon::COEFFICIENTS);
    let mut packed = Aligned::default();
    for _ in 0..Muon::ITERATIONS {
        let (left, right) = match is_tall {
            true => (Left::transposed(rows_in::<K>(x.view(), BAND, &mut packed)), Right::Rows(x.view())),
            false => (Left::rows(x.view()), Right::Columns(x.view())),
        };
        let mut gram = pool.matrix::<K::Element>(side, side);
        let cells = gram.shared();
        product::parallel::<K, _>(
            left,
            right,
            // SAFETY: each piece of a product is finished once.
            #[inline(always)]
            |row, column, sums| math::scale_into(unsafe { cells.cells(row, column, sums.len()) }, sums, 1.0),
        );
        let factor = scaled_sum::<K>(pool, (b, &gram), c, [&gram, &gram]);
        x = scaled_sum::<K>(pool, (a, &x), 1.0, if is_tall { [&x, &factor] } else { [&factor, &x] });
    }
    x
}

/// `beta · added + alpha · left · right`
fn scaled_sum<K: Kernel>(
    pool: &Pool,
    (beta, added): (f32, &Matrix<K::Element>),
    alpha: f32,
    [left, right]: [&Matrix<K::Element>; 2],
) -> Matrix<K::Element> {
    let mut out = pool.matrix::<K::Element>(added.rows, added.columns);
    let cells = out.shared();
    product::parallel::<K, _>(
        Left::rows(left.view()),
        Right::Rows(right.view()),
        #[inline(always)]
        |row, column, sums| {
            // SAFETY: each piece of a product is finished once.
            let out = unsafe { cells.cells(row, column, sums.len()) };
            for ((out, sum), added) in out.iter_mut().zip(sums).zip(&added.row(row)[column..]) {
                *out = Element::narrow(alpha.mul_add(*sum, beta * added.widen()));
            }
        },
    );
    out
}
