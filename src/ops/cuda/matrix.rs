//! Activations and indices on the GPU.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Cuda;
use super::driver::{Address, Allocation};
use super::format::NumberFormat;
use super::launch::{Argument, pair};
use super::staging::Staging;
use crate::ops::addresses::VECTOR;
use crate::ops::{Backend, Bounds, Dropout};

/// Each row is padded to a whole number of vectors, with values that mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dimensions {
    pub rows: usize,
    pub columns: usize,
    pub format: NumberFormat,
}

impl Dimensions {
    pub fn stride(self) -> usize {
        self.columns.next_multiple_of(VECTOR)
    }

    /// Padding included.
    pub fn elements(self) -> usize {
        self.rows.strict_mul(self.stride())
    }

    /// The elements from its first to its last.
    pub fn span(self) -> usize {
        self.elements().saturating_sub(self.stride() - self.columns)
    }
}

/// Rows that lie within a block, which they keep alive.
pub struct Matrix {
    block: Arc<Allocation>,
    /// In bytes.
    offset: usize,
    dimensions: Dimensions,
    /// Sums over chunks of its rows, in f32, left by a kernel that had the values at hand. A change must clear them.
    pub sums: Option<Box<Matrix>>,
}

/// The dimensions can be read, and not changed.
impl Deref for Matrix {
    type Target = Dimensions;

    fn deref(&self) -> &Dimensions {
        &self.dimensions
    }
}

impl Matrix {
    /// From element `first` of `block`.
    pub fn within(block: &Arc<Allocation>, first: usize, dimensions: Dimensions) -> Result<Self> {
        let Dimensions { rows, columns, format } = dimensions;
        ensure!(rows.max(columns) < 1 << 30, "{rows} x {columns} is too large for a kernel's indices");
        let offset = first.strict_mul(format.bytes());
        block.part(offset, dimensions.span() * format.bytes())?;
        Ok(Self { block: block.clone(), offset, dimensions, sums: None })
    }

    pub fn address(&self) -> Address {
        self.block.address() + self.offset as Address
    }

    /// Refuses any other shape.
    pub fn shaped(&self, rows: usize, columns: usize) -> Result<&Self> {
        let found = (self.rows, self.columns);
        ensure!(found == (rows, columns), "a matrix is {found:?} where the operation needs {:?}", (rows, columns));
        Ok(self)
    }

    /// At most `count` rows from `first`.
    pub fn part(&self, first: usize, count: usize) -> Result<Self> {
        let dimensions = Dimensions { rows: count.min(self.rows.saturating_sub(first)), ..self.dimensions };
        Self::within(&self.block, self.offset / self.format.bytes() + first * self.stride(), dimensions)
    }

    /// Queues a copy of `values`, with zeros between the rows.
    pub fn write(&self, staging: &mut Staging, values: &[f32]) -> Result<()> {
        assert_eq!(values.len(), self.rows * self.columns);
        let mut padded = Cow::Borrowed(values);
        if self.span() != values.len() {
            padded = vec![0.0; self.span()].into();
            for (padded, row) in padded.to_mut().chunks_mut(self.stride()).zip(values.chunks(self.columns)) {
                padded[..self.columns].copy_from_slice(row);
            }
        }
        staging.upload(&self.block, self.offset, &self.format.encode(&padded))
    }

    pub fn read(&self) -> Result<Vec<f32>> {
        let words = (self.span() * self.format.bytes()).div_ceil(4);
        let padded = self.format.decode(self.block.download(self.offset, words)?);
        if padded.len() == self.rows * self.columns {
            return Ok(padded);
        }
        Ok(padded.chunks(self.stride()).flat_map(|row| &row[..self.columns]).copied().collect())
    }
}

impl Argument for Matrix {
    fn pack(&self, words: &mut Vec<u64>) {
        words.push(self.address());
    }
}

pub struct Indices {
    block: Allocation,
    /// The host's copy, from which launches are planned.
    values: Vec<u32>,
}

impl Indices {
    pub fn values(&self) -> &[u32] {
        &self.values
    }

    /// Refuses any other number of them.
    pub fn counted(&self, count: usize) -> Result<&Self> {
        ensure!(self.values.len() == count, "{} indices are given for {count} rows", self.values.len());
        Ok(self)
    }

    /// The address of `count` of them from `first`, provided that each is below `limit`.
    pub fn part(&self, first: usize, count: usize, limit: usize) -> Result<Address> {
        let address = self.block.part(4 * first, 4 * count)?;
        let most = self.values[first..][..count].iter().copied().max().unwrap_or(0);
        ensure!((most as usize) < limit, "index {most} lies outside {limit} rows");
        Ok(address)
    }

    pub fn below(&self, limit: usize) -> Result<Address> {
        self.part(0, self.values.len(), limit)
    }

    pub fn address(&self) -> Address {
        self.block.address()
    }
}

impl Argument for Indices {
    fn pack(&self, words: &mut Vec<u64>) {
        words.push(self.address());
    }
}

impl Argument for Bounds<Cuda> {
    fn pack(&self, words: &mut Vec<u64>) {
        self.edges().pack(words);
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
            |dropout: Dropout<Cuda>| [dropout.keys.address(), pair(dropout.site, (dropout.rate * 65536.0) as u32)];
        words.extend(self.map_or([0, 0], fields));
        self.map_or(1.0, Dropout::scale).pack(words);
    }
}

impl Cuda {
    pub(super) fn matrix(&self, rows: usize, columns: usize) -> Result<Matrix> {
        self.matrix_in(self.format, rows, columns)
    }

    pub(super) fn matrix_in(&self, format: NumberFormat, rows: usize, columns: usize) -> Result<Matrix> {
        let dimensions = Dimensions { rows, columns, format };
        Matrix::within(&self.stream.allocate(dimensions.elements().strict_mul(format.bytes()))?.into(), 0, dimensions)
    }

    pub(super) fn floats(&self, count: usize) -> Result<Allocation> {
        self.stream.allocate(4 * count)
    }
}

impl Backend for Cuda {
    type Matrix = Matrix;
    type Indices = Indices;

    fn upload(&mut self, values: &[u32]) -> Result<Indices> {
        let block = self.stream.allocate(size_of_val(values))?;
        self.staging.upload(&block, 0, bytemuck::cast_slice(values))?;
        Ok(Indices { block, values: values.to_vec() })
    }

    fn upload_matrix(&mut self, values: &[f32], columns: usize) -> Result<Matrix> {
        let matrix = self.matrix(values.len() / columns, columns)?;
        matrix.write(&mut self.staging, values).map(|()| matrix)
    }

    fn download(&mut self, matrix: &Matrix) -> Result<Vec<f32>> {
        matrix.read()
    }
}
