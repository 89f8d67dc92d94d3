//! Tables as plain text.

use unicode_width::UnicodeWidthStr;

use super::words::{percent, printable};
use crate::metrics::{LabelScores, Score};

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
}

pub fn table<const N: usize>(columns: [(&str, Align); N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let header = columns.map(|(title, _)| title.to_owned());
    aligned(&columns.map(|(_, align)| align), [header].into_iter().chain(rows).map(Vec::from))
}

/// Rows of a cell for each of `aligns`.
pub fn aligned(aligns: &[Align], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<_>> = rows.map(|row| row.iter().map(|cell| printable(cell).into_owned()).collect()).collect();
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..aligns.len()).map(widest).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).zip(aligns).map(|((cell, width), &align)| {
            let padding = " ".repeat(width - cell.width());
            if align == Align::Left { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A label's name, marked if its scores rest on a handful of entities, and its four figures.
pub fn score_row(name: &str, score: &Score) -> [String; 5] {
    let name = if score.rests_on_few() { format!("{name} *") } else { name.to_owned() };
    [name, percent(score.precision), percent(score.recall), percent(score.f1), score.support.to_string()]
}

/// What the mark of [`score_row`] means, if any row has it.
pub fn few_note(scores: &LabelScores) -> Option<String> {
    scores.labels.values().any(Score::rests_on_few).then(|| format!("* fewer than {} entities", Score::FEW))
}

pub fn scores(scores: &LabelScores) -> String {
    use Align::{Left, Right};
    let labels = scores.labels.iter().map(|(name, score)| score_row(name, score));
    let averages = scores.averages().map(|(name, score)| score_row(name, score));
    let columns = [("entity", Left), ("precision", Right), ("recall", Right), ("F1", Right), ("support", Right)];
    let body = table(columns, labels.chain([Default::default()]).chain(averages));
    [body].into_iter().chain(few_note(scores)).collect::<Vec<_>>().join("\n")
}
