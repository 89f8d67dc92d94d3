//! Putting things on the screen. All text passes through [`Painter::line`], which makes it safe to show.

pub mod chart;
mod dots;
mod scale;
mod table;
pub mod text;
pub mod theme;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use super::action::Action;
pub use scale::{evenly, round_up};
pub use table::{Column, TableRows};
pub use theme::{Glyphs, Theme};

/// What a frame leaves behind for keys and the mouse to act on.
#[derive(Default)]
pub struct Drawn {
    /// The outermost first.
    hotspots: Vec<(Rect, Action)>,
    pub cursor: Option<Position>,
    /// The furthest row that the focused list can select or scroll to, and how many rows it shows.
    pub last_row: usize,
    pub page: usize,
    pub plot_columns: u16,
    /// The width of a document's rows.
    pub text_columns: usize,
}

impl Drawn {
    pub fn actions_at(&self, position: Position) -> Vec<Action> {
        self.hotspots.iter().filter(|(area, _)| area.contains(position)).map(|&(_, action)| action).collect()
    }
}

pub struct Painter<'a> {
    buffer: &'a mut Buffer,
    pub theme: Theme,
    /// Whether what is being drawn has the focus.
    pub has_focus: bool,
    pub drawn: Drawn,
}

/// The area without its first rows.
pub fn below(area: Rect, rows: u16) -> Rect {
    split_top(area, rows).1
}

pub fn split_top(area: Rect, rows: u16) -> (Rect, Rect) {
    let rows = rows.min(area.height);
    (Rect { height: rows, ..area }, Rect { y: area.y + rows, height: area.height - rows, ..area })
}

pub fn split_bottom(area: Rect, rows: u16) -> (Rect, Rect) {
    split_top(area, area.height.saturating_sub(rows))
}

pub fn split_left(area: Rect, columns: u16) -> (Rect, Rect) {
    let columns = columns.min(area.width);
    (Rect { width: columns, ..area }, Rect { x: area.x + columns, width: area.width - columns, ..area })
}

/// Equal columns, with a gap after each but the last.
pub fn side_by_side(area: Rect, count: usize) -> impl Iterator<Item = Rect> {
    let each = (area.width + 2) / count.max(1) as u16;
    (0..count as u16).map(move |index| split_left(split_left(area, index * each).1, each.saturating_sub(2)).0)
}

impl<'a> Painter<'a> {
    pub fn new(buffer: &'a mut Buffer, theme: Theme) -> Self {
        Self { buffer, theme, has_focus: false, drawn: Drawn::default() }
    }

