//! What a data set is for, judged by its first file.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::records::{self, Format};
use super::splits::Splits;
use super::topics::{self, Columns};
use super::{entities, source};
use crate::settings::Encoding;

/// How much of a text file is looked at.
const START_BYTES: u64 = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Topics,
    Entities,
    /// Text without labels
    Corpus,
}

/// A data set, and how to read it.
pub struct Request {
    pub data: PathBuf,
    /// Without one, the data shows it.
    pub kind: Option<Kind>,
    pub columns: Columns,
    pub encoding: Encoding,
    /// Divides topics that name no splits.
    pub seed: u32,
}

impl Request {
    pub fn kind(&self) -> Result<Kind> {
        if let Some(kind) = self.kind.or((self.columns != Columns::default()).then_some(Kind::Topics)) {
            return Ok(kind);
        }
        ensure!(self.data != Path::new(source::STANDARD_INPUT), "say what standard input holds, with --kind");
        let splits = Splits::find(&self.data)?;
        let files = splits.parts().into_iter().flat_map(|(_, files)| files);
        if files.clone().any(|file| source::extension(file) == "ann") {
            return Ok(Kind::Entities);
        }
        let mut files = files.filter(|file| !source::is_about_the_data(file) && !topics::lists_labels(file));
        files
            .find_map(|file| self.kind_of(file).transpose())
            .with_context(|| format!("{} is empty, or in no format that is read", self.data.display()))?
    }

    /// Nothing for a file that does not show it.
    fn kind_of(&self, file: &Path) -> Result<Option<Kind>> {
        let (format, extension) = (Format::of(file), source::extension(file));
        if let Some(Format::JsonLines | Format::Json | Format::Parquet) = format {
            let first = records::first(file, self.encoding, &|names| self.columns.check_text(names))?;
            let Some(record) = first else { return Ok(None) };
            let has_topic = self.columns.has_topic(&record);
            return Ok(Some(match entities::holds_entities(&record) {
                true if has_topic => bail!("{} has both entities and a label; say which with --kind", record.origin),
                true => Kind::Entities,
                false if self.columns.has_labels(&record.names()) || format == Some(Format::Json) => Kind::Topics,
                false => Kind::Corpus,
            }));
        }
        let is_conll = || -> Result<bool> {
            let mut start = Vec::new();
            source::open(file, self.encoding)?
                .take(START_BYTES)
                .read_to_end(&mut start)
                .map_err(|error| source::unreadable(file, error))?;
            Ok(entities::looks_like_conll(&String::from_utf8_lossy(&start)))
        };
        Ok(match extension.as_str() {
            "conll" | "iob" | "iob2" | "bio" => Some(Kind::Entities),
            "txt" if entities::has_annotations(file) => Some(Kind::Entities),
            "txt" | "tsv" if is_conll()? => Some(Kind::Entities),
            "txt" | "md" | "markdown" => Some(Kind::Corpus),
            _ if format.is_some() => Some(Kind::Topics),
            // It may be no text at all.
            _ => is_conll().unwrap_or(false).then_some(Kind::Entities),
        })
    }
}
