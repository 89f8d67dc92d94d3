//! Masked language modelling.

mod data;
mod masking;
mod objective;

use anyhow::{Result, ensure};

use super::Scoring;
use crate::metrics::Evaluation;
use crate::model::Stored;
use crate::text::TokenCache;

pub use data::CorpusSplit;
pub use masking::Masker;
pub use objective::Pretraining;

pub fn score(scoring: &Scoring, stored: &Stored) -> Result<Evaluation> {
    ensure!(scoring.predictions.is_none(), "--predictions is for fine-tuned models, and this one is a masked LM");
    let read = |path: &_| data::read_as_named(path, scoring.encoding);
    scoring.of(read, |documents| {
        let (mut model, tokenizer) = stored.load(scoring.placement)?;
        let (corpus, scratch) = (data::corpus_of(&documents, scoring.encoding)?, tempfile::tempdir()?);
        let cache = TokenCache::build(&corpus, &tokenizer, scratch.path(), scoring.progress)?;
        let chunks = cache.into_chunks(model.config.window() - 2);
        objective::evaluate(&mut model, &tokenizer, &[(&chunks, chunks.len())], scoring.progress)
    })
}
