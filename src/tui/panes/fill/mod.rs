//! The fill-mask pane: what the model would put in place of each mask.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use crate::probe::{Answer, Candidate, Filling};
use crate::run::Run;
use crate::settings::TaskKind;
use crate::tui::field::Field;
use crate::tui::messages::Asked;
use crate::tui::paint::{Column, Painter, Rows, below, side_by_side, text};
use crate::tui::state::State;

const EXAMPLE: &str = "Με απόφαση του <mask> Οικονομικών";
/// Between questions to a model that is learning.
const REFRESH_SECONDS: u64 = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub run: Option<Run>,
    pub prompt: String,
}

pub type Reply = Answer<Filling>;

pub struct Fill {
    pub prompt: Field,
    pub asked: Asked<Question, Reply>,
}

impl Default for Fill {
    fn default() -> Self {
        Self { prompt: Field::example(EXAMPLE), asked: Asked::default() }
    }
}

pub fn question(state: &mut State) -> Option<Question> {
    let question = Question { run: state.run.clone(), prompt: state.fill.prompt.text().into() };
    state.fill.asked.ask(question)
}

/// Keeps the answer fresh while the run is live.
pub fn tick(state: &mut State) {
    let is_due = state.clock.is_multiple_of(REFRESH_SECONDS) || state.clock < 3 || state.fill.asked.has_failed();
    if is_due && state.task() == Some(TaskKind::Pretrain) {
        state.fill.asked.repeat();
    }
}

pub fn draw(state: &State, painter: &mut Painter, area: Rect) -> String {
    let is_active = painter.has_focus && state.is_typing;
    let area = state.fill.prompt.draw(painter, area, area.height.saturating_sub(5).clamp(1, 4), is_active);
    match &state.fill.asked.reply {
        None => painter.advice(area, "Loading the model…"),
        Some(Err(error)) => painter.advice(area, error),
        Some(Ok(Answer { result, source })) => {
            let area = below(area, (area.height > 5).into());
            let count = result.masks.len().min(usize::from(area.width / 16).max(1));
            for (mask, area) in result.masks.iter().zip(side_by_side(area, count)) {
                candidates(painter, area, &mask.candidates);
            }
            painter.paragraph(below(area, 6), Line::styled(&result.text, state.theme.muted()));
            return source.clone();
        }
    }
    String::new()
}

fn candidates(painter: &mut Painter, area: Rect, candidates: &[Candidate]) {
    let names = candidates.iter().map(|candidate| text::width(&candidate.text)).max().unwrap_or(0);
    let bar = usize::from(area.width).saturating_sub(names + 10).min(40);
    let row = |(candidate, place): (&Candidate, u8)| {
        let (score, style) = (f64::from(candidate.score), if place == 0 { Style::new().bold() } else { Style::new() });
        let cells = [Line::styled(candidate.text.clone(), style), format!("{:>5.1}%", 100.0 * score).into()];
        cells.into_iter().chain([painter.bar(score, bar, painter.theme.accent())]).collect()
    };
    let body = candidates.iter().zip(0..).map(row).collect();
    painter.table(area, &[Column::left(""), Column::right(""), Column::left("")], Rows { body, ..Rows::default() });
}
