//! What a sweep's record adds up to: winners, tables and a figure.

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::{Assignment, Stage, SweepRecord, Trial, TrialOutcome};
use crate::data::splits::Split;
use crate::display::{duration, spell};
use crate::metrics::Evaluation;
use crate::metrics::answers::Answers;
use crate::metrics::topics::in_order;
use crate::report::comparison::ModelResults;
use crate::report::figure::plot::{Curve, Look, Panel, Plot};
use crate::report::measures;
use crate::report::sheet::{Cell, Sheet, SheetColumn, Unit, mark_best};
use crate::report::spread::Spread;
use crate::run::Status;
use crate::settings::ALL_LEVELS;

/// Where one contender stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Standing {
    pub name: String,
    /// The run that won its search, or leads it so far.
    pub winner: Option<String>,
    /// The winner's values of the searched settings.
    pub settings: Assignment,
    /// The repeats that have been scored.
    pub repeats: Vec<String>,
    /// Each score over the repeats, by its place in `eval --json`, such as `micro/f1`.
    #[serde(with = "in_order")]
    pub dev: Vec<(String, Spread)>,
    #[serde(with = "in_order")]
    pub test: Vec<(String, Spread)>,
}

fn spreads(results: &[Evaluation]) -> Vec<(String, Spread)> {
    let scores: Vec<_> = results.iter().flat_map(measures::all).collect();
    let spread = |name: &String| Spread::of(scores.iter().filter(|it| it.0 == *name).map(|it| it.1));
    scores.iter().map(|it| &it.0).unique().filter_map(|name| Some((name.clone(), spread(name)?))).collect()
}

impl Trial {
    /// What it was judged by on dev: the loss, or else the F1.
    fn criterion(&self) -> Option<(&'static str, Unit, f64)> {
        let TrialOutcome::Scored { merit, dev, .. } = &self.outcome else { return None };
        Some(if *merit == -dev.loss { ("loss", Unit::Loss, dev.loss) } else { ("micro-F1", Unit::Percent(2), *merit) })
    }

    fn score(&self) -> Cell {
        self.criterion().map_or(Cell::Empty, |(_, unit, value)| Cell::score(Spread::of([value]), unit))
    }

    /// Its outcome in a few words.
    pub fn summary(&self) -> String {
        match self.criterion() {
            Some((name, ..)) => format!("dev {name} {}", self.score().plain()),
            None if self.outcome == TrialOutcome::Diverged => "diverged".into(),
            None => "unfinished".into(),
        }
    }
}

impl SweepRecord {
    fn contenders(&self) -> std::ops::Range<usize> {
        0..self.plan.contenders.len()
    }

    fn name_without(&self, contender: usize, setting: &str) -> String {
        Some(self.plan.name(contender, setting)).filter(|name| !name.is_empty()).unwrap_or_else(|| self.name.clone())
    }

    pub fn name_of(&self, contender: usize) -> String {
        self.name_without(contender, "")
    }

    /// The split that its results are reported on.
    pub fn split(&self) -> Split {
        if self.plan.test.is_some() { Split::Test } else { Split::Dev }
    }

    fn results(&self, contender: usize, split: Split) -> Vec<Evaluation> {
        let result = |trial: &Trial| match &trial.outcome {
            TrialOutcome::Scored { test, .. } if split == Split::Test => test.as_deref().cloned(),
            TrialOutcome::Scored { dev, .. } => Some((**dev).clone()),
            _ => None,
        };
        self.trials_of(contender, Stage::Repeat).filter_map(result).collect()
    }

    pub fn standings(&self) -> Vec<Standing> {
        let standing = |contender| {
            let (leader, repeats) = (self.leader(contender), self.trials_of(contender, Stage::Repeat));
            Standing {
                name: self.name_of(contender),
                winner: leader.map(|trial| trial.run.clone()),
                settings: leader.map(|trial| trial.point.clone()).unwrap_or_default(),
                repeats: repeats.filter(|trial| trial.merit().is_some()).map(|trial| trial.run.clone()).collect(),
                dev: spreads(&self.results(contender, Split::Dev)),
                test: spreads(&self.results(contender, Split::Test)),
            }
        };
        self.contenders().map(standing).collect()
    }

    /// The repeats' results. A model's runs at single levels make one entry, as they make one row in the papers.
    pub fn entries(&self, split: Split, answers: impl Fn(&Trial) -> Option<Answers> + Sync) -> Vec<ModelResults> {
        let name = |contender: usize| {
            let is_one_level =
                self.plan.contenders[contender].get("level").is_some_and(|level| spell(level) != ALL_LEVELS);
            self.name_without(contender, if is_one_level { "level" } else { "" })
        };
        let entry = |own: String| {
            let alike = self.contenders().filter(|&contender| name(contender) == own);
            let alike = alike.collect_vec();
            let repeats =
                alike.iter().flat_map(|&it| self.trials_of(it, Stage::Repeat)).filter(|it| it.merit().is_some());
            let answers = repeats.collect_vec().into_par_iter().filter_map(&answers).collect();
            ModelResults {
                results: alike.into_iter().flat_map(|it| self.results(it, split)).collect(),
                answers,
                name: own,
            }
        };
        self.contenders().map(name).unique().map(entry).collect()
    }

