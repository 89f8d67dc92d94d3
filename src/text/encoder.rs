//! Ids for much text, by the fastest way that gives the library's.

use anyhow::Result;
use rayon::prelude::*;
use tokenizers::{Model, OffsetType};

use super::Tokenizer;
use super::memo::Memo;
use super::pieces::in_byte_symbols;
use super::pipeline::Shortcut;
use super::recipe::Splitter;
use crate::greek::letters;

/// One thread's working state. It caches the ids of words.
pub struct TextEncoder<'a> {
    tokenizer: &'a Tokenizer,
    splitter: Option<Splitter>,
    memo: Memo,
}

impl<'a> TextEncoder<'a> {
    /// `encode` of each item, in order. Each thread takes one share, so that its encoder's cache gets hits.
    pub fn map<T: Sync, R: Send>(
        tokenizer: &'a Tokenizer,
        items: &[T],
        encode: impl Fn(&mut Self, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let share = items.len().div_ceil(rayon::current_num_threads()).max(1);
        let encode_share = |items: &[T]| {
            let mut encoder = Self::new(tokenizer);
            items.iter().map(|item| encode(&mut encoder, item)).collect::<Result<Vec<_>>>()
        };
        let shares: Vec<_> = items.par_chunks(share).map(encode_share).collect::<Result<_>>()?;
        Ok(shares.into_iter().flatten().collect())
    }

    pub fn new(tokenizer: &'a Tokenizer) -> Self {
        let splitter = match tokenizer.shortcut() {
            Shortcut::Native(recipe) => Some(Splitter::new(recipe)),
            Shortcut::WholeWords | Shortcut::WordByWord | Shortcut::None => None,
        };
        Self { tokenizer, splitter, memo: Memo::default() }
    }

    /// Appends the ids of a text.
    pub fn encode(&mut self, text: &str, ids: &mut Vec<u32>) -> Result<()> {
        if let Some(splitter) = &mut self.splitter {
            return splitter.split(&[text], |pre_token, _| merge(self.tokenizer, &mut self.memo, pre_token, ids));
        }
        if self.tokenizer.shortcut() == Shortcut::WholeWords {
            ids.extend(self.tokenizer.word_ids(text, usize::MAX));
            return Ok(());
        }
        let mut start = 0;
        for space in memchr::memchr_iter(b' ', text.as_bytes()) {
            if self.can_cut_after(&text[start..space]) {
                self.encode_stretch(&text[start..space], ids)?;
                start = space;
            }
        }
        self.encode_stretch(&text[start..], ids)
    }

    /// The ids of words joined by spaces, and for each id the index of its word.
    pub fn encode_words<S: AsRef<str>>(&mut self, words: &[S]) -> Result<(Vec<u32>, Vec<usize>)> {
        let (mut ids, mut owners) = (Vec::new(), Vec::new());
        if let Some(splitter) = &mut self.splitter {
            splitter.split(words, |pre_token, word| {
                merge(self.tokenizer, &mut self.memo, pre_token, &mut ids)?;
                owners.resize(ids.len(), word);
                Ok(())
            })?;
            return Ok((ids, owners));
        }
        let (mut stretch, mut word_ends) = (String::new(), Vec::new());
        for (index, word) in words.iter().enumerate() {
            stretch.extend([if index > 0 { " " } else { "" }, word.as_ref()]);
            word_ends.push(stretch.len());
            if index + 1 < words.len() && !self.can_cut_after(&stretch) {
                continue;
            }
            if word_ends.len() == 1 {
                self.encode_stretch(&stretch, &mut ids)?;
                owners.resize(ids.len(), index);
            } else {
                let encoding = self.tokenizer.encode_in_library(&stretch, OffsetType::Byte)?;
                let first = index + 1 - word_ends.len();
                let owner = |&(_, end): &(usize, usize)| first + word_ends.partition_point(|&word_end| word_end < end);
                ids.extend(encoding.get_ids());
                owners.extend(encoding.get_offsets().iter().map(owner));
            }
            stretch.clear();
            word_ends.clear();
        }
        Ok((ids, owners))
    }

    /// A space is a safe place to cut after a character that no normalizer turns into white space or drops.
    fn can_cut_after(&self, text: &str) -> bool {
        let is_solid = |c: char| c.is_ascii_graphic() || letters::is_greek(c) || matches!(c, '»' | '’');
        self.tokenizer.shortcut() == Shortcut::WordByWord && text.ends_with(is_solid)
    }

    fn encode_stretch(&mut self, text: &str, ids: &mut Vec<u32>) -> Result<()> {
        self.memo.append(text, ids, |ids| {
            ids.extend(self.tokenizer.encode_in_library(text, OffsetType::None)?.get_ids());
            Ok(())
        })
    }
}

#[inline]
fn merge(tokenizer: &Tokenizer, memo: &mut Memo, pre_token: &str, ids: &mut Vec<u32>) -> Result<()> {
    memo.append(pre_token, ids, |ids| {
        let tokens = tokenizer.library().get_model().tokenize(&in_byte_symbols(pre_token));
        ids.extend(tokens.map_err(anyhow::Error::from_boxed)?.iter().map(|token| token.id));
        Ok(())
    })
}

impl Tokenizer {
    /// The first `tokens` ids of each text. Only as much of it is tokenized as they need.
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

/// The text up to the end of its first `count` words.
pub fn first_words(text: &str, count: usize) -> &str {
    let last = text.split_whitespace().take(count).last().and_then(|word| text.substr_range(word));
    &text[..last.map_or(0, |word| word.end)]
}
