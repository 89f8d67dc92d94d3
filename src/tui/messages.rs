//! What reaches the state from outside, and what the state asks of the outside.

use std::path::PathBuf;

use super::asked::Outcome;
use super::chore::{Chore, Started};
use super::dialogs::completion;
use super::listing::Listing;
use super::panes::{fill, scores, tokenizer};
use super::trace::Trace;
use super::{editor, reader};
use crate::data::corrections::Decision;
use crate::lab::ReviewRequest;
use crate::run::{Event, Run};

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
    Read(reader::Reply),
    Edited(editor::Reply),
    /// The share of the dev data that has been gone through.
    Reviewing(f64),
    Reviewed(scores::Question, Outcome<scores::Reviewed>),
    Completed(completion::Question, Vec<String>),
    /// The prompts that were asked in earlier sessions.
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
    Read(reader::Question),
    Review(scores::Question),
    Suspect(ReviewRequest),
    /// It is written before the next frame is drawn.
    Decide(PathBuf, Decision),
    Complete(completion::Question),
    Chore(Chore),
    Copy(String),
    Quit,
}
