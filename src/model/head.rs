//! What a model predicts.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::data::topics::Labels;

/// What sits on top of the encoder.
#[derive(Clone, Debug, PartialEq)]
pub enum Head {
    MaskedLm,
    /// A tag for each token, from this list.
    Tags(Vec<String>),
    /// A label for each level of a document.
    Topics(Topics),
}

/// What a topic classifier of any method keeps of its labels and its data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Topics {
    #[serde(flatten)]
    pub labels: Labels,
    /// How many training documents each path had.
    pub documents: Vec<u64>,
    /// The most windows of a document that are read.
    pub windows: usize,
    /// What it counts for when a document repeats a label's name.
    pub name_weight: f64,
    /// How its data was read, so that `eval` reads it the same way.
    pub text_column: Option<String>,
    pub label_columns: Vec<String>,
}

impl Topics {
    /// Those of a classifier that was trained elsewhere.
    pub(super) fn flat(names: impl Iterator<Item = String>) -> Result<Self> {
        let labels = Labels::new(vec!["label".into()], names.map(|name| vec![name]))?;
        let documents = vec![0; labels.paths().len()];
        Ok(Self { labels, documents, windows: 1, name_weight: 0.0, text_column: None, label_columns: Vec::new() })
    }

    pub(super) fn check(&self) -> Result<()> {
        let is_whole = self.documents.len() == self.labels.paths().len() && (1..=1024).contains(&self.windows);
        ensure!(is_whole, "its topics are damaged");
        Ok(())
    }

    /// How many training documents each label of a level had.
    pub fn trained(&self, level: usize) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::new();
        for (path, count) in self.labels.paths().iter().zip(&self.documents) {
            *counts.entry(path[level].clone()).or_default() += count;
        }
        counts
    }

    /// With one level the head is Transformers' own. With more it reads the mean of all tokens.
    pub fn is_flat(&self) -> bool {
        self.labels.levels().len() == 1
    }
}
