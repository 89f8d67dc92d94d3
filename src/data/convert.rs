//! Writes a data set in another format. Nothing that exists is written over.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value};

use super::corpus::Corpus;
use super::entities::{self, EntityFormat, Reading, Scheme};
use super::kind::{DataRequest, Kind};
use super::output::{self, Existing, fill_file};
use super::records::spreadsheet_text;
use super::source;
use super::splits::{Split, Splits};
use super::topics::{Example, TopicSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    /// Entities: a word and its tag on each line
    Conll,
    /// Entities: a sentence's words and tags on each line. Topics: a document on each line
    Jsonl,
    /// Entities: JSONL with a document's text and character spans on each line
    Spans,
    /// Entities: a .txt and an .ann file for each document
    Brat,
    /// Topics, for a spreadsheet
    Csv,
    /// Topics, with tabs
    Tsv,
    /// Any text files, as they are but in UTF-8
    #[value(name = "utf-8")]
    Utf8,
}

impl Target {
    /// The format that a file's name asks for.
    pub fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        let named = [Self::Conll, Self::Jsonl, Self::Csv, Self::Tsv];
        named.into_iter().find(|it| extension.eq_ignore_ascii_case(it.extension()))
    }

    fn extension(self) -> &'static str {
        match self {
            Self::Conll => "conll",
            Self::Jsonl | Self::Spans => "jsonl",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::Brat | Self::Utf8 => "txt",
        }
    }
}

pub struct Converted {
    pub documents: usize,
    pub notes: Vec<String>,
}

/// `out` is one file if its extension names a format, and otherwise a folder with a file for each split.
pub fn convert(request: &DataRequest, out: &Path, target: Target, scheme: Scheme) -> Result<Converted> {
    if target == Target::Utf8 {
        return to_utf8(request, out);
    }
    let extension = source::extension(out);
    let is_file = target != Target::Brat
        && (extension == target.extension() || target == Target::Conll && matches!(&*extension, "txt" | "tsv"));
    ensure!(source::unpacked_name(out) == out, "{} would not be packed; pack it afterwards", out.display());
    ensure!(is_file || Target::of(out).is_none(), "the name {} does not fit the format in --to", out.display());
    let kind = request.kind()?;
    output::write(out, Existing::Nothing, |new| {
        if !is_file {
            fs::create_dir(new)?;
        }
        let out = Output { new, is_file, target };
        match (kind, target) {
            (Kind::Entities, Target::Conll) => out.entities(request, Some(EntityFormat::Conll(scheme))),
            (Kind::Entities, Target::Jsonl) => out.entities(request, Some(EntityFormat::Words(scheme))),
            (Kind::Entities, Target::Spans) => out.entities(request, Some(EntityFormat::Spans)),
            (Kind::Entities, Target::Brat) => out.entities(request, None),
            (Kind::Entities, _) => bail!("entities convert to conll, jsonl, spans or brat"),
            (Kind::Topics, _) => out.topics(request),
            (Kind::Corpus, _) => {
                Corpus::open(std::slice::from_ref(&request.data), request.encoding)?.check_start()?;
                bail!("{} seems to have no labels; if it has, give --kind", request.data.display())
            }
        }
    })
}

struct Output<'a> {
    new: &'a Path,
    is_file: bool,
    target: Target,
}

