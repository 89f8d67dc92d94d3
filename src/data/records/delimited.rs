//! CSV and TSV, with whichever separator their header has.

use std::borrow::Cow;
use std::io::{self, Read};

use anyhow::{Result, bail, ensure};
use regex::bytes::Regex;

use super::table::{TITLE_ROWS, Table};
use super::{HeaderCheck, Place, Reader};
use crate::data::{limits, source};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How much of a file is searched for its header.
const START_BYTES: u64 = 1 << 18;

/// Whether a spreadsheet would run the cell as a formula, were it not for any apostrophes before it.
fn is_like_formula(cell: &str) -> bool {
    let cell = cell.trim_start_matches('\'');
    cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@'])
}

/// A cell that a spreadsheet shows as text and never runs. Reading the file takes the added apostrophe off again.
pub fn spreadsheet_text(cell: &str) -> Cow<'_, str> {
    if is_like_formula(cell) { format!("'{cell}").into() } else { cell.into() }
}

fn original_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_like_formula(rest)).unwrap_or(cell)
}

fn rows<R: Read>(text: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

/// The separator that gives a header, or failing that the one that gives most columns.
fn separator(start: &[u8], usual: u8, is_header: HeaderCheck) -> u8 {
    let fitness = |&separator: &u8| {
        let rows = rows(start, separator).into_records().map_while(Result::ok);
        let rows: Vec<_> = rows.filter(|row| row.iter().any(|cell| !cell.is_empty())).take(TITLE_ROWS + 1).collect();
        let header = rows.iter().find(|row| is_header(&row.iter().collect::<Vec<_>>()).is_ok());
        (header.is_some(), header.or(rows.first()).map(|row| row.len()), separator == usual)
    };
    SEPARATORS.into_iter().max_by_key(fitness).unwrap_or(usual)
}

/// What shows that a text is a table.
#[derive(Clone, Copy, PartialEq)]
pub enum TableSign {
    /// Known column names. Enough for a corpus, where a law's annex may be all rows.
    Header,
    HeaderOrEvenRows,
}

/// `csv` or `tsv`, if the start of a text is a table.
pub(super) fn recognise(start: &str, is_header: HeaderCheck, sign: TableSign) -> Option<&'static str> {
    let is_table = |&separator: &u8| {
        let rows = rows(start.as_bytes(), separator).into_records().map_while(Result::ok);
        let rows: Vec<_> = rows.filter(|row| !row.as_slice().trim().is_empty()).take(2 * TITLE_ROWS).collect();
        let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().collect()).collect();
        let are_names =
            |row: &[&str]| row.iter().all(|cell| cell.split_whitespace().count() <= 3 && !cell.ends_with('.'));
        // Prose has a space after its commas, but for those in numbers, and a tab after a list's number.
        let divides = |pair: &[&str]| {
            let is_number = pair[0].ends_with(char::is_numeric) && pair[1].starts_with(char::is_numeric);
            let is_item = pair[0].chars().count() < 7 && pair[0].ends_with(['.', ')', '•', '-', '–']);
            let is_blank = pair[0].is_empty() || pair[1].is_empty();
            !(is_blank || pair[1].starts_with(char::is_whitespace) || is_number || is_item)
        };
        let is_known = |pair: &[Vec<&str>]| {
            let is_markdown = separator == b'|' && pair[0][0].is_empty();
            pair.iter().all(|row| row.len() > 1) && !is_markdown && are_names(&pair[0]) && is_header(&pair[0]).is_ok()
        };
        let Some(first) = rows.first() else { return false };
        let even = rows.iter().filter(|row| row.len() == first.len() && row.windows(2).any(divides)).count();
        let is_even = even >= if are_names(first) { 2 } else { 3 } && 4 * even >= 3 * rows.len();
        let is_ruled = separator == b'|' && first[0].is_empty();
        let has_header = rows.windows(2).take(TITLE_ROWS + 1).any(is_known) || rows.len() > 1 && first == &["text"];
        has_header || sign == TableSign::HeaderOrEvenRows && is_even && !is_ruled
    };
    SEPARATORS.into_iter().find(is_table).map(|separator| if separator == b'\t' { "tsv" } else { "csv" })
}

/// Keeps the bytes of the row that is being read, since the csv crate accepts any quoting and counts only LF.
struct Kept<R> {
    text: R,
    bytes: Vec<u8>,
}

impl<R: Read> Read for Kept<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes.len() > limits::RECORD_BYTES {
            return Err(io::Error::other(format!("a row {}; is a quote left open?", limits::record_too_long())));
        }
        let count = self.text.read(buffer)?;
        self.bytes.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}

/// Counts lines that end in LF, CRLF or CR, over successive pieces of a file.
#[derive(Default)]
struct LineCount {
    ends: usize,
    after_return: bool,
}

impl LineCount {
    fn pass(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.ends += usize::from(byte == b'\r' || byte == b'\n' && !self.after_return);
            self.after_return = byte == b'\r';
        }
    }
}

pub(super) fn read(reader: &mut Reader, usual: u8) -> Result<()> {
    let path = reader.file.clone();
    let unreadable = |error: io::Error| source::unreadable(&path, error);
    let (mut rest, mut start) = (source::open(&path, reader.encoding)?, Vec::new());
    rest.by_ref().take(START_BYTES).read_to_end(&mut start).map_err(unreadable)?;
    let separator = separator(&start, usual, reader.is_header);
    let between = format!(r"\x{separator:02X}");
    let cell = format!(r#"(?:"(?:[^"]|"")*" *|[^"{between}][^{between}]*)?"#);
    let well_quoted = Regex::new(&format!("(?-u)^{cell}(?:{between}{cell})*$"))?;

    let mut rows = rows(Kept { text: start.chain(rest), bytes: Vec::new() }, separator);
    let (mut table, mut row, mut lines, mut done) = (Table::default(), csv::ByteRecord::new(), LineCount::default(), 0);
    while table.is_readable() && rows.read_byte_record(&mut row).map_err(|error| unreadable(error.into()))? {
        let length = rows.position().byte() - std::mem::replace(&mut done, rows.position().byte());
        let raw: Vec<u8> = rows.get_mut().bytes.drain(..length as usize).collect();
        let (blank, raw) = raw.split_at(raw.iter().take_while(|byte| b"\r\n".contains(byte)).count());
        lines.pass(blank);
        let origin = reader.origin(Place::Line(lines.ends + 1));
        lines.pass(raw);
        ensure!(row.len() <= limits::CELLS, "{origin} has over {} cells", limits::CELLS);
        let raw = &raw[..raw.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1)];
        let cells: Vec<&[u8]> = if well_quoted.is_match(raw) {
            row.iter().collect()
        } else if (separator == b'\t' || !table.has_header()) && memchr::memchr2(b'\r', b'\n', raw).is_none() {
            // TSV is often written with no quoting at all, and so is a title.
            raw.split(|&byte| byte == separator).collect()
        } else {
            let advice = "put quotes around the whole cell, and double those inside it";
            bail!("{origin} has a cell that opens with a quote and does not end with one; {advice}");
        };
        let cells = cells.into_iter().map(|cell| str::from_utf8(cell).map(|cell| original_text(cell).to_owned()));
        let cells = cells.collect::<Result<_, _>>().map_err(|_| source::not_utf8(&path))?;
        table.push(reader, origin.place, cells)?;
    }
    table.finish()
}
