//! All that a model in training holds, weights and moments, to and from one file, bit for bit.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Bits, Model, Tensors};
use crate::data::tensors::TensorFile;
use crate::ops::{Buffer, LazyDecay, LossScale};

const KEY: &str = "nomolab";
const MOMENTS: [(&str, Buffer); 2] = [("first_moment", Buffer::FirstMoment), ("second_moment", Buffer::SecondMoment)];
/// The tensor that lists the rows of the word table that have moments, under lazy decay.
const TOUCHED_ROWS: &str = "awake_rows";

#[derive(Serialize, Deserialize)]
struct StateHeader<T> {
    checksum: u64,
    #[serde(rename = "dormant_decay")]
    pending_decay: Option<f64>,
    loss_scale: Option<LossScale>,
    #[serde(flatten)]
    note: T,
}

/// Summed over the tensors, so that their order does not matter.
fn checksum(name: &str, bytes: &[u8]) -> u64 {
    xxh3_64_with_seed(bytes, xxh3_64(name.as_bytes()))
}

fn header<T: DeserializeOwned>(file: &TensorFile) -> Result<StateHeader<T>> {
    Ok(serde_json::from_str(file.metadata().and_then(|metadata| metadata.get(KEY)).context("it has no header")?)?)
}

/// The note that a state was saved with.
pub fn state_note<T: DeserializeOwned>(file: &TensorFile) -> Result<T> {
    Ok(header(file)?.note)
}

/// Opens a saved state, and makes sure that no byte of its tensors has changed.
pub fn read_state(path: &Path) -> Result<TensorFile> {
    let file = TensorFile::open(path)?;
    let of = |name: &&str| match file.read_f32(name) {
        Ok(values) => Ok(checksum(name, bytemuck::cast_slice(&values))),
        Err(_) => Ok(checksum(name, bytemuck::cast_slice(&file.read_u32(name)?))),
    };
    let sums = file.names().collect::<Vec<_>>().par_iter().map(of).collect::<Result<Vec<_>>>()?;
    let wanted = header::<serde_json::Value>(&file)?.checksum;
    ensure!(sums.into_iter().fold(0, u64::wrapping_add) == wanted, "its contents do not match their checksum");
    Ok(file)
}

/// A model's state on its way to a file.
pub struct TrainingState<'a> {
    tensors: Tensors<'a>,
    pending_decay: Option<f64>,
    loss_scale: Option<LossScale>,
}

impl<'a> From<Tensors<'a>> for TrainingState<'a> {
    fn from(tensors: Tensors<'a>) -> Self {
        Self { tensors, pending_decay: None, loss_scale: None }
    }
}

impl TrainingState<'_> {
    /// A state read from a GPU is a copy, which can be written while the model trains on. Any other comes back.
    pub fn detach(self) -> Result<TrainingState<'static>, Self> {
        let Self { tensors, pending_decay, loss_scale } = self;
        match tensors.detach() {
            Ok(tensors) => Ok(TrainingState { tensors, pending_decay, loss_scale }),
            Err(tensors) => Err(Self { tensors, pending_decay, loss_scale }),
        }
    }

    pub fn write(&self, path: &Path, note: impl Serialize) -> Result<()> {
        let checksum = self.tensors.bytes().map(|(name, bytes)| checksum(name, bytes)).reduce(|| 0, u64::wrapping_add);
        let header = StateHeader { checksum, pending_decay: self.pending_decay, loss_scale: self.loss_scale, note };
        self.tensors.write(path, (KEY, serde_json::to_string(&header)?))
    }
}

/// What a run needs of whatever it trains.
pub trait Trained {
    /// What inference needs.
    fn weights(&self, bits: Bits) -> Result<Tensors<'_>>;
    /// What resuming needs.
    fn state(&self) -> Result<TrainingState<'_>>;
}

impl Trained for Model {
    fn weights(&self, bits: Bits) -> Result<Tensors<'_>> {
        Model::weights(self, bits)
    }

    fn state(&self) -> Result<TrainingState<'_>> {
        let (store, mut tensors) = (self.network.store(), Tensors::default());
        for entry in self.layout.entries() {
            tensors.push(format!("weights.{}", entry.name), entry.shape(), store.read(Buffer::Weights, entry.param)?);
            for (prefix, buffer) in MOMENTS {
                let (name, values) = (format!("{prefix}.{}", entry.name), store.read(buffer, entry.param)?);
                match store.lazy_decay().filter(|lazy| lazy.table == entry.param) {
                    Some(lazy) => {
                        let width = entry.param.columns;
                        let rows: Vec<_> = lazy.touched_rows().map(|row| &values[row * width..][..width]).collect();
                        tensors.push(name, vec![rows.len(), width], rows.concat().into());
                    }
                    None => tensors.push(name, entry.shape(), values),
                }
            }
        }
        if let Some(lazy) = store.lazy_decay() {
            tensors.push_indices(TOUCHED_ROWS.into(), lazy.touched_rows().map(|row| row as u32).collect());
        }
        let pending_decay = store.lazy_decay().map(|lazy| lazy.factor);
        Ok(TrainingState { tensors, pending_decay, loss_scale: store.loss_scale()? })
    }
}

impl Model {
    /// Fills a blank model from what [`read_state`] opened.
    pub fn load_state(&mut self, file: &TensorFile) -> Result<()> {
        let StateHeader { pending_decay: decay, loss_scale, .. } = header::<serde_json::Value>(file)?;
        let mut lazy = None;
        if let Some(table) = self.layout.lookup_only {
            // A device without lazy decay has moments for all of them.
            let mut touched = vec![decay.is_none(); table.rows];
            for row in if decay.is_some() { file.read_u32(TOUCHED_ROWS)? } else { Vec::new() } {
                *touched.get_mut(row as usize).context("it belongs to a larger vocabulary")? = true;
            }
            lazy = Some(LazyDecay { table, touched, factor: decay.unwrap_or(1.0) });
        }
        let store = self.network.store_mut();
        for entry in self.layout.entries() {
            for (prefix, buffer) in [("weights", Buffer::Weights)].into_iter().chain(MOMENTS) {
                let params = match lazy.as_ref().filter(|rows| rows.table == entry.param && buffer != Buffer::Weights) {
                    Some(lazy) => lazy.touched_rows().map(|row| entry.param.row(row)).collect(),
                    None => vec![entry.param],
                };
                let name = format!("{prefix}.{}", entry.name);
                let (values, size) = (file.read_f32(&name)?, params.first().map_or(1, |param| param.size()));
                ensure!(values.len() == params.len() * size, "{name} does not fit the run's model");
                for (param, values) in params.into_iter().zip(values.chunks(size)) {
                    store.write(buffer, param, values)?;
                }
            }
        }
        loss_scale.map_or(Ok(()), |scale| store.set_loss_scale(scale))?;
        lazy.map_or(Ok(()), |lazy| store.restore_lazy_decay(lazy))
    }
}