impl Output<'_> {
    fn file(&self, split: Option<Split>) -> PathBuf {
        let name = split.map_or("all".into(), |split| split.to_string());
        if self.is_file { self.new.into() } else { self.new.join(name).with_extension(self.target.extension()) }
    }

    /// No layout stands for brat's.
    fn entities(&self, request: &DataRequest, layout: Option<EntityFormat>) -> Result<Converted> {
        let splits = Splits::find(&request.data)?;
        ensure!(!self.is_file || splits.parts().len() == 1, "one file would mix the splits; name a folder, with --to");
        let mut done = Converted { documents: 0, notes: splits.note().into_iter().collect() };
        for (split, files) in splits.parts() {
            let documents = entities::read_as_given(files, request.encoding, Reading::Lenient, &mut done.notes)?;
            ensure!(!documents.is_empty(), "{} holds no sentences", files[0].display());
            done.documents += documents.len();
            if let Some(layout) = layout {
                fill_file(&self.file(split), |out| entities::write(out, documents, layout, &mut done.notes))?;
            } else {
                entities::write_brat(&self.new.join(split.map(|it| it.to_string()).unwrap_or_default()), documents)?;
            }
        }
        Ok(done)
    }

    fn topics(&self, request: &DataRequest) -> Result<Converted> {
        let set = TopicSet::read(&request.data, &request.columns, request.encoding, request.seed)?;
        let is_for_topics = matches!(self.target, Target::Jsonl | Target::Csv | Target::Tsv);
        ensure!(is_for_topics, "topics convert to jsonl, csv or tsv");
        let (mut rows, mut notes) = (Vec::from_iter(set.data.iter()), set.data.notes.clone());
        let mut columns: Vec<_> = ["text"].into_iter().chain(set.labels.levels().iter().map(String::as_str)).collect();
        ensure!(!columns[1..].iter().any(|level| ["text", "split"].contains(level)), "rename the labels' column");
        notes.push(format!("only these columns are written: {}", columns.join(", ")));
        let used = std::collections::BTreeSet::from_iter(rows.iter().map(|(example, _)| &example.path));
        let unused = set.labels.paths().iter().filter(|path| !used.contains(path)).count();
        if unused > 0 {
            notes.push(format!("{unused} labels have no document; copy the hierarchy file to keep them"));
        }
        if !self.is_file {
            notes.extend(set.split_note(&request.data, request.seed));
            for rows in rows.chunk_by(|one, next| one.1 == next.1) {
                fill_file(&self.file(Some(rows[0].1)), |out| self.write_topics(out, &columns, rows))?;
            }
            return Ok(Converted { documents: rows.len(), notes });
        }
        if set.data.is_named {
            columns.push("split");
        } else {
            rows.sort_by_key(|(example, _)| &example.origin);
        }
        fill_file(self.new, |out| self.write_topics(out, &columns, &rows))?;
        Ok(Converted { documents: rows.len(), notes })
    }

    /// A row has its text, its labels and its split, as far as there are columns for them.
    fn write_topics(&self, out: &mut impl Write, columns: &[&str], rows: &[(&Example, Split)]) -> Result<()> {
        let mut rows = rows.iter().map(|(example, split)| {
            [&example.text].into_iter().chain(&example.path).cloned().chain([split.to_string()]).take(columns.len())
        });
        if self.target == Target::Jsonl {
            return rows.try_for_each(|cells| {
                let fields: Map<_, _> =
                    columns.iter().map(|&name| name.to_owned()).zip(cells.map(Value::from)).collect();
                serde_json::to_writer(&mut *out, &fields)?;
                Ok(writeln!(out)?)
            });
        }
        // Without a byte-order mark Excel garbles Greek. Quotes keep a cell whole whichever separator it assumes.
        write!(out, "\u{feff}")?;
        let separator = if self.target == Target::Tsv { b'\t' } else { b',' };
        let mut table =
            csv::WriterBuilder::new().delimiter(separator).quote_style(csv::QuoteStyle::Always).from_writer(out);
        table.write_record(columns.iter().map(|name| spreadsheet_text(name).into_owned()))?;
        rows.try_for_each(|cells| table.write_record(cells.map(|cell| spreadsheet_text(&cell).into_owned())))?;
        Ok(table.flush()?)
    }
}

/// Copies the files that are not in `out` yet. So a run in UTF-8 and then one in an older encoding sort out a folder that
/// mixes the two.
fn to_utf8(request: &DataRequest, out: &Path) -> Result<Converted> {
    let (mut documents, mut refused) = (0, Vec::new());
    let is_inside = std::path::absolute(out)?.starts_with(std::path::absolute(&request.data)?);
    ensure!(!is_inside, "{} is within the data; name a place outside it", out.display());
    ensure!(request.data.is_dir() || !out.exists(), "{} exists; give a new name", out.display());
    for file in source::files(&request.data)? {
        let below = source::unpacked_name(file.strip_prefix(&request.data)?);
        let copy = if file == request.data { out.into() } else { out.join(below) };
        if copy.exists() {
            continue;
        }
        match source::read(&file, request.encoding) {
            Ok(text) => {
                output::write_file(&copy, |file| Ok(file.write_all(text.as_bytes())?))?;
                documents += 1;
            }
            Err(error) => refused.push(error),
        }
    }
    if let Some(first) = refused.first() {
        bail!("files copied: {documents}; not copied: {}. The first: {first:#}", refused.len());
    }
    Ok(Converted { documents, notes: Vec::new() })
}
