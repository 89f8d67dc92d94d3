//! Whole documents, exactly as given, for a model to answer about.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::records::TableSign;
use super::source::{self, InputFormat};
use super::topics::Columns;
use super::{entities, records, store};
use crate::settings::Encoding;

/// Short documents are handed over together, up to this much text, so that they share forward passes.
const GROUP_BYTES: usize = 1 << 18;

pub struct RawDocument {
    /// Its file, and for a record its line or number.
    pub name: String,
    pub text: String,
}

/// Every file at or below the paths.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(paths.iter().map(|path| source::files(&store::locate(path)?)).collect::<Result<Vec<_>>>()?.concat())
}

/// Tells whether a file is at or below any of `paths`, by whatever name.
pub fn among(paths: &[PathBuf]) -> Result<impl Fn(&PathBuf) -> bool + use<>> {
    let files: HashSet<_> = files(paths)?.iter().filter_map(|path| path.canonicalize().ok()).collect();
    Ok(move |path: &PathBuf| !files.is_empty() && path.canonicalize().is_ok_and(|path| files.contains(&path)))
}

/// Opens a file that is to be read as prose. Records, a table or CoNLL are refused, unless `--format text` is given.
pub fn open_prose(path: &Path, columns: &Columns, encoding: Encoding, sign: TableSign) -> Result<impl BufRead + use<>> {
    let (start, text) = source::open_with_start(path, encoding)?;
    let declared = source::declared_format(path);
    if declared != Some(InputFormat::Text) {
        records::refuse_json(path, &start)?;
        if !matches!(&*source::extension(path), "md" | "markdown") {
            let has_rows = start.lines().filter(|line| !line.trim().is_empty()).count() > 2;
            let is_conll = declared == Some(InputFormat::Conll) || has_rows && entities::looks_like_conll(&start);
            let advice = "`nomolab data convert --to spans` gives its texts";
            ensure!(!is_conll, "{} holds words with their tags (CoNLL), not prose; {advice}", path.display());
            records::refuse_table(path, &start, &|names| columns.check_text(names), sign)?;
        }
    }
    Ok(text)
}

/// The whole text of a file of prose.
pub fn prose(path: &Path, columns: &Columns, encoding: Encoding) -> Result<String> {
    source::whole(path, open_prose(path, columns, encoding, TableSign::HeaderOrEvenRows)?)
}

/// Hands `take` the documents at or below the paths in order, a group at a time. A text file is one, and so is a record
/// or a row. Returns notes on what was passed over. Files that cannot be read are the error, once the rest is done.
pub fn read(
    paths: &[PathBuf],
    columns: &Columns,
    encoding: Encoding,
    mut take: impl FnMut(&[RawDocument]) -> Result<()>,
) -> Result<Vec<String>> {
    let (mut group, mut bytes, has_failed) = (Vec::new(), 0, Cell::new(false));
    let mut add = |document: RawDocument| {
        bytes += document.text.len() + 1;
        group.push(document);
        if bytes < GROUP_BYTES {
            return Ok(());
        }
        bytes = 0;
        take(&std::mem::take(&mut group)).inspect_err(|_| has_failed.set(true))
    };
    let mut read_file = |path: &Path| {
        if records::format(path).is_none() {
            let text = prose(path, columns, encoding)?;
            return add(RawDocument { name: path.display().to_string(), text }).map(|()| Vec::new());
        }
        records::read(path, encoding, &|names| columns.check_text(names), |mut record| {
            add(RawDocument { text: columns.take_text(&mut record)?, name: record.origin.name() })
        })
    };
    let (mut notes, mut refusals) = (Vec::new(), Vec::new());
    for path in paths {
        let found = files(std::slice::from_ref(path)).map_err(|error| refusals.push(format!("{error:#}")));
        for file in found.unwrap_or_default() {
            match read_file(&file) {
                Ok(passed_over) => notes.extend(passed_over),
                Err(error) if has_failed.get() => return Err(error),
                Err(error) => refusals.push(format!("{error:#}")),
            }
        }
    }
    take(&group)?;
    ensure!(refusals.is_empty(), [refusals, notes].concat().join("\n"));
    Ok(notes)
}
