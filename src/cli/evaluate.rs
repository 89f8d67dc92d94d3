//! The commands that score.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::options::Input;
use super::{Cli, output};
use crate::data::documents;
use crate::data::entities::{self, Reading};
use crate::report::table;
use crate::settings::Encoding;
use crate::{EvalRequest, Placement, Split, metrics};

#[derive(clap::Args)]
pub struct Eval {
    /// Labelled data for a fine-tuned model, or a corpus for a masked LM
    pub data: PathBuf,
    /// A run, a folder or a Hub id [default: the starter model]
    #[arg(long, value_name = "M")]
    pub model: Option<String>,
    /// The part of DATA to read [default: dev, else test, else all of it]
    #[arg(long)]
    pub split: Option<Split>,
    /// Also write the predictions to this new file: CoNLL for entities, JSONL for topics
    #[arg(long, value_name = "FILE")]
    pub predictions: Option<PathBuf>,
    /// A file of corrections to apply to DATA
    #[arg(long, value_name = "FILE")]
    pub corrections: Vec<PathBuf>,
    #[command(flatten)]
    pub placement: Placement,
    #[command(flatten)]
    pub input: Input,
}

impl Cli {
    pub(super) fn eval(&self, eval: &Eval) -> Result<()> {
        let request = EvalRequest {
            model: eval.model.as_deref(),
            data: &eval.data,
            split: eval.split,
            encoding: eval.input.encoding,
            placement: eval.placement,
            predictions: eval.predictions.as_deref(),
            corrections: &eval.corrections,
        };
        let evaluation = self.lab.evaluate(&request, &output::note, &output::progress("evaluating"))?;
        self.format.print(&evaluation, || table::details(&evaluation.scores).unwrap_or_else(|| evaluation.headline()))
    }

    pub(super) fn compare(&self, names: [&str; 2], split: Option<Split>) -> Result<()> {
        let contrast = self.lab.compare(names, split, &output::progress("asking the models"))?;
        self.format.print(&contrast, || contrast.plain())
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
