//! The topics of raw text.

use anyhow::Result;
use serde::Serialize;

use crate::model::Model;
use crate::task::topics::{Classifier, ranking};
use crate::text::Tokenizer;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Topic {
    pub label: String,
    /// Its probability among its level's labels.
    pub score: f32,
}

/// Each level's name and its likeliest labels, best first. The first labels make a path that exists.
pub type Classification = Vec<(String, Vec<Topic>)>;

pub fn classify(model: &mut Model, tokenizer: &Tokenizer, texts: &[&str], top: usize) -> Result<Vec<Classification>> {
    classify_with(&Classifier::new(&model.config, tokenizer)?, model, tokenizer, texts, top)
}

/// For many calls to one model: a classifier indexes its labels' names when it is made.
pub fn classify_with(
    classifier: &Classifier,
    model: &mut Model,
    tokenizer: &Tokenizer,
    texts: &[&str],
    top: usize,
) -> Result<Vec<Classification>> {
    let (labels, mut answers) = (&classifier.topics.labels, Vec::new());
    classifier.classify(model, &classifier.open(tokenizer, texts)?, &|_, _| Ok(()), |_, _, scores| {
        let best = |level| {
            ranking(labels, level, scores)
                .into_iter()
                .take(top)
                .map(|(label, score)| Topic { label: label.into(), score })
        };
        answers.push(
            labels.levels().iter().enumerate().map(|(level, name)| (name.clone(), best(level).collect())).collect(),
        );
    })?;
    Ok(answers)
}
