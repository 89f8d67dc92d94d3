//! Prompts that a pretraining run answers at each evaluation, and how its answers change.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::display::grouped;
use crate::run::{Answered, Prompts};
use crate::tui::chore::Chore;
use crate::tui::layout::{Pane, View};
use crate::tui::paint::{Column, Painter, TableRows, below, evenly, split_top};
use crate::tui::state::State;

/// Pins or unpins the prompt that is typed, or unpins the one that is selected.
pub fn pin(state: &mut State) -> Option<Chore> {
    let (pinned, row) = (&state.listing.pinned, state.row(Pane::Fill));
    let prompt =
        if state.view() == View::Pinned { pinned.get(row).or(pinned.last())? } else { state.fill.prompt.text() }
            .to_owned();
    if pinned.contains(&prompt) {
        state.listing.pinned.retain(|other| *other != prompt);
        state.say("unpinned");
        return Some(Chore::Remove(Prompts::Pinned, prompt));
    }
    if !prompt.contains(['<', '[']) {
        state.say("only a prompt with a <mask> can be pinned");
    } else if pinned.len() >= Prompts::Pinned.most() {
        state.say(format!("{} prompts are pinned; first unpin one", pinned.len()));
    } else {
        state.listing.pinned.push(prompt.clone());
        state.say("pinned: pretraining runs answer it at each evaluation; see the pinned view");
        return Some(Chore::Add(Prompts::Pinned, prompt));
    }
    None
}

/// Returns the caption.
pub fn draw(state: &State, painter: &mut Painter, area: Rect) -> String {
    let (pinned, row) = (&state.listing.pinned, state.row(Pane::Fill));
    let Some(prompt) = pinned.get(row).or(pinned.last()) else {
        painter.advice(
            area,
            "Press `ctrl-p` on a prompt to pin it. Pretraining runs then answer it at each evaluation, watched or not.",
        );
        return String::new();
    };
    let line = |other: &String| {
        vec![Line::styled(other.clone(), if other == prompt { Style::new().bold() } else { state.theme.muted() })]
    };
    let (list, area) = split_top(area, (area.height / 4).clamp(1, pinned.len() as u16));
    painter.table(list, &[Column::left("")], TableRows::new(pinned.iter().map(line).collect(), Some(row)));

    let all = state.trace().map_or(&[][..], |trace| &trace.history.answers);
    let answers: Vec<_> = all.iter().filter(|answered| answered.prompt == *prompt).collect();
    let Some((latest, _)) = answers.last().and_then(|last| last.masks.first()?.first()) else {
        painter.advice(area, "No answer yet. One comes with each evaluation of a run that is pretraining.");
        return String::new();
    };
    let area = below(area, (area.height > 8).into());
    let row = |answered: &&Answered| {
        let mut words = Line::default();
        for (mask, candidates) in answered.masks.iter().enumerate() {
            words.extend((mask > 0).then(|| Span::styled("│ ", state.theme.muted())));
            for (word, score) in candidates.iter().take(if answered.masks.len() == 1 { 5 } else { 2 }) {
                let style = if word == latest { state.theme.accent().bold() } else { Style::new() };
                words.extend([
                    Span::styled(word.clone(), style),
                    Span::styled(format!(" {:.0}%  ", 100.0 * score), state.theme.muted()),
                ]);
            }
        }
        let share = answered.masks.iter().take(1).flatten().find(|(word, _)| word == latest).map_or(0.0, |it| it.1);
        let bar = painter.bar(share.into(), 6, state.theme.accent());
        vec![Line::styled(grouped(answered.step), state.theme.muted()), bar, words]
    };
    let body = evenly(&answers, area.height.into()).map(row).collect();
    painter.table(area, &[Column::right(""), Column::left(""), Column::left("")], TableRows::new(body, None));
    format!("by step · the bar is for {latest}")
}
