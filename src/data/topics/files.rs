//! From the files of one split to its examples.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::columns::{Columns, Level, ONE_LABEL};
use super::{Example, GLC_LEVELS};
use crate::data::entities::{ENTITY_TABLE, is_tag};
use crate::data::limits::DOCUMENTS;
use crate::data::records::{self, Place, Record};
use crate::data::source;
use crate::data::splits::Split;
use crate::settings::Encoding;

/// Reads files that must all have the same levels.
pub(super) struct Files<'a> {
    pub columns: &'a Columns,
    pub encoding: Encoding,
    /// The levels of the first file, and that file.
    pub levels: Option<(Vec<String>, PathBuf)>,
    pub notes: Vec<String>,
    pub documents: usize,
    /// Whether the files' own names give their split.
    pub is_in_split: bool,
}

/// An example, and the split that its own row or sheet names.
pub(super) type Row = (Example, Option<Split>);

/// The level that a file's folder is named for, as on the Hub.
fn folder_level(file: &Path) -> Option<usize> {
    let file = std::path::absolute(file).ok()?;
    let mut folders = file.ancestors().skip(1).take(2).filter_map(Path::file_name);
    folders.find_map(|folder| GLC_LEVELS.iter().position(|level| folder.eq_ignore_ascii_case(level)))
}

fn named_split(record: &mut Record) -> Result<Option<Split>> {
    let given = record.take(&["split"]).filter(|name| !name.is_null() && name != "");
    let in_sheet = if let Place::SheetRow(sheet, _) = &record.origin.place { Split::named(sheet) } else { None };
    let Some(name) = given else { return Ok(in_sheet) };
    let unknown =
        || format!("{} has the split {}; write train, dev or test", record.origin, source::excerpt(&name.to_string()));
    name.as_str().and_then(Split::named).or(in_sheet).map(Some).with_context(unknown)
}

/// Refuses what only the other rows show to be no label: labels joined in one cell, and the tags of entities.
pub(super) fn check_labels(rows: &[Row], levels: &[String]) -> Result<()> {
    for (index, level) in levels.iter().enumerate() {
        let labels = || rows.iter().map(|(example, _)| (example.path[index].as_str(), &example.origin));
        let known: HashSet<_> = labels().map(|(label, _)| label).collect();
        let is_joined = |label: &str| {
            let parts = label.split([';', '|', ',', '#']).map(str::trim).filter(|part| !part.is_empty());
            parts.clone().count() > 1 && parts.clone().all(|part| known.contains(part))
        };
        if let Some((label, origin)) = labels().find(|(label, _)| is_joined(label)) {
            let label = source::excerpt(label);
            bail!("{origin} has {label:?} as its {level:?}, a list of labels that other rows have singly; {ONE_LABEL}");
        }
        let are_tags = known.len() > 1 && known.contains("O") && known.iter().all(|label| is_tag(label));
        ensure!(!are_tags, "the labels of {} are tags such as B-ORG; {ENTITY_TABLE}", rows[0].0.origin.file.display());
    }
    Ok(())
}

