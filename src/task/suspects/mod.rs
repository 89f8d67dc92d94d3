//! Labels that are probably wrong, and new text that a model is unsure of.

mod labelled;
mod unlabelled;

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::ner::Tagger;
use super::teaching::Teacher;
use super::topics::Classifier;
use crate::data::corrections::{self, Correctable, Entry};
use crate::data::dataset::Dataset;
use crate::data::entities::Renaming;
use crate::data::labelling::Labelling;
use crate::data::recorded::RecordedSplits;
use crate::data::splits::Split;
use crate::model::{Head, Placement, Stored};
use crate::settings::Encoding;
use crate::text::Progress;

/// What a model makes of one example.
pub struct Belief<'a> {
    /// Its best answers, the best first.
    pub ranked: Vec<Labelling>,
    /// The probability of any labels, for each word. It is NaN where the model lacks the label.
    pub chances: &'a dyn Fn(&Labelling) -> Vec<f32>,
}

/// A model that weighs labels.
pub trait Judge: Teacher<Example: Correctable> {
    /// Labelled data, as the model's own was read.
    fn read(&self, path: &Path, encoding: Encoding) -> Result<Dataset<Self::Example>>;
    /// The words of each example in a passage of new text.
    fn cut(passage: &str) -> Vec<Vec<String>>;
    fn levels(&self) -> Vec<String>;
    /// What it calls the data's entity types.
    fn renaming(&self) -> Renaming {
        Renaming::default()
    }
    /// Every type or path that it knows.
    fn names(&self) -> Result<Vec<Vec<String>>>;
    fn believe(
        &mut self,
        examples: &[Self::Example],
        progress: Progress,
        each: &mut dyn FnMut(usize, Belief),
    ) -> Result<()>;
}

/// An example in question.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub entry: Entry,
    /// As they stand, after any decisions; none for new text.
    pub labels: Option<Labelling>,
    /// The model's best answers.
    pub ranked: Vec<Labelling>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Suspect {
    pub case: usize,
    pub words: Range<usize>,
    /// That of its first word.
    pub line: usize,
    /// It holds only for those words.
    pub proposed: Labelling,
    /// The proposal's share of its own and the label's probability, at the word where that is highest. For new text, the
    /// model's doubt of its least sure word.
    pub score: f32,
    /// The file and line of a copy of the text that is labelled otherwise there.
    pub copy: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suspects {
    pub cases: Vec<Case>,
    /// The highest score first.
    pub ranked: Vec<Suspect>,
    /// Every entity type, or every path of topics.
    pub names: Vec<Vec<String>>,
    /// Where decisions go.
    pub corrections: PathBuf,
    /// What the user should know of the search.
    pub notes: Vec<String>,
}

/// Models like the run's, each of which has not seen one part of its training data.
pub struct Folds<'a> {
    pub count: u64,
    pub model: &'a dyn Fn(u64) -> Result<Stored>,
}

pub struct Search<'a> {
    pub data: &'a Path,
    pub is_labelled: bool,
    /// Without one: dev, or all of the data if it has none.
    pub split: Option<Split>,
    pub encoding: Encoding,
    pub placement: Placement,
    /// Those of the model's run, if it has one.
    pub recorded: Option<(RecordedSplits, Folds<'a>)>,
    pub corrections: PathBuf,
    pub progress: Progress<'a>,
}

impl Search<'_> {
    pub fn with(&self, model: &Stored) -> Result<Suspects> {
        match model.head()? {
            Head::Tags(_) => self.by::<Tagger>(model),
            Head::Topics(_) => self.by::<Classifier>(model),
            Head::MaskedLm => bail!("{model} labels nothing; give a tagger or a classifier as --model"),
        }
    }

    fn by<J: Judge>(&self, model: &Stored) -> Result<Suspects> {
        let decisions = corrections::about(self.data)?;
        let judge = J::load(model, self.placement)?;
        let mut found =
            Suspects { names: judge.names()?, corrections: self.corrections.clone(), ..Suspects::default() };
        if self.is_labelled {
            self.in_labels(judge, &decisions, &mut found)
        } else {
            self.in_text(judge, &decisions, &mut found)
        }?;
        found.ranked.sort_by(|one, other| other.score.total_cmp(&one.score));
        Ok(found)
    }
}
