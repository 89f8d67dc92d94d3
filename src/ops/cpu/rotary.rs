//! Rotary positions, in place.

use rayon::prelude::*;

use super::Cpu;
use super::kernel::{Element, Kernel, vectorized};
use super::memory::Matrix;
use crate::ops::Rotary;

impl<K: Kernel> Rotary<Cpu<K>> {
    /// A `sign` of -1 turns back, which is also the backward pass.
    pub(super) fn turn(&self, mut qkv: Matrix<K::Element>, positions: &[u32], sign: f32) -> Matrix<K::Element> {
        let (depth, turned) = (self.depth, qkv.columns / 3 * 2);
        let table: &[f32] = bytemuck::cast_slice(&self.table);
        qkv.rows_mut().for_each(|(row, values)| {
            let (cosines, sines) = table[positions[row] as usize * depth..][..depth].split_at(depth / 2);
            vectorized!(K, {
                for head in values[..turned].chunks_exact_mut(depth) {
                    let (firsts, seconds) = head.split_at_mut(depth / 2);
                    turn_pairs(firsts, seconds, cosines, sines, sign);
                }
            });
        });
        qkv
    }
}

/// In pieces of a fixed length where they fit: the compiler's own vector loop needs more than a head has.
#[inline(always)]
fn turn_pairs<E: Element>(firsts: &mut [E], seconds: &mut [E], cosines: &[f32], sines: &[f32], sign: f32) {
    const LANES: usize = 16;
    let turn = |x: E, y: E, cosine: f32, sine: f32| {
        let (x, y, sine) = (x.widen(), y.widen(), sine * sign);
        (E::narrow(x.mul_add(cosine, -y * sine)), E::narrow(y.mul_add(cosine, x * sine)))
    };
    let whole = firsts.len() / LANES * LANES;
    let cells = firsts.as_chunks_mut::<LANES>().0.iter_mut().zip(seconds.as_chunks_mut::<LANES>().0);
    for ((xs, ys), (cosines, sines)) in
        cells.zip(cosines.as_chunks::<LANES>().0.iter().zip(sines.as_chunks::<LANES>().0))
    {
        let (mut new_xs, mut new_ys) = (*xs, *ys);
        for lane in 0..LANES {
            (new_xs[lane], new_ys[lane]) = turn(new_xs[lane], new_ys[lane], cosines[lane], sines[lane]);
        }
        (*xs, *ys) = (new_xs, new_ys);
    }
    for pair in whole..firsts.len() {
        (firsts[pair], seconds[pair]) = turn(firsts[pair], seconds[pair], cosines[pair], sines[pair]);
    }
}