    /// Draws in the area's first row, ending in `…` if it is cut. Returns the rest of that row.
    pub fn line<'b>(&mut self, area: Rect, line: impl Into<Line<'b>>) -> Rect {
        let (line, row) = (line.into(), split_top(area, 1).0);
        let visible = row.intersection(self.buffer.area);
        if visible.is_empty() {
            return row;
        }
        let mut x = visible.x;
        for span in &line.spans {
            let (text, room) = (text::shown(&span.content), usize::from(visible.right() - x));
            x = self.buffer.set_stringn(x, visible.y, text, room, line.style.patch(span.style)).0;
        }
        if text::line_width(&line) > usize::from(visible.width) {
            self.cell(Position::new(visible.right() - 1, visible.y), '…', self.theme.muted());
        }
        split_left(row, x - visible.x).1
    }

    /// Draws at the right of the area's first row, if it fits. Returns what is left of that row.
    pub fn right<'b>(&mut self, area: Rect, line: impl Into<Line<'b>>) -> Rect {
        let line = line.into();
        let Some(room) = usize::from(area.width).checked_sub(text::line_width(&line)) else { return area };
        let (left, place) = split_left(area, room as u16);
        self.line(place, line);
        left
    }

    /// Returns the area below them.
    pub fn lines<'b>(&mut self, mut area: Rect, lines: impl IntoIterator<Item = Line<'b>>) -> Rect {
        for line in lines.into_iter().take(area.height.into()) {
            self.line(area, line);
            area = below(area, 1);
        }
        area
    }

    pub fn paragraph<'b>(&mut self, area: Rect, line: impl Into<Line<'b>>) -> Rect {
        self.lines(area, text::wrap(line, area.width))
    }

    /// Lines from `row` on, which the arrow keys scroll.
    pub fn scrolled(&mut self, area: Rect, lines: Vec<Line>, row: usize) {
        let last = lines.len().saturating_sub(area.height.into());
        self.scrolls(area, row.min(last), last);
        self.lines(area, lines.into_iter().skip(row.min(last)));
    }

    /// Blocks of lines, each under its title if there are several: side by side if they have room, or else in turn.
    pub fn blocks(
        &mut self,
        area: Rect,
        titles: &[&str],
        row: usize,
        block: impl Fn(usize, u16) -> Vec<Line<'static>>,
    ) {
        let theme = self.theme;
        let title = |index: usize| (titles.len() > 1).then(|| Line::styled(titles[index], theme.series(index).bold()));
        if usize::from(area.width) < 28 * titles.len() {
            let titled = |index| title(index).into_iter().chain(block(index, area.width));
            return self.scrolled(area, (0..titles.len()).flat_map(titled).collect(), row);
        }
        let places = side_by_side(area, titles.len()).enumerate();
        let blocks: Vec<_> =
            places.map(|(index, area)| (self.lines(area, title(index)), block(index, area.width))).collect();
        let hidden =
            blocks.iter().map(|(area, lines)| lines.len().saturating_sub(area.height.into())).max().unwrap_or(0);
        self.scrolls(area, row.min(hidden), hidden);
        for (area, lines) in blocks {
            self.lines(area, lines.into_iter().skip(row.min(hidden)));
        }
    }

    /// Lets the keys move `row` up to `last`, and shows on the border that there is more.
    pub fn scrolls(&mut self, area: Rect, row: usize, last: usize) {
        if self.has_focus {
            (self.drawn.last_row, self.drawn.page) = (last, area.height.into());
        }
        if last > 0 && area.height > 0 {
            let y = area.y + (row * usize::from(area.height - 1) / last) as u16;
            self.cell(Position::new(area.right(), y), '▐', self.theme.faint());
        }
    }

    /// Says, in the middle of an area that has nothing to show, why or what to do. Commands are in backticks.
    pub fn advice(&mut self, area: Rect, advice: &str) {
        let styles = [self.theme.muted(), self.theme.accent()];
        let wrapped = |paragraph: &str| {
            let parts = paragraph.split('`').zip(styles.iter().cycle());
            text::wrap(Line::from_iter(parts.map(|(part, &style)| Span::styled(part, style))), area.width)
        };
        let lines: Vec<_> = advice.lines().flat_map(wrapped).collect();
        let mut area = below(area, (usize::from(area.height).saturating_sub(lines.len()) / 2) as u16);
        for line in lines {
            let margin = usize::from(area.width).saturating_sub(text::line_width(&line)) / 2;
            self.line(split_left(area, margin as u16).1, line);
            area = below(area, 1);
        }
    }

    pub fn cell(&mut self, position: Position, glyph: char, style: Style) {
        if let Some(cell) = self.buffer.cell_mut(position) {
            cell.reset();
            cell.set_char(glyph).set_style(style);
        }
    }

    pub fn clear(&mut self, area: Rect) {
        Clear.render(area.intersection(self.buffer.area), self.buffer);
    }

    /// Clears the area, draws a border, and returns the inside.
    pub fn frame(&mut self, area: Rect) -> Rect {
        let style = if self.has_focus { self.theme.accent() } else { self.theme.faint() };
        self.clear(area);
        Block::bordered().border_type(BorderType::Rounded).border_style(style).render(area, self.buffer);
        area.inner(Margin::new(2, 1))
    }

    /// Draws a line that does `action` when clicked. Returns the rest of the row.
    pub fn button<'b>(&mut self, area: Rect, line: impl Into<Line<'b>>, action: Action) -> Rect {
        let rest = self.line(area, line);
        self.hotspot(Rect { x: area.x, width: rest.x - area.x, ..rest }, action);
        rest
    }

    pub fn hotspot(&mut self, area: Rect, action: Action) {
        self.drawn.hotspots.push((area, action));
    }

    /// From here on only what is drawn next takes clicks and keys.
    pub fn cover(&mut self) {
        self.drawn = Drawn { plot_columns: self.drawn.plot_columns, ..Drawn::default() };
    }

    /// A bar that is `share` full.
    pub fn bar(&self, share: f64, columns: usize, style: Style) -> Line<'static> {
        let halves = (share.clamp(0.0, 1.0) * 2.0 * columns as f64).round() as usize;
        let full = "━".repeat(halves / 2) + &"╸".repeat(halves % 2);
        let empty = "─".repeat(columns - halves.div_ceil(2));
        Line::from(vec![Span::styled(full, style), Span::styled(empty, self.theme.faint())])
    }
}
