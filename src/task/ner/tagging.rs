//! Finds the entities in sentences of any length.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Result, bail};

use super::brackets::Brackets;
use super::decoding::Decoder;
use super::recasing::recase;
use crate::data::entities::{self, Reading, Span};
use crate::model::{Config, Head, Model, Network};
use crate::ops::Batch;
use crate::settings::Decoding;
use crate::task::batches::{framed, in_batches, log_softmax};
use crate::text::{Alignment, Progress, SpecialIds, Tokenizer};
use crate::train::Draw;

pub(super) fn is_mark(word: &str) -> bool {
    !word.chars().any(char::is_alphanumeric)
}

/// A sentence as a tagger sees it.
pub struct Tokenized {
    /// Which of the sentence's words are shown.
    pub words: Vec<usize>,
    pub alignment: Alignment,
    brackets: Brackets,
    /// How many words the sentence has, shown or not.
    pub length: usize,
    /// The tokens next to it in its document, as many as may be shown.
    before: Vec<u32>,
    after: Vec<u32>,
    /// The most tokens between a sequence's start and end tokens.
    room: usize,
}

/// Tokenizes the sentences of each document for a tagger. One of format 1 is shown only the marks that it lists.
pub fn tokenize<S: AsRef<str>>(
    tokenizer: &Tokenizer,
    config: &Config,
    documents: &[Vec<&[S]>],
) -> Result<Vec<Tokenized>> {
    let marks: Option<HashSet<&str>> =
        config.nomolab.marks.as_ref().map(|marks| marks.iter().map(String::as_str).collect());
    let is_shown = |word: &str| !is_mark(word) || marks.as_ref().is_none_or(|marks| marks.contains(word));
    let (indices, mut words): (Vec<Vec<usize>>, Vec<Vec<Cow<str>>>) = documents
        .iter()
        .flatten()
        .map(|words| {
            words.iter().map(|word| Cow::from(word.as_ref())).enumerate().filter(|(_, word)| is_shown(word)).unzip()
        })
        .unzip();
    if config.nomolab.recases {
        recase(tokenizer, &mut words)?;
    }
    let mut sentences = indices.into_iter().zip(tokenizer.align(&words.iter().map(Vec::as_slice).collect::<Vec<_>>())?);

    let (room, context, mut tokenized) = (config.window() - 2, config.nomolab.context.unwrap_or(0), Vec::new());
    for whole in documents {
        let document: Vec<_> = sentences.by_ref().take(whole.len()).collect();
        let (ids, mut start) = (Vec::from_iter(document.iter().flat_map(|sentence| sentence.1.ids()).copied()), 0);
        for ((words, alignment), all) in document.into_iter().zip(whole) {
            let end = start + alignment.ids().len();
            let reach = context.min(room.saturating_sub(end - start) / 2);
            let (before, after) =
                (ids[start.saturating_sub(reach)..start].to_vec(), ids[end..ids.len().min(end + reach)].to_vec());
            let (brackets, length) = (Brackets::of(all), all.len());
            tokenized.push(Tokenized { words, alignment, brackets, length, before, after, room });
            start = end;
        }
    }
    Ok(tokenized)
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

/// Every window of the sentences, each with its sentence's index.
pub fn windows_of(sentences: &[Tokenized]) -> Vec<(usize, Window)> {
    let of_one = |(index, Tokenized { words, alignment, room, .. }): (usize, &Tokenized)| {
        let starts = Vec::from_iter((0..words.len()).map(|word| alignment.tokens_of(word).start));
        windows(&starts, alignment.ids().len(), *room).into_iter().map(move |window| (index, window))
    };
    sentences.iter().enumerate().flat_map(of_one).collect()
}

impl Tokenized {
    /// Adds tokens of the sentence to a batch, between its neighbours', each with its target if it is read. A token is
    /// masked at the rate `mask_rate`.
    pub fn push(
        &self,
        tokens: &[(u32, Option<u32>)],
        (special, draw, mask_rate): (SpecialIds, Draw, f64),
        batch: &mut Batch,
    ) {
        let (before, after) = (self.before.iter().copied(), self.after.iter().copied());
        let mut ids = Vec::from_iter(before.chain(tokens.iter().map(|token| token.0)).chain(after).take(self.room));
        let masked = ids.iter_mut().zip(0..).filter(|&(_, place)| draw.mask.with(place).uniform() < mask_rate);
        masked.for_each(|(id, _)| *id = special.mask);
        let reads =
            (1 + self.before.len()..=ids.len()).zip(tokens).filter_map(|(place, token)| Some((place, token.1?)));
        batch.push(&framed(&ids, special), draw.dropout, reads);
    }

    /// A window's tokens, none of which is read yet.
    pub fn tokens(&self, window: &Window) -> Vec<(u32, Option<u32>)> {
        self.alignment.ids()[window.tokens.clone()].iter().map(|&id| (id, None)).collect()
    }
}

/// The tags that a model chooses from.
pub fn tags(config: &Config) -> Result<&[String]> {
    config.check_encoder()?;
    match &config.head {
        Head::Tags(tags) => Ok(tags),
        _ => bail!("this model does not tag entities; fine-tune it with `nomolab train ner`"),
    }
}

/// An entity, with the mean probability of its words' tags.
pub struct ScoredSpan {
    pub span: Span,
    pub score: f32,
}

/// Gives `each` every sentence's index, the log-probabilities of its shown words' tags, and its entities.
/// A word's tag is its first token's.
pub fn tag(
    model: &mut Model,
    special: SpecialIds,
    sentences: &[Tokenized],
    progress: Progress,
    mut each: impl FnMut(usize, &[f32], Vec<ScoredSpan>),
) -> Result<()> {
    let tags = tags(&model.config)?.to_vec();
    let decoder = Decoder::new(&tags, model.config.nomolab.decoding.unwrap_or(Decoding::Greedy));
    let windows = windows_of(sentences);
    let push = |index: usize, batch: &mut Batch| {
        let (sentence, window) = (&sentences[windows[index].0], &windows[index].1);
        let mut tokens = sentence.tokens(window);
        for word in window.words.clone() {
            tokens[sentence.alignment.tokens_of(word).start - window.tokens.start].1 = Some(0);
        }
        sentence.push(&tokens, (special, Draw::default(), 0.0), batch);
    };

    let (mut waiting, mut next) = (Vec::new(), 0);
    let mut finish_sentences = |waiting: &mut Vec<f32>| {
        let mut used = 0;
        while let Some(scores) =
            sentences.get(next).and_then(|tokenized| waiting[used..].get(..tokenized.words.len() * tags.len()))
        {
            let found = entities(scores, &decoder.decode(scores), &tags, &sentences[next].words)?;
            each(next, scores, balanced(found, &sentences[next]));
            (used, next) = (used + scores.len(), next + 1);
        }
        waiting.drain(..used);
        Ok(())
    };
    in_batches((model, Network::logits), windows.len(), progress, push, |mut logits| {
        logits.chunks_mut(tags.len()).for_each(log_softmax);
        waiting.append(&mut logits);
        finish_sentences(&mut waiting)
    })?;
    // Sentences that show no word come to no batch.
    finish_sentences(&mut waiting)
}

/// The entities that the `chosen` tags make, among the sentence's own words.
fn entities(scores: &[f32], chosen: &[Option<usize>], tags: &[String], words: &[usize]) -> Result<Vec<ScoredSpan>> {
    let read = |(row, tag): (&[f32], &Option<usize>)| tag.map_or(("O", 0.0), |tag| (&*tags[tag], row[tag].exp()));
    let (chosen, likelihoods): (Vec<&str>, Vec<f32>) = scores.chunks(tags.len()).zip(chosen).map(read).unzip();
    let found = |Span { label, start, end }| ScoredSpan {
        score: likelihoods[start..end].iter().sum::<f32>() / (end - start) as f32,
        span: Span { label, start: words[start], end: words[end - 1] + 1 },
    };
    Ok(entities::spans(&chosen, Reading::Lenient)?.into_iter().map(found).collect())
}

fn balanced(mut found: Vec<ScoredSpan>, sentence: &Tokenized) -> Vec<ScoredSpan> {
    let mut free = 0;
    for index in 0..found.len() {
        let next = found.get(index + 1).map_or(sentence.length, |next| next.span.start);
        let Span { start, end, .. } = &mut found[index].span;
        Range { start: *start, end: *end } = sentence.brackets.balance(*start..*end, free..next);
        free = *end;
    }
    found.retain(|found| found.span.start < found.span.end);
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::data::fixtures::seeded(256))]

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
        let found = entities(&scores, &[0, 2, 2].map(Some), &tags, &[0, 2, 4]).unwrap();
        assert_eq!((&found[0].span, found[0].score), (&Span { label: "ORG".into(), start: 2, end: 5 }, 0.75));
    }
}
