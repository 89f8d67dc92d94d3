//! Many documents, from files, records or memory, a group at a time.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{RawDocument, files, prose};
use crate::data::records;
use crate::data::topics::Columns;
use crate::settings::Encoding;

/// The text that is worked on at once: by a model, and by the grammar, which gives each document to one thread.
pub const MODEL_BYTES: usize = 1 << 18;
pub const GRAMMAR_BYTES: usize = 1 << 23;
/// The usual names of the column in which a table has its own ids.
const ID_COLUMNS: [&str; 7] = ["id", "doc_id", "document_id", "uid", "identifier", "αα", "κωδικός"];

pub enum Source {
    /// A file or a folder.
    Path(PathBuf),
    #[cfg_attr(not(feature = "python"), expect(dead_code))]
    Text(RawDocument),
}

/// The files that could not be read, while all others were.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unread(String);

/// How documents are read.
pub struct DocumentReader<'a> {
    pub columns: Columns,
    pub id_column: Option<&'a str>,
    pub encoding: Encoding,
    /// Whether each article is a document of its own.
    pub by_article: bool,
    /// Short documents are handed over together, up to this much text, so that they can share work.
    pub group_bytes: usize,
}

impl DocumentReader<'_> {
    /// For whole documents, with their columns under the usual names.
    pub fn new(encoding: Encoding, group_bytes: usize) -> Self {
        Self { columns: Columns::default(), id_column: None, encoding, by_article: false, group_bytes }
    }

    /// Hands `take` the documents of the sources in order, a group at a time. A file of prose is one, and so is a
    /// record or a row. Returns notes on what was passed over, or once the rest is done, [`Unread`].
    pub fn read(
        &self,
        sources: impl IntoIterator<Item = Source>,
        mut take: impl FnMut(Vec<RawDocument>) -> Result<()>,
    ) -> Result<Vec<String>> {
        let Self { ref columns, id_column, encoding, by_article, group_bytes } = *self;
        let (mut group, mut bytes, has_failed) = (Vec::new(), 0, Cell::new(false));
        let mut add = |document: RawDocument| {
            bytes += document.text.len() + 1;
            if by_article {
                group.extend(document.by_article())
            } else {
                group.push(document)
            }
            if bytes < group_bytes {
                return Ok(());
            }
            bytes = 0;
            take(std::mem::take(&mut group)).inspect_err(|_| has_failed.set(true))
        };
        let read_file = |path: &Path, add: &mut dyn FnMut(RawDocument) -> Result<()>| {
            if records::format(path).is_none() {
                let document = prose(path, columns, encoding)?;
                let caveat = document.caveat();
                return add(document).map(|()| Vec::from_iter(caveat));
            }
            records::read(path, encoding, &|names| columns.check_text(names), |mut record| {
                let id = match id_column {
                    Some(name) => {
                        Some(record.get(&[name]).with_context(|| format!("{} has no column {name:?}", record.origin))?)
                    }
                    None => record.get(&ID_COLUMNS),
                };
                let id =
                    id.filter(|id| !id.is_null()).map(|id| id.as_str().map_or_else(|| id.to_string(), String::from));
                add(RawDocument {
                    id,
                    text: columns.take_text(&mut record)?,
                    name: record.origin.name(),
                    ..RawDocument::default()
                })
            })
        };
        let (mut notes, mut refusals) = (Vec::new(), Vec::new());
        for source in sources {
            let path = match source {
                Source::Path(path) => path,
                Source::Text(document) => {
                    add(document)?;
                    continue;
                }
            };
            let found = files(&[path]).map_err(|error| refusals.push(format!("{error:#}")));
            for file in found.unwrap_or_default() {
                match read_file(&file, &mut add) {
                    Ok(passed_over) => notes.extend(passed_over),
                    Err(error) if has_failed.get() => return Err(error),
                    Err(error) => refusals.push(format!("{error:#}")),
                }
            }
        }
        take(group)?;
        ensure!(refusals.is_empty(), Unread([refusals, notes].concat().join("\n")));
        Ok(notes)
    }
}
