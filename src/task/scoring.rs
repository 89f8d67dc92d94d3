//! Scores a finished model: what every task is asked, and the choice among them.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use anyhow::{Context, Result};

use super::{ner, pretrain, topics};
use crate::data::dataset::{Dataset, Instance};
use crate::data::output::{self, Existing};
use crate::data::recorded::RecordedSplits;
use crate::data::selection::Selected;
use crate::data::source::excerpt;
use crate::data::splits::Split;
use crate::metrics::Evaluation;
use crate::model::{Head, Placement, Stored};
use crate::settings::Encoding;
use crate::text::Progress;

pub struct Scoring<'a> {
    /// Without any, the examples that the model's run held out.
    pub data: Option<&'a Path>,
    /// Those of the model's run, if it has one.
    pub recorded: Option<RecordedSplits>,
    /// Without one: dev, else test, else all of the data.
    pub split: Option<Split>,
    pub encoding: Encoding,
    pub placement: Placement,
    /// A new file for the model's answers.
    pub predictions: Option<&'a Path>,
    /// Is told what the user should know of what is scored.
    pub note: &'a dyn Fn(&str),
    pub progress: Progress<'a>,
}

impl Scoring<'_> {
    pub fn evaluate(&self, stored: &Stored) -> Result<Evaluation> {
        self.predictions.map_or(Ok(()), |path| output::check(path, Existing::Nothing))?;
        match stored.head()? {
            Head::MaskedLm => pretrain::score(self, stored),
            Head::Tags(_) => ner::score(self, stored),
            Head::Topics(_) => topics::score(self, stored),
        }
    }

    /// Has `score` score the examples that were asked for.
    pub(super) fn of<E: Instance>(
        &self,
        read: impl FnOnce(&Path) -> Result<Dataset<E>>,
        score: impl FnOnce(Vec<E>) -> Result<Evaluation>,
    ) -> Result<Evaluation> {
        let (recorded, wanted) = (self.recorded.as_ref(), self.split);
        let Selected { examples, split, also_in_train, notes } = match self.data {
            Some(path) => Selected::from(read(path)?, path, recorded, wanted)?,
            None => Selected::recorded(recorded.context("there is no data")?, wanted.unwrap_or(Split::Dev))?,
        };
        notes.iter().for_each(|note| (self.note)(note));
        if let (None, Some(split)) = (wanted, split) {
            (self.note)(&format!("without --split, this is {split}"));
        }
        if also_in_train > 0 {
            (self.note)(&overlap_note::<E>(also_in_train, examples.len()));
        }
        Ok(Evaluation { also_in_train, ..score(examples)? })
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

pub fn overlap_note<E: Instance>(also_in_train: u64, scored: usize) -> String {
    format!("{also_in_train} of the {scored} {} that are scored are also in the training data", E::PLURAL)
}
