//! What `tag`, `cite` and `classify` find in documents, as JSON lines, CSV, an HTML page or Label Studio's tasks.

mod html;
pub mod json;
mod tasks;

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::sheet::csv;
use crate::citation::{Citation, Reference};
use crate::data::documents::RawDocument;
use crate::data::source;
use crate::greek::articles::articles;
use crate::greek::hyphens::Mended;
use crate::greek::letters::{capitals, word_spans};
use crate::task::ner::Entity;
use crate::task::topics::{Classification, Topic};

/// The characters of context on each side.
const CONTEXT: usize = 80;
const REFERENCE_COLUMNS: [&str; 8] = ["kind", "number", "year", "article", "paragraph", "case", "gazette", "act_id"];

/// One row of results.
pub struct Finding {
    /// In bytes; none for what is said of a whole document.
    span: Option<Range<usize>>,
    /// Its heading in the index, and its entry there; none for one that is not counted.
    entry: Option<(String, String)>,
    /// For people.
    detail: String,
    cells: Vec<String>,
}

/// What a command answers for one document.
pub trait Findings {
    fn columns() -> Vec<&'static str>;
    fn findings(&self, text: &str) -> Vec<Finding>;

    /// Other words to point out, each with why.
    fn evidence(&self, _text: &str) -> Vec<(Range<usize>, String)> {
        Vec::new()
    }
}

/// Turns spans of code points, whose starts rise, into spans of bytes.
pub fn in_bytes(text: &str) -> impl FnMut(usize, &str) -> Range<usize> {
    let (mut byte, mut point) = (0, 0);
    move |start, content| {
        byte +=
            text[byte..].chars().take(start - std::mem::replace(&mut point, start)).map(char::len_utf8).sum::<usize>();
        byte..byte + content.len()
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().join(" ")
}

fn reference_cells(reference: Option<&Reference>) -> [String; 8] {
    let Some(Reference { act, article, paragraph, case }) = reference.cloned() else { return Default::default() };
    let year = act.year.map(|year| year.to_string());
    [Some(act.kind.to_string()), act.number, year, article, paragraph, case, act.gazette, act.id]
        .map(Option::unwrap_or_default)
}

impl Findings for Vec<Entity> {
    fn columns() -> Vec<&'static str> {
        [&["start", "end", "text", "label", "score"][..], &REFERENCE_COLUMNS].concat()
    }

    fn findings(&self, text: &str) -> Vec<Finding> {
        let mut bytes = in_bytes(text);
        let finding = |Entity { label, text, start, end, score, reference }: &Entity| Finding {
            span: Some(bytes(*start, text)),
            entry: Some((
                label.clone(),
                reference.as_ref().map_or_else(|| one_line(&Mended::new(text).text), |it| it.act.name.clone()),
            )),
            detail: format!(
                "{label} {:.0}%{}",
                100.0 * score,
                reference.as_ref().map(|it| format!(": {it}")).unwrap_or_default()
            ),
            cells: [start.to_string(), end.to_string(), one_line(text), label.clone(), format!("{score:.4}")]
                .into_iter()
                .chain(reference_cells(reference.as_ref()))
                .collect(),
        };
        self.iter().map(finding).collect()
    }
}

impl Findings for Vec<Citation> {
    fn columns() -> Vec<&'static str> {
        [&["start", "end", "text"][..], &REFERENCE_COLUMNS].concat()
    }

    fn findings(&self, text: &str) -> Vec<Finding> {
        let mut bytes = in_bytes(text);
        let finding = |Citation { text, start, end, reference }: &Citation| Finding {
            span: Some(bytes(*start, text)),
            entry: Some((reference.act.kind.to_string(), reference.act.name.clone())),
            detail: reference.to_string(),
            cells: [start.to_string(), end.to_string(), one_line(text)]
                .into_iter()
                .chain(reference_cells(Some(reference)))
                .collect(),
        };
        self.iter().map(finding).collect()
    }
}

