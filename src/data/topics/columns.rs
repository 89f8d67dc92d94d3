//! Which columns hold a document's text and its labels.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::labels::GLC_LEVELS;
use crate::data::entities::ENTITY_TABLE;
use crate::data::limits;
use crate::data::records::{Record, find_column, list_columns, list_in_cell};
use crate::data::source::excerpt;
use crate::greek::letters::tidy;

const TEXT: &[&str] = &["text", "κείμενο", "content", "body", "sentence", "input"];
/// A document as in figure 7 of the Greek Legal Code paper.
const PARTS: [&str; 2] = ["header", "articles"];
const GREEK_LEVELS: [&str; 3] = ["τόμος", "κεφάλαιο", "θέμα"];
const FLAT_LABEL: &[&str] = &["label", "labels", "topic", "category", "class", "ετικέτα", "κατηγορία"];

pub(super) const ONE_LABEL: &str = "a document takes one label, so keep one";

/// The columns that the user named. Those left out are found by their usual names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Columns {
    pub text: Option<String>,
    /// Top level first.
    pub labels: Vec<String>,
}

/// A level's name, and its column as the file spells it.
pub(super) struct Level {
    pub name: String,
    column: String,
}

impl Columns {
    fn text_names(&self) -> Vec<&str> {
        self.text.as_deref().map_or(TEXT.to_vec(), |name| vec![name])
    }

    /// Whether a record with these columns has a text.
    pub fn check_text(&self, names: &[&str]) -> Result<()> {
        let has_parts = || self.text.is_none() && PARTS.iter().all(|part| find_column(names, &[part]).is_some());
        if find_column(names, &self.text_names()).is_some() || has_parts() {
            return Ok(());
        }
        let advice = match find_column(names, &["word", "token", "tokens", "words"]).filter(|_| names.len() > 1) {
            Some(_) if self.text.is_none() => ENTITY_TABLE,
            _ => "name the one with the text in --text-column",
        };
        bail!("there is no column {:?} among {}; {advice}", self.text_names()[0], list_columns(names))
    }

    /// Whether a record with these columns has labels.
    pub fn has_labels(&self, names: &[&str]) -> bool {
        self.levels(names).is_ok()
    }

    /// Whether the record has a text and a label that is no list of tags or spans.
    pub fn has_topic(&self, record: &Record) -> bool {
        let is_one = |level: &Level| record.get(&[&level.column]).is_some_and(Value::is_string);
        self.check_text(&record.names()).and(self.levels(&record.names())).is_ok_and(|levels| levels.iter().any(is_one))
    }

    pub fn take_text(&self, record: &mut Record) -> Result<String> {
        let text = record.take(&self.text_names()).map(Ok).unwrap_or_else(|| {
            self.check_text(&record.names()).map(|()| PARTS.iter().filter_map(|part| record.take(&[part])).collect())
        });
        text.and_then(joined).with_context(|| record.origin.to_string())
    }

    /// The levels that a record with these columns has.
    pub(super) fn levels(&self, names: &[&str]) -> Result<Vec<Level>> {
        let level = |wanted: &[&str]| {
            let column = names[find_column(names, wanted)?].to_owned();
            let known =
                GLC_LEVELS.iter().zip(GREEK_LEVELS).find(|(_, greek)| find_column(&[&column], &[greek]).is_some());
            Some(Level { name: known.map_or_else(|| tidy(&column).to_lowercase(), |(&name, _)| name.into()), column })
        };
        let missing = |name: &str| {
            format!("there is no column {name:?} among {}; name the labels' in --label-column", list_columns(names))
        };
        if !self.labels.is_empty() {
            return self.labels.iter().map(|name| level(&[name]).with_context(|| missing(name))).collect();
        }
        let levels: Vec<_> =
            GLC_LEVELS.iter().zip(GREEK_LEVELS).filter_map(|(name, greek)| level(&[name, greek])).collect();
        // Beside a `label`, a lone `subject` or `volume` is more likely something else, such as a title.
        match level(FLAT_LABEL) {
            Some(flat) if levels.len() < 2 => Ok(vec![flat]),
            None if levels.is_empty() => bail!(missing("label")),
            _ => Ok(levels),
        }
    }
}

/// A text, or the texts in a list as lines of one.
fn joined(value: Value) -> Result<String> {
    Ok(match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        Value::Number(number) => number.to_string(),
        Value::Array(parts) => {
            let parts = parts.into_iter().map(joined).collect::<Result<Vec<_>>>()?;
            parts.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
        }
        other => bail!("{} is not a text", excerpt(&other.to_string())),
    })
}

impl Level {
    pub fn take_label(&self, record: &mut Record) -> Result<String> {
        let value = record.take(&[&self.column]).unwrap_or_default();
        let (origin, column) = (&record.origin, &self.column);
        let list = value.as_str().and_then(list_in_cell);
        let one = match list.as_ref().unwrap_or(&value) {
            Value::Array(list) if list.len() < 2 => list.first().unwrap_or(&Value::Null),
            other => other,
        };
        let label = match one {
            Value::String(label) => tidy(label),
            Value::Null => String::new(),
            // pandas saves 3 as 3.0 when a column has gaps.
            Value::Number(number) => number.to_string().trim_end_matches(".0").to_owned(),
            Value::Bool(truth) => truth.to_string(),
            _ => {
                let cell = excerpt(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
                bail!("{origin} has the list {cell} as its {column:?}; {ONE_LABEL}")
            }
        };
        ensure!(!label.is_empty(), "{origin} has no {column:?}; fill it in, or remove the row");
        let (most, hint) = (limits::LABEL_BYTES, "is it the text?");
        ensure!(label.len() <= most, "{origin} has a {column:?} of over {most} bytes, which is the limit; {hint}");
        Ok(label)
    }
}
