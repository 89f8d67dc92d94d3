//! Rows with named columns, from JSONL, JSON, Parquet, CSV, TSV or xlsx. Readers of tasks see no format.

mod cells;
mod delimited;
mod json;
mod parquet;
mod table;
mod tools;
mod workbook;

use std::cell::RefCell;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::{Map, Value};
use unicode_normalization::UnicodeNormalization;

use super::faults::Faults;
use super::source::InputFormat::{Conll, Csv, Json, Jsonl, Parquet, Text, Tsv, Xlsx};
use super::source::{self, InputFormat};
use crate::settings::Encoding;
pub use cells::list_in_cell;
pub use delimited::{TableSign, spreadsheet_text};

pub const FORMATS: &str = "JSONL, JSON, Parquet, CSV, TSV or xlsx";

/// The format of a file of records, by its name or else by `--format`. None for any other file.
pub fn format(path: &Path) -> Option<InputFormat> {
    match source::extension(path).as_str() {
        "jsonl" | "ndjson" => Some(Jsonl),
        "json" => Some(Json),
        "parquet" => Some(Parquet),
        "csv" => Some(Csv),
        "tsv" | "tab" => Some(Tsv),
        "xlsx" | "xlsm" => Some(Xlsx),
        _ => source::declared_format(path).filter(|declared| !matches!(declared, Text | Conll)),
    }
}

/// Refuses the start of a file whose name shows no format, if it is JSON.
pub fn refuse_json(path: &Path, start: &str) -> Result<()> {
    json::recognise(start).map_or(Ok(()), |format| refuse_unnamed(path, &format.to_uppercase(), format))
}

/// The same for a table. `is_header` knows its likely columns.
pub fn refuse_table(path: &Path, start: &str, is_header: HeaderCheck, sign: TableSign) -> Result<()> {
    delimited::recognise(start, is_header, sign).map_or(Ok(()), |format| refuse_unnamed(path, "a table", format))
}

fn refuse_unnamed(path: &Path, what: &str, format: &str) -> Result<()> {
    let name = if path == Path::new(source::STANDARD_INPUT) { Path::new("standard input") } else { path }.display();
    let rename = if source::is_stream(path) { String::new() } else { format!("name it .{format} or ") };
    let advice = format!("{rename}give --format {format} to read its records, or --format text if it is prose");
    bail!("{name} looks like {what}; {advice}")
}

/// Where a record was read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Origin {
    #[serde(with = "super::dataset::shared_path")]
    pub file: Arc<Path>,
    pub place: Place,
}

/// Numbers count from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Place {
    Line(usize),
    Record(usize),
    SheetRow(String, usize),
}

impl Origin {
    pub fn number(&self) -> usize {
        let (Place::Line(number) | Place::Record(number) | Place::SheetRow(_, number)) = self.place;
        number
    }

    /// The form for programs, as in `a.jsonl:3`.
    pub fn name(&self) -> String {
        match &self.place {
            Place::SheetRow(sheet, row) => format!("{}:{sheet}:{row}", self.file.display()),
            _ => format!("{}:{}", self.file.display(), self.number()),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.display();
        match &self.place {
            Place::Line(line) => write!(formatter, "{file}, line {line}"),
            Place::Record(record) => write!(formatter, "{file}, record {record}"),
            Place::SheetRow(sheet, row) => write!(formatter, "{file}, sheet {sheet:?}, row {row}"),
        }
    }
}

pub type Fields = Map<String, Value>;

pub struct Record {
    pub origin: Origin,
    pub fields: Fields,
}

impl Record {
    pub fn names(&self) -> Vec<&str> {
        self.fields.keys().map(String::as_str).collect()
    }

    pub fn get(&self, wanted: &[&str]) -> Option<&Value> {
        self.fields.values().nth(find_column(&self.names(), wanted)?)
    }

    /// Takes the value of the first of these columns that the record has.
    pub fn take(&mut self, wanted: &[&str]) -> Option<Value> {
        let index = find_column(&self.names(), wanted)?;
        self.fields.values_mut().nth(index).map(Value::take)
    }
}

/// A column's name without what people vary: case, accents, and spaces or dashes for underscores.
fn letters(name: &str) -> impl Iterator<Item = char> {
    let letters = name.nfd().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase);
    letters.map(|letter| if letter == 'ς' { 'σ' } else { letter })
}

/// The place among `names` of the first of `wanted` that is there.
pub fn find_column(names: &[&str], wanted: &[&str]) -> Option<usize> {
    wanted.iter().find_map(|wanted| {
        let alike = || names.iter().position(|name| letters(name).eq(letters(wanted)));
        names.iter().position(|name| name == wanted).or_else(alike)
    })
}

/// The names, for a message.
pub fn list_columns(names: &[&str]) -> String {
    let shown: Vec<_> = names.iter().take(12).map(|name| format!("{:?}", source::excerpt(name))).collect();
    shown.join(", ") + if names.len() > shown.len() { " and more" } else { "" }
}

