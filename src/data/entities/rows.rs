//! Entities in records. A record is a sentence with a tag for each word, a text with spans, or one word with its tag.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::marked::{MarkedText, cuts_word};
use super::offsets::{self, Candidates, Counting, GivenSpan};
use super::tags::Sentences;
use super::{Annotated, Document, Reading, Sentence, Span, tags};
use crate::data::records::{self, Origin, Record, find_column, list_columns, list_in_cell};
use crate::data::source::excerpt;
use crate::settings::Encoding;

const WORDS: &[&str] = &["words", "tokens", "input", "word", "token"];
const TAGS: &[&str] = &["ner", "tags", "ner_tags", "labels", "label", "tag", "ner_tag", "entity"];
/// What tells the sentences apart, where each word has a row.
const SENTENCE: &[&str] = &["sentence_id", "sent_id", "sentence", "sentence_number", "sentence_idx", "sent"];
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
pub fn holds_entities(record: &mut Record) -> bool {
    parse_cells(record);
    let has_spans = record.get(SPANS).and_then(Value::as_array).is_some_and(|spans| spans.iter().all(is_nested));
    has_words(record) || has_spans || word_and_tag(record).is_some_and(|(_, tag)| tags::is_tag(&tag))
}

/// Turns the lists that a table's cells spell into lists.
fn parse_cells(record: &mut Record) {
    // A word may look like a list, but a tag does not.
    let has_list = |names| record.get(names).and_then(Value::as_str).and_then(list_in_cell).is_some();
    let columns: &[_] = if has_list(TAGS) { &[WORDS, TAGS, SPANS] } else { &[SPANS] };
    for place in Vec::from_iter(columns.iter().filter_map(|names| find_column(&record.names(), names))) {
        let cell = record.fields.values_mut().nth(place);
        cell.into_iter().for_each(|cell| *cell = cell.as_str().and_then(list_in_cell).unwrap_or_else(|| cell.take()));
    }
}

fn word_and_tag(record: &Record) -> Option<(String, String)> {
    let text = |names| match record.get(names)? {
        Value::String(text) => Some(text.trim().to_owned()),
        value => value.is_number().then(|| value.to_string()),
    };
    text(WORDS).zip(text(TAGS))
}

/// Whether the start of a table names the columns of entities.
pub(super) fn has_header(start: &str) -> bool {
    start.lines().find(|line| !line.trim().is_empty()).is_some_and(|line| {
        let names = Vec::from_iter(line.split(['\t', ',', ';']));
        check_columns(&names).is_ok()
    })
}

/// Whether the record has one of Prodigy's answers, or is an annotation of Label Studio's.
pub fn is_answered(record: &Record) -> bool {
    record.fields.get("answer").is_some_and(|answer| answer == "accept")
        || record.fields.contains_key("annotation_id")
        || records::is_rejected(&record.fields)
}

pub fn check_columns(names: &[&str]) -> Result<()> {
    let has = |wanted| find_column(names, wanted).is_some();
    ensure!(
        has(WORDS) && has(TAGS) || has(&["text"]) && (has(SPANS) || has(&["answer", "annotation_id"])),
        "{}",
        wrong_columns(names)
    );
    Ok(())
}

fn wrong_columns(names: &[&str]) -> String {
    let found = list_columns(names);
    format!("entities need the lists \"words\" and \"tags\", or a \"text\" and its \"entities\"; found {found}")
}

