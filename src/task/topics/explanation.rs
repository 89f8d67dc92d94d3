//! The words that speak for an answer: those without which the model, of whatever method, is least sure of it.
//!
//! Trying each word of a law would take thousands of passes. So words are taken out in groups, and only the groups
//! that matter are divided.

use std::ops::Range;

use anyhow::Result;
use foldhash::HashMap;
use itertools::Itertools;
use serde::Serialize;

use crate::greek::letters::{capitals, word_spans};
use crate::ops::cut;

const FIRST_GROUPS: usize = 48;
const PARTS: usize = 4;
/// The groups that are followed, and the words that are shown.
const KEPT: usize = 10;
/// The most bytes of shortened texts that are in memory at once.
const TEXT_BYTES: usize = 1 << 24;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evidence {
    /// As it is first written. Its other cases and accents count with it.
    pub word: String,
    /// How far the answer's log-odds fall without it.
    pub weight: f32,
}

/// `odds` gives the answer's log-odds for each of some texts. The strongest word comes first.
pub fn explain(text: &str, mut odds: impl FnMut(&[&str]) -> Result<Vec<f32>>) -> Result<Vec<Evidence>> {
    let (mut known, mut words) = (HashMap::default(), Vec::new());
    let spans = Vec::from_iter(word_spans(text).map(|span| {
        let word = *known
            .entry(capitals(&text[span.clone()]))
            .or_insert_with(|| (words.push(&text[span.clone()]), words.len() - 1).1);
        (span, word)
    }));
    let without = |group: &Range<usize>| {
        let (mut kept, mut copied) = (String::with_capacity(text.len()), 0);
        for (span, _) in spans.iter().filter(|(_, word)| group.contains(word)) {
            kept += &text[std::mem::replace(&mut copied, span.end)..span.start];
        }
        kept + &text[copied..]
    };
    let divided = |group: Range<usize>, parts: usize| cut(group.clone(), group.len().div_ceil(parts).max(1));
    let (whole, mut open, mut best) =
        (odds(&[text])?[0], divided(0..words.len(), FIRST_GROUPS).collect_vec(), Vec::new());
    while !open.is_empty() {
        for groups in open.chunks((TEXT_BYTES / text.len()).max(1)) {
            let texts = groups.iter().map(without).collect_vec();
            best.extend(
                groups
                    .iter()
                    .cloned()
                    .zip(odds(&texts.iter().map(String::as_str).collect_vec())?.into_iter().map(|left| whole - left)),
            );
        }
        best.sort_by(|a, b| b.1.total_cmp(&a.1));
        best.truncate(best.partition_point(|(_, weight)| *weight > 0.0).min(KEPT));
        open = best.extract_if(.., |(group, _)| group.len() > 1).flat_map(|(group, _)| divided(group, PARTS)).collect();
    }
    Ok(best.into_iter().map(|(group, weight)| Evidence { word: words[group.start].into(), weight }).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_few_words_that_count_are_found_among_thousands_in_few_passes() {
        let (text, mut passes) =
            (format!("Φόρος {} ΦΟΡΟΣ τέλη πλοίο", (0..5000).map(|n| format!("λ{n}")).join(" ")), 0);
        let weights = [("Φόρος", 1.0), ("ΦΟΡΟΣ", 2.0), ("λ2500 ", 2.0), ("τέλη", 0.5), ("πλοίο", -0.25)];
        let odds = |text: &&str| weights.iter().filter(|(word, _)| text.contains(word)).map(|(_, weight)| weight).sum();
        let found = explain(&text, |texts| Ok((passes += texts.len(), texts.iter().map(odds).collect()).1)).unwrap();
        assert_eq!(
            found.iter().map(|it| (&*it.word, it.weight)).collect_vec(),
            [("Φόρος", 3.0), ("λ2500", 2.0), ("τέλη", 0.5)]
        );
        assert!(passes < 150 && explain("", |_| Ok(vec![0.0])).unwrap().is_empty());
    }
}
