//! Texts that occur in more than one split, and so inflate the scores.

use std::collections::HashMap;

use serde::Serialize;
use xxhash_rust::xxh3::Xxh3Default;

use crate::data::source::excerpt;
use crate::data::splits::Split;
use crate::greek::letters::tidy;

/// A text's words, counted and hashed, so that spacing and Unicode form make no difference.
#[derive(Default)]
pub(super) struct Fingerprint {
    hash: Xxh3Default,
    pub words: u64,
    start: String,
}

/// More than an excerpt takes.
const START_BYTES: usize = 256;

impl Fingerprint {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut fingerprint = Self::default();
        texts.into_iter().for_each(|text| fingerprint.add(text));
        fingerprint
    }

    pub fn add(&mut self, text: &str) {
        for word in tidy(text).split_whitespace() {
            self.hash.update(word.as_bytes());
            self.hash.update(b" ");
            self.words += 1;
            if self.start.len() < START_BYTES {
                self.start.extend([&word[..word.floor_char_boundary(START_BYTES)], " "]);
            }
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Repeats {
    /// Texts of dev that are also in train.
    pub dev_in_train: u64,
    pub test_in_train: u64,
    pub test_in_dev: u64,
    /// Each distinct text that is in several splits, the longest first.
    pub texts: Vec<Repeat>,
}

#[derive(Debug, Serialize)]
pub struct Repeat {
    pub start: String,
    pub words: u64,
    /// Its first place in each split that has it.
    pub places: Vec<String>,
}

#[derive(Default)]
pub(super) struct SeenTexts(HashMap<u128, ([u64; 3], Repeat)>);

impl SeenTexts {
    pub fn add(&mut self, split: Split, text: &Fingerprint, place: impl FnOnce() -> String) {
        if text.words == 0 {
            return;
        }
        let first =
            || ([0; 3], Repeat { start: excerpt(text.start.trim_end()), words: text.words, places: Vec::new() });
        let (counts, repeat) = self.0.entry(text.hash.digest128()).or_insert_with(first);
        repeat.places.extend((counts[split as usize] == 0).then(place));
        counts[split as usize] += 1;
    }

    pub fn repeats(self) -> Repeats {
        let mut repeats = Repeats::default();
        for ([train, dev, test], repeat) in self.0.into_values().filter(|(_, repeat)| repeat.places.len() > 1) {
            repeats.dev_in_train += dev * train.min(1);
            repeats.test_in_train += test * train.min(1);
            repeats.test_in_dev += test * dev.min(1);
            repeats.texts.push(repeat);
        }
        repeats.texts.sort_by(|a, b| (b.words, &a.places, &a.start).cmp(&(a.words, &b.places, &b.start)));
        repeats
    }
}
