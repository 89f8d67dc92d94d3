//! Finds the entities in sentences of any length.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use anyhow::{Result, bail};

use super::{framed, in_batches, log_softmax};
use crate::data::entities::{self, Reading, Span};
use crate::model::{Config, Head, Model};
use crate::ops::Batch;
use crate::ops::random::Key;
use crate::text::{Alignment, Progress, SpecialIds, Tokenizer};

/// Punctuation rarer than one word in this many has taught a tagger nothing.
const RARE_MARK: usize = 2000;

fn is_mark(word: &str) -> bool {
    !word.chars().any(char::is_alphanumeric)
}

/// The punctuation that is common among `words`. A data set that has lost its commas and brackets
/// makes a tagger that stumbles on them, so only these marks are shown to it.
pub fn common_marks<'a>(words: impl Iterator<Item = &'a str>) -> Vec<String> {
    let (mut counts, mut total) = (BTreeMap::new(), 0);
    for word in words {
        total += 1;
        if is_mark(word) {
            *counts.entry(word).or_insert(0) += 1;
        }
    }
    counts.into_iter().filter(|&(_, count)| count * RARE_MARK >= total).map(|(mark, _)| mark.to_owned()).collect()
}

/// A sentence as a tagger sees it.
pub struct Shown {
    /// Which of the sentence's words are shown.
    pub words: Vec<usize>,
    pub alignment: Alignment,
}

