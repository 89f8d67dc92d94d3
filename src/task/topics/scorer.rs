//! From any method's logits to a score for each label path, and from those to scores against the truth.

use anyhow::Result;

use super::names::Names;
use super::tree::{LabelTree, best_path};
use crate::data::dataset::{Id, ids};
use crate::data::entities::Span;
use crate::data::topics::Example;
use crate::metrics::answers::{Answered, Answers};
use crate::metrics::topics::{TopicScores, score_level};
use crate::metrics::{Evaluation, Scores};
use crate::model::Topics;
use crate::text::first_words;

pub struct PathScorer {
    pub topics: Topics,
    pub tree: LabelTree,
    names: Option<Names>,
    /// The words at a document's start among which the labels' names are looked for.
    reach: usize,
    /// What a level weighs beside the one above.
    ratio: f32,
}

impl PathScorer {
    /// For a network that reads `reach` tokens.
    pub fn new(topics: Topics, reach: usize) -> Self {
        let names = (topics.name_weight > 0.0).then(|| Names::new(&topics.labels));
        let reach = if names.is_some() { reach } else { 0 };
        Self { tree: LabelTree::new(&topics.labels), reach, ratio: 1.0, names, topics }
    }

    /// A bag reads a whole document, but a long one repeats every name, so only its start is searched for them. Its
    /// levels are trained apart, and the upper ones, with more documents to a label, are surer.
    pub fn for_bag(topics: Topics) -> Self {
        Self { ratio: 0.5, ..Self::new(topics, 512) }
    }

    /// As much of a text as [`PathScorer::score_paths`] reads.
    fn opening<'a>(&self, text: &'a str) -> &'a str {
        first_words(text, self.reach)
    }

    /// Turns a document's `logits` into its nodes' log-probabilities, and returns its paths' scores.
    pub fn score_paths(&self, text: &str, logits: &mut [f32]) -> Vec<f32> {
        let mut scores = self.tree.score_paths(logits, self.ratio);
        if let Some(names) = &self.names {
            names.credit(self.opening(text), self.topics.name_weight as f32, &mut scores);
        }
        scores
    }
}

/// What scoring a model's answers needs: each document's opening, and its label for each of the model's levels.
pub struct Gold {
    examples: Vec<(String, Vec<String>)>,
    ids: Vec<Id>,
    corrected: u64,
}

impl Gold {
    pub fn new(examples: &[Example], scorer: &PathScorer) -> Self {
        let kept = |example: &Example| (scorer.opening(&example.text).to_owned(), example.path.clone());
        let corrected = examples.iter().filter(|example| example.is_corrected).count() as u64;
        Self { examples: examples.iter().map(kept).collect(), ids: ids(examples), corrected }
    }

    /// The labels' characters, for a fingerprint.
    pub fn label_characters(&self) -> impl Iterator<Item = u32> {
        self.examples.iter().flat_map(|(_, path)| path).flat_map(|name| name.chars().map(u32::from))
    }

    /// The scores, and for each document the index of the path that was chosen. `predict` passes the documents' logits
    /// to its argument, in order, some documents at a time.
    pub fn evaluate(
        &self,
        scorer: &PathScorer,
        predict: impl FnOnce(&mut dyn FnMut(&mut [f32])) -> Result<()>,
    ) -> Result<(Evaluation, Vec<usize>)> {
        let (tree, labels) = (&scorer.tree, &scorer.topics.labels);
        let (mut chosen, mut loss, mut targets) = (Vec::new(), 0.0, 0u64);
        predict(&mut |logits| {
            for nodes in logits.chunks_mut(tree.outputs()) {
                let (opening, gold) = &self.examples[chosen.len()];
                chosen.push(best_path(&scorer.score_paths(opening, nodes)));
                // A path that the model lacks is a miss, and has no loss.
                for output in labels.paths().binary_search(gold).into_iter().flat_map(|path| tree.outputs_of(path)) {
                    (loss, targets) = (loss - f64::from(nodes[output]), targets + 1);
                }
            }
        })?;
        let level = |(level, name): (usize, &String)| {
            let gold: Vec<_> = self.examples.iter().map(|(_, path)| path[level].as_str()).collect();
            let predicted: Vec<_> = chosen.iter().map(|&path| labels.paths()[path][level].as_str()).collect();
            (name.clone(), score_level(&gold, &predicted, &scorer.topics.trained(level)))
        };
        let scores =
            TopicScores { levels: labels.levels().iter().enumerate().map(level).collect(), ..Default::default() };
        let spans = |path: &[String]| {
            path.iter().zip(0..).map(|(label, start)| Span { label: label.clone(), start, end: start + 1 }).collect()
        };
        let answered = |(document, &path): (usize, &usize)| Answered {
            id: self.ids[document],
            document,
            gold: spans(&self.examples[document].1),
            predicted: spans(&labels.paths()[path]),
        };
        let examples = chosen.iter().enumerate().map(answered).collect();
        let answers =
            Answers { levels: labels.levels().into(), corrected: self.corrected, examples, ..Answers::default() };
        Ok((Evaluation::new(loss / targets.max(1) as f64, Scores::Topics(scores)).with_answers(answers), chosen))
    }
}
