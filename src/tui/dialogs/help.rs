//! The page of all keys.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::tui::keys::{Binding, GROUPS, Group};
use crate::tui::paint::{Painter, side_by_side};
use crate::tui::state::State;

const COLUMN: u16 = 57;

pub fn draw(state: &State, painter: &mut Painter, area: Rect) {
    let section = |group: &Group| {
        let line = |binding: &Binding| {
            let label = binding.label();
            Line::from(vec![Span::styled(format!("{label:<9}"), state.theme.accent()), binding.help.into()])
        };
        let lines = group.bindings.iter().filter(|binding| !binding.help.is_empty()).map(line);
        [Line::styled(group.title, Style::new().bold())].into_iter().chain(lines).chain([Line::default()]).collect()
    };
    let sections: Vec<Vec<_>> = GROUPS.iter().filter(|group| !group.title.is_empty()).map(section).collect();
    let count = usize::from(area.width / COLUMN).clamp(1, 2);
    let (total, mut columns) = (sections.iter().map(Vec::len).sum::<usize>(), vec![Vec::new(); count]);
    let mut placed = 0;
    for section in sections {
        placed += section.len();
        columns[(placed - section.len() / 2 - 1) * count / total].extend(section);
    }
    let height = columns.iter().map(Vec::len).max().unwrap_or(0) - 1;
    let title = "Keys, on a Latin or a Greek keyboard";
    let inside = super::window(painter, area, title, (count as u16 * COLUMN + 4, height as u16 + 2));
    for (area, mut lines) in side_by_side(inside, count).zip(columns) {
        lines.resize(height, Line::default());
        painter.scrolled(area, lines, state.dialog_row);
    }
}
