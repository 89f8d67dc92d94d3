//! The commands that score.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::arguments::Eval;
use super::{Cli, output};
use crate::data::corpus::Corpus;
use crate::data::entities::{self, Reading};
use crate::data::splits::{Split, Splits};
use crate::data::{documents, source};
use crate::metrics::{self, Evaluation, Scores};
use crate::model::{Head, Model};
use crate::report::table;
use crate::report::words::headline;
use crate::settings::Encoding;
use crate::task::masked::Masker;
use crate::task::ner::Labelled;
use crate::text::{TokenCache, Tokenizer};

/// The files of the split that is asked for, or where DATA is not split, DATA itself.
fn chosen_files(data: &Path, wanted: Option<Split>) -> Result<Vec<PathBuf>> {
    if !data.is_dir() {
        return Ok(vec![data.to_owned()]);
    }
    let splits = Splits::find(data)?;
    if !splits.unsplit().is_empty() {
        return Ok(vec![data.to_owned()]);
    }
    let candidates = wanted.map_or(vec![Split::Dev, Split::Test], |split| vec![split]);
    let Some(&split) = candidates.iter().find(|&&split| !splits.files(split).is_empty()) else {
        bail!("{} has no file or folder named {}", data.display(), candidates[0]);
    };
    if wanted.is_none() {
        output::note(&format!("scoring the {split} split"));
    }
    Ok(splits.files(split).to_vec())
}

impl Cli {
    pub(super) fn eval(&self, eval: &Eval) -> Result<()> {
        let files = chosen_files(&eval.data, eval.split)?;
        if let Some(path) = &eval.predictions {
            ensure!(!path.exists(), "{} exists; give --predictions a new file", path.display());
        }
        let (mut model, tokenizer) = self.sessions.model(eval.model.as_deref())?.load(eval.hardware.into())?;
        let evaluation = match model.config.head {
            Head::MaskedLm => eval_masked(eval, &files, &mut model, &tokenizer)?,
            Head::Tags(_) => eval_entities(eval, &files, &mut model, &tokenizer)?,
        };
        self.format.print(&evaluation, || match &evaluation.scores {
            Scores::Masked(_) => headline(&evaluation),
            Scores::Entities(scores) => table::scores(scores),
        })
    }

    pub(super) fn score(&self, gold: &Path, predicted: &Path, strict: bool, encoding: Encoding) -> Result<()> {
        let reading = if strict { Reading::Strict } else { Reading::Lenient };
        let read = |path| entities::read(&source::files(path)?, encoding, reading);
        let scores = metrics::entities::score_documents(&read(gold)?, &read(predicted)?)?;
        self.format.print(&scores, || table::scores(&scores))
    }
}

fn eval_masked(eval: &Eval, files: &[PathBuf], model: &mut Model, tokenizer: &Tokenizer) -> Result<Evaluation> {
    ensure!(eval.predictions.is_none(), "--predictions is for taggers, and this model is a masked LM");
    let (corpus, scratch) = (Corpus::open(files, eval.input.encoding)?, tempfile::tempdir()?);
    let tokens = TokenCache::build(&corpus, tokenizer, scratch.path(), &output::progress("tokenizing"))?;
    let chunks = tokens.into_chunks(model.config.window() - 2);
    Masker::new(tokenizer).evaluate(model, &chunks, chunks.len(), &output::progress("evaluating"))
}

fn eval_entities(eval: &Eval, files: &[PathBuf], model: &mut Model, tokenizer: &Tokenizer) -> Result<Evaluation> {
    let files = documents::files(files)?;
    let mut documents = entities::read(&files, eval.input.encoding, Reading::Lenient)?;
    let sentences = documents.iter().flat_map(|document| document.sentences.iter().cloned()).collect();
    let labelled = Labelled::new(sentences, &model.config, tokenizer)?;
    let (evaluation, predicted) = labelled.evaluate(model, &output::progress("evaluating"))?;
    if let Some(path) = &eval.predictions {
        for (sentence, spans) in documents.iter_mut().flat_map(|document| &mut document.sentences).zip(predicted) {
            sentence.spans = spans;
        }
        let write = || {
            let mut file = BufWriter::new(File::create_new(path)?);
            entities::write_conll(&mut file, &documents)?;
            file.flush()
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(evaluation)
}
