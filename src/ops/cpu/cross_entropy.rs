//! The output layer and its loss, a few rows at a time: a whole batch's logits far exceed the activations.

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::{Matrix, SharedMatrix};
use super::{Cpu, math, product};
use crate::ops::{Linear, LossOps, Merge, TargetScore};

/// The most logits held at once.
const MOST_LOGITS: usize = 1 << 24;

fn portions(rows: usize, classes: usize) -> impl Iterator<Item = Range<usize>> {
    let parts = rows.div_ceil((MOST_LOGITS / classes).max(1));
    (0..parts).map(move |part| product::split(rows, 1, parts, part))
}

/// Replaces logits by their exponentials. Returns the target's loss, and their sum.
#[inline(always)]
fn exponentiate(logits: &mut [f32], target: usize) -> (f32, f32) {
    let (score, most) = (logits[target], math::max(logits));
    let total = math::exponentiate(logits, most, 1.0);
    (total.ln() + (most - score), total)
}

impl<K: Kernel> Cpu<K> {
    /// Adds `scale` times the loss to the step's, and leaves its gradient in place of the logits.
    fn add_loss(&mut self, logits: &mut Matrix<K::Element>, targets: &[u32], scale: f32) {
        let classes = logits.columns;
        let losses = logits.rows_mut().map_init(
            || vec![0.0f32; classes],
            |scores, (row, logits)| {
                vectorized!(K, {
                    let target = targets[row] as usize;
                    math::scale_into(scores, logits, 1.0);
                    let (loss, total) = exponentiate(scores, target);
                    scores[target] -= total;
                    math::scale_into(logits, scores, scale / total);
                    f64::from(loss * scale)
                })
            },
        );
        self.loss += losses.collect::<Vec<_>>().iter().sum::<f64>();
    }
}

impl<K: Kernel> LossOps for Cpu<K> {
    fn logits(&mut self, input: &Self::Matrix, layer: Linear) -> Result<Vec<f32>> {
        let mut logits = vec![0.0; input.rows * layer.weight.rows];
        self.affine(input.view(), layer, &SharedMatrix::new(&mut logits, layer.weight.rows));
        Ok(logits)
    }

    fn score_targets(&mut self, input: &Self::Matrix, layer: Linear, targets: &Vec<u32>) -> Result<Vec<TargetScore>> {
        let (classes, mut scratch, mut scores) = (layer.weight.rows, std::mem::take(&mut self.scratch), Vec::new());
        for rows in portions(input.rows, classes) {
            let logits = scratch.take::<f32>(rows.len() * classes);
            self.affine(input.view().rows(rows.clone()), layer, &SharedMatrix::new(logits, classes));
            scores.par_extend(logits.par_chunks_mut(classes).zip(&targets[rows]).map(|(logits, &target)| {
                vectorized!(K, {
                    // Ranks come before rounding, which would make ties that count for the target.
                    let score = logits[target as usize];
                    let rank = logits.iter().map(|&other| u32::from(other > score)).sum();
                    // The loss is the one that training sees.
                    logits.iter_mut().for_each(|logit| *logit = K::Element::narrow(*logit).widen());
                    TargetScore { loss: exponentiate(logits, target as usize).0, rank }
                })
            }));
        }
        self.scratch = scratch;
        Ok(scores)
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
