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
    let verdict = pane.reviews.as_ref().and_then(|reviewed| reviewed.as_ref().ok()?.verdict.clone());
    let area = verdict.map_or(area, |verdict| painter.paragraph(area, verdict));
    let rivals = pane.asked.as_ref().and_then(|asked| Some([&*asked.run.name, &*asked.rival.as_ref()?.0.name]));
    if mistakes.is_empty() {
        let what = if rivals.is_some() { "disagreements" } else { "mistakes" };
        return painter.advice(area, &format!("No {what} for {}.", pane.labels.name()));
    }
    let mut title = Line::from(Span::styled(pane.labels.name(), Style::new().bold()));
    for (fault, count) in faults(pane) {
        let style = if pane.fault == Some(fault) { theme.warning().reversed() } else { theme.muted() };
        title.extend(["  ".into(), Span::styled(format!("{count} {}", name(fault, rivals)), style)]);
    }
    let area = painter.paragraph(area, title);
    let (area, row) = (below(area, (area.height > 8).into()), state.row(Pane::Scores).min(mistakes.len() - 1));
    painter.lines(area, mistakes[row..].iter().flat_map(|mistake| lines(theme, mistake, rivals, area.width)));
    painter.scrolls(area, row, mistakes.len() - 1);
    if painter.has_focus {
        painter.drawn.page /= 5;
    }
}

/// Between two runs neither is wrong as such.
fn name(fault: Fault, rivals: Option<[&str; 2]>) -> String {
    match (fault, rivals) {
        (_, None) => fault.to_string(),
        (Fault::Missed, Some([only, _])) | (Fault::Spurious, Some([_, only])) => format!("only {only}"),
        (_, Some(_)) => fault.to_string().replace("wrong", "other"),
    }
}

fn lines(theme: Theme, mistake: &Mistake, rivals: Option<[&str; 2]>, columns: u16) -> Vec<Line<'static>> {
    let Mistake { fault, context, gold, predicted, origin, labels, .. } = mistake;
    let [first, second] = rivals.unwrap_or(["gold", "predicted"]);
    let margin = (text::width(first).max(text::width(second)) + 2).clamp(7, (usize::from(columns) / 2).max(7));
    let heading = vec![
        Span::styled(name(*fault, rivals), Style::new().bold()),
        Span::styled(format!("  {origin}"), theme.muted()),
    ];
    let mut lines = vec![Line::from(heading)];
    let holds = |marked: &Option<Marked>, index| marked.as_ref().is_some_and(|it| it.words.contains(&index));
    let word = |(index, word): (usize, &String)| {
        let is_marked = holds(gold, index) || holds(predicted, index);
        [Span::styled(word.clone(), if is_marked { Style::new().underlined() } else { theme.muted() }), " ".into()]
    };
    let wrapped = text::wrap(Line::from_iter(context.iter().enumerate().flat_map(word)), columns);
    lines.extend(wrapped.into_iter().take(if *fault == Fault::WrongTopic { 3 } else { usize::MAX }));
    for (side, marked, style) in [(first, gold, theme.accent()), (second, predicted, theme.warning())] {
        let answer = marked.as_ref().map_or(Line::styled("nothing", theme.muted()), |Marked { label, words }| {
            Line::from(vec![Span::styled(format!("{label} "), style), context[words.clone()].join(" ").into()])
        });
        lines.extend(text::hanging(Span::styled(side.to_owned(), theme.muted()), margin, answer, columns));
    }
    if let Some(labels) = labels {
        let labels = if labels.is_empty() { "nothing".into() } else { labels.clone() };
        lines.extend(text::hanging(Span::styled("gold", theme.muted()), margin, labels.into(), columns));
    }
    lines.push(Line::default());
    lines
}
