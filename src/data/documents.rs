//! Whole documents, exactly as given, for a model to answer about.

use std::path::PathBuf;

use anyhow::Result;

use super::records::{self, Format};
use super::topics::Columns;
use super::{source, store};
use crate::settings::Encoding;

/// Short documents are handed over together, up to this much text, so that they share forward passes.
const GROUP_BYTES: usize = 1 << 18;

pub struct Document {
    /// Its file, and for a record its line or number.
    pub name: String,
    pub text: String,
}

/// Every file at or below the paths.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(paths.iter().map(|path| source::files(&store::locate(path)?)).collect::<Result<Vec<_>>>()?.concat())
}

/// Hands `take` the documents in order, a group at a time. A text file is one, and so is a record or a row.
/// Returns notes on what was passed over.
pub fn read(
    files: &[PathBuf],
    columns: &Columns,
    encoding: Encoding,
    mut take: impl FnMut(&[Document]) -> Result<()>,
) -> Result<Vec<String>> {
    let (mut group, mut bytes) = (Vec::new(), 0);
    let mut add = |document: Document| {
        bytes += document.text.len() + 1;
        group.push(document);
        if bytes < GROUP_BYTES {
            return Ok(());
        }
        bytes = 0;
        take(&std::mem::take(&mut group))
    };
    let mut notes = Vec::new();
    for path in files {
        if Format::of(path).is_none() {
            add(Document { name: path.display().to_string(), text: source::read(path, encoding)? })?;
            continue;
        }
        notes.extend(records::read(path, encoding, &|names| columns.check_text(names), |mut record| {
            add(Document { text: columns.take_text(&mut record)?, name: record.origin.name() })
        })?);
    }
    take(&group).map(|()| notes)
}
