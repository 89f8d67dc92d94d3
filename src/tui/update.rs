//! From a message to the next state, and to what the outside should do. Nothing here waits or touches anything.

use crossterm::event::{Event, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::action::{Action, cycled};
use super::chore::Chore;
use super::dialogs::entries::FormPurpose;
use super::dialogs::form::{self, Form};
use super::dialogs::{Dialog, completion, runs};
use super::field::Field;
use super::layout::{Pane, View};
use super::messages::{Effect, Message};
use super::panes::{fill, scores, tokenizer, training};
use super::state::State;
use super::{editor, keys, reader, view};
use crate::run::{Request, Status};
use crate::sweep::SweepRecord;

pub fn update(state: &mut State, message: Message) -> Vec<Effect> {
    let (mut effects, status) = (Vec::new(), state.status());
    match message {
        Message::Terminal(event) => effects = input(state, &event),
        Message::Tick => tick(state),
        Message::Loaded(trace) => {
            let is_watched = state.run.as_ref() == Some(&trace.run);
            state.traces.insert(trace.run.folder.clone(), *trace);
            if is_watched {
                state.suit_views();
            }
        }
        Message::Grew { folder, events, is_live } => {
            if let Some(trace) = state.traces.get_mut(&folder) {
                trace.is_live = is_live;
                events.into_iter().for_each(|event| trace.apply(event));
            }
        }
        Message::Listed(listing) => runs::take(state, listing),
        Message::Inspected(reply) => tokenizer::take(state, reply),
        Message::Filled(reply) => fill::take(state, reply),
        Message::Read(reply) => reader::take(state, reply),
        Message::Edited(reply) => editor::take(state, reply),
        Message::Reviewing(share) => state.scores.progress = share,
        Message::Reviewed(question, reviews) => state.scores.take(&question, reviews),
        Message::Completed(question, suggestions) => completion::take(state, question, suggestions),
        Message::Recalled(prompts) => state.fill.history = prompts,
        Message::Started(started) => form::take(state, started),
        Message::Notice(notice) => state.say(notice),
    }
    if status.is_some() && state.status() != status {
        state.tokenizer.asked.repeat();
        state.fill.asked.repeat();
    }
    effects.extend(needs(state));
    effects
}

/// What the state needs from outside, and has not yet asked for.
pub fn needs(state: &mut State) -> Vec<Effect> {
    let mut wanted: Vec<_> = state.run.iter().chain(&state.overlays).cloned().collect();
    wanted.extend(state.scored_run().filter(|run| !wanted.contains(run)).cloned());
    let mut effects = Vec::new();
    if wanted != state.followed {
        state.traces.retain(|_, trace| wanted.contains(&trace.run));
        state.followed.clone_from(&wanted);
        effects.push(Effect::Follow(wanted));
    }
    effects.extend(tokenizer::question(state).map(Effect::Inspect));
    effects.extend(fill::question(state).map(Effect::Fill));
    effects.extend(reader::question(state).map(Effect::Read));
    effects.extend(editor::question(state).map(Effect::Suspect));
    effects.extend(scores::question(state).map(Effect::Review));
    effects.extend(completion::question(state).map(Effect::Complete));
    effects
}

fn tick(state: &mut State) {
    state.clock += 1;
    state.notice.take_if(|(_, until)| *until <= state.clock);
    if state.is_live() {
        tokenizer::tick(state);
    }
    fill::tick(state);
}

fn input(state: &mut State, event: &Event) -> Vec<Effect> {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => {
            state.notice = None;
            if let Some(action) = keys::action(state, key) {
                return act(state, action);
            }
        }
        Event::Mouse(mouse) => return point(state, *mouse),
        Event::Paste(_) if state.dialog.is_none() => {
            if !state.has_prompt() {
                state.focus = Pane::Tokenizer;
                state.show(Pane::Tokenizer.views()[0]);
            }
            state.wants_to_type = true;
        }
        _ => return Vec::new(),
    }
    if let Some(Err(refusal)) = state.field_mut().map(|field| field.edit(event)) {
        state.say(refusal);
    }
    if matches!(state.dialog, Some(Dialog::Runs(_) | Dialog::Editor)) {
        state.dialog_row = 0;
    }
    Vec::new()
}

