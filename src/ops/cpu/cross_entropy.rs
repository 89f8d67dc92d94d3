//! The output layer and its loss, a few rows at a time: a whole batch's logits would dwarf the activations.

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use super::kernel::{Kernel, vectorized};
use super::memory::{Matrix, SharedMatrix};
use super::{Cpu, math, product};
use crate::ops::{Linear, LossOps, Merge, Verdict};

/// The most logits held at once.
const MOST_LOGITS: usize = 1 << 24;

fn portions(rows: usize, classes: usize) -> impl Iterator<Item = Range<usize>> {
    let parts = rows.div_ceil((MOST_LOGITS / classes).max(1));
    (0..parts).map(move |part| product::split(rows, 1, parts, part))
}

impl<K: Kernel> Cpu<K> {
    /// Each row's loss and rank, and in place of its logits the gradient of `scale` times its loss.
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

    /// Leaves the logits' gradient in their place.
    fn add_loss(&mut self, logits: &mut Matrix<K::Element>, targets: &[u32], scale: f32) {
        let verdicts = Self::softmax(logits, targets, scale);
        self.loss += verdicts.iter().map(|verdict| f64::from(verdict.loss * scale)).sum::<f64>();
    }
}

impl<K: Kernel> LossOps for Cpu<K> {
    fn logits(&mut self, input: &Self::Matrix, layer: Linear) -> Result<Vec<f32>> {
        let mut logits = vec![0.0; input.rows * layer.weight.rows];
        self.affine(input.view(), layer, SharedMatrix::new(&mut logits, layer.weight.rows));
        Ok(logits)
    }

    fn judge(&mut self, input: &Self::Matrix, layer: Linear, targets: &Vec<u32>) -> Result<Vec<Verdict>> {
        let score = |rows: Range<usize>| {
            Self::softmax(&mut self.project(input.view().rows(rows.clone()), layer), &targets[rows], 0.0)
        };
        Ok(portions(input.rows, layer.weight.rows).flat_map(score).collect())
    }

    fn cross_entropy(
        &mut self,
        input: &Self::Matrix,
        layer: Linear,
        targets: &Vec<u32>,
        scale: f32,
    ) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix(input.rows, input.columns);
        for rows in portions(input.rows, layer.weight.rows) {
            let (input, first) = (input.view().rows(rows.clone()), rows.start);
            let mut gradient = self.project(input, layer);
            self.add_loss(&mut gradient, &targets[rows], scale);
            self.affine_backward(input, layer, gradient.view(), Merge::Nothing, (out.shared(), first));
        }
        Ok(out)
    }

    fn logit_loss(&mut self, mut logits: Self::Matrix, targets: &Vec<u32>, scale: f32) -> Result<Self::Matrix> {
        self.add_loss(&mut logits, targets, scale);
        Ok(logits)
    }

    fn replace_loss(&mut self, loss: f64) -> Result<f64> {
        Ok(std::mem::replace(&mut self.loss, loss))
    }
}
