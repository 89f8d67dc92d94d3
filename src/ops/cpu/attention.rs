//! Attention, a head of a sequence to each task. Probabilities exist for a few queries and keys at a time only,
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
use crate::ops::random::RowMask;
use crate::ops::{AttentionOps, Dropout, Rotary, SelfAttention, cut};

/// The queries handled together.
const BLOCK: usize = 64;
/// The keys handled together: their scores stay in the cache.
const STRETCH: usize = 512;

thread_local! {
    static SCRATCH: RefCell<[Aligned; 13]> = RefCell::default();
}

/// A query's highest score, and the sum of its exponentials once that is taken off.
#[derive(Clone, Copy)]
pub struct Softmax {
    most: f32,
    total: f32,
}

/// One head of one sequence.
struct AttentionHead<'a, K: Kernel> {
    qkv: MatrixView<'a, K::Element>,
    rows: Range<usize>,
    index: usize,
    reach: usize,
    /// Within the queries, the keys or the values.
    columns: Range<usize>,
    dropout: Dropout<'a, Cpu<K>>,
}

const QUERIES: usize = 0;
const KEYS: usize = 1;
const VALUES: usize = 2;

fn heads<'a, K: Kernel>(
    qkv: &'a Matrix<K::Element>,
    SelfAttention { sequences, heads, reach, dropout }: SelfAttention<'a, Cpu<K>>,
) -> impl ParallelIterator<Item = AttentionHead<'a, K>> {
    let depth = qkv.columns / 3 / heads;
    assert!(depth > 0 && sequences.rows() == qkv.rows);
    (0..sequences.groups() * heads).into_par_iter().map(move |task| {
        let (rows, index) = (sequences.range(task / heads), task % heads);
        let dropout = Dropout { site: dropout.site + index as u32, ..{ dropout } };
        let (reach, columns) = (reach.unwrap_or(rows.len()), index * depth..(index + 1) * depth);
        AttentionHead { qkv: qkv.view(), rows, index, reach, columns, dropout }
    })
}

impl<K: Kernel> AttentionOps for Cpu<K> {
    /// `[heads, T]`
    type AttentionTape = Vec<Softmax>;

    fn rotate(&mut self, qkv: Self::Matrix, rotary: &Rotary<Self>, positions: &Vec<u32>) -> Result<Self::Matrix> {
        Ok(rotary.turn(qkv, positions, 1.0))
    }

    fn rotate_backward(&mut self, d_qkv: Self::Matrix, rotary: &Rotary<Self>, at: &Vec<u32>) -> Result<Self::Matrix> {
        Ok(rotary.turn(d_qkv, at, -1.0))
    }

    fn attention(
        &mut self,
        qkv: &Self::Matrix,
        attention: SelfAttention<Self>,
    ) -> Result<(Self::Matrix, Vec<Softmax>)> {
        let mut context = self.pool.matrix(qkv.rows, qkv.columns / 3);
        // Finite, since a stretch may hold no key that a query sees.
        let mut tape = vec![Softmax { most: -1e30, total: 0.0 }; attention.heads * qkv.rows];
        let (out, softmaxes) = (context.shared(), SharedMatrix::new(&mut tape, qkv.rows));
        heads(qkv, attention).for_each(|head| {
            // SAFETY: `Bounds` keeps sequences apart, and each head has a row of its own.
            let softmaxes = unsafe { softmaxes.cells(head.index, head.rows.start, head.rows.len()) };
            SCRATCH.with_borrow_mut(|scratch| head.forward(&out, softmaxes, scratch));
        });
        Ok((context, tape))
    }

    fn attention_backward(
        &mut self,
        qkv: &Self::Matrix,
        attention: SelfAttention<Self>,
        (context, tape): (&Self::Matrix, &Vec<Softmax>),
        gradient: &Self::Matrix,
    ) -> Result<Self::Matrix> {
        let mut d_qkv = self.pool.matrix(qkv.rows, qkv.columns);
        let out = d_qkv.shared();
        heads(qkv, attention).for_each(|head| {
            let own = [context, gradient].map(|all| all.view().part(head.rows.clone(), head.columns.clone()));
            let softmaxes = &tape[head.index * qkv.rows..][head.rows.clone()];
            SCRATCH.with_borrow_mut(|scratch| head.backward(own, softmaxes, &out, scratch));
        });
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
        cut(0..self.rows.len(), BLOCK)
    }

