//! The topics of raw text.

use anyhow::Result;
use serde::Serialize;

use crate::task::topics::{Classifier, ranking};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Topic {
    pub label: String,
    /// Its probability among its level's labels.
    pub score: f32,
}

/// Each level's name and its likeliest labels, best first. The first labels make a path that exists.
/// A blank text has none.
pub type Classification = Vec<(String, Vec<Topic>)>;

pub fn classify(classifier: &mut Classifier, texts: &[&str], top: usize) -> Result<Vec<Classification>> {
    let mut answers = Vec::new();
    classifier.classify(texts, |judge, scores| {
        let top = if texts[answers.len()].trim().is_empty() { 0 } else { top };
        let labels = &judge.topics.labels;
        let best = |(level, name): (usize, &String)| {
            let best = ranking(labels, level, &scores).into_iter().take(top);
            (name.clone(), best.map(|(label, score)| Topic { label: label.into(), score }).collect())
        };
        answers.push(labels.levels().iter().enumerate().map(best).collect());
    })?;
    Ok(answers)
}
