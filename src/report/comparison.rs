//! Models' scores side by side, as the papers lay them out.

use std::collections::BTreeSet;

use super::figure::bars::Bars;
use super::sheet::{Cell, Column, Sheet, Unit, mark_best};
use super::spread::Spread;
use crate::data::splits::Split;
use crate::metrics::{Evaluation, LabelScores, MaskedScores, Score, Scores};

/// A model and its results: one for a run, one for each seed of a sweep.
pub struct Entry {
    pub name: String,
    pub results: Vec<Evaluation>,
}

type Part = fn(&Score) -> f64;
const PARTS: [(&str, Part); 3] = [("P", |it| it.precision), ("R", |it| it.recall), ("F1", |it| it.f1)];

/// The models that did one task, each with its results.
type Field<'a, T> = Vec<(&'a str, Vec<T>)>;

#[derive(Default)]
pub struct Comparison {
    pub sheets: Vec<Sheet>,
    /// Each with the name of its files.
    pub bars: Vec<(&'static str, Bars)>,
}

fn field<'a, T>(entries: &'a [Entry], pick: impl Fn(&'a Evaluation) -> Option<T>) -> Field<'a, T> {
    let of = |entry: &'a Entry| (entry.name.as_str(), entry.results.iter().filter_map(&pick).collect::<Vec<_>>());
    entries.iter().map(of).filter(|(_, results)| !results.is_empty()).collect()
}

fn spread<T>(results: &[T], pick: impl Fn(&T) -> Option<f64>) -> Option<Spread> {
    Spread::of(results.iter().filter_map(pick))
}

/// Says what is scored, and how the cells are to be read.
fn caption(subject: &str, split: Split, rows: &[Vec<Cell>]) -> String {
    let counts = rows.iter().flatten().filter_map(|cell| match cell {
        Cell::Score { spread, .. } if spread.count > 1 => Some(spread.count),
        _ => None,
    });
    let seeds = match Vec::from_iter(counts.collect::<BTreeSet<_>>())[..] {
        [] => return format!("{subject} on {split}."),
        [count] => count.to_string(),
        [least, .., most] => format!("{least} to {most}"),
    };
    format!("{subject} on {split}: mean and standard deviation over {seeds} seeds.")
}

impl Comparison {
    /// Models of different tasks get different tables.
    pub fn new(entries: &[Entry], split: Split) -> Self {
        let mut comparison = Self::default();
        let masked = field(entries, |result| match result.scores {
            Scores::Masked(scores) => Some((result.loss, scores)),
            _ => None,
        });
        if !masked.is_empty() {
            comparison.add_masked(&masked, split);
        }
        let entities = field(entries, |result| match &result.scores {
            Scores::Entities(scores) => Some(scores),
            _ => None,
        });
        if !entities.is_empty() {
            comparison.add_entities(&entities, split);
        }
        comparison
    }

    fn add_masked(&mut self, field: &Field<(f64, MaskedScores)>, split: Split) {
        type Pick = fn(&(f64, MaskedScores)) -> Option<f64>;
        let picks: [(&str, Unit, Pick); 3] = [
            ("loss", Unit::Loss, |it| Some(it.0)),
            ("top-1", Unit::Percent(2), |it| Some(it.1.top1)),
            ("top-5", Unit::Percent(2), |it| Some(it.1.top5)),
        ];
        let row = |(name, results): &(&str, Vec<_>)| -> Vec<_> {
            let scores = picks.map(|(_, unit, pick)| Cell::score(spread(results, pick), unit));
            [Cell::Text(name.to_string())].into_iter().chain(scores).collect()
        };
        let mut rows: Vec<_> = field.iter().map(row).collect();
        (1..=picks.len()).for_each(|column| mark_best(rows.iter_mut().map(|row| &mut row[column])));
        let mut caption = caption("Masked tokens", split, &rows);
        if field.len() > 1 {
            caption += " Only models that share a tokenizer can be compared.";
        }
        let columns = ["model"].into_iter().chain(picks.map(|pick| pick.0)).map(|title| Column::new("", title));
        self.sheets.push(Sheet { name: "masked".into(), caption, columns: columns.collect(), blocks: vec![rows] });
        let group = |(title, _, pick): &(&str, Unit, Pick)| {
            (title.to_string(), field.iter().map(|(_, results)| spread(results, pick)).collect())
        };
        self.add_bars("masked", format!("Accuracy on {split}, %"), field, picks[1..].iter().map(group).collect());
    }

    /// The thesis's table 4.3: a row for each entity type, three columns for each model, and the best F1 marked.
    fn add_entities(&mut self, field: &Field<&LabelScores>, split: Split) {
        let all = || field.iter().flat_map(|(_, results)| results);
        let (mut groups, mut has_few) = (Vec::new(), false);
        let mut row = |name: &str, pick: &dyn Fn(&LabelScores) -> Option<Score>| {
            let widest = all().filter_map(|scores| pick(scores)).max_by_key(|score| score.support).unwrap_or_default();
            has_few |= widest.rests_on_few();
            let name = if widest.rests_on_few() { format!("{name} *") } else { name.to_owned() };
            let of = |results: &[&LabelScores], part: Part| spread(results, |scores| pick(scores).as_ref().map(part));
            groups.push((name.clone(), field.iter().map(|(_, results)| of(results, |it| it.f1)).collect()));
            let cells = field.iter().flat_map(|(_, results)| PARTS.map(|(_, part)| of(results, part)));
            let mut cells: Vec<_> = cells.map(|spread| Cell::score(spread, Unit::Percent(1))).collect();
            mark_best(cells.iter_mut().skip(2).step_by(3));
            [vec![Cell::Text(name), Cell::Count(widest.support)], cells].concat()
        };
        let labels: BTreeSet<_> = all().flat_map(|scores| scores.labels.keys()).collect();
        let types: Vec<_> = labels.into_iter().map(|label| row(label, &|it| it.labels.get(label).copied())).collect();
        let averages = LabelScores::default().averages().map(|(name, _)| name).into_iter().enumerate();
        let averages: Vec<_> = averages.map(|(index, name)| row(name, &|it| Some(*it.averages()[index].1))).collect();

        let mut caption = caption("Entities", split, &averages);
        if has_few {
            caption += &format!(" * marks fewer than {} entities.", Score::FEW);
        }
        let columns = field.iter().flat_map(|(name, _)| PARTS.map(|(title, _)| Column::new(name, title)));
        let columns = ["entity", "support"].map(|title| Column::new("", title)).into_iter().chain(columns).collect();
        self.sheets.push(Sheet { name: "entities".into(), caption, columns, blocks: vec![types, averages] });
        self.add_bars("entities", format!("F1 on {split}, %"), field, groups);
    }

    fn add_bars<T>(
        &mut self,
        name: &'static str,
        title: String,
        field: &Field<T>,
        groups: Vec<(String, Vec<Option<Spread>>)>,
    ) {
        let models = field.iter().map(|(name, _)| name.to_string()).collect();
        self.bars.push((name, Bars { title, models, groups }));
    }
}
