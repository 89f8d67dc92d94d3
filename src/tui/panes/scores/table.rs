//! The latest scores, and each row's F1 over time.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::rows::{self, Row};
use crate::display::percent;
use crate::metrics::Score;
use crate::report::table::score_row;
use crate::run::Evaluated;
use crate::tui::action::Action;
use crate::tui::layout::Pane;
use crate::tui::paint::chart::{Chart, ChartCurve};
use crate::tui::paint::{Column, Painter, TableRows, below, evenly, split_bottom, split_left, text};
use crate::tui::state::State;
use crate::tui::trace::{Axis, Trace};

/// In full, and for a narrow pane.
pub const TITLES: [[&str; 2]; 5] =
    [["label", "label"], ["precision", "P"], ["recall", "R"], ["F1", "F1"], ["support", "n"]];

/// Draws as many averages as leave the labels room. Returns the area below.
fn draw_rows(
    state: &State,
    painter: &mut Painter,
    area: Rect,
    columns: &[Column],
    rows: Vec<(bool, Vec<Line>)>,
) -> Rect {
    let (totals, body): (Vec<_>, Vec<_>) = rows.into_iter().partition(|(is_total, _)| *is_total);
    let averages = usize::from(area.height).saturating_sub(body.len().min(8) + 1).max(1);
    let totals = totals.into_iter().take(averages).map(|(_, cells)| cells).collect();
    let body = body.into_iter().map(|(_, cells)| cells).collect();
    painter.table(area, columns, TableRows { body, totals, selected: Some(state.row(Pane::Scores)) })
}

fn widest(rows: &[Row]) -> usize {
    rows.iter().map(|row| text::width(&row.name) + 2 * usize::from(row.score.rests_on_few())).max().unwrap_or(0)
}

pub fn draw(state: &State, painter: &mut Painter, area: Rect) {
    let (theme, pane, rows) = (state.theme, &state.scores, rows::shown(state));
    let room = usize::from(area.width).saturating_sub(widest(&rows).max(6));
    let is_narrow = room < 36;
    let column = |(index, titles): (usize, &[&str; 2])| {
        let (title, is_rising) = (titles[usize::from(is_narrow)], (index == 0) != pane.is_reversed);
        let sign = match index == pane.sorted_by && (index > 0 || pane.is_reversed) {
            true if is_rising => "▴",
            true => "▾",
            false => "",
        };
        if index == 0 { Column::left(format!("{title}{sign}")) } else { Column::right(format!("{sign}{title}")) }
            .on_click(Action::Sort(index))
    };
    let mut columns: Vec<_> = TITLES.iter().enumerate().map(column).collect();
    let bar = Some(room.saturating_sub(if is_narrow { 29 } else { 37 }).min(40)).filter(|&bar| bar >= 4);
    columns.extend(bar.map(|_| Column::left("")));
    let cells = |Row { name, score, is_total, .. }: &Row| {
        let style = if score.rests_on_few() { theme.muted() } else { Style::new() };
        let cells = score_row(name, score).map(|cell| Line::styled(cell, style));
        (*is_total, cells.into_iter().chain(bar.map(|bar| painter.bar(score.f1, bar, theme.accent()))).collect())
    };
    let cells = rows.iter().map(cells).collect();
    let rest = draw_rows(state, painter, area, &columns, cells);
    if rows.iter().any(|row| row.score.rests_on_few()) {
        painter
            .line(split_bottom(rest, 1).1, Span::styled(format!("* a support of under {}", Score::FEW), theme.muted()));
    }
}

/// The F1 of the row of this name at each of at most `count` evaluations.
fn trends(trace: &Trace, count: usize) -> impl Fn(&str) -> Vec<(f64, f64)> {
    let with_rows = |evaluated: &Evaluated| (evaluated.step as f64, rows::of(&evaluated.dev));
    let evaluations: Vec<_> = evenly(&trace.history.evaluations, count).map(with_rows).collect();
    move |name| {
        let f1 = |rows: &[Row]| rows.iter().find(|row| row.name == name).map_or(0.0, |row| 100.0 * row.score.f1);
        evaluations.iter().map(|(step, rows)| (*step, f1(rows))).collect()
    }
}

/// A sparkline for each row, and where there is room a chart of the selected one.
pub fn draw_trend(state: &State, painter: &mut Painter, trace: &Trace, area: Rect) {
    let (theme, rows) = (state.theme, rows::shown(state));
    let (list, beside) = if area.width >= 100 { split_left(area, 54) } else { (area, Rect::ZERO) };
    let trend = trends(trace, usize::from(list.width).saturating_sub(widest(&rows) + 10));
    let cells = |row: &Row| {
        let height = |&(_, f1): &(f64, f64)| ['▁', '▂', '▃', '▄', '▅', '▆', '▇'][((f1 * 0.07) as usize).min(6)];
        let line = Line::styled(String::from_iter(trend(&row.name).iter().map(height)), theme.accent());
        (row.is_total, vec![row.name.clone().into(), percent(row.score.f1).into(), line])
    };
    let columns = [Column::left("label"), Column::right("F1"), Column::left("over time")];
    let rest = draw_rows(state, painter, list, &columns, rows.iter().map(cells).collect());

    let area = if beside.is_empty() { below(rest, 1) } else { split_left(beside, 2).1 };
    let Some(row) = rows.get(state.row(Pane::Scores)).or(rows.last()).filter(|_| area.height >= 6) else { return };
    painter.line(area, Span::styled(format!("F1 of {}", row.name), Style::new().bold()));
    let points = trends(trace, 200)(&row.name);
    let window = (0.0, points.last().map_or(0.0, |&(step, _)| step).max(1.0));
    let curves = vec![ChartCurve { points, style: theme.warning(), marker: Some('◆'), ..ChartCurve::default() }];
    let chart =
        Chart { curves, axis: Axis::Steps, window, is_logarithmic: false, cursor: None, marks: Some(Vec::new()) };
    chart.draw(painter, below(area, 1));
}
