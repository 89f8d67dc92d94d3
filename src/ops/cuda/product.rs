//! Matrix products through cuBLASLt, summed in f32.
//!
//! cuBLAS reads matrices by columns, so it sees each of ours transposed, and is asked for `outᵀ = rightᵀ · leftᵀ`.

use std::ffi::c_void;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use cudarc::cublaslt::result::{self as lt, CublasError};
use cudarc::cublaslt::sys::{
    self, cublasLtMatmulDescAttributes_t as Setting, cublasLtMatmulPreferenceAttributes_t as Preference, cublasStatus_t,
};
use foldhash::HashMap;

use super::driver::{Address, Allocation, Stream, enter};
use super::format::NumberFormat;
use super::matrix::{Dimensions, Matrix};
use crate::ops::OutOfMemory;

/// What NVIDIA advises for Hopper.
const WORKSPACE: usize = 32 << 20;
/// All that rows and parameters are sure of. Promising no more lets one plan serve any address.
const ALIGNMENT: u32 = 16;
/// Batches of sentences come in ever new sizes.
const MOST_PLANS: usize = 1 << 15;

/// The three products of a linear layer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Transpose {
    /// `left · rightᵀ`
    Right,
    /// `left · right`
    Neither,
    /// `leftᵀ · right`
    Left,
}

#[derive(Clone, Copy)]
pub enum Plus<'a> {
    Nothing,
    /// A row, in the format of the output.
    Bias(&'a Matrix),
    /// A matrix like the output, or the output itself.
    Matrix(&'a Matrix),
    /// The same, with a factor for the product and one for the matrix.
    Scaled(f32, f32, &'a Matrix),
}

/// All that the choice of an algorithm depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PlanKey {
    transpose: Transpose,
    has_bias: bool,
    /// Of the right operand, the left and the output.
    shapes: [Dimensions; 3],
}

/// One of cuBLAS's objects, with the function that destroys it.
struct Owned<T>(*mut T, unsafe fn(*mut T) -> Result<(), CublasError>);

// SAFETY: cuBLAS ties none of its objects to a thread.
unsafe impl<T> Send for Owned<T> {}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: it is live until now.
        unsafe { self.1(self.0) }.ok();
    }
}

struct MatmulPlan {
    operation: Owned<sys::cublasLtMatmulDescOpaque_t>,
    layouts: [Owned<sys::cublasLtMatrixLayoutOpaque_t>; 3],
    algorithm: sys::cublasLtMatmulAlgo_t,
}

fn set<T>(operation: &Owned<sys::cublasLtMatmulDescOpaque_t>, setting: Setting, value: T) -> Result<(), CublasError> {
    // SAFETY: cuBLAS copies the value, and refuses one of the wrong size.
    unsafe { lt::set_matmul_desc_attribute(operation.0, setting, (&raw const value).cast(), size_of::<T>()) }
}

fn prefer<T>(
    preferences: &Owned<sys::cublasLtMatmulPreferenceOpaque_t>,
    name: Preference,
    value: T,
) -> Result<(), CublasError> {
    // SAFETY: as in `set`.
    unsafe { lt::set_matmul_pref_attribute(preferences.0, name, (&raw const value).cast(), size_of::<T>()) }
}

fn explain(CublasError(status): CublasError) -> anyhow::Error {
    match status {
        cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED => OutOfMemory.into(),
        _ => anyhow!("cuBLAS failed ({status:?})"),
    }
}

pub struct Products {
    plans: HashMap<PlanKey, MatmulPlan>,
    preferences: Owned<sys::cublasLtMatmulPreferenceOpaque_t>,
    handle: Owned<sys::cublasLtContext>,
    workspace: Allocation,
    stream: Arc<Stream>,
}

impl Products {
    pub fn new(stream: &Arc<Stream>) -> Result<Self> {
        enter()?;
        let handle = Owned(lt::create_handle().map_err(explain)?, lt::destroy_handle);
        let preferences = Owned(lt::create_matmul_pref().map_err(explain)?, lt::destroy_matmul_pref);
        prefer(&preferences, Preference::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, WORKSPACE as u64)
            .map_err(explain)?;
        // The other ways to join the parts of a split sum round each part to the output's format.
        let in_f32 = sys::cublasLtReductionScheme_t::CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE as u32;
        for (name, value) in [
            (Preference::CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, in_f32),
            (Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, ALIGNMENT),
            (Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, ALIGNMENT),
            (Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, ALIGNMENT),
            (Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, ALIGNMENT),
        ] {
            prefer(&preferences, name, value).map_err(explain)?;
        }
        let workspace = stream.allocate(WORKSPACE)?;
        Ok(Self { plans: HashMap::default(), preferences, handle, workspace, stream: stream.clone() })
    }

