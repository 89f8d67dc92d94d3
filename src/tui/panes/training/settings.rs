//! A run's settings, or those in which overlaid runs differ.

use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::text::Line;
use toml::Table;

use crate::display::spell;
use crate::tui::layout::Pane;
use crate::tui::paint::{Column, Painter, TableRows};
use crate::tui::state::State;
use crate::tui::trace::Trace;

/// Each setting's name and its value in each plotted run; of several runs, only where they differ.
pub fn differences(state: &State) -> Vec<(String, Vec<String>)> {
    let table = |trace: &Trace| trace.config.as_ref().and_then(|config| config.to_table().ok()).unwrap_or_default();
    let tables: Vec<_> = state.plotted().map(table).collect();
    let names = tables.iter().flat_map(Table::keys).unique().filter(|&name| name != "format");
    let values = |name: &String| Vec::from_iter(tables.iter().map(|table| table.get(name).map_or("–".into(), spell)));
    let rows = names.map(|name| (name.clone(), values(name)));
    rows.filter(|(_, values)| values.len() == 1 || values.iter().any(|value| *value != values[0])).collect()
}

pub fn draw(state: &State, painter: &mut Painter, area: Rect) -> String {
    let row = |(name, values): (String, Vec<String>)| {
        [Line::styled(name, state.theme.muted())].into_iter().chain(values.into_iter().map(Line::from)).collect()
    };
    let body: Vec<_> = differences(state).into_iter().map(row).collect();
    if body.is_empty() {
        painter.advice(area, "These runs have the same settings.");
        return String::new();
    }
    let titles = state.plotted().enumerate().map(|(index, trace)| format!("{} {}", super::tag(index), trace.run.name));
    let titles = titles.map(|title| if state.overlays.is_empty() { String::new() } else { title });
    let columns: Vec<_> = [String::new()].into_iter().chain(titles).map(Column::left).collect();
    painter.table(area, &columns, TableRows::new(body, Some(state.row(Pane::Training))));
    if state.overlays.is_empty() { "overlay runs (r) to see how they differ" } else { "only those that differ" }.into()
}
