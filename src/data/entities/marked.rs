//! Raw text with entities at character offsets, and the way from it to words and back.

use std::ops::Range;
use std::path::PathBuf;

use unicode_normalization::char::is_combining_mark;

use super::{Document, Sentence, Span};

use crate::data::source::excerpt;

use crate::greek::segment;

/// An entity over some bytes of a text, with no white space at either end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub bytes: Range<usize>,
    pub label: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MarkedText {
    pub path: PathBuf,
    /// The line or record that holds the text, or on which it starts.
    pub line: usize,
    pub text: String,
    /// In any order. They may overlap.
    pub marks: Vec<Mark>,
}

impl MarkedText {
    /// Words with spaces between them, and a paragraph for each sentence.
    pub fn from_words(document: &Document) -> Self {
        let (mut text, mut marks) = (String::new(), Vec::new());
        for sentence in &document.sentences {
            let mut words = Vec::new();
            for (index, word) in sentence.words.iter().enumerate() {
                let gap = if index == 0 { "\n\n" } else { " " };
                text += if text.is_empty() { "" } else { gap };
                words.push(text.len()..text.len() + word.len());
                text += word;
            }
            for Span { label, start, end } in &sentence.spans {
                marks.push(Mark { bytes: words[*start].start..words[end - 1].end, label: label.clone() });
            }
        }
        let line = document.sentences.first().map_or(1, |first| first.line);
        Self { path: document.path.clone(), line, text, marks }
    }

    /// The mark, for a message.
    pub fn describe(&self, mark: &Mark) -> String {
        format!("{:?} in {}", excerpt(&self.text[mark.bytes.clone()]), self.path.display())
    }

    /// Cuts the text as `tag` does, except that a word also ends at an entity's edge, and no sentence ends inside one.
    /// Tags cannot hold entities that overlap, so the earlier, or the longer, is kept. Also returns those left out.
    pub fn to_words(&self) -> (Document, Vec<&Mark>) {
        let mut marks: Vec<_> = self.marks.iter().collect();
        marks.sort_by_key(|mark| (mark.bytes.start, std::cmp::Reverse(mark.bytes.end)));
        let (mut kept, mut left_out) = (Vec::<&Mark>::new(), Vec::new());
        for mark in marks {
            let is_free = kept.last().is_none_or(|last| last.bytes.end <= mark.bytes.start);
            if is_free { &mut kept } else { &mut left_out }.push(mark);
        }
        let mut kept = kept.into_iter().peekable();
        let (mut sentences, mut sentence, mut first_word) = (Vec::new(), Sentence::default(), None);
        for words in segment::sentences(&self.text) {
            for Range { mut start, end } in words {
                while start < end {
                    if kept.peek().is_some_and(|mark| mark.bytes.start <= start) {
                        first_word.get_or_insert(sentence.words.len());
                    }
                    let edge =
                        kept.peek().map(|mark| if first_word.is_some() { mark.bytes.end } else { mark.bytes.start });
                    let stop = edge.filter(|&edge| edge > start).map_or(end, |edge| edge.min(end));
                    sentence.words.push(self.text[std::mem::replace(&mut start, stop)..stop].to_owned());
                    if let Some(first) = first_word
                        && let Some(mark) = kept.next_if(|mark| mark.bytes.end <= stop)
                    {
                        let (label, end) = (mark.label.clone(), sentence.words.len());
                        sentence.spans.push(Span { label, start: first, end });
                        first_word = None;
                    }
                }
            }
            if first_word.is_none() {
                sentences.push(Sentence { line: self.line, ..std::mem::take(&mut sentence) });
            }
        }
        (Document { path: self.path.clone(), sentences }, left_out)
    }
}

/// Whether either end is between two letters or two digits, which is a sign of offsets that count something else.
pub fn cuts_word(text: &str, bytes: &Range<usize>) -> bool {
    let is_letter = |letter: char| letter.is_alphabetic() || is_combining_mark(letter);
    let is_between = |at: usize, is: fn(char) -> bool| text[..at].ends_with(is) && text[at..].starts_with(is);
    [bytes.start, bytes.end].into_iter().any(|at| is_between(at, is_letter) || is_between(at, char::is_numeric))
}
