//! Standard input and pipes, which have no name to show their format and can be read only once.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, ensure};

use super::{STANDARD_INPUT, extension, unreadable};
use crate::data::limits::KEPT_STREAM_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum InputFormat {
    Text,
    Jsonl,
    Json,
    Csv,
    Tsv,
    Parquet,
    Xlsx,
    Conll,
}

/// What `--format` says, and whether the command names a stream. Like standard input, it is one for the process.
static DECLARED: OnceLock<(InputFormat, bool)> = OnceLock::new();
static KEPT: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());

pub fn is_stream(path: &Path) -> bool {
    path == Path::new(STANDARD_INPUT) || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// Gives the format of the streams among `paths`, or without any, of the files whose names show none.
pub fn declare_format(format: InputFormat, paths: &[&Path]) {
    DECLARED.get_or_init(|| (format, paths.iter().any(|path| is_stream(path))));
}

/// The declared format, if it is meant for this file. Ask only where the name shows no format of records.
pub fn declared_format(path: &Path) -> Option<InputFormat> {
    let &(format, is_for_streams) = DECLARED.get()?;
    let is_meant = if is_for_streams {
        is_stream(path)
    } else {
        !matches!(&*extension(path), "conll" | "ann" | "md" | "markdown")
    };
    is_meant.then_some(format)
}

/// Copies a stream to a temporary file, so that it can be read again. Does nothing for a file.
pub fn keep(path: &Path) -> Result<()> {
    if !is_stream(path) || kept(path).is_some() {
        return Ok(());
    }
    let stream: Box<dyn Read> =
        if path == Path::new(STANDARD_INPUT) { Box::new(io::stdin()) } else { Box::new(super::file(path)?) };
    let mut copy = tempfile::tempfile().context("cannot make a temporary file")?;
    let bytes =
        io::copy(&mut stream.take(KEPT_STREAM_BYTES + 1), &mut copy).map_err(|error| unreadable(path, error))?;
    let limit = KEPT_STREAM_BYTES >> 20;
    ensure!(bytes <= KEPT_STREAM_BYTES, "{} is over {limit} MB, which is a pipe's limit; give a file", path.display());
    KEPT.lock().expect("no holder panics").insert(path.to_owned(), copy);
    Ok(())
}

/// The copy of a stream, from its start. All handles share one position, so only the latest may be read.
pub(super) fn kept(path: &Path) -> Option<io::Result<File>> {
    let copy = KEPT.lock().expect("no holder panics").get(path)?.try_clone();
    Some(copy.and_then(|mut copy| copy.rewind().map(|()| copy)))
}
