//! What a run's best model gets wrong on its dev data, or where two disagree.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::ner::PlacedSentence;
use crate::data::entities::{Sentence, Span, line_of};
use crate::data::recorded::RecordedSplits;
use crate::data::splits::Split;
use crate::data::topics::{Example, Frequency};
use crate::metrics::answers::{Answered, Answers};
use crate::model::Head;

/// Words kept on each side of an entity, and from the start of a document.
const CONTEXT: usize = 8;
const OPENING: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Fault {
    Missed,
    Spurious,
    #[strum(to_string = "wrong type")]
    WrongType,
    #[strum(to_string = "wrong boundary")]
    WrongBoundary,
    #[strum(to_string = "wrong topic")]
    WrongTopic,
}

/// A label, and the words of the mistake's context that have it. A topic has no words.
#[derive(Clone, Debug, PartialEq)]
pub struct Marked {
    pub label: String,
    pub words: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mistake {
    pub fault: Fault,
    pub context: Vec<String>,
    pub gold: Option<Marked>,
    pub predicted: Option<Marked>,
    /// Its file and line.
    pub origin: String,
    /// The words of its sentence that either side marks.
    words: Range<usize>,
    /// Where the two sides are two models: the labels that the data has there.
    pub labels: Option<String>,
}

/// The answers at one level of topics, or for all entities.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Review {
    pub name: String,
    /// How many answers were right, by label.
    pub right: BTreeMap<String, u64>,
    pub mistakes: Vec<Mistake>,
    /// For topics, the training documents of each label.
    pub(super) trained: BTreeMap<String, u64>,
}

impl Review {
    pub fn frequency(&self, label: &str) -> Frequency {
        Frequency::of(self.trained.get(label).copied().unwrap_or(0))
    }

    /// A document's label at one level, and the one that was chosen.
    pub fn add_document(&mut self, example: &Example, gold: &str, predicted: &str) {
        if gold == predicted {
            return *self.right.entry(gold.into()).or_default() += 1;
        }
        let [gold, predicted] = [gold, predicted].map(|label| Some(Marked { label: label.into(), words: 0..0 }));
        let context = example.text.split_whitespace().take(OPENING).map(String::from).collect();
        let origin = format!("{}:{}", file_name(&example.origin.file), example.origin.number());
        self.mistakes.push(Mistake {
            fault: Fault::WrongTopic,
            context,
            gold,
            predicted,
            origin,
            words: 0..0,
            labels: None,
        });
    }

    /// Each gold entity is paired with every predicted one that it overlaps.
    pub fn add_sentence(&mut self, sentence: &Sentence, found: &[Span], file: &Path) {
        let overlap = |one: &Span, other: &Span| one.start < other.end && other.start < one.end;
        let mut pairs = Vec::new();
        for gold in &sentence.spans {
            let before = pairs.len();
            pairs.extend(found.iter().filter(|span| overlap(gold, span)).map(|span| (Some(gold), Some(span))));
            pairs.extend((pairs.len() == before).then_some((Some(gold), None)));
        }
        let is_spurious = |span: &&Span| !sentence.spans.iter().any(|gold| overlap(gold, span));
        for pair in pairs.into_iter().chain(found.iter().filter(is_spurious).map(|span| (None, Some(span)))) {
            let fault = match pair {
                (Some(gold), Some(span)) if gold == span => {
                    *self.right.entry(gold.label.clone()).or_default() += 1;
                    continue;
                }
                (Some(gold), Some(span)) if gold.label == span.label => Fault::WrongBoundary,
                (Some(_), Some(_)) => Fault::WrongType,
                (Some(_), None) => Fault::Missed,
                (None, _) => Fault::Spurious,
            };
            let spans = || pair.0.into_iter().chain(pair.1);
            let first = spans().map(|span| span.start).min().unwrap_or(0);
            let start = first.saturating_sub(CONTEXT);
            let last = spans().map(|span| span.end).max().unwrap_or(0);
            let end = sentence.words.len().min(last + CONTEXT);
            let mark = |span: &Span| Marked { label: span.label.clone(), words: span.start - start..span.end - start };
            let context = sentence.words[start..end].to_vec();
            let origin = format!("{}:{}", file_name(file), line_of(file, sentence, first));
            self.mistakes.push(Mistake {
                fault,
                context,
                gold: pair.0.map(mark),
                predicted: pair.1.map(mark),
                origin,
                words: first..last,
                labels: None,
            });
        }
    }
}

