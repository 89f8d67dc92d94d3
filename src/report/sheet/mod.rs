//! A table of results, which each format lays out in its own way.

pub mod csv;
pub mod latex;
pub mod markdown;
#[cfg(test)]
mod tests;

use super::spread::Spread;
use super::table::{self, Align};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// A fraction, shown in percent with so many decimals. Higher is better.
    Percent(usize),
    /// Lower is better.
    Loss,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Empty,
    Text(String),
    /// A name that refers to the caption, in formats that have one.
    Starred(String),
    Count(u64),
    Score {
        spread: Spread,
        unit: Unit,
        is_best: bool,
    },
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::Percent(decimals) => format!("{:.decimals$}", 100.0 * value),
            Self::Loss => format!("{value:.4}"),
        }
    }
}

impl Cell {
    pub fn score(spread: Option<Spread>, unit: Unit) -> Self {
        spread.map_or(Self::Empty, |spread| Self::Score { spread, unit, is_best: false })
    }

    /// The cell in a format that has these ways of writing text, `±` and bold.
    fn show(&self, text: fn(&str) -> String, plus_minus: &str, bold: fn(String) -> String) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Text(words) => text(words),
            Self::Starred(name) => text(&format!("{name} *")),
            Self::Count(count) => count.to_string(),
            Self::Score { spread, unit, is_best } => {
                let mean = if *is_best { bold(unit.show(spread.mean)) } else { unit.show(spread.mean) };
                let deviation = spread.deviation.map(|deviation| format!(" {plus_minus} {}", unit.show(deviation)));
                mean + &deviation.unwrap_or_default()
            }
        }
    }

    pub fn plain(&self) -> String {
        self.show(str::to_owned, "±", |mean| mean)
    }

    /// A score as it is printed, turned so that higher is better.
    fn rank(&self) -> Option<f64> {
        let Self::Score { spread, unit, .. } = self else { return None };
        unit.show(spread.mean).parse().ok().map(|shown: f64| if *unit == Unit::Loss { -shown } else { shown })
    }
}

/// Marks the best of several scores, and any that print the same. Where all are zero, none is best.
pub fn mark_best<'a>(cells: impl IntoIterator<Item = &'a mut Cell>) {
    let scores: Vec<_> = cells.into_iter().filter_map(|cell| Some((cell.rank()?, cell))).collect();
    let best = scores.iter().map(|score| score.0).fold(f64::NEG_INFINITY, f64::max);
    let is_contest = scores.len() > 1 && scores.iter().any(|score| score.0 != 0.0);
    for (rank, cell) in scores {
        if let Cell::Score { is_best, .. } = cell {
            *is_best = is_contest && rank == best;
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SheetColumn {
    /// A heading that neighbouring columns share, or nothing.
    pub group: String,
    pub title: String,
}

impl SheetColumn {
    pub fn new(group: &str, title: &str) -> Self {
        Self { group: group.into(), title: title.into() }
    }

    fn full_title(&self) -> String {
        if self.group.is_empty() { self.title.clone() } else { format!("{} {}", self.group, self.title) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sheet {
    /// What its files are called.
    pub name: String,
    pub caption: String,
    pub columns: Vec<SheetColumn>,
    /// Blocks of rows, with a rule between them where the format has one.
    pub blocks: Vec<Vec<Vec<Cell>>>,
}

impl Sheet {
    fn rows(&self) -> impl Iterator<Item = &Vec<Cell>> {
        self.blocks.iter().flatten()
    }

    fn aligns(&self) -> Vec<Align> {
        let is_text = |column: usize| self.rows().any(|row| matches!(row[column], Cell::Text(_) | Cell::Starred(_)));
        (0..self.columns.len()).map(|column| if is_text(column) { Align::Left } else { Align::Right }).collect()
    }

    /// For a terminal. The best scores are marked with `>`.
    pub fn plain(&self) -> String {
        // A group's name stands over its last column.
        let groups = self.columns.chunk_by(|one, next| one.group == next.group).flat_map(|group| {
            (1..=group.len()).map(|place| if place == group.len() { group[0].group.clone() } else { String::new() })
        });
        let groups = self.columns.iter().any(|column| !column.group.is_empty()).then(|| groups.collect());
        let titles = self.columns.iter().map(|column| column.title.clone()).collect();
        let show = |cell: &Cell| cell.show(str::to_owned, "±", |mean| format!(">{mean}"));
        let rows = groups.into_iter().chain([titles]).chain(self.rows().map(|row| row.iter().map(show).collect()));
        format!("{}\n{}", crate::display::printable(&self.caption), table::aligned(&self.aligns(), rows))
    }
}
