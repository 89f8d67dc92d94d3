//! One name in two spellings, which a model would learn as two classes.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use anyhow::{Result, bail};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Capitals drop Greek accents, so `ΝΟΜΟΣ` may be `νόμος` or `νομός`, but those two are different words.
fn differ_by_accent(one: &str, other: &str) -> bool {
    let accents = |name: &str| {
        let marked = name.nfd().filter(|&letter| letter == '\u{301}' || !is_combining_mark(letter));
        Vec::from_iter(marked.enumerate().filter(|&(_, letter)| letter == '\u{301}').map(|(place, _)| place))
    };
    one.split(' ').zip(other.split(' ')).any(|(one, other)| {
        let (one, other) = (accents(one), accents(other));
        !one.is_empty() && !other.is_empty() && one != other
    })
}

/// Refuses the first two names that differ only in case. Each comes with its place.
pub(super) fn check_case<'a, P: Display>(what: &str, names: impl Iterator<Item = (&'a str, P)>) -> Result<()> {
    let (mut seen, mut by_capitals) = (HashSet::new(), HashMap::<String, Vec<(&str, P)>>::new());
    for (name, place) in names.filter(|(name, _)| seen.insert(*name)) {
        let capitals = name.nfd().filter(|&letter| !is_combining_mark(letter)).flat_map(char::to_uppercase);
        let alike = by_capitals.entry(capitals.collect()).or_default();
        if let Some((first, first_place)) = alike.iter().find(|(first, _)| !differ_by_accent(first, name)) {
            bail!(
                "the {what} {first:?} ({first_place}) and {name:?} ({place}) differ only in case or accents, and would \
                 be two classes; spell them alike"
            );
        }
        alike.push((name, place));
    }
    Ok(())
}
