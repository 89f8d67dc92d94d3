//! Labelled documents as a task for a network.

use anyhow::Result;

use super::judge::{Judge, Truth};
use super::windows::Windows;
use super::{Lessons, texts};
use crate::data::topics::Example;
use crate::metrics::Evaluation;
use crate::model::{Config, Model};
use crate::ops::Batch;
use crate::ops::random::Key;
use crate::task::{Draw, Task};
use crate::text::{Progress, Tokenizer};

pub struct FineTuning {
    windows: Windows,
    judge: Judge,
    /// Each example's tokens and path.
    train: Vec<(Vec<u32>, usize)>,
    dev: Vec<Vec<u32>>,
    truth: Truth,
}

impl FineTuning {
    pub fn new(train: &[Example], dev: &[Example], config: &Config, tokenizer: &Tokenizer) -> Result<Self> {
        let (windows, judge) = Windows::with_judge(config, tokenizer)?;
        let lessons = Lessons::new(train, &judge.topics)?;
        let train = windows.tokens(tokenizer, &lessons.texts())?.into_iter().zip(lessons.paths).collect();
        Ok(Self { train, dev: windows.tokens(tokenizer, &texts(dev))?, truth: Truth::new(dev, &judge), windows, judge })
    }
}

impl Task for FineTuning {
    fn examples(&self) -> usize {
        self.train.len()
    }

    fn classes(&self) -> usize {
        self.judge.tree.nodes.len().max(2)
    }

    fn push(&self, example: usize, draw: Draw, batch: &mut Batch) {
        let (ids, path) = &self.train[example];
        self.windows.push(ids, &self.judge.tree.nodes[*path], draw.dropout, batch);
    }

    fn evaluate(&self, model: &mut Model, progress: Progress) -> Result<Evaluation> {
        let mut marking = self.truth.marking(&self.judge);
        self.windows.logits(model, &self.dev, progress, |logits| marking.add(logits))?;
        Ok(marking.finish().0)
    }

    fn fingerprint(&self) -> u64 {
        let train = self.train.iter().flat_map(|(ids, path)| ids.iter().copied().chain([*path as u32]));
        Key::of(train.chain(self.dev.iter().flatten().copied()).chain(self.truth.letters())).bits()
    }
}
