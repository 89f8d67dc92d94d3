//! The commands that go through documents: `text`, `cite`, `tag` and `classify`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use rayon::prelude::*;

use super::options::Input;
use super::output::OutputFormat;
use super::{Cli, output};
use crate::citation::cite_each;
use crate::data::documents::{DocumentReader, GRAMMAR_BYTES, MODEL_BYTES, RawDocument, Source, Unread};
use crate::data::output::write_file;
use crate::data::topics::Columns;
use crate::display::printable;
use crate::report::findings::json::JsonLine;
use crate::report::findings::{FileKind, Findings, FindingsFile};
use crate::report::table::Align::{Left, Right};
use crate::report::table::table;
use crate::settings::{Part, WrongUsage};
use crate::{Citation, Classification, Entity, Placement};

#[derive(Args)]
pub struct Documents {
    /// Text, PDF, Word or HTML files, tables or JSONL with a document a row, folders, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The column with the documents' text
    #[arg(long, value_name = "NAME")]
    text_column: Option<String>,
    /// The column with your own ids for them [default: id]
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    #[command(flatten)]
    input: Input,
}

#[derive(Args)]
pub struct Findable {
    #[command(flatten)]
    documents: Documents,
    /// Write a table (.csv), a page with the text marked and an index (.html), or tasks for Label Studio (.json)
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Args)]
pub struct WithModel {
    #[command(flatten)]
    findable: Findable,
    /// A run, a folder or a Hub id
    #[arg(long, value_name = "M")]
    model: String,
    #[command(flatten)]
    placement: Placement,
}

#[derive(Args)]
pub struct Classify {
    #[command(flatten)]
    asked: WithModel,
    /// Labels for each level
    #[arg(long, default_value_t = 5, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    /// Take each part as a document of its own
    #[arg(long, value_name = "PART")]
    by: Option<Part>,
    /// Give the words that speak for each answer
    #[arg(long)]
    explain: bool,
}

/// An answer for one document, as it is printed.
trait Printed: JsonLine {
    fn plain(&self) -> String;
}

impl Documents {
    fn read(
        &self,
        by: Option<Part>,
        group_bytes: usize,
        mut take: impl FnMut(&[RawDocument]) -> Result<()>,
    ) -> Result<()> {
        let columns = Columns { text: self.text_column.clone(), labels: Vec::new() };
        let reader = DocumentReader {
            columns,
            id_column: self.id_column.as_deref(),
            encoding: self.input.encoding,
            by_article: by.is_some(),
            group_bytes,
        };
        let notes = reader.read(self.files.iter().cloned().map(Source::Path), |documents| take(&documents))?;
        notes.iter().for_each(|note| output::note(note));
        Ok(())
    }
}

fn title(document: &RawDocument) -> String {
    let (id, article) = (
        document.id.as_ref().map(|id| format!(" ({id})")),
        document.article.as_ref().map(|it| format!(", article {it}")),
    );
    printable(&format!("{}{}{}:", document.name, id.unwrap_or_default(), article.unwrap_or_default())).into_owned()
}

impl Cli {
    fn line<T: Printed>(&self, document: &RawDocument, answer: &T) -> Result<String> {
        Ok(match self.format {
            OutputFormat::Json => answer.json_line(document)?,
            OutputFormat::Text => format!("{}\n{}", title(document), answer.plain()),
        })
    }

    /// Has `answer` answer for each group of documents, and prints or writes the results.
    fn find<T: Findings + Printed>(
        &self,
        Findable { documents, out }: &Findable,
        (by, group_bytes): (Option<Part>, usize),
        mut answer: impl FnMut(&[&str]) -> Result<Vec<T>>,
    ) -> Result<()> {
        let mut answer = |group: &[RawDocument]| answer(&group.iter().map(|document| &*document.text).collect_vec());
        let Some(out) = out else {
            return documents.read(by, group_bytes, |group| {
                let lines: Vec<_> =
                    group.par_iter().zip(&answer(group)?).map(|(it, answer)| self.line(it, answer)).collect();
                lines.into_iter().try_for_each(|line| output::line(&line?))
            });
        };
        let (kind, mut count, mut unread) = (FileKind::of(out).map_err(WrongUsage)?, 0, Ok(()));
        write_file(out, |file| {
            let mut file =
                FindingsFile::start::<T>(kind, &out.file_stem().unwrap_or_default().to_string_lossy(), file)?;
            let read = documents.read(by, group_bytes, |group| {
                count += group.len();
                group.iter().zip(answer(group)?).try_for_each(|(document, answer)| file.add(document, &answer))
            });
            match read {
                // One bad file costs the others nothing.
                Err(error) if error.is::<Unread>() && count > 0 => unread = Err(error),
                read => read?,
            }
            file.finish()
        })?;
        let written = || format!("wrote {}, from {count} document{}", out.display(), if count == 1 { "" } else { "s" });
        self.format.print(&serde_json::json!({ "out": out, "documents": count }), written).and(unread)
    }

