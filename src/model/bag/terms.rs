//! What a bag counts in a text.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::stop_words::STOP_WORDS;
use crate::greek::letters::is_plain;
use crate::greek::words::{WordOrMark, each_piece};
use crate::settings::Counted;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub counted: Counted,
    /// The letters that are kept of each word; 0 for all.
    pub stem: usize,
    /// How many more times a document's first words count.
    pub title_weight: u8,
    /// The fewest documents that have each n-gram. It is 0 in format 1, which kept any, in the order of first use.
    #[serde(default)]
    pub min_documents: u32,
}

impl Terms {
    /// As scikit-learn counts.
    #[cfg(test)]
    pub const PLAIN: Self = Self { counted: Counted::Words, stem: 0, title_weight: 0, min_documents: 0 };

    pub fn each(self, text: &str, mut each: impl FnMut(&str)) {
        if self.counted == Counted::Glc {
            return each_greek_token(text, |token| each(self.cut(token)));
        }
        let counts_all = self.counted == Counted::All;
        each_piece(text, |piece| match piece {
            WordOrMark::Word(word) if counts_all || word.chars().nth(1).is_some() => each(self.cut(word)),
            WordOrMark::Mark(mark) if counts_all => each(mark.encode_utf8(&mut [0; 4])),
            _ => {}
        });
    }

    fn cut(self, word: &str) -> &str {
        let cut = (self.stem > 0).then(|| word.char_indices().nth(self.stem)).flatten();
        cut.map_or(word, |(end, _)| &word[..end])
    }

    /// What a term weighs that a document has `count` times.
    pub fn frequency(self, count: f32) -> f32 {
        if self.counted == Counted::Glc { count } else { 1.0 + count.ln() }
    }
}

/// The tokens that the Greek Legal Code paper's code counts. It is given them ready cut; here they are what lies
/// between spaces, less the punctuation at either end.
fn each_greek_token(text: &str, mut each: impl FnMut(&str)) {
    let mut spelling = String::new();
    for token in text.split_whitespace() {
        let capitals = token.chars().flat_map(char::to_uppercase).nfd().filter(|&mark| !is_combining_mark(mark));
        spelling.clear();
        spelling.extend(capitals.map(|letter| if letter.is_ascii_digit() { 'd' } else { letter }));
        let token = spelling.trim_matches(|mark: char| !mark.is_alphanumeric());
        if token.contains(is_plain) && !STOP_WORDS.contains(token) {
            each(token);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_single_letters_count_only_where_all_does() {
        let listed = |terms: Terms| {
            let mut all = Vec::new();
            terms.each("Ο Υπουργός (άρθρο 5)\u{37e}", |term| all.push(term.to_owned()));
            all.join(" ")
        };
        assert_eq!(listed(Terms::PLAIN), "υπουργοσ αρθρο");
        assert_eq!(listed(Terms { counted: Counted::All, stem: 4, ..Terms::PLAIN }), "ο υπου ( αρθρ 5 ) ;");
    }

    #[test]
    fn the_paper_s_tokens_are_greek_and_have_no_digit_and_no_stop_word() {
        let (terms, mut all) = (Terms { counted: Counted::Glc, ..Terms::PLAIN }, Vec::new());
        terms.each("15.Λ.β.4 Ο Νόμος 4412/2016 (άρθρο 5α), της οποίας το NATO", |term| {
            all.push(term.to_owned())
        });
        assert_eq!(all, ["dd.Λ.Β.d", "ΝΟΜΟΣ", "ΑΡΘΡΟ", "dΑ"]);
    }
}
