//! Whole documents: plain text exactly as given, and the text of PDF, Word and HTML files.

mod html;
mod pdf;
mod reader;
mod spool;
#[cfg(test)]
mod tests;
pub mod word;

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{BufRead, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;

use super::records::TableSign;
use super::source::{self, DocumentKind, InputFormat, Opened};
use super::topics::Columns;
use super::{entities, records, store};
use crate::greek::articles::{Article, articles};
use crate::greek::hyphens::Mended;
use crate::settings::Encoding;
pub use reader::{DocumentReader, GRAMMAR_BYTES, MODEL_BYTES, Source, Unread};
pub use spool::extracted_once;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RawDocument {
    /// Its file, and for a record its line or number.
    pub name: String,
    /// What its record calls it.
    pub id: Option<String>,
    /// Its number, if it is one article of what `name` names.
    pub article: Option<String>,
    pub text: String,
    /// Whether the text was taken out of another format.
    pub is_extracted: bool,
    /// For a PDF, the byte of `text` at which each page starts.
    pub pages: Vec<usize>,
    /// Those that are scans, from 1.
    pub unread_pages: Vec<usize>,
}

impl RawDocument {
    pub fn page_at(&self, byte: usize) -> Option<usize> {
        (!self.pages.is_empty()).then(|| self.pages.partition_point(|&start| start <= byte))
    }

    /// With broken words joined. Offsets into a PDF, Word or HTML file count in this.
    pub fn printed_text(&self) -> Cow<'_, str> {
        if self.is_extracted { self.text.as_str().into() } else { Mended::new(&self.text).text }
    }

    /// A document for each of its articles, or itself if it has none.
    pub fn by_article(&self) -> Vec<Self> {
        let part = |article: Article| Self {
            name: self.name.clone(),
            id: self.id.clone(),
            article: Some(article.number),
            is_extracted: self.is_extracted,
            pages: self.pages.iter().map(|start| start.saturating_sub(article.bytes.start)).collect(),
            text: self.text[article.bytes].to_owned(),
            unread_pages: Vec::new(),
        };
        let parts = Vec::from_iter(articles(&self.text).into_iter().map(part));
        if parts.is_empty() { vec![self.clone()] } else { parts }
    }

    /// What its reader should know is missing.
    pub fn caveat(&self) -> Option<String> {
        let (name, pages) = (&self.name, source::excerpt(&self.unread_pages.iter().join(", ")));
        (!pages.is_empty()).then(|| format!("{name} has pages with pictures and no text, which are not read: {pages}"))
    }
}

fn extract(path: &Path, kind: DocumentKind, source: impl Read) -> Result<RawDocument> {
    let (bytes, of_text) = (source::whole_bytes(path, source)?, |text: String| RawDocument {
        text: Mended::new(&text).text.into_owned(),
        ..RawDocument::default()
    });
    let document = match kind {
        DocumentKind::Pdf => pdf::extract(bytes),
        DocumentKind::Word => word::extract(&bytes).map(of_text),
        DocumentKind::Html => {
            let page = String::from_utf8(bytes)
                .or_else(|error| html::decode(error.as_bytes()).ok_or_else(|| source::not_utf8(path)))?;
            Ok(of_text(html::extract(&page)))
        }
    };
    let name = path.display().to_string();
    Ok(RawDocument { name, is_extracted: true, ..document.map_err(|error| anyhow!("{} {error:#}", path.display()))? })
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

/// Opens a file that is to be read as prose.
pub fn open_prose(
    path: &Path,
    columns: &Columns,
    encoding: Encoding,
    sign: TableSign,
) -> Result<Box<dyn BufRead + Send>> {
    match source::open_any(path, encoding)? {
        Opened::Text(start, text) => check_prose(path, &start, columns, sign).map(|()| text),
        Opened::Document(kind, source) => Ok(Box::new(Cursor::new(extract(path, kind, source)?.text))),
    }
}

/// Refuses records, a table or CoNLL, unless `--format text` is given.
fn check_prose(path: &Path, start: &str, columns: &Columns, sign: TableSign) -> Result<()> {
    let declared = source::declared_format(path);
    if declared != Some(InputFormat::Text) {
        records::refuse_json(path, start)?;
        if !matches!(&*source::extension(path), "md" | "markdown") {
            let has_rows = start.lines().filter(|line| !line.trim().is_empty()).count() > 2;
            let is_conll = declared == Some(InputFormat::Conll) || has_rows && entities::looks_like_conll(start);
            let advice = "`nomolab data convert --to spans` gives its texts";
            ensure!(!is_conll, "{} holds words with their tags (CoNLL), not prose; {advice}", path.display());
            records::refuse_table(path, start, &|names| columns.check_text(names), sign)?;
        }
    }
    Ok(())
}

/// A file of prose, whole.
pub fn prose(path: &Path, columns: &Columns, encoding: Encoding) -> Result<RawDocument> {
    match source::open_any(path, encoding)? {
        Opened::Text(start, text) => {
            check_prose(path, &start, columns, TableSign::HeaderOrEvenRows)?;
            Ok(RawDocument {
                name: path.display().to_string(),
                text: source::whole(path, text)?,
                ..RawDocument::default()
            })
        }
        Opened::Document(kind, source) => extract(path, kind, source),
    }
}
