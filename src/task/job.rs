//! What a run asks of its task, and what the task may ask of the run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::data::corrections::{self, Decision, is_corrections};
use crate::data::dataset::{Dataset, Id, Instance};
use crate::data::lines;
use crate::data::recorded::RecordedSplits;
use crate::data::splits::Split;
use crate::data::tensors::TensorFile;
use crate::model::{Placement, Stored};
use crate::ops::random::{Choice, Key};
use crate::settings::{Encoding, Overrides, Resolver, TaskKind};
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
    /// The part of the training data that is left out, from 1, and the number of parts.
    fold: Option<(u64, u64)>,
}

impl DataSettings {
    pub(super) fn resolve(kind: TaskKind, given: &mut Resolver) -> Result<Self> {
        let parse = |text: String| {
            let parts = text.split_once('/').and_then(|(fold, folds)| Some((fold.parse().ok()?, folds.parse().ok()?)));
            let parts = parts.filter(|&(fold, folds)| folds > 1 && (1..=folds).contains(&fold));
            parts.with_context(|| format!("--fold is {text:?}; write a part and the number of parts, such as 2/5"))
        };
        let fold = kind.is_fine_tuning().then(|| given.fold().given()).flatten().map(parse).transpose()?;
        Ok(Self {
            dev: given.dev().given(),
            encoding: given.encoding().or(Encoding::Utf8),
            seed: given.seed().or(1),
            fold,
        })
    }
}

/// The part of `folds`, from 1, that an example and all its copies are in.
pub fn fold_of(id: Id, folds: u64) -> u64 {
    id % folds + 1
}

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub data: &'a [PathBuf],
    pub reading: &'a DataSettings,
    /// Such a run has no record of its splits, so they are derived again as they were then.
    pub is_format_1: bool,
}

impl Inputs<'_> {
    /// Its data, without the files of corrections.
    pub(super) fn sets(self) -> Vec<PathBuf> {
        self.data.iter().filter(|path| !is_corrections(path)).cloned().collect()
    }

    /// The decisions of those files. A run keeps those that it began with, since the user may go on deciding.
    pub(super) fn decisions(self, run: Option<&dyn Workspace>) -> Result<Vec<Decision>> {
        let files = Vec::from_iter(self.data.iter().filter(|path| is_corrections(path)).cloned());
        match run.filter(|_| !files.is_empty()) {
            Some(run) => lines::kept(&run.file("corrections.jsonl.zst"), || corrections::read_all(&files)),
            None => corrections::read_all(&files),
        }
    }

    /// Names the corrections that lie beside its data, but were not given.
    pub(super) fn unused_corrections(self) -> impl Iterator<Item = String> {
        let given = Vec::from_iter(self.data.iter().filter_map(|path| path.canonicalize().ok()));
        let around = self.sets().into_iter().flat_map(|data| corrections::around(&data));
        let unused = around.filter(move |file| !given.contains(file));
        unused.map(|file| format!("the corrections in {} are not used; give that file beside the data", file.display()))
    }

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
                data[Split::Train]
                    .retain(|it| self.reading.fold.is_none_or(|(fold, folds)| fold_of(it.id(), folds) != fold));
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
    /// Where the run keeps a file of its task's.
    fn file(&self, name: &str) -> PathBuf;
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
