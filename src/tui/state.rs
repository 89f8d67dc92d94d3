//! Everything that the workbench shows.

use std::collections::HashMap;
use std::path::PathBuf;

use super::dialogs::Dialog;
use super::field::Field;
use super::messages::Listed;
use super::paint::{Drawn, Theme};
use super::panes::{Pane, View, fill, scores, tokenizer, training};
use super::trace::Trace;
use crate::run::{Run, Status};
use crate::settings::TaskKind;

const NOTICE_SECONDS: u64 = 6;

pub struct State {
    pub theme: Theme,
    /// The run that the panes are about.
    pub run: Option<Run>,
    /// The run that trains in this process, and so stops with it.
    pub own_run: Option<Run>,
    /// Runs whose curves are drawn over the watched one's.
    pub overlays: Vec<Run>,
    pub followed: Vec<Run>,
    pub traces: HashMap<PathBuf, Trace>,
    /// The most recently active first.
    pub listing: Vec<Listed>,

    pub focus: Pane,
    pub is_zoomed: bool,
    /// Whether letters go to the focused pane's prompt, or are shortcuts.
    pub is_typing: bool,
    /// By pane: its view, and the row that is selected or scrolled to.
    pub views: [View; 4],
    pub rows: [usize; 4],
    pub training: training::Training,
    pub scores: scores::Scores,
    pub tokenizer: tokenizer::Tokenizer,
    pub fill: fill::Fill,
    pub dialog: Option<Dialog>,
    pub dialog_row: usize,

    /// Seconds since the workbench opened.
    pub clock: u64,
    /// A passing remark in the footer, and when it goes.
    pub notice: Option<(String, u64)>,
    /// Where things were in the last frame.
    pub drawn: Drawn,
}

impl State {
    pub fn new(theme: Theme, run: Option<Run>, own_run: Option<Run>) -> Self {
        Self {
            theme,
            run,
            own_run,
            overlays: Vec::new(),
            followed: Vec::new(),
            traces: HashMap::new(),
            listing: Vec::new(),
            focus: Pane::Training,
            is_zoomed: false,
            is_typing: false,
            views: Pane::ALL.map(|pane| pane.views()[0]),
            rows: [0; 4],
            training: Default::default(),
            scores: Default::default(),
            tokenizer: Default::default(),
            fill: Default::default(),
            dialog: None,
            dialog_row: 0,
            clock: 0,
            notice: None,
            drawn: Drawn::default(),
        }
    }

    pub fn trace_of(&self, run: &Run) -> Option<&Trace> {
        self.traces.get(&run.folder)
    }

    pub fn trace(&self) -> Option<&Trace> {
        self.trace_of(self.run.as_ref()?)
    }

    /// The watched run and its overlays.
    pub fn plotted(&self) -> impl Iterator<Item = &Trace> {
        self.run.iter().chain(&self.overlays).filter_map(|run| self.trace_of(run))
    }

    pub fn status(&self) -> Option<Status> {
        self.trace().map(Trace::status)
    }

    pub fn is_live(&self) -> bool {
        self.status().is_some_and(Status::is_live)
    }

    pub fn task(&self) -> Option<TaskKind> {
        Some(self.trace()?.config.as_ref()?.task)
    }

    /// The run whose scores are shown: the watched one, or while that is pretraining the latest fine-tuning.
    pub fn scored_run(&self) -> Option<&Run> {
        if self.task()? != TaskKind::Pretrain {
            return self.run.as_ref();
        }
        self.listing.iter().find(|listed| listed.task == TaskKind::Ner).map(|listed| &listed.run)
    }

    pub fn view(&self) -> View {
        self.views[self.focus as usize]
    }

    pub fn row(&self, pane: Pane) -> usize {
        self.rows[pane as usize]
    }

    /// The row that the arrow keys move.
    pub fn row_mut(&mut self) -> &mut usize {
        if self.dialog.is_some() { &mut self.dialog_row } else { &mut self.rows[self.focus as usize] }
    }

    /// Whether the focused pane takes shortcuts.
    pub fn is_browsing(&self) -> bool {
        self.dialog.is_none() && !self.is_typing
    }

    /// The prompt of the focused pane.
    pub fn field_mut(&mut self) -> Option<&mut Field> {
        match self.focus {
            Pane::Training | Pane::Scores => None,
            Pane::Tokenizer => Some(&mut self.tokenizer.text),
            Pane::Fill => Some(&mut self.fill.prompt),
        }
    }

    pub fn open(&mut self, dialog: Dialog) {
        (self.dialog, self.dialog_row) = (Some(dialog), 0);
    }

    pub fn say(&mut self, notice: impl Into<String>) {
        self.notice = Some((notice.into(), self.clock + NOTICE_SECONDS));
    }
}
