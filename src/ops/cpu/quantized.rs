//! Products in eight bits, for inference.
//!
//! A row is cut into blocks, each with a scale of its own, so that the few huge features of a trained encoder coarsen
//! only their own block. A block is stored as words: an offset, the scale, and then four values to a word. Both
//! operands have that form, so they are tiled and packed like any others, and only the innermost loop differs.

use rayon::prelude::*;

use super::kernel::{Element, Kernel, Tile, prefetch, vectorized};
use super::math;
use super::memory::{Aligned, Matrix, MatrixView, Pool};
use super::pack;

/// The words before a block's values.
pub const HEADER: usize = 2;
/// The most words of values in a block.
pub const BLOCK: usize = 64;

/// The words that a row of `depth` values takes up.
pub fn words(depth: usize) -> usize {
    depth.div_ceil(4) + HEADER * depth.div_ceil(4 * BLOCK)
}

/// VNNI multiplies unsigned bytes by signed ones. So activations are stored 128 higher, and a block of weights has
/// the offset that takes this back.
#[derive(Clone, Copy, PartialEq)]
enum Operand {
    Activations,
    Weights,
}

#[inline(always)]
fn quantize<E: Element>(values: &[E], operand: Operand, out: &mut [f32]) {
    let shift = if operand == Operand::Activations { 128.0 } else { 0.0 };
    for (values, out) in values.chunks(4 * BLOCK).zip(out.chunks_mut(HEADER + BLOCK)) {
        let (header, words) = out.split_at_mut(HEADER);
        let scale = (math::max_magnitude(values) / 127.0).max(f32::MIN_POSITIVE);
        words[words.len() - 1] = 0.0;
        let (bytes, factor): (&mut [i8], _) = (bytemuck::cast_slice_mut(words), scale.recip());
        for (byte, value) in bytes.iter_mut().zip(values) {
            *byte = value.widen().mul_add(factor, math::ROUNDER + shift).to_bits() as i8;
        }
        let total: i32 = if operand == Operand::Weights { bytes.iter().map(|&byte| i32::from(byte)).sum() } else { 0 };
        header.copy_from_slice(&[f32::from_bits((-128 * total).cast_unsigned()), scale]);
    }
}

/// Activations as a left operand, whose cells are words whatever their type says.
pub fn activations<K: Kernel>(input: MatrixView<K::Element>, pool: &Pool) -> Matrix<f32> {
    let mut out = pool.matrix(input.rows, words(input.columns));
    out.rows_mut().for_each(|(row, out)| vectorized!(K, quantize(input.row(row), Operand::Activations, out)));
    out
}

/// Packs some rows of weights as one panel of the kernel `Q`.
fn panel<Q: Kernel>(weights: MatrixView<f32>, [rows, strip]: &mut [Aligned; 2], out: &mut [u32]) {
    let words = words(weights.columns);
    let rows = rows.take(weights.rows * words);
    vectorized!(Q, {
        for (row, out) in rows.chunks_mut(words).enumerate() {
            quantize(weights.row(row), Operand::Weights, out);
        }
    });
    pack::by_columns::<Q, f32>(
        MatrixView { data: rows, rows: weights.rows, columns: words, stride: words },
        strip,
        out,
    );
}

/// A kernel of eight bits, chosen at run time.
#[derive(Clone, Copy)]
pub struct EightBits {
    pub name: &'static str,
    pub panel_width: usize,
    panel: fn(MatrixView<f32>, &mut [Aligned; 2], &mut [u32]),
    pub product: super::product::Product,
}

impl EightBits {
    pub fn of<Q: Kernel>() -> Self {
        Self { name: Q::NAME, panel_width: Q::PANEL, panel: panel::<Q>, product: super::product::run::<Q, f32> }
    }

    /// Weights as a right operand.
    pub fn pack(&self, weights: MatrixView<f32>) -> Aligned {
        let (mut packed, width, words) = (Aligned::default(), self.panel_width, words(weights.columns));
        let panels = packed.take(words * weights.rows.next_multiple_of(width)).par_chunks_mut(words * width);
        panels.enumerate().for_each_init(Default::default, |scratch, (panel, out)| {
            (self.panel)(weights.rows(panel * width..weights.rows.min((panel + 1) * width)), scratch, out);
        });
        packed
    }
}

/// Defines a kernel from a vector of i32, and the operation that adds four products of bytes to each of its lanes.
macro_rules! eight_bit_kernel {
    (
        $kernel:ident, $name:literal, [$($feature:literal)?], $vectors:literal x $lanes:literal,
        cache: $kilobytes:literal, dot: $dot:expr, $vector:ty $(, transpose: $transpose:path)?
    ) => {
        $crate::ops::cpu::kernel::kernel!(@with $kernel, $name, f32, [$($feature)?], $vectors * $lanes, $kilobytes,
            |tile, ROWS| {
                use $crate::ops::cpu::quantized::{BLOCK, HEADER};
                let panel = tile.right.cast::<[$vector; $vectors]>();
                let mut ahead = tile.ahead;
                for start in (0..tile.words).step_by(HEADER + BLOCK) {
                    let left = |row: usize, word: usize| tile.left.add(row * tile.left_row_step + word).read();
                    let mut sums = [panel.add(start).read_unaligned(); ROWS];
                    for word in start + HEADER..tile.words.min(start + HEADER + BLOCK) {
                        let right = panel.add(word).read_unaligned();
                        prefetch(ahead);
                        for row in 0..ROWS {
                            let bytes: $vector = std::mem::transmute_copy(&[left(row, word); $lanes]);
                            for vector in 0..$vectors {
                                sums[row][vector] = $dot(sums[row][vector], bytes, right[vector]);
                            }
                        }
                        ahead = ahead.wrapping_add(tile.ahead_step);
                    }
                    for row in 0..ROWS {
                        let scale = f32::from_bits(left(row, start + 1));
                        for vector in 0..$vectors {
                            let scales = panel.add(start + 1).cast::<[f32; $lanes]>().add(vector).read_unaligned();
                            let out = tile.sums.add(row * tile.sums_stride).cast::<[f32; $lanes]>().add(vector);
                            let mut totals = if start > 0 { out.read_unaligned() } else { [0.0; $lanes] };
                            let own: [i32; $lanes] = std::mem::transmute_copy(&sums[row][vector]);
                            for lane in 0..$lanes {
                                totals[lane] += own[lane] as f32 * scales[lane] * scale;
                            }
                            out.write_unaligned(totals);
                        }
                    }
                }
            }
            $(, transpose: $transpose)?
        );
    };
}
#[cfg(target_arch = "x86_64")]
pub(super) use eight_bit_kernel;

#[inline(always)]
fn dot_bytes(mut sums: [i32; 4], unsigned: [i32; 4], signed: [i32; 4]) -> [i32; 4] {
    for lane in 0..4 {
        for byte in 0..4 {
            sums[lane] += (unsigned[lane] >> (8 * byte) & 0xFF) * (signed[lane] << (24 - 8 * byte) >> 24);
        }
    }
    sums
}

eight_bit_kernel!(PortableBytes, "portable", [], 4 x 4, cache: 192, dot: dot_bytes, [i32; 4]);
