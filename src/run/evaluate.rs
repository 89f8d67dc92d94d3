//! Scores a finished model on users' files.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::data::corpus::Corpus;
use crate::data::documents;
use crate::data::entities::{self, Reading};
use crate::data::splits::{Split, Splits};
use crate::metrics::Evaluation;
use crate::model::{Head, Model, Placement, Stored};
use crate::settings::Encoding;
use crate::task::masked::Masker;
use crate::task::ner::Labelled;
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
        let (files, split) = self.files()?;
        if let Some(path) = self.predictions {
            ensure!(!path.exists(), "{} exists; give --predictions a new file", path.display());
        }
        let (mut model, tokenizer) = stored.load(placement)?;
        let evaluation = match model.config.head {
            Head::MaskedLm => self.masked(&files, &mut model, &tokenizer, progress)?,
            Head::Tags(_) => self.entities(&files, &mut model, &tokenizer, progress)?,
        };
        Ok((evaluation, split))
    }

    fn files(&self) -> Result<(Vec<PathBuf>, Option<Split>)> {
        let splits = self.data.is_dir().then(|| Splits::find(self.data)).transpose()?;
        let Some(splits) = splits.filter(|splits| splits.unsplit().is_empty()) else {
            return Ok((vec![self.data.to_owned()], None));
        };
        let candidates = self.split.map_or(vec![Split::Dev, Split::Test], |split| vec![split]);
        match candidates.iter().find(|&&split| !splits.files(split).is_empty()) {
            Some(&split) => Ok((splits.files(split).to_vec(), Some(split))),
            None => bail!("{} has no file or folder named {}", self.data.display(), candidates[0]),
        }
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
        Masker::new(tokenizer).evaluate(model, &chunks, chunks.len(), progress)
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
        let sentences = documents.iter().flat_map(|document| document.sentences.iter().cloned()).collect();
        let (evaluation, predicted) = Labelled::new(sentences, &model.config, tokenizer)?.evaluate(model, progress)?;
        for (sentence, spans) in documents.iter_mut().flat_map(|document| &mut document.sentences).zip(predicted) {
            sentence.spans = spans;
        }
        self.write_predictions(|file| entities::write_conll(file, &documents))?;
        Ok(evaluation)
    }

    fn write_predictions(&self, fill: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) -> Result<()> {
        let Some(path) = self.predictions else { return Ok(()) };
        let written =
            File::create_new(path).map(BufWriter::new).and_then(|mut file| fill(&mut file).and_then(|()| file.flush()));
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}
