//! Words and numbers that a line's end has broken.

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::letters::is_in_word;

const SOFT_HYPHEN: char = '\u{ad}';
/// The Gazette prints its hyphens as minus signs.
const HYPHENS: [char; 4] = ['-', '\u{2010}', '\u{2212}', SOFT_HYPHEN];

/// A text with its broken words joined, and the way back to the text as given.
pub struct Mended<'a> {
    pub text: Cow<'a, str>,
    /// Where in `text` something was taken out, and how many bytes up to there.
    cuts: Vec<(usize, usize)>,
}

impl<'a> Mended<'a> {
    pub fn new(given: &'a str) -> Self {
        let (mut text, mut cuts, mut copied) = (String::new(), Vec::new(), 0);
        for cut in memchr::memchr_iter(b'\n', given.as_bytes()).filter_map(|line_end| break_at(given, line_end)) {
            text.push_str(&given[copied..cut.start]);
            cuts.push((text.len(), cut.end - text.len()));
            copied = cut.end;
        }
        Self { text: if cuts.is_empty() { given.into() } else { (text + &given[copied..]).into() }, cuts }
    }

    /// The bytes of the given text that these bytes of the mended one came from.
    pub fn given(&self, bytes: Range<usize>) -> Range<usize> {
        let removed =
            |before: usize| self.cuts[..self.cuts.partition_point(|cut| cut.0 < before)].last().map_or(0, |cut| cut.1);
        bytes.start + removed(bytes.start + 1)..bytes.end + removed(bytes.end.max(bytes.start + 1))
    }

    /// Where a byte of the given text lies in the mended one, or would.
    pub fn place_of(&self, given: usize) -> usize {
        let next = self.cuts.partition_point(|(place, removed)| place + removed <= given);
        let place = given - self.cuts[..next].last().map_or(0, |cut| cut.1);
        self.cuts.get(next).map_or(place, |cut| place.min(cut.0))
    }
}

/// What to take out around the line feed at `line_end`.
fn break_at(text: &str, line_end: usize) -> Option<Range<usize>> {
    let (line, next) =
        (text[..line_end].trim_end_matches([' ', '\t', '\r']), text[line_end + 1..].trim_start_matches([' ', '\t']));
    let (mark, end) =
        (line.chars().next_back().filter(|mark| *mark == '/' || HYPHENS.contains(mark))?, text.len() - next.len());
    let before = &line[..line.len() - mark.len_utf8()];
    let left = &before[before.trim_end_matches(is_in_word).len()..];
    let right = &next[..next.len() - next.trim_start_matches(is_in_word).len()];
    let (last, first) = (left.nfc().last()?, right.chars().next()?);
    match mark {
        '/' => (last.is_numeric() && first.is_numeric()).then_some(line.len()..end),
        _ if mark == SOFT_HYPHEN || is_one_word(left, right, (last, first)) => Some(before.len()..end),
        _ => Some(line.len()..end),
    }
}

fn is_accented(word: &str) -> bool {
    word.nfd().any(|mark| matches!(mark, '\u{301}' | '\u{342}'))
}

/// Whether the hyphen between two parts is the typesetter's, and not the writer's, as in `κράτος-μέλος`.
fn is_one_word(left: &str, right: &str, (last, first): (char, char)) -> bool {
    // A word has one accent, and before `του` or `της` perhaps another on its last syllable.
    let after_accent = right.nfd().skip_while(|&mark| mark != '\u{301}');
    let has_two_stresses = is_accented(left) && after_accent.into_iter().any(|letter| "αεηιουω".contains(letter));
    // Inside a word, a line can end in a sigma only before these.
    let ends_a_word = last == 'ς' || last == 'Σ' && !"ΣΛΝΡ".contains(first);
    let has_one_case =
        if first.is_lowercase() { last.is_alphabetic() } else { first.is_uppercase() && last.is_uppercase() };
    has_one_case && !ends_a_word && !has_two_stresses && left.chars().nth(1).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_typesetter_s_hyphens_go_and_the_writer_s_stay() {
        for (given, mended) in [
            ("Περιφέ-\nρεια και Λακω− \r\n  νίας", "Περιφέρεια και Λακωνίας"),
            ("κράτη-\nμέλη, λέξεις-\nκλειδιά", "κράτη-μέλη, λέξεις-κλειδιά"),
            ("η απόφα-\nσή του", "η απόφασή του"),
            ("ΥΠΟΥΡ-\nΓΕΙΟ, ΚΡΑΤΟΣ-\nΜΕΛΟΣ, ΘΕΣ-\nΣΑΛΙΑ", "ΥΠΟΥΡΓΕΙΟ, ΚΡΑΤΟΣ-ΜΕΛΟΣ, ΘΕΣΣΑΛΙΑ"),
            ("Αθήνα-\nΠάτρα 2014-\n2020 e-\nmail", "Αθήνα-Πάτρα 2014-2020 e-mail"),
            ("ν. 3852/\n2010 και/\nή", "ν. 3852/2010 και/\nή"),
            ("τίτλος -\nκείμενο προ\u{ad}\nστασία τέλο-\n\nς", "τίτλος -\nκείμενο προστασία τέλο-\n\nς"),
        ] {
            assert_eq!(Mended::new(given).text, mended);
            assert_eq!(Mended::new(&given.nfd().collect::<String>()).text.nfc().collect::<String>(), mended);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_character_is_traced_to_itself(given in "(αβ|ό|Σ|7|/|-|−| |\n|-\n){0,30}") {
            let mended = Mended::new(&given);
            for (start, letter) in mended.text.char_indices() {
                let bytes = mended.given(start..start + letter.len_utf8());
                prop_assert_eq!((mended.place_of(bytes.start), &given[bytes]), (start, &*letter.to_string()));
            }
        }
    }
}
