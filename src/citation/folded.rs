//! Text with one byte for each character, in which accents and look-alikes make no difference.

use std::sync::LazyLock;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

use crate::greek::letters::{APOSTROPHES, RAISED_DIGITS, greek_look_alike, is_invisible};

/// Greek letters count from here, in the order of the alphabet; capitals have [`CAPITAL`] added.
const ALPHA: u8 = 0x80;
const CAPITAL: u8 = 0x20;
pub const LETTERS: usize = 25;
pub const OPENING_QUOTE: u8 = 1;
pub const CLOSING_QUOTE: u8 = 2;
pub const SECTION: u8 = 3;
const OTHER: u8 = 4;
const NOTHING: u8 = 0;

fn work_out(character: char) -> u8 {
    let mut base = None;
    decompose_compatible(character, |part| _ = base.get_or_insert(part));
    let base = base.map(|base| greek_look_alike(base).unwrap_or(base)).unwrap_or(character);
    match (character, base) {
        // The Gazette's old fonts leave a tilde for the numeral sign.
        _ if character == '~' || APOSTROPHES.contains(character) => b'\'',
        // A raised digit marks a footnote.
        _ if RAISED_DIGITS.contains(&character) || is_invisible(character) || is_combining_mark(character) => NOTHING,
        ('«' | '“' | '„', _) => OPENING_QUOTE,
        ('»' | '”', _) => CLOSING_QUOTE,
        ('\u{2010}'..='\u{2015}' | '\u{2212}', _) => b'-',
        ('\n', _) => b'\n',
        ('§', _) => SECTION,
        // Markdown's emphasis.
        _ if character.is_whitespace() || character == '*' => b' ',
        (_, '\u{2206}') => work_out('Δ'),
        (_, 'ς') => work_out('σ'),
        (_, 'α'..='ω') => ALPHA + (base as u32 - 'α' as u32) as u8,
        (_, 'Α'..='Ω') => ALPHA + CAPITAL + (base as u32 - 'Α' as u32) as u8,
        (_, ' '..='}') if character.is_ascii() || base.is_alphabetic() => base as u8,
        _ => OTHER,
    }
}

static TABLE: LazyLock<Vec<u8>> = LazyLock::new(|| ('\0'..'\u{400}').map(work_out).collect());

pub fn fold(character: char) -> u8 {
    TABLE.get(character as usize).copied().unwrap_or_else(|| work_out(character))
}

pub struct Folded {
    pub bytes: Vec<u8>,
    /// Where each character starts in the text, and at last the text's end.
    pub places: Vec<u32>,
}

impl Folded {
    pub fn new(text: &str) -> Self {
        let (mut bytes, mut places, table) =
            (Vec::with_capacity(text.len()), Vec::with_capacity(text.len() + 1), &*TABLE);
        for (place, character) in text.char_indices() {
            let byte = table.get(character as usize).copied().unwrap_or_else(|| work_out(character));
            // Inside a word, a question mark is what a conversion left of a soft hyphen.
            let is_lost_hyphen = byte == b'?'
                && bytes.last().is_some_and(|&last| is_greek(last))
                && text[place + 1..].starts_with(char::is_alphabetic);
            if byte != NOTHING && !is_lost_hyphen {
                bytes.push(byte);
                places.push(place as u32);
            }
        }
        places.push(text.len() as u32);
        Self { bytes, places }
    }
}

pub fn is_greek(byte: u8) -> bool {
    byte >= ALPHA
}

pub fn is_letter(byte: u8) -> bool {
    is_greek(byte) || byte.is_ascii_alphabetic()
}

pub fn is_alphanumeric(byte: u8) -> bool {
    is_greek(byte) || byte.is_ascii_alphanumeric()
}

pub fn is_capital(byte: u8) -> bool {
    byte >= ALPHA + CAPITAL || byte.is_ascii_uppercase()
}

/// A Greek letter's place in the alphabet, whatever its case.
pub fn letter_index(byte: u8) -> Option<usize> {
    is_greek(byte).then(|| usize::from((byte - ALPHA) % CAPITAL))
}

/// Folded characters as text again.
pub fn spelt(bytes: &[u8]) -> String {
    let character = |&byte: &u8| match letter_index(byte) {
        Some(index) => char::from_u32(if is_capital(byte) { 'Α' } else { 'α' } as u32 + index as u32).unwrap_or('?'),
        None => byte.into(),
    };
    bytes.iter().map(character).collect()
}
