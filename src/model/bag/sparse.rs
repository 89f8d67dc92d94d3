//! A matrix that is mostly zeros, row after row.

use anyhow::{Result, ensure};

#[derive(Clone, Debug, PartialEq)]
pub struct Sparse {
    columns: usize,
    /// Row `i` is cells `bounds[i]..bounds[i + 1]`.
    bounds: Vec<u32>,
    /// Each cell's column. They rise within a row.
    indices: Vec<u32>,
    values: Vec<f32>,
}

impl Sparse {
    /// A matrix with no rows yet.
    pub fn new(columns: usize) -> Self {
        Self { columns, bounds: vec![0], indices: Vec::new(), values: Vec::new() }
    }

    /// The inverse of [`Sparse::parts`]. It checks the arrays, which come from a file.
    pub fn from_parts(columns: usize, bounds: Vec<u32>, indices: Vec<u32>, values: Vec<f32>) -> Result<Self> {
        let is_covered = bounds.first() == Some(&0) && bounds.last().map(|&end| end as usize) == Some(indices.len());
        let is_whole = is_covered && bounds.is_sorted() && indices.len() == values.len();
        ensure!(is_whole && indices.iter().all(|&column| (column as usize) < columns), "a sparse matrix is damaged");
        Ok(Self { columns, bounds, indices, values })
    }

    /// The bounds, indices and values.
    pub fn parts(&self) -> (&[u32], &[u32], &[f32]) {
        (&self.bounds, &self.indices, &self.values)
    }

    pub fn rows(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Adds a row of cells whose columns rise.
    pub fn push(&mut self, cells: impl IntoIterator<Item = (u32, f32)>) {
        for (column, value) in cells {
            assert!((column as usize) < self.columns);
            self.indices.push(column);
            self.values.push(value);
        }
        self.bounds.push(self.indices.len().try_into().expect("the limit on words keeps the cells within 32 bits"));
    }

    /// Only these columns, in this order.
    pub fn select(&self, columns: &[u32]) -> Self {
        let (places, mut selected) = (places(columns, self.columns), Self::new(columns.len()));
        for (columns, values) in (0..self.rows()).map(|row| self.row(row)) {
            let cell = |(&column, &value): (&u32, &f32)| Some((places[column as usize]?, value));
            let mut cells = Vec::from_iter(columns.iter().zip(values).filter_map(cell));
            cells.sort_unstable_by_key(|cell| cell.0);
            selected.push(cells);
        }
        selected
    }

    /// A row's columns and values.
    pub fn row(&self, row: usize) -> (&[u32], &[f32]) {
        let cells = self.bounds[row] as usize..self.bounds[row + 1] as usize;
        (&self.indices[cells.clone()], &self.values[cells])
    }
}

/// For each of `count` columns, where it is among the `selected`.
pub fn places(selected: &[u32], count: usize) -> Vec<Option<u32>> {
    let mut places = vec![None; count];
    selected.iter().zip(0..).for_each(|(&column, place)| places[column as usize] = Some(place));
    places
}
