//! Turns volumes of the Raptarchis catalogue into a data set, as appendix A of the Greek Legal Code paper does.

mod body;
mod citation;
mod full_texts;
#[cfg(test)]
mod tests;
mod volume;
mod word;

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use super::documents;
use super::output::{self, Existing, fill_file};
use super::records::Origin;
use super::splits::{self, Split};
use super::topics::loosely;
use crate::settings::Encoding;
use body::Body;
use citation::Citation;

/// The file of the new data set that lists every problem.
pub const PROBLEMS_FILE: &str = "problems.txt";

pub struct Curation<'a> {
    pub volumes: &'a [PathBuf],
    pub full_texts: Option<&'a Path>,
    pub encoding: Encoding,
    pub seed: u32,
}

#[derive(Debug, Default, Serialize)]
pub struct Curated {
    pub train: usize,
    pub dev: usize,
    pub test: usize,
    /// Entries that were dropped because their act is filed under several subjects.
    pub under_several_subjects: usize,
    pub full_texts_taken: usize,
    pub problems: Vec<Problem>,
}

/// Something that could not be parsed, or was left out.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    pub file: String,
    pub line: Option<usize>,
    pub what: String,
}

impl Problem {
    fn in_file(file: &Path, what: impl Into<String>) -> Self {
        Self { file: file.display().to_string(), line: None, what: what.into() }
    }

    fn at(origin: &Origin, what: impl Into<String>) -> Self {
        Self { line: Some(origin.number()), ..Self::in_file(&origin.file, what) }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let line = self.line.map_or(String::new(), |line| format!(", line {line}"));
        write!(formatter, "{}{line}: {}", self.file, self.what)
    }
}

/// What the paper calls a legal resource.
struct Act {
    title: String,
    citation: Citation,
    path: Vec<String>,
    body: Body,
    origin: Origin,
}

impl Act {
    /// The paper's figure 7, with the `text` that the published set has.
    fn record(&self) -> Value {
        let Self { title, citation, path, body, .. } = self;
        json!({
            "text": body.text(), "volume": path[0], "chapter": path[1], "subject": path[2],
            "title": title, "type": citation.kind, "year": citation.year, "law_id": citation.number,
            "leg_uri": citation.eli(), "header": body.header, "articles": body.articles,
        })
    }
}

#[derive(Default)]
struct Catalogue {
    acts: Vec<Act>,
    /// The path of every subject, whether or not it has acts.
    subjects: Vec<Vec<String>>,
    problems: Vec<Problem>,
}

impl Curation<'_> {
    /// Makes the folder `out`, with a JSONL file for each split, the hierarchy and the list of problems.
    pub fn write(&self, out: &Path) -> Result<Curated> {
        output::write(out, Existing::Nothing, |folder| {
            let (mut catalogue, mut done) = (self.read()?, Curated::default());
            catalogue.unify_spellings();
            done.under_several_subjects = catalogue.drop_repeats();
            if let Some(full_texts) = self.full_texts {
                done.full_texts_taken = catalogue.take_full_texts(full_texts, self.encoding)?;
            }
            catalogue.problems.sort();
            if catalogue.acts.is_empty() {
                let first = catalogue.problems.first().map_or(String::new(), |first| format!(". {first}"));
                bail!("no act is left; one starts with a line such as `17. ΝΟΜΟΣ υπ΄ αριθ. 234`, below ΤΟΜΟΣ{first}");
            }
            std::fs::create_dir(folder)?;
            [done.train, done.dev, done.test] = catalogue.write(folder, self.seed)?;
            Ok(Curated { problems: catalogue.problems, ..done })
        })
    }

    fn read(&self) -> Result<Catalogue> {
        let (mut catalogue, unread) = (Catalogue::default(), "not read as a volume, which is .docx or .txt");
        for file in documents::files(self.volumes)? {
            match word::read(&file, self.encoding)? {
                Some(text) => catalogue.add_volume(&file, &text),
                None => catalogue.problems.push(Problem::in_file(&file, unread)),
            }
        }
        Ok(catalogue)
    }
}

