//! Embedding lookups.

use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::Matrix;
use super::{Cpu, math};
use crate::ops::Embeddings;

impl<K: Kernel> Cpu<K> {
    pub(super) fn look_up(&self, tables: &Embeddings, ids: &[u32], positions: &[u32]) -> Matrix<K::Element> {
        let mut out = self.pool.matrix(ids.len(), tables.words.columns);
        out.rows_mut().for_each(|(row, out)| {
            let id = ids[row] as usize;
            let owed = self.dormant.as_ref().map_or(1.0, |dormant| dormant.owed(id));
            let [word, position, kind] =
                [tables.words.row(id), tables.positions.row(positions[row] as usize), tables.types.row(0)]
                    .map(|param| self.weights(param));
            vectorized!(K, {
                for (((out, word), position), kind) in out.iter_mut().zip(word).zip(position).zip(kind) {
                    *out = Element::narrow(word * owed + kind + position);
                }
            });
        });
        out
    }

    /// On one thread: tokens share rows, and this is a small part of a step.
    pub(super) fn look_up_backward(
        &mut self,
        tables: &Embeddings,
        ids: &[u32],
        positions: &[u32],
        gradient: &Matrix<K::Element>,
    ) {
        vectorized!(K, {
            for (row, (&id, &position)) in ids.iter().zip(positions).enumerate() {
                let (id, word) = (id as usize, tables.words.row(id as usize));
                if let Some(dormant) = self.dormant.as_mut().filter(|dormant| !dormant.awake[id]) {
                    let owed = dormant.owed(id);
                    self.weights[word.range()].iter_mut().for_each(|weight| *weight *= owed);
                    dormant.awake[id] = true;
                }
                for param in [word, tables.positions.row(position as usize), tables.types.row(0)] {
                    math::add_to(&mut self.gradients[param.range()], gradient.row(row));
                }
            }
        });
    }
}