    pub(super) fn text(&self, documents: &Documents, by: Option<Part>) -> Result<()> {
        let is_one = matches!(&documents.files[..], [file] if !file.is_dir()) && by.is_none();
        documents.read(by, MODEL_BYTES, |group| {
            group.iter().try_for_each(|document| {
                let text = document.printed_text();
                // One file's text comes alone, so that offsets count from the start of the output.
                let is_alone =
                    is_one && Path::new(&document.name) == documents.files[0] && self.format == OutputFormat::Text;
                output::line(&if is_alone { text.plain() } else { self.line(document, &text)? })
            })
        })
    }

    pub(super) fn cite(&self, findable: &Findable) -> Result<()> {
        self.find(findable, (None, GRAMMAR_BYTES), |texts| Ok(cite_each(texts)))
    }

    pub(super) fn tag(&self, WithModel { findable, model, placement }: &WithModel) -> Result<()> {
        let mut tagger = self.lab.tagger(model, *placement)?;
        self.find(findable, (None, MODEL_BYTES), |texts| tagger.tag(texts, &|_, _| Ok(())))
    }

    pub(super) fn classify(&self, Classify { asked, top, by, explain }: &Classify) -> Result<()> {
        let mut classifier = self.lab.classifier(&asked.model, asked.placement)?;
        self.find(&asked.findable, (*by, MODEL_BYTES), |texts| {
            classifier.classify(texts, *top as usize, *explain, &|_, _| Ok(()))
        })
    }
}

impl Printed for Cow<'_, str> {
    fn plain(&self) -> String {
        self.lines().map(|line| line.split('\t').map(printable).join("\t")).join("\n")
    }
}

impl Printed for Vec<Citation> {
    fn plain(&self) -> String {
        let row = |Citation { text, start, end, reference }: &Citation| {
            let (kind, issue) = (reference.act.kind.to_string(), reference.act.gazette.clone().unwrap_or_default());
            [start.to_string(), end.to_string(), kind, reference.to_string(), issue, text.split_whitespace().join(" ")]
        };
        let columns =
            [("start", Right), ("end", Right), ("kind", Left), ("cites", Left), ("issue", Left), ("text", Left)];
        if self.is_empty() { "no citations".into() } else { table(columns, self.iter().map(row)) }
    }
}

impl Printed for Vec<Entity> {
    fn plain(&self) -> String {
        let row = |Entity { label, text, start, end, score, reference }: &Entity| {
            let text = text.split_whitespace().join(" ")
                + &reference.as_ref().map(|it| format!("  → {it}")).unwrap_or_default();
            [start.to_string(), end.to_string(), label.clone(), format!("{score:.2}"), text]
        };
        let columns = [("start", Right), ("end", Right), ("label", Left), ("score", Right), ("text", Left)];
        if self.is_empty() { "no entities".into() } else { table(columns, self.iter().map(row)) }
    }
}

impl Printed for Classification {
    fn plain(&self) -> String {
        let rows = self.levels.iter().flat_map(|(name, topics)| {
            topics.iter().map(move |topic| [name.clone(), format!("{:.3}", topic.score), topic.label.clone()])
        });
        let (columns, is_blank) = ([("level", Left), ("score", Right), ("label", Left)], rows.clone().count() == 0);
        let because = self.explanation.as_ref().map(|words| match &words[..] {
            [] => "no one word speaks for it".into(),
            words => {
                format!("because of: {}", words.iter().map(|it| format!("{} {:.2}", it.word, it.weight)).join(", "))
            }
        });
        if is_blank {
            "no text".into()
        } else {
            [table(columns, rows)].into_iter().chain(because).chain(self.caveat()).join("\n")
        }
    }
}
