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
use crate::settings::Encoding;
use crate::task::Scoring;

impl Cli {
    pub(super) fn eval(&self, eval: &Eval) -> Result<()> {
        let model = self.sessions.model(eval.model.as_deref())?;
        let recorded = self.sessions.run_of_model(eval.model.as_deref()).map(|run| run.recorded_splits());
        let unknown =
            |error: &anyhow::Error| output::note(&format!("the scores may include training examples: {error:#}"));
        let scoring = Scoring {
            data: Some(&store::locate(&eval.data)?),
            recorded: recorded.and_then(|recorded| recorded.inspect_err(unknown).ok()),
            split: eval.split,
            encoding: eval.input.encoding,
            placement: eval.hardware.into(),
            predictions: eval.predictions.as_deref(),
            note: &output::note,
            progress: &output::progress("evaluating"),
        };
        let evaluation = scoring.evaluate(&model)?;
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
