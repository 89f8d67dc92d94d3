//! The form that starts a run, and its short forms that ask for a model or a file.

use std::collections::HashMap;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::entries::{self, FieldRole, FormField, FormPurpose};
use super::{Dialog, completion};
use crate::display::spell;
use crate::lab::ReviewRequest;
use crate::probe::Subject;
use crate::settings::{Encoding, TaskKind};
use crate::tui::action::{Action, cycled};
use crate::tui::asked::Outcome;
use crate::tui::chore::{Chore, Launch, LaunchKind, Started};
use crate::tui::editor;
use crate::tui::field::{Field, expand};
use crate::tui::layout::View;
use crate::tui::paint::{Painter, below, split_bottom, split_left, split_top, text};
use crate::tui::panes::training;
use crate::tui::state::State;
use crate::{Placement, Split};

pub struct Form {
    purpose: FormPurpose,
    entries: Vec<FormField>,
    /// By name, so that they outlast a change of kind.
    fields: HashMap<String, Field>,
    is_starting: bool,
    error: Option<String>,
}

impl Form {
    pub fn new(purpose: FormPurpose) -> Self {
        Self { purpose, entries: entries::of(purpose, 2), fields: HashMap::new(), is_starting: false, error: None }
    }

    /// The rows before the first field: that of the kind, if there is one.
    fn lead(&self) -> usize {
        matches!(self.purpose, FormPurpose::Run(_)).into()
    }

    fn given(&self, name: &str) -> Option<String> {
        self.fields.get(name).map(|field| expand(field.text().trim())).filter(|text| !text.is_empty())
    }

    pub fn entry(&self, row: usize) -> Option<(&FormField, &str)> {
        let entry = self.entries.get(row.checked_sub(self.lead())?)?;
        Some((entry, self.fields.get(&entry.name).map_or("", Field::text)))
    }

    pub fn field_mut(&mut self, row: usize) -> Option<&mut Field> {
        let name = self.entry(row)?.0.name.clone();
        // There is always a field for one more corpus.
        if (name.starts_with("corpus ") || name.starts_with("data "))
            && self.entry(row + 1).is_some_and(|(next, _)| next.role == FieldRole::Flag)
        {
            self.entries = entries::of(self.purpose, row + 1);
        }
        self.error = None;
        Some(self.fields.entry(name).or_default())
    }

    fn launch(&self, kind: LaunchKind) -> Launch {
        let given = |is_flag| {
            let entries = self.entries.iter().filter(move |entry| (entry.role == FieldRole::Flag) == is_flag);
            entries.filter_map(|entry| Some((entry.name.clone(), self.given(&entry.name)?)))
        };
        Launch { kind, paths: given(false).map(|(_, path)| path).collect(), fields: given(true).collect() }
    }
}

pub fn starts_a_run(state: &State) -> bool {
    matches!(&state.dialog, Some(Dialog::Form(form)) if form.lead() > 0)
}

pub fn has_several_fields(state: &State) -> bool {
    matches!(&state.dialog, Some(Dialog::Form(form)) if form.lead() + form.entries.len() > 1)
}

pub fn is_on_kind(state: &State) -> bool {
    starts_a_run(state) && state.dialog_row == 0
}

/// After pretraining, what comes next is fine-tuning that model.
pub fn open_for_run(state: &mut State) {
    let parent =
        state.trace().filter(|trace| state.task() == Some(TaskKind::Pretrain) && trace.history.best().is_some());
    let task = if state.run.is_some() { TaskKind::Ner } else { TaskKind::Pretrain };
    let mut form = Form::new(FormPurpose::Run(LaunchKind::Task(task)));
    form.fields.extend(parent.map(|trace| ("model".into(), Field::example(&trace.run.name))));
    state.open(Dialog::Form(form));
}

/// It offers the run whose scores are shown, and its data.
pub fn open_for_labels(state: &mut State) {
    let mut form = Form::new(FormPurpose::Labels);
    if let Some((trace, config)) = state.scored().and_then(|trace| Some((trace, trace.config.as_ref()?))) {
        form.fields.extend(config.data.first().map(|data| ("data".into(), Field::example(&data.to_string_lossy()))));
        form.fields.insert("model".into(), Field::example(&trace.run.name));
    }
    state.open(Dialog::Form(form));
}

