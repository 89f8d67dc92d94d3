//! JSON with an object on each line, and JSON files of any size. serde_json refuses nesting past 128 levels.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Result, anyhow, bail};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::{Fields, Place, Reader, tools};
use crate::data::{limits, source};

/// `jsonl` or `json`, if a text opens with a key and its colon or with a list of texts, perhaps below a comment.
pub(super) fn recognise(start: &str) -> Option<&'static str> {
    let has_comment = ["#", "//", "```"].iter().any(|mark| start.starts_with(mark));
    let start = start.split_once('\n').filter(|_| has_comment).map_or(start, |(_, rest)| rest);
    let inner = start.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '[');
    let is_list = start.trim_start().starts_with('[');
    let (rest, ends) = match inner.strip_prefix('{') {
        Some(rest) => (rest, &[':'][..]),
        None if is_list => (inner, &[',', ']'][..]),
        None => return None,
    };
    let mut texts = serde_json::Deserializer::from_str(rest).into_iter::<String>();
    texts.next()?.ok()?;
    let is_on_one_line = !is_list && inner.lines().next().is_some_and(|line| line.trim_end() != "{");
    rest[texts.byte_offset()..].trim_start().starts_with(ends).then_some(if is_on_one_line { "jsonl" } else { "json" })
}

pub(super) fn read_lines(reader: &mut Reader, mut text: impl BufRead) -> Result<()> {
    let path = reader.file.clone();
    let start = text.fill_buf().map_err(|error| source::unreadable(&path, error))?.trim_ascii_start();
    // A list of records, and not one of spaCy's pairs.
    if start.strip_prefix(b"[").is_some_and(|rest| !rest.trim_ascii_start().starts_with(b"\"")) {
        return read(reader, text);
    }
    source::each_line(&path, text, |line, number| {
        if line.trim().is_empty() {
            return Ok(());
        }
        if line.len() > limits::RECORD_VALUES && Size::default().with(line.as_bytes()).values > limits::RECORD_VALUES {
            bail!("{} {}", reader.origin(Place::Line(number)), limits::too_many_values());
        }
        let cause = match serde_json::from_str(line.trim()).map(tools::fields_of) {
            Ok(Some(fields)) => return reader.emit(Place::Line(number), fields),
            Ok(None) => source::excerpt(line.trim()),
            Err(error) => source::excerpt(&error.to_string().replace(" at line 1 column", " at column")),
        };
        let origin = reader.origin(Place::Line(number));
        let fault = anyhow!("{origin} is not a JSON object ({cause}); JSONL has one whole object on each line");
        reader.faults.borrow_mut().note(Err(fault))
    })
}

/// Reads a list of objects, or objects one after another, a record at a time.
pub(super) fn read(reader: &mut Reader, text: impl Read) -> Result<()> {
    let (path, record) = (reader.file.clone(), Cell::default());
    let text = Bounded { text, record: &record };
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(text));
    let mut records = Records { reader, record: &record, count: 0, refusal: None };
    while json.end().is_err() {
        let Err(error) = json.deserialize_any(&mut records) else { continue };
        let (place, cause) = (records.reader.origin(Place::Line(error.line())), error.to_string());
        return Err(match records.refusal {
            Some(refusal) => refusal,
            None if error.is_io() => source::unreadable(&path, error.into()),
            None if cause.starts_with("invalid unicode code point") => source::not_utf8(&path),
            None => anyhow!("{place} is not JSON with an object for each record ({})", source::excerpt(&cause)),
        });
    }
    Ok(())
}

/// The size of JSON that is not parsed yet.
#[derive(Clone, Copy, Default)]
struct Size {
    bytes: usize,
    values: usize,
    within: Within,
}

#[derive(Clone, Copy, Default)]
enum Within {
    #[default]
    Structure,
    Text,
    Escape,
}

impl Size {
    fn with(mut self, json: &[u8]) -> Self {
        self.bytes += json.len();
        for byte in json {
            match (self.within, byte) {
                (Within::Structure, b',' | b'[' | b'{') => self.values += 1,
                (Within::Structure, b'"') | (Within::Escape, _) => self.within = Within::Text,
                (Within::Text, b'"') => self.within = Within::Structure,
                (Within::Text, b'\\') => self.within = Within::Escape,
                _ => {}
            }
        }
        self
    }
}

struct Bounded<'a, R> {
    text: R,
    record: &'a Cell<Size>,
}

impl<R: Read> Read for Bounded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let refusal = |what: String| Err(io::Error::other(format!("an object {what}; save the data as JSONL")));
        match self.record.get() {
            Size { bytes, .. } if bytes > limits::RECORD_BYTES => refusal(limits::record_too_long()),
            Size { values, .. } if values > limits::RECORD_VALUES => refusal(limits::too_many_values()),
            size => self.text.read(buffer).inspect(|&count| self.record.set(size.with(&buffer[..count]))),
        }
    }
}

struct Records<'a, 'r> {
    reader: &'a mut Reader<'r>,
    record: &'a Cell<Size>,
    count: usize,
    /// The callback's error, which serde cannot carry.
    refusal: Option<anyhow::Error>,
}

impl Records<'_, '_> {
    fn emit<E: de::Error>(&mut self, fields: Fields) -> Result<(), E> {
        self.count += 1;
        self.record.update(|size| Size { bytes: 0, values: 0, ..size });
        self.refusal = self.reader.emit(Place::Record(self.count), fields).err();
        if self.refusal.is_some() { Err(E::custom("refused")) } else { Ok(()) }
    }

    /// The records of an outermost object: its columns as pandas saves them, the one list that it wraps, or itself.
    fn within(&self, mut object: Fields) -> Vec<Fields> {
        if object.values().all(Value::is_object) {
            let mut rows = Fields::new();
            for (name, column) in object {
                for (row, value) in into_object(column) {
                    rows.entry(row).or_insert(Value::Null)[&name] = value;
                }
            }
            return rows.into_values().map(into_object).collect();
        }
        let is_record = object.get("data").is_some_and(Value::is_object)
            || (self.reader.is_header)(&object.keys().map(String::as_str).collect::<Vec<_>>()).is_ok();
        // A text that was passed over is null among spaCy's pairs.
        let is_record_like =
            |item: &Value| item.is_object() || item.is_null() || item[0].is_string() && item[1].is_object();
        let mut lists = object.values_mut().filter_map(Value::as_array_mut);
        let mut lists = lists.by_ref().filter(|list| !list.is_empty() && list.iter().all(is_record_like));
        match (lists.next(), lists.next()) {
            (Some(list), None) if !is_record => list.drain(..).filter_map(tools::fields_of).collect(),
            _ => vec![object],
        }
    }
}

fn into_object(value: Value) -> Fields {
    if let Value::Object(fields) = value { fields } else { Fields::new() }
}

impl<'de> Visitor<'de> for &mut Records<'_, '_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(record) = list.next_element()? {
            self.emit(tools::fields_of(record).ok_or_else(|| de::Error::custom("expected an object"))?)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<(), A::Error> {
        let object = Fields::deserialize(MapAccessDeserializer::new(object))?;
        self.within(object).into_iter().try_for_each(|fields| self.emit(fields))
    }
}
