//! A model's answer to each example, beside its labels.

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::data::dataset::Id;
use crate::data::entities::{Renaming, Span};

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
    /// How many have a copy in the training data.
    pub also_in_train: u64,
    /// What the data's entity types were renamed to.
    pub renaming: Renaming,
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
    /// Keeps the examples that all runs answered, under one set of types and with the same labels.
    pub fn new(mut models: Vec<Vec<Answers>>) -> Result<Self> {
        ensure!(models.iter().all(|runs| !runs.is_empty()) && !models.is_empty(), "there are no answers to compare");
        let (mut runs, mut notes) = (Vec::from_iter(models.iter_mut().flatten()), Vec::new());
        ensure!(runs.iter().map(|run| run.levels.is_empty()).all_equal(), "they are of different tasks");
        if !runs.iter().map(|run| &run.renaming).all_equal() {
            let renamings = runs.iter().map(|run| run.renaming.clone()).filter(|it| !it.is_empty());
            let renaming = renamings.dedup().exactly_one().ok().context("they were trained with different --rename")?;
            for example in runs.iter_mut().flat_map(|run| &mut run.examples) {
                [&mut example.gold, &mut example.predicted].into_iter().for_each(|spans| renaming.apply(spans));
            }
            notes.push("One was trained with --rename, so the other's answers are renamed alike.".into());
        }
        let found = runs.iter().map(|run| HashMap::from_iter(run.keys().into_iter().zip(0usize..))).collect_vec();
        // For each run, the one whose labels it is scored by: of those with its levels, the last with the most corrections.
        let references = Vec::from_iter((0..runs.len()).map(|own| {
            let alike = (0..runs.len()).filter(|&other| runs[other].levels == runs[own].levels);
            alike.max_by_key(|&other| runs[other].corrected).unwrap_or(own)
        }));
        let example = |run: usize, key: &(Id, usize)| Some(&runs[run].examples[*found[run].get(key)?]);
        let is_shared = |key: &(Id, usize)| {
            references.iter().enumerate().all(|(run, &reference)| {
                let is_overruled = runs[run].corrected < runs[reference].corrected;
                example(run, key)
                    .zip(example(reference, key))
                    .is_some_and(|(own, other)| is_overruled || own.gold == other.gold)
            })
        };
        let (shared, most) =
            (runs[0].keys().into_iter().filter(is_shared).collect_vec(), found.iter().map(HashMap::len).max());
        ensure!(!shared.is_empty(), "they were not scored on the same examples with the same labels");
        notes.extend(most.filter(|&most| most > shared.len()).map(|most| {
            format!("Only the {} of {most} examples count that both held out with the same labels.", shared.len())
        }));
        if references.iter().enumerate().any(|(run, &reference)| runs[run].corrected < runs[reference].corrected) {
            notes.push("All are scored by the corrected labels.".into());
        }
        let kept = |(run, &reference): (usize, &usize)| {
            let answered =
                |key| Some(Answered { gold: example(reference, key)?.gold.clone(), ..example(run, key)?.clone() });
            shared.iter().filter_map(answered).collect_vec()
        };
        let kept = references.iter().enumerate().map(kept).collect_vec();
        runs.iter_mut().zip(kept).for_each(|(run, examples)| run.examples = examples);
        Ok(Self { places: shared.iter().map(|key| found[0][key]).collect(), models, notes })
    }

    /// For each model, the most examples of which one of its runs was trained on a copy.
    pub fn also_in_train(&self) -> Vec<u64> {
        self.models.iter().map(|runs| runs.iter().map(|run| run.also_in_train).max().unwrap_or(0)).collect()
    }
}
