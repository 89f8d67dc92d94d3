//! Named entities.

mod brackets;
pub mod data;
mod decoding;
pub mod head;
mod objective;
mod punctuation;
pub mod tagging;

use anyhow::Result;

use super::Scoring;
use crate::data::entities::{sentences, write_conll};
use crate::metrics::Evaluation;
use crate::model::Stored;

pub use objective::{FineTuning, Labelled};

pub fn score(scoring: &Scoring, stored: &Stored) -> Result<Evaluation> {
    let read = |path: &_| data::read_as_named(path, scoring.encoding, scoring.split);
    scoring.of(read, |examples| {
        let ((mut model, tokenizer), mut documents) = (stored.load(scoring.placement)?, data::in_documents(examples));
        let known = head::types(tagging::tags(&model.config)?);
        let types = sentences(&documents).flat_map(|sentence| &sentence.spans).map(|span| span.label.as_str());
        scoring.note_unknown("entity types", types.filter(|label| !known.contains(label)));
        let labelled = Labelled::new(&documents, &model.config, &tokenizer)?;
        let (evaluation, predicted) = labelled.evaluate(&mut model, scoring.progress)?;
        for (sentence, spans) in documents.iter_mut().flat_map(|document| &mut document.sentences).zip(predicted) {
            sentence.spans = spans;
        }
        scoring.write_predictions(|file| write_conll(file, &documents)).map(|()| evaluation)
    })
}
