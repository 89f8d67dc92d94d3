//! The entities or the topics that a fine-tuned model finds in the typed text.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Reply;
use crate::display::grouped;
use crate::lab::Answer;
use crate::tui::layout::Pane;
use crate::tui::paint::{Painter, Theme, below, text};
use crate::tui::state::State;
use crate::{Classification, Entity};

/// Returns the caption.
pub fn draw(state: &State, painter: &mut Painter, area: Rect) -> String {
    let Some((trace, best)) = state.scored().and_then(|trace| Some((trace, trace.history.best()?))) else {
        painter.advice(area, "A fine-tuned model tags or classifies this text, once it has been evaluated. Outside the prompt, `n` starts one.");
        return String::new();
    };
    let area = below(area, (area.height > 6).into());
    match &state.fill.asked.reply {
        Some(Reply::Labelled(_, Err(error))) => painter.advice(area, error),
        Some(Reply::Labelled(_, Ok(Answer::Entities(entities)))) if entities.is_empty() => {
            painter.advice(area, "No entities found.")
        }
        Some(Reply::Labelled(text, Ok(Answer::Entities(entities)))) => {
            painter.scrolled(area, text::wrap(tagged(state.theme, text, entities), area.width), state.row(Pane::Fill));
        }
        Some(Reply::Labelled(_, Ok(Answer::Topics(levels)))) => draw_topics(painter, area, levels),
        _ => painter.advice(area, "Loading the model…"),
    }
    format!("{} at step {}", trace.run.name, grouped(best.step))
}

/// The text, with each entity in brackets and followed by its label and score.
fn tagged(theme: Theme, text: &str, entities: &[Entity]) -> Line<'static> {
    let (mut line, mut letters, mut taken) = (Line::default(), text.chars(), 0);
    for entity in entities {
        let mut until = |end: usize| {
            String::from_iter(letters.by_ref().take(end.saturating_sub(std::mem::replace(&mut taken, end))))
        };
        line.extend([
            Span::styled(until(entity.start), theme.muted()),
            Span::styled("[", theme.accent()),
            Span::styled(until(entity.end), Style::new().bold()),
            Span::styled(format!(" {} {:.0}%]", entity.label, 100.0 * entity.score), theme.accent()),
        ]);
    }
    line.push_span(Span::styled(String::from_iter(letters), theme.muted()));
    line
}

fn draw_topics(painter: &mut Painter, mut area: Rect, answer: &Classification) {
    let levels = &answer.levels;
    area = painter.lines(area, answer.caveat().map(|caveat| Line::styled(caveat, painter.theme.warning())));
    let each = (usize::from(area.height) / levels.len().max(1)).saturating_sub(1).max(1);
    for (name, topics) in levels {
        area = painter.lines(area, [Line::styled(name, painter.theme.muted())]);
        let answers: Vec<_> = topics.iter().take(each).map(|topic| (topic.label.clone(), None, topic.score)).collect();
        area = super::masks::ranking(painter, area, &answers, painter.theme.accent());
    }
}