fn point(state: &mut State, mouse: MouseEvent) -> Vec<Effect> {
    let position = Position::new(mouse.column, mouse.row);
    let under = state.drawn.actions_at(position);
    let pane = under.iter().copied().filter(|action| matches!(action, Action::Focus(_)));
    let on_plot = under.iter().copied().filter(|action| matches!(action, Action::Point(_)));
    let actions: Vec<_> = match (mouse.kind, on_plot.clone().next().is_some()) {
        (MouseEventKind::Down(MouseButton::Left), _) => under.clone(),
        (MouseEventKind::Drag(MouseButton::Left), _) => on_plot.collect(),
        (MouseEventKind::ScrollUp, true) => pane.chain(on_plot).chain([Action::ZoomIn]).collect(),
        (MouseEventKind::ScrollDown, true) => pane.chain([Action::ZoomOut]).collect(),
        (MouseEventKind::ScrollUp, false) => pane.chain([Action::Up]).collect(),
        (MouseEventKind::ScrollDown, false) => pane.chain([Action::Down]).collect(),
        _ => Vec::new(),
    };
    actions.into_iter().flat_map(|action| act(state, action)).collect()
}

fn focus(state: &mut State, pane: Pane) -> Vec<Effect> {
    let remembered = if pane == Pane::Fill { None } else { state.fill.remember() };
    (state.focus, state.wants_to_type) = (pane, true);
    remembered.map(Effect::Chore).into_iter().collect()
}

fn show(state: &mut State, view: View) {
    state.show(view);
    if view.pane() == Pane::Scores {
        scores::look_afresh(state);
    }
}

fn scroll(state: &mut State, by: isize) {
    let last = state.drawn.last_row;
    let row = state.row_mut();
    *row = last.min(*row).saturating_add_signed(by).min(last);
}

fn act(state: &mut State, action: Action) -> Vec<Effect> {
    if reader::is_open(state) && reader::navigate(state, action) {
        return Vec::new();
    }
    if let Some(effects) = editor::is_open(state).then(|| editor::act(state, action)).flatten() {
        return effects;
    }
    let page = state.drawn.page.max(1) as isize;
    match action {
        Action::Quit | Action::Leave | Action::StopAndLeave => return quit(state, action),
        Action::Pause | Action::Resume | Action::Save | Action::Stop => return control(state, action),
        Action::AskToStop => state.open(Dialog::Stop),
        Action::Help => state.open(Dialog::Help),
        Action::Back => back(state),
        Action::Focus(pane) => return focus(state, pane),
        Action::NextPane(by) => return focus(state, cycled(&Pane::ALL, state.focus, by)),
        Action::Show(view) => show(state, view),
        Action::NextView(by) => show(state, cycled(state.focus.views(), state.view(), by)),
        Action::FullScreen => state.is_zoomed ^= true,
        Action::Type => state.wants_to_type = true,
        Action::Glyphs => state.theme.switch_glyphs(),
        Action::Copy => {
            state.say(format!("sent the {} pane to the terminal's clipboard", state.focus.title().to_lowercase()));
            return vec![Effect::Copy(view::focused_text(state))];
        }
        Action::Up => scroll(state, -1),
        Action::Down => scroll(state, 1),
        Action::Page(by) => scroll(state, by * page),
        Action::First => scroll(state, isize::MIN),
        Action::Last => scroll(state, isize::MAX),
        // A second click opens the row.
        Action::Select(row) if *state.row_mut() == row && !matches!(state.dialog, Some(Dialog::Form(_))) => {
            return enter(state);
        }
        Action::Select(row) => *state.row_mut() = row,
        Action::Cursor(_) | Action::Point(_) | Action::ZoomIn | Action::ZoomOut => training::navigate(state, action),
        Action::Smooth => state.training.smooth_more(),
        Action::LogScale => state.training.is_logarithmic ^= true,
        Action::Axis => state.training.next_axis(),
        Action::Metric => training::next_metric(state),
        Action::NextSort => state.scores.sort_by_next(),
        Action::Sort(column) => state.scores.sort_by(column),
        Action::Reverse => state.scores.is_reversed ^= true,
        Action::NextLevel => scores::next_level(state),
        Action::NextFault => scores::next_fault(state),
        Action::Enter => return enter(state),
        Action::Runs => state.open(Dialog::Runs(Field::default())),
        Action::Overlay => runs::overlay(state),
        Action::NewRun => form::open_for_run(state),
        Action::NextKind(by) => form::next_kind(state, by),
        Action::Complete => completion::complete(state),
        Action::Report => {
            state.say("writing the report…");
            return vec![Effect::Chore(Chore::Report(state.run.iter().chain(&state.overlays).cloned().collect()))];
        }
        Action::Compare if state.focus == Pane::Fill => state.open(Dialog::Form(Form::new(FormPurpose::Model))),
        Action::Compare => state.open(Dialog::Form(Form::new(FormPurpose::Tokenizer))),
        Action::StopComparing if state.focus == Pane::Fill => state.fill.other = None,
        Action::StopComparing => drop(state.tokenizer.others.pop()),
        Action::LoadTerms => state.open(Dialog::Form(Form::new(FormPurpose::Terms))),
        Action::Document if state.reader.has_document() => state.open(Dialog::Reader),
        Action::Document | Action::OpenDocument => state.open(Dialog::Form(Form::new(FormPurpose::Document))),
        Action::SendWord(pane) => reader::send_word(state, pane),
        Action::Labels if state.editor.is_in_use() => state.open(Dialog::Editor),
        Action::Labels | Action::OtherLabels => form::open_for_labels(state),
        Action::Edit(_) | Action::Word(_) | Action::Mark(_) | Action::Citation(_) | Action::Article(_) => {}
        Action::MaskWord => state.fill.mask_word(),
        Action::Pin => return fill::pin(state).map(Effect::Chore).into_iter().collect(),
        Action::Recall(by) => return state.fill.recall(by).map(Effect::Chore).into_iter().collect(),
    }
    Vec::new()
}

