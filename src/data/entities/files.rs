//! Which reader a file goes to, and the writers of every layout.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::marked::MarkedText;
use super::{Document, Reading, Scheme, Sentence, brat, conll, rows};
use crate::data::records::{self, Format};
use crate::data::source::{self, count_files};
use crate::data::spelling;
use crate::settings::Encoding;

pub const ENTITY_TABLE: &str =
    "entities are not read from a table, so save them as CoNLL, or as JSONL with the lists \"words\" and \"tags\"";

/// A document in the form that its file has.
#[derive(Clone, Debug)]
pub enum Annotated {
    Words(Document),
    Text(MarkedText),
}

enum Reader {
    Conll,
    Rows,
    /// With the path of the `.ann` file.
    Brat(PathBuf),
}

impl Reader {
    fn of(path: &Path) -> Self {
        match (Format::of(path), source::extension(path).as_str()) {
            (Some(Format::JsonLines | Format::Json | Format::Parquet), _) => Self::Rows,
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
    sentence.line + if matches!(Reader::of(path), Reader::Conll) { word } else { 0 }
}

/// Refuses entity types that differ only in case. `documents` are those of all splits.
pub fn check_case<'a>(documents: impl IntoIterator<Item = &'a Document>) -> Result<()> {
    let sentences = documents.into_iter().flat_map(|it| it.sentences.iter().map(|sentence| (&it.path, sentence)));
    let types = sentences.flat_map(|(path, sentence)| {
        sentence.spans.iter().map(move |span| {
            let place = move |out: &mut std::fmt::Formatter| {
                write!(out, "{}, line {}", path.display(), line_of(path, sentence, span.start))
            };
            (span.label.as_str(), std::fmt::from_fn(place))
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
    let is_whole_name = |path: &&PathBuf| Format::of(path).is_some() || source::extension(path) == "conll";
    source::refuse_twins(files.iter().filter(is_whole_name))?;
    for path in files {
        match Reader::of(path) {
            _ if files.len() > 1 && source::is_about_the_data(path) => skipped.push(path.clone()),
            Reader::Conll => {
                let is_table = || format!("{} is a table; {ENTITY_TABLE}", path.display());
                ensure!(Format::of(path) != Some(Format::Xlsx), is_table());
                let (start, text) = source::open_with_start(path, encoding)?;
                if !conll::looks_like_conll(&start) {
                    ensure!(Format::of(path) != Some(Format::Csv), is_table());
                    records::refuse_json(path, &start)?;
                }
                documents.extend(conll::read(path, text, reading)?.into_iter().map(Annotated::Words));
            }
            Reader::Rows => documents.extend(rows::read(path, encoding, reading, notes)?),
            Reader::Brat(annotations) if seen.insert(annotations.clone()) => {
                let (text, extras) = brat::read(&annotations, encoding)?;
                documents.push(Annotated::Text(text));
                with_others.extend((extras.other_annotations > 0).then(|| annotations.clone()));
                with_divided.extend((extras.divided_entities > 0).then_some(annotations));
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
    let mut within_words = texts.flat_map(|text| text.within_words().map(move |mark| (text, mark)));
    let (text, mark) = within_words.next()?;
    let (count, first) = (within_words.count() + 1, text.describe(mark));
    Some(format!("entities that start or end inside a word: {count}, the first {first}; check the offsets"))
}

fn as_words(documents: Vec<Annotated>, notes: &mut Vec<String>) -> Vec<Document> {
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

impl Annotated {
    fn into_text(self) -> MarkedText {
        match self {
            Self::Words(document) => MarkedText::from_words(&document),
            Self::Text(marked) => marked,
        }
    }
}

/// A layout that holds any number of documents in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntityFormat {
    Conll(Scheme),
    /// JSONL with a sentence's words and tags on each line.
    Words(Scheme),
    /// JSONL with a document's text and entities on each line.
    Spans,
}

pub fn write(
    out: &mut impl Write,
    documents: Vec<Annotated>,
    layout: EntityFormat,
    notes: &mut Vec<String>,
) -> Result<()> {
    match layout {
        EntityFormat::Conll(scheme) => conll::write(out, &as_words(documents, notes), scheme)?,
        EntityFormat::Words(scheme) => {
            for (document, number) in as_words(documents, notes).iter().zip(1..) {
                for sentence in &document.sentences {
                    writeln!(out, "{}", rows::words_record(number, sentence, scheme))?;
                }
            }
        }
        EntityFormat::Spans => {
            for document in documents {
                writeln!(out, "{}", rows::spans_record(&document.into_text()))?;
            }
        }
    }
    Ok(())
}

/// Writes a numbered `.txt` and `.ann` file for each document. Names of the sources could be taken for splits.
pub fn write_brat(folder: &Path, documents: Vec<Annotated>) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let digits = documents.len().to_string().len();
    for (marked, number) in documents.into_iter().map(Annotated::into_text).zip(1usize..) {
        std::fs::write(folder.join(format!("{number:0digits$}.ann")), brat::annotations(&marked)?)?;
        std::fs::write(folder.join(format!("{number:0digits$}.txt")), marked.text)?;
    }
    Ok(())
}
