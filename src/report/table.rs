//! Tables as plain text.

use std::iter::repeat_n;

use unicode_width::UnicodeWidthStr;

use crate::data::topics::Frequency;
use crate::display::{percent, printable};
use crate::metrics::topics::{GroupScores, TopicScores};
use crate::metrics::{LabelScores, Score, Scores};

const GUTTER: usize = 2;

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
    // The cells share one string, since `tokenize` may list millions.
    let (mut cells, mut bounds, mut widths) = (String::new(), vec![0], vec![0; aligns.len()]);
    for row in rows {
        for (column, widest) in widths.iter_mut().enumerate() {
            let cell = printable(&row[column]);
            *widest = cell.width().max(*widest);
            cells.push_str(&cell);
            bounds.push(cells.len());
        }
    }
    let (mut table, mut line) = (String::new(), String::new());
    for (edges, column) in bounds.windows(2).zip((0..aligns.len()).cycle()) {
        let cell = &cells[edges[0]..edges[1]];
        let padding = widths[column] - cell.width();
        let (before, after) = if aligns[column] == Align::Left { (0, padding) } else { (padding, 0) };
        line.extend(repeat_n(" ", before).chain([cell]).chain(repeat_n(" ", after + GUTTER)));
        if column + 1 == aligns.len() {
            table.extend([line.trim_end(), "\n"]);
            line.clear();
        }
    }
    table.pop();
    table
}

/// A label's name, marked if its scores rest on a handful of entities, and its four figures.
pub fn score_row(name: &str, score: &Score) -> [String; 5] {
    figures(&format!("{name}{}", if score.rests_on_few() { " *" } else { "" }), score)
}

fn figures(name: &str, score: &Score) -> [String; 5] {
    [name.into(), percent(score.precision), percent(score.recall), percent(score.f1), score.support.to_string()]
}

/// What the mark of [`score_row`] means, if any row has it.
fn few_note(scores: &LabelScores) -> Option<String> {
    scores.labels.values().any(Score::rests_on_few).then(|| format!("* fewer than {} entities", Score::FEW))
}

pub fn scores(scores: &LabelScores) -> String {
    use Align::{Left, Right};
    let of = |title, scores: &LabelScores, row: fn(&str, &Score) -> [String; 5]| {
        let labels = scores.labels.iter().map(|(name, score)| row(name, score));
        let averages = scores.averages().map(|(name, score)| row(name, score));
        let columns = [(title, Left), ("precision", Right), ("recall", Right), ("F1", Right), ("support", Right)];
        table(columns, labels.chain([Default::default()]).chain(averages))
    };
    let by_word = scores.by_word.as_ref().map(|words| format!("\n{}", of("by word", words, figures)));
    [of("entity", scores, score_row)].into_iter().chain(few_note(scores)).chain(by_word).collect::<Vec<_>>().join("\n")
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
