//! Sentences with labelled entities, and the files that hold them: CoNLL, WebAnno TSV, records of words or of spans, and brat.

mod brat;

mod conll;
mod export;
mod files;
mod marked;
mod offsets;
mod renaming;
mod rows;
mod tags;
#[cfg(test)]
mod tests;
mod unlabelled;
mod webanno;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::dataset::Id;
use crate::greek::letters::tidy;

#[cfg(test)]
pub use conll::parse;
pub use conll::{looks_like_conll, write_conll};
pub use export::{EntityFormat, write, write_brat};
pub use files::{ENTITY_TABLE, check_case, has_annotations, line_of, read, read_as_given};
pub use renaming::Renaming;
pub use rows::{check_columns, holds_entities, is_answered};
pub use tags::{Reading, Scheme, is_tag, spans};
pub use unlabelled::labelled_parts;
pub use webanno::is_webanno;

/// An entity over the words `start..end` of a sentence.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    pub label: String,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sentence {
    pub words: Vec<String>,
    /// In the order of their words, and never overlapping.
    pub spans: Vec<Span>,
    /// The line of the first word, or the number of its record, counted from 1.
    pub line: usize,
    /// The line of each word, unless the file's kind tells it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<usize>,
    /// Whether a correction has changed its labels.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_corrected: bool,
}

impl Sentence {
    pub fn id(&self) -> Id {
        xxh3_64(tidy(&self.words.join(" ")).as_bytes())
    }
}

/// A file, its part from one `-DOCSTART-` line to the next, or one text with spans.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    pub path: PathBuf,
    pub sentences: Vec<Sentence>,
}

impl Document {
    /// Each sentence with its file.
    pub fn located(&self) -> impl Iterator<Item = (&Path, &Sentence)> {
        self.sentences.iter().map(|sentence| (&*self.path, sentence))
    }

    pub fn words(&self) -> u64 {
        self.sentences.iter().map(|sentence| sentence.words.len() as u64).sum()
    }
}

/// A document in the form that its file has.
#[derive(Clone, Debug)]
pub enum Annotated {
    Words(Document),
    Text(marked::MarkedText),
}

pub fn sentences(documents: &[Document]) -> impl Iterator<Item = &Sentence> {
    documents.iter().flat_map(|document| &document.sentences)
}
