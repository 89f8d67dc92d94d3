//! Matrix products: how they are cut into tiles for the cache and into tasks for threads.
//!
//! Each sum is made by one thread in one order, so a result does not depend on the number of threads.

use std::cell::RefCell;
use std::ops::Range;

use rayon::prelude::*;

use super::kernel::{Element, Kernel, TILE_ROWS, Tile, vectorized};
use super::memory::{Aligned, MatrixView};
use super::pack::{self, Panels};

/// The panel width of a transposed left operand: whole tiles, and whole vectors.
pub const BAND: usize = 48;

/// The left operand, `[rows, words]`, wherever its words lie.
#[derive(Clone, Copy)]
pub struct Left<'a> {
    data: &'a [u32],
    rows: usize,
    words: usize,
    band_step: usize,
    row_step: usize,
    word_step: usize,
}

impl<'a> Left<'a> {
    /// Reads a matrix in place. After a row of odd width must come a finite cell.
    pub fn rows<E: Element>(matrix: MatrixView<'a, E>) -> Self {
        let (words, row_step) = (matrix.columns.div_ceil(E::PER_WORD), matrix.stride / E::PER_WORD);
        let data = bytemuck::cast_slice(&matrix.data[..((matrix.rows - 1) * row_step + words) * E::PER_WORD]);
        Self { data, rows: matrix.rows, words, band_step: BAND * row_step, row_step, word_step: 1 }
    }

    pub fn top(self, rows: usize) -> Self {
        Self { rows: rows.min(self.rows), ..self }
    }

    /// The transpose of a matrix that was packed by rows, [`BAND`] wide.
    pub fn transposed(packed: Panels<'a>) -> Self {
        let Panels { data, width, words, columns, panel_step } = packed;
        assert!(width == BAND && panel_step == BAND * words && data.len() >= words * columns.next_multiple_of(BAND));
        Self { data, rows: columns, words, band_step: BAND * words, row_step: 1, word_step: BAND }
    }
}

