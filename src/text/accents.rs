//! The accents that words most often have in a corpus, for showing what a model that reads none predicts.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;
use hashbrown::HashMap;
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Tokenizer;
use crate::data::corpus::Corpus;
use crate::data::{atomic, source};
use crate::greek::letters::is_greek;
use crate::settings::Encoding;

/// In a model's folder: a word a line, the commonest first.
pub const ACCENTS_FILE: &str = "accents.txt";
const SAMPLE_BYTES: u64 = 24 << 20;
const MOST_WORDS: usize = 40_000;

#[derive(Default)]
pub struct Accents {
    /// By the word without them, in lowercase.
    words: HashMap<String, String>,
}

fn bare(word: &str) -> String {
    word.nfd().filter(|&letter| !is_combining_mark(letter)).collect()
}

/// How often each Greek word occurs in a sample from all over the corpus.
fn count_words(corpus: &Corpus) -> Result<HashMap<String, u64>> {
    let every = (corpus.bytes() / SAMPLE_BYTES).max(1) as usize;
    let files: Vec<_> = corpus.paths().step_by(every).collect();
    let (mut counts, mut read) = (HashMap::<String, u64>::default(), 0);
    let counted = Corpus::open(&files, corpus.encoding())?.read(|block| {
        for part in block.parts() {
            read += part.text.len() as u64;
            for word in part.text.split(|letter| !is_greek(letter) && !is_combining_mark(letter)) {
                *counts.entry_ref(word).or_default() += 1;
            }
        }
        if read < 2 * SAMPLE_BYTES { Ok(()) } else { Err(source::Enough.into()) }
    });
    source::until_enough(counted)?;
    Ok(counts)
}

impl Accents {
    /// Counts a corpus, and writes the table into a model's folder.
    pub fn count(corpus: &Corpus, folder: &Path) -> Result<()> {
        let mut counts = HashMap::<String, u64>::default();
        // A word in capitals has no accent to learn from.
        for (word, count) in count_words(corpus)?.into_iter().filter(|(word, _)| word.contains(char::is_lowercase)) {
            *counts.entry(word.to_lowercase().nfc().collect()).or_default() += count;
        }
        let words = counts.into_iter().map(|(word, count)| (Reverse(count), word)).sorted_unstable();
        let accented = words.map(|(_, word)| word).unique_by(|word| bare(word)).filter(|word| *word != bare(word));
        atomic::write(&folder.join(ACCENTS_FILE), accented.take(MOST_WORDS).map(|word| word + "\n").collect::<String>())
    }

    /// The table in a model's folder, or for a model that has none, the starter's.
    /// It is empty where the tokenizer keeps accents, since that model's words are right as they are.
    pub fn of(tokenizer: &Tokenizer, folder: Option<&Path>) -> Result<Self> {
        if !tokenizer.normalize("ά")?.ends_with('α') {
            return Ok(Self::default());
        }
        Ok(match folder.map(|folder| folder.join(ACCENTS_FILE)).filter(|file| file.exists()) {
            Some(file) => Self::parse(&source::read(&file, Encoding::Utf8)?),
            None => Self::parse(include_str!("../../assets/starter/accents.txt")),
        })
    }

    fn parse(text: &str) -> Self {
        Self { words: text.lines().map(|word| (bare(word), word.to_owned())).collect() }
    }

    /// None for a word that is unknown, has no accent, or is in capitals.
    pub fn restore(&self, word: &str) -> Option<String> {
        let accented = self.words.get(&word.to_lowercase()).filter(|_| word.contains(char::is_lowercase))?;
        let cased = |(letter, like): (char, char)| {
            if like.is_uppercase() { letter.to_uppercase().collect() } else { letter.to_string() }
        };
        Some(accented.chars().zip(word.chars()).map(cased).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_word_gets_its_commonest_accent_and_keeps_its_case() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("corpus.txt");
        std::fs::write(&path, "Νόμος, νο\u{301}μος και νομός. ΝΟΜΟΣ ΝΟΜΟΣ ΝΟΜΟΣ η η ή νομοθεσίας άρθρο").unwrap();
        Accents::count(&Corpus::open(&[path], Encoding::Utf8).unwrap(), folder.path()).unwrap();
        let accents = Accents::parse(&std::fs::read_to_string(folder.path().join(ACCENTS_FILE)).unwrap());
        let restored = ["νομοθεσιας", "νομος", "Αρθρο", "ΝΟΜΟΣ", "η", "και", "ξενο"].map(|word| accents.restore(word));
        assert_eq!(restored.map(Option::unwrap_or_default), ["νομοθεσίας", "νόμος", "Άρθρο", "", "", "", ""]);
    }
}
