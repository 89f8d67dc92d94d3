//! Muon's step, a matrix at a time.

use std::sync::Arc;

use anyhow::Result;

use super::Cuda;
use super::driver::Allocation;
use super::format::NumberFormat;
use super::launch::{KernelArguments, THREADS};
use super::matrix::{Dimensions, Matrix};
use super::product::{Plus, Transpose};
use crate::ops::addresses::VECTOR;
use crate::ops::{AdamW, Buffer, Muon, Param};

/// Four blocks, each of which holds the largest matrix or its Gram matrix.
pub type Room = Vec<Arc<Allocation>>;

impl Cuda {
    pub(super) fn room_for_muon(&self) -> Result<Room> {
        let padded = |matrix: &Param| matrix.rows.next_multiple_of(VECTOR) * matrix.columns.next_multiple_of(VECTOR);
        let bytes = self.block_matrices.iter().map(padded).max().unwrap_or(VECTOR) * self.format.bytes();
        (0..4).map(|_| self.stream.allocate(bytes).map(Arc::new)).collect()
    }

    /// Comes after the kernel that plans the update. Of another rank's matrix it only updates the momentum.
    pub(super) fn launch_muon(
        &mut self,
        (step, muon): (&AdamW, Muon),
        matrix: Param,
        is_own: bool,
        room: &Room,
    ) -> Result<()> {
        let (Param { rows, columns, .. }, format) = (matrix, self.format);
        let (side, [a, b, c]) = (rows.min(columns), Muon::COEFFICIENTS);
        let within =
            |block: usize, rows, columns| Matrix::within(&room[block], 0, Dimensions { rows, columns, format });
        let (mut x, mut next) = (within(0, rows, columns)?, within(1, rows, columns)?);
        let (gram, factor) = (within(2, side, side)?, within(3, side, side)?);
        let (gradients, momenta) = (self.stored(Buffer::Gradients, matrix)?, self.stored(Buffer::FirstMoment, matrix)?);
        let (weights, rounded) = (self.stored(Buffer::Weights, matrix)?, self.rounded(matrix)?);

        let (count, blocks) = (x.elements(), x.elements().div_ceil(VECTOR * THREADS).min(THREADS));
        let [kept, rest, epsilon, decay, step_size] =
            [muon.momentum, 1.0 - muon.momentum, Muon::EPSILON, muon.decay(step), muon.step_size(matrix)]
                .map(|x| x as f32);
        let Self { launcher, products, squares, step_state, .. } = self;
        // SAFETY: all three matrices have `count` elements, padding included, and `squares` a value for each block.
        unsafe {
            let arguments: KernelArguments = &[&gradients, &momenta, squares, step_state, &count, &kept, &rest];
            launcher.launch("muon_momentum", [blocks, 1], THREADS, arguments)?;
            launcher.launch_flat("muon_normalize", count, &[&x, &gradients, squares, &blocks, &count, &epsilon])?;
        }
        if !is_own {
            return Ok(());
        }
        // The Gram matrix is that of the shorter side, so a tall matrix is multiplied from the right.
        for _ in 0..Muon::ITERATIONS {
            let (transpose, left, right) =
                if rows > columns { (Transpose::Left, &x, &factor) } else { (Transpose::Right, &factor, &x) };
            products.multiply(transpose, &x, &x, Plus::Nothing, &gram)?;
            products.multiply(Transpose::Neither, &gram, &gram, Plus::Scaled(c, b, &gram), &factor)?;
            products.multiply(Transpose::Neither, left, right, Plus::Scaled(1.0, a, &x), &next)?;
            std::mem::swap(&mut x, &mut next);
        }
        let rounded = (format != NumberFormat::F32).then_some(&rounded);
        let arguments: KernelArguments = &[&weights, &rounded, &x, step_state, &count, &columns, &decay, &step_size];
        // SAFETY: all three matrices have `count` elements, padding included.
        unsafe { launcher.launch_flat("muon_apply", count, arguments) }
    }
}