    /// The keys that any of `queries` sees, from a panel's edge on.
    fn stretches(&self, queries: &Range<usize>) -> impl Iterator<Item = Range<usize>> + use<K> {
        let first = queries.start.saturating_sub(self.reach) / K::PANEL * K::PANEL;
        cut(first..self.rows.len().min(queries.end + self.reach), STRETCH)
    }

    /// Of a row of context: whole panels.
    fn context_stride(&self) -> usize {
        self.columns.len().next_multiple_of(K::PANEL)
    }

    fn scale(&self) -> f32 {
        (self.columns.len() as f32).sqrt().recip()
    }

    /// Takes out of a row of scores the keys that its query does not see, and the padding.
    #[inline(always)]
    fn hide(&self, query: usize, keys: &Range<usize>, scores: &mut [f32]) {
        let within = |key: usize| key.clamp(keys.start, keys.end) - keys.start;
        scores[..within(query.saturating_sub(self.reach))].fill(f32::NEG_INFINITY);
        scores[within(query + self.reach + 1)..].fill(f32::NEG_INFINITY);
    }

    #[inline(always)]
    fn dropout_mask(&self, query: usize, keys: &Range<usize>) -> Option<RowMask> {
        self.dropout.mask(self.rows.start + query).map(|mask| mask.starting_at(keys.start))
    }

    /// Writes `sums` to this head's cells of one part of `out`, for these tokens of the sequence.
    fn store(&self, sums: &[f32], tokens: Range<usize>, part: usize, out: &SharedMatrix<K::Element>) {
        vectorized!(K, {
            for (token, sums) in tokens.zip(sums.chunks(self.context_stride())) {
                // SAFETY: `Bounds` keeps sequences apart, and `heads` gives each head of one its own columns.
                let out = unsafe { out.cells(self.rows.start + token, self.first_column(part), self.columns.len()) };
                math::scale_into(out, sums, 1.0);
            }
        });
    }

    /// After each stretch, the context is that of a softmax over the keys so far.
    fn forward(&self, out: &SharedMatrix<K::Element>, softmaxes: &mut [Softmax], scratch: &mut [Aligned; 13]) {
        let [strip, keys, values, scores, probs, context, ..] = scratch;
        let keys = columns_in::<K>(self.part(KEYS), strip, keys);
        let values = rows_in::<K>(self.part(VALUES), K::PANEL, values);
        let (scores, probs) = (scores.take(BLOCK * STRETCH), probs.take::<K::Element>(BLOCK * STRETCH));
        let (context, scale) = (context.take(BLOCK * self.context_stride()), self.scale());
        for block in self.blocks() {
            for (earlier, stretch) in self.stretches(&block).enumerate() {
                let (queries, stride) =
                    (self.part(QUERIES).rows(block.clone()), stretch.len().next_multiple_of(K::PANEL));
                serial::<K>(Left::rows(queries), keys.columns(stretch.clone()), scores, false);
                vectorized!(K, {
                    let rows = scores.chunks_mut(stride).zip(probs.chunks_mut(stride));
                    for ((query, (scores, probs)), context) in
                        block.clone().zip(rows).zip(context.chunks_mut(self.context_stride()))
                    {
                        self.hide(query, &stretch, scores);
                        let (before, most) = (softmaxes[query], math::max(scores).max(softmaxes[query].most));
                        let kept =
                            if earlier > 0 { before.total * math::exp((before.most - most) * scale) } else { 0.0 };
                        let total = kept + math::exponentiate(scores, most, scale);
                        let normalizer = total.max(f32::MIN_POSITIVE).recip();
                        softmaxes[query] = Softmax { most, total };
                        if earlier > 0 {
                            context.iter_mut().for_each(|sum| *sum *= kept * normalizer);
                        }
                        math::drop_out(scores, self.dropout_mask(query, &stretch));
                        math::scale_into(probs, scores, normalizer);
                    }
                });
                let probs = MatrixView { data: &*probs, rows: block.len(), columns: stretch.len(), stride };
                serial::<K>(Left::rows(probs), values.rows::<K>(stretch), context, earlier > 0);
            }
            self.store(context, block, QUERIES, out);
        }
    }

