//! config.toml: what a run trains, on what, and how.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{FORMAT, check_format};
use crate::settings::{Overrides, Parent, TaskKind};
use crate::task::{Inputs, Job};

/// What a run of format 1 did where it names no value, if the default has changed since.
const FORMAT_1: &str = "punctuation = 0.0
token-dropout = 0.0
capitals = 0.0
architecture = 'roberta'
optimizer = 'adamw'
cooldown = 1.0";

#[derive(Clone)]
pub struct RunConfig {
    format: u32,
    pub data: Vec<PathBuf>,
    pub job: Job,
}

#[derive(Serialize, Deserialize)]
struct File {
    format: u32,
    task: TaskKind,
    data: Vec<PathBuf>,
    #[serde(flatten)]
    settings: Overrides,
}

/// Every default that depends on the parent is among `settings` already.
fn resolved(task: TaskKind, settings: &Overrides) -> Result<Job> {
    Job::resolve(task, &[settings, &Overrides::default()], Parent::default()).map_err(|wrong| wrong.0)
}

impl RunConfig {
    pub fn new(data: Vec<PathBuf>, job: Job) -> Self {
        Self { format: FORMAT, data, job }
    }

    pub(super) fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        check_format(toml::from_str::<Versioned>(text)?.format)?;
        let File { format, task, data, settings } = toml::from_str(text)?;
        let settings = if format == 1 { settings.over(Overrides::parse(FORMAT_1)?) } else { settings };
        Ok(Self { format, data, job: resolved(task, &settings)? })
    }

    pub fn to_table(&self) -> Result<toml::Table> {
        let Self { format, data, job } = self.clone();
        Ok(toml::Table::try_from(File { format, task: job.kind, data, settings: job.settings })?)
    }

    /// With those of `settings` that have an effect.
    pub fn with(self, settings: &Overrides) -> Result<Self> {
        Ok(Self { job: resolved(self.job.kind, &settings.over(self.job.settings))?, ..self })
    }

    pub fn inputs(&self) -> Inputs<'_> {
        Inputs { data: &self.data, reading: &self.job.reading, is_format_1: self.format == 1 }
    }

    /// Reads the data as a run would, to find its faults. Returns whether it names a test split.
    pub fn check_data(&self) -> Result<bool> {
        self.job.task.check_data(self.inputs())
    }
}
