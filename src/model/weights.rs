//! A model's weights: their first values, and the way to and from named tensors.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use half::vec::HalfFloatVecExt;
use rayon::prelude::*;

use super::shape::WeightPart;
use super::{Model, Tensors};
use crate::data::tensors::TensorFile;
use crate::ops::random::{Choice, Key};
use crate::ops::{Buffer, NamedParam, Param, Role};

/// How wide a stored weight is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bits {
    Sixteen,
    ThirtyTwo,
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
                for (own, row) in values.chunks_mut(width).zip(rows) {
                    own.copy_from_slice(&stored[row * width..][..width]);
                }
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

    /// Makes a parent's weights suit this masked LM, each of whose tokens is these `pieces` of the parent's vocabulary.
    pub fn respell(&self, parent: &mut TensorFile, pieces: &[Vec<u32>]) -> Result<()> {
        let (shape, entries) = (self.config.shape(), self.layout.entries());
        // The word table comes first, and the output layer's bias last, if there is one. A decoder may be untied.
        let by_token = [
            entries.first(),
            entries.iter().find(|entry| entry.name.ends_with("decoder.weight")),
            entries.last().filter(|entry| entry.shape() == [pieces.len()] && entry.role != Role::Gain),
        ];
        let names = by_token.into_iter().flatten().map(|entry| shape.canonical(&entry.name)).collect::<Vec<_>>();
        let own = parent.names().filter(|name| names.contains(&shape.canonical(name))).map(String::from);
        Vec::from_iter(own).iter().try_for_each(|name| parent.mix_rows(name, pieces))
    }

    /// Starts a masked LM at these odds of each token.
    pub fn start_with_prior(&mut self, log_odds: &[f32]) -> Result<()> {
        let Some(bias) = self.layout.entries().last().map(|entry| entry.param) else { return Ok(()) };
        self.edit(bias, |values| values[..log_odds.len()].copy_from_slice(log_odds))
    }

    /// Whether `file` has any weight of this model's head.
    pub fn finds_head_in(&self, file: &TensorFile) -> bool {
        let is_head = |entry: &NamedParam| self.config.shape().part(&entry.name) == WeightPart::Head;
        let (entries, is_in) = (self.layout.entries(), |entry| self.is_in(file, entry));
        // A tied decoder without a bias has no weight of its own.
        entries.iter().any(|entry| is_head(entry) && is_in(entry)) || entries.iter().rev().all(is_in)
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
            match (entry.param.offset == 0 && entry.name.contains("embeddings")).then(|| file.in_place(name)).flatten()
            {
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
            let (name, shape) = (entry.name.clone(), entry.shape());
            match bits {
                Bits::Sixteen => tensors.push_f16(name, shape, Vec::from_f32_slice(&values)),
                Bits::ThirtyTwo => tensors.push(name, shape, values),
            }
        }
        Ok(tensors)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Architecture, BertConfig, Config, Dimensions, Head, Placement};
    use crate::ops::Purpose;

    #[test]
    fn an_untied_decoder_is_respelt_with_the_word_table() {
        let untied = |tokens| {
            let shape =
                BertConfig { tie_word_embeddings: false, ..BertConfig::roberta(Dimensions::new(1, 64, tokens)) };
            let config = Config::new(Architecture::Bert(shape), Head::MaskedLm);
            Model::blank(config, Placement::CPU, Purpose::Training).unwrap()
        };
        let (mut parent, mut child, folder) = (untied(8), untied(2), tempfile::tempdir().unwrap());
        let path = folder.path().join("weights");
        parent.initialize(1).unwrap();
        parent.weights(Bits::ThirtyTwo).unwrap().write(&path, ("format", "pt".into())).unwrap();
        let mut file = TensorFile::open(&path).unwrap();
        let decoder = |file: &TensorFile| file.read_f32("lm_head.decoder.weight").unwrap().into_owned();
        let old = decoder(&file);
        child.respell(&mut file, &[vec![7], vec![0]]).unwrap();
        assert_eq!(decoder(&file), [&old[7 * 64..], &old[..64]].concat());
        child.load(&file).unwrap();
    }
}
