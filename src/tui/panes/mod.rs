//! Draws the four panes.

pub mod fill;
pub mod scores;
pub mod tokenizer;
pub mod training;

use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::action::Action;
use super::layout::{Pane, View};
use super::paint::{Painter, split_bottom, split_left, split_top, text};
use super::state::State;

pub fn draw(state: &State, painter: &mut Painter, pane: Pane, area: Rect) {
    let (theme, view) = (state.theme, state.views[pane as usize]);
    painter.has_focus = state.focus == pane && state.dialog.is_none();
    painter.hotspot(area, Action::Focus(pane));
    let inside = painter.frame(area);
    let border = area.inner(Margin::new(1, 0));
    let style = if painter.has_focus { theme.accent().reversed() } else { Style::new() }.bold().not_dim();
    let plain = Style::reset();
    let number = Span::styled(format!(" {}", pane as usize + 1), if painter.has_focus { style } else { theme.muted() });
    let title = Line::from(vec![number, Span::styled(format!(" {} ", pane.title()), style)]).style(plain);
    let rest = painter.button(split_top(border, 1).0, title, Action::Focus(pane));
    draw_tabs(painter, rest, view);

    let whole = draw_view(state, painter, view, inside);
    let mut caption = whole.as_str();
    while let Some((shorter, _)) = caption.rsplit_once(" · ").filter(|_| text::width(caption) > inside.width.into()) {
        caption = shorter;
    }
    if !caption.is_empty() {
        let caption = Span::styled(format!(" {caption} "), plain.patch(theme.muted()));
        let row = split_bottom(border, 1).1;
        if painter.right(row, caption.clone()) == row {
            painter.line(row, caption);
        }
    }
}

/// The names of all the pane's views, or where they do not fit, of the one that is shown.
fn draw_tabs(painter: &mut Painter, area: Rect, shown: View) {
    let (views, theme) = (shown.pane().views(), painter.theme);
    let width = |views: &[View]| views.iter().map(|view| view.to_string().len() + 1).sum::<usize>() as u16 + 1;
    let (tabs, has_all) = if width(views) < area.width { (views, true) } else { (&[shown][..], false) };
    let more = if has_all { " " } else { " › " };
    let mut area = split_left(area, area.width.saturating_sub(width(tabs) + 2 * u16::from(!has_all))).1;
    for &view in tabs {
        let style = if view == shown { Style::new().underlined() } else { theme.muted() };
        let line = Line::from(vec![" ".into(), Span::styled(view.to_string(), style)]).style(Style::reset());
        area = painter.button(area, line, if has_all { Action::Show(view) } else { Action::NextView(1) });
    }
    painter.line(area, Span::styled(more, Style::reset()));
}

/// Returns a caption for the pane's lower border.
pub fn draw_view(state: &State, painter: &mut Painter, view: View, area: Rect) -> String {
    match view.pane() {
        Pane::Training => training::draw(state, painter, view, area),
        Pane::Scores => scores::draw(state, painter, view, area),
        Pane::Tokenizer => tokenizer::draw(state, painter, view, area),
        Pane::Fill => fill::draw(state, painter, view, area),
    }
}
