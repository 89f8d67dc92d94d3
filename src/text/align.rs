//! Which tokens belong to which word.

use std::ops::Range;

use anyhow::Result;

use super::Tokenizer;
use super::encoder::TextEncoder;

/// The ids of a sentence, word by word. Every word has at least one token, and every token has one word.
pub struct Alignment {
    ids: Vec<u32>,
    /// Where each word starts in `ids`, and then where the last one ends.
    bounds: Vec<usize>,
}

impl Alignment {
    /// `owners` has the word of each id. A word with no id gets `unknown`.
    fn new(ids: &[u32], owners: &[usize], words: usize, unknown: u32) -> Self {
        let mut alignment = Self { ids: Vec::with_capacity(ids.len()), bounds: Vec::with_capacity(words + 1) };
        let mut taken = 0;
        for word in 0..words {
            let count = owners[taken..].iter().take_while(|&&owner| owner <= word).count();
            alignment.bounds.push(alignment.ids.len());
            alignment.ids.extend(if count == 0 { std::slice::from_ref(&unknown) } else { &ids[taken..taken + count] });
            taken += count;
        }
        alignment.bounds.push(alignment.ids.len());
        alignment
    }

    /// Without the start and end tokens.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    #[cfg(test)]
    pub fn words(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The places in `ids` of a word's tokens. Never empty.
    pub fn tokens_of(&self, word: usize) -> Range<usize> {
        self.bounds[word]..self.bounds[word + 1]
    }
}

impl Tokenizer {
    /// Tokenizes each sentence as its words joined by single spaces.
    pub fn align<S: AsRef<str> + Sync>(&self, sentences: &[&[S]]) -> Result<Vec<Alignment>> {
        TextEncoder::map(self, sentences, |encoder, words| {
            let (ids, owners) = encoder.encode_words(words)?;
            Ok(Alignment::new(&ids, &owners, words.len(), self.unknown()))
        })
    }
}
