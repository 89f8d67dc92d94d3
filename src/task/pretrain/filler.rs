//! A trained masked language model.

use anyhow::{Result, bail, ensure};

use super::fill::{Filling, fill};
use super::rank::{Hidden, Rank, rank};
use super::{data, objective};
use crate::data::tensors::TensorFile;
use crate::metrics::Evaluation;
use crate::model::{Model, Placement, Stored};
use crate::ops::Purpose;
use crate::task::{Answer, Predictor, Scoring};
use crate::text::{Accents, TokenCache, Tokenizer};

pub struct Filler {
    model: Model,
    tokenizer: Tokenizer,
    accents: Accents,
}

impl Filler {
    fn new(stored: &Stored, (model, tokenizer): (Model, Tokenizer)) -> Result<Self> {
        Ok(Self { model, accents: stored.accents(&tokenizer)?, tokenizer })
    }

    pub(crate) fn load(stored: &Stored, placement: Placement) -> Result<Self> {
        Self::new(stored, stored.load(placement)?)
    }

    /// Without weights, for a run that may have stored none yet.
    pub(crate) fn blank(stored: &Stored, placement: Placement) -> Result<Self> {
        Self::new(stored, stored.with_tokenizer(|| Model::blank(stored.config()?, placement, Purpose::Inference))?)
    }

    pub(crate) fn reload(&mut self, weights: &TensorFile) -> Result<()> {
        self.model.load(weights)
    }

    /// The `top` likeliest fillers of each `<mask>` and `<word>`.
    pub fn fill(&mut self, prompt: &str, top: usize) -> Result<Filling> {
        fill(&mut self.model, &self.tokenizer, &self.accents, prompt, top)
    }

    pub(crate) fn rank(&mut self, prompt: &str, hidden: &Hidden) -> Result<Vec<Rank>> {
        rank(&mut self.model, &self.tokenizer, prompt, hidden)
    }
}

impl Predictor for Filler {
    fn score(&mut self, scoring: &Scoring) -> Result<Evaluation> {
        ensure!(scoring.predictions.is_none(), "--predictions is for fine-tuned models, and this one is a masked LM");
        let read = |path: &_| data::read_as_named(path, scoring.encoding);
        scoring.of(read, |documents| {
            let (corpus, scratch) = (data::corpus_of(&documents, scoring.encoding)?, tempfile::tempdir()?);
            let cache = TokenCache::build(&corpus, &self.tokenizer, scratch.path(), scoring.progress)?;
            let chunks = cache.into_chunks(self.model.config.window() - 2);
            objective::evaluate(&mut self.model, &self.tokenizer, &[(&chunks, chunks.len())], scoring.progress)
        })
    }

    fn answer(&mut self, _: &str, _: usize) -> Result<Answer> {
        bail!("this model only fills masks; fine-tune it with `nomolab train`")
    }
}
