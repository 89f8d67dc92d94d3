//! From rows of cells to records: finds the header below any title, and passes over empty rows.

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;
use serde_json::Value;

use super::{Fields, Place, Reader};
use crate::data::limits;
use crate::data::source::{excerpt, with_line_feeds};

/// How many rows that are not empty may stand above the header.
pub(super) const TITLE_ROWS: usize = 20;

#[derive(Default)]
pub(super) struct Table {
    header: Option<Vec<String>>,
    title_rows: usize,
    /// The widest row so far, which is most likely meant as the header, and why it is none.
    likeliest: Option<(usize, anyhow::Error)>,
}

impl Table {
    pub fn has_header(&self) -> bool {
        self.header.is_some()
    }

    /// Whether further rows can be of use.
    pub fn is_readable(&self) -> bool {
        self.has_header() || self.title_rows <= TITLE_ROWS
    }

    pub fn push(&mut self, reader: &mut Reader, place: Place, cells: Vec<String>) -> Result<()> {
        let Some(last) = cells.iter().rposition(|cell| !cell.trim().is_empty()) else { return Ok(()) };
        let Some(header) = &self.header else { return self.try_header(reader, place, &cells[..=last]) };
        if last >= header.len() {
            let (origin, width, extra) = (reader.origin(place), last + 1, excerpt(&cells[last]));
            let advice = format!("name the column of {extra:?}, or put quotes around a text that holds the separator");
            bail!("{origin} has {width} cells under a header of {}; {advice}", header.len());
        }
        let cells = cells.into_iter().chain(std::iter::repeat(String::new()));
        let cells = cells.map(|cell| Value::from(with_line_feeds(cell)));
        let fields: Fields = header.iter().cloned().zip(cells).filter(|(name, _)| !name.is_empty()).collect();
        // Tables that were joined end to end repeat their header.
        if fields.iter().all(|(name, cell)| cell == name) {
            reader.notes.push(format!("{} repeats the header, and is not read", reader.origin(place)));
            return Ok(());
        }
        reader.emit(place, fields)
    }

    fn try_header(&mut self, reader: &mut Reader, place: Place, cells: &[String]) -> Result<()> {
        let (names, origin, width) =
            (Vec::from_iter(cells.iter().map(|cell| cell.trim())), reader.origin(place), cells.len());
        if let Err(error) = (reader.is_header)(&names) {
            self.title_rows += 1;
            if self.likeliest.as_ref().is_none_or(|(widest, _)| width > *widest) {
                self.likeliest = Some((width, error.context(origin.to_string())));
            }
            return Ok(());
        }
        ensure!(width <= limits::COLUMNS, "{origin} has over {} columns, which is the limit", limits::COLUMNS);
        if let Some(twice) =
            names.iter().filter(|name| !name.is_empty()).duplicates_by(|name| name.to_lowercase()).next()
        {
            bail!("{origin} has two columns named {:?}; rename one", excerpt(twice));
        }
        if self.title_rows > 0 {
            reader.notes.push(format!("{origin} is the header; what is above it is not read"));
        }
        self.header = Some(names.into_iter().map(str::to_owned).collect());
        Ok(())
    }

    /// Fails if there were rows but no header.
    pub fn finish(self) -> Result<()> {
        match (self.header, self.likeliest) {
            (None, Some((_, error))) => Err(anyhow!("{error:#}")),
            _ => Ok(()),
        }
    }
}
