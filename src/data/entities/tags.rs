//! From a tag for each word to spans, and back.

use anyhow::{Context, Result, bail};

use super::Span;
use crate::data::source::excerpt;

/// What to make of an `I-` tag that continues no entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reading {
    /// It starts one, as in conlleval and seqeval's default. Reads IOB1, IOB2, IOBES and BILUO.
    #[default]
    Lenient,
    /// It is no entity, as in seqeval's strict IOB2.
    Strict,
}

/// A word's place in its entity.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Begin,
    Inside,
    End,
    Single,
}

/// The place and label in a tag, or nothing for `O`. A Greek keyboard's Ο, Β, Ι and Ε count as the Latin letters.
fn split(tag: &str) -> Result<Option<(Place, &str)>> {
    let (place, label) = match tag.split_once('-').filter(|(_, label)| !label.is_empty()) {
        None if matches!(tag, "O" | "\u{39f}") => return Ok(None),
        Some(("B" | "\u{392}", label)) => (Place::Begin, label),
        Some(("I" | "\u{399}", label)) => (Place::Inside, label),
        Some(("E" | "\u{395}" | "L", label)) => (Place::End, label),
        Some(("S" | "U", label)) => (Place::Single, label),
        _ => bail!("{:?} is not a tag; write O, or B- or I- and a type, as in B-ORG", excerpt(tag)),
    };
    Ok(Some((place, label)))
}

pub fn is_tag(text: &str) -> bool {
    split(text).is_ok()
}

/// Gathers one sentence's spans, a tag at a time.
#[derive(Default)]
pub(super) struct SpanReader {
    pub spans: Vec<Span>,
    words: usize,
    last_is_open: bool,
}

impl SpanReader {
    pub fn push(&mut self, tag: &str, reading: Reading) -> Result<()> {
        let (word, was_open) = (self.words, std::mem::take(&mut self.last_is_open));
        self.words += 1;
        let Some((place, label)) = split(tag)? else { return Ok(()) };
        if reading == Reading::Strict && matches!(place, Place::End | Place::Single) {
            bail!("{tag:?} is not an IOB2 tag; leave out --strict to read IOBES or BILUO");
        }
        let continues = was_open && matches!(place, Place::Inside | Place::End);
        match self.spans.last_mut() {
            Some(last) if continues && last.label == label => last.end = word + 1,
            _ if reading == Reading::Strict && place == Place::Inside => return Ok(()),
            _ => self.spans.push(Span { label: label.to_owned(), start: word, end: word + 1 }),
        }
        self.last_is_open = matches!(place, Place::Begin | Place::Inside);
        Ok(())
    }
}

/// The entities that one sentence's tags mark.
pub fn spans(tags: &[impl AsRef<str>], reading: Reading) -> Result<Vec<Span>> {
    let mut reader = SpanReader::default();
    for (index, tag) in tags.iter().enumerate() {
        reader.push(tag.as_ref(), reading).with_context(|| format!("word {}", index + 1))?;
    }
    Ok(reader.spans)
}

/// A way of writing entities as tags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Scheme {
    Iob1,
    #[default]
    Iob2,
    Iobes,
    Biluo,
}

impl Scheme {
    /// The tag of each of a sentence's words.
    pub fn tags(self, spans: &[Span], words: usize) -> Vec<String> {
        let mut tags = vec!["O".to_owned(); words];
        for (index, span) in spans.iter().enumerate() {
            let follows_its_like =
                spans[..index].last().is_some_and(|last| last.end == span.start && last.label == span.label);
            let [single, first, last] = match self {
                Self::Iob1 if !follows_its_like => ['I', 'I', 'I'],
                Self::Iob1 | Self::Iob2 => ['B', 'B', 'I'],
                Self::Iobes => ['S', 'B', 'E'],
                Self::Biluo => ['U', 'B', 'L'],
            };
            for (word, tag) in tags.iter_mut().enumerate().take(span.end).skip(span.start) {
                let place = match (word == span.start, word + 1 == span.end) {
                    (true, true) => single,
                    (true, false) => first,
                    (false, true) => last,
                    (false, false) => 'I',
                };
                *tag = format!("{place}-{}", span.label);
            }
        }
        tags
    }
}
