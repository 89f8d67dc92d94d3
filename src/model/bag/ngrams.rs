//! Documents as TF-IDF vectors over word n-grams, as scikit-learn makes them.

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::frequencies::DocumentFrequencies;
use super::frequent::most_frequent;
use super::sparse::Sparse;
use super::terms::Terms;
use crate::text::first_words;

/// The words at a document's start that are taken for its title.
const TITLE_WORDS: usize = 8;

/// A vocabulary of n-grams, the commonest first. Each one's start and last word are in it too.
pub struct Ngrams {
    terms: Terms,
    /// Words with a space between.
    spellings: Vec<String>,
    words: HashMap<String, u32>,
    /// From an n-gram and a word to the n-gram that they make.
    longer: HashMap<(u32, u32), u32>,
    /// The inverse document frequencies.
    idfs: Vec<f32>,
}

impl Ngrams {
    /// Of the `most` n-grams of up to `longest` words that `texts` use most, keeps those that enough documents have,
    /// and gives the texts' vectors. The last `names` texts are the labels' names.
    pub fn fit((texts, names): (&[&str], usize), terms: Terms, longest: usize, most: usize) -> Result<(Self, Sparse)> {
        let spellings = most_frequent(texts, terms, longest, most)?;
        ensure!(!spellings.is_empty(), "the training documents have no words");
        let mut ngrams = Self::from_parts(terms, spellings, Vec::new())?;
        let mut counts = ngrams.count_all(texts);
        // Format 1 took every copy for a document, as every name is.
        let found = DocumentFrequencies::new(&counts, if terms.min_documents == 0 { texts.len() } else { names });
        let idf = |&documents: &u32| ((1 + found.total) as f32 / (1 + documents) as f32).ln() + 1.0;
        ngrams.idfs = found.counts.iter().map(idf).collect();
        if terms.min_documents > 0 {
            counts = counts.select(&ngrams.retain(terms, |ngram| found.is_shared(ngram, terms.min_documents))?);
        }
        let vectors = ngrams.weigh(&counts);
        Ok((ngrams, vectors))
    }

    /// Keeps the shared n-grams, in an order that does not reveal the documents', and returns their former numbers.
    pub(super) fn retain(&mut self, terms: Terms, is_shared: impl Fn(usize) -> bool) -> Result<Vec<u32>> {
        let mut kept = Vec::from_iter((0..self.count()).filter(|&ngram| is_shared(ngram)));
        let least = terms.min_documents;
        ensure!(
            !kept.is_empty(),
            "no word occurs in {least} different training documents, so there is nothing to learn from"
        );
        // Positive numbers are in the order of their bits.
        kept.par_sort_unstable_by_key(|&ngram| (self.idfs[ngram].to_bits(), &self.spellings[ngram]));
        let entry = |&ngram: &usize| (std::mem::take(&mut self.spellings[ngram]), self.idfs[ngram]);
        let (spellings, idfs) = kept.iter().map(entry).unzip();
        *self = Self::from_parts(terms, spellings, idfs)?;
        Ok(kept.into_iter().map(|ngram| ngram as u32).collect())
    }

    /// How many of `total` documents had an n-gram, by its IDF.
    pub(super) fn documents(&self, total: usize) -> Vec<u32> {
        self.idfs.iter().map(|idf| ((1 + total) as f32 / (idf - 1.0).exp() - 1.0).round() as u32).collect()
    }

    fn from_parts(terms: Terms, spellings: Vec<String>, idfs: Vec<f32>) -> Result<Self> {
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
        Ok(Self { terms, spellings, words, longer, idfs })
    }

    /// A line for each n-gram: its inverse document frequency, a tab and its words.
    pub fn to_table(&self) -> String {
        self.idfs.iter().zip(&self.spellings).map(|(idf, spelling)| format!("{idf}\t{spelling}\n")).collect()
    }

    pub fn from_table(terms: Terms, table: &str) -> Result<Self> {
        let parse = |line: &str| {
            let (idf, spelling) = line.split_once('\t')?;
            Some((spelling.to_owned(), idf.parse().ok().filter(|idf: &f32| idf.is_normal())?))
        };
        let read = |(line, number)| parse(line).with_context(|| format!("line {number} of its n-grams is damaged"));
        let (spellings, idfs) = table.lines().zip(1usize..).map(read).collect::<Result<_>>()?;
        Self::from_parts(terms, spellings, idfs)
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
        self.weigh(&self.count_all(texts))
    }

