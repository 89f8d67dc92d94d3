//! The innermost loop of a matrix product, written once for every instruction set.
//!
//! Operands are read as 32-bit words. A word is one f32, or two bf16 that are neighbours along the
//! summed dimension, so one loop serves both formats.

use bytemuck::Pod;
use half::bf16;

/// The rows of one tile.
pub const TILE_ROWS: usize = 6;

/// The format of activations and of packed operands.
pub trait Element: Pod + Send + Sync {
    const PER_WORD: usize;
    const NAME: &str;

    fn narrow(value: f32) -> Self;
    fn widen(self) -> f32;
    /// The word that starts with `first`; `second` is its neighbour, where a word holds two.
    fn word(first: f32, second: f32) -> u32;
    /// The sum of a word's elements.
    fn total(word: u32) -> f32;
}

impl Element for f32 {
    const PER_WORD: usize = 1;
    const NAME: &str = "f32";

    #[inline(always)]
    fn narrow(value: f32) -> Self {
        value
    }

    #[inline(always)]
    fn widen(self) -> f32 {
        self
    }

    #[inline(always)]
    fn word(first: f32, _: f32) -> u32 {
        first.to_bits()
    }

    #[inline(always)]
    fn total(word: u32) -> f32 {
        f32::from_bits(word)
    }
}

/// Rounds the upper half to nearest even. Unlike `bf16::from_f32` it has no branch, so loops vectorise.
#[inline(always)]
fn rounded(value: f32) -> u32 {
    let bits = value.to_bits();
    bits.wrapping_add(0x7FFF + ((bits >> 16) & 1))
}

impl Element for bf16 {
    const PER_WORD: usize = 2;
    const NAME: &str = "bf16";

    #[inline(always)]
    fn narrow(value: f32) -> Self {
        Self::from_bits((rounded(value) >> 16) as u16)
    }

    #[inline(always)]
    fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }

    #[inline(always)]
    fn word(first: f32, second: f32) -> u32 {
        (rounded(first) >> 16) | (rounded(second) & 0xFFFF_0000)
    }

    #[inline(always)]
    fn total(word: u32) -> f32 {
        f32::from_bits(word << 16) + f32::from_bits(word & 0xFFFF_0000)
    }
}

/// Asks for the cache line at `address`, which may be any.
#[inline(always)]
pub fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it reads nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast())
    }
}

/// One tile's work: `sums[rows, PANEL] (+)= left[rows, words] · right[words, PANEL]`.
#[derive(Clone, Copy)]
pub struct Tile {
    pub left: *const u32,
    pub left_row_step: usize,
    pub left_word_step: usize,
    pub right: *const u32,
    pub words: usize,
    pub sums: *mut f32,
    pub sums_stride: usize,
    pub accumulate: bool,
    /// Memory to bring into the cache meanwhile, `ahead_step` bytes for each word. It is never read.
    pub ahead: *const u8,
    pub ahead_step: usize,
}

/// An instruction set and number format. Those that a CPU may lack are private to [`super::isa`], which hands one
/// out only after finding its instructions; that is what makes the methods here safe to call.
pub trait Kernel: Send + Sync + 'static {
    type Element: Element;
    const NAME: &str;
    /// The columns of one tile.
    const PANEL: usize;
    /// The words of a packed operand that stay in the second-level cache beside everything else.
    const BLOCK_WORDS: usize;

    /// Runs `work` compiled for this instruction set, provided that it is inlined: use [`vectorized`].
    fn with_features<R>(work: impl FnOnce() -> R) -> R;

    /// # Safety
    /// The tile's pointers must be valid for `ROWS` rows, its `words` and `PANEL` columns.
    unsafe fn tile<const ROWS: usize>(tile: &Tile);

    #[inline(always)]
    fn transpose(rows: [&[u32; 8]; 8]) -> [[u32; 8]; 8] {
        std::array::from_fn(|column| std::array::from_fn(|row| rows[row][column]))
    }
}

/// Compiles a block for a kernel's instruction set, so that the plain loops in it are vectorised.
macro_rules! vectorized {
    ($kernel:ty, $work:expr) => {
        <$kernel>::with_features(
            #[inline(always)]
            || $work,
        )
    };
}
pub(super) use vectorized;

/// Defines a kernel from its vector operations; the tile's sums stay in registers throughout.
macro_rules! kernel {
    (
        $kernel:ident, $name:literal, $element:ty, [$($feature:literal)?], $vectors:literal x $lanes:literal,
        cache: $kilobytes:literal, splat: $splat:expr, dot: $dot:expr, $vector:ty
        $(, transpose: $transpose:path)?
    ) => {
        kernel!(@with $kernel, $name, $element, [$($feature)?], $vectors * $lanes, $kilobytes,
            |tile, ROWS| {
                let sums_at = |row: usize| tile.sums.add(row * tile.sums_stride).cast::<[$vector; $vectors]>();
                let mut sums = [[$splat(0.0); $vectors]; ROWS];
                if tile.accumulate {
                    for row in 0..ROWS {
                        sums[row] = sums_at(row).read_unaligned();
                    }
                }
                let (mut left, mut ahead) = (tile.left.cast::<f32>(), tile.ahead);
                let panel = tile.right.cast::<[$vector; $vectors]>();
                for word in 0..tile.words {
                    let right = panel.add(word).read_unaligned();
                    prefetch(ahead);
                    for row in 0..ROWS {
                        let factor = $splat(left.add(row * tile.left_row_step).read());
                        for vector in 0..$vectors {
                            sums[row][vector] = $dot(factor, right[vector], sums[row][vector]);
                        }
                    }
                    left = left.wrapping_add(tile.left_word_step);
                    ahead = ahead.wrapping_add(tile.ahead_step);
                }
                for row in 0..ROWS {
                    sums_at(row).write_unaligned(sums[row]);
                }
            }
            $(, transpose: $transpose)?
        );
    };
    (
        @with $kernel:ident, $name:literal, $element:ty, [$($feature:literal)?], $panel:expr, $kilobytes:literal,
        |$tile:ident, $rows:ident| $body:block $(, transpose: $transpose:path)?
    ) => {
        pub struct $kernel;

        impl Kernel for $kernel {
            type Element = $element;
            const NAME: &str = $name;
            const PANEL: usize = $panel;
            const BLOCK_WORDS: usize = $kilobytes * 256;

            #[inline(always)]
            fn with_features<R>(work: impl FnOnce() -> R) -> R {
                $(#[target_feature(enable = $feature)])?
                unsafe fn call<R>(work: impl FnOnce() -> R) -> R {
                    work()
                }
                // SAFETY: `Isa` found the features before it chose this kernel.
                unsafe { call(work) }
            }

            $(#[target_feature(enable = $feature)])?
            unsafe fn tile<const $rows: usize>($tile: &Tile) {
                // SAFETY: the caller guarantees the pointers, and vectors are plain bits.
                unsafe { $body }
            }

            $(
                #[inline(always)]
                fn transpose(rows: [&[u32; 8]; 8]) -> [[u32; 8]; 8] {
                    // SAFETY: this kernel's features include AVX2.
                    unsafe { $transpose(rows) }
                }
            )?
        }
    };
}

pub(super) use kernel;

#[inline(always)]
fn multiply_add(left: [f32; 4], right: [f32; 4], sums: [f32; 4]) -> [f32; 4] {
    std::array::from_fn(|lane| left[lane] * right[lane] + sums[lane])
}

kernel!(Portable, "portable", f32, [], 4 x 4,
    cache: 192, splat: |value: f32| [value; 4], dot: multiply_add, [f32; 4]);
