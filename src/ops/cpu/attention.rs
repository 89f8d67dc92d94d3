//! Attention, a head of a sequence to each task. Probabilities exist for a few queries at a time only,
//! and the backward pass makes them again.

use std::cell::RefCell;
use std::ops::Range;

use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::{Aligned, Matrix, Shared, View};
use super::pack::{columns_in, rows_in};
use super::product::{BAND, Left, serial};
use super::{Cpu, math};
use crate::ops::Dropout;

/// The queries handled together.
const BLOCK: usize = 48;

thread_local! {
    static SCRATCH: RefCell<[Aligned; 13]> = RefCell::default();
}

/// One head of one sequence.
struct Head<'a, K: Kernel> {
    qkv: View<'a, K::Element>,
    rows: Range<usize>,
    /// Within the queries, the keys or the values.
    columns: Range<usize>,
    dropout: Dropout<'a, Cpu<K>>,
}

const QUERIES: usize = 0;
const KEYS: usize = 1;
const VALUES: usize = 2;

fn heads<'a, K: Kernel>(
    qkv: &'a Matrix<K::Element>,
    bounds: &'a [u32],
    heads: usize,
    dropout: Dropout<'a, Cpu<K>>,
) -> impl ParallelIterator<Item = Head<'a, K>> {
    let depth = qkv.columns / 3 / heads;
    (0..(bounds.len() - 1) * heads).into_par_iter().map(move |task| {
        let (sequence, head) = (task / heads, task % heads);
        let mut dropout = dropout;
        dropout.site += head as u32;
        Head {
            qkv: qkv.view(),
            rows: bounds[sequence] as usize..bounds[sequence + 1] as usize,
            columns: head * depth..(head + 1) * depth,
            dropout,
        }
    })
}

pub fn forward<K: Kernel>(
    qkv: &Matrix<K::Element>,
    bounds: &[u32],
    count: usize,
    dropout: Dropout<Cpu<K>>,
    out: &Shared<K::Element>,
) {
    heads(qkv, bounds, count, dropout).for_each(|head| SCRATCH.with_borrow_mut(|scratch| head.forward(out, scratch)));
}

pub fn backward<K: Kernel>(
    qkv: &Matrix<K::Element>,
    bounds: &[u32],
    count: usize,
    dropout: Dropout<Cpu<K>>,
    gradient: View<K::Element>,
    out: &Shared<K::Element>,
) {
    heads(qkv, bounds, count, dropout)
        .for_each(|head| SCRATCH.with_borrow_mut(|scratch| head.backward(gradient, out, scratch)));
}