/// Accepts the names of the columns that the caller needs, or says what is missing. It tells a header from a title.
pub type HeaderCheck<'a> = &'a dyn Fn(&[&str]) -> Result<()>;

/// The state of reading one file, with the callback for its records.
struct Reader<'a> {
    file: Arc<Path>,
    encoding: Encoding,
    is_header: HeaderCheck<'a>,
    take: &'a mut dyn FnMut(Record) -> Result<()>,
    notes: Vec<String>,
    faults: &'a RefCell<Faults>,
    /// The latest annotation so far of the task whose rows are being read.
    latest: Option<(tools::Annotation, Record)>,
}

impl Reader<'_> {
    fn origin(&self, place: Place) -> Origin {
        Origin { file: self.file.clone(), place }
    }

    fn emit(&mut self, place: Place, fields: Fields) -> Result<()> {
        // What an empty row of a table becomes in JSON or Parquet.
        if !fields.is_empty() && fields.values().all(Value::is_null) {
            return Ok(());
        }
        let mut record = Record { origin: self.origin(place), fields: tools::without_task(fields) };
        let Some(annotation) = tools::as_annotation(&mut record.fields) else { return (self.take)(record) };
        match &self.latest {
            Some((other, _)) if other.task == annotation.task && other.updated > annotation.updated => return Ok(()),
            Some((other, _)) if other.task == annotation.task => {}
            _ => self.flush()?,
        }
        self.latest = Some((annotation, record));
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.latest.take().map_or(Ok(()), |(_, record)| (self.take)(record))
    }
}

/// [`read`] for a `take` that only parses: it goes on after a bad record, and names them all at the end.
pub fn read_all(
    path: &Path,
    encoding: Encoding,
    is_header: HeaderCheck,
    mut take: impl FnMut(Record) -> Result<()>,
) -> Result<Vec<String>> {
    let faults = RefCell::new(Faults::default());
    read_with(path, encoding, is_header, &faults, |record| faults.borrow_mut().note(take(record)))
}

/// Hands `take` each record of a file, or of JSONL on standard input. Returns notes on what was passed over.
pub fn read(
    path: &Path,
    encoding: Encoding,
    is_header: HeaderCheck,
    take: impl FnMut(Record) -> Result<()>,
) -> Result<Vec<String>> {
    read_with(path, encoding, is_header, &RefCell::default(), take)
}

fn read_with(
    path: &Path,
    encoding: Encoding,
    is_header: HeaderCheck,
    faults: &RefCell<Faults>,
    mut take: impl FnMut(Record) -> Result<()>,
) -> Result<Vec<String>> {
    let mut reader =
        Reader { file: path.into(), encoding, is_header, take: &mut take, notes: Vec::new(), faults, latest: None };
    let read = match format(path) {
        Some(Jsonl) => json::read_lines(&mut reader, source::open(path, encoding)?),
        Some(Json) => json::read(&mut reader, source::open(path, encoding)?),
        Some(Parquet) => parquet::read(&mut reader),
        Some(Csv) => delimited::read(&mut reader, b','),
        Some(Tsv) => delimited::read(&mut reader, b'\t'),
        Some(Xlsx) => workbook::read(&mut reader),
        Some(Text | Conll) | None => {
            let (start, text) = source::open_with_start(path, encoding)?;
            if path == Path::new(source::STANDARD_INPUT) && json::recognise(&start).is_some() {
                json::read_lines(&mut reader, text)
            } else {
                refuse_json(path, &start)
                    .and_then(|()| refuse_table(path, &start, is_header, TableSign::HeaderOrEvenRows))?;
                bail!("{} is not named as {FORMATS}; save it in one of these formats, or give --format", path.display())
            }
        }
    };
    let read = read.and_then(|()| reader.flush());
    // A reader that has had enough leaves a later bad line to the one that reads all.
    let has_enough = read.as_ref().is_err_and(|error| error.is::<source::Enough>());
    let ended = if has_enough { Ok(()) } else { faults.borrow_mut().finish() };
    ended.and(read).map(|()| reader.notes)
}

/// Whether an annotator turned down a record or a span: Prodigy's answers, and Label Studio's cancelled annotations.
pub fn is_rejected(fields: &Fields) -> bool {
    let says = |name: &str, words: &[&str]| {
        let is = |text: &str, word: &str| text.trim().eq_ignore_ascii_case(word);
        fields.iter().filter(|(key, _)| is(key, name)).any(|(_, value)| {
            let text = if value == true { Some("true") } else { value.as_str() };
            words.iter().any(|word| text.is_some_and(|text| is(text, word)))
        })
    };
    says("answer", &["reject", "ignore"]) || says("was_cancelled", &["true"])
}

/// The note on the records or spans that [`is_rejected`] left out.
pub fn rejected_note(path: &Path, what: &str, count: usize) -> Option<String> {
    (count > 0).then(|| {
        format!("{what} of {} left out as unannotated, rejected, ignored or cancelled: {count}", path.display())
    })
}
