//! Attention, a head of a sequence to each task. Probabilities exist for a few queries at a time only,
//! and the backward pass makes them again.

use std::cell::RefCell;
use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::{Aligned, Matrix, MatrixView, SharedMatrix};
use super::pack::{columns_in, rows_in};
use super::product::{BAND, Left, serial};
use super::{Cpu, math};
use crate::ops::{AttentionOps, Dropout, SelfAttention};

/// The queries handled together.
const BLOCK: usize = 48;

thread_local! {
    static SCRATCH: RefCell<[Aligned; 13]> = RefCell::default();
}

/// One head of one sequence.
struct AttentionHead<'a, K: Kernel> {
    qkv: MatrixView<'a, K::Element>,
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
    SelfAttention { sequences, heads, dropout }: SelfAttention<'a, Cpu<K>>,
) -> impl ParallelIterator<Item = AttentionHead<'a, K>> {
    let depth = qkv.columns / 3 / heads;
    assert!(depth > 0 && sequences.rows() == qkv.rows);
    (0..sequences.groups() * heads).into_par_iter().map(move |task| {
        let (rows, head) = (sequences.range(task / heads), task % heads);
        let dropout = Dropout { site: dropout.site + head as u32, ..{ dropout } };
        AttentionHead { qkv: qkv.view(), rows, columns: head * depth..(head + 1) * depth, dropout }
    })
}

impl<K: Kernel> AttentionOps for Cpu<K> {
    type AttentionTape = ();

    fn attention(&mut self, qkv: &Self::Matrix, attention: SelfAttention<Self>) -> Result<(Self::Matrix, ())> {
        let mut context = self.pool.matrix(qkv.rows, qkv.columns / 3);
        let out = context.shared();
        heads(qkv, attention).for_each(|head| SCRATCH.with_borrow_mut(|scratch| head.forward(&out, scratch)));
        Ok((context, ()))
    }

    fn attention_backward(
        &mut self,
        qkv: &Self::Matrix,
        attention: SelfAttention<Self>,
        _: (&Self::Matrix, &()),
        gradient: &Self::Matrix,
    ) -> Result<Self::Matrix> {
        let mut d_qkv = self.pool.matrix(qkv.rows, qkv.columns);
        let (gradient, out) = (gradient.view(), d_qkv.shared());
        heads(qkv, attention).for_each(|head| SCRATCH.with_borrow_mut(|room| head.backward(gradient, &out, room)));
        Ok(d_qkv)
    }
}

