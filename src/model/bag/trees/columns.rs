//! The training matrix by column, each sorted by value and cut into blocks.

use std::array;
use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;

use super::gradients::{Gradients, LARGEST_HESSIAN};
use crate::model::bag::sparse::Sparse;

/// The cells in a block, unless it ends a column or must grow to keep equal values together.
const BLOCK: usize = if cfg!(test) { 4 } else { 64 };
/// How many classes share a pass over the matrix.
pub const LANES: usize = 16;

/// Columns are known by their *rank*: the fullest is first.
pub struct ColumnMatrix {
    /// Each rank's column in the matrix.
    pub ids: Vec<u32>,
    /// Rank `i` is blocks `first_blocks[i]..first_blocks[i + 1]`.
    first_blocks: Vec<u32>,
    /// Block `i` is cells `first_cells[i]..first_cells[i + 1]`.
    first_cells: Vec<u32>,
    /// Each cell's row.
    pub rows: Vec<u32>,
    /// Each cell's value. They rise within a column.
    pub values: Vec<f32>,
    /// Row `i` has a cell in each of `row_blocks[row_bounds[i]..row_bounds[i + 1]]`, which rise.
    row_bounds: Vec<u32>,
    row_blocks: Vec<u32>,
}

impl ColumnMatrix {
    /// Leaves out the columns that are too rare ever to fill a child.
    pub fn new(matrix: &Sparse, min_child_weight: f32) -> Self {
        let mut counts = vec![0u32; matrix.columns()];
        matrix.parts().1.iter().for_each(|&column| counts[column as usize] += 1);
        let fewest = ((min_child_weight / LARGEST_HESSIAN) as u32).max(1);
        let is_kept = |column: u32| counts[column as usize] >= fewest;
        let mut ids: Vec<_> = (0..matrix.columns() as u32).filter(|&column| is_kept(column)).collect();
        ids.sort_by_key(|&column| Reverse(counts[column as usize]));

        let (mut next, mut total) = (vec![0; counts.len()], 0);
        for &column in &ids {
            next[column as usize] = total;
            total += counts[column as usize] as usize;
        }
        let (mut cells, mut row_bounds) = (vec![(0.0, 0); total], vec![0]);
        for row in 0..matrix.rows() {
            let (columns, values) = matrix.row(row);
            let mut end = row_bounds[row];
            for (&column, &value) in columns.iter().zip(values).filter(|(column, _)| is_kept(**column)) {
                cells[next[column as usize]] = (value, row as u32);
                next[column as usize] += 1;
                end += 1;
            }
            row_bounds.push(end);
        }
        let mut rest = &mut cells[..];
        let mut columns: Vec<_> =
            ids.iter().filter_map(|&column| rest.split_off_mut(..counts[column as usize] as usize)).collect();
        // Positive floats sort as their bits do.
        columns.par_iter_mut().for_each(|cells| cells.sort_unstable_by_key(|&(value, row)| (value.to_bits(), row)));

        let (mut first_blocks, mut first_cells, mut end) = (vec![0], vec![0], 0);
        for column in columns {
            let (mut start, last) = (end, end + column.len());
            for equals in column.chunk_by(|a, b| a.0 == b.0) {
                end += equals.len();
                if end - start >= BLOCK || end == last {
                    first_cells.push(end as u32);
                    start = end;
                }
            }
            first_blocks.push(first_cells.len() as u32 - 1);
        }
        let (values, rows): (Vec<f32>, Vec<u32>) = cells.into_iter().unzip();

        let (mut row_blocks, mut next) = (vec![0; total], row_bounds.clone());
        for (block, ends) in first_cells.windows(2).enumerate() {
            for &row in &rows[ends[0] as usize..ends[1] as usize] {
                row_blocks[next[row as usize] as usize] = block as u32;
                next[row as usize] += 1;
            }
        }
        Self { ids, first_blocks, first_cells, rows, values, row_bounds, row_blocks }
    }

    pub fn blocks(&self, rank: u32) -> Range<usize> {
        self.first_blocks[rank as usize] as usize..self.first_blocks[rank as usize + 1] as usize
    }

    pub fn cells(&self, blocks: Range<usize>) -> Range<usize> {
        self.first_cells[blocks.start] as usize..self.first_cells[blocks.end] as usize
    }

    /// The blocks before `end` in which a row has a cell.
    pub fn blocks_of_row(&self, row: u32, end: usize) -> impl Iterator<Item = usize> {
        let cells = self.row_bounds[row as usize] as usize..self.row_bounds[row as usize + 1] as usize;
        self.row_blocks[cells].iter().map(|&block| block as usize).take_while(move |&block| block < end)
    }

    /// For up to [`LANES`] classes, the ranks that may hold a child's worth of hessian. None that does is missed:
    /// each row's share of that amount is rounded up to 16 bits, and a column is kept if its shares saturate.
    pub fn heavy(&self, classes: &[&Gradients]) -> Vec<Vec<u32>> {
        let mut shares = vec![[0u16; LANES]; self.row_bounds.len() - 1];
        for (lane, class) in classes.iter().enumerate() {
            let per_unit = f64::from(u16::MAX) / f64::from(class.least);
            for (shares, sums) in shares.iter_mut().zip(&class.rows) {
                shares[lane] = (f64::from(sums.hessian()) * per_unit + 1.0) as u16;
            }
        }
        let mut heavy = vec![Vec::new(); classes.len()];
        for rank in 0..self.ids.len() as u32 {
            let totals = total_shares(&shares, &self.rows[self.cells(self.blocks(rank))]);
            if totals.contains(&u16::MAX) {
                heavy.iter_mut().zip(totals).filter(|(_, total)| *total == u16::MAX).for_each(|(of, _)| of.push(rank));
            }
        }
        heavy
    }
}

fn total_shares(shares: &[[u16; LANES]], rows: &[u32]) -> [u16; LANES] {
    rows.iter().fold([0; LANES], |totals, &row| {
        let shares = &shares[row as usize];
        array::from_fn(|lane| totals[lane].saturating_add(shares[lane]))
    })
}