pub(super) fn read(
    path: &Path,
    encoding: Encoding,
    reading: Reading,
    notes: &mut Vec<String>,
) -> Result<Vec<Annotated>> {
    let (mut documents, mut last_key, mut has_numbers) = (Vec::new(), Vec::new(), false);
    let (mut texts, mut rejected) = (Texts::default(), 0);
    let (mut words, mut last_row) = (Sentences::new(path, reading), (String::new(), String::new(), 0));
    let passed_over = records::read_all(path, encoding, &check_columns, |mut record| {
        if records::is_rejected(&record.fields) {
            rejected += 1;
            return Ok(());
        }
        parse_cells(&mut record);
        if let Some((word, tag)) = word_and_tag(&record) {
            // A sentence is named in every row or in its first, or else ends at an empty row.
            let named = |columns, last: &String| {
                record
                    .get(columns)
                    .filter(|name| !name.is_null() && *name != "")
                    .map_or_else(|| last.clone(), Value::to_string)
            };
            let row = (named(DOCUMENT, &last_row.0), named(SENTENCE, &last_row.1), record.origin.number());
            let is_new = if record.get(SENTENCE).is_some() { row.1 != last_row.1 } else { row.2 != last_row.2 + 1 };
            words.end(is_new || row.0 != last_row.0, row.0 != last_row.0);
            let (line, advice) =
                (row.2, "write the word \" as \"\"\"\", or drop the header and the other columns to make it CoNLL");
            last_row = row;
            ensure!(!word.contains('\n'), "{} has a quote that runs on into the next rows; {advice}", record.origin);
            return if word.is_empty() {
                Ok(())
            } else {
                words.push(&word, &tag, line).with_context(|| record.origin.to_string())
            };
        }
        if !has_words(&record) {
            documents.push(Annotated::Text(texts.add(&mut record).with_context(|| record.origin.to_string())?));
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
    documents.extend(words.finish(true)?.into_iter().map(Annotated::Words));
    notes.extend(passed_over.into_iter().chain(records::rejected_note(path, "records", rejected)));
    let (name, has_any) = (path.display(), rejected == 0 || !documents.is_empty());
    ensure!(has_any, "all {rejected} records of {name} are unannotated, rejected, ignored or cancelled");
    texts.mark(path, &mut documents, notes)?;
    notes.extend(has_numbers.then(|| format!("the numbers in {name} are read as LEXTREME's Greek tags")));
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
    let spans = spans.filter(|span| span.start < span.end).collect();
    Ok(Sentence { words: kept, spans, line: record.origin.number(), ..Sentence::default() })
}

/// The spans of a file's texts, kept until all of them are read, since together they show how it counts offsets.
#[derive(Default)]
struct Texts {
    /// With whether each span quotes its text.
    waiting: Vec<(Origin, Candidates, Vec<bool>)>,
    rejected_spans: usize,
}

impl Texts {
    /// The record's text, still without marks.
    fn add(&mut self, record: &mut Record) -> Result<MarkedText> {
        let (text, spans) = match (record.take(&["text"]), record.take(SPANS)) {
            (Some(Value::String(text)), Some(Value::Array(spans))) => (text, spans),
            (Some(Value::String(text)), Some(blank)) if blank.is_null() || blank == "" => (text, Vec::new()),
            (Some(Value::String(text)), None) if is_answered(record) => (text, Vec::new()),
            _ => bail!(wrong_columns(&record.names())),
        };
        let gold = spans.iter().filter(|span| !span.as_object().is_some_and(records::is_rejected));
        let gold = gold.map(given_span).collect::<Result<Vec<_>>>()?;
        self.rejected_spans += spans.len() - gold.len();
        let are_quoted = gold.iter().map(|span| span.quoted.is_some()).collect();
        self.waiting.push((record.origin.clone(), Candidates::of(&text, &gold)?, are_quoted));
        Ok(MarkedText { path: record.origin.file.to_path_buf(), line: record.origin.number(), text, marks: Vec::new() })
    }

    /// Gives the texts among `documents` their marks. Refuses a file in which most entities cut words.
    fn mark(self, path: &Path, documents: &mut [Annotated], notes: &mut Vec<String>) -> Result<()> {
        let fits_all = |&counting: &Counting| self.waiting.iter().all(|(_, candidates, _)| candidates.allow(counting));
        let in_file = Vec::from_iter(Counting::all().filter(fits_all));
        let texts =
            documents.iter_mut().filter_map(|it| if let Annotated::Text(text) = it { Some(text) } else { None });
        let (mut entities, mut cutting, mut first, mut unusual) = (0, 0, None, None);
        for (marked, (origin, candidates, are_quoted)) in texts.zip(self.waiting) {
            let counting;
            (counting, marked.marks) = candidates.choose(&in_file).with_context(|| origin.to_string())?;
            unusual = unusual.or((counting != Counting::default()).then_some(counting));
            entities += marked.marks.len();
            for (mark, is_quoted) in marked.marks.iter().zip(are_quoted) {
                if !is_quoted && cuts_word(&marked.text, &mark.bytes) {
                    cutting += 1;
                    first.get_or_insert_with(|| format!("{:?} at {origin}", excerpt(&marked.text[mark.bytes.clone()])));
                }
            }
        }
        if let Some(first) = first.filter(|_| 2 * cutting > entities) {
            bail!("{cutting} of {entities} entities start or end inside a word, the first {first}; {}", offsets::RULE);
        }
        notes.extend(unusual.map(|it| format!("the offsets of {} are read as {}", path.display(), it.describe())));
        notes.extend(records::rejected_note(path, "spans", self.rejected_spans));
        Ok(())
    }
}

/// A span as spaCy, doccano, Prodigy, Label Studio or `nomolab tag` writes it.
fn given_span(span: &Value) -> Result<GivenSpan<'_>> {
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
    Ok(GivenSpan { offsets: start..end, label, quoted: span["text"].as_str() })
}
