//! What opens over the panes.

pub mod completion;
pub mod entries;
pub mod form;
mod help;
pub mod runs;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::field::Field;
use super::keys;
use super::paint::{Painter, below, split_left};
use super::state::State;

pub enum Dialog {
    Help,
    Quit,
    Stop,
    /// With its filter.
    Runs(Field),
    Form(form::Form),
    Reader,
    Editor,
}

pub fn draw(state: &State, painter: &mut Painter, dialog: &Dialog, area: Rect) {
    painter.has_focus = true;
    let name = state.run.as_ref().map_or("", |run| &run.name);
    match dialog {
        Dialog::Reader => super::reader::view::draw(state, painter, area),
        Dialog::Editor => super::editor::view::draw(state, painter, area),
        Dialog::Help => help::draw(state, painter, area),
        Dialog::Runs(filter) => runs::draw(state, painter, filter, area),
        Dialog::Form(form) => form::draw(state, painter, form, area),
        Dialog::Quit => {
            let question = format!("Keep training {name}? It goes on in the background, with no terminal.");
            ask(state, painter, area, "Quit", &question);
        }
        Dialog::Stop => ask(state, painter, area, "Stop", &format!("Stop {name}? It saves first, and can be resumed.")),
    }
}

/// Draws a titled box of at most this size in the middle of the area, and returns its inside.
fn window(painter: &mut Painter, area: Rect, title: &str, (width, height): (u16, u16)) -> Rect {
    let (width, height) = (width.min(area.width), height.min(area.height));
    let area = Rect::new(area.x + (area.width - width) / 2, area.y + (area.height - height) / 2, width, height);
    let inside = painter.frame(area);
    painter.line(split_left(area, 1).1, Span::styled(format!(" {title} "), Style::new().bold()));
    inside
}

fn ask(state: &State, painter: &mut Painter, area: Rect, title: &str, question: &str) {
    let inside = window(painter, area, title, (58, 8));
    let inside = painter.paragraph(below(inside, 1), question);
    let mut row = below(inside, 1);
    for binding in keys::applying(state).filter(|binding| !binding.hint.is_empty()) {
        row = painter.button(row, binding.line(state.theme), binding.keys[0].1);
    }
}
