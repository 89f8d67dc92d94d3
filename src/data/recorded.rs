//! The splits that a run began with: the ids of what it trains on, and a copy of what it holds out.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;

use serde::de::DeserializeOwned;
use tempfile::TempDir;

use super::dataset::{Dataset, Id, Instance, ids};
use super::splits::Split;
use super::{atomic, lines};

/// The ids of what the run's parents were trained on.
const INHERITED: &str = "inherited";
/// The ids of dev and test, with which to tell whether two runs were scored on the same examples.
const HELD_OUT: &str = "held-out";

#[derive(Clone)]
pub struct RecordedSplits {
    folder: PathBuf,
    /// Holds the folder, where no run does.
    _scratch: Option<Arc<TempDir>>,
}

fn file(folder: &Path, name: impl std::fmt::Display) -> PathBuf {
    folder.join(format!("{name}.jsonl.zst"))
}

impl RecordedSplits {
    pub fn open(folder: &Path) -> Option<Self> {
        folder.is_dir().then(|| Self { folder: folder.into(), _scratch: None })
    }

    /// Makes `folder`, which appears whole or not at all.
    pub fn write<E: Instance>(folder: &Path, data: &Dataset<E>, inherited: &[Id]) -> Result<Self> {
        let held_out = [Split::Dev, Split::Test];
        let write = |partial: &Path| {
            lines::write(&file(partial, Split::Train), &ids(&data[Split::Train]))?;
            lines::write(&file(partial, INHERITED), inherited)?;
            lines::write(&file(partial, HELD_OUT), &held_out.map(|split| ids(&data[split])))?;
            held_out.into_iter().try_for_each(|split| lines::write(&file(partial, split), &data[split]))
        };
        atomic::create_folder(folder, write).with_context(|| format!("cannot write {}", folder.display()))?;
        Ok(Self { folder: folder.into(), _scratch: None })
    }

    /// For a run that has no record of its own.
    pub fn temporary<E: Instance>(data: &Dataset<E>) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let Self { folder, .. } = Self::write(&scratch.path().join("splits"), data, &[])?;
        Ok(Self { folder, _scratch: Some(scratch.into()) })
    }

    fn read<T: DeserializeOwned>(&self, name: impl std::fmt::Display) -> Result<Vec<T>> {
        lines::read(&file(&self.folder, name))
    }

    /// The ids of a split, in order.
    pub fn ids(&self, split: Split) -> Result<Vec<Id>> {
        if split == Split::Train {
            return self.read(split);
        }
        self.read(HELD_OUT)?.into_iter().nth(split as usize - 1).context("the record of the splits is damaged")
    }

    /// The same for the same texts, in any order and any splits.
    pub fn digest(&self) -> Result<u64> {
        Split::ALL.into_iter().try_fold(0, |sum, split| Ok(self.ids(split)?.into_iter().fold(sum, u64::wrapping_add)))
    }

    /// The ids of all that the run's model has been trained on, by this run or an earlier one.
    pub fn trained_on(&self) -> Result<HashSet<Id>> {
        Ok(self.ids(Split::Train)?.into_iter().chain(self.read(INHERITED)?).collect())
    }

    /// How many examples of a split have a copy among those.
    pub fn also_in_train(&self, split: Split) -> Result<u64> {
        let trained_on = self.trained_on()?;
        Ok(self.ids(split)?.iter().filter(|id| trained_on.contains(id)).count() as u64)
    }

    /// The copy of dev or test.
    pub fn held_out<E: Instance>(&self, split: Split) -> Result<Vec<E>> {
        self.read(split)
    }

    /// Puts `data` back into the run's train and dev, whatever has been added to it or reordered.
    pub fn restore<E: Instance>(&self, data: &mut Dataset<E>) -> Result<()> {
        let train = data.pick(&self.ids(Split::Train)?);
        let missing = train.iter().filter(|example| example.is_none()).count();
        ensure!(
            missing == 0,
            "the data has changed: {missing} of the {} that the run trains on are gone or edited; \
             put it back as it was, or start a new run",
            E::PLURAL
        );
        (data[Split::Train], data[Split::Dev]) = (train.into_iter().flatten().collect(), self.held_out(Split::Dev)?);
        Ok(())
    }
}
