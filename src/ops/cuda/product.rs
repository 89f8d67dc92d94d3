//! Matrix products through cuBLASLt, summed in f32.
//!
//! cuBLAS reads matrices by columns, so it sees each of ours transposed, and is asked for `outᵀ = rightᵀ · leftᵀ`.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use cudarc::cublaslt::result::{self as lt, CublasError};
use cudarc::cublaslt::sys::{
    self, cublasLtMatmulDescAttributes_t as Setting, cublasLtMatmulPreferenceAttributes_t as Preference, cublasStatus_t,
};
use cudarc::driver::sys::CUstream;
use foldhash::HashMap;

use super::driver::{Address, Allocation, Stream, enter};
use super::format::NumberFormat;
use super::matrix::Matrix;
use crate::ops::OutOfMemory;
use crate::ops::addresses::VECTOR;

/// What NVIDIA advises for Hopper.
const WORKSPACE: usize = 32 << 20;
/// All that rows and parameters are sure of. Promising no more lets one plan serve any address.
const ALIGNMENT: u32 = 16;
/// Batches come in ever new sizes, so an algorithm is chosen for rows rounded up to a multiple of this.
const ROWS: usize = 64;
/// Only a side this long is worth cutting in two.
const LONG: usize = 1024;

#[derive(Debug, thiserror::Error)]
#[error("cuBLAS has no algorithm for a product of this shape")]
pub struct Unsupported;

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

/// A rectangle of a matrix.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Operand {
    address: Address,
    /// Its rows and columns.
    sides: [usize; 2],
    stride: usize,
    format: NumberFormat,
}

impl Operand {
    fn of(matrix: &Matrix) -> Self {
        Self {
            address: matrix.address(),
            sides: [matrix.rows, matrix.columns],
            stride: matrix.stride(),
            format: matrix.format,
        }
    }

    fn part(mut self, side: usize, part: &Range<usize>) -> Self {
        self.address += (part.start * [self.stride, 1][side] * self.format.bytes()) as Address;
        self.sides[side] = part.len();
        self
    }

    fn layout(self) -> Result<Owned<sys::cublasLtMatrixLayoutOpaque_t>, CublasError> {
        let [rows, columns] = self.sides.map(|side| side as u64);
        let layout = lt::create_matrix_layout(self.format.data_type(), columns, rows, self.stride as i64)?;
        Ok(Owned(layout, lt::destroy_matrix_layout))
    }
}

/// `out = alpha · left · right + beta · addend + bias`
#[derive(Clone, Copy)]
struct Product {
    transpose: Transpose,
    left: Operand,
    right: Operand,
    out: Operand,
    addend: Operand,
    bias: Option<Operand>,
    factors: [f32; 2],
}

/// All that the choice of an algorithm depends on: the transpose, whether there is a bias, and the shapes.
type PlanKey = (Transpose, bool, [Operand; 3]);

impl Product {
    /// Fast kernels need rows that are whole vectors, which a vocabulary of 50,265 logits is not. Such a product is cut
    /// into one that is small and one that is fast, in that order, so that only the small sum is rounded twice.
    fn cut(self) -> Option<[Self; 2]> {
        let parts = |operand: Operand| {
            let (length, whole) = (operand.sides[1], operand.sides[1] / VECTOR * VECTOR);
            (length > LONG && whole < length).then_some([whole..length, 0..whole])
        };
        let Self { transpose, left, right, out, addend, bias, factors } = self;
        let (right_depth, is_flipped) = (usize::from(transpose == Transpose::Right), transpose == Transpose::Left);
        let of_columns = |part| Self {
            right: right.part(1 - right_depth, &part),
            out: out.part(1, &part),
            addend: addend.part(1, &part),
            bias: bias.map(|bias| bias.part(1, &part)),
            ..self
        };
        let of_rows =
            |part| Self { left: left.part(1, &part), out: out.part(0, &part), addend: addend.part(0, &part), ..self };
        let of_depth = |part: Range<usize>| {
            let own = Self { left: left.part(1, &part), right: right.part(right_depth, &part), ..self };
            if part.start > 0 { own } else { Self { addend: out, bias: None, factors: [factors[0], 1.0], ..own } }
        };
        let by_left = || parts(left).map(|parts| if is_flipped { parts.map(of_rows) } else { parts.map(of_depth) });
        parts(out).map(|parts| parts.map(of_columns)).or_else(by_left)
    }

    /// The same with more tokens.
    fn rounded(mut self) -> Self {
        let other = if self.transpose == Transpose::Left { &mut self.right } else { &mut self.out };
        for operand in [&mut self.left, other] {
            operand.sides[0] = operand.sides[0].next_multiple_of(ROWS);
        }
        self
    }

