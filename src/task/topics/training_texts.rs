//! The texts that a classifier is trained on.

use anyhow::{Context, Result};

use crate::data::topics::Example;
use crate::model::Topics;

pub fn texts(examples: &[Example]) -> Vec<&str> {
    examples.iter().map(|example| example.text.as_str()).collect()
}

/// What is trained on. Where names are used, each path's names are a document too: for some paths, the only one.
pub struct TrainingTexts<'a> {
    documents: Vec<&'a str>,
    pub names: Vec<String>,
    /// The path of each document, and then of each name.
    pub paths: Vec<usize>,
}

impl<'a> TrainingTexts<'a> {
    pub fn new(train: &'a [Example], topics: &Topics) -> Result<Self> {
        let known = topics.labels.paths();
        let path_of = |example: &Example| {
            let found = known.binary_search(&example.path).ok();
            found.with_context(|| format!("{} has a label that the run began without", example.origin))
        };
        let named = if topics.name_weight > 0.0 { known } else { &[] };
        let paths = train.iter().map(path_of).chain((0..named.len()).map(Ok)).collect::<Result<_>>()?;
        Ok(Self { documents: texts(train), names: named.iter().map(|path| as_sentences(path)).collect(), paths })
    }

    pub fn texts(&self) -> Vec<&str> {
        self.documents.iter().copied().chain(self.names.iter().map(String::as_str)).collect()
    }
}

/// Catalogues write names in capitals, and documents don't; to a cased model those are different words.
fn as_sentences(path: &[String]) -> String {
    let lowered = |name: &String| if name.contains(char::is_lowercase) { name.clone() } else { name.to_lowercase() };
    path.iter().rev().map(lowered).collect::<Vec<_>>().join(". ")
}
