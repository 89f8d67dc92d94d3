//! A run: its folder, its journal, the worker that trains it, and the ways to control that worker.

mod answers;
mod background;
mod checkpoints;
mod config;
mod control;
mod folder;
mod folds;
mod follower;
mod held_out;
mod history;
mod journal;
mod plan;
mod prompts;
mod recorder;
mod repeating;
mod sessions;
mod sharing;
mod summary;
mod usage;
mod worker;
mod workspace;

pub use crate::train::{PerStep, Share, Step};
#[cfg(feature = "python")]
pub use background::PROGRAM;
pub use background::{BACKGROUND_COMMAND, spawn_detached};
pub use config::RunConfig;
pub use control::{Claim, Request, Status};
pub use folder::Run;
pub use follower::Follower;
pub use history::History;
pub use journal::{Answered, Evaluated, Event, Start, Watcher};
pub use plan::{anchored, read_settings};
pub use prompts::Prompts;
pub use sessions::{Sessions, check_name};
pub use sharing::{assist, dismiss};
pub use summary::{Summary, Unfinished};
pub use usage::Usage;
pub use worker::Worker;

/// The version of a run's files: config.toml, the journal and the checkpoints.
pub const FORMAT: u32 = 2;

pub fn check_format(format: u32) -> anyhow::Result<()> {
    crate::data::limits::check_format(format, FORMAT)
}
