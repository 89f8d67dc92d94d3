//! Tokenizes only as much of a long text as will be read.

use anyhow::Result;
use rayon::prelude::*;

use super::Tokenizer;
use super::encoder::Encoder;

/// The text up to the end of its first `count` words.
pub fn first_words(text: &str, count: usize) -> &str {
    let last = text.split_whitespace().take(count).last().unwrap_or(&text[..0]);
    &text[..last.as_ptr().addr() - text.as_ptr().addr() + last.len()]
}

impl Tokenizer {
    /// The first `tokens` ids of each text.
    pub fn encode_starts(&self, texts: &[&str], tokens: usize) -> Result<Vec<Vec<u32>>> {
        let share = texts.len().div_ceil(rayon::current_num_threads()).max(1);
        let encode_share = |texts: &[&str]| {
            let (mut encoder, mut ids) = (Encoder::new(self), Vec::new());
            let encode = |text: &&str| {
                ids.clear();
                // A word has a token or more, but for the odd one that is invisible.
                encoder.encode(first_words(text, tokens + tokens / 8 + 1), &mut ids)?;
                Ok(ids[..ids.len().min(tokens)].to_vec())
            };
            texts.iter().map(encode).collect::<Result<Vec<_>>>()
        };
        let shares: Vec<_> = texts.par_chunks(share).map(encode_share).collect::<Result<_>>()?;
        Ok(shares.into_iter().flatten().collect())
    }
}
