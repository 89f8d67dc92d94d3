//! A model's answer to each example, beside its labels.

use anyhow::{Result, ensure};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::data::dataset::Id;
use crate::data::entities::Span;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answered {
    pub id: Id,
    /// The place of its document, which several sentences share.
    pub document: usize,
    /// Entities; or for topics a span for each level, which starts at that level's place.
    pub gold: Vec<Span>,
    pub predicted: Vec<Span>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answers {
    /// The names of the topics' levels; none for entities.
    pub levels: Vec<String>,
    /// How many examples have labels that a correction changed.
    pub corrected: u64,
    pub examples: Vec<Answered>,
}

/// The answers of several models, each of one run or more, to the same examples with the same labels.
pub struct Paired {
    pub models: Vec<Vec<Answers>>,
    /// The place of each example among those that the first run answered.
    pub places: Vec<usize>,
    /// What had to be done to pair them.
    pub notes: Vec<String>,
}

impl Answers {
    /// An example is known by its text, and by how many copies of it came before.
    fn keys(&self) -> Vec<(Id, usize)> {
        let mut seen = HashMap::<Id, usize>::default();
        self.examples
            .iter()
            .map(|it| (it.id, *seen.entry(it.id).and_modify(|count| *count += 1).or_default()))
            .collect()
    }
}

impl Paired {
    /// Keeps the examples that all runs answered. Where their labels differ, those of the most corrected run count.
    pub fn new(mut models: Vec<Vec<Answers>>) -> Result<Self> {
        let runs = Vec::from_iter(models.iter().flatten());
        ensure!(models.iter().all(|runs| !runs.is_empty()) && !runs.is_empty(), "there are no answers to compare");
        ensure!(
            runs.iter().all(|run| run.levels.is_empty() == runs[0].levels.is_empty()),
            "they are of different tasks"
        );
        let places_of = |run: &&Answers| HashMap::from_iter(run.keys().into_iter().zip(0usize..));
        let (found, most) = (Vec::from_iter(runs.iter().map(places_of)), runs.iter().map(|it| it.examples.len()).max());
        let shared = runs[0].keys().into_iter().filter(|key| found.iter().all(|places| places.contains_key(key)));
        let shared = Vec::from_iter(shared);
        ensure!(!shared.is_empty(), "they were not scored on the same examples");
        let mut notes = Vec::from_iter(most.filter(|&most| most > shared.len()).map(|most| {
            format!("They held out different examples, so only the {} of {most} that they share count.", shared.len())
        }));
        for (run, places) in models.iter_mut().flatten().zip(&found) {
            run.examples = shared.iter().map(|key| run.examples[places[key]].clone()).collect();
        }
        let mut runs = Vec::from_iter(models.iter_mut().flatten());
        runs.sort_by_key(|run| run.corrected);
        let (mut differ, corrected) = (false, runs.last().map_or(0, |run| run.corrected));
        while let Some(reference) = runs.pop() {
            for run in runs.extract_if(.., |run| run.levels == reference.levels) {
                for (own, other) in run.examples.iter_mut().zip(&reference.examples).filter(|it| it.0.gold != it.1.gold)
                {
                    (own.gold, differ) = (other.gold.clone(), true);
                }
            }
        }
        notes.extend(differ.then(|| match corrected {
            0 => "Their labels differ, so all are scored by those of the last.".into(),
            _ => "Their labels differ, so all are scored by the corrected ones.".into(),
        }));
        Ok(Self { models, places: shared.iter().map(|key| found[0][key]).collect(), notes })
    }
}
