//! The runs and sweeps that can be watched.

use crate::metrics::Evaluation;
use crate::run::{Run, Status};
use crate::settings::TaskKind;
use crate::sweep::SweepRecord;

/// What the sessions folder holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    /// The most recently active first.
    pub runs: Vec<Listed>,
    pub sweeps: Vec<SweepRecord>,
    pub pinned: Vec<String>,
}

impl Listing {
    pub fn run(&self, name: &str) -> Option<&Listed> {
        self.runs.iter().find(|listed| listed.run.name == name)
    }

    pub fn sweep_of(&self, run: &Run) -> Option<&SweepRecord> {
        self.sweeps.iter().find(|sweep| sweep.trials.iter().any(|trial| trial.run == run.name))
    }
}

/// A run as the list of runs shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub run: Run,
    pub task: TaskKind,
    pub status: Status,
    pub step: u64,
    /// The model that it started from.
    pub parent: Option<String>,
    /// Its latest evaluation, if that was not long ago.
    pub dev: Option<Evaluation>,
}
