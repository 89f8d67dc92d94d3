//! A trained tagger.

use anyhow::Result;
use serde::Serialize;

use super::objective::Labelled;
use super::{data, head, tagging};
use crate::citation::{Citation, Reference, cite};
use crate::data::entities::{Document, Scheme, Span, write_conll};
use crate::greek::hyphens::Mended;
use crate::greek::segment;
use crate::metrics::Evaluation;
use crate::model::{Model, Placement, Stored};
use crate::task::{Answer, Predictor, Scoring};
use crate::text::{Progress, Tokenizer};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entity {
    pub label: String,
    pub text: String,
    /// In code points of the text as given.
    pub start: usize,
    pub end: usize,
    pub score: f32,
    /// What it cites, if it is a legal reference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<Reference>,
}

pub struct Tagger {
    pub(super) model: Model,
    pub(super) tokenizer: Tokenizer,
}

impl Tagger {
    pub(crate) fn load(stored: &Stored, placement: Placement) -> Result<Self> {
        tagging::tags(&stored.config()?)?;
        stored.load(placement).map(|(model, tokenizer)| Self { model, tokenizer })
    }

    pub(super) fn evaluate(
        &mut self,
        documents: &[Document],
        progress: Progress,
    ) -> Result<(Evaluation, Vec<Vec<Span>>)> {
        Labelled::new(documents, &self.model.config, &self.tokenizer)?.evaluate(&mut self.model, progress)
    }

    /// The entities of each text.
    pub fn tag(&mut self, given: &[&str], progress: Progress) -> Result<Vec<Vec<Entity>>> {
        let (Self { model, tokenizer }, mended) = (self, Vec::from_iter(given.iter().map(|text| Mended::new(text))));
        let texts = Vec::from_iter(mended.iter().map(|mended| &*mended.text));
        let sentences_of = |(index, text)| segment::sentences(text).into_iter().map(move |words| (index, words));
        let sentences: Vec<_> = texts.iter().copied().enumerate().flat_map(sentences_of).collect();
        let words: Vec<Vec<&str>> = sentences
            .iter()
            .map(|(text, words)| words.iter().map(|word| &texts[*text][word.clone()]).collect())
            .collect();
        let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
        let mut rest = words.as_slice();
        let documents =
            sentences.chunk_by(|a, b| a.0 == b.0).filter_map(|text| Some(rest.split_off(..text.len())?.to_vec()));
        let tokenized = tagging::tokenize(tokenizer, &model.config, &documents.collect::<Vec<_>>())?;

        // Entities come in order, so one walk over a text counts the code points for all of them.
        let (mut entities, mut walked) = (vec![Vec::new(); texts.len()], vec![(0, 0); texts.len()]);
        tagging::tag(model, tokenizer.special(), &tokenized, progress, |sentence, _, found| {
            let (index, words) = &sentences[sentence];
            let (text, (byte, point)) = (given[*index], &mut walked[*index]);
            for tagging::ScoredSpan { span, score } in found {
                let bytes = mended[*index].given(words[span.start].start..words[span.end - 1].end);
                let [start, end] = [bytes.start, bytes.end].map(|next| {
                    *point += text[std::mem::replace(byte, next)..next].chars().count();
                    *point
                });
                entities[*index].push(Entity {
                    label: span.label,
                    text: text[bytes].to_owned(),
                    start,
                    end,
                    score,
                    reference: None,
                });
            }
        })?;
        for (entities, text) in entities.iter_mut().zip(given).filter(|(entities, _)| !entities.is_empty()) {
            let citations = cite(text);
            entities.iter_mut().for_each(|entity| entity.reference = reference_of(entity, &citations));
        }
        Ok(entities)
    }
}

/// Types have any names, so an entity is a reference if it holds a citation's number, or the end of one that has none.
fn reference_of(entity: &Entity, citations: &[Citation]) -> Option<Reference> {
    let overlapping = citations[citations.partition_point(|it| it.end <= entity.start)..]
        .iter()
        .take_while(|it| it.start < entity.end);
    let is_held = |citation: &&Citation| match citation
        .reference
        .act
        .number
        .as_deref()
        .and_then(|number| number.rsplit(|it: char| !it.is_ascii_digit()).find(|digits| !digits.is_empty()))
    {
        Some(digits) => entity.text.split(|it: char| !it.is_ascii_digit()).any(|own| own == digits),
        None => entity.end + 1 >= citation.end,
    };
    overlapping.into_iter().find(is_held).map(|citation| citation.reference.clone())
}

impl Predictor for Tagger {
    fn score(&mut self, scoring: &Scoring) -> Result<Evaluation> {
        let renaming = self.model.config.nomolab.renaming.clone();
        let read = |path: &_| {
            let mut data = data::read_as_named(path, scoring.encoding, scoring.split)?;
            data::correct(&mut data, &renaming, scoring.corrections.into());
            Ok(data)
        };
        scoring.of(read, |examples| {
            let (mut documents, known) =
                (data::in_documents(examples), head::types(tagging::tags(&self.model.config)?));
            let types = head::types_in(&documents);
            scoring.note_unknown("entity types", types.difference(&known).copied());
            let inherited = self.model.config.nomolab.inherited_types.iter().map(String::as_str);
            let unscored = Vec::from_iter(inherited.filter(|label| !types.contains(label)));
            if !unscored.is_empty() {
                (scoring.note)(&format!(
                    "not scored, since neither this data nor the model's own labels them: {}",
                    unscored.join(", ")
                ));
            }
            let (evaluation, predicted) = self.evaluate(&documents, scoring.progress)?;
            for (sentence, spans) in documents.iter_mut().flat_map(|document| &mut document.sentences).zip(predicted) {
                sentence.spans = spans;
            }
            scoring.write_predictions(|file| write_conll(file, &documents, Scheme::Iob2)).map(|()| evaluation)
        })
    }

    fn answer(&mut self, text: &str, _: usize) -> Result<Answer> {
        Ok(Answer::Entities(self.tag(&[text], &|_, _| Ok(()))?.concat()))
    }
}
