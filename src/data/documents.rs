//! Whole documents, exactly as given, for a model to answer about.

use std::io::BufRead;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::source;
use crate::settings::Encoding;

/// Short documents are handed over together, up to this much text, so that they share forward passes.
const GROUP_BYTES: usize = 1 << 18;

#[derive(Deserialize)]
pub struct Document {
    /// Its file, and for JSONL its line.
    #[serde(skip)]
    pub name: String,
    pub text: String,
}

/// Every file at or below the paths.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(paths.iter().map(|path| source::files(path)).collect::<Result<Vec<_>>>()?.concat())
}

/// Hands `take` the documents in order, a group at a time. A file is one, and so is a line of JSONL.
pub fn read(files: &[PathBuf], encoding: Encoding, mut take: impl FnMut(&[Document]) -> Result<()>) -> Result<()> {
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
    for path in files {
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jsonl")) {
            add(Document { name: path.display().to_string(), text: source::read(path, encoding)? })?;
            continue;
        }
        for (line, number) in source::open(path, encoding)?.lines().zip(1..) {
            let (line, name) =
                (line.map_err(|error| source::unreadable(path, error))?, format!("{}:{number}", path.display()));
            if !line.trim().is_empty() {
                let document =
                    serde_json::from_str(&line).with_context(|| format!("{name} is not an object with a `text`"))?;
                add(Document { name, ..document })?;
            }
        }
    }
    take(&group)
}