impl Files<'_> {
    pub fn read(&mut self, files: &[PathBuf]) -> Result<Vec<Row>> {
        source::refuse_duplicates(files)?;
        let mut by_level: [Vec<&PathBuf>; 3] = Default::default();
        files.iter().for_each(|file| folder_level(file).into_iter().for_each(|level| by_level[level].push(file)));
        if by_level.iter().filter(|files| !files.is_empty()).count() > 1 && by_level.concat().len() == files.len() {
            return self.read_side_by_side(&by_level);
        }
        let mut rows = Vec::new();
        for file in files {
            let levels = self.read_file(file, |row| {
                rows.push(row);
                Ok(())
            })?;
            self.check_same_levels(levels, file)?;
        }
        Ok(rows)
    }

    /// The Hub's layout: a folder for each level, all with the same documents in the same order.
    fn read_side_by_side(&mut self, by_level: &[Vec<&PathBuf>]) -> Result<Vec<Row>> {
        let (mut rows, mut levels) = (Vec::<Row>::new(), Vec::new());
        let advice = "the folders of the levels need the same documents in the same order; or give one folder as DATA";
        for (files, level) in by_level.iter().zip(GLC_LEVELS).filter(|(files, _)| !files.is_empty()) {
            let mut count = 0;
            for file in files {
                self.read_file(file, |(example, split)| {
                    ensure!(example.path.len() == 1, "{} has several levels; give one folder as DATA", example.origin);
                    match rows.get_mut(count) {
                        Some((first, _)) if first.text == example.text => first.path.extend(example.path),
                        Some((first, _)) => bail!("{} and {} differ; {advice}", first.origin, example.origin),
                        None if levels.is_empty() => rows.push((example, split)),
                        None => bail!("{} is not in the folder {}; {advice}", example.origin, levels[0]),
                    }
                    count += 1;
                    Ok(())
                })?;
            }
            if let Some((missed, _)) = rows.get(count) {
                bail!("{} is not in the folder {level}; {advice}", missed.origin);
            }
            levels.push(level.to_owned());
        }
        self.check_same_levels(levels, by_level.concat()[0])?;
        Ok(rows)
    }

    /// Returns the names of the file's levels, or none if it is empty.
    fn read_file(&mut self, file: &Path, mut take: impl FnMut(Row) -> Result<()>) -> Result<Vec<String>> {
        let (columns, mut levels, mut width) = (self.columns, Vec::<Level>::new(), 0);
        let is_header = |names: &[&str]| columns.check_text(names).and(columns.levels(names).map(drop));
        let (is_answer_the_label, mut rejected) =
            (columns.labels.iter().any(|name| name.eq_ignore_ascii_case("answer")), 0);
        let notes = records::read_all(file, self.encoding, &is_header, |mut record| {
            if !is_answer_the_label && records::is_rejected(&record.fields) {
                rejected += 1;
                return Ok(());
            }
            self.documents += 1;
            ensure!(self.documents <= DOCUMENTS, "{} is past the limit of {DOCUMENTS} documents", record.origin);
            let text = columns.take_text(&mut record)?;
            let text = if text.trim().len() < text.len() { text.trim().to_owned() } else { text };
            if levels.is_empty() {
                levels = columns.levels(&record.names()).with_context(|| record.origin.to_string())?;
            }
            // A record of JSON may have keys that the first lacks.
            if record.fields.len() != width {
                width = record.fields.len();
                let has_more = columns.levels(&record.names()).is_ok_and(|own| own.len() > levels.len());
                let advice = "fill it in there, or give --label-column";
                ensure!(!has_more, "{} has a level that the first record lacks; {advice}", record.origin);
            }
            let path = levels.iter().map(|level| level.take_label(&mut record)).collect::<Result<_>>()?;
            let split = if self.is_in_split { None } else { named_split(&mut record)? };
            take((Example { text, path, origin: record.origin, is_corrected: false }, split))
        })?;
        self.notes.extend(notes.into_iter().chain(records::rejected_note(file, "records", rejected)));
        if levels.is_empty() {
            self.notes.push(format!("{} holds no documents", file.display()));
        }
        Ok(match (&levels[..], folder_level(file)) {
            ([only], Some(level)) if only.name == "label" => vec![GLC_LEVELS[level].to_owned()],
            _ => levels.into_iter().map(|level| level.name).collect(),
        })
    }

    fn check_same_levels(&mut self, levels: Vec<String>, file: &Path) -> Result<()> {
        if !levels.is_empty() {
            let (expected, first) = self.levels.get_or_insert_with(|| (levels.clone(), file.to_owned()));
            let (first, file, advice) = (first.display(), file.display(), "choose among them with --label-column");
            ensure!(*expected == levels, "{first} has the labels {expected:?}, but {file} has {levels:?}; {advice}");
        }
        Ok(())
    }
}
