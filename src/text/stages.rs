//! The way from raw text to ids, a step at a time, for people to follow.

use anyhow::{Context, Result};
use foldhash::HashMap;
use serde_json::json;
use tokenizers::{
    ModelWrapper, NormalizedString, Normalizer, NormalizerWrapper, OffsetReferential, OffsetType, PreTokenizedString,
    PreTokenizer,
};

use super::{Piece, Tokenizer};

/// A longer pre-token is no word, and replaying its merges would take a while.
const LONGEST_WORD: usize = 256;

fn flattened(normalizer: &NormalizerWrapper) -> Vec<&NormalizerWrapper> {
    match normalizer {
        NormalizerWrapper::Sequence(steps) => steps.as_ref().iter().flat_map(flattened).collect(),
        step => vec![step],
    }
}

fn name(step: &NormalizerWrapper) -> &'static str {
    match step {
        NormalizerWrapper::Replace(_) => "replaced",
        NormalizerWrapper::NFD(_) | NormalizerWrapper::NFKD(_) => "decomposed",
        NormalizerWrapper::NFC(_) | NormalizerWrapper::NFKC(_) => "composed",
        NormalizerWrapper::StripAccents(_) => "no accents",
        NormalizerWrapper::Lowercase(_) => "lowercase",
        _ => "normalised",
    }
}

impl Tokenizer {
    /// The text after each step of the normalizer that changes it. Like steps in a row count as one.
    pub fn normalizing_steps(&self, text: &str) -> Result<Vec<(&'static str, String)>> {
        let (mut steps, mut now) = (Vec::new(), NormalizedString::from(text));
        for step in self.library().get_normalizer().into_iter().flat_map(flattened) {
            let before = now.get().to_owned();
            step.normalize(&mut now).map_err(anyhow::Error::from_boxed)?;
            if now.get() != before {
                steps.pop_if(|(last, _)| *last == name(step));
                steps.push((name(step), now.get().to_owned()));
            }
        }
        Ok(steps)
    }

    /// The stretches that no piece crosses, spelt as the vocabulary spells them.
    pub fn pre_tokens(&self, text: &str) -> Result<Vec<String>> {
        let mut text = PreTokenizedString::from(self.normalize(text)?);
        if let Some(pre_tokenizer) = self.library().get_pre_tokenizer() {
            pre_tokenizer.pre_tokenize(&mut text).map_err(anyhow::Error::from_boxed)?;
        }
        let splits = text.get_splits(OffsetReferential::Normalized, OffsetType::None);
        Ok(splits.into_iter().map(|(pre_token, ..)| pre_token.to_owned()).collect())
    }

    /// An entry as tokenizer.json spells it.
    pub fn entry(&self, id: u32) -> Option<String> {
        self.library().id_to_token(id)
    }

    pub fn merges(&self) -> Result<Merges> {
        let model @ ModelWrapper::BPE(_) = self.library().get_model() else {
            anyhow::bail!("it has no merges: it is not BPE, and picks whole pieces from its vocabulary");
        };
        let pairs: Vec<(String, String)> =
            serde_json::from_value(json!(model)["merges"].take()).context("its merges cannot be read")?;
        Ok(Merges { ranks: pairs.into_iter().zip(1..).collect(), tokenizer: self.clone() })
    }
}

/// A BPE model's merges, each with its place in the order in which they were learnt.
pub struct Merges {
    ranks: HashMap<(String, String), u32>,
    tokenizer: Tokenizer,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MergeStep {
    pub rank: u32,
    pub left: Piece,
    pub right: Piece,
    /// The pre-token's pieces after it.
    pub pieces: Vec<Piece>,
}

impl Merges {
    /// The merges that build a pre-token from its bytes, in order.
    pub fn replay(&self, pre_token: &str) -> Vec<MergeStep> {
        let read = |entry: &String| self.tokenizer.read(entry);
        let (mut symbols, mut merges) = (Vec::from_iter(pre_token.chars().map(String::from)), Vec::new());
        let rank =
            |(place, pair): (usize, &[String])| Some((*self.ranks.get(&(pair[0].clone(), pair[1].clone()))?, place));
        while symbols.len() <= LONGEST_WORD
            && let Some((rank, place)) = symbols.windows(2).enumerate().filter_map(rank).min()
        {
            let (left, right) = (read(&symbols[place]), symbols.remove(place + 1));
            symbols[place] += &right;
            merges.push(MergeStep { rank, left, right: read(&right), pieces: symbols.iter().map(read).collect() });
        }
        merges
    }
}
