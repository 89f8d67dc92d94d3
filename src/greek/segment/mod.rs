//! Raw text to sentences of words, cut the way the Greek legal NER data is.

mod abbreviations;
mod pieces;
#[cfg(test)]
mod tests;

use std::mem::take;
use std::ops::Range;

use abbreviations::{is_abbreviation, is_list_label, may_be_abbreviation};
use pieces::{Lexeme, SegmentKind, Spacing, pieces};

/// How many marks, as in `**«(`, are looked past to find the word that follows a stop.
const OPENING_MARKS: usize = 4;

/// The words of each sentence, as byte ranges into `text`. Every character but white space is in exactly one word.
pub fn sentences(text: &str) -> Vec<Vec<Range<usize>>> {
    let pieces = with_own_dots(pieces(text));
    let mut sentences = Vec::new();
    let mut words = Vec::new();
    let mut in_heading = false;
    let mut stop = None;
    for (index, piece) in pieces.iter().enumerate() {
        let starts_heading = piece.gap >= Spacing::Line && piece.text.starts_with('#');
        let starts_sentence = match piece.gap {
            Spacing::None => false,
            Spacing::Line if in_heading || starts_heading => true,
            Spacing::Space | Spacing::Line => stop.is_some_and(|stop: Stop| stop.ends_before(&pieces[index..])),
            Spacing::Paragraph => true,
        };
        if starts_sentence && !words.is_empty() {
            sentences.push(take(&mut words));
        }
        if piece.gap >= Spacing::Line {
            in_heading = starts_heading;
        }
        stop = Stop::after(piece, stop.filter(|_| !starts_sentence));
        words.push(piece.start..piece.start + piece.text.len());
    }
    sentences.extend((!words.is_empty()).then_some(words));
    sentences
}

/// Punctuation at which a sentence can end.
#[derive(Clone, Copy)]
enum Stop {
    Full,
    /// A colon, a question mark, an ellipsis, or a full stop inside quotes or brackets.
    Weak,
}

impl Stop {
    fn after(piece: &Lexeme, before: Option<Self>) -> Option<Self> {
        match piece.text {
            "." => Some(Self::Full),
            ":" | "!" | "?" | ";" | "\u{37e}" | "…" | "..." | ".." => Some(Self::Weak),
            _ if piece.closes() => before.map(|_| Self::Weak),
            _ => None,
        }
    }

    fn ends_before(self, rest: &[Lexeme]) -> bool {
        let first_word = rest.iter().take(OPENING_MARKS + 1).position(|piece| piece.kind == SegmentKind::Word);
        if first_word.is_some_and(|word| starts_list_item(&rest[word..])) {
            return !rest[0].closes();
        }
        if rest[0].closes() || matches!(rest[0].text, "," | "." | "(") {
            return false;
        }
        match self {
            Self::Full => true,
            Self::Weak => first_word.is_some_and(|word| rest[word].text.starts_with(char::is_uppercase)),
        }
    }
}

/// Whether the pieces start with the likes of `2.` or `β)`, before or after dots have joined their words.
fn starts_list_item(rest: &[Lexeme]) -> bool {
    match rest {
        [label, ..] if label.text.strip_suffix('.').is_some_and(is_list_label) => true,
        [label, mark, ..] => mark.gap == Spacing::None && matches!(mark.text, "." | ")") && is_list_label(label.text),
        _ => false,
    }
}

/// Joins each abbreviation, initial and list number to the dot after it.
fn with_own_dots(mut pieces: Vec<Lexeme<'_>>) -> Vec<Lexeme<'_>> {
    let mut at_start = true;
    let mut last_item = 0;
    for index in 0..pieces.len() {
        let piece = pieces[index];
        at_start |= piece.gap == Spacing::Paragraph;
        if piece.kind == SegmentKind::Mark {
            at_start |= Stop::after(&piece, None).is_some() || piece.text == "«";
            continue;
        }
        let was_at_start = take(&mut at_start);
        let [dot, rest @ ..] = &pieces[index + 1..] else { break };
        if dot.gap != Spacing::None || !matches!(dot.text, "." | "..") {
            continue;
        }
        // A number that starts a line may only have been wrapped there, so it must also be next in its list.
        let number = piece.text.parse::<u16>().ok().map(u32::from);
        let counts_on =
            piece.gap == Spacing::Line && number.is_none_or(|number| number == 1 || number == last_item + 1);
        let is_item = (was_at_start || counts_on) && is_list_label(piece.text);
        if is_item {
            last_item = number.unwrap_or(last_item);
            at_start = number.is_some() && rest.first().is_some_and(|next| !next.text.starts_with(char::is_numeric));
        }
        if is_item || is_abbreviation(piece.text) || (may_be_abbreviation(piece.text) && runs_on(rest)) {
            let (word, dot) = pieces.split_at_mut(index + 1);
            word[index].take_dot(&mut dot[0]);
        }
    }
    pieces.retain(|piece| !piece.text.is_empty());
    pieces
}

/// Whether what follows a dot could hardly start a sentence.
fn runs_on(rest: &[Lexeme]) -> bool {
    let continues = |first: char| first.is_lowercase() || first.is_numeric() || first == ',';
    rest.first().is_some_and(|next| next.gap < Spacing::Paragraph && next.text.starts_with(continues))
        && !starts_list_item(rest)
}
