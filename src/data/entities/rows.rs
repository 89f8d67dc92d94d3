//! Entities in JSONL, JSON or Parquet. A record is a sentence with a tag for each word, or a text with spans.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::marked::{Mark, MarkedText, Offsets};
use super::{Annotated, Document, Reading, Scheme, Sentence, Span, tags};
use crate::data::records::{self, Record, find_column, list_columns};
use crate::data::source::excerpt;
use crate::settings::Encoding;

const WORDS: &[&str] = &["words", "tokens", "input"];
const TAGS: &[&str] = &["ner", "tags", "ner_tags", "labels", "label"];
const SPANS: &[&str] = &["entities", "spans", "ents", "labels", "label"];
/// Sentences in a row that agree in these are one document. The Hub's set has a gazette's series and date.
const DOCUMENT: &[&str] = &["document", "doc_id", "gazette", "date"];
/// LEXTREME numbers the tags of its Greek set O, then B- and I- of each of these.
const LEXTREME_TYPES: [&str; 8] =
    ["ORG", "GPE", "LEG-REFS", "PUBLIC-DOCS", "PERSON", "FACILITY", "LOCATION-UNK", "LOCATION-NAT"];

fn is_nested(value: &Value) -> bool {
    value.is_array() || value.is_object()
}

fn has_words(record: &Record) -> bool {
    let is_flat_list = |value: &Value| value.as_array().is_some_and(|list| !list.iter().any(is_nested));
    record.get(WORDS).is_some_and(is_flat_list) && record.get(TAGS).is_some_and(is_flat_list)
}

/// Whether the record is in either form, as opposed to a document with a topic.
pub fn holds_entities(record: &Record) -> bool {
    has_words(record) || record.get(SPANS).and_then(Value::as_array).is_some_and(|spans| spans.iter().all(is_nested))
}

fn check_columns(names: &[&str]) -> Result<()> {
    let has = |wanted| find_column(names, wanted).is_some();
    ensure!(has(WORDS) && has(TAGS) || has(&["text"]) && has(SPANS), "{}", wrong_columns(names));
    Ok(())
}

fn wrong_columns(names: &[&str]) -> String {
    format!(
        "entities need the lists \"words\" and \"tags\", or a \"text\" and its \"entities\"; found {}",
        list_columns(names)
    )
}

pub(super) fn read(
    path: &Path,
    encoding: Encoding,
    reading: Reading,
    notes: &mut Vec<String>,
) -> Result<Vec<Annotated>> {
    let (mut documents, mut last_key, mut has_numbers) = (Vec::new(), Vec::new(), false);
    let passed_over = records::read(path, encoding, &check_columns, |mut record| {
        if !has_words(&record) {
            documents.push(Annotated::Text(marked_text(&mut record).with_context(|| record.origin.to_string())?));
            return Ok(());
        }
        has_numbers |= record.get(TAGS).is_some_and(|tags| tags[0].is_number());
        let sentence = sentence(&mut record, reading).with_context(|| record.origin.to_string())?;
        let key: Vec<_> = DOCUMENT.iter().map(|column| record.take(&[column])).collect();
        match documents.last_mut() {
            _ if sentence.words.is_empty() => return Ok(()),
            Some(Annotated::Words(document)) if key == last_key => document.sentences.push(sentence),
            _ => documents.push(Annotated::Words(Document { path: path.to_owned(), sentences: vec![sentence] })),
        }
        last_key = key;
        Ok(())
    })?;
    notes.extend(passed_over);
    notes.extend(has_numbers.then(|| format!("the numbers in {} are read as LEXTREME's Greek tags", path.display())));
    Ok(documents)
}