pub fn next_kind(state: &mut State, by: isize) {
    if let Some(Dialog::Form(form)) = &mut state.dialog
        && let FormPurpose::Run(kind) = form.purpose
    {
        let mut fields = std::mem::take(&mut form.fields);
        let kind = cycled(&LaunchKind::all(), kind, by);
        // A model to fine-tune is not taken for one to go on pretraining.
        fields.retain(|_, field| !field.is_example() || kind != LaunchKind::Task(TaskKind::Pretrain));
        *form = Form { fields, ..Form::new(FormPurpose::Run(kind)) };
    }
}

pub fn submit(state: &mut State) -> Option<Chore> {
    let Some(Dialog::Form(form)) = &mut state.dialog else { return None };
    if let Some(place) =
        form.entries.iter().position(|it| it.role == FieldRole::Needed && form.given(&it.name).is_none())
    {
        state.dialog_row = form.lead() + place;
        form.error = Some(format!("First fill in the {}.", form.entries[place].name));
        return None;
    }
    let given = form.given(&form.entries[0].name);
    match form.purpose {
        FormPurpose::Run(kind) => {
            return (!std::mem::replace(&mut form.is_starting, true)).then(|| Chore::Start(form.launch(kind)));
        }
        FormPurpose::Tokenizer => state.tokenizer.compare(Subject::Named(given?)),
        FormPurpose::Model => state.fill.other = given.map(Subject::Named),
        FormPurpose::Document => {
            crate::tui::reader::open(state, given?);
            return None;
        }
        FormPurpose::Labels => {
            let Ok(split) = form.given("split").map(|name| Split::named(&name).ok_or(())).transpose() else {
                form.error = Some("The split is train, dev or test.".into());
                return None;
            };
            let (data, model, folds) = (given?.into(), form.given("model")?, ReviewRequest::USUAL_FOLDS);
            let encoding =
                state.scored().and_then(|it| it.config.as_ref()).map_or(Encoding::Utf8, |it| it.job.reading.encoding);
            editor::open(state, ReviewRequest { data, model, split, folds, encoding, placement: Placement::CPU }, None);
            return None;
        }
        FormPurpose::Terms => {
            state.tokenizer.terms = given;
            state.tokenizer.asked.repeat();
            state.show(View::Terms);
        }
    }
    state.dialog = None;
    None
}

pub fn take(state: &mut State, started: Outcome<Started>) {
    state.editor.is_retraining = false;
    let awaits = matches!(&state.dialog, Some(Dialog::Form(form)) if form.is_starting);
    match (started, &mut state.dialog) {
        (Err(error), Some(Dialog::Form(form))) if awaits => {
            return (form.is_starting, form.error) = (false, Some(error));
        }
        (Err(error), _) => return state.say(error),
        (Ok(Started::Sweep(name)), _) => super::runs::follow_sweep(state, name),
        (Ok(Started::Corrected(run, earlier)), _) => {
            state.dialog.take_if(|dialog| matches!(dialog, Dialog::Editor));
            state.overlays = Vec::from_iter(earlier);
            return take(state, Ok(Started::Run(run)));
        }
        (Ok(Started::Run(run)), _) => {
            state.sweep = None;
            state.watch(run);
            training::show_curves(state);
        }
    }
    state.dialog.take_if(|_| awaits);
}

