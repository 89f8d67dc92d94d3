//! Looking rows up and summing them. Sums have a fixed order, so no atomic addition is used.

use anyhow::Result;

use super::Cuda;
use super::driver::Block;
use super::launch::THREADS;
use super::matrix::{Indices, Matrix, Partials, View};
use crate::ops::addresses::VECTOR;
use crate::ops::{Buffer, Embeddings, Param};

/// Enough to fill a large GPU, and few enough that adding them up is quick.
const MOST_CHUNKS: usize = 256;
const LEAST_CHUNK: usize = 32;

/// Places sorted by their id, and where each run of one id starts and the last ends.
fn group(ids: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let mut keys: Vec<_> = ids.iter().zip(0..).map(|(&id, place): (_, u64)| u64::from(id) << 32 | place).collect();
    keys.sort_unstable();
    let mut bounds = vec![0];
    for run in keys.chunk_by(|first, second| first >> 32 == second >> 32) {
        bounds.push(bounds[bounds.len() - 1] + run.len() as u32);
    }
    (keys.into_iter().map(|key| key as u32).collect(), bounds)
}

impl Cuda {
    /// With `factors`, it first multiplies the values by them, in place.
    pub(super) fn sum_chunks(&mut self, values: View, factors: Option<&Matrix>) -> Result<Partials> {
        let (rows, stride) = (values.rows, values.stride());
        let chunk = rows.div_ceil(MOST_CHUNKS).next_multiple_of(LEAST_CHUNK);
        let chunks = rows.div_ceil(chunk);
        let (block, blocks) = (self.floats(chunks * stride)?, [chunks, stride.div_ceil(THREADS)]);
        self.launcher.launch("sum_chunks", blocks, THREADS, &[&values, &factors, &block, &rows, &stride, &chunk])?;
        Ok(Partials { block, chunks })
    }

    /// Adds to the gradients of one or two vectors of one length, for each of which `partials` has its chunks.
    pub(super) fn add_partials(&mut self, partials: &Partials, vectors: &[Param]) -> Result<()> {
        let first = self.stored_anywhere(Buffer::Gradients, vectors[0])?;
        let second = self.stored_anywhere(Buffer::Gradients, vectors[vectors.len() - 1])?;
        let (Partials { block, chunks }, stride) = (partials, first.stride());
        let blocks = [stride / VECTOR, vectors.len()];
        self.launcher.launch(
            "add_partials",
            blocks,
            THREADS,
            &[block, chunks, &stride, &first.columns, &first, &second],
        )
    }

    /// Adds the rows of `gradient` to that of `vector`, by way of `sums` if a kernel left them.
    pub(super) fn add_column_sums(&mut self, gradient: View, sums: Option<&Partials>, vector: Param) -> Result<()> {
        match sums {
            Some(sums) => self.add_partials(sums, &[vector]),
            None => self.sum_chunks(gradient, None).and_then(|sums| self.add_partials(&sums, &[vector])),
        }
    }

    /// With `places`, each token's position and type are added to its row.
    pub(super) fn table_rows(
        &mut self,
        table: Param,
        ids: &Indices,
        places: Option<(&Embeddings, &Indices)>,
    ) -> Result<Matrix> {
        let (out, weights) =
            (self.matrix(ids.values.len(), table.columns)?, |param| self.stored(Buffer::Weights, param));
        let (words, ids) = (weights(table)?, ids.below(table.rows)?);
        let [positions, types, places] = match places {
            Some((&Embeddings { positions, types, .. }, places)) => {
                [weights(positions)?.address, weights(types)?.address, places.below(positions.rows)?.address]
            }
            None => [0; 3],
        };
        self.launcher.launch_flat(
            "embed",
            out.view.elements(),
            &[&out, &words, &positions, &types, ids, &places, &out.view.rows, &out.view.stride()],
        )?;
        Ok(out)
    }

    pub(super) fn add_to_rows(&mut self, table: Param, ids: &Indices, gradient: View) -> Result<()> {
        let (table, (order, bounds)) = (self.stored(Buffer::Gradients, table)?, group(&ids.values));
        let (ids, blocks) = (ids.below(table.rows)?, [bounds.len() - 1, table.columns.div_ceil(THREADS)]);
        let (order, bounds) = (self.send(bytemuck::cast_slice(&order))?, self.send(bytemuck::cast_slice(&bounds))?);
        self.launcher.launch(
            "embed_backward",
            blocks,
            THREADS,
            &[&table, &gradient, ids, &order, &bounds, &table.columns, &table.stride()],
        )
    }

    pub(super) fn means(&mut self, input: View, bounds: &Indices) -> Result<Matrix> {
        let (out, stride) = (self.matrix(bounds.values.len() - 1, input.columns)?, input.stride());
        let (bounds, blocks) = (bounds.below(input.rows + 1)?, [out.view.rows, stride.div_ceil(THREADS)]);
        self.launcher.launch("pool", blocks, THREADS, &[&out, &input, bounds, &stride])?;
        Ok(out)
    }

    /// The rows that `sources` name, and zeros for any past the end; given `bounds`, each over its group's size.
    pub(super) fn gather(&mut self, input: View, sources: &Indices, bounds: Option<&Block>) -> Result<Matrix> {
        let (rows, stride) = (sources.values.len(), input.stride());
        let out = self.matrix(rows, input.columns)?;
        self.launcher.launch_flat(
            "gather",
            rows * stride,
            &[&out, &input, &sources.block, &bounds, &rows, &input.rows, &stride],
        )?;
        Ok(out)
    }
}