fn sentence(record: &mut Record, reading: Reading) -> Result<Sentence> {
    let is_lextreme = record.get(&["input"]).is_some();
    let [words, tags] =
        [WORDS, TAGS].map(|names| record.get(names).and_then(Value::as_array).map_or(&[][..], Vec::as_slice));
    ensure!(words.len() == tags.len(), "there are {} words but {} tags", words.len(), tags.len());
    let tag = |tag: &Value| match (tag, tag.as_u64()) {
        (Value::String(tag), _) => Ok(tag.trim().to_owned()),
        (_, Some(0)) if is_lextreme => Ok("O".to_owned()),
        (_, Some(id @ 1..=16)) if is_lextreme => {
            Ok(format!("{}-{}", if id % 2 == 1 { 'B' } else { 'I' }, LEXTREME_TYPES[(id as usize - 1) / 2]))
        }
        _ => {
            bail!("the tag {tag} has no name; write tags as in B-ORG, or save the data as Parquet with its class names")
        }
    };
    let spans = tags::spans(&tags.iter().map(tag).collect::<Result<Vec<_>>>()?, reading)?;
    // spaCy makes words of line breaks and spare spaces. `places` says where each word goes once those are gone.
    let (mut kept, mut places) = (Vec::new(), vec![0]);
    for word in words {
        let word = match word {
            Value::String(word) => word.trim().to_owned(),
            Value::Number(number) => number.to_string(),
            other => bail!("{other} is not a word"),
        };
        kept.extend((!word.is_empty()).then_some(word));
        places.push(kept.len());
    }
    let spans = spans.into_iter().map(|span| Span { start: places[span.start], end: places[span.end], ..span });
    Ok(Sentence {
        words: kept,
        spans: spans.filter(|span| span.start < span.end).collect(),
        line: record.origin.number(),
    })
}

fn marked_text(record: &mut Record) -> Result<MarkedText> {
    let (text, spans) = match (record.take(&["text"]), record.take(SPANS)) {
        (Some(Value::String(text)), Some(Value::Array(spans))) => (text, spans),
        (Some(Value::String(text)), Some(Value::Null)) => (text, Vec::new()),
        _ => bail!(wrong_columns(&record.names())),
    };
    let offsets = Offsets::of(&text);
    let marks = spans.iter().map(|span| mark(span, &offsets)).collect::<Result<_>>()?;
    Ok(MarkedText { path: record.origin.file.to_path_buf(), line: record.origin.number(), text, marks })
}

/// A span as spaCy, doccano, Prodigy, Label Studio or `nomolab tag` writes it.
fn mark(span: &Value, offsets: &Offsets) -> Result<Mark> {
    let part = |place: usize, names: &[&str]| span.get(place).or_else(|| names.iter().find_map(|name| span.get(name)));
    let offset = |place, names| {
        // Spreadsheets and pandas make "2" and 2.0 of 2.
        let number = part(place, names)?.to_string();
        number.trim_matches('"').trim_end_matches(".0").parse::<usize>().ok()
    };
    let label = part(2, &["label", "type", "labels"]).and_then(|label| match label.as_array().map(Vec::as_slice) {
        Some([only]) => only.as_str(),
        _ => label.as_str(),
    });
    let (Some(start), Some(end), Some(label)) =
        (offset(0, &["start", "start_offset"]), offset(1, &["end", "end_offset"]), label)
    else {
        bail!("{} is not a span, which has a start, an end and a label", excerpt(&span.to_string()));
    };
    let bytes = offsets.bytes(start..end)?;
    if let Some(quoted) = span["text"].as_str() {
        offsets.check(std::slice::from_ref(&bytes), quoted)?;
    }
    offsets.mark(bytes, label)
}

pub(super) fn words_record(document: usize, Sentence { words, spans, .. }: &Sentence, scheme: Scheme) -> Value {
    json!({ "document": document, "words": words, "tags": scheme.tags(spans, words.len()) })
}

pub(super) fn spans_record(MarkedText { text, marks, .. }: &MarkedText) -> Value {
    let offsets = Offsets::of(text);
    let entity = |Mark { bytes, label }: &Mark| {
        let (start, end) = (offsets.point(bytes.start), offsets.point(bytes.end));
        json!({ "label": label, "text": text[bytes.clone()], "start": start, "end": end })
    };
    json!({ "text": text, "entities": marks.iter().map(entity).collect::<Vec<_>>() })
}
