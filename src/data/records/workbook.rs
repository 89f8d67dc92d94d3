//! Excel workbooks. Every visible sheet that has the header is read.

use std::io::{self, BufReader, Seek};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use calamine::{DataRef, Reader as _, SheetType, SheetVisible, Xlsx};

use super::table::Table;
use super::{Place, Reader};
use crate::data::limits::{self, Expansion};
use crate::data::source;

pub(super) fn read(reader: &mut Reader) -> Result<()> {
    let path = reader.file.clone();
    let damaged = || format!("cannot read {} as an xlsx workbook", path.display());
    let mut file = source::seekable(&path)?;
    // Many cells can share one long string.
    let mut expansion = Expansion::of(file.metadata()?.len());
    check_expansion(&mut file).with_context(damaged)?;
    let mut workbook = Xlsx::new(BufReader::new(file)).with_context(damaged)?;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let (sheets, hidden): (Vec<_>, Vec<_>) = sheets.partition(|sheet| sheet.visible == SheetVisible::Visible);
    reader.notes.extend(hidden.iter().map(|sheet| format!("the hidden sheet {:?} is not read", sheet.name)));
    let sheets: Vec<Arc<str>> = sheets.into_iter().map(|sheet| sheet.name.as_str().into()).collect();
    let (mut found_header, mut refusals) = (false, Vec::new());

    for sheet in sheets {
        let mut cells = workbook.worksheet_cells_reader(&sheet).with_context(damaged)?;
        let (mut table, mut row, mut number) = (Table::default(), Vec::new(), 0);
        let place = |number: u32| Place::SheetRow(sheet.to_string(), number as usize + 1);
        while table.is_readable()
            && let Some(cell) = cells.next_cell().with_context(damaged)?
        {
            let ((cell_row, column), text) = (cell.get_position(), text(cell.get_value()));
            if cell_row != number {
                table.push(reader, place(std::mem::replace(&mut number, cell_row)), std::mem::take(&mut row))?;
            }
            let column = column as usize;
            ensure!(column < limits::CELLS, "{} has over {} cells", reader.origin(place(number)), limits::CELLS);
            if !text.is_empty() {
                expansion.spend((text.len() + column.saturating_sub(row.len())) as u64).with_context(damaged)?;
                row.resize(row.len().max(column + 1), String::new());
                row[column] = text;
            }
        }
        table.push(reader, place(number), row)?;
        found_header |= table.has_header();
        refusals.extend(table.finish().err());
    }
    if !found_header && !refusals.is_empty() {
        return Err(refusals.swap_remove(0));
    }
    reader.notes.extend(refusals.iter().map(|refusal| format!("a sheet is not read: {refusal}")));
    Ok(())
}

/// Unpacks the file once to nowhere: the sizes that a zip file declares may be false.
fn check_expansion(file: &mut std::fs::File) -> Result<()> {
    let mut expansion = Expansion::of(file.metadata()?.len());
    let mut parts = zip::ZipArchive::new(BufReader::new(&*file))?;
    for index in 0..parts.len() {
        expansion.copy(&mut parts.by_index(index)?, &mut io::sink())?;
    }
    Ok(file.rewind()?)
}

fn text(cell: &DataRef) -> String {
    match cell {
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(date) => {
            let (year, month, day, ..) = date.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}")
        }
        // A failed formula, such as #N/A, is no text and no label.
        DataRef::Error(_) | DataRef::Empty => String::new(),
    }
}
