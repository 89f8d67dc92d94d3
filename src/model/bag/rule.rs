//! From a document's n-grams to its labels' logits, by either method; and each method as named tensors.

use anyhow::{Context, Result, ensure};

use super::svm::Machines;
use super::trees::{Forest, Parts};
use super::{BagConfig, Sparse};
use crate::data::tensors::TensorFile;
use crate::model::{Bits, State, Tensors, Trained};
use crate::settings::Method;

/// What an SVM's margins are multiplied by to serve as logits: the factor with the least loss on dev.
const SHARPNESS: f32 = 9.0;

pub trait Rule: Trained + Send + Sync {
    /// Row after row.
    fn logits(&self, documents: &Sparse) -> Vec<f32>;
}

pub(super) fn load(config: &BagConfig, features: usize, file: &TensorFile) -> Result<Box<dyn Rule>> {
    if config.model_type == Method::Xgboost {
        return Ok(Box::new(Forest::read(file, config.outputs(), features)?));
    }
    let machines = Machines::read(file, config, Sparse::read(file, "documents", features)?)?;
    ensure!(machines.weights().rows() == config.outputs(), "its weights do not match its labels");
    Ok(Box::new(machines))
}

impl Sparse {
    fn read(file: &TensorFile, name: &str, columns: usize) -> Result<Self> {
        let [bounds, indices] = ["bounds", "indices"].map(|part| file.read_u32(&format!("{name}.{part}")));
        Self::from_parts(columns, bounds?, indices?, file.read_f32(&format!("{name}.values"))?.into_owned())
    }

    fn add_to<'a>(&'a self, tensors: &mut Tensors<'a>, name: &str) {
        let (bounds, indices, values) = self.parts();
        tensors.push_indices(format!("{name}.bounds"), bounds.to_vec());
        tensors.push_indices(format!("{name}.indices"), indices.to_vec());
        tensors.push(format!("{name}.values"), vec![values.len()], values.into());
    }
}

impl Machines {
    /// From a model's weights or a checkpoint.
    pub fn read(file: &TensorFile, config: &BagConfig, documents: Sparse) -> Result<Self> {
        let weights = Sparse::read(file, "weights", documents.rows())?;
        Self::new(config.kernel.context("it names no kernel")?, documents, weights)
    }

    /// Without the documents, which a run can make again.
    fn solved(&self) -> Tensors<'_> {
        let mut tensors = Tensors::default();
        self.weights().add_to(&mut tensors, "weights");
        tensors
    }
}

impl Trained for Machines {
    fn weights(&self, _: Bits) -> Result<Tensors<'_>> {
        let mut tensors = self.solved();
        self.documents().add_to(&mut tensors, "documents");
        Ok(tensors)
    }

    fn state(&self) -> Result<State<'_>> {
        Ok(self.solved().into())
    }
}

impl Rule for Machines {
    fn logits(&self, documents: &Sparse) -> Vec<f32> {
        self.margins(documents).into_iter().map(|margin| SHARPNESS * margin).collect()
    }
}

impl Forest {
    /// From a model's weights or a checkpoint.
    pub fn read(file: &TensorFile, outputs: usize, features: usize) -> Result<Self> {
        let [bounds, children, columns] = ["bounds", "children", "columns"].map(|name| file.read_u32(name));
        let values = file.read_f32("values")?.into_owned();
        Self::from_parts(outputs, features, Parts { bounds: bounds?, children: children?, columns: columns?, values })
    }
}

impl Trained for Forest {
    fn weights(&self, _: Bits) -> Result<Tensors<'_>> {
        let (Parts { bounds, children, columns, values }, mut tensors) = (self.parts(), Tensors::default());
        for (name, indices) in [("bounds", bounds), ("children", children), ("columns", columns)] {
            tensors.push_indices(name.into(), indices.clone());
        }
        tensors.push("values".into(), vec![values.len()], values.into());
        Ok(tensors)
    }

    fn state(&self) -> Result<State<'_>> {
        Ok(self.weights(Bits::ThirtyTwo)?.into())
    }
}

impl Rule for Forest {
    fn logits(&self, documents: &Sparse) -> Vec<f32> {
        let mut margins = vec![0.0; documents.rows() * self.outputs()];
        self.add_margins(documents, 0..self.rounds(), &mut margins);
        margins
    }
}
