//! What reaches the state from outside, and what the state asks of the outside.

use std::path::PathBuf;

use super::panes::{fill, tokenizer};
use super::trace::Trace;
use crate::run::{Event, Request, Run, Status};
use crate::settings::TaskKind;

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
    Listed(Vec<Listed>),
    Inspected(Outcome<tokenizer::Reply>),
    Filled(Outcome<fill::Reply>),
    Notice(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// These runs' journals, and no others, are wanted from now on.
    Follow(Vec<Run>),
    Inspect(tokenizer::Question),
    Fill(fill::Question),
    Chore(Chore),
    Copy(String),
    Quit,
}

/// Work on the disk. All of it is done, in order, before the workbench exits.
#[derive(Clone, Debug, PartialEq)]
pub enum Chore {
    Request(Run, Request),
    /// Continues a paused run, or gives one that has ended a new worker.
    Resume(Run),
    /// Waits for the run's worker to save and leave.
    AwaitEnd(Run),
}

/// A run as the list of runs shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub run: Run,
    pub task: TaskKind,
    pub status: Status,
    pub step: u64,
}

/// The latest answer to a question that keeps changing.
pub struct Asked<Question, Reply> {
    question: Option<Question>,
    pub reply: Option<Outcome<Reply>>,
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

    pub fn has_failed(&self) -> bool {
        matches!(self.reply, Some(Err(_)))
    }
}
