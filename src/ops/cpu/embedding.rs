//! Embedding lookups.

use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::Matrix;
use super::{Cpu, math};
use crate::ops::{Embeddings, Param};

impl<K: Kernel> Cpu<K> {
    pub(super) fn embeddings(&self, tables: &Embeddings, ids: &[u32], positions: &[u32]) -> Matrix<K::Element> {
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

    pub(super) fn table_rows(&self, table: Param, ids: &[u32]) -> Matrix<K::Element> {
        let (mut out, dormant) = (self.pool.matrix::<K::Element>(ids.len(), table.columns), self.dormant.as_ref());
        out.rows_mut().for_each(|(row, out)| {
            let id = ids[row] as usize;
            let owed = dormant.filter(|dormant| dormant.table == table).map_or(1.0, |dormant| dormant.owed(id));
            vectorized!(K, math::scale_into(out, self.weights(table.row(id)), owed));
        });
        out
    }

    /// On one thread: tokens share rows, and this is a small part of a step.
    pub(super) fn add_to_rows(&mut self, table: Param, ids: impl Iterator<Item = u32>, gradient: &Matrix<K::Element>) {
        vectorized!(K, {
            for (row, id) in ids.enumerate() {
                let (id, param) = (id as usize, table.row(id as usize));
                if let Some(dormant) = self.dormant.as_mut().filter(|rows| rows.table == table && !rows.awake[id]) {
                    let owed = dormant.owed(id);
                    self.weights[param.range()].iter_mut().for_each(|weight| *weight *= owed);
                    dormant.awake[id] = true;
                }
                math::add_to(&mut self.gradients[param.range()], gradient.row(row));
            }
        });
    }
}
