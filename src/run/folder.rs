//! What lies where in a run's folder. Nothing in it names the folder itself, so it can be moved.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::RunConfig;
use crate::data::{atomic, source};
use crate::settings::Encoding;

const CONFIG_FILE: &str = "config.toml";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub name: String,
    pub folder: PathBuf,
}

impl Run {
    /// The run in `folder`, if there is one.
    pub fn at(folder: &Path) -> Option<Self> {
        let folder = std::path::absolute(folder).ok()?;
        let run = Self { name: folder.file_name()?.to_string_lossy().into_owned(), folder };
        let has_begun =
            run.journal().is_file() || run.checkpoints().read_dir().is_ok_and(|mut files| files.next().is_some());
        (run.folder.join(CONFIG_FILE).is_file() && has_begun).then_some(run)
    }

    pub(crate) fn config(&self) -> Result<RunConfig> {
        let path = self.folder.join(CONFIG_FILE);
        RunConfig::parse(&source::read(&path, Encoding::Utf8)?)
            .with_context(|| format!("cannot use {}", path.display()))
    }

    pub(super) fn write_config(&self, config: &RunConfig) -> Result<()> {
        atomic::write(&self.folder.join(CONFIG_FILE), config.to_table()?.to_string())
    }

    pub(crate) fn journal(&self) -> PathBuf {
        self.folder.join("events.jsonl")
    }

    pub(crate) fn last_active(&self) -> Option<SystemTime> {
        self.journal().metadata().and_then(|file| file.modified()).ok()
    }

    /// The best model on dev. Its config and tokenizer are there from the start, its weights from the first evaluation.
    pub fn model(&self) -> PathBuf {
        self.folder.join("model")
    }

    /// Recent weights of a live run, written when someone asks.
    pub(crate) fn snapshot(&self) -> PathBuf {
        self.folder.join("snapshot.safetensors")
    }

    pub(super) fn splits(&self) -> PathBuf {
        self.folder.join("splits")
    }

    pub(super) fn checkpoints(&self) -> PathBuf {
        self.folder.join("checkpoints")
    }

    pub(super) fn control(&self) -> PathBuf {
        self.folder.join("control")
    }
}
