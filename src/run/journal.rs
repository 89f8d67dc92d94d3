//! events.jsonl: the worker's only way of reporting.

use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Run, Status, Usage, check_format};
use crate::metrics::Evaluation;
use crate::train::{MaskCandidates, Step, zero_for_none};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A worker took the run, at `time` seconds after 1970.
    Opened {
        format: u32,
        time: u64,
    },
    /// Work that comes before training, and its share that is done.
    Preparing {
        stage: String,
        done: f32,
    },
    Started(Start),
    Step(Step),
    Evaluated(Evaluated),
    /// A pinned prompt was asked, just after an evaluation.
    Answered(Answered),
    Used(Usage),
    /// A checkpoint is safe on the disk.
    Saved {
        step: u64,
    },
    Paused,
    Continued,
    Note(String),
    /// `reason` says why a run failed.
    Ended {
        status: Status,
        step: u64,
        reason: Option<String>,
    },
}

/// Training begins, or begins again, after `step`. Whatever the journal holds of later steps is void.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub step: u64,
    pub steps: u64,
    pub steps_per_epoch: u64,
    pub device: String,
    /// None for a model that grows as it trains.
    #[serde(with = "zero_for_none")]
    pub parameters: Option<u64>,
    /// The machine of each rank, if there are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ranks: Vec<String>,
}

/// What is trained, and on what.
impl std::fmt::Display for Start {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let size = self.parameters.map(|count| format!("{} parameters ", crate::display::grouped(count)));
        write!(out, "{}on {}", size.unwrap_or_default(), self.devices())
    }
}

impl Start {
    pub fn devices(&self) -> String {
        if self.ranks.is_empty() { self.device.clone() } else { format!("{} x {}", self.ranks.len(), self.device) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answered {
    pub step: u64,
    pub prompt: String,
    pub masks: MaskCandidates,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluated {
    pub step: u64,
    /// Whether it was the best so far, and so became the run's model.
    pub best: bool,
    pub dev: Evaluation,
}

pub struct JournalWriter {
    file: File,
    path: PathBuf,
}

impl JournalWriter {
    /// Opens a journal to add to it, first cutting off a last line that a crash tore.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || -> Result<File> {
            let mut file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
            let (start, mut tail) = (file.metadata()?.len().saturating_sub(TAIL), Vec::new());
            file.seek(SeekFrom::Start(start))?;
            file.read_to_end(&mut tail)?;
            file.set_len(start + memchr::memrchr(b'\n', &tail).map_or(0, |end| end as u64 + 1))?;
            Ok(file)
        };
        Ok(Self { file: open().with_context(|| format!("cannot write {}", path.display()))?, path: path.to_owned() })
    }

    pub fn write(&self, event: &Event) -> Result<()> {
        let mut line = serde_json::to_vec(event)?;
        line.push(b'\n');
        (&self.file).write_all(&line).with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// Makes what was written outlast a power cut, as a checkpoint does.
    pub fn sync(&self) -> Result<()> {
        self.file.sync_data().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// More than any line, and enough of a journal's end to tell where the run stands.
const TAIL: u64 = 1 << 18;

/// Follows a run by reading its journal as it grows.
pub struct Watcher {
    run: Run,
    offset: u64,
    /// Whether `offset` may lie within a line.
    is_mid_line: bool,
}

impl Watcher {
    pub fn new(run: &Run) -> Self {
        Self { run: run.clone(), offset: 0, is_mid_line: false }
    }

    pub(super) fn near_end(run: &Run) -> Self {
        let offset = run.journal().metadata().map_or(0, |file| file.len().saturating_sub(TAIL));
        Self { run: run.clone(), offset, is_mid_line: offset > 0 }
    }

    /// Gives `each` the events written since the last call. A line that is still unfinished waits for the next.
    /// Returns whether the run had a worker, for [`History::status`](super::History::status).
    pub fn poll(&mut self, mut each: impl FnMut(Event)) -> Result<bool> {
        let (is_live, path) = (self.run.is_live(), self.run.journal());
        let unreadable = || format!("cannot read {}", path.display());
        // Opened afresh, since that is when a network file system shows what another machine wrote.
        let mut file = match File::open(&path) {
            // A run can go on without it.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(is_live),
            file => BufReader::new(file.with_context(unreadable)?),
        };
        file.seek(SeekFrom::Start(self.offset))?;
        let mut line = Vec::new();
        while file.read_until(b'\n', &mut line).with_context(unreadable)? > 0 && line.ends_with(b"\n") {
            match serde_json::from_slice(&line) {
                _ if std::mem::take(&mut self.is_mid_line) => {}
                Ok(event) => {
                    if let Event::Opened { format, .. } = event {
                        check_format(format).with_context(unreadable)?;
                    }
                    each(event);
                }
                Err(_) => each(Event::Note(format!("the journal has a damaged line at byte {}", self.offset))),
            }
            self.offset += line.len() as u64;
            line.clear();
        }
        Ok(is_live)
    }
}
