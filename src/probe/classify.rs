//! The topics of raw text.

use anyhow::Result;
use serde::Serialize;

use crate::task::topics::Classifier;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Topic {
    pub label: String,
    /// Its probability.
    pub score: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Classification {
    /// Each level's name and its likeliest labels, best first. The first labels make a path that exists.
    /// A blank text has none.
    #[serde(serialize_with = "as_object")]
    pub levels: Vec<(String, Vec<Topic>)>,
    /// The characters of the text, and how many of them the model read, from the start.
    pub characters: usize,
    pub characters_read: usize,
}

fn as_object<S: serde::Serializer>(levels: &[(String, Vec<Topic>)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(levels.iter().map(|(name, topics)| (name, topics)))
}

impl Classification {
    /// Says how much was read, if not all.
    pub fn caveat(&self) -> Option<String> {
        let (read, all) = (self.characters_read, self.characters);
        (read < all).then(|| format!("read the first {read} of {all} characters ({}%)", 100 * read / all))
    }
}

pub fn classify(classifier: &mut Classifier, texts: &[&str], top: usize) -> Result<Vec<Classification>> {
    let (names, mut answers) = (classifier.judge.topics.labels.levels().to_vec(), Vec::new());
    let reaches = texts.iter().map(|text| classifier.reach(text)).collect::<Result<Vec<_>>>()?;
    classifier.rank(texts, |rankings| {
        let (text, characters_read) = (texts[answers.len()], reaches[answers.len()]);
        let top = if text.trim().is_empty() { 0 } else { top };
        let best = |ranking: Vec<(&str, f32)>| {
            ranking.into_iter().take(top).map(|(label, score)| Topic { label: label.into(), score }).collect()
        };
        let levels = names.iter().cloned().zip(rankings.into_iter().map(best)).collect();
        answers.push(Classification { levels, characters: text.chars().count(), characters_read });
    })?;
    Ok(answers)
}