/// Tokenizes sentences, leaving out punctuation that is not among `marks`.
pub fn show<S: AsRef<str>>(tokenizer: &Tokenizer, marks: Option<&[String]>, sentences: &[&[S]]) -> Result<Vec<Shown>> {
    let marks: Option<HashSet<&str>> = marks.map(|marks| marks.iter().map(String::as_str).collect());
    let is_shown = |word: &str| !is_mark(word) || marks.as_ref().is_none_or(|marks| marks.contains(word));
    let (indices, words): (Vec<Vec<usize>>, Vec<Vec<&str>>) = sentences
        .iter()
        .map(|words| words.iter().map(AsRef::as_ref).enumerate().filter(|(_, word)| is_shown(word)).unzip())
        .unzip();
    let alignments = tokenizer.align(&words.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
    Ok(indices.into_iter().zip(alignments).map(|(words, alignment)| Shown { words, alignment }).collect())
}

/// Tokens that fit the model, and the words among them that it answers for.
#[derive(Debug, PartialEq)]
pub struct Window {
    pub tokens: Range<usize>,
    pub words: Range<usize>,
}

/// Covers words that start at tokens `starts`, of `length` in all, each word once. In a sentence longer
/// than `room`, a window reaches past its own words to give them context on both sides.
pub fn windows(starts: &[usize], length: usize, room: usize) -> Vec<Window> {
    let (mut windows, mut first) = (Vec::new(), 0);
    while first < starts.len() {
        let wanted = starts[first].saturating_sub(room / 4).min(length.saturating_sub(room));
        let start = starts[starts.partition_point(|&start| start < wanted).min(first)];
        let end = length.min(start + room);
        let answered = if end == length { end } else { end - room / 4 };
        let last = starts.partition_point(|&start| start < answered).max(first + 1);
        windows.push(Window { tokens: start..end, words: first..last });
        first = last;
    }
    windows
}

impl Shown {
    /// The first token of each word.
    fn starts(&self) -> Vec<usize> {
        (0..self.words.len()).map(|word| self.alignment.tokens_of(word).start).collect()
    }

    /// For a model that reads sequences of `longest` tokens, the start and end tokens among them.
    pub fn windows(&self, longest: usize) -> Vec<Window> {
        windows(&self.starts(), self.alignment.ids().len(), longest - 2)
    }

    /// Adds a window to a batch; `reads` gives tokens of the sentence, each with its target.
    pub fn push(
        &self,
        window: &Window,
        (special, key): (SpecialIds, Key),
        reads: impl Iterator<Item = (usize, u32)>,
        batch: &mut Batch,
    ) {
        let reads = reads.filter(|(token, _)| window.tokens.contains(token));
        let ids = framed(&self.alignment.ids()[window.tokens.clone()], special);
        batch.push(&ids, key, reads.map(|(token, target)| (token - window.tokens.start + 1, target)));
    }
}

/// The tags that a model chooses from.
pub fn tags(config: &Config) -> Result<&[String]> {
    match &config.head {
        Head::Tags(tags) => Ok(tags),
        Head::MaskedLm => bail!("this model does not tag entities; fine-tune it with `nomolab train ner`"),
    }
}

/// An entity, with the mean probability of its words' tags.
pub struct Found {
    pub span: Span,
    pub score: f32,
}

/// Gives `each` every sentence's index, the log-probabilities of its shown words' tags, and its entities.
/// A word's tag is its first token's.
pub fn tag(
    model: &mut Model,
    special: SpecialIds,
    sentences: &[Shown],
    progress: Progress,
    mut each: impl FnMut(usize, &[f32], Vec<Found>),
) -> Result<()> {
    let tags = tags(&model.config)?.to_vec();
    let longest = model.config.window();
    let windows: Vec<(&Shown, Window)> = sentences
        .iter()
        .flat_map(|sentence| sentence.windows(longest).into_iter().map(move |window| (sentence, window)))
        .collect();
    let push = |index: usize, batch: &mut Batch| {
        let (sentence, window) = &windows[index];
        let reads = window.words.clone().map(|word| (sentence.alignment.tokens_of(word).start, 0));
        sentence.push(window, (special, Key::default()), reads, batch);
    };

    let (mut waiting, mut next) = (Vec::new(), 0);
    let mut finish_sentences = |waiting: &mut Vec<f32>| {
        let mut used = 0;
        while let Some(scores) =
            sentences.get(next).and_then(|shown| waiting[used..].get(..shown.words.len() * tags.len()))
        {
            each(next, scores, decode(scores, &tags, &sentences[next].words)?);
            (used, next) = (used + scores.len(), next + 1);
        }
        waiting.drain(..used);
        Ok(())
    };
    in_batches(windows.len(), progress, push, |batch| {
        let mut logits = model.network.logits(batch)?;
        logits.chunks_mut(tags.len()).for_each(log_softmax);
        waiting.append(&mut logits);
        finish_sentences(&mut waiting)
    })?;
    // Sentences that show no word come to no batch.
    finish_sentences(&mut waiting)
}

fn decode(scores: &[f32], tags: &[String], words: &[usize]) -> Result<Vec<Found>> {
    let best = |row: &[f32]| row.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
    let (chosen, likelihoods): (Vec<&str>, Vec<f32>) =
        scores.chunks(tags.len()).map(best).map(|(tag, score)| (tags[tag].as_str(), score.exp())).unzip();
    let found = |Span { label, start, end }| Found {
        score: likelihoods[start..end].iter().sum::<f32>() / (end - start) as f32,
        span: Span { label, start: words[start], end: words[end - 1] + 1 },
    };
    Ok(entities::spans(&chosen, Reading::Lenient)?.into_iter().map(found).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn windows_answer_for_every_word_once(
            lengths in prop::collection::vec(prop_oneof![9 => 1..5usize, 1 => 1..90usize], 0..120),
            room in 1..70usize,
        ) {
            let starts: Vec<usize> = lengths.iter().scan(0, |at, length| Some(std::mem::replace(at, *at + length))).collect();
            let length: usize = lengths.iter().sum();
            let windows = windows(&starts, length, room);
            prop_assert!(windows.iter().flat_map(|window| window.words.clone()).eq(0..starts.len()));
            for window in &windows {
                prop_assert!(window.tokens.len() <= room && window.tokens.end <= length);
                prop_assert!(window.words.clone().all(|word| window.tokens.contains(&starts[word])));
            }
            prop_assert!(length > room || windows.len() <= 1);
        }
    }

    #[test]
    fn an_entity_spans_the_marks_that_were_left_out_of_it() {
        let tags = ["O", "B-ORG", "I-ORG"].map(String::from);
        let scores = [[0.0, -9.0, -9.0], [-9.0, -9.0, 0.0], [-9.0, -9.0, 0.5f32.ln()]].concat();
        let found = decode(&scores, &tags, &[0, 2, 4]).unwrap();
        assert_eq!((&found[0].span, found[0].score), (&Span { label: "ORG".into(), start: 2, end: 5 }, 0.75));
    }
}
