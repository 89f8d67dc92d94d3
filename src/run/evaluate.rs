//! Scores a finished model on users' files.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::topic_inputs::{all_examples, fingerprint, keep_levels};
use crate::data::corpus::Corpus;
use crate::data::documents;
use crate::data::entities::{self, Reading};
use crate::data::output::{self, Existing};
use crate::data::splits::{Split, Splits};
use crate::data::topics::{Columns, Example, TopicSet, blank_page_headers, count_page_headers};
use crate::metrics::{Evaluation, Scores};
use crate::model::{Head, Model, Placement, Stored, Topics};
use crate::settings::Encoding;
use crate::task::topics::Classifier;
use crate::task::{masked, ner};
use crate::text::{Progress, TokenCache, Tokenizer};

/// What to score a model on.
pub struct Exam<'a> {
    pub data: &'a Path,
    /// Without one: dev, else test, else all of the data.
    pub split: Option<Split>,
    pub encoding: Encoding,
    /// A new file for the model's answers.
    pub predictions: Option<&'a Path>,
    /// Is told what the user should know of how the data was read.
    pub note: &'a dyn Fn(&str),
}

impl Exam<'_> {
    /// The scores, and the split that they are of, if the data has splits.
    pub fn evaluate(
        &self,
        stored: &Stored,
        placement: Placement,
        progress: Progress,
    ) -> Result<(Evaluation, Option<Split>)> {
        if let Some(path) = self.predictions {
            output::check(path, Existing::Nothing)?;
        }
        if let Some(topics) = stored.topics()? {
            let (examples, split) = self.documents(&topics)?;
            return Ok((self.topics(examples, &mut Classifier::load(stored, placement)?, progress)?, split));
        }
        let (files, split) = self.files()?;
        let (mut model, tokenizer) = stored.load(placement)?;
        let evaluate = if model.config.head == Head::MaskedLm { Self::masked } else { Self::entities };
        Ok((evaluate(self, &files, &mut model, &tokenizer, progress)?, split))
    }

    fn choose(&self, has: impl Fn(Split) -> bool) -> Result<Split> {
        let candidates = self.split.map_or(vec![Split::Dev, Split::Test], |split| vec![split]);
        let chosen = candidates.iter().copied().find(|&split| has(split));
        chosen.with_context(|| format!("{} has no file or folder named {}", self.data.display(), candidates[0]))
    }

    /// Data that names no splits is read whole, unless it is the very data that the model's run divided.
    fn documents(&self, topics: &Topics) -> Result<(Vec<Example>, Option<Split>)> {
        let columns = Columns { text: topics.text_column.clone(), labels: topics.label_columns.clone() };
        let seed = topics.divided.map_or(0, |divided| divided.seed);
        let mut set = TopicSet::read(self.data, &columns, self.encoding, seed)?;
        set.notes.iter().for_each(|note| (self.note)(note));
        let levels = set.labels.levels().to_vec();
        let (mut examples, split) =
            if set.was_split && topics.divided.is_none_or(|divided| divided.fingerprint != fingerprint(&set)) {
                (all_examples(set), None)
            } else {
                set.split_note(self.data, seed).iter().for_each(|note| (self.note)(note));
                let split = self.choose(|split| !set.examples(split).is_empty())?;
                (set.take(split), Some(split))
            };
        keep_levels(&mut examples, &levels, topics.labels.levels(), self.data)?;
        Ok((examples, split))
    }

    fn topics(
        &self,
        mut examples: Vec<Example>,
        classifier: &mut Classifier,
        progress: Progress,
    ) -> Result<Evaluation> {
        let (mut evaluation, chosen) = classifier.evaluate(&examples, progress)?;
        let paths = classifier.judge.topics.labels.paths();
        self.write_predictions(|file| {
            examples.iter().zip(chosen).try_for_each(|(example, path)| {
                writeln!(
                    file,
                    "{}",
                    json!({ "document": example.origin.to_string(), "gold": example.path, "predicted": paths[path] })
                )
            })
        })?;
        if examples.iter().any(|example| count_page_headers(&example.text) > 0) {
            examples.iter_mut().for_each(|example| example.text = blank_page_headers(&example.text).into_owned());
            if let (Scores::Topics(scores), Scores::Topics(blanked)) =
                (&mut evaluation.scores, classifier.evaluate(&examples, progress)?.0.scores)
            {
                scores.without_page_headers = Some(Box::new(blanked));
            }
        }
        Ok(evaluation)
    }

    fn files(&self) -> Result<(Vec<PathBuf>, Option<Split>)> {
        let splits = self.data.is_dir().then(|| Splits::find(self.data)).transpose()?;
        let Some(splits) = splits.filter(|splits| splits.unsplit().is_empty()) else {
            return Ok((vec![self.data.to_owned()], None));
        };
        let split = self.choose(|split| !splits.files(split).is_empty())?;
        Ok((splits.files(split).to_vec(), Some(split)))
    }

    fn masked(
        &self,
        files: &[PathBuf],
        model: &mut Model,
        tokenizer: &Tokenizer,
        progress: Progress,
    ) -> Result<Evaluation> {
        ensure!(self.predictions.is_none(), "--predictions is for fine-tuned models, and this one is a masked LM");
        let (corpus, scratch) = (Corpus::open(files, self.encoding)?, tempfile::tempdir()?);
        let chunks =
            TokenCache::build(&corpus, tokenizer, scratch.path(), progress)?.into_chunks(model.config.window() - 2);
        masked::evaluate(model, tokenizer, &[(&chunks, chunks.len())], progress)
    }

    fn entities(
        &self,
        files: &[PathBuf],
        model: &mut Model,
        tokenizer: &Tokenizer,
        progress: Progress,
    ) -> Result<Evaluation> {
        let mut notes = Vec::new();
        let mut documents = entities::read(&documents::files(files)?, self.encoding, Reading::Lenient, &mut notes)?;
        notes.iter().for_each(|note| (self.note)(note));
        let (evaluation, predicted) =
            ner::Labelled::new(&documents, &model.config, tokenizer)?.evaluate(model, progress)?;
        for (sentence, spans) in documents.iter_mut().flat_map(|document| &mut document.sentences).zip(predicted) {
            sentence.spans = spans;
        }
        self.write_predictions(|file| entities::write_conll(file, &documents))?;
        Ok(evaluation)
    }

    fn write_predictions(&self, fill: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) -> Result<()> {
        let Some(path) = self.predictions else { return Ok(()) };
        output::write_file(path, |file| Ok(fill(file)?))
    }
}
