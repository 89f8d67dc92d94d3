//! Where a tensor's elements lie in a file.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use safetensors::Dtype;

const _: () = assert!(cfg!(target_endian = "little"), "weights are read in place, and files are little-endian");

/// A view may repeat its storage's elements, as `expand` does, up to this count. More is taken for damage.
const MOST_REPEATED: usize = 1 << 22;

pub struct StridedTensor {
    /// Nothing for a type that only PyTorch has.
    pub dtype: Option<Dtype>,
    /// The byte at which the first element starts.
    start: usize,
    pub shape: Vec<usize>,
    /// In elements; nothing if they lie in row-major order.
    strides: Option<Vec<usize>>,
}

impl StridedTensor {
    /// A view that the caller knows to lie within the file.
    pub fn contiguous(dtype: Option<Dtype>, start: usize, shape: Vec<usize>) -> Self {
        Self { dtype, start, shape, strides: None }
    }

    /// A view from `offset` elements into the bytes of a storage, checked to stay within them.
    pub fn strided(
        dtype: Dtype,
        storage: Range<usize>,
        offset: usize,
        shape: Vec<usize>,
        strides: Vec<usize>,
    ) -> Result<Self> {
        ensure!(shape.len() == strides.len(), "its shape {shape:?} does not go with its strides {strides:?}");
        let width = dtype.bitsize() / 8;
        let stored = storage.len() / width;
        let count = shape.iter().try_fold(1_usize, |count, &size| count.checked_mul(size.max(1)));
        let too_large = || format!("its shape {shape:?} does not fit its {stored} stored values");
        count.filter(|&count| count <= stored.max(MOST_REPEATED)).with_context(too_large)?;
        if shape.contains(&0) {
            return Ok(Self::contiguous(Some(dtype), storage.start, shape));
        }
        let mut axes = shape.iter().zip(&strides);
        let last = axes.try_fold(offset, |last, (size, &stride)| last.checked_add((size - 1).checked_mul(stride)?));
        last.filter(|&last| last < stored).with_context(too_large)?;
        let mut inner_first = shape.iter().zip(&strides).rev();
        let row_major =
            inner_first.try_fold(1, |step, (&size, &stride)| (size == 1 || stride == step).then_some(step * size));
        let strides = row_major.is_none().then_some(strides);
        Ok(Self { dtype: Some(dtype), start: storage.start + offset * width, shape, strides })
    }

    pub fn type_name(&self) -> String {
        self.dtype.map_or("an unknown type".into(), |dtype| format!("{dtype:?}").to_lowercase())
    }

    /// The elements in row-major order. `T` must be the view's own type.
    pub fn elements<'a, T: Pod>(&self, file: &'a [u8]) -> Cow<'a, [T]> {
        let (bytes, width) = (&file[self.start..], size_of::<T>());
        let count: usize = self.shape.iter().product();
        let Some(strides) = &self.strides else {
            let bytes = &bytes[..count * width];
            return bytemuck::try_cast_slice(bytes)
                .map_or_else(|_| bytemuck::pod_collect_to_vec(bytes).into(), Cow::from);
        };
        let element = |mut index: usize| {
            let mut place = 0;
            for (size, stride) in self.shape.iter().zip(strides).rev() {
                place += index % size * stride;
                index /= size;
            }
            bytemuck::pod_read_unaligned::<T>(&bytes[place * width..][..width])
        };
        (0..count).map(element).collect()
    }
}
