//! The commands that ask a model about a text.

use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::{Value, json};

use super::options::{Documents, Input};
use super::{Cli, output};
use crate::data::topics::Columns;
use crate::data::{documents, source};
use crate::display::printable;
use crate::report::table::Align::{Left, Right};
use crate::report::table::table;
use crate::settings::{DeviceChoice, Precision};
use crate::{Candidate, Classification, Classifier, Entity, Lab, Placement, Tagger, probe};

/// The argument itself, or for `-` standard input.
pub fn text(argument: String, input: Input) -> Result<String> {
    if argument != source::STANDARD_INPUT {
        return Ok(argument);
    }
    documents::prose(Path::new(&argument), &Columns::default(), input.encoding).context("this command reads one text")
}

impl Cli {
    pub(super) fn tokenize(&self, text: &str, model: Option<&str>) -> Result<()> {
        let tokenizer = self.lab.sessions.tokenizer(model)?;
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
            let (pieces, words) = (inspection.tokens.len(), inspection.words);
            format!("{table}\n{pieces} pieces, {words} words, {ratio:.2} pieces per word")
        })
    }

    pub(super) fn fill(&self, text: &str, model: Option<&str>, top: usize, mut placement: Placement) -> Result<()> {
        // Loading dwarfs one pass, so the exact format costs nothing, and near ties fall as in Transformers.
        if placement.precision == Precision::Auto {
            placement.precision = Precision::F32;
        }
        // Starting a GPU takes longer than the pass.
        if placement.device == DeviceChoice::Auto && placement.precision == Precision::F32 {
            placement.device = DeviceChoice::Cpu;
        }
        let (mut filler, parent) = self.lab.filler(model, placement)?;
        parent.inspect(|name| {
            output::note(&format!("a fine-tuned model predicts no words, so this is its parent, {name}"))
        });
        let filling = filler.fill(text, top)?;
        self.format.print(&filling, || {
            let rows = filling.masks.iter().zip(1..).flat_map(|(mask, number)| {
                let row = move |candidate: &Candidate| {
                    [format!("{number}"), candidate.text.clone(), format!("{:.4}", candidate.score)]
                };
                mask.candidates.iter().map(row)
            });
            let each = table([("mask", Right), ("candidate", Left), ("score", Right)], rows);
            let joint = filling.joint.iter().map(|joint| [format!("{:.4}", joint.score), joint.fillers.join(" | ")]);
            let joint = (!filling.joint.is_empty()).then(|| table([("score", Right), ("together", Left)], joint));
            [each].into_iter().chain(joint).chain([printable(filling.text.trim_end()).into()]).join("\n\n")
        })
    }

    /// Has `answer` answer for each group of documents with what `load` gives, and prints a result for each.
    fn ask_each<M, T>(
        &self,
        Documents { files, text_column, model, placement, input }: &Documents,
        load: fn(&Lab, &str, Placement) -> Result<M>,
        answer: impl Fn(&mut M, &[&str]) -> Result<Vec<T>>,
        json: impl Fn(&T) -> Value,
        text: impl Fn(&T) -> String,
    ) -> Result<()> {
        let mut model = load(&self.lab, model, *placement)?;
        let columns = Columns { text: text_column.clone(), labels: Vec::new() };
        let notes = documents::read(files, &columns, input.encoding, |documents| {
            let texts: Vec<_> = documents.iter().map(|document| document.text.as_str()).collect();
            documents.iter().zip(answer(&mut model, &texts)?).try_for_each(|(document, result)| {
                let mut line = json(&result);
                line.as_object_mut().map(|fields| fields.shift_insert(0, "document".into(), json!(document.name)));
                self.format.print(&line, || format!("{}:\n{}", printable(&document.name), text(&result)))
            })
        })?;
        notes.iter().for_each(|note| output::note(note));
        Ok(())
    }

    pub(super) fn tag(&self, documents: &Documents) -> Result<()> {
        let json = |entities: &Vec<Entity>| json!({ "entities": entities });
        self.ask_each(documents, Lab::tagger, Tagger::tag, json, |entities| entities_table(entities))
    }

    pub(super) fn classify(&self, documents: &Documents, top: usize) -> Result<()> {
        let answer = |classifier: &mut Classifier, texts: &[&str]| classifier.classify(texts, top);
        self.ask_each(documents, Lab::classifier, answer, |answer| json!(answer), topics_table)
    }
}

fn entities_table(entities: &[Entity]) -> String {
    let row = |Entity { label, text, start, end, score }: &Entity| {
        [start.to_string(), end.to_string(), label.clone(), format!("{score:.2}"), text.split_whitespace().join(" ")]
    };
    let columns = [("start", Right), ("end", Right), ("label", Left), ("score", Right), ("text", Left)];
    if entities.is_empty() { "no entities".into() } else { table(columns, entities.iter().map(row)) }
}

fn topics_table(answer: &Classification) -> String {
    let rows = answer.levels.iter().flat_map(|(name, topics)| {
        topics.iter().map(move |topic| [name.clone(), format!("{:.3}", topic.score), topic.label.clone()])
    });
    let (columns, is_blank) = ([("level", Left), ("score", Right), ("label", Left)], rows.clone().count() == 0);
    let caveat = answer.caveat().map(|caveat| format!("\n{caveat}")).unwrap_or_default();
    if is_blank { "no text".into() } else { table(columns, rows) + &caveat }
}