impl<K: Kernel> Head<'_, K> {
    fn first_column(&self, part: usize) -> usize {
        part * self.qkv.columns / 3 + self.columns.start
    }

    fn part(&self, part: usize) -> View<'_, K::Element> {
        let first = self.first_column(part);
        self.qkv.part(self.rows.clone(), first..first + self.columns.len())
    }

    fn blocks(&self) -> impl Iterator<Item = Range<usize>> + use<K> {
        let length = self.rows.len();
        (0..length).step_by(BLOCK).map(move |start| start..length.min(start + BLOCK))
    }

    /// The strides of a row of scores and of a row of context, each whole panels.
    fn strides(&self) -> (usize, usize) {
        (self.rows.len().next_multiple_of(K::PANEL), self.columns.len().next_multiple_of(K::PANEL))
    }

    fn scale(&self) -> f32 {
        (self.columns.len() as f32).sqrt().recip()
    }

    /// Turns a row of scores into exponentials, zero past the sequence's end. Returns 1 over their sum.
    #[inline(always)]
    fn exponentiate(&self, scores: &mut [f32]) -> f32 {
        scores[self.rows.len()..].fill(f32::NEG_INFINITY);
        math::exponentiate(scores, self.scale()).1.recip()
    }

    /// Writes `sums` to this head's cells of one part of `out`, from token `first` of the sequence on.
    fn store(&self, sums: &[f32], tokens: Range<usize>, part: usize, out: &Shared<K::Element>) {
        vectorized!(K, {
            for (token, sums) in tokens.zip(sums.chunks(self.strides().1)) {
                // SAFETY: these rows and columns belong to this head alone.
                let out = unsafe { out.cells(self.rows.start + token, self.first_column(part), self.columns.len()) };
                math::scale_into(out, sums, 1.0);
            }
        });
    }

    fn forward(&self, out: &Shared<K::Element>, scratch: &mut [Aligned; 13]) {
        let [strip, keys, values, scores, shares, context, ..] = scratch;
        let keys = columns_in::<K>(self.part(KEYS), strip, keys);
        let values = rows_in::<K>(self.part(VALUES), K::PANEL, values);
        let (stride, context_stride) = self.strides();
        let (scores, shares) = (scores.take(BLOCK * stride), shares.take::<K::Element>(BLOCK * stride));
        let context = context.take(BLOCK * context_stride);
        for block in self.blocks() {
            serial::<K>(Left::rows(self.part(QUERIES).rows(block.clone())), keys, scores, false);
            vectorized!(K, {
                for (token, (scores, shares)) in
                    block.clone().zip(scores.chunks_mut(stride).zip(shares.chunks_mut(stride)))
                {
                    let scale = self.exponentiate(scores);
                    math::drop_out(scores, self.dropout.mask(self.rows.start + token));
                    math::scale_into(shares, scores, scale);
                }
            });
            let shares = View { data: &*shares, rows: block.len(), columns: self.rows.len(), stride };
            serial::<K>(Left::rows(shares), values, context, false);
            self.store(context, block, QUERIES, out);
        }
    }

    fn backward(&self, gradient: View<K::Element>, out: &Shared<K::Element>, scratch: &mut [Aligned; 13]) {
        let [
            strip,
            keys,
            values,
            scores,
            shares,
            d_queries,
            key_rows,
            d_shares,
            d_scores,
            d_keys,
            d_values,
            left,
            right,
        ] = scratch;
        let gradient = gradient.part(self.rows.clone(), self.columns.clone());
        let keys = columns_in::<K>(self.part(KEYS), strip, keys);
        let values = columns_in::<K>(self.part(VALUES), strip, values);
        let key_rows = rows_in::<K>(self.part(KEYS), K::PANEL, key_rows);
        let (length, (stride, context_stride)) = (self.rows.len(), self.strides());
        let (scores, d_shares) = (scores.take(BLOCK * stride), d_shares.take(BLOCK * stride));
        let (shares, d_scores) =
            (shares.take::<K::Element>(BLOCK * stride), d_scores.take::<K::Element>(BLOCK * stride));
        let d_queries = d_queries.take(BLOCK * context_stride);
        let (d_keys, d_values) = (d_keys.take(length * context_stride), d_values.take(length * context_stride));

        for block in self.blocks() {
            let (queries, gradient) = (self.part(QUERIES).rows(block.clone()), gradient.rows(block.clone()));
            serial::<K>(Left::rows(queries), keys, scores, false);
            serial::<K>(Left::rows(gradient), values, d_shares, false);
            vectorized!(K, {
                for (row, token) in block.clone().enumerate() {
                    let at = row * stride..(row + 1) * stride;
                    let rows = (&mut scores[at.clone()], &mut d_shares[at.clone()]);
                    self.softmax_backward(token, rows, &mut shares[at.clone()], &mut d_scores[at]);
                }
            });
            let [shares, d_scores] =
                [&*shares, &*d_scores].map(|data| View { data, rows: block.len(), columns: length, stride });
            serial::<K>(Left::rows(d_scores), key_rows, d_queries, false);
            self.store(d_queries, block.clone(), QUERIES, out);
            for (weights, rows, sums) in [(shares, gradient, &mut *d_values), (d_scores, queries, &mut *d_keys)] {
                let weights = Left::transposed(rows_in::<K>(weights, BAND, left));
                serial::<K>(weights, rows_in::<K>(rows, K::PANEL, right), sums, block.start > 0);
            }
        }
        self.store(d_keys, 0..length, KEYS, out);
        self.store(d_values, 0..length, VALUES, out);
    }

    /// From one query's scores and the gradient of its shares, both overwritten: the shares after
    /// dropout, and the gradient of the scores.
    #[inline(always)]
    fn softmax_backward(
        &self,
        token: usize,
        (scores, d_shares): (&mut [f32], &mut [f32]),
        shares: &mut [K::Element],
        d_scores: &mut [K::Element],
    ) {
        let normalizer = self.exponentiate(scores);
        if let Some(mask) = self.dropout.mask(self.rows.start + token) {
            let mut column = 0u32;
            for ((share, d_share), score) in shares.iter_mut().zip(&mut *d_shares).zip(&*scores) {
                let factor = mask.factor(column);
                (*share, *d_share) = (Element::narrow(score * normalizer * factor), *d_share * factor);
                column = column.wrapping_add(1);
            }
        } else {
            math::scale_into(shares, scores, normalizer);
        }
        let (mean, scale) = (math::dot(scores, d_shares) * normalizer, self.scale() * normalizer);
        for ((d_score, score), d_share) in d_scores.iter_mut().zip(&*scores).zip(&*d_shares) {
            *d_score = Element::narrow(score * scale * (d_share - mean));
        }
    }
}
