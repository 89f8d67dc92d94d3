//! How well tokenizers cut a list of terms, or the words of a text.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::Inspection;
use crate::data::documents;
use crate::settings::Encoding;
use crate::text::Tokenizer;

const MOST_BYTES: usize = 8 << 20;
/// A file with a line of more words than this is running text, not a list.
const LONGEST_TERM: usize = 10;
const MOST_LISTED: usize = 1000;

/// Each term, and how often it occurs.
pub struct TermList(BTreeMap<String, u64>);

#[derive(Clone, Debug, PartialEq)]
pub struct Cuts {
    /// The worst terms, each with its count and its tokens, worst first.
    pub worst: Vec<(String, u64, Inspection)>,
    pub terms: usize,
    /// Over all the terms, each as often as it occurs.
    pub pieces_per_word: f64,
}

impl TermList {
    /// The terms in a file, or with none the bundled legal terms.
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::of(include_str!("../../assets/terms.txt"))) };
        ensure!(path.is_file(), "{} is not a file", path.display());
        let too_large = format!("{} has over {} MB of text; give a part of it", path.display(), MOST_BYTES >> 20);
        ensure!(path.metadata()?.len() <= MOST_BYTES as u64, too_large);
        let mut text = String::new();
        let source = documents::Source::Path(path.into());
        documents::DocumentReader::new(Encoding::Utf8, documents::MODEL_BYTES).read([source], |documents| {
            text.extend(documents.iter().flat_map(|document| [&document.text, "\n"]));
            ensure!(text.len() <= MOST_BYTES, "{too_large}");
            Ok(())
        })?;
        let terms = Self::of(&text);
        ensure!(!terms.0.is_empty(), "{} holds no words", path.display());
        Ok(terms)
    }

    fn of(text: &str) -> Self {
        let lines = || text.split(['\n', '\r']);
        let terms: Vec<_> = if lines().all(|line| line.split_whitespace().count() <= LONGEST_TERM) {
            lines().map(str::trim).collect()
        } else {
            text.split(|letter: char| {
                !letter.is_alphabetic()
                    && (letter.is_ascii() || "«»“”‘’·–—…".contains(letter) || letter.is_whitespace())
            })
            .collect()
        };
        let counts = terms.into_iter().filter(|term| term.contains(char::is_alphabetic)).counts();
        Self(counts.into_iter().map(|(term, count)| (term.to_owned(), count as u64)).collect())
    }

    pub fn cut(&self, tokenizer: &Tokenizer) -> Result<Cuts> {
        let cut = |(term, &count): (&String, &u64)| {
            Ok((term.clone(), count, Inspection::of_tokens(tokenizer.tokenize(term)?)))
        };
        let mut worst = self.0.iter().map(cut).collect::<Result<Vec<_>>>()?;
        let total =
            |of: fn(&Inspection) -> usize| worst.iter().map(|(_, count, cut)| count * of(cut) as u64).sum::<u64>();
        let pieces_per_word = total(|cut| cut.tokens.len()) as f64 / total(|cut| cut.words).max(1) as f64;
        worst.sort_by_key(|(_, count, cut)| Reverse((1000 * cut.tokens.len() / cut.words.max(1), *count)));
        worst.truncate(MOST_LISTED);
        Ok(Cuts { worst, terms: self.0.len(), pieces_per_word })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Stored;

    #[test]
    fn a_list_keeps_its_terms_whole_and_running_text_is_cut_into_words() {
        let listed = |text| Vec::from_iter(TermList::of(text).0);
        assert_eq!(listed(" Άρειος Πάγος\r\n\r\nαγωγή\r\n"), [("Άρειος Πάγος".into(), 1), ("αγωγή".into(), 1)]);
        assert_eq!(listed(&"«ο νόμος», 12 ".repeat(4)), [("νόμος".into(), 4), ("ο".into(), 4)]);
    }

    #[test]
    fn the_worst_split_term_comes_first() {
        let cuts = TermList::of("και του\nψξζψξζ\nτης").cut(&Stored::Starter.tokenizer().unwrap()).unwrap();
        assert_eq!((cuts.worst[0].0.as_str(), cuts.terms), ("ψξζψξζ", 3));
        assert_eq!(cuts.pieces_per_word, (cuts.worst[0].2.tokens.len() + 3) as f64 / 4.0);
    }
}
