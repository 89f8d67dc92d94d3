//! How a text is tokenized.

use crate::text::Token;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inspection {
    pub normalized: String,
    pub tokens: Vec<Token>,
    /// How many words, as white space divides them, gave a token.
    pub words: usize,
}

impl Inspection {
    /// Without the normalised text.
    pub fn of_tokens(tokens: Vec<Token>) -> Self {
        let mut inspection = Self { tokens, ..Self::default() };
        inspection.words = inspection.by_word().count();
        inspection
    }

    pub fn pieces_per_word(&self) -> Option<f64> {
        (self.words > 0).then(|| self.tokens.len() as f64 / self.words as f64)
    }

    /// The tokens of each word.
    pub fn by_word(&self) -> impl Iterator<Item = &[Token]> {
        self.tokens.chunk_by(|first, second| first.word == second.word)
    }
}
