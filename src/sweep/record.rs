//! A sweep's folder. Its one record holds the plan and every trial's result, so losers' runs may be deleted.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Assignment, Plan};
use crate::data::{atomic, lock, source};
use crate::metrics::Evaluation;
use crate::run::{FORMAT, Run, Sessions, Status, check_format};
use crate::settings::Encoding;

const RECORD_FILE: &str = "sweep.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Search,
    /// The winner's settings with another seed.
    Repeat,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialOutcome {
    Unfinished,
    Diverged,
    /// `merit` is what the winner is chosen by. Only a repeat sees the test data.
    Scored {
        merit: f64,
        dev: Box<Evaluation>,
        test: Option<Box<Evaluation>>,
        /// Tells the texts that it read from others, in whichever splits they were.
        #[serde(default)]
        data: Option<u64>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The name of its run.
    pub run: String,
    /// Its place among the plan's contenders.
    pub contender: usize,
    pub stage: Stage,
    /// The values of the searched settings, and a repeat's seed.
    pub point: Assignment,
    pub outcome: TrialOutcome,
    /// From reading its data to its last score. What a kill or a failure cut short is left out.
    pub seconds: f64,
    /// Whether its weights have been removed.
    pub is_pruned: bool,
}

impl Trial {
    pub fn merit(&self) -> Option<f64> {
        if let TrialOutcome::Scored { merit, .. } = self.outcome { Some(merit) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepRecord {
    format: u32,
    pub name: String,
    /// As the sweeper last wrote it; [`Sweep::read`] corrects it for one that was killed.
    pub status: Status,
    pub plan: Plan,
    pub trials: Vec<Trial>,
}

impl SweepRecord {
    pub(super) fn new(name: &str, plan: Plan) -> Self {
        Self { format: FORMAT, name: name.into(), status: Status::Stopped, plan, trials: Vec::new() }
    }

    pub fn trials_of(&self, contender: usize, stage: Stage) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter(move |trial| (trial.contender, trial.stage) == (contender, stage))
    }

    /// The best trial of a contender's search so far, by dev; of equals, the first.
    pub fn leader(&self, contender: usize) -> Option<&Trial> {
        let scored = self.trials_of(contender, Stage::Search).filter(|trial| trial.merit().is_some());
        scored.reduce(|best, trial| if trial.merit() > best.merit() { trial } else { best })
    }

    /// The trial that is under way, or was when the sweep stopped.
    pub fn unfinished(&self) -> Option<&Trial> {
        self.trials.last().filter(|trial| trial.outcome == TrialOutcome::Unfinished)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sweep {
    pub name: String,
    /// It lies beside the folders of its runs.
    pub folder: PathBuf,
}

impl Sweep {
    fn at(folder: &Path) -> Option<Self> {
        let folder = std::path::absolute(folder).ok()?;
        let sweep = Self { name: folder.file_name()?.to_string_lossy().into_owned(), folder };
        sweep.has_record().then_some(sweep)
    }

    /// The sweep of this name, or in this folder.
    pub fn find(sessions: &Sessions, name: &str) -> Option<Self> {
        Self::at(&sessions.folder.join(name)).or_else(|| Self::at(Path::new(name)))
    }

    /// Every sweep, by name.
    pub fn list(sessions: &Sessions) -> Vec<Self> {
        let entries = fs::read_dir(&sessions.folder).into_iter().flatten().flatten();
        let mut sweeps: Vec<_> = entries.filter_map(|entry| Self::at(&entry.path())).collect();
        sweeps.sort_by(|one, other| one.name.cmp(&other.name));
        sweeps
    }

    pub(super) fn has_record(&self) -> bool {
        self.folder.join(RECORD_FILE).is_file()
    }

    pub fn log(&self) -> PathBuf {
        self.folder.join("sweep.log")
    }

    pub(super) fn lock(&self) -> PathBuf {
        self.folder.join("sweep.lock")
    }

    /// A trial's run, unless it is yet to be made or was deleted.
    pub fn run(&self, trial: &Trial) -> Option<Run> {
        Run::at(&self.folder.with_file_name(&trial.run))
    }

    /// A sweeper stays for a while after the sweep has ended, to write its report.
    pub fn has_sweeper(&self) -> bool {
        lock::is_held(&self.lock()) == Some(true)
    }

    pub fn read(&self) -> Result<SweepRecord> {
        let has_sweeper = self.has_sweeper();
        let mut record = self.read_as_written()?;
        // Locks do not always reach other machines, but a run's heartbeat does.
        let is_training = || record.unfinished().and_then(|trial| self.run(trial)).is_some_and(|run| run.is_live());
        if record.status == Status::Running && !has_sweeper && !is_training() {
            record.status = Status::Dead;
        }
        Ok(record)
    }

    pub(super) fn read_as_written(&self) -> Result<SweepRecord> {
        let path = self.folder.join(RECORD_FILE);
        let parse = |text: String| -> Result<SweepRecord> {
            let json: serde_json::Value = serde_json::from_str(&text)?;
            check_format(serde_json::from_value(json["format"].clone())?)?;
            let record = SweepRecord { name: self.name.clone(), ..serde_json::from_value(json)? };
            let is_sound = |trial: &Trial| trial.contender < record.plan.contenders.len() && !trial.run.contains('/');
            anyhow::ensure!(record.trials.iter().all(is_sound), "its trials do not fit its plan");
            Ok(record)
        };
        parse(source::read(&path, Encoding::Utf8)?).with_context(|| format!("cannot use {}", path.display()))
    }

    pub(super) fn write(&self, record: &SweepRecord) -> Result<()> {
        atomic::write(&self.folder.join(RECORD_FILE), serde_json::to_string_pretty(record)? + "\n")
    }
}
