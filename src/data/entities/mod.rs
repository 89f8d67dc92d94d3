//! Sentences with labelled entities, and the CoNLL files that hold them.

mod conll;
mod tags;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use conll::{parse, read, write_conll};
pub use tags::{Reading, iob2, spans};

/// An entity over the words `start..end` of a sentence.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub label: String,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sentence {
    pub words: Vec<String>,
    /// In the order of their words, and never overlapping.
    pub spans: Vec<Span>,
    /// The line of the first word, counted from 1. Each further word is one line further down.
    pub line: usize,
}

/// A file, or its part from one `-DOCSTART-` line to the next.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    pub path: PathBuf,
    pub sentences: Vec<Sentence>,
}