/// The right operand, `[depth, columns]`.
#[derive(Clone, Copy)]
pub enum Right<'a, S> {
    Rows(MatrixView<'a, S>),
    /// Given as its transpose.
    Columns(MatrixView<'a, S>),
    Packed(Panels<'a>),
}

/// Memory that will be wanted next, fetched a little with each tile so that waiting overlaps with work.
#[derive(Clone, Copy)]
struct Ahead {
    next: *const u8,
    step: usize,
}

/// `sums[rows, right.columns] (+)= left[rows, first_word..] · right` on this thread.
/// A row of `sums` has room for whole panels.
fn tiles<K: Kernel>(
    left: Left,
    rows: Range<usize>,
    first_word: usize,
    right: Panels,
    (sums, accumulate): (&mut [f32], bool),
    ahead: &mut Ahead,
) {
    let panels = right.columns.div_ceil(K::PANEL);
    let (stride, end) = (panels * K::PANEL, (panels - 1) * right.panel_step + right.words * K::PANEL);
    assert!(rows.end <= left.rows && rows.start.is_multiple_of(TILE_ROWS) && first_word + right.words <= left.words);
    assert!(right.width == K::PANEL && right.data.len() >= end && sums.len() >= rows.len() * stride);
    for row in rows.clone().step_by(TILE_ROWS) {
        let corner = row / BAND * left.band_step + row % BAND * left.row_step + first_word * left.word_step;
        for panel in 0..panels {
            let tile = Tile {
                left: left.data[corner..].as_ptr(),
                left_row_step: left.row_step,
                left_word_step: left.word_step,
                right: right.data[panel * right.panel_step..].as_ptr(),
                words: right.words,
                sums: sums[(row - rows.start) * stride + panel * K::PANEL..].as_mut_ptr(),
                sums_stride: stride,
                accumulate,
                ahead: ahead.next,
                ahead_step: ahead.step,
            };
            ahead.next = ahead.next.wrapping_add(ahead.step * right.words);
            // SAFETY: the assertions above and those of `Left`'s constructors keep the tile in bounds.
            unsafe {
                match rows.end - row {
                    1 => K::tile::<1>(&tile),
                    2 => K::tile::<2>(&tile),
                    3 => K::tile::<3>(&tile),
                    4 => K::tile::<4>(&tile),
                    5 => K::tile::<5>(&tile),
                    _ => K::tile::<TILE_ROWS>(&tile),
                }
            }
        }
    }
}

/// A whole small product on this thread. A row of `sums` has room for whole panels.
pub fn serial<K: Kernel>(left: Left, right: Panels, sums: &mut [f32], accumulate: bool) {
    let mut nothing = Ahead { next: right.data.as_ptr().cast(), step: 0 };
    tiles::<K>(left, 0..left.rows, 0, right, (sums, accumulate), &mut nothing);
}

impl<S> Right<'_, S> {
    fn width(&self) -> usize {
        match self {
            Self::Rows(view) => view.columns,
            Self::Columns(view) => view.rows,
            Self::Packed(packed) => packed.columns,
        }
    }

    /// `columns` start at a panel's edge.
    pub fn columns(self, columns: Range<usize>) -> Self {
        match self {
            Self::Rows(view) => Self::Rows(view.part(0..view.rows, columns)),
            Self::Columns(view) => Self::Columns(view.rows(columns)),
            Self::Packed(packed) => Self::Packed(packed.columns(columns)),
        }
    }
}

thread_local! {
    static SCRATCH: RefCell<[Aligned; 3]> = RefCell::default();
}

/// `left · right` on all threads. `finish(row, column, sums)` is given every sum once, a piece of a row
/// at a time, while they are still in the nearest cache; mark it `#[inline(always)]` to have it vectorised.
pub fn parallel<K: Kernel, S: Element>(left: Left, right: Right<S>, finish: impl Fn(usize, usize, &[f32]) + Sync) {
    parallel_by::<K, S>(run::<K, S>, left, right, finish);
}

/// The same by a `product` that may be another kernel's.
pub fn parallel_by<K: Kernel, S>(
    product: Product<S>,
    left: Left,
    right: Right<S>,
    finish: impl Fn(usize, usize, &[f32]) + Sync,
) {
    product(left, right, &|row, column, sums| {
        vectorized!(K, {
            for offset in 0..sums.rows {
                finish(row + offset, column, sums.row(offset));
            }
        });
    });
}

/// `count` things in `parts` ranges that differ by at most `unit`, and start at multiples of it.
pub fn split(count: usize, unit: usize, parts: usize, part: usize) -> Range<usize> {
    let edge = |part: usize| (count.div_ceil(unit) * part / parts * unit).min(count);
    edge(part)..edge(part + 1)
}

type Finish<'a> = &'a (dyn Fn(usize, usize, MatrixView<f32>) + Sync);

pub type Product<S = f32> = fn(Left, Right<S>, Finish);

pub fn run<K: Kernel, S: Element>(left: Left, right: Right<S>, finish: Finish) {
    let columns = right.width();
    let (threads, panels) = (rayon::current_num_threads(), columns.div_ceil(K::PANEL));
    // Only a very deep product is cut along its depth, since its partial sums must then be kept.
    let deepest = if matches!(right, Right::Packed(_)) { left.words } else { 3 * K::BLOCK_WORDS / 2 / K::PANEL };
    let depth_parts = left.words.div_ceil(deepest);
    let widest = (K::BLOCK_WORDS / (left.words.div_ceil(depth_parts) * K::PANEL)).max(1);
    // Tasks differ by columns where they can, so that the right operand is read and packed only once.
    let column_parts = panels.div_ceil(widest).next_multiple_of(threads).min(panels);
    let wanted = if column_parts.is_multiple_of(threads) { 1 } else { (2 * threads).div_ceil(column_parts) };
    let row_parts = wanted.min(left.rows.div_ceil(BAND));

    (0..column_parts * row_parts).into_par_iter().for_each(|task| {
        let rows = split(left.rows, TILE_ROWS, row_parts, task % row_parts);
        let columns = split(columns, K::PANEL, column_parts, task / row_parts);
        let stride = columns.len().next_multiple_of(K::PANEL);
        SCRATCH.with_borrow_mut(|[block, strip, sums]| {
            let kept_rows = if depth_parts > 1 { rows.len() } else { TILE_ROWS };
            let sums = sums.take::<f32>(kept_rows * stride);
            for part in 0..depth_parts {
                let words = split(left.words, 1, depth_parts, part);
                let (block, following) = prepare::<K, S>(right, words.clone(), columns.clone(), block, strip);
                let loops = rows.len().div_ceil(TILE_ROWS) * stride / K::PANEL * words.len();
                let mut ahead = Ahead { next: following.as_ptr(), step: (following.len() / loops).min(64) };
                for row in rows.clone().step_by(TILE_ROWS) {
                    let height = TILE_ROWS.min(rows.end - row);
                    let sums = &mut sums[if depth_parts > 1 { (row - rows.start) * stride } else { 0 }..];
                    tiles::<K>(left, row..row + height, words.start, block, (sums, part > 0), &mut ahead);
                    if part + 1 == depth_parts {
                        let sums = MatrixView { data: sums, rows: height, columns: columns.len(), stride };
                        finish(row, columns.start, sums);
                    }
                }
            }
        });
    });
}

/// One block of the right operand, packed; and where it is contiguous, the memory of the block after it.
fn prepare<'a, K: Kernel, S: Element>(
    right: Right<'a, S>,
    words: Range<usize>,
    columns: Range<usize>,
    block: &'a mut Aligned,
    strip: &mut Aligned,
) -> (Panels<'a>, &'a [u8]) {
    fn after<T: bytemuck::Pod>(data: &[T], used: usize) -> &[u8] {
        bytemuck::cast_slice(&data[used.min(data.len())..(2 * used).min(data.len())])
    }
    let depth = |whole: usize| words.start * K::Element::PER_WORD..(words.end * K::Element::PER_WORD).min(whole);
    let size = words.len() * columns.len().next_multiple_of(K::PANEL);
    match right {
        Right::Rows(view) => {
            let packed = pack::by_rows::<K, S>(view.part(depth(view.rows), columns), K::PANEL, block.take(size));
            (packed, after(packed.data, 0))
        }
        Right::Columns(view) => {
            let source = view.part(columns, depth(view.columns));
            let used = if source.columns == view.columns { source.rows * source.stride } else { 0 };
            (pack::by_columns::<K, S>(source, strip, block.take(size)), after(source.data, used))
        }
        Right::Packed(packed) => {
            let part = packed.columns(columns);
            (part, after(part.data, size))
        }
    }
}