    /// What a reader of the results must know.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.status != Status::Finished {
            let (done, all) = (self.trials.len() - usize::from(self.unfinished().is_some()), self.plan.runs());
            notes.push(format!("Sweep {} is {}, with {done} of {all} runs done.", self.name, self.status));
        }
        if self.plan.test.is_none() {
            let name = &self.name;
            notes.push(format!("Sweep {name} has no test data. Its dev scores chose the winners, and flatter them."));
        }
        let read = |trial: &Trial| if let TrialOutcome::Scored { data, .. } = trial.outcome { data } else { None };
        if !self.trials.iter().filter_map(read).all_equal() {
            notes.push(format!("The runs of sweep {} did not all read the same texts.", self.name));
        }
        for contender in self.contenders() {
            let diverged =
                |stage| self.trials_of(contender, stage).filter(|it| it.outcome == TrialOutcome::Diverged).count();
            let (name, repeats) = (self.name_of(contender), diverged(Stage::Repeat));
            if diverged(Stage::Search) > 0 && self.leader(contender).is_none() {
                notes.push(format!("Every trial of {name} diverged; search lower learning rates."));
            } else if repeats > 0 {
                notes.push(format!("{repeats} of the repeats of {name} diverged, and are left out of its scores."));
            }
        }
        notes
    }

    fn criterion(&self) -> String {
        let names = self.trials.iter().filter_map(|trial| Some(trial.criterion()?.0)).unique().collect_vec();
        format!("dev {}", if names.is_empty() { "score".into() } else { names.join(" or ") })
    }

    fn sheet(&self, name: &str, caption: &str, blocks: Vec<Vec<&Trial>>) -> Sheet {
        let settings = blocks.iter().flatten().flat_map(|trial| trial.point.keys()).unique().collect_vec();
        let row = |trial: &&Trial| -> Vec<_> {
            let values = settings.iter().map(|name| trial.point.get(*name).map(spell).map_or(Cell::Empty, Cell::Text));
            let score = if trial.merit().is_some() { trial.score() } else { Cell::Text(trial.summary()) };
            let names = [self.name_of(trial.contender), trial.run.clone()].map(Cell::Text);
            let time = Cell::Text(duration(trial.seconds));
            names.into_iter().chain(values).chain([time, score]).collect()
        };
        let criterion = self.criterion();
        let titles =
            ["model", "run"].into_iter().chain(settings.iter().map(|name| name.as_str())).chain(["time", &*criterion]);
        Sheet {
            name: name.into(),
            caption: format!("{caption} of sweep {}.", self.name),
            columns: titles.map(|title| SheetColumn::new("", title)).collect(),
            blocks: blocks.iter().filter(|block| !block.is_empty()).map(|it| it.iter().map(row).collect()).collect(),
        }
    }

    /// The settings that won, as in the thesis's table 4.2.
    pub fn winners(&self) -> Sheet {
        self.sheet("winners", "Best settings", vec![self.contenders().filter_map(|it| self.leader(it)).collect()])
    }

    /// Every run, with the best of each search marked.
    pub fn all_trials(&self) -> Sheet {
        let alike = |one: &Trial, next: &Trial| (one.contender, one.stage) == (next.contender, next.stage);
        let blocks: Vec<Vec<_>> = self.trials.chunk_by(alike).map(|block| block.iter().collect()).collect();
        let stages: Vec<_> = blocks.iter().map(|block| block[0].stage).collect();
        let mut sheet = self.sheet("trials", "Runs", blocks);
        for (block, _) in sheet.blocks.iter_mut().zip(stages).filter(|(_, stage)| *stage == Stage::Search) {
            mark_best(block.iter_mut().filter_map(|row| row.last_mut()));
        }
        sheet
    }

    /// Each trial's dev score, in the order of the search.
    pub fn plot(&self) -> Plot {
        let curve = |contender| {
            let point = |(trial, number): (&Trial, u32)| {
                let (_, unit, value) = trial.criterion()?;
                Some((number.into(), if unit == Unit::Loss { value } else { 100.0 * value }))
            };
            let points: Vec<_> = self.trials_of(contender, Stage::Search).zip(1..).filter_map(point).collect();
            Curve::new(&self.name_of(contender), contender, Look::Dots, &points)
        };
        let title = format!("{}: {}", self.name, self.criterion());
        let panel = Panel { title, curves: self.contenders().map(curve).collect() };
        Plot { across: "trial", panels: vec![panel], marks: Vec::new() }
    }
}
