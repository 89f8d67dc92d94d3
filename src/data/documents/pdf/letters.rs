//! The letters that the Gazette's fonts stand for.

use std::ops::RangeInclusive;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

/// Where Latin-1 has accented letters, the Greek code pages have their alphabet.
const ALPHABET: RangeInclusive<char> = '\u{c0}'..='\u{fe}';

/// Whether text is Greek from a font of before 2006, as `ÅÖÇÌÅÑÉÓ` is. No Latin language has such letters four in a row.
pub fn is_in_old_font(text: &str) -> bool {
    text.chars().tuple_windows().any(|(a, b, c, d)| [a, b, c, d].iter().all(|letter| ALPHABET.contains(letter)))
}

pub fn repair(text: &str, has_old_fonts: bool) -> String {
    let old = |letter: char| match u8::try_from(letter) {
        // Windows has this letter at A2, and ISO 8859-7 here.
        Ok(0xB6) if has_old_fonts => 'Ά',
        Ok(b'~') if has_old_fonts => '΄',
        Ok(code @ 0x80..) if has_old_fonts => {
            encoding_rs::WINDOWS_1253.decode_without_bom_handling(&[code]).0.chars().next().unwrap_or(letter)
        }
        _ => letter,
    };
    let mut repaired = String::with_capacity(text.len());
    for letter in text.trim_end().chars().map(old) {
        match letter {
            '\u{2206}' => repaired.push('Δ'),
            '\u{2212}' | '\u{2010}' | '\u{ad}' => repaired.push('-'),
            // The micro and ohm signs, and ligatures.
            '\u{b5}' | '\u{2126}' | '\u{fb00}'..='\u{fb06}' => repaired.extend(letter.nfkc()),
            _ if letter.is_control() => {}
            _ => repaired.push(letter),
        }
    }
    repaired
}
