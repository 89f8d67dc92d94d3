//! Tensors that are to be written as a safetensors file.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use half::f16;
use rayon::prelude::*;
use safetensors::Dtype;

enum Values<'a> {
    F32(Cow<'a, [f32]>),
    F16(Vec<f16>),
    U32(Vec<u32>),
}

struct Tensor<'a> {
    shape: Vec<usize>,
    values: Values<'a>,
}

impl Tensor<'_> {
    fn bytes(&self) -> &[u8] {
        match &self.values {
            Values::F32(values) => bytemuck::cast_slice(values),
            Values::F16(values) => bytemuck::cast_slice(values),
            Values::U32(values) => bytemuck::cast_slice(values),
        }
    }
}

impl safetensors::View for &Tensor<'_> {
    fn dtype(&self) -> Dtype {
        match self.values {
            Values::F32(_) => Dtype::F32,
            Values::F16(_) => Dtype::F16,
            Values::U32(_) => Dtype::U32,
        }
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        self.bytes().into()
    }

    fn data_len(&self) -> usize {
        self.bytes().len()
    }
}

/// Named tensors on their way to a file. Those of a model on the CPU are borrowed, not copied.
#[derive(Default)]
pub struct Tensors<'a>(Vec<(String, Tensor<'a>)>);

impl<'a> Tensors<'a> {
    pub(super) fn push(&mut self, name: String, shape: Vec<usize>, values: Cow<'a, [f32]>) {
        self.0.push((name, Tensor { shape, values: Values::F32(values) }));
    }

    pub(super) fn push_f16(&mut self, name: String, shape: Vec<usize>, values: Vec<f16>) {
        self.0.push((name, Tensor { shape, values: Values::F16(values) }));
    }

    pub(super) fn push_indices(&mut self, name: String, indices: Vec<u32>) {
        self.0.push((name, Tensor { shape: vec![indices.len()], values: Values::U32(indices) }));
    }

    pub(super) fn bytes(&self) -> impl IndexedParallelIterator<Item = (&str, &[u8])> {
        self.0.par_iter().map(|(name, tensor)| (name.as_str(), tensor.bytes()))
    }

    /// The same tensors free of their model, if that takes no copy; or else themselves.
    pub(super) fn detach(self) -> Result<Tensors<'static>, Self> {
        if self.0.iter().any(|(_, tensor)| matches!(tensor.values, Values::F32(Cow::Borrowed(_)))) {
            return Err(self);
        }
        let own = |(name, Tensor { shape, values })| {
            let values = match values {
                Values::F32(values) => Values::F32(values.into_owned().into()),
                Values::F16(values) => Values::F16(values),
                Values::U32(values) => Values::U32(values),
            };
            (name, Tensor { shape, values })
        };
        Ok(Tensors(self.0.into_iter().map(own).collect()))
    }

    /// Writes a safetensors file with one entry of metadata; more would come out in any order.
    pub fn write(&self, path: &Path, (key, value): (&str, String)) -> Result<()> {
        let tensors = self.0.iter().map(|(name, tensor)| (name, tensor));
        Ok(safetensors::serialize_to_file(tensors, Some(HashMap::from([(key.into(), value)])), path)?)
    }
}
