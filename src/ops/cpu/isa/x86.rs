//! The kernels that need instructions which an x86-64 CPU may lack. Only the parent module can name them.

use std::arch::x86_64::*;
use std::mem::transmute;

use half::bf16;

use crate::ops::cpu::kernel::{Kernel, Tile, kernel, prefetch};
use crate::ops::cpu::quantized::eight_bit_kernel;

kernel!(Avx2, "AVX2", f32, ["avx2,fma"], 2 x 8,
    cache: 192, splat: _mm256_set1_ps, dot: _mm256_fmadd_ps, __m256,
    transpose: transpose);

kernel!(Avx512, "AVX-512", f32, ["avx512f,avx512bw,avx512dq,avx512vl"], 4 x 16,
    cache: 256, splat: _mm512_set1_ps, dot: _mm512_fmadd_ps, __m512,
    transpose: transpose);

kernel!(Avx512Bf16, "AVX-512", bf16, ["avx512f,avx512bw,avx512dq,avx512vl,avx512bf16"], 4 x 16,
    cache: 256, splat: _mm512_set1_ps, dot: dot_pairs, __m512,
    transpose: transpose);

eight_bit_kernel!(AvxVnni, "AVX-VNNI", ["avx2,fma,avxvnni"], 2 x 8,
    cache: 192, dot: _mm256_dpbusd_avx_epi32, __m256i, transpose: transpose);

eight_bit_kernel!(Avx512Vnni, "VNNI", ["avx512f,avx512bw,avx512dq,avx512vl,avx512vnni"], 4 x 16,
    cache: 256, dot: _mm512_dpbusd_epi32, __m512i, transpose: transpose);

#[inline]
#[target_feature(enable = "avx512f,avx512bf16")]
fn dot_pairs(left: __m512, right: __m512, sums: __m512) -> __m512 {
    // SAFETY: both are 512 plain bits.
    let pairs = |words| unsafe { transmute::<__m512, __m512bh>(words) };
    _mm512_dpbf16_ps(sums, pairs(left), pairs(right))
}

#[inline]
#[target_feature(enable = "avx2")]
fn transpose(rows: [&[u32; 8]; 8]) -> [[u32; 8]; 8] {
    let row = |index: usize| bytemuck::cast::<_, __m256i>(*rows[index]);
    let by_32 = |a, b| (_mm256_unpacklo_epi32(row(a), row(b)), _mm256_unpackhi_epi32(row(a), row(b)));
    let by_64 = |a, b| (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b));
    let by_128 = |a, b| (_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b));
    let ((a0, a1), (a2, a3), (a4, a5), (a6, a7)) = (by_32(0, 1), by_32(2, 3), by_32(4, 5), by_32(6, 7));
    let ((b0, b1), (b2, b3), (b4, b5), (b6, b7)) = (by_64(a0, a2), by_64(a1, a3), by_64(a4, a6), by_64(a5, a7));
    let ((c0, c4), (c1, c5), (c2, c6), (c3, c7)) = (by_128(b0, b4), by_128(b1, b5), by_128(b2, b6), by_128(b3, b7));
    bytemuck::cast([c0, c1, c2, c3, c4, c5, c6, c7])
}
