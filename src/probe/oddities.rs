//! Characters that are not what they seem.

use unicode_normalization::char::is_combining_mark;
use unicode_width::UnicodeWidthChar;

use crate::greek::letters::{AMBIGUOUS_WORDS, UNMISTAKABLE_WORDS, greek_look_alike, is_greek};

#[derive(Clone, Debug, PartialEq)]
pub struct Oddity {
    /// In code points of the text as given.
    pub place: usize,
    pub letter: char,
    /// The Greek letter that it passes for; none if it is invisible.
    pub passes_for: Option<char>,
}

/// Whether a character shows nothing, would be obeyed by a terminal, or has a width that terminals disagree on.
pub fn is_unprintable(letter: char) -> bool {
    let is_selector = matches!(letter, '\u{34F}' | '\u{180B}'..='\u{180F}' | '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..);
    let takes_no_room = letter.width().is_none_or(|width| width == 0 && !is_combining_mark(letter));
    takes_no_room || is_selector || matches!(letter, '\u{AD}' | '\u{2028}' | '\u{2029}')
}

/// A Latin letter is odd in a word that is otherwise Greek, or that spells a Greek word among Greek ones.
pub fn oddities(text: &str) -> Vec<Oddity> {
    let (letters, has_greek) = (Vec::from_iter(text.chars().enumerate()), text.contains(is_greek));
    let is_in_word = |letter: char| letter.is_alphabetic() || is_unprintable(letter) || is_combining_mark(letter);
    let mut found = Vec::new();
    for word in letters.chunk_by(|first, second| is_in_word(first.1) && is_in_word(second.1)) {
        let spelt = String::from_iter(word.iter().map(|&(_, letter)| letter));
        let is_listed = |words: &[&str]| words.contains(&spelt.as_str());
        let is_meant =
            spelt.contains(is_greek) || is_listed(UNMISTAKABLE_WORDS) || has_greek && is_listed(AMBIGUOUS_WORDS);
        for &(place, letter) in word {
            let passes_for = match letter {
                '\u{2206}' => Some('Δ'),
                '\u{2126}' => Some('Ω'),
                '\u{B5}' => Some('μ'),
                _ => greek_look_alike(letter).filter(|_| is_meant),
            };
            if passes_for.is_some() || is_unprintable(letter) || (letter.is_whitespace() && letter != ' ') {
                found.push(Oddity { place, letter, passes_for });
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn look_alikes_and_invisible_characters_are_found_and_latin_words_are_not() {
        let found = oddities("NOMOΣ NATO KAI ∆ΗΜΟΣ νό\u{AD}µος COVID-19");
        let described = found.iter().map(|oddity| oddity.passes_for.unwrap_or('?'));
        assert_eq!(String::from_iter(described), "ΝΟΜΟΚΑΙΔ?μ");
        assert_eq!((found[4].place, found[8].letter), (11, '\u{AD}'));
        assert_eq!(oddities("A TO B"), []);
    }
}
