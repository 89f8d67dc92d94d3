//! Rearranges an operand into the panels that a kernel reads straight through.

use std::ops::Range;

use super::kernel::{Element, Kernel, prefetch, vectorized};
use super::memory::{Aligned, MatrixView};

/// Columns are handled this many at a time; every panel width is a multiple of it.
const LANES: usize = 16;
const ROWS_AHEAD: usize = 16;

/// A `[depth, columns]` operand as `[panel][word][width]`, padded with zeros.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    pub data: &'a [u32],
    pub width: usize,
    pub words: usize,
    pub columns: usize,
    /// From one panel to the next.
    pub panel_step: usize,
}

impl<'a> Panels<'a> {
    pub fn new(data: &'a [u32], width: usize, words: usize, columns: usize) -> Self {
        Self { data, width, words, columns, panel_step: words * width }
    }

    /// `columns` start at a panel's edge.
    pub fn columns(self, columns: Range<usize>) -> Self {
        assert!(columns.start.is_multiple_of(self.width) && columns.end <= self.columns);
        Self { data: &self.data[columns.start / self.width * self.panel_step..], columns: columns.len(), ..self }
    }

    /// `rows` start at a word's edge.
    pub fn rows<K: Kernel>(self, rows: Range<usize>) -> Self {
        assert!(rows.start.is_multiple_of(K::Element::PER_WORD) && words::<K>(rows.end) <= self.words);
        Self { data: &self.data[words::<K>(rows.start) * self.width..], words: words::<K>(rows.len()), ..self }
    }
}

pub fn words<K: Kernel>(depth: usize) -> usize {
    depth.div_ceil(K::Element::PER_WORD)
}

/// The words that an operand takes up when packed.
pub fn packed_size<K: Kernel>(depth: usize, columns: usize, width: usize) -> usize {
    words::<K>(depth) * columns.next_multiple_of(width)
}

/// Packs `source[depth, columns]`.
pub fn by_rows<'a, K: Kernel, S: Element>(source: MatrixView<S>, width: usize, out: &'a mut [u32]) -> Panels<'a> {
    let (words, columns) = (words::<K>(source.rows), source.columns);
    vectorized!(K, {
        for word in 0..words {
            let row = word * K::Element::PER_WORD;
            let last = row + K::Element::PER_WORD - 1;
            let (first, second) = (source.row(row), source.row(last.min(source.rows - 1)));
            // The pieces of rows are short and far apart, which the CPU does not prefetch.
            for piece in [first, second] {
                let later = piece.as_ptr().wrapping_add(ROWS_AHEAD * source.stride).cast::<u8>();
                (0..size_of_val(piece)).step_by(64).for_each(|byte| prefetch(later.wrapping_add(byte)));
            }
            // An odd depth leaves the last word half empty.
            let keep = if last < source.rows { u32::MAX } else { 0xFFFF };
            for (panel, start) in (0..columns).step_by(width).enumerate() {
                let count = width.min(columns - start);
                let (line, padding) = out[(panel * words + word) * width..][..width].split_at_mut(count);
                interleave::<K::Element, S>(&first[start..][..count], &second[start..][..count], keep, line);
                if count < width {
                    padding.fill(0);
                }
            }
        }
    });
    Panels::new(out, width, words, columns)
}

#[inline(always)]
fn interleave<E: Element, S: Element>(first: &[S], second: &[S], keep: u32, out: &mut [u32]) {
    let whole = out.len() / LANES * LANES;
    for start in (0..whole).step_by(LANES) {
        let (first, second): ([S; LANES], [S; LANES]) = (lanes(first, start), lanes(second, start));
        let mut line = [0; LANES];
        for lane in 0..LANES {
            line[lane] = E::word(first[lane].widen(), second[lane].widen()) & keep;
        }
        out[start..start + LANES].copy_from_slice(&line);
    }
    for index in whole..out.len() {
        out[index] = E::word(first[index].widen(), second[index].widen()) & keep;
    }
}

#[inline(always)]
fn lanes<T: Copy, const N: usize>(values: &[T], start: usize) -> [T; N] {
    *values[start..].first_chunk().expect("a whole chunk")
}

/// Packs the transpose of `source[columns, depth]`.
pub fn by_columns<'a, K: Kernel, S: Element>(
    source: MatrixView<S>,
    strip: &mut Aligned,
    out: &'a mut [u32],
) -> Panels<'a> {
    let (words, columns, width) = (words::<K>(source.columns), source.rows, K::PANEL);
    let stride = words.next_multiple_of(LANES) + LANES;
    let strip = strip.take::<u32>(LANES * stride);
    vectorized!(K, {
        for start in (0..columns.next_multiple_of(width)).step_by(LANES) {
            for (lane, line) in strip.chunks_exact_mut(stride).enumerate() {
                if start + lane < columns {
                    line[words - 1] = 0;
                    let line: &mut [K::Element] = bytemuck::cast_slice_mut(line);
                    for (cell, value) in line.iter_mut().zip(source.row(start + lane)) {
                        *cell = K::Element::narrow(value.widen());
                    }
                } else {
                    line[..words].fill(0);
                }
            }
            let panel = &mut out[start / width * words * width..][..words * width];
            for (block, lines) in panel.chunks_mut(8 * width).enumerate() {
                for lane in [0, 8] {
                    let row =
                        |index: usize| strip[(lane + index) * stride + block * 8..].first_chunk().expect("padded");
                    let turned = K::transpose([row(0), row(1), row(2), row(3), row(4), row(5), row(6), row(7)]);
                    for (word, turned) in turned.iter().enumerate() {
                        let at = word * width + start % width + lane;
                        if let Some(cells) = lines.get_mut(at..at + 8) {
                            cells.copy_from_slice(turned);
                        }
                    }
                }
            }
        }
    });
    Panels::new(out, width, words, columns)
}

/// [`by_rows`] into as much of `memory` as it takes.
pub fn rows_in<'a, K: Kernel>(source: MatrixView<impl Element>, width: usize, memory: &'a mut Aligned) -> Panels<'a> {
    by_rows::<K, _>(source, width, memory.take(packed_size::<K>(source.rows, source.columns, width)))
}

/// [`by_columns`] into as much of `memory` as it takes.
pub fn columns_in<'a, K: Kernel>(
    source: MatrixView<impl Element>,
    strip: &mut Aligned,
    memory: &'a mut Aligned,
) -> Panels<'a> {
    by_columns::<K, _>(source, strip, memory.take(packed_size::<K>(source.columns, source.rows, K::PANEL)))
}
