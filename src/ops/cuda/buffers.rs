//! Parameters in the flat buffers, as the matrices that kernels and products take.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::Cuda;
use super::driver::Allocation;
use super::format::NumberFormat;
use super::matrix::{Dimensions, Matrix};
use crate::ops::addresses::VECTOR;
use crate::ops::{Buffer, Param};

impl Cuda {
    pub(super) fn buffer(&self, buffer: Buffer) -> Result<&Arc<Allocation>> {
        self.buffers.get(buffer as usize).context("the model was not loaded for training")
    }

    pub(super) fn view(
        &self,
        block: &Arc<Allocation>,
        param @ Param { rows, columns, .. }: Param,
        format: NumberFormat,
    ) -> Result<Matrix> {
        Matrix::within(block, self.addresses.offset(param)?, Dimensions { rows, columns, format })
    }

    /// For a kernel that reads one element at a time.
    pub(super) fn stored_anywhere(&self, buffer: Buffer, param: Param) -> Result<Matrix> {
        self.view(self.buffer(buffer)?, param, NumberFormat::F32)
    }

    /// For a kernel that reads whole vectors.
    pub(super) fn stored(&self, buffer: Buffer, param: Param) -> Result<Matrix> {
        ensure!(self.addresses.offset(param)?.is_multiple_of(VECTOR), "{param:?} is not aligned for a GPU");
        self.stored_anywhere(buffer, param)
    }

    /// A layer's bias in f32, or zeros.
    pub(super) fn bias_or_zeros(&mut self, bias: Option<Param>, width: usize) -> Result<Matrix> {
        let Some(bias) = bias else {
            let zeros = self.matrix_in(NumberFormat::F32, 1, width)?;
            return zeros.write(&mut self.staging, &vec![0.0; width]).map(|()| zeros);
        };
        self.stored_anywhere(Buffer::Weights, bias)
    }

    /// The weights as products read them.
    pub(super) fn rounded(&self, param: Param) -> Result<Matrix> {
        let master = self.stored(Buffer::Weights, param)?;
        self.rounded.as_ref().map_or(Ok(master), |block| self.view(block, param, self.format))
    }
}
