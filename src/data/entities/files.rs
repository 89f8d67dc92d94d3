//! Which reader a file goes to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::marked::cuts_word;
use super::{Annotated, Document, Reading, Sentence, brat, conll, rows, webanno};
use crate::data::source::InputFormat::{Csv, Json, Jsonl, Parquet, Xlsx};
use crate::data::source::{self, count_files};
use crate::data::{records, spelling};
use crate::settings::Encoding;

pub const ENTITY_TABLE: &str = "this looks like entities, which `train ner` reads";

enum Reader {
    Conll,
    Rows,
    /// With the path of the `.ann` file.
    Brat(PathBuf),
}

impl Reader {
    fn of(path: &Path) -> Self {
        match (records::format(path), source::extension(path).as_str()) {
            (Some(Jsonl | Json | Parquet | Xlsx), _) => Self::Rows,
            (_, "ann") => Self::Brat(path.to_owned()),
            (_, "txt") => brat::partner(path, "ann").map_or(Self::Conll, Self::Brat),
            _ => Self::Conll,
        }
    }
}

/// Whether the file is a text with a brat file beside it.
pub fn has_annotations(path: &Path) -> bool {
    matches!(Reader::of(path), Reader::Brat(_))
}

/// The line of a sentence's word: in CoNLL each has its own.
pub fn line_of(path: &Path, sentence: &Sentence, word: usize) -> usize {
    let has_own = matches!(Reader::of(path), Reader::Conll) && records::format(path) != Some(Csv);
    sentence.lines.get(word).copied().unwrap_or(sentence.line + if has_own { word } else { 0 })
}

/// Refuses entity types that differ only in case. `documents` are those of all splits.
pub fn check_case<'a>(documents: impl IntoIterator<Item = &'a Document>) -> Result<()> {
    let types = documents.into_iter().flat_map(Document::located).flat_map(|(path, sentence)| {
        sentence.spans.iter().map(move |span| {
            let line = move || line_of(path, sentence, span.start);
            (span.label.as_str(), std::fmt::from_fn(move |out| write!(out, "{}, line {}", path.display(), line())))
        })
    });
    spelling::check_case("entity types", types)
}

/// The documents of all the files, in order. Files that hold no sentence between them are an error.
pub fn read(files: &[PathBuf], encoding: Encoding, reading: Reading, notes: &mut Vec<String>) -> Result<Vec<Document>> {
    let documents = as_words(read_as_given(files, encoding, reading, notes)?, notes);
    if let (Some(first), []) = (files.first(), &documents[..]) {
        bail!("{} holds no sentences; a CoNLL file has a word and its tag on each line", first.display());
    }
    Ok(documents)
}

pub fn read_as_given(
    files: &[PathBuf],
    encoding: Encoding,
    reading: Reading,
    notes: &mut Vec<String>,
) -> Result<Vec<Annotated>> {
    let (mut documents, mut skipped, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let (mut with_others, mut with_divided) = (Vec::new(), Vec::new());
    // Any other ending may be a part's number.
    let is_whole_name = |path: &&PathBuf| records::format(path).is_some() || source::extension(path) == "conll";
    source::refuse_duplicates(files.iter().filter(is_whole_name))?;
    for path in files {
        match Reader::of(path) {
            _ if files.len() > 1 && source::is_about_the_data(path) => skipped.push(path.clone()),
            Reader::Conll => {
                let (start, text) = source::open_with_start(path, encoding)?;
                let is_table = records::format(path).is_some_and(|format| {
                    rows::has_header(&start) || format == Csv && !conll::looks_like_conll(&start)
                });
                if webanno::is_webanno(&start) {
                    documents.push(Annotated::Words(webanno::read(path, text, notes)?));
                } else if is_table {
                    documents.extend(rows::read(path, encoding, reading, notes)?);
                } else {
                    if !conll::looks_like_conll(&start) {
                        records::refuse_json(path, &start)?;
                    }
                    documents.extend(conll::read(path, (&start, text), reading)?.into_iter().map(Annotated::Words));
                }
            }
            Reader::Rows => documents.extend(rows::read(path, encoding, reading, notes)?),
            Reader::Brat(annotations) if seen.insert(annotations.clone()) => {
                let (text, extras) = brat::read(&annotations, encoding)?;
                documents.push(Annotated::Text(text));
                with_others.extend(extras.has_others.then(|| annotations.clone()));
                with_divided.extend(extras.has_divided.then_some(annotations));
            }
            Reader::Brat(_) => {}
        }
    }
    notes.extend(within_words_note(&documents));
    notes.extend(count_files(&skipped, "not data, and not read"));
    notes.extend(count_files(&with_others, "read for entities only, without relations, events or notes"));
    notes.extend(count_files(&with_divided, "read with each piece of a discontinuous entity as an entity"));
    Ok(documents)
}

fn within_words_note(documents: &[Annotated]) -> Option<String> {
    let texts = documents.iter().filter_map(|it| if let Annotated::Text(text) = it { Some(text) } else { None });
    let marks = texts.flat_map(|text| text.marks.iter().map(move |mark| (text, mark)));
    let mut within_words = marks.filter(|(marked, mark)| cuts_word(&marked.text, &mark.bytes));
    let (text, mark) = within_words.next()?;
    let (count, first) = (within_words.count() + 1, text.describe(mark));
    Some(format!("entities that start or end inside a word: {count}, the first {first}; check the offsets"))
}

pub(super) fn as_words(documents: Vec<Annotated>, notes: &mut Vec<String>) -> Vec<Document> {
    let (mut overlaps, mut first) = (0, None);
    let as_words = |document| match document {
        Annotated::Words(document) => document,
        Annotated::Text(marked) => {
            let (document, left_out) = marked.to_words();
            overlaps += left_out.len();
            first = first.take().or_else(|| Some(marked.describe(left_out.first()?)));
            document
        }
    };
    let documents = documents.into_iter().map(as_words).filter(|document| !document.sentences.is_empty()).collect();
    notes.extend(first.map(|first| {
        format!("entities left out because they overlap an earlier or longer one: {overlaps}, the first {first}")
    }));
    documents
}
