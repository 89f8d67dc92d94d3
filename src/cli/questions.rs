//! The commands that ask a model about a text.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::arguments::Input;
use super::{Cli, output};
use crate::data::topics::Columns;
use crate::data::{documents, source};
use crate::model::Placement;
use crate::probe::{self, Prober};
use crate::report::table::Align::{Left, Right};
use crate::report::table::table;
use crate::report::words::printable;
use crate::settings::{Encoding, Precision};
use crate::task::tagging;

/// The argument itself, or for `-` standard input.
pub fn text(argument: String, input: Input) -> Result<String> {
    if argument == source::STANDARD_INPUT { source::read(Path::new(&argument), input.encoding) } else { Ok(argument) }
}

impl Cli {
    pub(super) fn tokenize(&self, text: &str, model: Option<&str>) -> Result<()> {
        let tokenizer = self.sessions.tokenizer(model)?;
        let inspection = probe::Inspection::of_tokens(tokenizer.tokenize(text)?);
        #[derive(serde::Serialize)]
        struct Tokens<'a> {
            tokens: &'a [crate::text::Token],
        }
        self.format.print(&Tokens { tokens: &inspection.tokens }, || {
            let rows = inspection.tokens.iter().map(|token| {
                [token.id.to_string(), token.text.clone(), token.start.to_string(), token.end.to_string()]
            });
            let table = table([("id", Right), ("piece", Left), ("start", Right), ("end", Right)], rows);
            let ratio = inspection.pieces_per_word().unwrap_or(0.0);
            format!(
                "{table}\n{} pieces, {} words, {ratio:.2} pieces per word",
                inspection.tokens.len(),
                inspection.words
            )
        })
    }

    pub(super) fn fill(&self, text: &str, model: Option<&str>, top: usize, mut placement: Placement) -> Result<()> {
        let (name, is_parent) = Prober::masked_model(&self.sessions, model)?;
        if is_parent {
            output::note(&format!("a fine-tuned model predicts no words, so this is its parent, {name}"));
        }
        // Loading dwarfs one pass, so the exact format costs nothing, and near ties fall as in Transformers.
        if placement.precision == Precision::Auto {
            placement.precision = Precision::F32;
        }
        let (mut model, tokenizer) = self.sessions.model(Some(&name))?.load(placement)?;
        let filling = probe::fill(&mut model, &tokenizer, text, top)?;
        self.format.print(&filling, || {
            let rows = filling.masks.iter().zip(1..).flat_map(|(mask, number)| {
                let row = move |candidate: &probe::Candidate| {
                    [format!("{number}"), candidate.text.clone(), format!("{:.4}", candidate.score)]
                };
                mask.candidates.iter().map(row)
            });
            let table = table([("mask", Right), ("candidate", Left), ("score", Right)], rows);
            format!("{table}\n{}", printable(filling.text.trim_end()))
        })
    }

    pub(super) fn tag(
        &self,
        files: &[PathBuf],
        text_column: Option<String>,
        model: &str,
        placement: Placement,
        encoding: Encoding,
    ) -> Result<()> {
        let files = documents::files(files)?;
        let stored = self.sessions.model(Some(model))?;
        tagging::tags(&stored.config()?)?;
        let (mut model, tokenizer) = stored.load(placement)?;
        let columns = Columns { text: text_column, labels: Vec::new() };
        let notes = documents::read(&files, &columns, encoding, |documents| {
            let texts: Vec<_> = documents.iter().map(|document| document.text.as_str()).collect();
            for (document, entities) in documents.iter().zip(probe::tag(&mut model, &tokenizer, &texts)?) {
                self.format.print(&json!({ "document": document.name, "entities": entities }), || {
                    let rows = entities.iter().map(|entity| {
                        let text = entity.text.split_whitespace().collect::<Vec<_>>().join(" ");
                        let score = format!("{:.2}", entity.score);
                        [entity.start.to_string(), entity.end.to_string(), entity.label.clone(), score, text]
                    });
                    let columns = [("start", Right), ("end", Right), ("label", Left), ("score", Right), ("text", Left)];
                    let body = if entities.is_empty() { "no entities".into() } else { table(columns, rows) };
                    format!("{}:\n{body}", printable(&document.name))
                })?;
            }
            Ok(())
        })?;
        notes.iter().for_each(|note| super::output::note(note));
        Ok(())
    }
}
