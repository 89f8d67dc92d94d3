//! Documents as TF-IDF vectors over word n-grams, as scikit-learn makes them with `sublinear_tf`.

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::frequent::most_frequent;
use super::sparse::Sparse;
use super::terms::Terms;
use crate::text::first_words;

/// The words at a document's start that are taken for its title.
const TITLE_WORDS: usize = 8;

/// A vocabulary of n-grams, the most frequent first. Each one's start and last word are in it too.
pub struct Ngrams {
    terms: Terms,
    /// Words with a space between.
    spellings: Vec<String>,
    words: HashMap<String, u32>,
    /// From an n-gram and a word to the n-gram that they make.
    longer: HashMap<(u32, u32), u32>,
    /// The inverse document frequencies.
    rarities: Vec<f32>,
}

impl Ngrams {
    /// Keeps the `most` n-grams of up to `longest` words that `texts` use most, and gives the texts' vectors.
    pub fn fit(texts: &[&str], terms: Terms, longest: usize, most: usize) -> Result<(Self, Sparse)> {
        let spellings = most_frequent(texts, terms, longest, most)?;
        ensure!(!spellings.is_empty(), "the training documents have no words");
        let rarities = vec![0.0; spellings.len()];
        let mut ngrams = Self::from_parts(terms, spellings, rarities)?;
        let counts = ngrams.tally_all(texts);
        let mut documents = vec![0u32; ngrams.count()];
        counts.iter().flatten().for_each(|&(ngram, _)| documents[ngram as usize] += 1);
        let rarity = |documents: u32| ((1 + texts.len()) as f32 / (1 + documents) as f32).ln() + 1.0;
        ngrams.rarities = documents.into_iter().map(rarity).collect();
        let vectors = ngrams.weigh(counts);
        Ok((ngrams, vectors))
    }

    fn from_parts(terms: Terms, spellings: Vec<String>, rarities: Vec<f32>) -> Result<Self> {
        let ids: HashMap<&str, u32> = spellings.iter().map(String::as_str).zip(0..).collect();
        let (mut words, mut longer) = (HashMap::default(), HashMap::default());
        for (spelling, id) in spellings.iter().zip(0..) {
            let Some((start, last)) = spelling.rsplit_once(' ') else {
                words.insert(spelling.clone(), id);
                continue;
            };
            let parts = ids.get(start).copied().zip(ids.get(last).copied());
            longer.insert(parts.with_context(|| format!("it lacks a part of its n-gram `{spelling}`"))?, id);
        }
        Ok(Self { terms, spellings, words, longer, rarities })
    }

    /// A line for each n-gram: its inverse document frequency, a tab and its words.
    pub fn to_table(&self) -> String {
        self.rarities.iter().zip(&self.spellings).map(|(rarity, spelling)| format!("{rarity}\t{spelling}\n")).collect()
    }

    pub fn from_table(terms: Terms, table: &str) -> Result<Self> {
        let read = |(line, number): (&str, usize)| {
            let entry =
                line.split_once('\t').and_then(|(rarity, spelling)| Some((spelling.to_owned(), rarity.parse().ok()?)));
            entry
                .filter(|entry: &(_, f32)| entry.1.is_normal())
                .with_context(|| format!("line {number} of its n-grams is damaged"))
        };
        let (spellings, rarities) = table.lines().zip(1..).map(read).collect::<Result<_>>()?;
        Self::from_parts(terms, spellings, rarities)
    }

    /// Changes whenever the n-grams or their order do.
    pub fn fingerprint(&self) -> u64 {
        self.spellings.iter().fold(0, |hash, spelling| xxh3_64_with_seed(spelling.as_bytes(), hash))
    }

    pub fn count(&self) -> usize {
        self.spellings.len()
    }

    /// A row of length one for each text; of zeros, where it has none of the n-grams.
    pub fn vectors(&self, texts: &[&str]) -> Sparse {
        self.weigh(self.tally_all(texts))
    }

    fn tally_all(&self, texts: &[&str]) -> Vec<Vec<(u32, u32)>> {
        texts.par_iter().map(|text| self.tally(text)).collect()
    }

    /// Each n-gram of the text with its count.
    fn tally(&self, text: &str) -> Vec<(u32, u32)> {
        let mut found = self.find(text);
        found.extend(self.find(first_words(text, TITLE_WORDS)).repeat(self.terms.title_weight.into()));
        found.sort_unstable();
        found.chunk_by(u32::eq).map(|same| (same[0], same.len() as u32)).collect()
    }

    fn find(&self, text: &str) -> Vec<u32> {
        // `found[open..]` are the n-grams that end at the last word.
        let (mut found, mut open) = (Vec::new(), 0);
        self.terms.each(text, |word| {
            let ended = std::mem::replace(&mut open, found.len())..found.len();
            if let Some(&word) = self.words.get(word) {
                found.push(word);
                for start in ended {
                    found.extend(self.longer.get(&(found[start], word)));
                }
            }
        });
        found
    }

    fn weigh(&self, counts: Vec<Vec<(u32, u32)>>) -> Sparse {
        let mut vectors = Sparse::new(self.count());
        for counts in counts {
            let weight = |&(ngram, count): &(u32, u32)| (1.0 + (count as f32).ln()) * self.rarities[ngram as usize];
            let weights: Vec<f32> = counts.iter().map(weight).collect();
            let length = weights.iter().map(|weight| weight * weight).sum::<f32>().sqrt();
            vectors.push(counts.iter().zip(weights).map(|(&(ngram, _), weight)| (ngram, weight / length)));
        }
        vectors
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_are_those_of_scikit_learn_and_survive_their_table() {
        let texts = ["Ο φόρος γης, φόρος", "φόρος γης", "τέλη"];
        let (ngrams, vectors) = Ngrams::fit(&texts, Terms::PLAIN, 2, 100).unwrap();
        assert_eq!(ngrams.spellings, ["φοροσ", "γησ", "φοροσ γησ", "τελη", "γησ φοροσ"]);
        let (columns, values) = vectors.row(0);
        assert_eq!(columns, [0, 1, 2, 4]);
        assert!(
            values
                .iter()
                .zip([0.659274, 0.389378, 0.389378, 0.511985])
                .all(|(found, wanted)| (found - wanted).abs() < 1e-6),
            "{values:?}"
        );
        assert_eq!(Ngrams::from_table(Terms::PLAIN, &ngrams.to_table()).unwrap().vectors(&texts), vectors);
        assert_eq!(ngrams.vectors(&["φόρος άγνωστης γης", "…"]).parts().1, [0, 1]);
    }
}
