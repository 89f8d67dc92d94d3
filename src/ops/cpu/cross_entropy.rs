//! The output layer and its loss, a few rows at a time: a whole batch's logits would dwarf the activations.

use std::ops::Range;

use rayon::prelude::*;

use super::kernel::{Kernel, vectorized};
use super::memory::{Matrix, View};
use super::{Cpu, math, product};
use crate::ops::{Linear, Merge, Verdict};

/// The most logits held at once.
const MOST_LOGITS: usize = 1 << 24;

fn portions(rows: usize, classes: usize) -> impl Iterator<Item = Range<usize>> {
    let parts = rows.div_ceil((MOST_LOGITS / classes).max(1));
    (0..parts).map(move |part| product::share(rows, 1, parts, part))
}

impl<K: Kernel> Cpu<K> {
    /// Each row's verdict, and in place of its logits the gradient of `scale` times its loss.
    fn softmax(logits: &mut Matrix<K::Element>, targets: &[u32], scale: f32) -> Vec<Verdict> {
        let classes = logits.columns;
        let verdicts = logits.rows_mut().map_init(
            || vec![0.0f32; classes],
            |scores, (row, logits)| {
                vectorized!(K, {
                    let target = targets[row] as usize;
                    math::scale_into(scores, logits, 1.0);
                    let score = scores[target];
                    let rank = scores.iter().map(|&other| u32::from(other > score)).sum();
                    let (most, total) = math::exponentiate(scores, 1.0);
                    scores[target] -= total;
                    math::scale_into(logits, scores, scale / total);
                    Verdict { loss: total.ln() + (most - score), rank }
                })
            },
        );
        verdicts.collect()
    }

    fn project(&mut self, input: View<K::Element>, layer: Linear) -> Matrix<K::Element> {
        let mut logits = self.pool.matrix(input.rows, layer.weight.rows);
        self.affine(input, layer, &logits.shared());
        logits
    }

    /// Leaves the logits' gradient in their place.
    pub(super) fn add_loss(&mut self, logits: &mut Matrix<K::Element>, targets: &[u32], scale: f32) {
        let verdicts = Self::softmax(logits, targets, scale);
        self.loss += verdicts.iter().map(|verdict| f64::from(verdict.loss * scale)).sum::<f64>();
    }

    pub(super) fn verdicts(&mut self, input: View<K::Element>, layer: Linear, targets: &[u32]) -> Vec<Verdict> {
        portions(input.rows, layer.weight.rows)
            .flat_map(|rows| Self::softmax(&mut self.project(input.rows(rows.clone()), layer), &targets[rows], 0.0))
            .collect()
    }

    pub(super) fn loss_backward(
        &mut self,
        input: View<K::Element>,
        layer: Linear,
        targets: &[u32],
        scale: f32,
    ) -> Matrix<K::Element> {
        let mut out = self.pool.matrix(input.rows, input.columns);
        for rows in portions(input.rows, layer.weight.rows) {
            let (input, first) = (input.rows(rows.clone()), rows.start);
            let mut gradient = self.project(input, layer);
            self.add_loss(&mut gradient, &targets[rows], scale);
            self.affine_backward(input, layer, gradient.view(), Merge::Nothing, (&out.shared(), first));
        }
        out
    }
}
