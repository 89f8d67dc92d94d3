//! A run: its folder, its journal, the worker that trains it, and the ways to control that worker.

mod background;
mod bag;
mod checkpoints;
mod control;

mod folder;
mod history;

mod held_out;
mod journal;
mod lexicon;
mod pins;
mod plan;
mod prompts;
mod recorder;
mod sessions;
mod setup;

mod usage;
mod worker;

pub use background::{BACKGROUND_COMMAND, spawn_detached};
pub use control::{Claim, Request, Status};

pub use folder::{Run, RunConfig};
pub use history::{History, Watcher};
pub use journal::{Evaluated, Event, Start};
pub use pins::{Answered, Answerer, Candidates};
pub use plan::{WrongUsage, anchored, read_settings};
pub use prompts::Prompts;
pub use sessions::{STARTER, Sessions, check_name};

pub use usage::{GpuUsage, Usage};
pub use worker::{Worker, caught};

pub use crate::train::{PerStep, Step};

/// The version of a run's files: config.toml, the journal and the checkpoints.
pub const FORMAT: u32 = 2;

pub fn check_format(format: u32) -> anyhow::Result<()> {
    crate::data::limits::check_format(format, FORMAT)
}
