//! The scores pane: precision, recall and F1 for each entity type.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::Pane;
use crate::metrics::{self, Score};
use crate::report::table::{few_note, score_row};
use crate::report::words::grouped;
use crate::settings::TaskKind;
use crate::tui::keys::Action;
use crate::tui::paint::{Column, Painter, Rows, text};
use crate::tui::state::State;

const TITLES: [[&str; 5]; 2] = [["entity", "precision", "recall", "F1", "support"], ["entity", "P", "R", "F1", "n"]];

#[derive(Default)]
pub struct Scores {
    /// The column that the rows are sorted by: names upwards, figures downwards.
    sorted_by: usize,
    pub is_reversed: bool,
}

impl Scores {
    pub fn sort_by(&mut self, column: usize) {
        (self.is_reversed, self.sorted_by) = (column == self.sorted_by && !self.is_reversed, column);
    }

    pub fn sort_by_next(&mut self) {
        self.sort_by((self.sorted_by + 1) % TITLES[0].len());
    }

    fn sorted<'a>(&self, labels: impl IntoIterator<Item = (&'a String, &'a Score)>) -> Vec<(&'a str, &'a Score)> {
        let mut rows: Vec<_> = labels.into_iter().map(|(name, score)| (name.as_str(), score)).collect();
        let key = |score: &Score| [0.0, score.precision, score.recall, score.f1, score.support as f64][self.sorted_by];
        rows.sort_by(|(_, first), (_, second)| key(second).total_cmp(&key(first)));
        if self.is_reversed {
            rows.reverse();
        }
        rows
    }
}

pub fn draw(state: &State, painter: &mut Painter, area: Rect) -> String {
    let trace = state.scored_run().and_then(|run| state.trace_of(run));
    let latest = trace.and_then(|trace| trace.history.evaluations.last());
    let (Some(trace), Some((latest, metrics::Scores::Entities(scores)))) =
        (trace, latest.map(|it| (it, &it.dev.scores)))
    else {
        painter.advice(area, &advice(state));
        return String::new();
    };
    let (theme, is_narrow) = (state.theme, area.width < 48);
    let column = |(index, title): (usize, &&str)| {
        let sign = if (index == 0) == state.scores.is_reversed { "▾" } else { "▴" };
        let sign = if index == state.scores.sorted_by { sign } else { "" };
        let column =
            if index == 0 { Column::left(format!("{title}{sign}")) } else { Column::right(format!("{sign}{title}")) };
        column.on_click(Action::Sort(index))
    };
    let mut columns: Vec<_> = TITLES[usize::from(is_narrow)].iter().enumerate().map(column).collect();
    columns.push(Column::left(""));
    let names = scores.labels.keys().map(|name| text::width(name) + 2).max().unwrap_or(0);
    let bar = usize::from(area.width).saturating_sub(names.max(8) + if is_narrow { 29 } else { 37 }).min(30);
    let row = |(name, score): (&str, &Score)| {
        let style = if score.rests_on_few() { theme.muted() } else { Style::new() };
        let cells = score_row(name, score).map(|cell| Line::styled(cell, style));
        cells.into_iter().chain((bar >= 4).then(|| painter.bar(score.f1, bar, theme.accent()))).collect()
    };
    let body: Vec<_> = state.scores.sorted(&scores.labels).into_iter().map(row).collect();
    let averages = usize::from(area.height).saturating_sub(body.len().min(8) + 1).max(1);
    let totals = scores.averages().into_iter().take(averages).map(row).collect();
    let rest = painter.table(area, &columns, Rows { body, totals, selected: Some(state.row(Pane::Scores)) });
    let note = few_note(scores).map(|note| Line::styled(note, theme.muted()));
    painter.lines(crate::tui::paint::split_bottom(rest, 1).1, note);

    let owner = if Some(&trace.run) == state.run.as_ref() { String::new() } else { format!("{}: ", trace.run.name) };
    let best = trace.history.best().filter(|best| best.step != latest.step);
    let best = best.map(|best| {
        format!(" · best {:.1} at {}", 100.0 * best.dev.merit(crate::settings::Selection::Score), grouped(best.step))
    });
    format!("{owner}dev at step {}{}", grouped(latest.step), best.unwrap_or_default())
}

fn advice(state: &State) -> String {
    match (state.scored_run(), &state.run) {
        (Some(run), _) => format!("The scores of {} come with its first evaluation.", run.name),
        (None, Some(run)) if state.task() == Some(TaskKind::Pretrain) => {
            format!("No entity scores yet. Fine-tune this model with\n\n`nomolab train ner DATA --model {}`", run.name)
        }
        (None, _) => "Scores appear here when a model is fine-tuned:\n\n`nomolab train ner DATA`".into(),
    }
}
