//! The tokenizer pane: what becomes of a text on its way to the model.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Pane;
use crate::probe::{Answer, Inspection};
use crate::run::Run;
use crate::tui::field::Field;
use crate::tui::messages::Asked;
use crate::tui::paint::text::{self, counted};
use crate::tui::paint::{Painter, Theme, below};
use crate::tui::state::State;

const EXAMPLE: &str = "Η φορολογητέα ύλη του ν. 4172/2013 (Α΄ 167)";

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub run: Option<Run>,
    pub text: String,
}

pub type Reply = Answer<Inspection>;

pub struct Tokenizer {
    pub text: Field,
    pub asked: Asked<Question, Reply>,
}

impl Default for Tokenizer {
    fn default() -> Self {
        Self { text: Field::example(EXAMPLE), asked: Asked::default() }
    }
}

pub fn question(state: &mut State) -> Option<Question> {
    let question = Question { run: state.run.clone(), text: state.tokenizer.text.text().into() };
    state.tokenizer.asked.ask(question)
}

pub fn draw(state: &State, painter: &mut Painter, area: Rect) -> String {
    let is_active = painter.has_focus && state.is_typing;
    let area = state.tokenizer.text.draw(painter, area, (area.height / 4).max(1), is_active);
    match &state.tokenizer.asked.reply {
        None => {}
        Some(Err(error)) => painter.advice(area, error),
        Some(Ok(answer)) if answer.result.tokens.is_empty() => {
            painter.advice(area, "Type or paste Greek to see its pieces.")
        }
        Some(Ok(Answer { result, source })) => {
            let normalized =
                text::wrap(Span::styled(&result.normalized, state.theme.muted()), area.width.saturating_sub(2));
            let indented = |line: Line<'static>| Line::from_iter([Span::raw("  ")].into_iter().chain(line));
            let area = painter.lines(area, normalized.into_iter().take((area.height / 4).max(1).into()).map(indented));
            let area = below(area, (area.height > 5).into());
            painter.scrolled(area, pieces(state.theme, result, area.width), state.row(Pane::Tokenizer));
            let ratio = result.pieces_per_word().unwrap_or(0.0);
            return format!("{ratio:.2} pieces per word · {} · {source}", counted(result.tokens.len(), "piece"));
        }
    }
    String::new()
}

/// Each piece over its id. A dot joins the pieces of one word.
fn pieces(theme: Theme, inspection: &Inspection, columns: u16) -> Vec<Line<'static>> {
    let (mut lines, mut used) = (Vec::<Line>::new(), usize::MAX / 2);
    for word in inspection.by_word() {
        for (index, token) in word.iter().enumerate() {
            let (piece, id) = (if token.text.trim().is_empty() { "␣" } else { &token.text }, token.id.to_string());
            let width = text::width(piece).max(id.len());
            if used + width + 1 > columns.into() {
                lines.extend([Line::default(), Line::default()]);
                used = 0;
            }
            let style = if word.len() == 1 { Style::new() } else { theme.series(index % 2) };
            let (filler, gap) = if index + 1 < word.len() { ("·", 1) } else { (" ", 2) };
            let gap = gap.min(usize::from(columns).saturating_sub(used + width));
            let filler = Span::styled(filler.repeat(width - text::width(piece) + gap), theme.muted());
            if let [.., pieces, ids] = &mut lines[..] {
                pieces.extend([Span::styled(piece.to_owned(), style), filler]);
                ids.push_span(Span::styled(format!("{id:<0$}", width + gap), theme.muted()));
            }
            used += width + gap;
        }
    }
    lines
}
