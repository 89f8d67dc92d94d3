//! What a run asks of its task, and what the task may ask of the run.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::data::dataset::{Dataset, Id, Instance};
use crate::data::recorded::RecordedSplits;
use crate::data::splits::Split;
use crate::data::tensors::TensorFile;
use crate::model::{Placement, Stored};
use crate::ops::random::{Choice, Key};
use crate::settings::{Encoding, Overrides, Resolver};
use crate::text::Tokenizer;
use crate::train::{Cadence, Learner, Position};

/// A task with its settings.
pub trait Task: Send + Sync {
    fn profile(&self) -> Profile;
    /// Reads the data as a run would, to find its faults. Returns whether it names a test split.
    fn check_data(&self, inputs: Inputs) -> Result<bool>;
    /// Finds a fault in other data, on whose test split its model is to be scored.
    fn check_scorable(&self, _: &Path, _: &DataSettings) -> Result<()> {
        Ok(())
    }
    /// Reads the data, and makes a learner at the run's latest checkpoint or at its start.
    fn prepare(&self, inputs: Inputs, run: &dyn Workspace) -> Result<Prepared>;
    /// The splits of a run in format 1, which trained `stored` and kept no record of them.
    fn derive_splits(&self, inputs: Inputs, stored: &Stored) -> Result<Derived>;
}

/// What the settings alone tell of a run.
#[derive(Clone, Copy)]
pub struct Profile {
    pub kind: ModelKind,
    pub cadence: Cadence,
    pub placement: Placement,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ModelKind {
    /// It can fill masks, and other runs can start from it.
    Encoder,
    /// A network with a tokenizer of its own.
    Recurrent,
    /// It has neither gradients nor a tokenizer.
    Bag,
}

pub struct Prepared {
    pub learner: Box<dyn Learner>,
    pub position: Position,
    pub cadence: Cadence,
}

pub struct Derived {
    pub splits: RecordedSplits,
    /// Whether the data names them, so that they do not depend on the rest of it.
    pub is_named: bool,
    /// What the run's checkpoints hold if the data is unchanged, where that can be told.
    pub fingerprint: Option<u64>,
}

pub struct Checkpoint {
    pub state: TensorFile,
    pub position: Position,
}

/// How every task reads its data.
#[derive(Clone)]
pub struct DataSettings {
    pub dev: Option<PathBuf>,
    pub encoding: Encoding,
    pub seed: u32,
}

impl DataSettings {
    pub(super) fn resolve(given: &mut Resolver) -> Self {
        Self { dev: given.dev().given(), encoding: given.encoding().or(Encoding::Utf8), seed: given.seed().or(1) }
    }
}

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub data: &'a [PathBuf],
    pub reading: &'a DataSettings,
    /// Such a run has no record of its splits, so they are derived again as they were then.
    pub is_format_1: bool,
}

impl Inputs<'_> {
    pub(super) fn hold_out<E: Instance>(self, data: &mut Dataset<E>) {
        let (count, key) = (data[Split::Train].len(), Key::new(self.reading.seed, Choice::HoldOut));
        match self.is_format_1 {
            true => data.hold_out_by(|place| key.permute(place, count) < count.div_ceil(10)),
            false => data.hold_out(self.reading.seed),
        }
    }

    /// Makes the record of the run's splits, or puts `data` back into those of the record. Test is then dropped.
    pub(super) fn own_splits<E: Instance>(self, data: &mut Dataset<E>, run: &dyn Workspace) -> Result<()> {
        let folder = run.splits_folder();
        match RecordedSplits::open(&folder) {
            _ if self.is_format_1 => {}
            Some(recorded) => recorded.restore(data)?,
            None => {
                let name = folder.display();
                ensure!(!run.has_checkpoint(), "{name} is gone, and with it the record of what the run held out");
                RecordedSplits::write(&folder, data, &run.inherited_ids())?;
            }
        }
        data.take(Split::Test);
        data.notes.drain(..).try_for_each(|note| run.note(note))
    }
}

/// A run, as its task sees it.
pub trait Workspace: Sync {
    fn model_folder(&self) -> PathBuf;
    fn splits_folder(&self) -> PathBuf;
    /// Where the run keeps what its teacher labelled.
    fn taught_file(&self) -> PathBuf;
    /// Where tokenized corpora and teachers' labels are kept, for all runs to share.
    fn cache_folder(&self) -> PathBuf;
    /// What `--model` would take this name for.
    fn model(&self, name: &str) -> Result<Stored>;
    fn tokenizer(&self, name: &str) -> Result<Tokenizer>;
    /// What the run's parent and teacher were trained on, as far as that is known.
    fn inherited_ids(&self) -> Vec<Id>;
    fn has_checkpoint(&self) -> bool;
    /// Where a run whose examples have this fingerprint goes on from; none for its start.
    fn checkpoint(&self, fingerprint: u64) -> Result<Option<Checkpoint>>;
    /// Stores the values of settings whose defaults depend on the data.
    fn decide(&self, settings: Overrides) -> Result<()>;
    fn note(&self, note: String) -> Result<()>;
    /// Reports the progress of a stage before training. It fails once the run is asked to stop.
    fn progress(&self, stage: &str, done: u64, total: u64) -> Result<()>;
}
