//! Words without case or accents, as bag-of-words models and word vectors count them.

use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::letters::is_invisible;

/// Latin, Greek and Cyrillic lie below this, and are folded by table.
const TABLED: char = '\u{500}';

/// What a character becomes: letters and digits, a space where it parts words, or nothing.
fn folded(character: char) -> impl Iterator<Item = char> {
    let plain = std::iter::once(character).nfkd().flat_map(char::to_lowercase);
    plain.filter(move |&mark| !is_combining_mark(mark) && !is_invisible(mark)).map(|letter| match letter {
        'ς' => 'σ',
        '\u{2206}' => 'δ',
        // The numeral sign and its look-alikes count as letters in Unicode.
        '\u{2b9}'..='\u{2bf}' => ' ',
        _ if letter.is_alphanumeric() => letter,
        _ => ' ',
    })
}

static TABLE: LazyLock<Vec<Option<char>>> = LazyLock::new(|| {
    let single = |character| {
        let mut letters = folded(character);
        letters.next().filter(|_| letters.next().is_none())
    };
    ('\0'..TABLED).map(single).collect()
});

pub enum Piece<'a> {
    /// A run of letters and digits: in lower case, without accents, and with σ for ς.
    Word(&'a str),
    /// Any other character that can be seen.
    Mark(char),
}

pub fn each_piece(text: &str, mut each: impl FnMut(Piece)) {
    let (table, mut word) = (&*TABLE, String::new());
    for character in text.chars().chain([' ']) {
        let mut take = |letter: char| {
            if letter != ' ' {
                return word.push(letter);
            }
            if !word.is_empty() {
                each(Piece::Word(&word));
                word.clear();
            }
            if !character.is_whitespace() && !character.is_control() {
                each(Piece::Mark(std::iter::once(character).nfc().next().unwrap_or(character)));
            }
        };
        match table.get(character as usize) {
            Some(&Some(letter)) => take(letter),
            _ => folded(character).for_each(take),
        }
    }
}

/// The words of [`each_piece`].
pub fn each_word(text: &str, mut each: impl FnMut(&str)) {
    each_piece(text, |piece| {
        if let Piece::Word(word) = piece {
            each(word);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        let mut words = Vec::new();
        each_word(text, |word| words.push(word.to_owned()));
        words
    }

    #[test]
    fn every_spelling_of_a_word_is_one_word() {
        let decomposed: String = "νόμος".nfd().collect();
        for spelling in ["ΝΟΜΟΣ", "Νόμος", "νό\u{b5}ος", "νό\u{ad}μος", "νὀμος", &decomposed] {
            assert_eq!(words(spelling), ["νομοσ"], "{spelling}");
        }
        assert_eq!(
            words("π.\u{2206}. 18/1989 (Α\u{374} 8), απ’ το Α΄"),
            ["π", "δ", "18", "1989", "α", "8", "απ", "το", "α"]
        );
        assert!(words(" … ").is_empty());
    }
}
