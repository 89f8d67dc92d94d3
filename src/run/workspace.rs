//! A worker's run, as its task sees it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::journal::JournalWriter;
use super::{Event, Request, Run, RunConfig, Sessions, checkpoints};
use crate::data::dataset::Id;
use crate::model::Stored;
use crate::ranks::Stop;
use crate::settings::Overrides;
use crate::task::{Checkpoint, Workspace};
use crate::text::Tokenizer;

pub struct OpenRun {
    pub run: Run,
    pub sessions: Sessions,
    /// None on every rank but the first, which alone writes to the run.
    pub journal: Option<JournalWriter>,
    /// Set by a signal, or by the workbench in this process.
    pub interrupt: Arc<AtomicBool>,
    /// The stage that was last reported, and its hundredths that were done.
    pub reported: Mutex<(String, u64)>,
}

impl OpenRun {
    pub fn record(&self, event: &Event) -> Result<()> {
        self.journal.as_ref().map_or(Ok(()), |journal| journal.write(event))
    }

    pub fn sync(&self) -> Result<()> {
        self.journal.as_ref().map_or(Ok(()), JournalWriter::sync)
    }

    pub fn proceed(&self) -> Result<()> {
        let is_asked = || self.journal.is_some() && self.run.is_requested(Request::Stop);
        let is_stopped = self.interrupt.load(Ordering::Relaxed) || is_asked();
        if is_stopped { Err(Stop.into()) } else { Ok(()) }
    }
}

impl Workspace for OpenRun {
    fn model_folder(&self) -> PathBuf {
        self.run.model()
    }

    fn splits_folder(&self) -> PathBuf {
        self.run.splits()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.run.folder.join(name)
    }

    fn cache_folder(&self) -> PathBuf {
        self.sessions.folder.join(".tokens")
    }

    fn model(&self, name: &str) -> Result<Stored> {
        self.sessions.model(Some(name))
    }

    fn tokenizer(&self, name: &str) -> Result<Tokenizer> {
        self.sessions.tokenizer(Some(name))
    }

    fn inherited_ids(&self) -> Vec<Id> {
        let Ok(RunConfig { job, .. }) = self.run.config() else { return Vec::new() };
        let of_run = |name: &Option<String>| {
            let earlier = self.sessions.run_of_model(name.as_deref())?;
            (earlier.config().ok()?.job.kind == job.kind).then(|| earlier.recorded_splits().ok()?.trained_on().ok())?
        };
        let mut ids =
            Vec::from_iter([&job.settings.model, &job.settings.teacher].into_iter().filter_map(of_run).flatten());
        ids.sort_unstable();
        ids
    }

    fn has_checkpoint(&self) -> bool {
        checkpoints::fingerprint(&self.run).is_some()
    }

    fn checkpoint(&self, fingerprint: u64) -> Result<Option<Checkpoint>> {
        checkpoints::to_resume(&self.run, fingerprint, |event| self.record(&event))
    }

    fn decide(&self, settings: Overrides) -> Result<()> {
        if self.journal.is_none() {
            return Ok(());
        }
        self.run.write_config(&self.run.config()?.with(&settings)?)
    }

    fn note(&self, note: String) -> Result<()> {
        self.record(&Event::Note(note))
    }

    fn progress(&self, stage: &str, done: u64, total: u64) -> Result<()> {
        let (hundredths, mut last) =
            (done * 100 / total.max(1), self.reported.lock().unwrap_or_else(PoisonError::into_inner));
        if last.0 != stage || last.1 < hundredths {
            *last = (stage.into(), hundredths);
            self.record(&Event::Preparing { stage: stage.into(), done: hundredths as f32 / 100.0 })?;
        }
        drop(last);
        self.proceed()
    }
}
