//! From a tag for each word to spans, and back.

use std::mem::take;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{Document, Sentence, Span};
use crate::data::faults::Faults;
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
struct SpanReader {
    pub spans: Vec<Span>,
    words: usize,
    last_is_open: bool,
}

impl SpanReader {
    pub fn push(&mut self, tag: &str, reading: Reading) -> Result<()> {
        let (word, was_open) = (self.words, take(&mut self.last_is_open));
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

/// Gathers the documents of a file that has a word and its tag on each line.
pub(super) struct Sentences<'a> {
    path: &'a Path,
    reading: Reading,
    documents: Vec<Document>,
    sentences: Vec<Sentence>,
    sentence: Sentence,
    reader: SpanReader,
    /// Types without `B-` or `I-` are tags only in a file that has `O` and no prefix at all. Else they are faults.
    bare: Vec<(usize, String)>,
    has_prefix: bool,
    has_outside: bool,
}

/// Whether it could be a type that has no prefix, and is no mistyped tag.
pub(super) fn is_bare_type(text: &str) -> bool {
    let is_like_prefix = text.chars().nth(1).is_none_or(|second| !second.is_alphanumeric());
    text.starts_with(char::is_alphabetic)
        && !is_like_prefix
        && text.chars().all(|it| it.is_alphanumeric() || "-_ ".contains(it))
}

impl<'a> Sentences<'a> {
    pub fn new(path: &'a Path, reading: Reading) -> Self {
        let (documents, sentences, sentence, reader, bare) = Default::default();
        Self { path, reading, documents, sentences, sentence, reader, bare, has_prefix: false, has_outside: false }
    }

    pub fn is_between(&self) -> bool {
        self.sentence.words.is_empty()
    }

    pub fn push(&mut self, word: &str, tag: &str, line: usize) -> Result<()> {
        self.sentence.words.push(word.into());
        self.sentence.lines.push(line);
        if self.reading == Reading::Lenient && !self.has_prefix && is_bare_type(tag) {
            self.bare.extend((self.bare.len() < 100).then(|| (line, tag.into())));
            return self.reader.push(&format!("I-{tag}"), self.reading);
        }
        self.reader.push(tag, self.reading)?;
        *if tag.contains('-') { &mut self.has_prefix } else { &mut self.has_outside } = true;
        Ok(())
    }

    pub fn end(&mut self, sentence: bool, document: bool) {
        if sentence && !self.is_between() {
            let (spans, line) = (take(&mut self.reader).spans, self.sentence.lines[0]);
            self.sentences.push(Sentence { spans, line, ..take(&mut self.sentence) });
        }
        if document && !self.sentences.is_empty() {
            self.documents.push(Document { path: self.path.into(), sentences: take(&mut self.sentences) });
        }
    }

    /// Unless it `keeps_lines`, a sentence lists its words' lines only if they do not follow each other.
    pub fn finish(mut self, keeps_lines: bool) -> Result<Vec<Document>> {
        self.end(true, true);
        let mut faults = Faults::default();
        for (line, tag) in self.bare.iter().filter(|_| self.has_prefix || !self.has_outside) {
            faults.note(split(tag).map(drop).with_context(|| format!("{}, line {line}", self.path.display())))?;
        }
        for Sentence { line, lines, .. } in self.documents.iter_mut().flat_map(|it| &mut it.sentences) {
            if !keeps_lines && lines.last() == Some(&(*line + lines.len() - 1)) {
                *lines = Vec::new();
            }
        }
        faults.finish().map(|()| self.documents)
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
