//! Legal topics: fine-tuning on labelled documents, and scoring.

mod classifier;
mod names;
mod tree;

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::{Draw, Task};
use crate::data::topics::Example;
use crate::metrics::topics::{TopicScores, score_level};
use crate::metrics::{Evaluation, Scores};
use crate::model::{Config, Model};
use crate::ops::Batch;
use crate::ops::random::Key;
use crate::text::{Progress, Tokenizer};
pub use classifier::{Classifier, Opening, topics};
pub use tree::{best_path, ranking};

fn texts(examples: &[Example]) -> Vec<&str> {
    examples.iter().map(|example| example.text.as_str()).collect()
}

/// Labelled documents, as one model sees them.
pub struct Labelled {
    documents: Vec<Opening>,
    /// A label for each of the model's levels.
    gold: Vec<Vec<String>>,
}

impl Labelled {
    pub fn new(examples: &[Example], classifier: &Classifier, tokenizer: &Tokenizer) -> Result<Self> {
        let gold = examples.iter().map(|example| example.path.clone()).collect();
        Ok(Self { documents: classifier.open(tokenizer, &texts(examples))?, gold })
    }

    /// The scores, and for each document the index of the path that was chosen.
    pub fn evaluate(
        &self,
        model: &mut Model,
        classifier: &Classifier,
        progress: Progress,
    ) -> Result<(Evaluation, Vec<usize>)> {
        let Classifier { topics, tree, .. } = classifier;
        let paths = topics.labels.paths();
        let (mut chosen, mut loss, mut targets) = (Vec::new(), 0.0, 0u64);
        classifier.classify(model, &self.documents, progress, |index, mut nodes, scores| {
            chosen.push(best_path(scores));
            // A path that the model lacks is a miss, and has no loss.
            for (&node, &width) in paths
                .binary_search(&self.gold[index])
                .iter()
                .flat_map(|&path| tree.nodes[path].iter().zip(&tree.widths))
            {
                (loss, targets, nodes) = (loss - f64::from(nodes[node as usize]), targets + 1, &nodes[width..]);
            }
        })?;
        let level = |(level, name): (usize, &String)| {
            let mut counts = BTreeMap::new();
            paths
                .iter()
                .zip(&topics.documents)
                .for_each(|(path, count)| *counts.entry(path[level].clone()).or_default() += count);
            let gold: Vec<_> = self.gold.iter().map(|path| path[level].as_str()).collect();
            let predicted: Vec<_> = chosen.iter().map(|&path| paths[path][level].as_str()).collect();
            (name.clone(), score_level(&gold, &predicted, &counts))
        };
        let scores = TopicScores {
            levels: topics.labels.levels().iter().enumerate().map(level).collect(),
            ..TopicScores::default()
        };
        Ok((Evaluation { loss: loss / targets.max(1) as f64, scores: Scores::Topics(scores) }, chosen))
    }
}

pub struct FineTuning {
    classifier: Classifier,
    /// Each example's tokens and path.
    train: Vec<(Vec<u32>, usize)>,
    dev: Labelled,
}

impl FineTuning {
    pub fn new(train: &[Example], dev: &[Example], config: &Config, tokenizer: &Tokenizer) -> Result<Self> {
        let classifier = Classifier::new(config, tokenizer)?;
        let paths = classifier.topics.labels.paths();
        let path_of = |example: &Example| {
            paths
                .binary_search(&example.path)
                .ok()
                .with_context(|| format!("{} has a label that the run began without", example.origin))
        };
        let (mut targets, mut texts) = (train.iter().map(path_of).collect::<Result<Vec<_>>>()?, texts(train));
        // Each path's names are a document too: for some paths, the only one.
        let named = if classifier.topics.name_weight > 0.0 { paths } else { &[] };
        let named: Vec<_> = named.iter().map(|path| as_sentences(path)).collect();
        texts.extend(named.iter().map(String::as_str));
        targets.extend(0..named.len());
        let train = classifier.tokens(tokenizer, &texts)?.into_iter().zip(targets).collect();
        Ok(Self { train, dev: Labelled::new(dev, &classifier, tokenizer)?, classifier })
    }
}

/// Catalogues write names in capitals, and documents don't; to a cased model those are different words.
fn as_sentences(path: &[String]) -> String {
    let lowered = |name: &String| if name.contains(char::is_lowercase) { name.clone() } else { name.to_lowercase() };
    path.iter().rev().map(lowered).collect::<Vec<_>>().join(". ")
}

impl Task for FineTuning {
    fn examples(&self) -> usize {
        self.train.len()
    }

    fn classes(&self) -> usize {
        self.classifier.tree.nodes.len().max(2)
    }

    fn push(&self, example: usize, draw: Draw, batch: &mut Batch) {
        let (ids, path) = &self.train[example];
        self.classifier.push(ids, *path, draw.dropout, batch);
    }

    fn evaluate(&self, model: &mut Model, progress: Progress) -> Result<Evaluation> {
        Ok(self.dev.evaluate(model, &self.classifier, progress)?.0)
    }

    fn fingerprint(&self) -> u64 {
        let train = self.train.iter().flat_map(|(ids, path)| ids.iter().copied().chain([*path as u32]));
        let dev = self.dev.documents.iter().flat_map(|document| document.ids.iter().copied());
        let gold = self.dev.gold.iter().flatten().flat_map(|name| name.chars().map(u32::from));
        Key::of(train.chain(dev).chain(gold)).bits()
    }
}