    fn backward(
        &self,
        [context, gradient]: [MatrixView<K::Element>; 2],
        softmaxes: &[Softmax],
        out: &SharedMatrix<K::Element>,
        scratch: &mut [Aligned; 13],
    ) {
        let [strip, keys, values, scores, probs, d_queries, key_rows, d_probs, d_scores, d_keys, d_values, left, right] =
            scratch;
        let keys = columns_in::<K>(self.part(KEYS), strip, keys);
        let values = columns_in::<K>(self.part(VALUES), strip, values);
        let key_rows = rows_in::<K>(self.part(KEYS), K::PANEL, key_rows);
        let (length, context_stride) = (self.rows.len(), self.context_stride());
        let [scores, d_probs] = [scores, d_probs].map(|room| room.take::<f32>(BLOCK * STRETCH));
        let [probs, d_scores] = [probs, d_scores].map(|room| room.take::<K::Element>(BLOCK * STRETCH));
        let d_queries = d_queries.take(BLOCK * context_stride);
        let [d_keys, d_values] = [d_keys, d_values].map(|room| room.take::<f32>(length * context_stride));
        d_keys.fill(0.0);
        d_values.fill(0.0);

        for block in self.blocks() {
            let (queries, gradient) = (self.part(QUERIES).rows(block.clone()), gradient.rows(block.clone()));
            for (earlier, stretch) in self.stretches(&block).enumerate() {
                let stride = stretch.len().next_multiple_of(K::PANEL);
                serial::<K>(Left::rows(queries), keys.columns(stretch.clone()), scores, false);
                serial::<K>(Left::rows(gradient), values.columns(stretch.clone()), d_probs, false);
                vectorized!(K, {
                    for (row, query) in block.clone().enumerate() {
                        let at = row * stride..(row + 1) * stride;
                        self.hide(query, &stretch, &mut scores[at.clone()]);
                        // The mean of the probabilities' gradients, weighted by them.
                        let mean = math::dot(context.row(query), gradient.row(row));
                        let of_query = (softmaxes[query], mean, self.dropout_mask(query, &stretch));
                        let (from, to) =
                            ([&scores[at.clone()], &d_probs[at.clone()]], [&mut probs[at.clone()], &mut d_scores[at]]);
                        self.softmax_backward(of_query, from, to);
                    }
                });
                let [probs, d_scores] = [&*probs, &*d_scores].map(|data| MatrixView {
                    data,
                    rows: block.len(),
                    columns: stretch.len(),
                    stride,
                });
                serial::<K>(Left::rows(d_scores), key_rows.rows::<K>(stretch.clone()), d_queries, earlier > 0);
                for (weights, rows, sums) in [(probs, gradient, &mut *d_values), (d_scores, queries, &mut *d_keys)] {
                    let weights = Left::transposed(rows_in::<K>(weights, BAND, left));
                    let sums = &mut sums[stretch.start * context_stride..];
                    serial::<K>(weights, rows_in::<K>(rows, K::PANEL, right), sums, true);
                }
            }
            self.store(d_queries, block, QUERIES, out);
        }
        self.store(d_keys, 0..length, KEYS, out);
        self.store(d_values, 0..length, VALUES, out);
    }

    /// From one query's scores and the gradient of its probabilities: those after dropout, and the scores' gradient.
    #[inline(always)]
    fn softmax_backward(
        &self,
        (softmax, mean, mask): (Softmax, f32, Option<RowMask>),
        [scores, d_probs]: [&[f32]; 2],
        [probs, d_scores]: [&mut [K::Element]; 2],
    ) {
        let (scale, normalizer) = (self.scale(), softmax.total.recip());
        let cells = probs.iter_mut().zip(d_scores).zip(scores.iter().zip(d_probs));
        let of_key = |score: f32, d_prob: f32, factor: f32| {
            let prob = math::exp((score - softmax.most) * scale) * normalizer;
            (Element::narrow(prob * factor), Element::narrow(prob * scale * (d_prob * factor - mean)))
        };
        let Some(mask) = mask else {
            for ((prob, d_score), (&score, &d_prob)) in cells {
                (*prob, *d_score) = of_key(score, d_prob, 1.0);
            }
            return;
        };
        let mut column = 0u32;
        for ((prob, d_score), (&score, &d_prob)) in cells {
            (*prob, *d_score) = of_key(score, d_prob, mask.factor(column));
            column = column.wrapping_add(1);
        }
    }
}
