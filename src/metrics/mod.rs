//! Scores.

pub mod answers;
pub mod bootstrap;
mod counts;
pub mod entities;
pub mod topics;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::display::{grouped, percent, printable};
use crate::settings::Selection;
use answers::Answers;

/// Precision, recall and F1 as fractions, over `support` gold items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    pub support: u64,
}

impl Score {
    /// Below this support one item moves recall by over five points, so tables mark the row.
    pub const FEW: u64 = 20;

    pub fn rests_on_few(&self) -> bool {
        self.support < Self::FEW
    }
}

/// A score for each label, and their averages.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LabelScores {
    pub micro: Score,
    #[serde(rename = "macro")]
    pub macro_: Score,
    pub weighted: Score,
    pub labels: BTreeMap<String, Score>,
    /// The same over words, each of which is right if its tag is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by_word: Option<Box<LabelScores>>,
}

impl LabelScores {
    pub fn averages(&self) -> [(&'static str, &Score); 3] {
        [("micro", &self.micro), ("macro", &self.macro_), ("weighted", &self.weighted)]
    }
}

/// How well masked tokens are predicted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MaskedScores {
    pub top1: f64,
    pub top5: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Scores {
    Masked(MaskedScores),
    Entities(LabelScores),
    Topics(topics::TopicScores),
}

/// A model's result on held-out data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// Mean cross-entropy of a target.
    pub loss: f64,
    #[serde(flatten)]
    pub scores: Scores,
    /// How many of the scored examples have a copy in the training data.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub also_in_train: u64,
    /// How many of them have labels that a correction changed.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub corrected: u64,
    /// A run keeps those of its best model in a file of their own.
    #[serde(skip)]
    pub(crate) answers: Option<Arc<Answers>>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Evaluation {
    pub fn new(loss: f64, scores: Scores) -> Self {
        Self { loss, scores, also_in_train: 0, corrected: 0, answers: None }
    }

    pub(crate) fn with_answers(self, answers: Answers) -> Self {
        Self { corrected: answers.corrected, answers: Some(answers.into()), ..self }
    }

    pub(crate) fn with_also_in_train(mut self, count: u64) -> Self {
        self.answers.iter_mut().for_each(|answers| Arc::make_mut(answers).also_in_train = count);
        Self { also_in_train: count, ..self }
    }

    /// In one line.
    pub fn headline(&self) -> String {
        let scores = match &self.scores {
            Scores::Masked(scores) => format!("top-1 {}%  top-5 {}%", percent(scores.top1), percent(scores.top5)),
            Scores::Entities(scores) => format!("micro-F1 {}", percent(scores.micro.f1)),
            Scores::Topics(scores) => {
                let level = |(name, level): &(String, topics::LevelScores)| {
                    format!("{} {}", printable(name), percent(level.micro.f1))
                };
                format!("micro-F1 {}", scores.levels.iter().map(level).collect::<Vec<_>>().join(", "))
            }
        };
        let remarks = [(self.also_in_train, "also in train"), (self.corrected, "corrected")];
        let remarks =
            remarks.into_iter().filter(|it| it.0 > 0).map(|(count, what)| format!("  ({} {what})", grouped(count)));
        format!("loss {:.4}  {scores}{}", self.loss, String::from_iter(remarks))
    }

    /// The figure that models are chosen by; higher is better.
    pub fn merit(&self, select: Selection) -> f64 {
        match &self.scores {
            _ if select == Selection::Loss => -self.loss,
            Scores::Masked(_) => -self.loss,
            Scores::Entities(scores) => scores.micro.f1,
            Scores::Topics(scores) => {
                scores.levels.iter().map(|(_, level)| level.micro.f1).sum::<f64>() / scores.levels.len() as f64
            }
        }
    }
}
