//! Tokenizers and the token cache. The `tokenizers` library defines every id; the fast paths here only reach the same
//! ids sooner.

mod accents;
mod align;
mod cache;
mod chunks;
mod config;
mod cut;
mod encoder;
mod load;
mod memo;
mod merges;
mod pieces;
mod pipeline;
mod prompt;
mod recipe;
mod stages;
mod stream;
#[cfg(test)]
mod tests;
mod tokenizer;
mod train;
mod training_text;
mod transfer;
mod word_ids;
mod words;

pub use accents::{ACCENTS_FILE, Accents};
pub use align::Alignment;
pub use cache::TokenCache;
pub use chunks::Chunks;
pub use encoder::first_words;
pub use pieces::Piece;
pub use prompt::{Gap, Mask, Prompt};
pub use stages::{MergeStep, Merges};
pub use tokenizer::{SpecialIds, Token, Tokenizer};
pub use train::train_tokenizer;
pub use word_ids::WordIds;
pub use words::{MOST_WORDS, each_first_word};

/// Is told how much is done, and the total. An error cancels the work and is returned from it.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) -> anyhow::Result<()> + Sync);
