//! A model's weights: their first values, and the way to and from named tensors.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use half::f16;
use half::vec::HalfFloatVecExt;
use rayon::prelude::*;
use safetensors::Dtype;

use super::Model;
use super::shape::WeightPart;
use crate::data::tensors::TensorFile;
use crate::ops::random::{Choice, Key};
use crate::ops::{Buffer, NamedParam, Param, Role};

/// How wide a stored weight is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bits {
    Sixteen,
    ThirtyTwo,
}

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

impl Model {
    fn entries(&self, wanted: impl Fn(&NamedParam) -> bool) -> Vec<NamedParam> {
        self.layout.entries().iter().filter(|entry| wanted(entry)).cloned().collect()
    }

    pub fn initialize(&mut self, seed: u32) -> Result<()> {
        self.draw(&self.entries(|_| true), seed)
    }

    /// Takes every weight from `file`.
    pub fn load(&mut self, file: &TensorFile) -> Result<()> {
        self.copy(&self.entries(|_| true), file)
    }

    /// The same, but the first outputs take these `rows` of the file's output layer, and any others start afresh.
    pub fn load_rows(&mut self, file: &TensorFile, rows: &[usize], seed: u32) -> Result<()> {
        let entries = self.entries(|_| true);
        let (body, output) = entries.split_at(entries.len() - if rows.is_empty() { 0 } else { 2 });
        self.copy(body, file).and_then(|()| self.draw(output, seed))?;
        for entry in output {
            let (stored, width) = (file.read_f32(&entry.name)?, entry.param.size() / entry.shape()[0]);
            ensure!(stored.len() == rows.len() * width, "the weight {} does not fit config.json's labels", entry.name);
            self.edit(entry.param, |values| {
                // Beside trained rows, new ones of the usual size would pass almost no gradient to the encoder.
                values.iter_mut().for_each(|value| *value *= 5.0);
                values
                    .chunks_mut(width)
                    .zip(rows)
                    .for_each(|(own, row)| own.copy_from_slice(&stored[row * width..][..width]));
            })?;
        }
        Ok(())
    }

    /// Takes the encoder from `file`, and starts the head afresh.
    pub fn load_encoder(&mut self, file: &TensorFile, seed: u32) -> Result<()> {
        let shape = self.config.shape();
        let is_kept = |entry: &NamedParam| match shape.part(&entry.name) {
            WeightPart::Body => true,
            WeightPart::OptionalBody => self.is_in(file, entry),
            WeightPart::Head => false,
        };
        let (kept, fresh) = (self.entries(is_kept), self.entries(|entry| !is_kept(entry)));
        self.copy(&kept, file)?;
        self.draw(&fresh, seed)
    }

    /// Whether `file` has any weight of this model's head.
    pub fn finds_head_in(&self, file: &TensorFile) -> bool {
        self.layout
            .entries()
            .iter()
            .any(|entry| self.config.shape().part(&entry.name) == WeightPart::Head && self.is_in(file, entry))
    }

    fn is_in(&self, file: &TensorFile, entry: &NamedParam) -> bool {
        let shape = self.config.shape();
        file.names().any(|name| shape.canonical(name) == shape.canonical(&entry.name))
    }

    pub(super) fn edit(&mut self, param: Param, change: impl FnOnce(&mut [f32])) -> Result<()> {
        let mut values = self.network.store().read(Buffer::Weights, param)?.into_owned();
        change(&mut values);
        self.network.store_mut().write(Buffer::Weights, param, &values)
    }

    fn draw(&mut self, entries: &[NamedParam], seed: u32) -> Result<()> {
        for entry in entries {
            let mut values = vec![if entry.role == Role::Gain { 1.0 } else { 0.0 }; entry.param.size()];
            if entry.role == Role::Matrix {
                let spread = self.config.shape().spread(entry);
                let key = Key::new(seed, Choice::Weights).with(entry.param.offset as u64);
                values.par_chunks_mut(2).enumerate().for_each(|(index, pair)| {
                    pair.iter_mut().zip(key.with(index as u64).normals()).for_each(|(value, z)| *value = spread * z);
                });
            }
            self.network.store_mut().write(Buffer::Weights, entry.param, &values)?;
        }
        Ok(())
    }

    fn copy(&mut self, entries: &[NamedParam], file: &TensorFile) -> Result<()> {
        let canonical = |name: &str| self.config.shape().canonical(name);
        let names: HashMap<_, _> = file.names().map(|name| (canonical(name), name)).collect();
        for entry in entries {
            let Some(name) = names.get(&canonical(&entry.name)) else { bail!("the weight {} is missing", entry.name) };
            let (found, wanted) = (file.shape(name).context("a listed tensor has a shape")?, entry.shape());
            ensure!(found == wanted, "the weight {name} has shape {found:?}, but config.json calls for {wanted:?}");
            match entry.name.contains("word_embeddings").then(|| file.in_place(name)).flatten() {
                Some(table) => self.network.store_mut().borrow_table(entry.param, Box::new(table))?,
                None => self.network.store_mut().write(Buffer::Weights, entry.param, &file.read_f32(name)?)?,
            }
        }
        Ok(())
    }

    /// The weights as Transformers names them.
    pub fn weights(&self, bits: Bits) -> Result<Tensors<'_>> {
        let (store, mut tensors) = (self.network.store(), Tensors::default());
        for entry in self.layout.entries() {
            let mut values = store.read(Buffer::Weights, entry.param)?;
            if let Some(lazy) = store.lazy_decay().filter(|lazy| lazy.table == entry.param && lazy.factor != 1.0) {
                lazy.apply(values.to_mut());
            }
            let values = match bits {
                Bits::Sixteen => Values::F16(Vec::from_f32_slice(&values)),
                Bits::ThirtyTwo => Values::F32(values),
            };
            tensors.0.push((entry.name.clone(), Tensor { shape: entry.shape(), values }));
        }
        Ok(tensors)
    }
}
