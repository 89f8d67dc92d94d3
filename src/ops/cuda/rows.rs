//! Looking rows up and summing them. Sums have a fixed order, so no atomic addition is used.

use anyhow::Result;

use super::Cuda;
use super::format::NumberFormat;
use super::launch::{KernelArguments, THREADS};
use super::matrix::{Indices, Matrix};
use crate::ops::addresses::VECTOR;
use crate::ops::{Backend, Bounds, Buffer, Embeddings, Param, RowOps};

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
    /// A row of sums for each chunk of rows. With `factors`, it first multiplies the values by them, in place.
    pub(super) fn sum_chunks(&mut self, values: &Matrix, factors: Option<&Matrix>) -> Result<Matrix> {
        let (rows, stride) = (values.rows, values.stride());
        let factors = factors.map(|factors| factors.shaped(rows, values.columns)).transpose()?;
        let chunk = rows.div_ceil(MOST_CHUNKS).next_multiple_of(LEAST_CHUNK);
        let sums = self.matrix_in(NumberFormat::F32, rows.div_ceil(chunk), values.columns)?;
        let arguments: KernelArguments = &[values, &factors, &sums, &rows, &stride, &chunk];
        // SAFETY: the factors are shaped like the values, and the sums have a row for each chunk.
        unsafe { self.launcher.launch("sum_chunks", [sums.rows, stride.div_ceil(THREADS)], THREADS, arguments)? };
        Ok(sums)
    }

    /// Adds the rows of `partials` to the gradient of one vector, or half of them to each of two.
    pub(super) fn add_partials(&mut self, partials: &Matrix, vectors: &[Param]) -> Result<()> {
        let first = self.stored_anywhere(Buffer::Gradients, vectors[0])?;
        let second = self.stored_anywhere(Buffer::Gradients, vectors[vectors.len() - 1])?;
        let (chunks, stride, columns) = (partials.rows / vectors.len(), partials.stride(), partials.columns);
        let arguments: KernelArguments =
            &[partials, &chunks, &stride, &columns, first.shaped(1, columns)?, second.shaped(1, columns)?];
        // SAFETY: both vectors are as long as a row, and each has `chunks` rows.
        unsafe { self.launcher.launch("add_partials", [stride / VECTOR, vectors.len()], THREADS, arguments) }
    }

    /// Adds the rows of `gradient` to that of `vector`, by way of their sums if a kernel left those.
    pub(super) fn add_column_sums(&mut self, gradient: &Matrix, vector: Param) -> Result<()> {
        match &gradient.sums {
            Some(sums) => self.add_partials(sums, &[vector]),
            None => self.sum_chunks(gradient, None).and_then(|sums| self.add_partials(&sums, &[vector])),
        }
    }

    /// With `places`, each token's position and type are added to its row.
    fn table_rows(&mut self, table: Param, ids: &Indices, places: Option<(&Embeddings, &Indices)>) -> Result<Matrix> {
        let out = self.matrix(ids.values().len(), table.columns)?;
        let weights = |param: Param| -> Result<_> {
            Ok(self.stored(Buffer::Weights, param)?.shaped(param.rows, table.columns)?.address())
        };
        let [positions, types, places] = match places {
            Some((&Embeddings { positions, types, .. }, places)) => {
                [weights(positions)?, weights(types.row(0))?, places.counted(out.rows)?.below(positions.rows)?]
            }
            None => [0; 3],
        };
        let (words, ids) = (weights(table)?, ids.below(table.rows)?);
        let arguments: KernelArguments = &[&out, &words, &positions, &types, &ids, &places, &out.rows, &out.stride()];
        // SAFETY: the tables are as wide as the output, and each of its rows has an index within each.
        unsafe { self.launcher.launch_flat("embed", out.elements(), arguments)? };
        Ok(out)
    }

    /// The rows that `sources` name, and zeros for any past the end; given `bounds`, each over its group's size.
    pub(super) fn gather(
        &mut self,
        input: &Matrix,
        sources: &Indices,
        bounds: Option<&Bounds<Self>>,
    ) -> Result<Matrix> {
        bounds.map(|bounds| sources.below(bounds.groups())).transpose()?;
        let out = self.matrix(sources.values().len(), input.columns)?;
        let arguments: KernelArguments = &[&out, input, sources, &bounds, &out.rows, &input.rows, &input.stride()];
        // SAFETY: each row has a source, which names a group if there are any; the kernel checks it against the input.
        unsafe { self.launcher.launch_flat("gather", out.elements(), arguments)? };
        Ok(out)
    }
}

impl RowOps for Cuda {
    fn embed(&mut self, tables: &Embeddings, ids: &Indices, positions: &Indices) -> Result<Matrix> {
        self.table_rows(tables.words, ids, Some((tables, positions)))
    }

    fn embed_backward(&mut self, tables: &Embeddings, ids: &Indices, places: &Indices, d_out: &Matrix) -> Result<()> {
        self.look_up_backward(tables.words, ids, d_out)?;
        self.look_up_backward(tables.positions, places, d_out)?;
        self.add_column_sums(d_out, tables.types.row(0))
    }

    fn look_up(&mut self, table: Param, ids: &Indices) -> Result<Matrix> {
        self.table_rows(table, ids, None)
    }

    fn look_up_backward(&mut self, table: Param, ids: &Indices, gradient: &Matrix) -> Result<()> {
        let (table, (order, bounds)) = (self.stored(Buffer::Gradients, table)?, group(ids.values()));
        let (gradient, ids) = (gradient.shaped(order.len(), table.columns)?, ids.below(table.rows)?);
        let (order, bounds) = (self.upload(&order)?, Bounds::upload(self, &bounds)?);
        let arguments: KernelArguments = &[&table, gradient, &ids, &order, &bounds, &table.columns, &table.stride()];
        let blocks = [bounds.groups(), table.columns.div_ceil(THREADS)];
        // SAFETY: each id is within the table and has a row of the gradient, and `group` lists each of them once.
        unsafe { self.launcher.launch("embed_backward", blocks, THREADS, arguments) }
    }

    fn select(&mut self, input: &Matrix, rows: &Indices) -> Result<Matrix> {
        rows.below(input.rows)?;
        self.gather(input, rows, None)
    }

    fn select_backward(&mut self, gradient: &Matrix, rows: &Indices, height: usize) -> Result<Matrix> {
        let mut sources = vec![u32::MAX; height];
        rows.values().iter().zip(0..).for_each(|(&row, source)| sources[row as usize] = source);
        let sources = self.upload(&sources)?;
        self.gather(gradient, &sources, None)
    }
}
