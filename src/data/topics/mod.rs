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

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::dataset::{Dataset, Id, Instance};
pub use super::records::Origin;
use super::records::{FORMATS, Format};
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

#[derive(Clone, Debug)]
pub struct TopicSet {
    pub data: Dataset<Example>,
    /// Those of a hierarchy file and of the training split, or without such a file those of all splits.
    pub labels: Labels,
    /// What the user should know of how the data was read.
    pub notes: Vec<String>,
    /// Whether the data named no splits, and was divided by seed.
    pub was_split: bool,
}

/// Whether the file can hold documents, as opposed to describing them.
fn holds_documents(file: &Path) -> bool {
    Format::of(file).is_some() && !lists_labels(file) && !source::is_about_the_data(file)
}

impl TopicSet {
    /// Reads a folder, or one file. A split that the data lacks while it names others stays empty.
    pub fn read(data: &Path, columns: &Columns, encoding: Encoding, seed: u32) -> Result<Self> {
        let mut set = Self::parse(data, columns, encoding, seed, false)?;
        if set.was_split {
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
        let mut others = found.skipped().to_vec();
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
        let (levels, _) = levels.with_context(|| match count_files(&others, "in other formats") {
            Some(skipped) => format!(
                "{} holds no documents; topics are read from {FORMATS}, so name a table with tabs .tsv ({skipped})",
                data.display()
            ),
            None => format!("{} holds no documents; topics are read from {FORMATS}", data.display()),
        })?;

        files::check_labels(&rows, &levels)?;
        let blank: Vec<_> = rows.iter().filter(|(example, _)| example.text.trim().is_empty()).collect();
        notes.extend(
            blank
                .first()
                .map(|(first, _)| format!("documents without text: {}, the first at {}", blank.len(), first.origin)),
        );
        let was_split = rows.iter().all(|(_, split)| split.is_none());
        if was_split {
            let dealt = splits::deal(rows.iter().map(|(example, _)| (&example.path[..], &*example.text)), seed);
            rows.iter_mut().zip(dealt).for_each(|((_, split), dealt)| *split = Some(dealt));
        }
        let mut splits = Dataset::new(!was_split);
        for (example, split) in rows {
            let Some(split) = split else {
                bail!("{} names no split although other rows do; write train, dev or test", example.origin)
            };
            splits[split].push(example);
        }
        let labels = labels(levels, &splits, &others, encoding, is_format_1, &mut notes)?;
        others.retain(|file| !lists_labels(file));
        notes.extend(count_files(&others, "not read, being in no split or in another format"));
        Ok(Self { data: splits, labels, notes, was_split })
    }

    /// What to say if the splits that `seed` made of `data` are used.
    pub fn split_note(&self, data: &Path, seed: u32) -> Option<String> {
        self.was_split.then(|| format!("{} names no splits, so it is divided 60/20/20 by seed {seed}", data.display()))
    }

    pub fn examples(&self, split: Split) -> &[Example] {
        &self.data[split]
    }
}

fn labels(
    levels: Vec<String>,
    splits: &Dataset<Example>,
    beside: &[PathBuf],
    encoding: Encoding,
    is_format_1: bool,
    notes: &mut Vec<String>,
) -> Result<Labels> {
    let used: BTreeSet<_> = Split::ALL.iter().flat_map(|&split| &splits[split]).map(|example| &example.path).collect();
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
    notes.push(format!("the labels are those of {} and of the training split", file.display()));
    let unlisted = used.iter().filter(|path| labels.paths().binary_search(path).is_err()).count();
    if unlisted > 0 {
        notes.push(format!("label paths of dev or test that are in neither, and cannot be predicted: {unlisted}"));
    }
    Ok(labels)
}