impl Findings for Classification {
    fn columns() -> Vec<&'static str> {
        vec!["level", "rank", "label", "score", "explanation"]
    }

    fn findings(&self, _: &str) -> Vec<Finding> {
        let words = self.explanation.iter().flatten().map(|evidence| &evidence.word).join(" ");
        let ranked = self
            .levels
            .iter()
            .flat_map(|(level, topics)| topics.iter().zip(1..).map(move |(topic, rank)| (level, rank, topic)));
        let finding = |(level, rank, topic): (&String, usize, &Topic)| Finding {
            span: None,
            entry: (rank == 1).then(|| (level.clone(), topic.label.clone())),
            detail: format!("{level}: {} {:.0}%", topic.label, 100.0 * topic.score),
            cells: vec![
                level.clone(),
                rank.to_string(),
                topic.label.clone(),
                format!("{:.4}", topic.score),
                if rank == 1 { words.clone() } else { String::new() },
            ],
        };
        ranked.map(finding).collect()
    }

    fn evidence(&self, text: &str) -> Vec<(Range<usize>, String)> {
        let Some(words) = &self.explanation else { return Vec::new() };
        let weights: foldhash::HashMap<_, _> = words.iter().map(|it| (capitals(&it.word), it.weight)).collect();
        let read = &text[..text.char_indices().nth(self.characters_read).map_or(text.len(), |(end, _)| end)];
        word_spans(read)
            .filter_map(|span| Some((span.clone(), format!("weight {:.2}", weights.get(&capitals(&text[span]))?))))
            .collect()
    }
}

#[derive(Clone, Copy)]
pub enum FileKind {
    Csv,
    Html,
    Tasks,
}

impl FileKind {
    pub fn of(path: &Path) -> Result<Self> {
        match &*source::extension(path) {
            "csv" if source::unpacked_name(path) == path => Ok(Self::Csv),
            "html" | "htm" if source::unpacked_name(path) == path => Ok(Self::Html),
            "json" if source::unpacked_name(path) == path => Ok(Self::Tasks),
            _ => bail!("--out is {}; end its name in .csv or .html, or for Label Studio in .json", path.display()),
        }
    }
}

/// A file that is written as the documents come.
pub enum FindingsFile<W: Write> {
    Csv(Box<::csv::Writer<W>>),
    Html(html::Page<W>),
    Tasks(tasks::Tasks<W>),
}

impl<W: Write> FindingsFile<W> {
    pub fn start<T: Findings>(kind: FileKind, title: &str, file: W) -> Result<Self> {
        Ok(match kind {
            FileKind::Csv => {
                let mut writer = csv::writer(file)?;
                writer.write_record(
                    [&["document", "id", "page", "in_article"][..], &T::columns(), &["context"]].concat(),
                )?;
                Self::Csv(Box::new(writer))
            }
            FileKind::Tasks => Self::Tasks(tasks::Tasks::start(file)?),
            FileKind::Html => Self::Html(html::Page::start(title, file)?),
        })
    }

    pub fn add(&mut self, document: &RawDocument, answer: &impl Findings) -> Result<()> {
        let (text, findings) = (&document.text, answer.findings(&document.text));
        let writer = match self {
            Self::Csv(writer) => writer,
            Self::Tasks(tasks) => return tasks.add(document, &findings),
            Self::Html(page) => return Ok(page.add(document, &findings, answer.evidence(text))?),
        };
        let articles = if findings.iter().any(|it| it.span.is_some()) { articles(text) } else { Vec::new() };
        for Finding { span, cells, .. } in findings {
            let Range { start, end } = span.clone().unwrap_or(0..0);
            let within = articles[..articles.partition_point(|it| it.bytes.start <= start)]
                .last()
                .filter(|it| start < it.bytes.end);
            let (article, page) = (within.map(|it| &it.number).or(document.article.as_ref()), document.page_at(start));
            let from = text[..start].char_indices().rev().nth(CONTEXT - 1).map_or(0, |(from, _)| from);
            let to = text[end..]
                .char_indices()
                .nth(if span.is_some() { CONTEXT } else { 2 * CONTEXT })
                .map_or(text.len(), |(to, _)| end + to);
            let place =
                [Some(document.name.clone()), document.id.clone(), page.map(|page| page.to_string()), article.cloned()];
            let row = place.into_iter().map(Option::unwrap_or_default).chain(cells).chain([one_line(&text[from..to])]);
            writer.write_record(row.map(|cell| csv::text(&cell)))?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Csv(mut writer) => Ok(writer.flush()?),
            Self::Tasks(tasks) => tasks.finish(),
            Self::Html(page) => Ok(page.finish()?),
        }
    }
}
