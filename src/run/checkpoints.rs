//! A run's checkpoints: a file each, named for its step.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Evaluated, Event, Run, check_format};
use crate::data::atomic;
use crate::data::tensors::TensorFile;
use crate::model::{Stored, TrainingState, read_state, state_note};
use crate::task::{Checkpoint, ModelKind};
use crate::train::Position;

#[derive(Serialize, Deserialize)]
pub struct Metadata {
    pub format: u32,
    pub position: Position,
    pub fingerprint: u64,
    /// So that the scores of the run's model outlast its journal.
    #[serde(default)]
    pub best: Option<Evaluated>,
}

/// Oldest first.
fn list(run: &Run) -> Result<Vec<(u64, PathBuf)>> {
    let step =
        |path: &PathBuf| path.file_name()?.to_str()?.strip_prefix("step-")?.strip_suffix(".safetensors")?.parse().ok();
    let paths = fs::read_dir(run.checkpoints())?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let mut found: Vec<_> = paths.into_iter().filter_map(|path| Some((step(&path)?, path))).collect();
    found.sort();
    Ok(found)
}

/// Saves a checkpoint, and only then removes those before the latest `keep`.
pub fn save(run: &Run, state: &TrainingState, metadata: &Metadata, keep: usize) -> Result<()> {
    let path = run.checkpoints().join(format!("step-{:08}.safetensors", metadata.position.step));
    atomic::replace(&path, |partial| state.write(partial, metadata))?;
    // A later one can only be damaged, or training would have gone on from it.
    for (_, old) in list(run)?.iter().rev().filter(|(step, _)| *step <= metadata.position.step).skip(keep) {
        remove(old)?;
    }
    Ok(())
}

impl Run {
    /// Frees the room that only resuming needs.
    pub(crate) fn discard_checkpoints(&self) -> Result<()> {
        let found = if self.checkpoints().is_dir() { list(self)? } else { Vec::new() };
        found.iter().try_for_each(|(_, path)| remove(path))
    }

    /// Leaves a run that has ended with its settings, its splits and its journal.
    pub(crate) fn discard_weights(&self) -> Result<()> {
        self.discard_checkpoints().and_then(|()| Stored::discard_weights(&self.model()))
    }
}

fn remove(path: &std::path::Path) -> Result<()> {
    fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
}

/// Where a run whose examples have this fingerprint goes on from; none for its start.
pub fn to_resume(run: &Run, fingerprint: u64, report: impl Fn(Event) -> Result<()>) -> Result<Option<Checkpoint>> {
    let history = run.history()?.0;
    let Some((saved, state)) = latest(run, |damage| report(Event::Note(damage)))? else {
        let never_saved = history.checkpoints.is_empty();
        ensure!(never_saved, "its checkpoints are gone, and starting over would replace its model; {}", afresh(run)?);
        return Ok(None);
    };
    ensure!(
        saved.fingerprint == fingerprint,
        "the data, or the way that it is read, has changed since step {}; put it back as it was, or {}",
        saved.position.step,
        afresh(run)?
    );
    if history.start.is_none() {
        let step = saved.position.step;
        report(Event::Note(format!("the journal is gone, so the curves begin at step {step}")))?;
        saved.best.map(Event::Evaluated).into_iter().chain([Event::Saved { step }]).try_for_each(report)?;
    }
    Ok(Some(Checkpoint { state, position: saved.position }))
}

/// That of the examples behind the latest checkpoint that can be read.
pub fn fingerprint(run: &Run) -> Option<u64> {
    let metadata = |(_, path): &(u64, PathBuf)| state_note::<Metadata>(&TensorFile::open(path).ok()?).ok();
    Some(list(run).ok()?.iter().rev().find_map(metadata)?.fingerprint)
}

/// The advice for a run that cannot go on.
pub fn afresh(run: &Run) -> Result<String> {
    let can_be_parent = run.config()?.job.task.profile().kind == ModelKind::Encoder;
    Ok(if can_be_parent { format!("start a new run with `--model {}`", run.name) } else { "start a new run".into() })
}

/// The latest checkpoint that is whole; `report` is told of any later one that is not.
fn latest(run: &Run, report: impl Fn(String) -> Result<()>) -> Result<Option<(Metadata, TensorFile)>> {
    let found = list(run)?;
    for (_, path) in found.iter().rev() {
        match read_state(path).and_then(|state| Ok((state_note::<Metadata>(&state)?, state))) {
            Ok((metadata, state)) => {
                check_format(metadata.format).with_context(|| format!("cannot use {}", path.display()))?;
                return Ok(Some((metadata, state)));
            }
            Err(error) => report(format!("passing over the damaged checkpoint {}: {error:#}", path.display()))?,
        }
    }
    if !found.is_empty() {
        bail!("every checkpoint in {} is damaged; {}", run.checkpoints().display(), afresh(run)?);
    }
    Ok(None)
}
