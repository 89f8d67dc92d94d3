//! Matrices, views of them, and the memory under them.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use bytemuck::Pod;
use memmap2::MmapMut;
use rayon::prelude::*;

use super::kernel::{TILE_ROWS, prefetch};

const LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Memory that starts on a cache line, grows on demand, and holds whatever its last user left.
#[derive(Default)]
pub struct Aligned {
    bytes: Vec<u8>,
    start: usize,
    size: usize,
}

impl Aligned {
    /// Huge pages spare the address translation of a product that reads down a large matrix's columns.
    fn new(size: usize) -> Self {
        let unit = if size >= HUGE_PAGE { HUGE_PAGE } else { LINE };
        let mut bytes = vec![0; size + unit];
        let start = bytes.as_ptr().align_offset(unit);
        #[cfg(target_os = "linux")]
        if unit == HUGE_PAGE {
            // SAFETY: it is a hint about pages that lie within `bytes`.
            unsafe { libc::madvise(bytes[start..].as_mut_ptr().cast(), size / unit * unit, libc::MADV_HUGEPAGE) };
        }
        Self { bytes, start, size }
    }

    #[inline(always)]
    pub fn take<T: Pod>(&mut self, count: usize) -> &mut [T] {
        let size = count.strict_mul(size_of::<T>());
        if size > self.size || self.size == 0 {
            *self = Self::new(size.max(1).next_multiple_of(LINE));
        }
        bytemuck::cast_slice_mut(&mut self.bytes[self.start..][..size])
    }

    #[inline(always)]
    pub fn all<T: Pod>(&self) -> &[T] {
        bytemuck::try_cast_slice(&self.bytes[self.start..][..self.size]).unwrap_or_default()
    }
}

/// Asks for the cells that lie a tile below `cells`, which a product comes to next.
#[inline(always)]
pub fn fetch_below<T>(cells: &[T], stride: usize) {
    let below = cells.as_ptr().wrapping_add(TILE_ROWS * stride).cast::<u8>();
    (0..size_of_val(cells)).step_by(LINE).for_each(|byte| prefetch(below.wrapping_add(byte)));
}

/// On all threads.
pub fn copy(to: &mut [f32], from: &[f32]) {
    const PIECE: usize = 1 << 16;
    to.par_chunks_mut(PIECE).zip(from.par_chunks(PIECE)).for_each(|(to, from)| to.copy_from_slice(from));
}

/// A flat buffer of zeros.
pub struct Flat {
    pages: MmapMut,
    size: usize,
}

impl Flat {
    /// Pages before `dense` cost nothing until they are written. From there on all will be used, so they are huge ones.
    pub fn new(size: usize, dense: usize) -> Result<Self> {
        let pages = MmapMut::map_anon(size.max(1) * 4)
            .with_context(|| format!("not enough memory for {} MB of parameters", size / 250_000))?;
        #[cfg(target_os = "linux")]
        if dense < size {
            // Only a hint: a kernel without huge pages refuses it.
            pages.advise_range(memmap2::Advice::HugePage, dense * 4, (size - dense) * 4).ok();
        }
        Ok(Self { pages, size })
    }

    /// Takes the pages from `dense` on now, on all threads: too little memory then shows before training,
    /// and the first step is as fast as any.
    pub fn prefaulted(mut self, dense: usize) -> Self {
        let start = dense.min(self.size);
        self[start..].par_chunks_mut(1 << 19).for_each(|huge_page| {
            huge_page.iter_mut().step_by(1024).for_each(|value| *value = 0.0);
        });
        self
    }
}

impl Deref for Flat {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.pages)[..self.size]
    }
}

impl DerefMut for Flat {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(&mut self.pages)[..self.size]
    }
}

/// A rectangle of a row-major matrix.
#[derive(Clone, Copy)]
pub struct MatrixView<'a, T> {
    pub data: &'a [T],
    pub rows: usize,
    pub columns: usize,
    pub stride: usize,
}

impl<'a, T> MatrixView<'a, T> {
    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [T] {
        &self.data[row * self.stride..][..self.columns]
    }

    pub fn part(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        let data = &self.data[rows.start * self.stride + columns.start..];
        Self { data, rows: rows.len(), columns: columns.len(), stride: self.stride }
    }

    pub fn rows(&self, rows: Range<usize>) -> Self {
        self.part(rows, 0..self.columns)
    }
}

