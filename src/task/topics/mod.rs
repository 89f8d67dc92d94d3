//! Legal topics: training a classifier of any method on labelled documents, and scoring it.

mod classifier;
pub mod data;
mod fine_tuning;
mod fitting;
mod judge;
mod names;
mod tree;
mod windows;

use std::io::Write;

use anyhow::{Context, Result};
use serde_json::json;

use super::Scoring;
use crate::data::topics::{Example, blank_page_headers, count_page_headers};
use crate::metrics::{Evaluation, Scores};
use crate::model::{Stored, Topics};
pub use classifier::Classifier;
pub use fine_tuning::FineTuning;
pub use fitting::{Fitting, Vectorized};

pub fn score(scoring: &Scoring, stored: &Stored) -> Result<Evaluation> {
    let mut classifier = Classifier::load(stored, scoring.placement)?;
    let topics = classifier.judge.topics.clone();
    scoring.of(
        |path| data::read_as_named(path, &topics, scoring.encoding),
        |mut examples| {
            for (level, name) in topics.labels.levels().iter().enumerate() {
                let (known, given) =
                    (topics.labels.names(level), examples.iter().map(|example| example.path[level].as_str()));
                scoring.note_unknown(
                    &format!("labels of {name}"),
                    given.filter(|label| known.binary_search(label).is_err()),
                );
            }
            let (mut evaluation, chosen) = classifier.evaluate(&examples, scoring.progress)?;
            scoring.write_predictions(|file| {
                examples.iter().zip(chosen).try_for_each(|(example, path)| {
                    let (document, predicted) = (example.origin.to_string(), &topics.labels.paths()[path]);
                    writeln!(file, "{}", json!({ "document": document, "gold": example.path, "predicted": predicted }))
                })
            })?;
            if examples.iter().any(|example| count_page_headers(&example.text) > 0) {
                examples.iter_mut().for_each(|example| example.text = blank_page_headers(&example.text).into_owned());
                let blanked = classifier.evaluate(&examples, scoring.progress)?.0.scores;
                if let (Scores::Topics(scores), Scores::Topics(blanked)) = (&mut evaluation.scores, blanked) {
                    scores.without_page_headers = Some(Box::new(blanked));
                }
            }
            Ok(evaluation)
        },
    )
}

fn texts(examples: &[Example]) -> Vec<&str> {
    examples.iter().map(|example| example.text.as_str()).collect()
}

/// What is trained on. Where names are used, each path's names are a document too: for some paths, the only one.
struct Lessons<'a> {
    documents: Vec<&'a str>,
    names: Vec<String>,
    /// The path of each document, and then of each name.
    paths: Vec<usize>,
}

impl<'a> Lessons<'a> {
    fn new(train: &'a [Example], topics: &Topics) -> Result<Self> {
        let known = topics.labels.paths();
        let path_of = |example: &Example| {
            let found = known.binary_search(&example.path).ok();
            found.with_context(|| format!("{} has a label that the run began without", example.origin))
        };
        let named = if topics.name_weight > 0.0 { known } else { &[] };
        let paths = train.iter().map(path_of).chain((0..named.len()).map(Ok)).collect::<Result<_>>()?;
        Ok(Self { documents: texts(train), names: named.iter().map(|path| as_sentences(path)).collect(), paths })
    }

    fn texts(&self) -> Vec<&str> {
        self.documents.iter().copied().chain(self.names.iter().map(String::as_str)).collect()
    }
}

/// Catalogues write names in capitals, and documents don't; to a cased model those are different words.
fn as_sentences(path: &[String]) -> String {
    let lowered = |name: &String| if name.contains(char::is_lowercase) { name.clone() } else { name.to_lowercase() };
    path.iter().rev().map(lowered).collect::<Vec<_>>().join(". ")
}
