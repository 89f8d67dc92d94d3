//! What the workbench changes on the disk.

use std::collections::BTreeMap;

use clap::ValueEnum;

use crate::lab::ReviewRequest;
use crate::run::{Prompts, Request, Run};
use crate::settings::TaskKind;

/// Work on the disk. All of it is done before the workbench exits.
#[derive(Clone, Debug, PartialEq)]
pub enum Chore {
    Request(Run, Request),
    /// Continues a paused run, or gives one that has ended a new worker.
    Resume(Run),
    /// Waits for the run's worker to save and leave.
    AwaitEnd(Run),
    Add(Prompts, String),
    Remove(Prompts, String),
    Start(Launch),
    Retrain(ReviewRequest),
    ResumeSweep(String),
    Report(Vec<Run>),
}

/// What the form can start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LaunchKind {
    Task(TaskKind),
    Sweep,
    Demo,
}

impl LaunchKind {
    pub fn all() -> Vec<Self> {
        TaskKind::value_variants().iter().copied().map(Self::Task).chain([Self::Sweep, Self::Demo]).collect()
    }

    pub fn name(self) -> String {
        match self {
            Self::Task(task) => task.to_string(),
            _ => format!("{self:?}").to_lowercase(),
        }
    }
}

/// A form that has been filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub kind: LaunchKind,
    pub paths: Vec<String>,
    /// By the names of their flags.
    pub fields: BTreeMap<String, String>,
}

/// What the form or the editor started.
pub enum Started {
    Run(Run),
    /// With the run that it is to be compared with.
    Corrected(Run, Option<Run>),
    Sweep(String),
}
