//! Scores every label path for documents.

use anyhow::{Result, bail};

use super::names::Names;
use super::tree::Tree;
use crate::model::{Config, Head, Model, Topics};
use crate::ops::Batch;
use crate::ops::random::Key;
use crate::task::{framed, in_batches};
use crate::text::{Progress, SpecialIds, Tokenizer};

pub fn topics(config: &Config) -> Result<&Topics> {
    match &config.head {
        Head::Topics(topics) => Ok(topics),
        _ => bail!("this model does not classify topics; fine-tune it with `nomolab train topics`"),
    }
}

/// As much of a document as a classifier reads.
pub struct Opening {
    pub ids: Vec<u32>,
    /// Kept only where the labels' names are looked for in it.
    text: String,
}

pub struct Classifier {
    pub topics: Topics,
    pub tree: Tree,
    names: Option<Names>,
    special: SpecialIds,
    /// The tokens of one window, between its start and end tokens.
    room: usize,
}

impl Classifier {
    pub fn new(config: &Config, tokenizer: &Tokenizer) -> Result<Self> {
        let topics = topics(config)?.clone();
        let names = (topics.name_weight > 0.0).then(|| Names::new(&topics.labels));
        Ok(Self {
            tree: Tree::new(&topics.labels),
            names,
            special: tokenizer.special(),
            room: config.window() - 2,
            topics,
        })
    }

    /// The tokens that are read of each text.
    pub fn tokens(&self, tokenizer: &Tokenizer, texts: &[&str]) -> Result<Vec<Vec<u32>>> {
        tokenizer.encode_starts(texts, self.room * self.topics.windows)
    }

    pub fn open(&self, tokenizer: &Tokenizer, texts: &[&str]) -> Result<Vec<Opening>> {
        let words = if self.names.is_some() { self.room * self.topics.windows } else { 0 };
        let opening = |(ids, text): (_, &&str)| Opening { ids, text: crate::text::first_words(text, words).to_owned() };
        Ok(self.tokens(tokenizer, texts)?.into_iter().zip(texts).map(opening).collect())
    }

    /// Adds a document to a batch as windows of equal length, with the nodes of `path` for its targets.
    pub fn push(&self, ids: &[u32], path: usize, key: Key, batch: &mut Batch) {
        let count = ids.len().div_ceil(self.room).max(1);
        for window in 0..count {
            let ids = framed(&ids[ids.len() * window / count..ids.len() * (window + 1) / count], self.special);
            let pooled = if self.topics.is_flat() { 1 } else { ids.len() };
            batch.push_window(&ids, key.with(window as u64), 0..pooled);
        }
        batch.end_document(&self.tree.nodes[path]);
    }

    /// Gives `each` every document's index, its nodes' log-probabilities and its paths' scores.
    pub fn classify(
        &self,
        model: &mut Model,
        documents: &[Opening],
        progress: Progress,
        mut each: impl FnMut(usize, &[f32], &[f32]),
    ) -> Result<()> {
        let push = |index: usize, batch: &mut Batch| self.push(&documents[index].ids, 0, Key::default(), batch);
        let mut index = 0;
        in_batches(documents.len(), progress, push, |batch| {
            for nodes in model.network.logits(batch)?.chunks_mut(self.tree.outputs()) {
                let mut scores = self.tree.score_paths(nodes);
                if let Some(names) = &self.names {
                    names.credit(&documents[index].text, self.topics.name_weight as f32, &mut scores);
                }
                each(index, nodes, &scores);
                index += 1;
            }
            Ok(())
        })
    }
}