fn enter(state: &mut State) -> Vec<Effect> {
    match (&state.dialog, state.focus) {
        (Some(Dialog::Form(_)), _) => return form::submit(state).map(Effect::Chore).into_iter().collect(),
        (Some(_), _) => runs::watch(state),
        (None, Pane::Fill) => return state.fill.remember().map(Effect::Chore).into_iter().collect(),
        (None, Pane::Scores) => scores::open_mistakes(state),
        (None, _) => {}
    }
    Vec::new()
}

/// Undoes the innermost thing that is open.
fn back(state: &mut State) {
    if state.is_typing() {
        state.wants_to_type = false;
        return;
    }
    let has_undone = state.dialog.take().is_some()
        || (state.focus == Pane::Training && state.training.reset())
        || scores::close_mistakes(state);
    state.is_zoomed &= has_undone;
}

fn quit(state: &mut State, action: Action) -> Vec<Effect> {
    let chores = match (action, state.run.clone()) {
        (Action::Quit, _) if state.is_live() && state.run != state.own_run => {
            state.open(Dialog::Quit);
            return Vec::new();
        }
        (Action::StopAndLeave, Some(run)) => vec![Chore::Request(run.clone(), Request::Stop), Chore::AwaitEnd(run)],
        _ => Vec::new(),
    };
    state.fill.remember().into_iter().chain(chores).map(Effect::Chore).chain([Effect::Quit]).collect()
}

fn control(state: &mut State, action: Action) -> Vec<Effect> {
    let Some(run) = state.run.clone() else { return Vec::new() };
    let (chore, notice) = match action {
        Action::Pause => (Chore::Request(run, Request::Pause), "saving, then pausing"),
        Action::Save => (Chore::Request(run, Request::Save), "saving a checkpoint"),
        Action::Stop => (Chore::Request(run, Request::Stop), "saving, then stopping"),
        _ if state.status() == Some(Status::Paused) => (Chore::Resume(run), "continuing"),
        _ => {
            // Its new worker is a process of its own.
            state.own_run.take_if(|own| *own == run);
            let is_waiting_for_it =
                |sweep: &&SweepRecord| sweep.unfinished().is_some_and(|trial| trial.run == run.name);
            let sweep = state.listing.sweep_of(&run).filter(is_waiting_for_it).map(|sweep| sweep.name.clone());
            (sweep.map_or(Chore::Resume(run), Chore::ResumeSweep), "resuming from the latest checkpoint")
        }
    };
    state.dialog = None;
    state.say(notice);
    vec![Effect::Chore(chore)]
}
