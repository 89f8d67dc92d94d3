//! Looking rows up: embeddings and selection.

use anyhow::Result;
use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::{Matrix, SharedMatrix};
use super::{Cpu, math};
use crate::ops::{Embeddings, Param, RowOps};

impl<K: Kernel> RowOps for Cpu<K> {
    fn embed(&mut self, tables: &Embeddings, ids: &Vec<u32>, positions: &Vec<u32>) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix(ids.len(), tables.words.columns);
        out.rows_mut().for_each(|(row, out)| {
            let id = ids[row] as usize;
            let pending = self.lazy_decay.as_ref().map_or(1.0, |lazy| lazy.pending(id));
            let [word, position, kind] =
                [tables.words.row(id), tables.positions.row(positions[row] as usize), tables.types.row(0)]
                    .map(|param| self.weights(param));
            vectorized!(K, {
                for (((out, word), position), kind) in out.iter_mut().zip(word).zip(position).zip(kind) {
                    *out = Element::narrow(word * pending + kind + position);
                }
            });
        });
        Ok(out)
    }

    fn embed_backward(
        &mut self,
        tables: &Embeddings,
        ids: &Vec<u32>,
        positions: &Vec<u32>,
        gradient: &Self::Matrix,
    ) -> Result<()> {
        self.add_to_rows(tables.words, ids, gradient);
        self.add_to_rows(tables.positions, positions, gradient);
        self.add_to_rows(tables.types, &vec![0; ids.len()], gradient);
        Ok(())
    }

    fn look_up(&mut self, table: Param, ids: &Vec<u32>) -> Result<Self::Matrix> {
        let (mut out, lazy) = (self.pool.matrix::<K::Element>(ids.len(), table.columns), self.lazy_decay.as_ref());
        out.rows_mut().for_each(|(row, out)| {
            let id = ids[row] as usize;
            let pending = lazy.filter(|lazy| lazy.table == table).map_or(1.0, |lazy| lazy.pending(id));
            vectorized!(K, math::scale_into(out, self.weights(table.row(id)), pending));
        });
        Ok(out)
    }

    fn look_up_backward(&mut self, table: Param, ids: &Vec<u32>, gradient: &Self::Matrix) -> Result<()> {
        self.add_to_rows(table, ids, gradient);
        Ok(())
    }

    fn select(&mut self, input: &Self::Matrix, rows: &Vec<u32>) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix(rows.len(), input.columns);
        out.rows_mut().for_each(|(row, out)| out.copy_from_slice(input.row(rows[row] as usize)));
        Ok(out)
    }

    fn select_backward(&mut self, gradient: &Self::Matrix, rows: &Vec<u32>, height: usize) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix(height, gradient.columns);
        out.rows_mut().for_each(|(row, out)| match rows.binary_search(&(row as u32)) {
            Ok(selected) => out.copy_from_slice(gradient.row(selected)),
            Err(_) => bytemuck::fill_zeroes(out),
        });
        Ok(out)
    }
}

impl<K: Kernel> Cpu<K> {
    /// Applies the decay that is pending for these rows, which the optimiser then treats like any weights.
    pub(super) fn touch(&mut self, table: Param, ids: &[u32]) {
        let Some(lazy) = self.lazy_decay.as_mut().filter(|lazy| lazy.table == table) else { return };
        for id in ids.iter().map(|&id| id as usize) {
            if !std::mem::replace(&mut lazy.touched[id], true) {
                self.weights[table.row(id).range()].iter_mut().for_each(|weight| *weight *= lazy.factor as f32);
            }
        }
    }

    /// Tokens share rows, so a task takes some columns of some rows, and adds to them in the tokens' order.
    fn add_to_rows(&mut self, table: Param, ids: &[u32], gradient: &Matrix<K::Element>) {
        const STRIPE: usize = 128;
        self.touch(table, ids);
        let (classes, stripes) = (rayon::current_num_threads(), table.columns.div_ceil(STRIPE));
        let sums = SharedMatrix::new(&mut self.gradients[table.range()], table.columns);
        (0..classes * stripes).into_par_iter().for_each(|task| {
            let first = task / classes * STRIPE;
            vectorized!(K, {
                for (row, &id) in ids.iter().enumerate().filter(|&(_, &id)| id as usize % classes == task % classes) {
                    // SAFETY: no other task has these columns of this row.
                    let sums = unsafe { sums.cells(id as usize, first, STRIPE.min(table.columns - first)) };
                    math::add_to(sums, &gradient.row(row)[first..]);
                }
            });
        });
    }
}
