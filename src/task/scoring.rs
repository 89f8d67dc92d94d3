//! What a trained model is to be scored on, for any task.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::data::corrections::Decision;
use crate::data::dataset::{Dataset, Instance};
use crate::data::output::{self, Existing};
use crate::data::recorded::RecordedSplits;
use crate::data::selection::Selected;
use crate::data::source::excerpt;
use crate::data::splits::Split;
use crate::metrics::Evaluation;
use crate::settings::Encoding;
use crate::text::Progress;

pub struct Scoring<'a> {
    /// Without any, the examples that the model's run held out.
    pub data: Option<&'a Path>,
    /// Those of the model's run, if it has one.
    pub recorded: Option<RecordedSplits>,
    /// Without one: dev, else test, else all of the data.
    pub split: Option<Split>,
    /// The user gave the data as that split, so it need not name it.
    pub is_given_as_split: bool,
    pub encoding: Encoding,
    /// A new file for the model's answers.
    pub predictions: Option<&'a Path>,
    /// To apply to `data`.
    pub corrections: &'a [Decision],
    /// Is told what the user should know of what is scored.
    pub note: &'a dyn Fn(&str),
    pub progress: Progress<'a>,
}

impl Scoring<'_> {
    /// Has `score` score the examples that were asked for.
    pub(super) fn of<E: Instance>(
        &self,
        read: impl FnOnce(&Path) -> Result<Dataset<E>>,
        score: impl FnOnce(Vec<E>) -> Result<Evaluation>,
    ) -> Result<Evaluation> {
        self.predictions.map_or(Ok(()), |path| output::check(path, Existing::Nothing))?;
        let (recorded, wanted) = (self.recorded.as_ref(), self.split);
        let Selected { examples, split, also_in_train, notes } = match self.data {
            Some(path) => Selected::from(read(path)?, path, recorded, wanted)?,
            None => Selected::recorded(recorded.context("there is no data")?, wanted.unwrap_or(Split::Dev))?,
        };
        if let (Some(path), Some(Split::Dev | Split::Test), None) = (self.data, wanted, split) {
            let is_so_named = path.file_name().and_then(|name| Split::named(&name.to_string_lossy())) == wanted;
            let cause = "names no splits, and is not known as the data of the model's run";
            let advice = "leave out --split to score all of it";
            ensure!(self.is_given_as_split || is_so_named, "{} {cause}; {advice}", path.display());
        }
        notes.iter().for_each(|note| (self.note)(note));
        if let (None, Some(split)) = (wanted, split) {
            (self.note)(&format!("without --split, this is {split}"));
        }
        if also_in_train > 0 {
            let scored = format!("{} {} that are scored", examples.len(), E::PLURAL);
            (self.note)(&format!("{also_in_train} of the {scored} are also in the training data"));
        }
        let evaluation = score(examples)?.with_also_in_train(also_in_train);
        if evaluation.corrected > 0 {
            (self.note)(&format!(
                "{} of the {} that are scored have corrected labels",
                evaluation.corrected,
                E::PLURAL
            ));
        }
        Ok(evaluation)
    }

    /// Names the labels that can only be missed.
    pub(super) fn note_unknown<'a>(&self, what: &str, labels: impl Iterator<Item = &'a str>) {
        const LISTED: usize = 20;
        let labels = std::collections::BTreeSet::from_iter(labels);
        let listed = Vec::from_iter(labels.iter().take(LISTED).map(|label| format!("{:?}", excerpt(label)))).join(", ");
        let more = if labels.len() > LISTED { format!(" and {} more", labels.len() - LISTED) } else { String::new() };
        if !labels.is_empty() {
            (self.note)(&format!("the model lacks these {what}, so it can only miss them: {listed}{more}"));
        }
    }

    pub(super) fn write_predictions(
        &self,
        fill: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>,
    ) -> Result<()> {
        self.predictions.map_or(Ok(()), |path| output::write_file(path, |file| Ok(fill(file)?)))
    }
}
