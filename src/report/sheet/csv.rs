//! Tables for spreadsheets and scripts.

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::{Cell, Sheet};
use crate::data::output::fill_file;
use crate::data::records::spreadsheet_text;
use crate::display::printable;

/// A user's text as a cell that no spreadsheet runs and no terminal obeys.
pub fn text(text: &str) -> String {
    spreadsheet_text(&printable(text)).into_owned()
}

/// The file starts with a byte-order mark, without which Excel garbles Greek.
pub fn writer<W: Write>(mut file: W) -> Result<csv::Writer<W>> {
    file.write_all("\u{FEFF}".as_bytes())?;
    Ok(csv::Writer::from_writer(file))
}

pub fn write(path: &Path, rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    fill_file(path, |file| {
        let mut writer = writer(file)?;
        rows.into_iter().try_for_each(|row| writer.write_record(row))?;
        Ok(writer.flush()?)
    })
}

/// Scores are fractions in full. Deviations, and the marks of the best, have columns of their own where there are any.
pub fn rows(sheet: &Sheet) -> Vec<Vec<String>> {
    type Part = fn(&Cell) -> Option<String>;
    let value: Part = |cell| match cell {
        Cell::Text(words) | Cell::Starred(words) => Some(text(words)),
        Cell::Score { spread, .. } => Some(spread.mean.to_string()),
        other => Some(other.plain()),
    };
    let deviation: Part = |cell| match cell {
        Cell::Score { spread, .. } => spread.deviation.map(|deviation| deviation.to_string()),
        _ => None,
    };
    let best: Part = |cell| matches!(cell, Cell::Score { is_best: true, .. }).then(|| "true".into());
    let parts = [("", value), (" sd", deviation), (" best", best)];
    let columns: Vec<_> = (0..sheet.columns.len())
        .flat_map(|column| parts.map(|(suffix, part)| (column, suffix, part)))
        .filter(|(column, suffix, part)| suffix.is_empty() || sheet.rows().any(|row| part(&row[*column]).is_some()))
        .collect();
    let header = columns.iter().map(|(column, suffix, _)| text(&(sheet.columns[*column].full_title() + suffix)));
    let row =
        |row: &Vec<Cell>| columns.iter().map(|(column, _, part)| part(&row[*column]).unwrap_or_default()).collect();
    [header.collect()].into_iter().chain(sheet.rows().map(row)).collect()
}
