//! Rows in aligned columns, with one selected.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::line_width;
use super::{Painter, below, split_bottom, split_left, split_top};
use crate::report::table::Align;
use crate::tui::action::Action;

pub struct Column {
    title: String,
    align: Align,
    action: Option<Action>,
}

impl Column {
    pub fn left(title: impl Into<String>) -> Self {
        Self { title: title.into(), align: Align::Left, action: None }
    }

    pub fn right(title: impl Into<String>) -> Self {
        Self { align: Align::Right, ..Self::left(title) }
    }

    /// What a click on its title does.
    pub fn on_click(self, action: Action) -> Self {
        Self { action: Some(action), ..self }
    }
}

pub struct TableRows<'a> {
    pub body: Vec<Vec<Line<'a>>>,
    /// Rows that stay in view below the body.
    pub totals: Vec<Vec<Line<'a>>>,
    /// Counts through the body and on into the totals.
    pub selected: Option<usize>,
}

impl<'a> TableRows<'a> {
    /// Without totals.
    pub fn new(body: Vec<Vec<Line<'a>>>, selected: Option<usize>) -> Self {
        Self { body, totals: Vec::new(), selected }
    }
}

/// The widths of the columns, and of the gap between them. Where room is short, text gives way before numbers.
fn widths(columns: &[Column], rows: &TableRows, room: usize) -> (Vec<usize>, usize) {
    let mut widths: Vec<_> = columns.iter().map(|column| super::text::width(&column.title)).collect();
    for row in rows.body.iter().chain(&rows.totals) {
        widths.iter_mut().zip(row).for_each(|(width, cell)| *width = line_width(cell).clamp(*width, room.max(*width)));
    }
    let total = |widths: &[usize], gap: usize| widths.iter().sum::<usize>() + gap * (widths.len().max(1) - 1);
    let gap = if total(&widths, 2) <= room || room >= 70 { 2 } else { 1 };
    while total(&widths, gap) > room {
        let text = widths.iter_mut().zip(columns).filter(|(width, column)| column.align == Align::Left && **width > 6);
        let Some((widest, _)) = text.max_by_key(|(width, _)| **width) else { break };
        *widest -= 1;
    }
    (widths, gap)
}

impl Painter<'_> {
    /// Returns the area below the table.
    pub fn table(&mut self, area: Rect, columns: &[Column], rows: TableRows) -> Rect {
        let (widths, gap) = widths(columns, &rows, area.width.into());
        let places = |row: Rect| {
            widths.iter().scan(split_top(row, 1).0, move |rest, &width| {
                let place = split_left(*rest, width as u16).0;
                *rest = split_left(*rest, (width + gap) as u16).1;
                Some(place)
            })
        };
        let draw = |painter: &mut Self, row: Rect, cells: Vec<Line>| {
            for ((place, column), cell) in places(row).zip(columns).zip(cells) {
                if column.align == Align::Left {
                    painter.line(place, cell)
                } else {
                    painter.right(place, cell)
                };
            }
        };
        let has_titles = columns.iter().any(|column| !column.title.is_empty());
        let (head, area) = split_top(area, has_titles.into());
        draw(self, head, columns.iter().map(|it| Span::styled(it.title.as_str(), self.theme.muted()).into()).collect());
        for (place, action) in places(head).zip(columns).filter_map(|(place, column)| Some((place, column.action?))) {
            self.hotspot(place, action);
        }

        let TableRows { body, totals, selected } = rows;
        let (count, last) = (body.len(), (body.len() + totals.len()).saturating_sub(1));
        let room = split_bottom(area, totals.len() as u16).0;
        let (page, selected) = (usize::from(room.height), selected.map(|row| row.min(last)));
        let hidden = count.saturating_sub(page);
        let first = selected.unwrap_or(0).saturating_sub(page / 2).min(hidden);
        if selected.is_some() {
            self.scrolls(room, first, hidden);
            self.drawn.last_row = if self.has_focus { last } else { self.drawn.last_row };
        }
        let (mut area, has_gap) = (area, count > 0 && page > count);
        for (index, cells) in body.into_iter().enumerate().skip(first).take(page).chain((count..).zip(totals)) {
            area = below(area, (index == count && has_gap).into());
            let row = split_top(area, 1).0;
            draw(self, row, cells);
            if selected.is_some() {
                self.hotspot(row, Action::Select(index));
            }
            if selected == Some(index) && self.has_focus && !row.is_empty() {
                self.buffer.set_style(row, Style::new().bold());
                self.cell((row.x.saturating_sub(1), row.y).into(), '▌', self.theme.accent());
            }
            area = below(area, 1);
        }
        area
    }
}
