//! Rotary positions, in place.

use anyhow::{Result, ensure};

use super::Cuda;
use super::launch::{KernelArguments, THREADS};
use super::matrix::{Indices, Matrix};
use crate::ops::Rotary;
use crate::ops::addresses::VECTOR;

impl Cuda {
    /// A `sign` of -1 turns back, which is also the backward pass.
    pub(super) fn turn(
        &mut self,
        mut qkv: Matrix,
        rotary: &Rotary<Self>,
        positions: &Indices,
        sign: f32,
    ) -> Result<Matrix> {
        let (Rotary { depth, table }, width) = (rotary, qkv.columns / 3);
        ensure!(depth.is_multiple_of(2) && width.is_multiple_of(*depth), "{width} columns make no heads of {depth}");
        let positions = positions.counted(qkv.rows)?.below(table.values().len() / depth)?;
        let arguments: KernelArguments = &[&qkv, table, &positions, &width, &qkv.stride(), depth, &sign];
        // SAFETY: each row has a position within the table, and starts with whole heads of twice `width` columns.
        unsafe {
            self.launcher.launch(
                "rotate",
                [qkv.rows, 1],
                width.div_ceil(VECTOR).next_multiple_of(32).min(THREADS),
                arguments,
            )?
        };
        qkv.sums = None;
        Ok(qkv)
    }
}
