//! Greek words typed with Latin letters, read as Greek. Each rule is here twice, as the regular expression that goes
//! into tokenizer.json and as the code that runs on a corpus.

use std::ops::Range;

use serde_json::Value;

use super::characters::{CLASSES, Class};
use super::replace;
use crate::greek::letters::{AMBIGUOUS_WORDS, LOOK_ALIKES, NUMERALS, UNMISTAKABLE_WORDS, greek_look_alike, is_plain};

/// Longer runs of letters are left alone, which keeps the expressions linear.
const LONGEST_WORD: usize = 40;
/// The most white space and punctuation that may lie between neighbouring words.
const WIDEST_GAP: usize = 4;

/// A normalizer can only put fixed text in place of a match. So two steps put a flag after each word that is to be
/// read as Greek, a step for each letter looks ahead for the flag, and the last removes it. The flag is the soft
/// hyphen, of which an earlier step has left none.
pub fn steps() -> Vec<Value> {
    let (flag, greek) = (r"\x{AD}", "Α-ΡΣ-Ωα-ω");
    let latin = String::from_iter(LOOK_ALIKES.map(|(latin, _)| latin));
    let [unmistakable, ambiguous, numeral] = [UNMISTAKABLE_WORDS, AMBIGUOUS_WORDS, NUMERALS].map(|list| list.join("|"));

    let mixed = format!("(?=[{greek}]*[{latin}])(?=[{latin}]*[{greek}])[{greek}{latin}]{{2,{LONGEST_WORD}}}");
    let by_spelling =
        format!(r"(?<!\p{{L}})(?:{mixed}|{unmistakable}|(?<!')(?:{numeral})(?='(?!\p{{L}})))(?!\p{{L}})\K");

    let word = format!(r"(?<![^\s(«])(?:{ambiguous})(?![\p{{N}}{flag}]|\S?\p{{L}})");
    let gap = format!(r"[^\p{{L}}\p{{N}}{flag}]{{1,{WIDEST_GAP}}}");
    let by_neighbours = format!(r"(?:[{greek}{flag}]{gap}{word}|{word}(?={gap}[{latin}]*[{greek}{flag}]))\K");

    let flags = [by_spelling, by_neighbours].map(|pattern| replace(&pattern, '\u{AD}'));
    let letters =
        LOOK_ALIKES.map(|(from, to)| replace(&format!("{from}(?=[{greek}{latin}]{{0,{LONGEST_WORD}}}{flag})"), to));
    flags.into_iter().chain(letters).chain([replace(flag, "")]).collect()
}

/// Does what `steps` do. `places` are ascending byte offsets into the text, and move with it.
pub fn respell(text: &mut String, places: &mut [usize]) {
    for is_greek in [is_greek_by_spelling, is_greek_by_neighbours] {
        let mut words = words_with_look_alikes(text);
        if words.is_empty() {
            return;
        }
        words.retain(|word| is_greek(&text[..word.start], &text[word.clone()], &text[word.end..]));
        if !words.is_empty() {
            *text = in_greek_letters(text, &words, places);
        }
    }
}

fn is_letter(character: char) -> bool {
    *CLASSES.get(character) == Class::Letter
}

fn is_look_alike(character: char) -> bool {
    greek_look_alike(character).is_some()
}

/// The runs of letters that hold a look-alike, and otherwise only Greek letters.
fn words_with_look_alikes(text: &str) -> Vec<Range<usize>> {
    let (mut words, mut end) = (Vec::new(), 0);
    while let Some(ahead) = text.as_bytes()[end..].iter().position(|&byte| is_look_alike(byte.into())) {
        let start = text[..end + ahead].trim_end_matches(is_letter).len();
        end = text.len() - text[end + ahead..].trim_start_matches(is_letter).len();
        if text[start..end].chars().all(|letter| is_plain(letter) || is_look_alike(letter)) {
            words.push(start..end);
        }
    }
    words
}

fn is_greek_by_spelling(before: &str, word: &str, after: &str) -> bool {
    let has_numeral_sign =
        !before.ends_with('\'') && after.strip_prefix('\'').is_some_and(|rest| !rest.starts_with(is_letter));
    (!word.is_ascii() && word.chars().count() <= LONGEST_WORD)
        || UNMISTAKABLE_WORDS.contains(&word)
        || (has_numeral_sign && NUMERALS.contains(&word))
}

fn is_greek_by_neighbours(before: &str, word: &str, after: &str) -> bool {
    let class = |character| *CLASSES.get(character);
    // Not a part of `S.A.`, `E-mail` or `A4`.
    let starts_freely = before.chars().next_back().is_none_or(|c| class(c) == Class::Blank || matches!(c, '(' | '«'));
    let mut following = after.chars().map(class);
    let ends_freely = match following.next() {
        None | Some(Class::Blank) => true,
        Some(Class::Number) => false,
        Some(_) => following.next() != Some(Class::Letter),
    };
    let is_in_word = |character| matches!(class(character), Class::Letter | Class::Number);
    let follows_greek = || before.chars().rev().take(WIDEST_GAP + 1).find(|&c| is_in_word(c)).is_some_and(is_plain);
    let precedes_greek = || {
        let next_word = after.char_indices().take(WIDEST_GAP + 1).find(|&(_, c)| is_in_word(c));
        next_word.is_some_and(|(start, _)| after[start..].trim_start_matches(is_look_alike).starts_with(is_plain))
    };
    starts_freely && ends_freely && AMBIGUOUS_WORDS.contains(&word) && (follows_greek() || precedes_greek())
}

fn in_greek_letters(text: &str, words: &[Range<usize>], places: &mut [usize]) -> String {
    let (mut greek, mut copied) = (String::with_capacity(text.len() + 8 * words.len()), 0);
    let mut places = places.iter_mut().peekable();
    for word in words {
        while let Some(place) = places.next_if(|place| **place <= word.start) {
            *place += greek.len() - copied;
        }
        greek.push_str(&text[copied..word.start]);
        greek.extend(text[word.clone()].chars().map(|letter| greek_look_alike(letter).unwrap_or(letter)));
        copied = word.end;
    }
    places.for_each(|place| *place += greek.len() - copied);
    greek + &text[copied..]
}