    fn key(&self) -> PlanKey {
        (self.transpose, self.bias.is_some(), [self.right, self.left, self.out].map(|it| Operand { address: 0, ..it }))
    }

    fn describe(&self) -> Result<Description, CublasError> {
        let operation =
            lt::create_matmul_desc(sys::cublasComputeType_t::CUBLAS_COMPUTE_32F, NumberFormat::F32.data_type())?;
        let operation = Owned(operation, lt::destroy_matmul_desc);
        // CUBLAS_OP_N is 0, and CUBLAS_OP_T is 1.
        set(&operation, Setting::CUBLASLT_MATMUL_DESC_TRANSA, i32::from(self.transpose == Transpose::Right))?;
        set(&operation, Setting::CUBLASLT_MATMUL_DESC_TRANSB, i32::from(self.transpose == Transpose::Left))?;
        if let Some(bias) = self.bias {
            set(&operation, Setting::CUBLASLT_MATMUL_DESC_EPILOGUE, sys::cublasLtEpilogue_t::CUBLASLT_EPILOGUE_BIAS)?;
            set(&operation, Setting::CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.address)?;
        }
        Ok((operation, [self.right.layout()?, self.left.layout()?, self.out.layout()?]))
    }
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

type Description = (Owned<sys::cublasLtMatmulDescOpaque_t>, [Owned<sys::cublasLtMatrixLayoutOpaque_t>; 3]);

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
        // Short of memory, cuBLAS often gives the second.
        cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED | cublasStatus_t::CUBLAS_STATUS_EXECUTION_FAILED => {
            OutOfMemory.into()
        }
        cublasStatus_t::CUBLAS_STATUS_NOT_SUPPORTED => Unsupported.into(),
        _ => anyhow!("cuBLAS failed ({status:?})"),
    }
}

pub struct Products {
    plans: HashMap<PlanKey, sys::cublasLtMatmulAlgo_t>,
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

    fn plan(&mut self, mut product: Product) -> Result<sys::cublasLtMatmulAlgo_t, CublasError> {
        if let Some(&known) = self.plans.get(&product.key()) {
            return Ok(known);
        }
        // The choice reads only this pointer's alignment.
        product.bias.iter_mut().for_each(|bias| bias.address = self.workspace.address() + Address::from(ALIGNMENT));
        let (operation, [a, b, d]) = product.describe()?;
        // SAFETY: all these objects are live.
        let best = unsafe {
            lt::get_matmul_algo_heuristic(self.handle.0, operation.0, a.0, b.0, d.0, d.0, self.preferences.0)?
        };
        self.plans.insert(product.key(), best.algo);
        Ok(best.algo)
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
        let (factors, addend) = match plus {
            Plus::Nothing | Plus::Bias(_) => ([1.0, 0.0], out),
            Plus::Matrix(addend) => ([1.0, 1.0], addend.shaped(rows, columns)?),
            Plus::Scaled(alpha, beta, addend) => ([alpha, beta], addend.shaped(rows, columns)?),
        };
        let bias = if let Plus::Bias(bias) = plus { Some(Operand::of(bias.shaped(1, columns)?)) } else { None };
        let [left, right, out, addend] = [left, right, out, addend].map(Operand::of);
        self.run(Product { transpose, left, right, out, addend, bias, factors })
    }

    fn run(&mut self, product: Product) -> Result<()> {
        if let Some(parts) = product.cut() {
            return parts.into_iter().try_for_each(|part| self.run(part));
        }
        let stream = self.stream.handle()?;
        let mut planned_as =
            |like| self.plan(like).and_then(|algorithm| self.launch(product, &algorithm, stream)).map_err(explain);
        match planned_as(product.rounded()) {
            Err(error) if error.is::<Unsupported>() => planned_as(product),
            // If the GPU has faulted instead, waiting shows it.
            Err(error) if error.is::<OutOfMemory>() => self.stream.release_memory().and(Err(error)),
            result => result,
        }
    }

    fn launch(
        &self,
        product: Product,
        algorithm: &sys::cublasLtMatmulAlgo_t,
        stream: CUstream,
    ) -> Result<(), CublasError> {
        let ((operation, [a, b, d]), [alpha, beta]) = (product.describe()?, product.factors);
        let pointer = |operand: Operand| operand.address as *mut c_void;
        // SAFETY: the operands lie in matrices whose shapes agree, and only this stream uses the workspace.
        let status = unsafe {
            sys::cublasLtMatmul(
                self.handle.0,
                operation.0,
                (&raw const alpha).cast(),
                pointer(product.right),
                a.0,
                pointer(product.left),
                b.0,
                (&raw const beta).cast(),
                pointer(product.addend),
                d.0,
                pointer(product.out),
                d.0,
                algorithm,
                self.workspace.address() as *mut c_void,
                WORKSPACE,
                stream.cast(),
            )
        };
        status.result()
    }
}
