//! Greek letters, and the characters and words that are typed in their place.

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// Latin letters with the Greek letter that each one looks like.
#[rustfmt::skip]
pub const LOOK_ALIKES: [(char, char); 16] = [
    ('A', 'Α'), ('B', 'Β'), ('E', 'Ε'), ('Z', 'Ζ'), ('H', 'Η'), ('I', 'Ι'), ('K', 'Κ'), ('M', 'Μ'),
    ('N', 'Ν'), ('O', 'Ο'), ('P', 'Ρ'), ('T', 'Τ'), ('Y', 'Υ'), ('X', 'Χ'), ('o', 'ο'), ('v', 'ν'),
];

/// Everything that is typed for the numeral sign of `Α΄` or the apostrophe of `απ’`.
pub const APOSTROPHES: &str = "\u{384}\u{374}\u{2b9}\u{2bc}\u{b4}`\u{2018}\u{2019}\u{2032}\u{1fbd}\u{1fbf}\u{1ffd}";

/// Greek words typed wholly in Latin look-alikes, which mean nothing else in legal text.
pub const UNMISTAKABLE_WORDS: &[&str] = &[
    "KAI", "THN", "KATA", "EINAI", "OTI", "OTAN", "OXI", "EXEI", "EXOYN", "AYTO", "AYTH", "AYTA", "AYTOY", "AYTHN",
    "AYTON", "NOMO", "NOMOY", "NOMOI", "TMHMA", "TPITO", "TETAPTO", "EKTO", "ENATO",
];

/// Greek words and series letters typed wholly in Latin look-alikes, which may also be English or an abbreviation.
pub const AMBIGUOUS_WORDS: &[&str] = &[
    "TOY", "TON", "TO", "To", "TH", "TA", "OI", "ME", "MH", "NA", "AN", "EN", "EK", "ANA", "ENA", "MIA", "META",
    "MONO", "EE", "EOK", "AE", "A", "B", "E", "H", "N", "O",
];

/// Greek numerals typed in Latin look-alikes. They are Greek when a numeral sign follows.
pub const NUMERALS: &[&str] =
    &["A", "B", "E", "Z", "H", "I", "IA", "IB", "IE", "IZ", "IH", "K", "KA", "KB", "KE", "KZ", "KH", "M", "N"];

pub const RAISED_DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];

/// A character of a superscript. A digit must not pass for part of the number before it.
pub fn raised(character: char) -> char {
    character.to_digit(10).map_or(character, |digit| RAISED_DIGITS[digit as usize])
}

/// Soft hyphens, and other characters without width.
pub fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// The Greek letter that a Latin one looks like.
#[inline]
pub fn greek_look_alike(latin: char) -> Option<char> {
    const BY_CODE: [Option<char>; 128] = {
        let (mut table, mut index) = ([None; 128], 0);
        while index < LOOK_ALIKES.len() {
            table[LOOK_ALIKES[index].0 as usize] = Some(LOOK_ALIKES[index].1);
            index += 1;
        }
        table
    };
    BY_CODE.get(latin as usize).copied().flatten()
}

/// A letter of the Greek alphabet with no accent.
pub fn is_plain(letter: char) -> bool {
    matches!(letter, 'Α'..='Ρ' | 'Σ'..='Ω' | 'α'..='ω')
}

/// A letter of monotonic Greek with an accent or a diaeresis.
pub fn is_accented(letter: char) -> bool {
    matches!(letter, 'Ά' | 'Έ'..='Ί' | 'Ό' | 'Ύ'..='ΐ' | 'Ϊ'..='ΰ' | 'ϊ'..='ώ')
}

/// A letter of monotonic Greek.
pub fn is_greek(letter: char) -> bool {
    is_plain(letter) || is_accented(letter)
}

/// The one spelling of texts that differ only by spaces, invisible characters or Unicode form.
pub fn tidy(text: &str) -> String {
    let visible: String = text.chars().filter(|&letter| !is_invisible(letter)).collect();
    let composed = if is_nfc_quick(visible.chars()) == IsNormalized::Yes { visible } else { visible.nfc().collect() };
    composed.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The runs of letters and digits, with their accents.
pub fn word_spans(text: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
    let words = text.split(|letter| !is_in_word(letter)).filter(|word| !word.is_empty());
    words.filter_map(|word| Some(text.substr_range(word)?.into()))
}

pub fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '\u{300}'..='\u{36f}' | '\u{ad}')
}

/// Greek in capitals is written without its stress accents.
pub fn capitals(text: &str) -> String {
    text.nfd().filter(|&mark| mark != '\u{301}').flat_map(char::to_uppercase).nfc().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn capitals_lose_their_accents_and_keep_the_diaeresis() {
        assert_eq!(capitals("Άρθρο 5 της προϋπόθεσης"), "ΑΡΘΡΟ 5 ΤΗΣ ΠΡΟΫΠΟΘΕΣΗΣ");
    }

    #[test]
    fn look_alikes_go_from_latin_to_greek() {
        assert!(LOOK_ALIKES.iter().all(|&(latin, greek)| latin.is_ascii_alphabetic() && is_plain(greek)));
        assert_eq!("NOMOY".chars().filter_map(greek_look_alike).collect::<String>(), "ΝΟΜΟΥ");
        assert_eq!(['C', 'Α', 'a'].map(greek_look_alike), [None; 3]);
    }

    #[test]
    fn listed_words_are_spelt_in_look_alikes() {
        for word in [UNMISTAKABLE_WORDS, AMBIGUOUS_WORDS, NUMERALS].concat() {
            assert!(word.chars().all(|letter| greek_look_alike(letter).is_some()), "{word}");
        }
    }

    #[test]
    fn accented_letters_are_told_from_plain_ones() {
        assert!("ΆΈΉΊΌΎΏΪΫάέήίόύώϊϋΐΰ".chars().all(|letter| is_accented(letter) && !is_plain(letter)));
        assert!(!"΄·Aµ".chars().any(is_greek));
    }
}
