//! Mistakes in their context, gold against predicted.

use std::collections::BTreeMap;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::ScoresPane;
use crate::lab::{Fault, Marked, Mistake, Review};
use crate::tui::layout::Pane;
use crate::tui::paint::{Painter, Theme, below, text};
use crate::tui::state::State;

/// How many mistakes of each kind the chosen labels have.
pub fn faults(pane: &ScoresPane) -> BTreeMap<Fault, usize> {
    let mut counts = BTreeMap::new();
    if let Some(review) = pane.review() {
        let chosen = review.mistakes.iter().filter(|mistake| pane.labels.cover(review, mistake));
        chosen.for_each(|mistake| *counts.entry(mistake.fault).or_default() += 1);
    }
    counts
}

pub fn draw(state: &State, painter: &mut Painter, review: &Review, area: Rect) {
    let (pane, theme) = (&state.scores, state.theme);
    let is_listed =
        |mistake: &&Mistake| pane.labels.cover(review, mistake) && pane.fault.is_none_or(|it| it == mistake.fault);
    let mistakes: Vec<_> = review.mistakes.iter().filter(is_listed).collect();
    if mistakes.is_empty() {
        return painter.advice(area, &format!("No mistakes for {}.", pane.labels.name()));
    }
    let mut title = Line::from(Span::styled(pane.labels.name(), Style::new().bold()));
    for (fault, count) in faults(pane) {
        let style = if pane.fault == Some(fault) { theme.warning().reversed() } else { theme.muted() };
        title.extend(["  ".into(), Span::styled(format!("{count} {fault}"), style)]);
    }
    let area = painter.paragraph(area, title);
    let (area, row) = (below(area, (area.height > 8).into()), state.row(Pane::Scores).min(mistakes.len() - 1));
    painter.lines(area, mistakes[row..].iter().flat_map(|mistake| lines(theme, mistake, area.width)));
    painter.scrolls(area, row, mistakes.len() - 1);
    if painter.has_focus {
        painter.drawn.page /= 5;
    }
}

fn lines(theme: Theme, mistake: &Mistake, columns: u16) -> Vec<Line<'static>> {
    let Mistake { fault, context, gold, predicted, origin } = mistake;
    let heading =
        vec![Span::styled(fault.to_string(), Style::new().bold()), Span::styled(format!("  {origin}"), theme.muted())];
    let mut lines = vec![Line::from(heading)];
    let holds = |marked: &Option<Marked>, index| marked.as_ref().is_some_and(|it| it.words.contains(&index));
    let word = |(index, word): (usize, &String)| {
        let is_marked = holds(gold, index) || holds(predicted, index);
        [Span::styled(word.clone(), if is_marked { Style::new().underlined() } else { theme.muted() }), " ".into()]
    };
    let wrapped = text::wrap(Line::from_iter(context.iter().enumerate().flat_map(word)), columns);
    lines.extend(wrapped.into_iter().take(if *fault == Fault::WrongTopic { 3 } else { usize::MAX }));
    for (side, marked, style) in [("gold", gold, theme.accent()), ("predicted", predicted, theme.warning())] {
        let answer = marked.as_ref().map_or(Line::styled("nothing", theme.muted()), |Marked { label, words }| {
            Line::from(vec![Span::styled(format!("{label} "), style), context[words.clone()].join(" ").into()])
        });
        lines.extend(text::hanging(Span::styled(side, theme.muted()), 11, answer, columns));
    }
    lines.push(Line::default());
    lines
}
