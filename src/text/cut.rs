//! A vocabulary cut down to what a corpus uses.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use serde_json::{Value, json};

use super::config::TokenizerConfig;
use super::encoder::TextEncoder;
use super::{Progress, Tokenizer, stream};
use crate::data::corpus::{Block, Corpus};

impl Tokenizer {
    /// Keeps at most `most` tokens, in their order: what it takes to spell any Greek or Latin text, and then the
    /// corpus's commonest. If all of those fit, the corpus is cut into the same pieces as before.
    pub fn cut_to(&self, corpus: &Corpus, most: usize, progress: Progress) -> Result<Self> {
        let mut file: Value = serde_json::from_str(self.json())?;
        let id = |entry: &Value| self.library().token_to_id(entry.as_str()?);
        let prefix = file["model"]["continuing_subword_prefix"].as_str().unwrap_or_default().to_owned();
        let merge = |pair: &Value| {
            let (left, right) = (pair[0].as_str()?, pair[1].as_str()?);
            let joined = self.library().token_to_id(&format!("{left}{}", right.strip_prefix(&prefix).unwrap_or(right)));
            Some((joined?, [id(&pair[0])?, id(&pair[1])?]))
        };
        let mut parts = HashMap::<u32, Vec<u32>>::default();
        for (joined, pair) in file["model"]["merges"].as_array().into_iter().flatten().filter_map(merge) {
            parts.entry(joined).or_default().extend(pair);
        }
        // A merge needs its parts.
        let with_parts = |id: u32, kept: &BTreeSet<u32>| {
            let (mut new, mut waiting) = (BTreeSet::new(), vec![id]);
            while let Some(id) = waiting.pop() {
                if !kept.contains(&id) && new.insert(id) {
                    waiting.extend(parts.get(&id).into_iter().flatten());
                }
            }
            new
        };
        let mut kept = BTreeSet::new();
        for id in (0..self.vocab_size() as u32).filter(|&id| self.is_alphabet(id)) {
            kept.extend(with_parts(id, &kept));
        }
        ensure!(kept.len() <= most, "--vocab-size is {most}, but this model needs {} to spell any text", kept.len());
        for id in self.by_frequency(corpus, progress)? {
            let new = with_parts(id, &kept);
            if kept.len() + new.len() <= most {
                kept.extend(new);
            }
        }

        let places: HashMap<u32, usize> = kept.iter().copied().zip(0..).collect();
        let place = |old: &Value| places.get(&(old.as_u64()? as u32)).copied();
        let model = &mut file["model"];
        model["vocab"] = match model["vocab"].take() {
            Value::Array(scored) => kept.iter().filter_map(|&id| scored.get(id as usize).cloned()).collect(),
            Value::Object(ids) => ids.into_iter().filter_map(|(entry, id)| Some((entry, place(&id)?))).collect(),
            other => other,
        };
        if let Some(Value::Array(merges)) = model.get_mut("merges") {
            merges.retain(|pair| merge(pair).is_some_and(|(joined, _)| kept.contains(&joined)));
        }
        model.get_mut("unk_id").into_iter().for_each(|id| *id = json!(place(id)));
        for token in file["added_tokens"].as_array_mut().into_iter().flatten() {
            token["id"] = json!(place(&token["id"]));
        }
        // It holds ids, and is made again from the special tokens.
        file["post_processor"].take();
        let library = super::load::parse(&serde_json::to_vec(&file)?).map_err(anyhow::Error::from_boxed);
        Self::configure(library.context("cannot cut this vocabulary")?, &TokenizerConfig::of(self))
    }

    /// Added tokens, bytes, and single characters short of the Asian scripts and the pictures.
    fn is_alphabet(&self, id: u32) -> bool {
        let is_letter = |text: &str| {
            text.chars().count() <= 1 && text.chars().all(|it| matches!(it, ..'\u{400}' | '\u{1E00}'..'\u{2600}'))
        };
        let is_byte = |entry: &str| entry.len() == 6 && entry.starts_with("<0x");
        self.library().get_added_vocabulary().get_added_tokens_decoder().contains_key(&id)
            || self
                .library()
                .id_to_token(id)
                .is_some_and(|entry| is_letter(&entry) || is_byte(&entry) || is_letter(&self.piece(id).text))
    }

    /// The tokens that a corpus has, the commonest first.
    fn by_frequency(&self, corpus: &Corpus, progress: Progress) -> Result<Vec<u32>> {
        let mut counts = vec![0u64; self.vocab_size()];
        let encode = |encoder: &mut TextEncoder, block: &Block| {
            let mut ids = Vec::new();
            block.parts().try_for_each(|part| encoder.encode(part.text, &mut ids)).map(|()| ids)
        };
        let count = |ids: Vec<u32>| {
            ids.into_iter().for_each(|id| counts[id as usize] += 1);
            Ok(())
        };
        stream::process(corpus, progress, || TextEncoder::new(self), encode, count)?;
        let mut used = Vec::from_iter((0..counts.len() as u32).filter(|&id| counts[id as usize] > 0));
        used.sort_by_key(|&id| std::cmp::Reverse(counts[id as usize]));
        Ok(used)
    }
}
