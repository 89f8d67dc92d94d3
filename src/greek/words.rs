//! Words without case or accents, as bag-of-words models and word vectors count them.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::letters::{greek_look_alike, is_invisible, is_plain};

/// Latin, Greek and Cyrillic lie below this, and are folded by table.
const TABLED: char = '\u{500}';

/// As an exported tokenizer has it. `char::is_alphanumeric` takes more letters with each new compiler.
static LETTER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{Alphabetic}\p{N}]").expect("a valid pattern"));

#[derive(Clone, Copy)]
enum Script {
    Greek,
    /// A Latin letter, with the folded Greek one that it looks like.
    Like(char),
    Other,
}

/// What a character becomes: letters and digits, a space where it parts words, or nothing.
fn folded(character: char) -> impl Iterator<Item = (char, Script)> {
    let fold = |letter: char| match letter {
        'ς' => 'σ',
        '\u{2206}' => 'δ',
        // The numeral sign and its look-alikes count as letters in Unicode.
        '\u{2b9}'..='\u{2bf}' => ' ',
        _ if letter.is_alphanumeric() && LETTER.is_match(letter.encode_utf8(&mut [0; 4])) => letter,
        _ => ' ',
    };
    let plain = std::iter::once(character).nfkd().filter(|&mark| !is_combining_mark(mark) && !is_invisible(mark));
    plain.flat_map(move |letter| {
        let script = match greek_look_alike(letter).and_then(|greek| greek.to_lowercase().next()) {
            Some(greek) => Script::Like(greek),
            None if is_plain(letter) => Script::Greek,
            None => Script::Other,
        };
        letter.to_lowercase().map(move |letter| (fold(letter), script))
    })
}

static TABLE: LazyLock<Vec<Option<(char, Script)>>> = LazyLock::new(|| {
    let single = |character| {
        let mut letters = folded(character);
        letters.next().filter(|_| letters.next().is_none())
    };
    ('\0'..TABLED).map(single).collect()
});

/// A word so far. Latin look-alikes that touch a Greek letter are read as Greek.
#[derive(Default)]
struct Spelling {
    word: String,
    ends_in_greek: bool,
    /// The Greek reading of the look-alikes that it ends in.
    pending: Vec<char>,
}

impl Spelling {
    fn push(&mut self, letter: char, script: Script) {
        match script {
            Script::Like(greek) if self.ends_in_greek => return self.word.push(greek),
            Script::Like(greek) => self.pending.push(greek),
            Script::Greek if !self.pending.is_empty() => {
                self.word.truncate(self.word.len() - self.pending.len());
                self.word.extend(self.pending.drain(..));
            }
            _ => self.pending.clear(),
        }
        self.ends_in_greek = matches!(script, Script::Greek);
        self.word.extend((letter != ' ').then_some(letter));
    }
}

pub enum WordOrMark<'a> {
    /// A run of letters and digits: in lower case, without accents, and with σ for ς.
    Word(&'a str),
    /// Any other character that can be seen.
    Mark(char),
}

pub fn each_piece(text: &str, mut each: impl FnMut(WordOrMark)) {
    let (table, mut spelling) = (&*TABLE, Spelling::default());
    for character in text.chars().chain([' ']) {
        let mut take = |(letter, script): (char, Script)| {
            spelling.push(letter, script);
            if letter != ' ' {
                return;
            }
            if !spelling.word.is_empty() {
                each(WordOrMark::Word(&spelling.word));
                spelling.word.clear();
            }
            if !character.is_whitespace() && !character.is_control() {
                each(WordOrMark::Mark(std::iter::once(character).nfc().next().unwrap_or(character)));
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
        if let WordOrMark::Word(word) = piece {
            each(word);
        }
    });
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn words(text: &str) -> Vec<String> {
        let mut words = Vec::new();
        each_word(text, |word| words.push(word.to_owned()));
        words
    }

    #[test]
    fn every_spelling_of_a_word_is_one_word() {
        let decomposed: String = "νόμος".nfd().collect();
        for spelling in ["ΝΟΜΟΣ", "NOMOΣ", "vόμoς", "Νόμος", "νό\u{b5}ος", "νό\u{ad}μος", "νὀμος", &decomposed]
        {
            assert_eq!(words(spelling), ["νομοσ"], "{spelling}");
        }
        assert_eq!(
            words("π.\u{2206}. 18/1989 (Α\u{374} 8), απ’ το Α΄"),
            ["π", "δ", "18", "1989", "α", "8", "απ", "το", "α"]
        );
        assert_eq!(words("στov NATO, COVID"), ["στον", "nato", "covid"]);
        assert!(words(" … ").is_empty());
    }
}
