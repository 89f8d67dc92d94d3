//! The writers of every layout.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::files::as_words;
use super::marked::{Mark, MarkedText};
use super::offsets::{Counting, Offsets};
use super::{Annotated, Scheme, Sentence, brat, conll};

/// A layout that holds any number of documents in one file.
#[derive(Clone, Copy)]
pub enum EntityFormat {
    Conll(Scheme),
    /// JSONL with a sentence's words and tags on each line.
    Words(Scheme),
    /// JSONL with a document's text and entities on each line.
    Spans,
}

pub fn write(out: &mut impl Write, documents: Vec<Annotated>, to: EntityFormat, notes: &mut Vec<String>) -> Result<()> {
    match to {
        EntityFormat::Conll(scheme) => conll::write_conll(out, &as_words(documents, notes), scheme)?,
        EntityFormat::Words(scheme) => {
            for (document, number) in as_words(documents, notes).iter().zip(1usize..) {
                for Sentence { words, spans, .. } in &document.sentences {
                    let tags = scheme.tags(spans, words.len());
                    writeln!(out, "{}", json!({ "document": number, "words": words, "tags": tags }))?;
                }
            }
        }
        EntityFormat::Spans => {
            documents.into_iter().map(as_text).try_for_each(|marked| writeln!(out, "{}", spans_record(&marked)))?
        }
    }
    Ok(())
}

/// Writes a numbered `.txt` and `.ann` file for each document. Names of the sources could be taken for splits.
pub fn write_brat(folder: &Path, documents: Vec<Annotated>) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let digits = documents.len().to_string().len();
    for (marked, number) in documents.into_iter().map(as_text).zip(1usize..) {
        std::fs::write(folder.join(format!("{number:0digits$}.ann")), brat::annotations(&marked)?)?;
        std::fs::write(folder.join(format!("{number:0digits$}.txt")), marked.text)?;
    }
    Ok(())
}

fn as_text(document: Annotated) -> MarkedText {
    match document {
        Annotated::Words(document) => MarkedText::from_words(&document),
        Annotated::Text(marked) => marked,
    }
}

fn spans_record(MarkedText { text, marks, .. }: &MarkedText) -> Value {
    let offsets = Offsets::of(text, Counting::default());
    let entity = |Mark { bytes, label }: &Mark| {
        let (start, end) = (offsets.point(bytes.start), offsets.point(bytes.end));
        json!({ "label": label, "text": text[bytes.clone()], "start": start, "end": end })
    };
    json!({ "text": text, "entities": marks.iter().map(entity).collect::<Vec<_>>() })
}
