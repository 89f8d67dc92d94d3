//! Models' scores side by side, as the papers lay them out.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::contest::{Contest, Entrants};
use super::figure::bars::Bars;
use super::sheet::{Cell, Sheet, SheetColumn, Unit, mark_best};
use super::spread::Spread;
use crate::data::splits::Split;
use crate::data::topics::Frequency;
use crate::metrics::answers::Answers;
use crate::metrics::topics::{GroupScores, LevelScores, TopicScores};
use crate::metrics::{Evaluation, LabelScores, MaskedScores, Score, Scores};

/// A model and its results: one for a run, one for each seed of a sweep.
pub struct ModelResults {
    pub name: String,
    pub results: Vec<Evaluation>,
    /// For each result, as far as its run kept them. Without them there are no intervals, and no winner.
    pub answers: Vec<Answers>,
}

type Part = fn(&Score) -> f64;
const PARTS: [(&str, Part); 3] = [("P", |it| it.precision), ("R", |it| it.recall), ("F1", |it| it.f1)];

const FINE: Unit = Unit::Percent(2);

/// The models that did one task, each with its results.
type Models<'a, T> = Vec<(&'a str, Vec<T>)>;

#[derive(Default)]
pub struct Comparison {
    pub sheets: Vec<Sheet>,
    /// More tables, for the files and not the terminal.
    pub details: Vec<Sheet>,
    /// Each with the name of its files.
    pub bars: Vec<(&'static str, Bars)>,
}

fn select<'a, T>(entries: &'a [ModelResults], pick: impl Fn(&'a Evaluation) -> Option<T>) -> Models<'a, T> {
    let of =
        |entry: &'a ModelResults| (entry.name.as_str(), entry.results.iter().filter_map(&pick).collect::<Vec<_>>());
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

type Pick<'a, T> = Box<dyn Fn(&T) -> Option<f64> + 'a>;

/// A column of a table that has a row for each model.
struct Measure<'a, T> {
    column: SheetColumn,
    unit: Unit,
    pick: Pick<'a, T>,
    is_decided: bool,
}

impl<'a, T> Measure<'a, T> {
    fn new(group: &str, title: &str, unit: Unit, pick: impl Fn(&T) -> Option<f64> + 'a) -> Self {
        Self { column: SheetColumn::new(group, title), unit, pick: Box::new(pick), is_decided: false }
    }

    fn of_each(&self, models: &Models<T>) -> Vec<Option<Spread>> {
        models.iter().map(|(_, results)| spread(results, &self.pick)).collect()
    }
}

/// Precision, recall and F1 of one score of a level.
fn of_level<'a, 'b>(
    level: &'a str,
    group: &str,
    pick: impl Fn(&LevelScores) -> Option<Score> + Copy + 'a,
) -> [Measure<'a, &'b TopicScores>; 3] {
    PARTS.map(|(title, part)| {
        Measure::new(group, title, FINE, move |scores: &&TopicScores| {
            pick(&scores.levels.iter().find(|(name, _)| name == level)?.1).as_ref().map(part)
        })
    })
}

/// The best of a column is marked if its lead holds.
fn by_model<T>(name: &str, subject: &str, split: Split, models: &Models<T>, measures: &[Measure<T>]) -> Sheet {
    let mut rows: Vec<_> = models.iter().map(|(name, _)| vec![Cell::Text(name.to_string())]).collect();
    for measure in measures {
        let mut cells: Vec<_> = measure.of_each(models).into_iter().map(|it| Cell::score(it, measure.unit)).collect();
        if measure.is_decided {
            mark_best(&mut cells);
        }
        rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
    }
    rows.retain(|row| row[1..].iter().any(|cell| *cell != Cell::Empty));
    let columns =
        [SheetColumn::new("", "model")].into_iter().chain(measures.iter().map(|it| it.column.clone())).collect();
    Sheet { name: name.into(), caption: caption(subject, split, &rows), columns, blocks: vec![rows] }
}

/// For each group of bars, its name and each model's score.
type Groups = Vec<(String, Vec<Option<Spread>>)>;

/// The thesis's table 4.3: a row for each entity type, three columns for each model, and the best F1 marked
/// for the types that are `decided`. The micro average has no name there.
fn by_type(
    name: &str,
    (subject, items): (&str, &str),
    models: &Models<&LabelScores>,
    split: Split,
    decided: &[&str],
) -> (Sheet, Groups) {
    let all = || models.iter().flat_map(|(_, results)| results);
    let (mut groups, mut has_few) = (Vec::new(), false);
    let mut row = |name: &str, is_decided: bool, pick: &dyn Fn(&LabelScores) -> Option<Score>| {
        let widest = all().filter_map(|scores| pick(scores)).max_by_key(|score| score.support).unwrap_or_default();
        has_few |= widest.rests_on_few();
        let name = if widest.rests_on_few() { Cell::Starred(name.into()) } else { Cell::Text(name.into()) };
        let of = |results: &[&LabelScores], part: Part| spread(results, |scores| pick(scores).as_ref().map(part));
        groups.push((name.plain(), models.iter().map(|(_, results)| of(results, |it| it.f1)).collect()));
        let cells = models.iter().flat_map(|(_, results)| PARTS.map(|(_, part)| of(results, part)));
        let mut cells: Vec<_> = cells.map(|spread| Cell::score(spread, Unit::Percent(1))).collect();
        mark_best(cells.iter_mut().skip(2).step_by(3).filter(|_| is_decided));
        [vec![name, Cell::Count(widest.support)], cells].concat()
    };
    let labels: BTreeSet<_> = all().flat_map(|scores| scores.labels.keys()).collect();
    let types: Vec<_> = labels
        .into_iter()
        .map(|label| row(label, decided.contains(&&**label), &|it| it.labels.get(label).copied()))
        .collect();
    let averages = LabelScores::default().averages().map(|(name, _)| name).into_iter().enumerate();
    let averages: Vec<_> = averages
        .map(|(index, name)| row(name, index == 0 && decided.contains(&""), &|it| Some(*it.averages()[index].1)))
        .collect();

    let mut caption = caption(subject, split, &averages);
    if has_few {
        caption += &format!(" * marks fewer than {} {items}.", Score::FEW);
    }
    let columns = models.iter().flat_map(|(name, _)| PARTS.map(|(title, _)| SheetColumn::new(name, title)));
    let columns = ["entity", "support"].map(|title| SheetColumn::new("", title)).into_iter().chain(columns).collect();
    (Sheet { name: name.into(), caption, columns, blocks: vec![types, averages] }, groups)
}

impl Comparison {
    /// Models of different tasks get different tables.
    pub fn new(entries: &[ModelResults], split: Split) -> Self {
        let mut comparison = Self::default();
        let masked = select(entries, |result| match result.scores {
            Scores::Masked(scores) => Some((result.loss, scores)),
            _ => None,
        });
        if !masked.is_empty() {
            comparison.add_masked(&masked, split);
        }
        let entities = select(entries, |result| match &result.scores {
            Scores::Entities(scores) => Some(scores),
            _ => None,
        });
        if !entities.is_empty() {
            let entrants = Entrants::new(entries, &entities.iter().map(|it| it.0).collect_vec());
            comparison.add_entities(&entities, entrants.as_ref().map(Entrants::contest), split);
        }
        let words = select(entries, |result| match &result.scores {
            Scores::Entities(scores) => scores.by_word.as_deref(),
            _ => None,
        });
        if !words.is_empty() {
            comparison.details.push(by_type("entity-words", ("Words' tags", "words"), &words, split, &[]).0);
        }
        let topics = select(entries, |result| match &result.scores {
            Scores::Topics(scores) => Some(scores),
            _ => None,
        });
        if !topics.is_empty() {
            let entrants = Entrants::new(entries, &topics.iter().map(|it| it.0).collect_vec());
            comparison.add_topics(&topics, entrants.as_ref().map(Entrants::contest), split);
        }
        for (place, what) in ["are also in the training data", "have corrected labels"].into_iter().enumerate() {
            let counts = entries
                .iter()
                .flat_map(|it| &it.results)
                .map(|it| [it.also_in_train, it.corrected][place])
                .minmax()
                .into_option();
            let Some((least, most @ 1..)) = counts else { continue };
            let remark =
                format!(" {}{most} of the {split} examples {what}.", if least == most { "" } else { "Up to " });
            comparison.sheets.iter_mut().chain(&mut comparison.details).for_each(|sheet| sheet.caption += &remark);
        }
        comparison
    }

    fn add_masked(&mut self, models: &Models<(f64, MaskedScores)>, split: Split) {
        let measures = [
            Measure::new("", "loss", Unit::Loss, |it: &(f64, MaskedScores)| Some(it.0)),
            Measure::new("", "top-1", FINE, |it: &(f64, MaskedScores)| Some(it.1.top1)),
            Measure::new("", "top-5", FINE, |it: &(f64, MaskedScores)| Some(it.1.top5)),
        ];
        let mut sheet = by_model("masked", "Masked tokens", split, models, &measures);
        if models.len() > 1 {
            sheet.caption += " Only models that share a tokenizer can be compared.";
        }
        self.sheets.push(sheet);
        let groups = measures[1..].iter().map(|measure| (measure.column.title.clone(), measure.of_each(models)));
        self.add_bars("masked", format!("Accuracy on {split}, %"), models, groups.collect());
    }

    /// The thesis's table 4.5, and for each level the Greek Legal Code paper's tables 5 and 6.
    fn add_topics<'a>(&mut self, models: &Models<&'a TopicScores>, contest: Option<Contest<'a>>, split: Split) {
        let all = models.iter().flat_map(|(_, results)| results);
        let levels = all.flat_map(|scores| scores.levels.iter().map(|(name, _)| name.as_str())).unique().collect_vec();
        let mut overview: Vec<_> = levels.iter().flat_map(|name| of_level(name, name, |it| Some(it.micro))).collect();
        for (f1, level) in overview.iter_mut().skip(2).step_by(3).zip(&levels) {
            f1.is_decided = contest.as_ref().is_some_and(|it| it.is_decided((level, "")));
        }
        self.sheets.push(by_model("topics", "Topics by micro average", split, models, &overview));
        self.sheets.extend(contest.map(|it| it.sheet("topics", split)));
        overview.iter_mut().for_each(|measure| measure.is_decided = false);
        let blanked = models.iter().map(|(name, results)| {
            (*name, results.iter().filter_map(|scores| scores.without_page_headers.as_deref()).collect::<Vec<_>>())
        });
        let blanked: Models<_> = blanked.filter(|(_, results)| !results.is_empty()).collect();
        if !blanked.is_empty() {
            let subject = "Topics with page headers blanked";
            self.sheets.push(by_model("topics-blanked", subject, split, &blanked, &overview));
        }

        let mut bars = Vec::new();
        for (level, number) in levels.iter().zip(1..) {
            for (average, pick) in [("micro", (|it| it.micro) as fn(GroupScores) -> Score), ("macro", |it| it.macro_)] {
                let of_group = |frequency: Option<Frequency>| {
                    let title = frequency.map_or("all labels", Frequency::name);
                    let group = move |level: &LevelScores| level.group(frequency);
                    of_level(level, title, move |it| Some(group(it)).filter(|it| it.micro.support > 0).map(pick))
                };
                let groups = [None].into_iter().chain(Frequency::ALL.map(Some));
                let mut measures: Vec<_> = groups.flat_map(of_group).collect();
                measures.retain(|measure| measure.of_each(models).iter().any(Option::is_some));
                let (name, subject) =
                    (format!("topics-{number}-{average}"), format!("Level {level} by {average} average"));
                self.details.push(by_model(&name, &subject, split, models, &measures));
                let shown = measures.iter().filter(|it| it.column.title == "F1" && average == "micro");
                bars.extend(shown.map(|it| (format!("{level}, {}", it.column.group), it.of_each(models))));
            }
        }
        self.add_bars("topics", format!("Micro-F1 on {split}, %"), models, bars);
    }

    fn add_entities<'a>(&mut self, models: &Models<&'a LabelScores>, contest: Option<Contest<'a>>, split: Split) {
        let labels =
            models.iter().flat_map(|it| &it.1).flat_map(|scores| scores.labels.keys()).map(String::as_str).unique();
        let decided = labels.chain([""]).filter(|label| contest.as_ref().is_some_and(|it| it.is_decided(("", label))));
        let (sheet, groups) = by_type("entities", ("Entities", "entities"), models, split, &decided.collect_vec());
        self.sheets.extend([sheet].into_iter().chain(contest.map(|it| it.sheet("entities", split))));
        self.add_bars("entities", format!("F1 on {split}, %"), models, groups);
    }

    fn add_bars<T>(&mut self, name: &'static str, title: String, models: &Models<T>, groups: Groups) {
        let models = models.iter().map(|(name, _)| name.to_string()).collect();
        self.bars.push((name, Bars { title, models, groups }));
    }
}