    fn plan(&self, key: &PlanKey) -> Result<MatmulPlan, CublasError> {
        let operation =
            lt::create_matmul_desc(sys::cublasComputeType_t::CUBLAS_COMPUTE_32F, NumberFormat::F32.data_type())?;
        let operation = Owned(operation, lt::destroy_matmul_desc);
        // CUBLAS_OP_N is 0, and CUBLAS_OP_T is 1.
        set(&operation, Setting::CUBLASLT_MATMUL_DESC_TRANSA, i32::from(key.transpose == Transpose::Right))?;
        set(&operation, Setting::CUBLASLT_MATMUL_DESC_TRANSB, i32::from(key.transpose == Transpose::Left))?;
        if key.has_bias {
            set(&operation, Setting::CUBLASLT_MATMUL_DESC_EPILOGUE, sys::cublasLtEpilogue_t::CUBLASLT_EPILOGUE_BIAS)?;
            // The choice reads only this pointer's alignment.
            let barely_aligned = self.workspace.address() + Address::from(ALIGNMENT);
            set(&operation, Setting::CUBLASLT_MATMUL_DESC_BIAS_POINTER, barely_aligned)?;
        }
        let [a, b, d] = key.shapes.map(|shape @ Dimensions { rows, columns, format }| {
            lt::create_matrix_layout(format.data_type(), columns as u64, rows as u64, shape.stride() as i64)
                .map(|layout| Owned(layout, lt::destroy_matrix_layout))
        });
        let (a, b, d) = (a?, b?, d?);
        // SAFETY: all these objects are live.
        let best = unsafe {
            lt::get_matmul_algo_heuristic(self.handle.0, operation.0, a.0, b.0, d.0, d.0, self.preferences.0)?
        };
        Ok(MatmulPlan { operation, layouts: [a, b, d], algorithm: best.algo })
    }

    pub fn multiply(
        &mut self,
        transpose: Transpose,
        left: &Matrix,
        right: &Matrix,
        plus: Plus,
        out: &Matrix,
    ) -> Result<()> {
        let (rows, columns) = (out.rows, out.columns);
        match transpose {
            Transpose::Right => left.shaped(rows, right.columns).and(right.shaped(columns, left.columns)),
            Transpose::Neither => left.shaped(rows, right.rows).and(right.shaped(left.columns, columns)),
            Transpose::Left => left.shaped(right.rows, rows).and(right.shaped(left.rows, columns)),
        }?;
        let (stream, shapes) = (self.stream.handle()?, [**right, **left, **out]);
        let key = PlanKey { transpose, has_bias: matches!(plus, Plus::Bias(_)), shapes };
        if !self.plans.contains_key(&key) {
            if self.plans.len() == MOST_PLANS {
                self.plans.clear();
            }
            self.plans.insert(key, self.plan(&key).map_err(explain)?);
        }
        let MatmulPlan { operation, layouts: [a, b, d], algorithm } = &self.plans[&key];
        if let Plus::Bias(bias) = plus {
            set(operation, Setting::CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.shaped(1, columns)?.address())
                .map_err(explain)?;
        }
        let (alpha, beta, addend) = match plus {
            Plus::Nothing | Plus::Bias(_) => (1.0f32, 0.0f32, out),
            Plus::Matrix(addend) => (1.0, 1.0, addend.shaped(rows, columns)?),
            Plus::Scaled(alpha, beta, addend) => (alpha, beta, addend.shaped(rows, columns)?),
        };
        let pointer = |matrix: &Matrix| matrix.address() as *mut c_void;
        // SAFETY: the plan is for matrices of these shapes, which agree, and only this stream uses the workspace.
        let status = unsafe {
            sys::cublasLtMatmul(
                self.handle.0,
                operation.0,
                (&raw const alpha).cast(),
                pointer(right),
                a.0,
                pointer(left),
                b.0,
                (&raw const beta).cast(),
                pointer(addend),
                d.0,
                pointer(out),
                d.0,
                algorithm,
                self.workspace.address() as *mut c_void,
                WORKSPACE,
                stream.cast(),
            )
        };
        status.result().map_err(explain)
    }
}
