//! From the state to a frame.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::action::Action;
use super::keys::{self, Binding};
use super::layout::Pane;
use super::paint::{Drawn, Painter, split_bottom, split_left, split_top, text};
use super::state::State;
use super::{dialogs, header, panes};

/// Below this size only the focused pane is shown.
const FOUR_PANES: (u16, u16) = (76, 20);

pub fn draw(state: &State, buffer: &mut Buffer) -> Drawn {
    let screen = buffer.area;
    let mut painter = Painter::new(buffer, state.theme);
    let (above, footer) = split_bottom(screen, 1);
    let body = header::draw(state, &mut painter, above);
    if state.is_zoomed || screen.width < FOUR_PANES.0 || screen.height < FOUR_PANES.1 {
        panes::draw(state, &mut painter, state.focus, body);
    } else {
        let (top, bottom) = split_top(body, (u32::from(body.height) * 58 / 100) as u16);
        let left = (u32::from(body.width) * 54 / 100) as u16;
        let ((training, scores), (tokenizer, fill)) = (split_left(top, left), split_left(bottom, left));
        for (pane, area) in Pane::ALL.into_iter().zip([training, scores, tokenizer, fill]) {
            panes::draw(state, &mut painter, pane, area);
        }
    }
    if let Some(dialog) = &state.dialog {
        painter.cover();
        dialogs::draw(state, &mut painter, dialog, body);
    }
    draw_footer(state, &mut painter, split_left(footer, 1).1);
    painter.drawn
}

fn draw_footer(state: &State, painter: &mut Painter, mut area: Rect) {
    if let Some((notice, _)) = &state.notice {
        // A long one grows upwards, over the panes.
        let lines = text::wrap(Span::styled(notice.replace('\n', " "), state.theme.warning()), area.width);
        let rows = lines.len().min(4).min(area.bottom().into()) as u16;
        let area = Rect { y: area.bottom() - rows, height: rows, ..area };
        painter.clear(Rect { x: 0, width: area.right(), ..area });
        painter.lines(area, lines);
        return;
    }
    // The ways to get about, and out, keep their place whatever else fits.
    let is_lasting = |binding: &&Binding| {
        matches!(binding.keys[0].1, Action::Help | Action::Quit | Action::Back | Action::NextPane(_))
    };
    let (lasting, others): (Vec<_>, Vec<_>) =
        keys::applying(state).filter(|it| !it.hint.is_empty()).partition(is_lasting);
    let width = |binding: &Binding| text::line_width(&binding.line(state.theme)) as u16;
    let mut corner;
    (area, corner) = split_left(area, area.width.saturating_sub(lasting.iter().map(|it| width(it)).sum()));
    for binding in lasting {
        corner = painter.button(corner, binding.line(state.theme), binding.keys[0].1);
    }
    for binding in others {
        if width(binding) <= area.width {
            area = painter.button(area, binding.line(state.theme), binding.keys[0].1);
        }
    }
}

/// What the focused pane holds, as plain text and with room for far more than the screen has.
pub fn focused_text(state: &State) -> String {
    let area = Rect::new(0, 0, 120, if state.view().has_plots() { 30 } else { 3000 });
    let mut buffer = Buffer::empty(area);
    panes::draw_view(state, &mut Painter::new(&mut buffer, state.theme), state.view(), area);
    let mut lines = rows(&buffer);
    lines.dedup_by(|line, before| line.is_empty() && before.is_empty());
    lines.join("\n").trim_matches('\n').to_owned()
}

pub fn rows(buffer: &Buffer) -> Vec<String> {
    let row = |cells: &[ratatui::buffer::Cell]| {
        let mut covered = 0;
        // The cell after a wide character is part of it.
        let cells = cells.iter().filter(|cell| {
            let is_own = covered == 0;
            covered = if is_own { text::width(cell.symbol()).max(1) } else { covered } - 1;
            is_own
        });
        cells.map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned()
    };
    buffer.content.chunks(buffer.area.width.max(1).into()).map(row).collect()
}