/// A review for each level of a run's dev examples, `places` among them: of its `answers` against their labels, or
/// against those of a `rival`. Then the run's own stand in the place of the labels.
pub fn reviews(
    head: &Head,
    recorded: &RecordedSplits,
    places: &[usize],
    answers: &Answers,
    rival: Option<&Answers>,
) -> Result<Vec<Review>> {
    let sides = |index: usize| {
        let Answered { gold, predicted, .. } = &answers.examples[index];
        rival.map_or((gold, predicted, None), |rival| (predicted, &rival.examples[index].predicted, Some(gold)))
    };
    let Head::Topics(topics) = head else {
        let (dev, mut review) = (recorded.held_out::<PlacedSentence>(Split::Dev)?, Review::default());
        for (index, PlacedSentence { file, sentence, .. }) in
            places.iter().filter_map(|&place| dev.get(place)).enumerate()
        {
            let ((first, second, gold), before) = (sides(index), review.mistakes.len());
            review.add_sentence(&Sentence { spans: first.clone(), ..sentence.clone() }, second, file);
            for mistake in &mut review.mistakes[before..] {
                let touches = |span: &&Span| span.start < mistake.words.end && mistake.words.start < span.end;
                let spelt = |span: &Span| format!("{} {}", span.label, sentence.words[span.start..span.end].join(" "));
                mistake.labels = gold.map(|gold| gold.iter().filter(touches).map(spelt).join("; "));
            }
        }
        return Ok(vec![review]);
    };
    let dev = recorded.held_out::<Example>(Split::Dev)?;
    let of_level = |(level, name): (usize, &String)| {
        let mut review = Review { name: name.clone(), trained: topics.trained(level), ..Review::default() };
        let theirs = rival.unwrap_or(answers).levels.iter().position(|other| other == name)?;
        for (index, example) in places.iter().filter_map(|&place| dev.get(place)).enumerate() {
            let ((first, second, gold), before) = (sides(index), review.mistakes.len());
            review.add_document(example, &first[level].label, &second[theirs].label);
            review.mistakes[before..].iter_mut().for_each(|it| it.labels = gold.map(|gold| gold[level].label.clone()));
        }
        Some(review)
    };
    Ok(answers.levels.iter().enumerate().filter_map(of_level).collect())
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_mistake_is_told_apart() {
        let span = |label: &str, start, end| Span { label: label.into(), start, end };
        let spans = vec![span("ORG", 0, 1), span("ORG", 1, 3), span("GPE", 4, 5), span("GPE", 12, 13)];
        let found = [span("ORG", 0, 1), span("ORG", 2, 3), span("ORG", 4, 5), span("LAW", 7, 8)];
        let (words, mut review) = ((0..30).map(|word| word.to_string()).collect(), Review::default());
        review.add_sentence(&Sentence { words, spans, line: 100, ..Sentence::default() }, &found, "dev".as_ref());
        let faults: Vec<_> = review.mistakes.iter().map(|mistake| mistake.fault).collect();
        assert_eq!(faults, [Fault::WrongBoundary, Fault::WrongType, Fault::Missed, Fault::Spurious]);
        let Mistake { context, gold, origin, .. } = &review.mistakes[2];
        assert_eq!((&context[gold.clone().unwrap().words], origin.as_str()), (&["12".to_owned()][..], "dev:112"));
        assert_eq!(review.right, [("ORG".into(), 1)].into());
    }
}