impl Catalogue {
    /// Titles that differ by accents, case or look-alike letters take the first spelling with the fewest Latin letters.
    fn unify_spellings(&mut self) {
        let paths = self.acts.iter_mut().map(|act| &mut act.path).chain(&mut self.subjects);
        for titles in paths.flatten().into_group_map_by(|title| loosely(title)).into_values() {
            let best = titles.iter().min_by_key(|title| title.chars().filter(char::is_ascii_alphabetic).count());
            let best = best.map(|title| title.to_string()).unwrap_or_default();
            titles.into_iter().for_each(|title| title.clone_from(&best));
        }
    }

    /// Drops acts that are under several subjects, and returns how many entries that is. Of an act that is twice under
    /// one subject the longer entry stays. An act without a year or number is known by its text.
    fn drop_repeats(&mut self) -> usize {
        let text = |act: &Act| loosely(act.body.text().trim_start_matches(|letter: char| letter.is_ascii_digit()));
        let identity = |act: &Act| (act.citation.clone(), (!act.citation.is_whole()).then(|| text(act)));
        let mut dropped = 0;
        for mut acts in self.acts.drain(..).into_group_map_by(identity).into_values() {
            acts.sort_by_cached_key(|act| std::cmp::Reverse(act.body.words()));
            let elsewhere = acts.iter().find(|act| act.path != acts[0].path);
            for (index, act) in acts.iter().enumerate() {
                let what = match elsewhere {
                    Some(other) => {
                        let other = if act.path == other.path { &acts[0] } else { other };
                        format!("left out, being also under the subject {:?} at {}", other.path[2], other.origin)
                    }
                    None if index > 0 => format!("left out, being also at {}", acts[0].origin),
                    None => continue,
                };
                self.problems.push(Problem::at(&act.origin, what));
            }
            if elsewhere.is_some() { dropped += acts.len() } else { self.acts.push(acts.swap_remove(0)) }
        }
        self.acts.sort_by(|one, other| one.origin.cmp(&other.origin));
        dropped
    }

    /// Returns how many acts got a longer text.
    fn take_full_texts(&mut self, folder: &Path, encoding: Encoding) -> Result<usize> {
        let mut acts: HashMap<_, _> = self.acts.iter_mut().map(|act| (act.citation.clone(), (act, false))).collect();
        self.problems.extend(full_texts::read(folder, encoding, |citation, body| {
            if let Some((act, is_taken)) = acts.get_mut(&citation).filter(|(act, _)| body.words() > act.body.words()) {
                (act.body, *is_taken) = (body, true);
            }
        })?);
        Ok(acts.values().filter(|(_, is_taken)| *is_taken).count())
    }

    /// Returns the size of each split.
    fn write(&self, folder: &Path, seed: u32) -> Result<[usize; 3]> {
        let dealt = splits::deal(self.acts.iter().map(|act| (&act.path[..], act.title.as_str())), seed);
        let acts_of = |split| self.acts.iter().zip(&dealt).filter(move |(_, dealt)| **dealt == split);
        for split in Split::ALL {
            fill_file(&folder.join(format!("{split}.jsonl")), |file| {
                Ok(acts_of(split).try_for_each(|(act, _)| writeln!(file, "{}", act.record()))?)
            })?;
        }
        fill_file(&folder.join("hierarchy.txt"), |file| {
            let mut above = &Vec::new();
            for path in BTreeSet::from_iter(self.subjects.iter().chain(self.acts.iter().map(|act| &act.path))) {
                let shared =
                    path.iter().zip(std::mem::replace(&mut above, path)).take_while(|(it, above)| it == above).count();
                (shared..path.len()).try_for_each(|level| writeln!(file, "{}{}", "\t".repeat(level), path[level]))?;
            }
            Ok(())
        })?;
        fill_file(&folder.join(PROBLEMS_FILE), |file| {
            Ok(self.problems.iter().try_for_each(|problem| writeln!(file, "{problem}"))?)
        })?;
        Ok(Split::ALL.map(|split| acts_of(split).count()))
    }
}
