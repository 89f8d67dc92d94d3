//! Tokenizes only as much of a long text as will be read.

use anyhow::Result;

use super::Tokenizer;
use super::encoder::TextEncoder;
use super::pipeline::Shortcut;

/// The text up to the end of its first `count` words.
pub fn first_words(text: &str, count: usize) -> &str {
    let last = text.split_whitespace().take(count).last().unwrap_or(&text[..0]);
    &text[..last.as_ptr().addr() - text.as_ptr().addr() + last.len()]
}

impl Tokenizer {
    /// The first `tokens` ids of each text.
    pub fn encode_starts(&self, texts: &[&str], tokens: usize) -> Result<Vec<Vec<u32>>> {
        TextEncoder::map(self, texts, |encoder, text| {
            if self.shortcut() == Shortcut::WholeWords {
                return Ok(self.word_ids(text, tokens));
            }
            let mut ids = Vec::new();
            // A word has a token or more, but for the odd one that is invisible.
            encoder.encode(first_words(text, tokens + tokens / 8 + 1), &mut ids)?;
            Ok(ids[..ids.len().min(tokens)].to_vec())
        })
    }
}
