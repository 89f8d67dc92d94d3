//! What reaches the state from outside, and what the state asks of the outside.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::ValueEnum;

use super::dialogs::completion;
use super::panes::{fill, scores, tokenizer};
use super::trace::Trace;
use crate::lab::Review;
use crate::metrics::Evaluation;
use crate::run::{Event, Prompts, Request, Run, Status};
use crate::settings::TaskKind;
use crate::sweep::SweepRecord;

/// A result whose error is ready to show.
pub type Outcome<T> = Result<T, String>;

pub enum Message {
    Terminal(crossterm::event::Event),
    /// A second has passed.
    Tick,
    /// All that a run's journal held when it was first read.
    Loaded(Box<Trace>),
    Grew {
        folder: PathBuf,
        events: Vec<Event>,
        is_live: bool,
    },
    Listed(Listing),
    Inspected(tokenizer::Reply),
    Filled(fill::Reply),
    /// The share of the dev data that has been gone through.
    Reviewing(f64),
    Reviewed(scores::Question, Outcome<Vec<Review>>),
    Completed(completion::Question, Vec<String>),
    /// The prompts that were asked in earlier sittings.
    Recalled(Vec<String>),
    Started(Outcome<Started>),
    Notice(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// These runs' journals, and no others, are wanted from now on.
    Follow(Vec<Run>),
    Inspect(tokenizer::Question),
    Fill(fill::Question),
    Review(scores::Question),
    Complete(completion::Question),
    Chore(Chore),
    Copy(String),
    Quit,
}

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

/// What the form started.
pub enum Started {
    Run(Run),
    Sweep(String),
}

/// What the sessions folder holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    /// The most recently active first.
    pub runs: Vec<Listed>,
    pub sweeps: Vec<SweepRecord>,
    pub pinned: Vec<String>,
}

impl Listing {
    pub fn run(&self, name: &str) -> Option<&Listed> {
        self.runs.iter().find(|listed| listed.run.name == name)
    }

    pub fn sweep_of(&self, run: &Run) -> Option<&SweepRecord> {
        self.sweeps.iter().find(|sweep| sweep.trials.iter().any(|trial| trial.run == run.name))
    }
}

/// A run as the list of runs shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub run: Run,
    pub task: TaskKind,
    pub status: Status,
    pub step: u64,
    /// The model that it started from.
    pub parent: Option<String>,
    /// Its latest evaluation, if that was not long ago.
    pub dev: Option<Evaluation>,
}

/// The latest answer to a question that keeps changing.
pub struct Asked<Question, Reply> {
    question: Option<Question>,
    pub reply: Option<Reply>,
}

impl<Question, Reply> Default for Asked<Question, Reply> {
    fn default() -> Self {
        Self { question: None, reply: None }
    }
}

impl<Question: Clone + PartialEq, Reply> Asked<Question, Reply> {
    /// The question, if it is not the one that was asked last.
    pub fn ask(&mut self, question: Question) -> Option<Question> {
        (self.question.as_ref() != Some(&question)).then(|| self.question.insert(question).clone())
    }

    /// Has the same question asked again, since its answer may have changed.
    pub fn repeat(&mut self) {
        self.question = None;
    }
}
