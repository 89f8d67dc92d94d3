//! How a network reads a document: in windows, whose rows it pools.

use anyhow::{Result, bail};

use super::scorer::PathScorer;
use crate::model::{Config, Head, Model, Network};
use crate::ops::Batch;
use crate::ops::random::Key;
use crate::task::batches::{framed, in_batches};
use crate::text::{Progress, SpecialIds, Tokenizer, first_words};

pub struct Windows {
    special: SpecialIds,
    /// The tokens of one window, between its start and end tokens.
    room: usize,
    most: usize,
    /// Whether every token is pooled, or only each window's first.
    pools_all: bool,
    levels: usize,
}

impl Windows {
    pub fn with_scorer(config: &Config, tokenizer: &Tokenizer) -> Result<(Self, PathScorer)> {
        let Head::Topics(topics) = &config.head else {
            bail!("this model does not classify topics; fine-tune it with `nomolab train topics`")
        };
        let (room, most, levels) = (config.window() - 2, topics.windows, topics.labels.levels().len());
        let pools_all = !topics.is_flat() || config.shape().pools_every_token();
        let windows = Self { special: tokenizer.special(), room, most, pools_all, levels };
        Ok((windows, PathScorer::new(topics.clone(), room * most)))
    }

    /// The tokens that are read of each text.
    pub fn tokens(&self, tokenizer: &Tokenizer, texts: &[&str]) -> Result<Vec<Vec<u32>>> {
        tokenizer.encode_starts(texts, self.room * self.most)
    }

    /// How many characters of a text those tokens cover.
    pub fn reach(&self, tokenizer: &Tokenizer, text: &str) -> Result<usize> {
        let most = self.room * self.most;
        let tokens = tokenizer.tokenize(first_words(text, 2 * most))?;
        Ok(if tokens.len() > most { tokens[most - 1].end } else { text.chars().count() })
    }

    /// Adds a document to a batch as windows of equal length, with a target for each level.
    pub fn push(&self, ids: &[u32], targets: &[u32], key: Key, batch: &mut Batch) {
        let count = ids.len().div_ceil(self.room).max(1);
        for window in 0..count {
            let ids = framed(&ids[ids.len() * window / count..ids.len() * (window + 1) / count], self.special);
            batch.push_window(&ids, key.with(window as u64), 0..if self.pools_all { ids.len() } else { 1 });
        }
        batch.end_document(targets);
    }

    /// Gives `each` the documents' logits in order, some documents at a time.
    pub fn logits(
        &self,
        model: &mut Model,
        documents: &[Vec<u32>],
        progress: Progress,
        mut each: impl FnMut(&mut [f32]),
    ) -> Result<()> {
        let any = vec![0; self.levels];
        let push = |index: usize, batch: &mut Batch| self.push(&documents[index], &any, Key::default(), batch);
        in_batches((model, Network::logits), documents.len(), progress, push, |mut all| {
            each(&mut all);
            Ok(())
        })
    }
}
