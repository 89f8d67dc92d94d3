//! Finds the most frequent n-grams without counting them all: none is more frequent than its start or its end.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use rayon::prelude::*;

use super::terms::Terms;

/// Keeps every count of n-grams within 32 bits. Greek Legal Code has a twentieth of it.
const MOST_WORDS: usize = 500_000_000;
/// Stands between documents, and where no n-gram worth counting starts.
const NONE: u32 = u32::MAX;

/// Numbers words in the order of first use.
#[derive(Default)]
struct Numbering {
    numbers: HashMap<String, u32>,
    words: Vec<String>,
}

impl Numbering {
    fn number(&mut self, word: &str) -> u32 {
        self.numbers.get(word).copied().unwrap_or_else(|| {
            self.numbers.insert(word.to_owned(), self.words.len() as u32);
            self.words.push(word.to_owned());
            self.words.len() as u32 - 1
        })
    }
}

/// The distinct words, and all the texts end to end as their numbers.
fn numbered(texts: &[&str], terms: Terms) -> (Vec<String>, Vec<u32>) {
    let number_part = |texts: &[&str]| {
        let (mut numbering, mut numbers) = (Numbering::default(), Vec::new());
        for text in texts {
            terms.each(text, |word| numbers.push(numbering.number(word)));
            numbers.push(NONE);
        }
        (numbering.words, numbers)
    };
    let parts: Vec<_> = texts.par_chunks(512).map(number_part).collect();
    let (mut numbering, mut all) = (Numbering::default(), Vec::new());
    for (own, numbers) in parts {
        let shared: Vec<u32> = own.iter().map(|word| numbering.number(word)).collect();
        all.extend(numbers.into_iter().map(|number| shared.get(number as usize).copied().unwrap_or(NONE)));
    }
    (numbering.words, all)
}

/// The `most` n-grams of up to `longest` words with the highest counts, highest first. Of equals the shorter comes
/// first, and then the one that was used first.
pub fn most_frequent(texts: &[&str], terms: Terms, longest: usize, most: usize) -> Result<Vec<String>> {
    let (words, text) = numbered(texts, terms);
    ensure!(text.len() <= MOST_WORDS, "the training documents have {} words; the limit is {MOST_WORDS}", text.len());
    // The words have the first numbers. Each longer n-gram is its start and its last word.
    let (mut counts, mut longer) = (vec![0u32; words.len()], Vec::new());
    let mut starting = text.clone();
    for length in 1..=longest {
        starting.iter().filter(|&&ngram| ngram != NONE).for_each(|&ngram| counts[ngram as usize] += 1);
        if length == longest {
            break;
        }
        let to_beat = if counts.len() < most { 0 } else { *counts.clone().select_nth_unstable(counts.len() - most).1 };
        let may_grow = |ngram: u32| counts.get(ngram as usize).is_some_and(|&count| count > to_beat);
        let mut found = HashMap::default();
        for place in 0..starting.len() {
            // Every document ends in a mark, so an n-gram has a place after it.
            if !(may_grow(starting[place]) && may_grow(starting[place + 1])) {
                starting[place] = NONE;
                continue;
            }
            starting[place] = *found.entry((starting[place], text[place + length])).or_insert_with_key(|&parts| {
                longer.push(parts);
                (words.len() + longer.len() - 1) as u32
            });
        }
        counts.resize(words.len() + longer.len(), 0);
    }

    let mut kept: Vec<u32> = (0..counts.len() as u32).collect();
    kept.par_sort_unstable_by_key(|&ngram| (Reverse(counts[ngram as usize]), ngram));
    kept.truncate(most);
    let spell = |mut ngram: u32| {
        let mut backwards = Vec::new();
        while let Some(&(start, last)) = (ngram as usize).checked_sub(words.len()).map(|index| &longer[index]) {
            backwards.push(words[last as usize].as_str());
            ngram = start;
        }
        backwards.push(&words[ngram as usize]);
        backwards.reverse();
        backwards.join(" ")
    };
    Ok(kept.into_par_iter().map(spell).collect())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::data::fixtures::seeded(256))]

        #[test]
        fn it_keeps_what_counting_everything_would(
            texts in prop::collection::vec("((αα|αα|ββ|ββ|γγ|δδ|εε) ){0,30}", 1..6),
            longest in 1..5usize,
            most in 1..60usize,
        ) {
            let mut counts = BTreeMap::new();
            for words in texts.iter().map(|text| Vec::from_iter(text.split_whitespace())) {
                for ngram in (1..=longest).flat_map(|length| words.windows(length)) {
                    *counts.entry(ngram.join(" ")).or_insert(0) += 1;
                }
            }
            let rank = |ngram: &String| (Reverse(counts[ngram]), ngram.len());
            let mut wanted = Vec::from_iter(counts.keys().map(rank));
            wanted.sort();
            wanted.truncate(most);
            let texts = Vec::from_iter(texts.iter().map(String::as_str));
            let kept = most_frequent(&texts, Terms::PLAIN, longest, most).unwrap();
            prop_assert_eq!(Vec::from_iter(kept.iter().map(rank)), wanted);
        }
    }
}
