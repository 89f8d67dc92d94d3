//! Clipping and the optimiser step: one pass to measure the gradient, and one to apply and clear it.

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use super::kernel::{Kernel, vectorized};
use super::{Cpu, math, muon};
use crate::ops::{AdamW, Muon, Param, UpdateResult, cut};

/// Fixed, so that threads do not change the order of the norm's sum.
const STRETCH: usize = 1 << 14;

enum Rule {
    AdamW { decays: bool },
    Muon(Muon, Param),
}

/// AdamW for one stretch, given whether it decays. It clears the gradient, which counts `clipping` times.
fn adamw<K: Kernel>(step: &AdamW, clipping: f32) -> impl Fn(bool, [&mut [f32]; 4]) + Sync {
    let [step_size, correction, epsilon, decay] =
        [step.step_size(), step.root_correction(), step.epsilon, step.decay()].map(|value| value as f32);
    let [beta1, beta2, rest1, rest2] =
        [step.beta1, step.beta2, 1.0 - step.beta1, 1.0 - step.beta2].map(|value| value as f32);
    move |decays, [weights, gradients, firsts, seconds]| {
        let decay = if decays { decay } else { 1.0 };
        vectorized!(K, {
            for (((weight, gradient), first), second) in weights.iter_mut().zip(gradients).zip(firsts).zip(seconds) {
                let clipped = std::mem::take(gradient) * clipping;
                *first = math::flush(beta1.mul_add(*first, rest1 * clipped));
                *second = math::flush(beta2.mul_add(*second, rest2 * clipped * clipped));
                *weight = *weight * decay - step_size * *first / second.sqrt().mul_add(correction, epsilon);
            }
        });
    }
}

impl<K: Kernel> Cpu<K> {
    /// Every parameter but a table's untouched rows, as stretches of the flat buffers. Muon needs whole matrices.
    fn stretches(&self, muon: Option<Muon>) -> Vec<(Range<usize>, Rule)> {
        let mut stretches = Vec::new();
        for entry in self.layout.entries() {
            if let Some(muon) = muon.filter(|_| self.layout.is_block_matrix(entry)) {
                stretches.push((entry.param.range(), Rule::Muon(muon, entry.param)));
                continue;
            }
            let mut add = |whole: Range<usize>| {
                stretches.extend(cut(whole, STRETCH).map(|stretch| (stretch, Rule::AdamW { decays: entry.decays() })));
            };
            let Some(lazy) = self.lazy_decay.as_ref().filter(|lazy| lazy.table == entry.param) else {
                add(entry.param.range());
                continue;
            };
            let mut end = entry.param.offset;
            for rows in lazy.touched.chunk_by(bool::eq) {
                let start = end;
                end += rows.len() * entry.param.columns;
                if rows[0] {
                    add(start..end);
                }
            }
        }
        stretches
    }

    pub(super) fn optimize(&mut self, step: &AdamW) -> Result<UpdateResult> {
        let stretches = self.stretches(None);
        let square = |(stretch, _): &(Range<usize>, Rule)| {
            let gradients = &self.gradients[stretch.clone()];
            f64::from(vectorized!(K, math::dot(gradients, gradients)))
        };
        let gradient_norm = stretches.par_iter().map(square).collect::<Vec<_>>().iter().sum::<f64>().sqrt();
        let outcome = UpdateResult { loss: std::mem::take(&mut self.loss), gradient_norm };
        if !outcome.is_finite() {
            stretches.into_iter().for_each(|(stretch, _)| self.gradients[stretch].fill(0.0));
            return Ok(outcome);
        }

        let clipping = step.clipping(gradient_norm) as f32;
        let adamw = adamw::<K>(step, clipping);
        let (stretches, ranks) = (self.stretches(step.muon), self.ranks());
        let matrices = Vec::from_iter(self.layout.block_matrices());
        let owners = Muon::owners(&matrices, ranks);
        let mut rests = [&mut *self.weights, &mut self.gradients, &mut self.first_moments, &mut self.second_moments];
        let mut end = 0;
        let pieces = Vec::from_iter(stretches.into_iter().map(|(stretch, rule)| {
            let gap = stretch.start - std::mem::replace(&mut end, stretch.end);
            let taken = rests.each_mut().map(|rest| rest.split_off_mut(..gap + stretch.len()).expect("in order"));
            (taken.map(|values| &mut values[gap..]), rule)
        }));
        // Muon's matrices take far longer than the rest, so any piece may go to another thread.
        let changes = pieces.into_par_iter().with_max_len(1).filter_map(|(buffers, rule)| match rule {
            Rule::AdamW { decays } => {
                adamw(decays, buffers);
                None
            }
            Rule::Muon(muon, matrix) => {
                let [weights, gradients, momenta, _] = buffers;
                let direction = muon::direction::<K>(&self.pool, (muon, clipping), matrix, [gradients, momenta]);
                let is_own = owners[matrices.partition_point(|other| other.offset < matrix.offset)] == ranks.rank;
                let change = is_own.then(|| muon::orthogonalize::<K>(&self.pool, direction))?;
                muon::apply::<K>((step, muon), matrix, weights, change.view());
                ranks.are_several().then_some(change)
            }
        });
        let changes: Vec<_> = changes.collect();
        if let Some(muon) = step.muon.filter(|_| ranks.are_several()) {
            self.swap_changes((step, muon), &changes, (&matrices, &owners))?;
        }
        if let Some(lazy) = &mut self.lazy_decay {
            lazy.factor *= step.decay();
        }
        Ok(outcome)
    }
}
