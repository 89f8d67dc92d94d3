//! Text to words and marks, before it is known which dots belong to their words.

use unicode_normalization::char::is_combining_mark;

use crate::greek::letters::{APOSTROPHES, is_invisible};

/// The white space before a piece.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spacing {
    None,
    Space,
    Line,
    /// A blank line, or the start of the text.
    Paragraph,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SegmentKind {
    Word,
    Mark,
}

#[derive(Clone, Copy)]
pub struct Lexeme<'a> {
    pub text: &'a str,
    pub start: usize,
    pub kind: SegmentKind,
    pub gap: Spacing,
    /// The text from this piece on.
    onwards: &'a str,
}

impl Lexeme<'_> {
    /// Whether this is a closing bracket, quote or emphasis mark.
    pub fn closes(&self) -> bool {
        matches!(self.text, ")" | "]" | "}" | "»" | "”" | "’")
            || (self.gap == Spacing::None && self.text.starts_with(['"', '\'', '*', '_']))
    }

    /// Moves the first dot of the next piece to the end of this one.
    pub fn take_dot(&mut self, dots: &mut Self) {
        self.text = &self.onwards[..self.text.len() + 1];
        *dots = Self { text: &dots.text[1..], start: dots.start + 1, onwards: &dots.onwards[1..], ..*dots };
    }
}

pub fn pieces(text: &str) -> Vec<Lexeme<'_>> {
    let mut pieces = Vec::new();
    let mut rest = text;
    let mut in_quotes = false;
    loop {
        let onwards = rest.trim_start();
        let Some(first) = onwards.chars().next() else { return pieces };
        let gap = if pieces.is_empty() { Spacing::Paragraph } else { gap(&rest[..rest.len() - onwards.len()]) };
        in_quotes &= gap != Spacing::Paragraph;
        let (kind, length) = if starts_word(onwards) {
            (SegmentKind::Word, word_length(onwards, in_quotes))
        } else {
            (SegmentKind::Mark, mark_length(onwards, first))
        };
        if kind == SegmentKind::Mark && matches!(first, '\'' | '‘' | '’') {
            in_quotes = starts_word(&onwards[length..]);
        }
        pieces.push(Lexeme { text: &onwards[..length], start: text.len() - onwards.len(), kind, gap, onwards });
        rest = &onwards[length..];
    }
}

fn gap(space: &str) -> Spacing {
    let breaks = match space.matches(['\n', '\u{85}', '\u{2028}']).count() {
        0 => space.matches('\r').count(),
        breaks => breaks,
    };
    match breaks {
        _ if space.is_empty() => Spacing::None,
        _ if space.contains('\u{2029}') => Spacing::Paragraph,
        0 => Spacing::Space,
        1 => Spacing::Line,
        _ => Spacing::Paragraph,
    }
}

/// What is typed for the numeral sign in `Α΄` and the apostrophe in `υπ’`. A backtick is left to Markdown.
pub fn is_prime(character: char) -> bool {
    character == '\'' || (!character.is_ascii() && APOSTROPHES.contains(character))
}

fn has_no_width(character: char) -> bool {
    is_invisible(character) || is_combining_mark(character)
}

fn is_in_word(character: char) -> bool {
    // The gazette often has the increment sign for a capital delta.
    character.is_alphanumeric() || character == '\u{2206}' || has_no_width(character)
}

fn starts_word(text: &str) -> bool {
    let mut characters = text.chars();
    match characters.next() {
        // An accent typed before its capital, as in `΄Αρθρο`, and a short year, as in `’79`.
        Some('΄') => characters.next().is_some_and(char::is_alphabetic),
        Some('’') => characters.next().is_some_and(char::is_numeric),
        first => first.is_some_and(is_in_word),
    }
}

fn word_length(text: &str, in_quotes: bool) -> usize {
    let mut previous = ' ';
    for (count, (index, character)) in text.char_indices().enumerate() {
        let after = &text[index + character.len_utf8()..];
        let belongs = match character {
            _ if count == 0 || is_in_word(character) => true,
            // Within single quotes, only a word as short as `κατ’` is taken to own its apostrophe.
            '\'' | '’' => !in_quotes || count <= 3 || after.starts_with(is_in_word),
            _ if is_prime(character) => true,
            ',' | ':' => previous.is_numeric() && after.starts_with(char::is_numeric),
            '.' => after.strip_prefix(['/', '-']).unwrap_or(after).starts_with(is_in_word),
            // A question mark within a word is a hyphen that was lost in conversion.
            '/' | '-' | '‐' | '‑' | '–' | '−' | '=' | '+' | '@' | '&' | '_' | '?' => {
                after.starts_with(is_in_word)
            }
            _ => false,
        };
        if !belongs {
            return index;
        }
        previous = character;
    }
    text.len()
}

/// One character, or a run such as `**`, `###` or `...`.
fn mark_length(text: &str, mark: char) -> usize {
    let after = if "*#.-_=~`/".contains(mark) { text.trim_start_matches(mark) } else { &text[mark.len_utf8()..] };
    text.len() - after.trim_start_matches(is_combining_mark).len()
}
