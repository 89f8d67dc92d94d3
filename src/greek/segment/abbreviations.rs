//! The words whose dot ends no sentence.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::pieces::is_prime;
use crate::greek::letters::is_invisible;

/// Abbreviations that their form does not always give away, in small letters without accents.
const KNOWN: &str = "αγ αθ αλ αν αναπλ αναστ αντ απ αποστ αποφ αρ αρθ αρθρ αριθ αριθμ βασ βλ γεν γεωργ γρ δημ δηλ διον \
    δρ δρχ εδ εδαφ εθν ελ εμμ επ ευαγ ηλ θεοδ ιω ιωαν κα κεφ κκ κλπ κτλ κων λεωφ μιχ νικ οικ παν παναγ παρ παραγ \
    παραγρ περ περιπτ πρ πρβλ πρωτ σελ σπ σπυρ στ στρ συν σχ τευχ τηλ υπ υποπαρ υποπερ υφ υφυπ χαρ χλμ χρ \
    art dr mr mrs ms no nr prof st vol";

/// The letters that no whole Greek word ends in, loans and a few old forms aside.
const NEVER_FINAL: &str = "βγδζθκλμπρστφχ";

/// A word's letters, without accents or anything invisible, and whether it had an accent.
fn unaccented(word: &str) -> (String, bool) {
    let visible = || word.nfd().filter(|&character| !is_invisible(character));
    let letters = visible().filter(|&character| !is_combining_mark(character));
    let letters = letters.map(|letter| if letter == '\u{2206}' { 'Δ' } else { letter });
    (letters.collect(), visible().any(is_combining_mark))
}

/// Whether a dot after this word is its own, whatever follows.
pub fn is_abbreviation(word: &str) -> bool {
    let (word, accented) = unaccented(word);
    // Only the last part matters in `υπ’αριθ` or `12/τ.Α`.
    let last = word.rsplit(|character: char| !character.is_alphanumeric() || is_prime(character)).next().unwrap_or("");
    let before = &word[..word.len() - last.len()];
    let length = last.chars().count();
    if length == 0 || !last.chars().all(char::is_alphabetic) {
        return false;
    }
    if before.strip_suffix('.').is_some_and(|before| before.ends_with(char::is_alphabetic)) {
        let is_web_address = length > 1 && last.bytes().all(|byte| byte.is_ascii_lowercase());
        if length <= 5 && !accented && !is_web_address {
            return true;
        }
    }
    if length == 1 {
        return !accented && !before.contains(char::is_numeric);
    }
    // Names from other languages, such as Ισραήλ, have both a capital and an accent.
    let is_cut_short =
        last.ends_with(|letter| NEVER_FINAL.contains(letter)) && (!accented || last.starts_with(char::is_lowercase));
    let small = last.to_lowercase();
    is_cut_short || KNOWN.split(' ').any(|known| known == small)
}

/// Whole Greek words of two syllables carry an accent, so a short one without may be cut off. In Latin letters only
/// the length tells.
pub fn may_be_abbreviation(word: &str) -> bool {
    let (letters, accented) = unaccented(word);
    let longest = if letters.is_ascii() { 3 } else { 6 };
    !accented && letters.chars().count() <= longest && letters.chars().all(char::is_alphabetic)
}

/// Whether the word can number an item: `12`, `3.1`, `4α`, `β`, `στ΄`, `ιγ`, `αα` or `iv`.
pub fn is_list_label(word: &str) -> bool {
    let word = word.trim_matches(is_invisible).trim_end_matches(is_prime);
    if word.len() > 12 {
        return false;
    }
    let word = word.to_lowercase();
    if word.starts_with(|first: char| first.is_ascii_digit()) {
        let number = word.strip_suffix(char::is_alphabetic).unwrap_or(&word);
        return number.split('.').all(|part| part.len() <= 3 && part.parse::<u16>().is_ok());
    }
    let is_unit = |letters: &str| matches!(letters, "α" | "β" | "γ" | "δ" | "ε" | "στ" | "ζ" | "η" | "θ");
    let mut letters = word.chars();
    let Some(first) = letters.next().filter(|first| first.is_alphabetic()) else { return false };
    let rest = letters.as_str();
    rest.is_empty()
        || is_unit(&word)
        || ("αβγδεικλ".contains(first) && is_unit(rest))
        || word.chars().all(|letter| "ivxι".contains(letter))
}
