//! Documents with a label for each level of a hierarchy, as in Greek Legal Code. Flat data has one level.

mod columns;
mod files;
mod hierarchy;
mod labels;
mod page_headers;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::corrections::Correctable;
use super::dataset::{Dataset, Id, Instance};
use super::labelling::Labelling;
pub use super::records::Origin;
use super::records::{self, FORMATS};
use super::source::{self, count_files};
use super::splits::{self, Split, Splits};
use crate::greek::letters::tidy;
use crate::settings::Encoding;
pub use columns::Columns;
use files::Files;
pub use hierarchy::lists_labels;
pub use labels::{Frequency, GLC_LEVELS, Labels, loosely};
pub use page_headers::{blank_page_headers, count_page_headers};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example {
    pub text: String,
    /// A label for each level, top first.
    pub path: Vec<String>,
    pub origin: Origin,
    /// Whether a correction has changed its labels.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_corrected: bool,
}

impl Instance for Example {
    const PLURAL: &str = "documents";

    fn id(&self) -> Id {
        xxh3_64(tidy(&self.text).as_bytes())
    }

    fn has_labels_of(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl Correctable for Example {
    fn file(&self) -> &Path {
        &self.origin.file
    }

    fn line_of(&self, _: usize) -> usize {
        self.origin.number()
    }

    fn words(&self) -> Vec<String> {
        self.text.split_whitespace().take(512).map(String::from).collect()
    }

    fn labelling(&self, levels: &[String]) -> Labelling {
        Labelling::Topics { levels: levels.into(), path: self.path.clone() }
    }

    fn corrected(&self, labels: &Labelling, wanted: &[String]) -> Option<Self> {
        let Labelling::Topics { levels, path } = labels else { return None };
        let label = |name| path.get(levels.iter().position(|level| level == name)?).cloned();
        let path: Vec<_> = wanted.iter().map(label).collect::<Option<_>>()?;
        Some(Self { is_corrected: path != self.path && !self.path.is_empty(), path, ..self.clone() })
    }

    fn unlabelled(file: &Path, line: usize, words: Vec<String>) -> Self {
        let origin = Origin { file: file.into(), place: records::Place::Line(line) };
        Self { text: words.join(" "), path: Vec::new(), origin, is_corrected: false }
    }
}

#[derive(Clone, Debug)]
pub struct TopicSet {
    pub data: Dataset<Example>,
    /// Those of a hierarchy file and of the training split, or without such a file those of all splits.
    pub labels: Labels,
}

/// Whether the file can hold documents, as opposed to describing them.
fn holds_documents(file: &Path) -> bool {
    records::format(file).is_some() && !lists_labels(file) && !source::is_about_the_data(file)
}

impl TopicSet {
    /// Reads a folder, or one file. A split that the data lacks while it names others stays empty.
    pub fn read(data: &Path, columns: &Columns, encoding: Encoding, seed: u32) -> Result<Self> {
        let mut set = Self::parse(data, columns, encoding, seed, false)?;
        if !set.data.is_named {
            set.data.unite_copies();
        }
        Ok(set)
    }

    /// As runs of format 1 read it: copies of a text that differ in their labels may be dealt to different splits, and
    /// all of GLC's catalogue counts.
    pub fn dealt(data: &Path, columns: &Columns, encoding: Encoding, seed: u32) -> Result<Self> {
        Self::parse(data, columns, encoding, seed, true)
    }

    fn parse(data: &Path, columns: &Columns, encoding: Encoding, seed: u32, is_format_1: bool) -> Result<Self> {
        let found = Splits::find(data)?;
        let mut files = Files { columns, encoding, levels: None, notes: Vec::new(), documents: 0, is_in_split: false };
        let mut others = found.skipped.clone();
        let mut read = |paths: &[PathBuf], split: Option<Split>| {
            files.is_in_split = split.is_some();
            let (paths, rest): (Vec<_>, Vec<_>) =
                paths.iter().cloned().partition(|it| it == data || holds_documents(it));
            others.extend(rest);
            files.read(&paths)
        };
        let mut rows = read(found.unsplit(), None)?;
        for split in Split::ALL {
            rows.extend(read(found.files(split), Some(split))?.into_iter().map(|(example, _)| (example, Some(split))));
        }
        let Files { levels, mut notes, .. } = files;
        let Some((levels, _)) = levels else {
            let skipped = count_files(&others, "in other formats");
            let advice = skipped.map(|skipped| format!(", so name a table with tabs .tsv ({skipped})"));
            bail!("{} holds no documents; topics are read from {FORMATS}{}", data.display(), advice.unwrap_or_default())
        };

        files::check_labels(&rows, &levels)?;
        let blank: Vec<_> = rows.iter().filter(|(example, _)| example.text.trim().is_empty()).collect();
        if let Some((first, _)) = blank.first() {
            notes.push(format!("documents without text: {}, the first at {}", blank.len(), first.origin));
        }
        let mut splits = Dataset::new(rows.iter().any(|(_, split)| split.is_some()));
        if !splits.is_named {
            let dealt = splits::deal(rows.iter().map(|(example, _)| (&example.path[..], &*example.text)), seed);
            rows.iter_mut().zip(dealt).for_each(|((_, split), dealt)| *split = Some(dealt));
        }
        for (example, split) in rows {
            let Some(split) = split else {
                bail!("{} names no split although other rows do; write train, dev or test", example.origin)
            };
            splits[split].push(example);
        }
        splits.notes = notes;
        let labels = labels(levels, &mut splits, &others, encoding, is_format_1)?;
        others.retain(|file| !lists_labels(file));
        splits.notes.extend(count_files(&others, "not read, being in no split or in another format"));
        Ok(Self { data: splits, labels })
    }

    /// What to say if the splits that `seed` made of `data` are used.
    pub fn split_note(&self, data: &Path, seed: u32) -> Option<String> {
        let note = || format!("{} names no splits, so it is divided 60/20/20 by seed {seed}", data.display());
        (!self.data.is_named).then(note)
    }
}

fn labels(
    levels: Vec<String>,
    splits: &mut Dataset<Example>,
    beside: &[PathBuf],
    encoding: Encoding,
    is_format_1: bool,
) -> Result<Labels> {
    let used: BTreeSet<_> = splits.iter().map(|(example, _)| &example.path).collect();
    let gives_labels =
        |file| hierarchy::is_hierarchy(file) && (is_format_1 || !hierarchy::is_beside_all_glc(file, &levels, &used));
    let Some(file) = beside.iter().find(|file| gives_labels(file.as_path())) else {
        return Labels::new(levels, used.into_iter().cloned());
    };
    let name_list = beside.iter().find(|file| hierarchy::is_name_list(file));
    let mut names = name_list.map(|file| hierarchy::read_name_list(file, encoding)).transpose()?.unwrap_or_default();
    let names: Vec<_> = levels.iter().map(|level| names.remove(level).unwrap_or_default()).collect();
    let mut listed = hierarchy::read(file, encoding, &levels)?;
    hierarchy::respell(&mut listed, &used, &names);
    if !is_format_1 {
        hierarchy::keep_glc_classes(file, &levels, &mut listed, &names);
    }
    let trained = splits[Split::Train].iter().map(|example| example.path.clone());
    let labels = Labels::new(levels, listed.into_iter().chain(trained))?;
    let unlisted = used.iter().filter(|path| labels.paths().binary_search(path).is_err()).count();
    splits.notes.push(format!("the labels are those of {} and of the training split", file.display()));
    if unlisted > 0 {
        let note = format!("label paths of dev or test that are in neither, and cannot be predicted: {unlisted}");
        splits.notes.push(note);
    }
    Ok(labels)
}
