//! A run: its folder, its journal, the worker that trains it, and the ways to control that worker.

mod background;
mod bag;
mod checkpoints;
mod control;
mod corpus_inputs;
mod entity_inputs;
mod evaluate;
mod folder;
mod history;
mod inputs;
mod journal;
mod lexicon;
mod pins;
mod plan;
mod prompts;
mod recorder;
mod sessions;
mod setup;
mod testing;
mod topic_inputs;
mod usage;
mod worker;

pub use background::{BACKGROUND_COMMAND, spawn_detached};
pub use control::{Claim, Request, Status};
pub use corpus_inputs::CorpusSplit;
pub use entity_inputs::SentenceSplit;
pub use evaluate::Exam;
pub use folder::{Run, RunConfig};
pub use history::{History, Watcher};
pub use journal::{Evaluated, Event, Start};
pub use pins::{Answered, Answerer, Candidates};
pub use plan::{WrongUsage, anchored, read_settings};
pub use prompts::Prompts;
pub use sessions::{STARTER, Sessions, check_name};
pub use topic_inputs::TopicSplit;
pub use usage::{GpuUsage, Usage};
pub use worker::{Worker, caught};

pub use crate::train::{PerStep, Step};

/// The version of a run's files: config.toml, the journal and the checkpoints.
pub const FORMAT: u32 = 2;

pub fn check_format(format: u32) -> anyhow::Result<()> {
    crate::data::limits::check_format(format, FORMAT)
}
