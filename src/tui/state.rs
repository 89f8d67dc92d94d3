//! Everything that the workbench shows.

use std::collections::HashMap;
use std::path::PathBuf;

use super::dialogs::Dialog;
use super::dialogs::completion::Completion;
use super::editor::Editor;
use super::field::Field;
use super::layout::{Pane, View};
use super::listing::Listing;
use super::paint::{Drawn, Theme};
use super::panes::{fill, scores, tokenizer, training};
use super::reader::Reader;
use super::trace::Trace;
use crate::lab::ModelKind;
use crate::probe::Subject;
use crate::run::{Run, Status};
use crate::settings::TaskKind;
use crate::sweep::SweepRecord;

const NOTICE_SECONDS: u64 = 6;

#[derive(Default)]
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
    pub listing: Listing,
    /// The sweep whose trials are watched in turn.
    pub sweep: Option<String>,

    pub focus: Pane,
    pub is_zoomed: bool,
    /// Whether letters go to the focused view's prompt, if it has one, or are shortcuts.
    pub wants_to_type: bool,
    /// By pane: its view, and the row that is selected or scrolled to.
    pub views: [View; 4],
    pub rows: [usize; 4],
    pub training: training::Training,
    pub scores: scores::ScoresPane,
    pub tokenizer: tokenizer::TokenizerPane,
    pub fill: fill::Fill,
    pub reader: Reader,
    pub editor: Editor,
    pub dialog: Option<Dialog>,
    pub dialog_row: usize,
    pub completion: Completion,

    /// Seconds since the workbench opened.
    pub clock: u64,
    /// A passing remark in the footer, and when it goes.
    pub notice: Option<(String, u64)>,
    /// Where things were in the last frame.
    pub drawn: Drawn,
}

impl State {
    pub fn new(theme: Theme, run: Option<Run>, own_run: Option<Run>) -> Self {
        Self { theme, run, own_run, views: Pane::ALL.map(|pane| pane.views()[0]), ..Self::default() }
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
        self.trace()?.task()
    }

    fn model_kind(&self) -> ModelKind {
        let config = self.trace().and_then(|trace| trace.config.as_ref());
        config.map_or(ModelKind::Encoder, |config| config.job.task.profile().kind)
    }

    pub fn is_bag(&self) -> bool {
        self.model_kind() == ModelKind::Bag
    }

    /// Only an encoder has masks to fill, but any classifier takes a text.
    pub fn suit_views(&mut self) {
        if self.model_kind() != ModelKind::Encoder {
            self.show(View::Tag);
        }
    }

    /// The run whose scores are shown: the watched one, or while that is pretraining the latest fine-tuning.
    pub fn scored_run(&self) -> Option<&Run> {
        if self.task()?.is_fine_tuning() {
            return self.run.as_ref();
        }
        // Runs that train at once take turns at being the latest, so the one that is shown stays while it is live.
        let fine_tunings = || self.listing.runs.iter().filter(|listed| listed.task.is_fine_tuning());
        let shown = fine_tunings().find(|listed| listed.status.is_live() && self.followed.contains(&listed.run));
        shown.or(fine_tunings().next()).map(|listed| &listed.run)
    }

    pub fn scored(&self) -> Option<&Trace> {
        self.trace_of(self.scored_run()?)
    }

    /// The sweep that is followed, or that the watched run is a trial of.
    pub fn watched_sweep(&self) -> Option<&SweepRecord> {
        let followed = self.listing.sweeps.iter().find(|sweep| Some(&sweep.name) == self.sweep.as_ref());
        followed.or_else(|| self.listing.sweep_of(self.run.as_ref()?))
    }

    /// Whose tokenizer and model answer. A bag has no tokenizer, so the starter's stands in.
    pub fn subject(&self) -> Subject {
        self.run.clone().filter(|_| !self.is_bag()).map_or_else(Subject::starter, Subject::Run)
    }

    pub fn watch(&mut self, run: Run) {
        self.overlays.retain(|overlay| *overlay != run);
        if self.run.replace(run) != self.run {
            self.training.reset();
            self.scores.forget_review();
            self.suit_views();
        }
    }

    pub fn show(&mut self, view: View) {
        let pane = view.pane() as usize;
        (self.views[pane], self.rows[pane]) = (view, 0);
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

    pub fn has_prompt(&self) -> bool {
        matches!(self.view(), View::Pieces | View::Stages | View::Merges | View::Vocabulary | View::Masks | View::Tag)
    }

    /// Whether letters go to the focused pane's prompt.
    pub fn is_typing(&self) -> bool {
        self.dialog.is_none() && self.wants_to_type && self.has_prompt()
    }

    /// Whether the focused pane takes letters as shortcuts.
    pub fn is_browsing(&self) -> bool {
        self.dialog.is_none() && !self.is_typing()
    }

    /// Where typed text goes.
    pub fn field_mut(&mut self) -> Option<&mut Field> {
        let (view, is_typing) = (self.view(), self.is_typing());
        match &mut self.dialog {
            Some(Dialog::Runs(filter)) => Some(filter),
            Some(Dialog::Form(form)) => form.field_mut(self.dialog_row),
            Some(Dialog::Editor) => self.editor.search.as_mut(),
            _ if !is_typing => None,
            _ if view == View::Vocabulary => Some(&mut self.tokenizer.query),
            _ if view == View::Masks => Some(&mut self.fill.prompt),
            _ if view == View::Tag => Some(&mut self.fill.text),
            _ => Some(&mut self.tokenizer.text),
        }
    }

    pub fn open(&mut self, dialog: Dialog) {
        (self.dialog, self.dialog_row) = (Some(dialog), 0);
    }

    pub fn say(&mut self, notice: impl Into<String>) {
        self.notice = Some((notice.into(), self.clock + NOTICE_SECONDS));
    }
}
