//! The commands that ask a model about a text.

use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::options::Input;
use super::{Cli, output};
use crate::data::topics::Columns;
use crate::data::{documents, source};
use crate::display::printable;
use crate::report::table::Align::{Left, Right};
use crate::report::table::table;
use crate::{Candidate, Placement, probe};

/// The argument itself, or for `-` standard input.
pub fn text(argument: String, input: Input) -> Result<String> {
    if argument != source::STANDARD_INPUT {
        return Ok(argument);
    }
    Ok(documents::prose(Path::new(&argument), &Columns::default(), input.encoding)
        .context("this command reads one text")?
        .text)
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

    pub(super) fn fill(&self, text: &str, model: Option<&str>, top: usize, placement: Placement) -> Result<()> {
        let filling = self.lab.filler(model, placement, &output::note)?.fill(text, top)?;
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
}
