//! A sweep's results: mean and deviation over the winners' seeds, and how each trial went.

use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::rows;
use crate::display::percent;
use crate::report::comparison::ModelResults;
use crate::report::measures::leading;
use crate::report::spread::Spread;
use crate::sweep::{Stage, SweepRecord, Trial, describe};
use crate::tui::layout::Pane;
use crate::tui::paint::{Column, Painter, TableRows, below};
use crate::tui::state::State;

/// Each F1 of each of the entry's results; for a masked LM, its accuracies.
fn figures(entry: &ModelResults) -> Vec<(String, f64)> {
    let of_one = |result| match rows::of(result) {
        rows if rows.is_empty() => leading(result),
        rows => rows.into_iter().map(|row| (row.name, row.score.f1)).collect(),
    };
    entry.results.iter().flat_map(of_one).collect()
}

/// Returns the caption.
pub fn draw(state: &State, painter: &mut Painter, area: Rect) -> String {
    let Some(sweep) = state.watched_sweep() else {
        painter.advice(area, "This run is not of a sweep. Press `r` to pick one, or `n` to start one.");
        return String::new();
    };
    let (theme, mut entries) = (state.theme, sweep.entries(sweep.split(), |_| None));
    entries.retain(|entry| !entry.results.is_empty());
    let (figures, row) = (Vec::from_iter(entries.iter().map(figures)), state.row(Pane::Scores));
    let progress = format!("{}: {} of {} runs", sweep.name, sweep.trials.len(), sweep.plan.runs());
    if entries.is_empty() {
        draw_trials(painter, sweep, row, area);
        return progress;
    }
    let cell = |name: &String, figures: &Vec<(String, f64)>| {
        let spread = Spread::of(figures.iter().filter(|(own, _)| own == name).map(|&(_, value)| value));
        spread.map_or(Line::default(), |Spread { mean, deviation, .. }| {
            let deviation = format!(" ± {:>4}", deviation.map_or("–".into(), percent));
            Line::from(vec![percent(mean).into(), Span::styled(deviation, theme.muted())])
        })
    };
    let names = figures.iter().flatten().map(|(name, _)| name).unique();
    let cells =
        |name: &String| [name.clone().into()].into_iter().chain(figures.iter().map(|it| cell(name, it))).collect();
    let seeds = entries.iter().map(|entry| Line::styled(entry.results.len().to_string(), theme.muted()));
    let totals = vec![[Line::styled("runs", theme.muted())].into_iter().chain(seeds).collect()];
    let mut columns = vec![Column::left(sweep.split().to_string())];
    columns.extend(entries.iter().map(|it| Column::right(&it.name)));
    let body = names.map(cells).collect();
    let rest = painter.table(area, &columns, TableRows { body, totals, selected: Some(row) });
    if rest.height > 3 {
        let had_focus = std::mem::replace(&mut painter.has_focus, false);
        draw_trials(painter, sweep, 0, below(rest, 1));
        painter.has_focus = had_focus;
    }
    format!("mean ± deviation · {progress}")
}

/// The trials of the search, the best first.
fn draw_trials(painter: &mut Painter, sweep: &SweepRecord, row: usize, area: Rect) {
    let mut trials: Vec<_> = sweep.trials.iter().filter(|trial| trial.stage == Stage::Search).collect();
    let merit = |trial: &Trial| trial.merit().unwrap_or(f64::NEG_INFINITY);
    trials.sort_by(|first, second| merit(second).total_cmp(&merit(first)));
    let cells = |trial: &Trial| {
        let leads = sweep.leader(trial.contender).is_some_and(|leader| leader.run == trial.run);
        let name = Line::styled(trial.run.clone(), if leads { Style::new().bold() } else { Style::new() });
        vec![name, trial.summary().into(), Line::styled(describe(&trial.point), painter.theme.muted())]
    };
    let body = trials.into_iter().map(cells).collect();
    painter.table(area, &["trial", "result", "settings"].map(Column::left), TableRows::new(body, Some(row)));
}
