//! Activations and indices on the GPU.

use std::borrow::Cow;

use anyhow::{Result, ensure};

use super::Cuda;
use super::driver::{Address, Block};
use super::format::Format;
use super::launch::{Argument, pair};
use crate::ops::Dropout;
use crate::ops::addresses::VECTOR;

/// Rows in the GPU's memory. Each is padded to a whole number of vectors, with values that mean nothing.
#[derive(Clone, Copy)]
pub struct View {
    pub address: Address,
    pub rows: usize,
    pub columns: usize,
    pub format: Format,
}

impl View {
    pub fn stride(self) -> usize {
        self.columns.next_multiple_of(VECTOR)
    }

    /// Padding included.
    pub fn elements(self) -> usize {
        self.rows * self.stride()
    }

    /// The elements from its first to its last.
    pub fn span(self) -> usize {
        self.elements() - (self.stride() - self.columns)
    }

    /// Its values as they lie on the GPU, with zeros between the rows.
    pub fn padded(self, values: &[f32]) -> Cow<'_, [f32]> {
        if self.span() == values.len() {
            return values.into();
        }
        let mut padded = vec![0.0; self.span()];
        for (padded, row) in padded.chunks_mut(self.stride()).zip(values.chunks(self.columns)) {
            padded[..self.columns].copy_from_slice(row);
        }
        padded.into()
    }

    pub fn unpadded(self, padded: Vec<f32>) -> Vec<f32> {
        if padded.len() == self.rows * self.columns {
            return padded;
        }
        padded.chunks(self.stride()).flat_map(|row| &row[..self.columns]).copied().collect()
    }

    /// At most `count` rows from `first`.
    pub fn part(self, first: usize, count: usize) -> Self {
        let address = self.address + (first * self.stride() * self.format.bytes()) as Address;
        Self { address, rows: count.min(self.rows - first), ..self }
    }
}

/// Sums over the chunks of a matrix's rows, in f32.
pub struct Partials {
    pub block: Block,
    pub chunks: usize,
}

pub struct Matrix {
    pub view: View,
    /// Left by a kernel that had the values at hand; whatever changes them must clear these.
    pub sums: Option<Partials>,
    _block: Block,
}

pub struct Indices {
    pub block: Block,
    /// The host's copy, from which launches are planned.
    pub values: Vec<u32>,
}

impl Indices {
    /// Kernels trust their indices, so a wrong one is caught here.
    pub fn below(&self, limit: usize) -> Result<&Block> {
        let most = self.values.iter().copied().max().unwrap_or(0);
        ensure!((most as usize) < limit, "index {most} lies outside {limit} rows");
        Ok(&self.block)
    }
}

impl Argument for View {
    fn pack(&self, words: &mut Vec<u64>) {
        words.push(self.address);
    }
}

impl Argument for Matrix {
    fn pack(&self, words: &mut Vec<u64>) {
        self.view.pack(words);
    }
}

impl Dropout<'_, Cuda> {
    fn scale(self) -> f32 {
        1.0 / (1.0 - self.rate)
    }

    /// By the test that the kernels make.
    pub(super) fn is_active(self) -> bool {
        self.scale() != 1.0
    }
}

/// `Dropout` of numbers.cuh.
impl Argument for Option<Dropout<'_, Cuda>> {
    fn pack(&self, words: &mut Vec<u64>) {
        let fields =
            |dropout: Dropout<Cuda>| [dropout.keys.block.address, pair(dropout.site, (dropout.rate * 65536.0) as u32)];
        words.extend(self.map_or([0, 0], fields));
        self.map_or(1.0, Dropout::scale).pack(words);
    }
}

impl Cuda {
    pub(super) fn matrix(&self, rows: usize, columns: usize) -> Result<Matrix> {
        self.matrix_in(self.format, rows, columns)
    }

    pub(super) fn matrix_in(&self, format: Format, rows: usize, columns: usize) -> Result<Matrix> {
        let view = View { address: 0, rows, columns, format };
        let block = self.stream.allocate(view.elements() * format.bytes())?;
        Ok(Matrix { view: View { address: block.address, ..view }, sums: None, _block: block })
    }

    pub(super) fn floats(&self, count: usize) -> Result<Block> {
        self.stream.allocate(4 * count)
    }

    pub(super) fn send(&mut self, bytes: &[u8]) -> Result<Block> {
        let block = self.stream.allocate(bytes.len())?;
        self.staging.upload(block.address, bytes)?;
        Ok(block)
    }

    pub(super) fn send_matrix(&mut self, values: &[f32], columns: usize) -> Result<Matrix> {
        let matrix = self.matrix(values.len() / columns, columns)?;
        self.staging.upload(matrix.view.address, &self.format.encode(&matrix.view.padded(values)))?;
        Ok(matrix)
    }

    pub(super) fn fetch(&self, view: View) -> Result<Vec<f32>> {
        let padded = view.format.decode(self.stream.download(view.address, view.elements() * view.format.bytes() / 4)?);
        Ok(view.unpadded(padded))
    }
}
