//! The list of runs and sweeps.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Dialog;
use crate::display::{grouped, percent};
use crate::report::measures::leading;
use crate::run::Run;
use crate::sweep::SweepRecord;
use crate::tui::field::Field;
use crate::tui::header::status_sign;
use crate::tui::layout::View;
use crate::tui::listing::{Listed, Listing};
use crate::tui::paint::{Column, Painter, TableRows, below, split_left};
use crate::tui::panes::training;
use crate::tui::state::State;

/// With the watched run, as many as there are colours.
const MOST_OVERLAYS: usize = 5;

#[derive(Clone, Copy)]
enum Item<'a> {
    Run(&'a Listed),
    Sweep(&'a SweepRecord),
    Trial(&'a Listed),
}

impl Item<'_> {
    fn name(&self) -> &str {
        match self {
            Self::Run(listed) | Self::Trial(listed) => &listed.run.name,
            Self::Sweep(sweep) => &sweep.name,
        }
    }

    /// What the filter looks in.
    fn words(&self) -> String {
        let words = match self {
            Self::Run(it) | Self::Trial(it) => {
                format!("{} {} {}", it.task, it.status, it.parent.as_deref().unwrap_or(""))
            }
            Self::Sweep(sweep) => format!("sweep {} {}", sweep.plan.task, sweep.status),
        };
        format!("{} {words}", self.name()).to_lowercase()
    }
}

/// Those that hold every word of the filter. A sweep stands where its latest trial would, with its trials under it.
fn items<'a>(listing: &'a Listing, filter: &str) -> Vec<Item<'a>> {
    let mut waiting: Vec<_> = listing.sweeps.iter().collect();
    let with_trials = |sweep: &'a SweepRecord| {
        [Item::Sweep(sweep)]
            .into_iter()
            .chain(sweep.trials.iter().filter_map(|trial| listing.run(&trial.run).map(Item::Trial)))
    };
    let mut items = Vec::new();
    for listed in &listing.runs {
        match listing.sweep_of(&listed.run) {
            Some(sweep) => items.extend(waiting.extract_if(.., |it| it.name == sweep.name).flat_map(with_trials)),
            None => items.push(Item::Run(listed)),
        }
    }
    items.extend(waiting.into_iter().map(Item::Sweep));
    items.retain(|item| filter.to_lowercase().split_whitespace().all(|word| item.words().contains(word)));
    items
}

fn selected(state: &State) -> Option<Item<'_>> {
    let Some(Dialog::Runs(filter)) = &state.dialog else { return None };
    let items = items(&state.listing, filter.text());
    items.get(state.dialog_row).or(items.last()).copied()
}

/// Takes a fresh listing. While the list is open its runs keep their order, or one would pick the wrong one.
pub fn take(state: &mut State, mut listing: Listing) {
    if matches!(state.dialog, Some(Dialog::Runs(_))) {
        let place = |listed: &Listed| state.listing.runs.iter().position(|old| old.run == listed.run);
        listing.runs.sort_by_cached_key(|listed| place(listed).unwrap_or(usize::MAX));
    }
    state.listing = listing;
    keep_up_with_sweep(state);
}

pub fn follow_sweep(state: &mut State, name: String) {
    state.sweep = Some(name);
    training::show_curves(state);
    state.show(View::Sweep);
    keep_up_with_sweep(state);
}

/// Watches the followed sweep's latest trial, over those just before it.
fn keep_up_with_sweep(state: &mut State) {
    let Some(sweep) = state.watched_sweep().filter(|sweep| Some(&sweep.name) == state.sweep.as_ref()) else { return };
    let mut runs = sweep.trials.iter().rev().filter_map(|trial| Some(state.listing.run(&trial.run)?.run.clone()));
    let (latest, earlier): (Option<Run>, _) = (runs.next(), runs.take(MOST_OVERLAYS).collect());
    if let Some(latest) = latest.filter(|latest| Some(latest) != state.run.as_ref()) {
        state.overlays = earlier;
        state.watch(latest);
    }
}

pub fn watch(state: &mut State) {
    match selected(state) {
        Some(Item::Sweep(sweep)) => {
            let name = sweep.name.clone();
            state.run = None;
            follow_sweep(state, name);
        }
        Some(Item::Run(listed) | Item::Trial(listed)) => {
            let run = listed.run.clone();
            // A run that is overlaid changes places with the watched one.
            if state.overlays.contains(&run) {
                state.overlays.extend(state.run.clone());
            } else if state.sweep.is_some() {
                state.overlays.clear();
            }
            state.sweep = None;
            state.watch(run);
        }
        None => return,
    }
    state.dialog = None;
}

pub fn overlay(state: &mut State) {
    let Some(Item::Run(listed) | Item::Trial(listed)) = selected(state) else { return };
    let run = listed.run.clone();
    match state.overlays.iter().position(|overlay| *overlay == run) {
        Some(place) => drop(state.overlays.remove(place)),
        None if state.run.as_ref().is_none_or(|watched| *watched == run) => state.watch(run),
        None if state.overlays.len() == MOST_OVERLAYS => state.say("six curves are the most that can be told apart"),
        None => state.overlays.push(run),
    }
}

pub fn draw(state: &State, painter: &mut Painter, filter: &Field, area: Rect) {
    let (theme, count) = (state.theme, state.listing.runs.len() + state.listing.sweeps.len());
    let inside = super::window(painter, area, "Runs", (110, count.clamp(5, 60) as u16 + 5));
    let area = below(filter.draw(painter, inside, 1, true), 1);
    if filter.text().is_empty() {
        let hint = Span::styled("type to filter by name, task, status or model", theme.muted());
        painter.line(split_left(inside, 2).1, hint);
    }
    let row = |item: &Item| -> Vec<Line> {
        let (it, indent) = match item {
            Item::Run(listed) => (listed, ""),
            Item::Trial(listed) => (listed, "  "),
            Item::Sweep(sweep) => {
                let (name, done) = (Line::styled(sweep.name.clone(), Style::new().bold()), sweep.trials.len());
                let progress = format!("{done} of {}", sweep.plan.runs());
                return vec!["".into(), name, "sweep".into(), status_sign(theme, sweep.status).into(), progress.into()];
            }
        };
        let place = state.run.iter().chain(&state.overlays).position(|run| *run == it.run);
        let score = it.dev.as_ref().and_then(|dev| leading(dev).into_iter().next());
        let tag = place.map(|place| Line::styled(training::tag(place).to_string(), theme.series(place).bold()));
        let score = score.map(|(name, score)| {
            Line::from(vec![Span::styled(name + " ", theme.muted()), format!("{:>5}", percent(score)).into()])
        });
        vec![
            tag.unwrap_or_default(),
            format!("{indent}{}", it.run.name).into(),
            it.task.to_string().into(),
            status_sign(theme, it.status).into(),
            grouped(it.step).into(),
            score.unwrap_or_default(),
            Line::styled(it.parent.clone().unwrap_or_default(), theme.muted()),
        ]
    };
    let body: Vec<_> = items(&state.listing, filter.text()).iter().map(row).collect();
    if body.is_empty() {
        let advice = if count == 0 { "No runs yet. Press `ctrl-n` to start one." } else { "No run fits the filter." };
        return painter.advice(area, advice);
    }
    let [mark, name, task, status, from] = ["", "run", "task", "status", "from"].map(Column::left);
    let columns = [mark, name, task, status, Column::right("step"), Column::right("latest dev"), from];
    painter.table(area, &columns, TableRows::new(body, Some(state.dialog_row)));
}