impl<K: Kernel> AttentionHead<'_, K> {
    fn first_column(&self, part: usize) -> usize {
        part * self.qkv.columns / 3 + self.columns.start
    }

    fn part(&self, part: usize) -> MatrixView<'_, K::Element> {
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
    fn store(&self, sums: &[f32], tokens: Range<usize>, part: usize, out: &SharedMatrix<K::Element>) {
        vectorized!(K, {
            for (token, sums) in tokens.zip(sums.chunks(self.strides().1)) {
                // SAFETY: `Bounds` keeps sequences apart, and `heads` gives each head of one its own columns.
                let out = unsafe { out.cells(self.rows.start + token, self.first_column(part), self.columns.len()) };
                math::scale_into(out, sums, 1.0);
            }
        });
    }

    fn forward(&self, out: &SharedMatrix<K::Element>, scratch: &mut [Aligned; 13]) {
        let [strip, keys, values, scores, probs, context, ..] = scratch;
        let keys = columns_in::<K>(self.part(KEYS), strip, keys);
        let values = rows_in::<K>(self.part(VALUES), K::PANEL, values);
        let (stride, context_stride) = self.strides();
        let (scores, probs) = (scores.take(BLOCK * stride), probs.take::<K::Element>(BLOCK * stride));
        let context = context.take(BLOCK * context_stride);
        for block in self.blocks() {
            serial::<K>(Left::rows(self.part(QUERIES).rows(block.clone())), keys, scores, false);
            vectorized!(K, {
                for (token, (scores, probs)) in
                    block.clone().zip(scores.chunks_mut(stride).zip(probs.chunks_mut(stride)))
                {
                    let scale = self.exponentiate(scores);
                    math::drop_out(scores, self.dropout.mask(self.rows.start + token));
                    math::scale_into(probs, scores, scale);
                }
            });
            let probs = MatrixView { data: &*probs, rows: block.len(), columns: self.rows.len(), stride };
            serial::<K>(Left::rows(probs), values, context, false);
            self.store(context, block, QUERIES, out);
        }
    }

    fn backward(&self, gradient: MatrixView<K::Element>, out: &SharedMatrix<K::Element>, scratch: &mut [Aligned; 13]) {
        let [strip, keys, values, scores, probs, d_queries, key_rows, d_probs, d_scores, d_keys, d_values, left, right] =
            scratch;
        let gradient = gradient.part(self.rows.clone(), self.columns.clone());
        let keys = columns_in::<K>(self.part(KEYS), strip, keys);
        let values = columns_in::<K>(self.part(VALUES), strip, values);
        let key_rows = rows_in::<K>(self.part(KEYS), K::PANEL, key_rows);
        let (length, (stride, context_stride)) = (self.rows.len(), self.strides());
        let (scores, d_probs) = (scores.take(BLOCK * stride), d_probs.take(BLOCK * stride));
        let (probs, d_scores) = (probs.take::<K::Element>(BLOCK * stride), d_scores.take::<K::Element>(BLOCK * stride));
        let d_queries = d_queries.take(BLOCK * context_stride);
        let (d_keys, d_values) = (d_keys.take(length * context_stride), d_values.take(length * context_stride));

        for block in self.blocks() {
            let (queries, gradient) = (self.part(QUERIES).rows(block.clone()), gradient.rows(block.clone()));
            serial::<K>(Left::rows(queries), keys, scores, false);
            serial::<K>(Left::rows(gradient), values, d_probs, false);
            vectorized!(K, {
                for (row, token) in block.clone().enumerate() {
                    let at = row * stride..(row + 1) * stride;
                    let rows = (&mut scores[at.clone()], &mut d_probs[at.clone()]);
                    self.softmax_backward(token, rows, &mut probs[at.clone()], &mut d_scores[at]);
                }
            });
            let [probs, d_scores] =
                [&*probs, &*d_scores].map(|data| MatrixView { data, rows: block.len(), columns: length, stride });
            serial::<K>(Left::rows(d_scores), key_rows, d_queries, false);
            self.store(d_queries, block.clone(), QUERIES, out);
            for (weights, rows, sums) in [(probs, gradient, &mut *d_values), (d_scores, queries, &mut *d_keys)] {
                let weights = Left::transposed(rows_in::<K>(weights, BAND, left));
                serial::<K>(weights, rows_in::<K>(rows, K::PANEL, right), sums, block.start > 0);
            }
        }
        self.store(d_keys, 0..length, KEYS, out);
        self.store(d_values, 0..length, VALUES, out);
    }

    /// From one query's scores and the gradient of its probabilities, both overwritten: those after
    /// dropout, and the gradient of the scores.
    #[inline(always)]
    fn softmax_backward(
        &self,
        token: usize,
        (scores, d_probs): (&mut [f32], &mut [f32]),
        probs: &mut [K::Element],
        d_scores: &mut [K::Element],
    ) {
        let normalizer = self.exponentiate(scores);
        if let Some(mask) = self.dropout.mask(self.rows.start + token) {
            let mut column = 0u32;
            for ((prob, d_prob), score) in probs.iter_mut().zip(&mut *d_probs).zip(&*scores) {
                let factor = mask.factor(column);
                (*prob, *d_prob) = (Element::narrow(score * normalizer * factor), *d_prob * factor);
                column = column.wrapping_add(1);
            }
        } else {
            math::scale_into(probs, scores, normalizer);
        }
        let (mean, scale) = (math::dot(scores, d_probs) * normalizer, self.scale() * normalizer);
        for ((d_score, score), d_prob) in d_scores.iter_mut().zip(&*scores).zip(&*d_probs) {
            *d_score = Element::narrow(score * scale * (d_prob - mean));
        }
    }
}