pub fn draw(state: &State, painter: &mut Painter, form: &Form, area: Rect) {
    let (theme, rows, row) = (state.theme, form.lead() + form.entries.len(), state.dialog_row);
    let title = match form.purpose {
        FormPurpose::Run(_) => "New run",
        FormPurpose::Tokenizer => "Compare with the tokenizer of",
        FormPurpose::Model => "Compare with the answers of",
        FormPurpose::Terms => "Load terms",
        FormPurpose::Document => "Open a document",
        FormPurpose::Labels => "Correct labels",
    };
    let inside = super::window(painter, area, title, (84, if form.lead() > 0 { 30 } else { 13 }));
    let notes_height = (inside.height / 3).min(7).max(inside.height.saturating_sub(rows as u16 + 1));
    let (list, notes) = split_bottom(below(inside, (inside.height > 9).into()), notes_height);
    let (page, hidden) = (usize::from(list.height), rows.saturating_sub(list.height.into()));
    let first = row.saturating_sub(page / 2).min(hidden);
    painter.scrolls(list, first, hidden);
    painter.drawn.last_row = rows - 1;
    let defaults = match form.purpose {
        FormPurpose::Run(LaunchKind::Task(task)) => {
            entries::defaults(task, form.launch(LaunchKind::Task(task)).fields).unwrap_or_default()
        }
        _ => toml::Table::new(),
    };
    let margin = form.entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0) as u16 + 2;
    for (index, line) in (first..rows).zip(list.rows()) {
        painter.hotspot(line, Action::Select(index));
        let (label, place) = split_left(line, margin);
        let name = form.entry(index).map_or("kind", |(entry, _)| &entry.name);
        painter.line(label, Span::styled(name, if index == row { theme.accent().bold() } else { Style::new() }));
        let blank = Field::default();
        match (form.entry(index), form.purpose) {
            (None, FormPurpose::Run(kind)) => draw_kinds(painter, split_left(place, 1).1, kind),
            (entry, _) => {
                form.fields.get(name).unwrap_or(&blank).draw(painter, place, 1, index == row);
                let hint = entry.filter(|(_, text)| text.is_empty()).and_then(|(entry, _)| match entry.role {
                    FieldRole::Needed => Some("needed".into()),
                    _ => defaults.get(name).map(spell),
                });
                painter.lines(split_left(place, 2).1, hint.map(|hint| Line::styled(hint, theme.muted())));
            }
        }
    }
    draw_notes(state, painter, form, notes);
}

fn draw_kinds(painter: &mut Painter, mut area: Rect, chosen: LaunchKind) {
    let kinds = LaunchKind::all();
    let place = kinds.iter().position(|&kind| kind == chosen).unwrap_or(0) as isize;
    for (kind, index) in kinds.into_iter().zip(0..) {
        let style = if kind == chosen { painter.theme.accent().reversed() } else { painter.theme.muted() };
        area = painter.button(area, Span::styled(format!(" {} ", kind.name()), style), Action::NextKind(index - place));
    }
}

/// What went wrong, or else what the selected field is for and what it might hold.
fn draw_notes(state: &State, painter: &mut Painter, form: &Form, area: Rect) {
    let (theme, (rule, area)) = (state.theme, split_top(area, 1));
    painter.line(rule, Span::styled("─".repeat(rule.width.into()), theme.faint()));
    let note = match (&form.error, form.entry(state.dialog_row)) {
        _ if form.is_starting => Span::styled("Checking the data and starting…", theme.accent()),
        (Some(error), _) => Span::styled(error.replace('\n', " "), theme.warning()),
        (None, Some((entry, _))) => entry.help.as_str().into(),
        (None, None) => "It trains in the background. Empty fields take their defaults.".into(),
    };
    let area = painter.paragraph(area, note);
    let Some((suggestions, turn)) = completion::suggestions(state) else { return };
    let typed = form.entry(state.dialog_row).map_or("", |(_, text)| text);
    let folder = typed[..typed.len() - usize::from(turn.is_some() && typed.ends_with('/'))]
        .rfind('/')
        .map_or("", |slash| &typed[..=slash]);
    let is_shared = suggestions.iter().all(|suggestion| suggestion.starts_with(folder));
    let first = turn.unwrap_or(0) / 8 * 8;
    let shown = suggestions.iter().enumerate().skip(first).take(60).flat_map(|(index, suggestion)| {
        let style = if Some(index) == turn { theme.accent().reversed() } else { theme.muted() };
        [Span::styled(&suggestion[if is_shared { folder.len() } else { 0 }..], style), "  ".into()]
    });
    painter.lines(area, text::wrap(Line::from_iter(shown), area.width));
}
