//! What a bag counts in a text.

use serde::{Deserialize, Serialize};

use crate::greek::words::{Piece, each_piece};
use crate::settings::{Counted, Settings};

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
    pub const PLAIN: Self = Self { counted: Counted::Words, stem: 0, title_weight: 0, min_documents: 0 };

    pub fn of(settings: &Settings) -> Self {
        Self {
            counted: settings.terms.unwrap_or(Self::PLAIN.counted),
            stem: settings.stem.unwrap_or(Self::PLAIN.stem),
            title_weight: settings.title_weight.unwrap_or(Self::PLAIN.title_weight),
            min_documents: settings.min_documents.unwrap_or(Self::PLAIN.min_documents),
        }
    }

    pub fn each(self, text: &str, mut each: impl FnMut(&str)) {
        let counts_all = self.counted == Counted::All;
        each_piece(text, |piece| match piece {
            Piece::Word(word) if counts_all || word.chars().nth(1).is_some() => {
                let cut = (self.stem > 0).then(|| word.char_indices().nth(self.stem)).flatten();
                each(cut.map_or(word, |(end, _)| &word[..end]));
            }
            Piece::Mark(mark) if counts_all => each(mark.encode_utf8(&mut [0; 4])),
            _ => {}
        });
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
}
