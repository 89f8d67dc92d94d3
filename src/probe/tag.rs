//! The entities in raw text.

use anyhow::Result;
use serde::Serialize;

use crate::greek::segment;
use crate::model::Model;
use crate::task::ner::tagging;
use crate::text::Tokenizer;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entity {
    pub label: String,
    pub text: String,
    /// In code points of the text as given.
    pub start: usize,
    pub end: usize,
    pub score: f32,
}

/// The entities of each text.
pub fn tag(model: &mut Model, tokenizer: &Tokenizer, texts: &[&str]) -> Result<Vec<Vec<Entity>>> {
    let sentences_of = |(index, text)| segment::sentences(text).into_iter().map(move |words| (index, words));
    let sentences: Vec<_> = texts.iter().copied().enumerate().flat_map(sentences_of).collect();
    let words: Vec<Vec<&str>> =
        sentences.iter().map(|(text, words)| words.iter().map(|word| &texts[*text][word.clone()]).collect()).collect();
    let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
    let mut rest = words.as_slice();
    let documents =
        sentences.chunk_by(|a, b| a.0 == b.0).filter_map(|text| Some(rest.split_off(..text.len())?.to_vec()));
    let shown = tagging::show(tokenizer, &model.config, &documents.collect::<Vec<_>>())?;

    // Entities come in order, so one walk over a text counts the code points for all of them.
    let (mut entities, mut walked) = (vec![Vec::new(); texts.len()], vec![(0, 0); texts.len()]);
    tagging::tag(model, tokenizer.special(), &shown, &|_, _| Ok(()), |sentence, _, found| {
        let (index, words) = &sentences[sentence];
        let (text, (byte, point)) = (texts[*index], &mut walked[*index]);
        for tagging::Found { span, score } in found {
            let bytes = words[span.start].start..words[span.end - 1].end;
            let [start, end] = [bytes.start, bytes.end].map(|next| {
                *point += text[std::mem::replace(byte, next)..next].chars().count();
                *point
            });
            entities[*index].push(Entity { label: span.label, text: text[bytes].to_owned(), start, end, score });
        }
    })?;
    Ok(entities)
}