/// A matrix that several threads write, each to rectangles of its own. Cells with different coordinates never alias.
pub struct SharedMatrix<'a, T> {
    data: *mut T,
    size: usize,
    stride: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the only access is `cells`, whose callers keep threads apart.
unsafe impl<T: Send> Sync for SharedMatrix<'_, T> {}

impl<'a, T> SharedMatrix<'a, T> {
    pub fn new(data: &'a mut [T], stride: usize) -> Self {
        Self { data: data.as_mut_ptr(), size: data.len(), stride, borrow: PhantomData }
    }

    /// # Safety
    /// Nothing else may use these cells while the slice lives.
    #[inline(always)]
    pub unsafe fn cells(&self, row: usize, column: usize, count: usize) -> &'a mut [T] {
        let start = row * self.stride + column;
        assert!(column + count <= self.stride && start + count <= self.size);
        // SAFETY: in bounds by the assertion, and exclusive by the caller's contract.
        unsafe { std::slice::from_raw_parts_mut(self.data.add(start), count) }
    }

    /// [`SharedMatrix::cells`], for a piece of a product.
    ///
    /// # Safety
    /// The same.
    #[inline(always)]
    pub unsafe fn piece(&self, row: usize, column: usize, count: usize) -> &'a mut [T] {
        // SAFETY: the caller's promise.
        let cells = unsafe { self.cells(row, column, count) };
        fetch_below(cells, self.stride);
        cells
    }
}

/// Memory of dropped matrices, by their width. A step asks for the same widths as the last one,
/// so it allocates nothing and faults in no page.
#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<HashMap<usize, Vec<Aligned>>>>);

impl Pool {
    /// A matrix with stale contents.
    pub fn matrix<T: Pod>(&self, rows: usize, columns: usize) -> Matrix<T> {
        // Rows a multiple of 512 bytes apart would crowd into a few sets of the first-level cache.
        let bytes = columns.strict_mul(size_of::<T>()).next_multiple_of(64);
        let stride = (if bytes.is_multiple_of(512) { bytes + 64 } else { bytes }) / size_of::<T>();
        // Products compute raw offsets from the shape, so it must not wrap.
        let cells = rows.strict_mul(stride);
        let mut pool = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = pool.entry(columns).or_default();
        // The smallest that fits, and of those the last dropped, which may still be in the cache.
        let misfit = |&index: &usize| {
            let size = spare[index].all::<T>().len();
            (size < cells, size.abs_diff(cells))
        };
        let mut memory = (0..spare.len()).rev().min_by_key(misfit).map(|index| spare.remove(index)).unwrap_or_default();
        memory.take::<T>(rows.next_multiple_of(64) * stride);
        Matrix { memory, rows, columns, stride, pool: self.clone(), element: PhantomData }
    }
}

/// The cells between rows are never written and stay zero: a row of odd width ends in a whole word.
pub struct Matrix<T> {
    memory: Aligned,
    pub rows: usize,
    pub columns: usize,
    stride: usize,
    pool: Pool,
    element: PhantomData<T>,
}

impl<T: Pod + Send> Matrix<T> {
    pub fn view(&self) -> MatrixView<'_, T> {
        MatrixView { data: self.memory.all(), rows: self.rows, columns: self.columns, stride: self.stride }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        self.view().row(row)
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.memory.take(self.rows * self.stride)[row * self.stride..][..self.columns]
    }

    pub fn shared(&mut self) -> SharedMatrix<'_, T> {
        SharedMatrix::new(self.memory.take(self.rows * self.stride), self.stride)
    }

    /// Every row, to be divided among threads.
    pub fn row_slices(&mut self) -> Vec<&mut [T]> {
        self.memory.take(self.rows * self.stride).chunks_mut(self.stride).map(|row| &mut row[..self.columns]).collect()
    }

    /// Each row with its index, in parallel.
    pub fn rows_mut(&mut self) -> impl IndexedParallelIterator<Item = (usize, &mut [T])> {
        let (columns, worth_a_thread) = (self.columns, (8192 / self.columns).max(1));
        let rows = self.memory.take(self.rows * self.stride).par_chunks_mut(self.stride);
        rows.map(move |row| &mut row[..columns]).enumerate().with_min_len(worth_a_thread)
    }
}

impl<T> Drop for Matrix<T> {
    fn drop(&mut self) {
        let mut pool = self.pool.0.lock().unwrap_or_else(PoisonError::into_inner);
        pool.entry(self.columns).or_default().push(std::mem::take(&mut self.memory));
    }
}