    fn count_all(&self, texts: &[&str]) -> Sparse {
        let mut counts = Sparse::new(self.count());
        for some in texts.chunks(1024) {
            let rows: Vec<_> = some.par_iter().map(|text| self.tally(text)).collect();
            rows.into_iter().for_each(|row| counts.push(row));
        }
        counts
    }

    /// Each n-gram of the text with its count.
    fn tally(&self, text: &str) -> Vec<(u32, f32)> {
        let mut found = self.find(text);
        found.extend(self.find(first_words(text, TITLE_WORDS)).repeat(self.terms.title_weight.into()));
        found.sort_unstable();
        found.chunk_by(u32::eq).map(|same| (same[0], same.len() as f32)).collect()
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

    fn weigh(&self, counts: &Sparse) -> Sparse {
        let mut vectors = Sparse::new(self.count());
        for (ngrams, counts) in (0..counts.rows()).map(|row| counts.row(row)) {
            let weight = |(&ngram, &count): (&u32, &f32)| self.terms.frequency(count) * self.idfs[ngram as usize];
            let weights: Vec<f32> = ngrams.iter().zip(counts).map(weight).collect();
            let length = weights.iter().map(|weight| weight * weight).sum::<f32>().sqrt();
            vectors.push(ngrams.iter().zip(weights).map(|(&ngram, weight)| (ngram, weight / length)));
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
        let (ngrams, vectors) = Ngrams::fit((&texts, 0), Terms::PLAIN, 2, 100).unwrap();
        assert_eq!(ngrams.spellings, ["φοροσ", "γησ", "φοροσ γησ", "τελη", "γησ φοροσ"]);
        let (columns, values) = vectors.row(0);
        assert_eq!(columns, [0, 1, 2, 4]);
        let wanted = [0.659274, 0.389378, 0.389378, 0.511985];
        assert!(values.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 1e-6), "{values:?}");
        assert_eq!(Ngrams::from_table(Terms::PLAIN, &ngrams.to_table()).unwrap().vectors(&texts), vectors);
        assert_eq!(ngrams.vectors(&["φόρος άγνωστης γης", "…"]).parts().1, [0, 1]);
        assert_eq!(ngrams.documents(3), [2, 2, 2, 1, 1]);
    }

    /// The values are from tests/reference/sklearn_glc_vectors.py.
    #[test]
    fn the_paper_s_weights_are_those_of_scikit_learn() {
        let terms = Terms { counted: crate::settings::Counted::Glc, min_documents: 2, ..Terms::PLAIN };
        let texts = [
            "15.Λ.β.4 Ο φόρος της γης, φόρος 30 % και ΦΟΡΟΣ (άρθρο 5α)",
            "27.Λ.β.1 φόρος γης στα νησιά VAT",
            "Τέλη κατά το άρθρο 7α και φόρος πλοίων",
        ];
        let (ngrams, vectors) = Ngrams::fit((&texts, 0), terms, 3, 100).unwrap();
        let (columns, values) = vectors.row(0);
        let found =
            columns.iter().zip(values).map(|(&id, value)| format!("{}={value:.4}", ngrams.spellings[id as usize]));
        let wanted = "dd.Λ.Β.d=0.2729,dd.Λ.Β.d ΦΟΡΟΣ=0.2729,dd.Λ.Β.d ΦΟΡΟΣ ΓΗΣ=0.2729,dΑ=0.2729,\
            ΑΡΘΡΟ=0.2729,ΑΡΘΡΟ dΑ=0.2729,ΓΗΣ=0.2729,ΦΟΡΟΣ=0.6358,ΦΟΡΟΣ ΓΗΣ=0.2729";
        assert_eq!(found.collect::<std::collections::BTreeSet<_>>(), wanted.split(',').map(String::from).collect());
    }

    #[test]
    fn the_table_shows_neither_the_order_of_the_documents_nor_their_copies_nor_what_one_alone_has() {
        let terms = Terms { title_weight: 4, min_documents: 2, ..Terms::PLAIN };
        let table = |texts: &[&str]| Ngrams::fit((texts, 0), terms, 2, 100).unwrap().0.to_table();
        let (a, b, c) = ("φόρος γης του Ζήση, του Ζήση", "τέλη και φόρος γης", "νέα τέλη");
        assert_eq!(
            table(&[a, b, c]),
            ["γησ", "τελη", "φοροσ", "φοροσ γησ"].map(|it| format!("1.287682\t{it}\n")).concat()
        );
        assert_eq!(table(&[c, a, b, &a.to_uppercase(), a]), table(&[a, b, c]));
    }
}
