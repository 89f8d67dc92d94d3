//! What a data set is for, judged by its first file.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;

use super::source::InputFormat::{Conll, Json, Jsonl, Parquet, Text, Tsv};
use super::source::{self, InputFormat};
use super::splits::Splits;
use super::topics::{self, Columns};
use super::{corpus, documents, entities, records};
use crate::settings::Encoding;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Topics,
    Entities,
    /// Text without labels
    #[default]
    Corpus,
}

/// A data set, and how to read it.
pub struct DataRequest {
    pub data: PathBuf,
    /// Without one, the data shows it.
    pub kind: Option<Kind>,
    pub columns: Columns,
    pub encoding: Encoding,
    /// Divides topics that name no splits.
    pub seed: u32,
}

impl DataRequest {
    pub fn kind(&self) -> Result<Kind> {
        if let Some(kind) = self.kind.or((self.columns != Columns::default()).then_some(Kind::Topics)) {
            return Ok(kind);
        }
        source::keep(&self.data)?;
        let splits = Splits::find(&self.data)?;
        let files = splits.parts().into_iter().flat_map(|(_, files)| files);
        if files.clone().any(|file| source::extension(file) == "ann") {
            return Ok(Kind::Entities);
        }
        let files = files.filter(|file| !source::is_about_the_data(file) && !topics::lists_labels(file));
        if let Some(kind) = files.clone().find_map(|file| self.kind_of(file).transpose()) {
            return kind;
        }
        // Beside labelled data, a document is more likely its guidelines.
        if files.clone().any(|file| corpus::is_document(file)) {
            return Ok(Kind::Corpus);
        }
        for file in files.take(1) {
            documents::open_prose(file, &self.columns, self.encoding, records::TableSign::HeaderOrEvenRows)?;
        }
        bail!("{} is empty, or in no format that is read; --format says what it holds", self.data.display())
    }

    /// Nothing for a file that does not show it.
    fn kind_of(&self, file: &Path) -> Result<Option<Kind>> {
        let start = || source::open_with_start(file, self.encoding).map(|(start, _)| start);
        let is_conll = || start().map(|start| entities::looks_like_conll(&start) || entities::is_webanno(&start));
        match records::format(file) {
            Some(format @ (Jsonl | Json | Parquet)) => return self.kind_of_records(file, format),
            _ if source::extension(file) == "txt" && entities::has_annotations(file) => {
                return Ok(Some(Kind::Entities));
            }
            Some(Tsv) if is_conll()? => return Ok(Some(Kind::Entities)),
            Some(format) => {
                let is_entities = matches!(self.kind_of_records(file, format), Ok(Some(Kind::Entities)));
                return Ok(Some(if is_entities { Kind::Entities } else { Kind::Topics }));
            }
            None => {}
        }
        Ok(match (source::extension(file).as_str(), source::declared_format(file)) {
            ("conll" | "conllu" | "iob" | "iob2" | "bio", _) | (_, Some(Conll)) => Some(Kind::Entities),
            (_, Some(Text)) => Some(Kind::Corpus),
            ("txt", _) if is_conll()? => Some(Kind::Entities),
            ("txt" | "md" | "markdown", _) => Some(Kind::Corpus),
            // It may be no text at all.
            _ => is_conll().unwrap_or(false).then_some(Kind::Entities),
        })
    }

    fn kind_of_records(&self, file: &Path, format: InputFormat) -> Result<Option<Kind>> {
        let mut kind = None;
        let is_header = |names: &[&str]| {
            self.columns.check_text(names).or_else(|error| entities::check_columns(names).or(Err(error)))
        };
        source::until_enough(records::read(file, self.encoding, &is_header, |mut record| {
            let has_labels = self.columns.has_labels(&record.names()) || record.fields.contains_key("accept");
            kind = Some(match entities::holds_entities(&mut record) {
                true if self.columns.has_topic(&record) => {
                    bail!("{} has both entities and a label; say which with --kind", record.origin)
                }
                true => Kind::Entities,
                false if has_labels => Kind::Topics,
                // Prodigy writes no spans for a text without entities, and no label for one that was passed over.
                false if entities::is_answered(&record) => {
                    kind = Some(Kind::Entities);
                    return Ok(());
                }
                false if format == Json => Kind::Topics,
                false => Kind::Corpus,
            });
            Err(source::Enough.into())
        }))?;
        Ok(kind)
    }
}
