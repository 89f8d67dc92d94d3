//! A classifier of any method as the teacher of another.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::{Classifier, TopicClassification, TrainingSet, data};
use crate::data::records::{Origin, Place};
use crate::data::splits::Split;
use crate::data::topics::{Example, Labels};
use crate::greek::articles::{articles, without_notice};
use crate::model::{Head, Placement, Stored};
use crate::task::teaching::{self, Teacher, Teaching};
use crate::task::{Inputs, Workspace};
use crate::text::first_words;

/// A teacher that read on would answer for text that the student never sees.
const MOST_WORDS: usize = 512;

impl Teacher for Classifier {
    type Example = Example;

    fn load(stored: &Stored, placement: Placement) -> Result<Self> {
        Classifier::load(stored, placement)
    }

    fn passages(document: &str) -> Vec<&str> {
        let articles = Vec::from_iter(articles(document).into_iter().map(|article| &document[article.bytes]));
        let passages = if articles.len() > 1 { articles } else { vec![without_notice(document)] };
        passages.into_iter().map(|passage| first_words(passage, MOST_WORDS)).collect()
    }

    fn label(&mut self, passages: &[&str], first: usize) -> Result<Vec<Example>> {
        let answers = self.classify(passages, 1, false, &|_, _| Ok(()))?.into_iter().zip(passages).zip(first + 1..);
        let example = |((answer, text), number): ((super::Classification, &&str), usize)| Example {
            text: text.to_string(),
            path: answer.levels.into_iter().flat_map(|(_, best)| best).map(|topic| topic.label).collect(),
            origin: Origin { file: Path::new("taught").into(), place: Place::Record(number) },
            is_corrected: false,
        };
        Ok(answers.map(example).collect())
    }
}

impl TopicClassification {
    /// What the teacher labels, at the levels of `labels` or else of `--level`, and those labels.
    fn taught(
        &self,
        teaching: &Teaching,
        labels: Option<&Labels>,
        inputs: Inputs,
        run: &dyn Workspace,
    ) -> Result<(Vec<Example>, Labels)> {
        let name = Path::new("the teacher");
        let Head::Topics(own) = run.model(&teaching.teacher)?.head()? else { bail!("the teacher is no classifier") };
        let labels = labels.cloned().map_or_else(|| data::chosen_level(&own.labels, &self.level, name), Ok)?;
        let places = data::places(own.labels.levels(), labels.levels(), name)?;
        let at_levels = |path: &[String]| Vec::from_iter(places.iter().map(|&place| path[place].clone()));
        let unknown = own
            .labels
            .paths()
            .iter()
            .map(|path| at_levels(path))
            .find(|path| labels.paths().binary_search(path).is_err());
        ensure!(
            unknown.is_none(),
            "the teacher has a label that the data lacks: {}",
            unknown.unwrap_or_default().join(" > ")
        );
        let mut taught = teaching.examples::<Classifier>(self.method.profile().placement, inputs, run)?;
        taught.iter_mut().for_each(|example| example.path = at_levels(&example.path));
        Ok((taught, labels))
    }

    /// The run's documents, the teacher's among them.
    pub(super) fn training_set(&self, inputs: Inputs, run: &dyn Workspace) -> Result<TrainingSet> {
        let (mut data, labels) = match (&self.teaching, inputs.data) {
            (Some(teaching), []) => {
                let (taught, labels) = self.taught(teaching, None, inputs, run)?;
                (teaching::as_dataset(taught, inputs)?, labels)
            }
            _ => self.read(inputs, Some(run))?,
        };
        if !run.has_checkpoint() {
            self.method.check(&data[Split::Train])?;
        }
        inputs.own_splits(&mut data, run)?;
        let (topics, mut train) = (self.topics(labels, &data[Split::Train])?, data.take(Split::Train));
        if let Some(teaching) = self.teaching.as_ref().filter(|_| !inputs.data.is_empty()) {
            let taught = self.taught(teaching, Some(&topics.labels), inputs, run)?.0;
            train.append(&mut teaching::without_labelled(taught, run)?);
        }
        Ok(TrainingSet { train, dev: data.take(Split::Dev), topics })
    }
}
