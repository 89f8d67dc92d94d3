//! Machines and trees as named tensors.

use anyhow::{Context, Result, ensure};

use super::svm::{LabelWeights, Machines};
use super::trees::{Forest, Parts};
use super::{BagConfig, Rule, Sparse};
use crate::data::tensors::TensorFile;
use crate::model::{Tensors, TrainingState};

impl<'a> Rule<'a> {
    fn learnt(self) -> Tensors<'a> {
        let mut tensors = Tensors::default();
        self.machines.inspect(|machines| machines.weights().add_to(&mut tensors, "weights"));
        if let Some(Parts { bounds, children, columns, values }) = self.forest.map(Forest::parts) {
            for (name, indices) in [("bounds", bounds), ("children", children), ("columns", columns)] {
                tensors.push_indices(format!("trees.{name}"), indices.clone());
            }
            tensors.push("trees.values".into(), vec![values.len()], values.into());
        }
        tensors
    }

    pub fn weights(self) -> Tensors<'a> {
        let Some(LabelWeights { bounds, cells, scales, biases }) = self.linear else {
            let mut tensors = self.learnt();
            self.machines.inspect(|machines| machines.documents.add_to(&mut tensors, "documents"));
            return tensors;
        };
        let mut tensors = Self { machines: None, ..self }.learnt();
        tensors.push_indices("linear.bounds".into(), bounds.clone());
        tensors.push_indices("linear.cells".into(), cells.clone());
        tensors.push("linear.scales".into(), vec![scales.len()], scales.into());
        tensors.push("linear.biases".into(), vec![biases.len()], biases.into());
        tensors
    }

    /// Without the machines' documents, which a run can make again.
    pub fn state(self) -> TrainingState<'a> {
        self.learnt().into()
    }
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
    /// From a checkpoint, or with no `file` unsolved.
    pub fn resume(file: Option<&TensorFile>, config: &BagConfig, documents: Sparse) -> Result<Self> {
        let count = documents.rows();
        let weights = file.map_or_else(|| Ok(Sparse::new(count)), |file| Sparse::read(file, "weights", count))?;
        Self::new(config.kernel.context("it names no kernel")?, documents, weights)
    }

    /// From a model's weights.
    pub(super) fn read(file: &TensorFile, config: &BagConfig, features: usize) -> Result<Self> {
        let machines = Self::resume(Some(file), config, Sparse::read(file, "documents", features)?)?;
        ensure!(machines.weights().rows() == config.outputs(), "its weights do not match its labels");
        Ok(machines)
    }
}

impl LabelWeights {
    pub(super) fn read(file: &TensorFile, outputs: usize, features: usize) -> Result<Self> {
        let (bounds, cells) = (file.read_u32("linear.bounds")?, file.read_u32("linear.cells")?);
        let (scales, biases) = (file.read_f32("linear.scales")?.into(), file.read_f32("linear.biases")?.into());
        Self { bounds, cells, scales, biases }.checked(outputs, features)
    }
}

impl Forest {
    /// From a model's weights or a checkpoint.
    pub fn read(file: &TensorFile, outputs: usize, features: usize) -> Result<Self> {
        let indices = |name| file.read_u32(&format!("trees.{name}"));
        let (bounds, children, columns) = (indices("bounds")?, indices("children")?, indices("columns")?);
        let values = file.read_f32("trees.values")?.into_owned();
        Self::from_parts(outputs, features, Parts { bounds, children, columns, values })
    }
}
