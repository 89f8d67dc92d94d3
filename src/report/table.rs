//! Tables as plain text.

use unicode_width::UnicodeWidthStr;

use super::words::{percent, printable};
use crate::data::topics::Frequency;
use crate::metrics::topics::{GroupScores, TopicScores};
use crate::metrics::{LabelScores, Score, Scores};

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
fn few_note(scores: &LabelScores) -> Option<String> {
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

/// As tables 5 and 6 of the Greek Legal Code paper have them.
pub fn topic_scores(scores: &TopicScores) -> String {
    use Align::{Left, Right};
    let rows = scores.levels.iter().flat_map(|(name, level)| {
        let groups = Frequency::ALL.map(|it| (it.name(), level.group(Some(it))));
        let groups = groups.into_iter().filter(|(_, group)| group.labels > 0);
        [("all", level.group(None))].into_iter().chain(groups).map(move |(group, GroupScores { micro, macro_, .. })| {
            let [[p, r, f1], [macro_p, macro_r, macro_f1]] =
                [micro, macro_].map(|score| [score.precision, score.recall, score.f1].map(percent));
            [name.clone(), group.into(), p, r, f1, macro_p, macro_r, macro_f1, micro.support.to_string()]
        })
    });
    let titles = ["level", "labels", "micro P", "R", "F1", "macro P", "R", "F1", "documents"];
    let body = table(std::array::from_fn(|column| (titles[column], if column < 2 { Left } else { Right })), rows);
    match &scores.without_page_headers {
        Some(blanked) => format!("{body}\n\nwith page headers blanked:\n{}", topic_scores(blanked)),
        None => body,
    }
}

/// The table of a task that has one.
pub fn details(all: &Scores) -> Option<String> {
    match all {
        Scores::Masked(_) => None,
        Scores::Entities(entities) => Some(scores(entities)),
        Scores::Topics(topics) => Some(topic_scores(topics)),
    }
}
