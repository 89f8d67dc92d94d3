//! The commands that score.

use std::path::Path;

use anyhow::Result;

use super::arguments::Eval;
use super::{Cli, output};
use crate::data::entities::{self, Reading};
use crate::data::{documents, store};
use crate::metrics;
use crate::report::table;
use crate::report::words::headline;
use crate::run::Exam;
use crate::settings::Encoding;

impl Cli {
    pub(super) fn eval(&self, eval: &Eval) -> Result<()> {
        let exam = Exam {
            data: &store::locate(&eval.data)?,
            split: eval.split,
            encoding: eval.input.encoding,
            predictions: eval.predictions.as_deref(),
            note: &output::note,
        };
        let model = self.sessions.model(eval.model.as_deref())?;
        let (evaluation, split) = exam.evaluate(&model, eval.hardware.into(), &output::progress("evaluating"))?;
        match (eval.split, split) {
            (None, Some(split)) => output::note(&format!("scores of the {split} split")),
            (_, None) => output::note(&format!("scores of all of {}, which names no splits", eval.data.display())),
            _ => {}
        }
        self.format.print(&evaluation, || table::details(&evaluation.scores).unwrap_or_else(|| headline(&evaluation)))
    }

    pub(super) fn score(&self, gold: &Path, predicted: &Path, strict: bool, encoding: Encoding) -> Result<()> {
        let reading = if strict { Reading::Strict } else { Reading::Lenient };
        let mut notes = Vec::new();
        let mut read = |path: &Path| entities::read(&documents::files(&[path.into()])?, encoding, reading, &mut notes);
        let scores = metrics::entities::score_documents(&read(gold)?, &read(predicted)?)?;
        notes.iter().for_each(|note| output::note(note));
        self.format.print(&scores, || table::scores(&scores))
    }
}
