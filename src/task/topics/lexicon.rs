//! The words that a BiGRU knows, and the vectors that they start with.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};

use crate::data::topics::Example;
use crate::data::vectors::Vectors;
use crate::greek::words::each_word;
use crate::model::bag::{DocumentFrequencies, MIN_DOCUMENTS, Sparse};
use crate::model::{Model, Topics};
use crate::text::{MOST_WORDS, Tokenizer, each_first_word};

/// A file's vectors under the words that documents are read as.
pub struct Lexicon {
    vectors: Vectors,
    /// Of entries that fold to the same word, the first.
    rows: HashMap<String, usize>,
}

impl Lexicon {
    pub fn new(vectors: Vectors) -> Self {
        let mut rows = HashMap::default();
        for (row, entry) in vectors.words.iter().enumerate() {
            let mut words = Vec::new();
            each_word(entry, |word| words.push(word.to_owned()));
            // The C tool's first entry stands for the end of a line, not for the letter s.
            if let Ok([word]) = <[String; 1]>::try_from(words)
                && entry != "</s>"
            {
                rows.entry(word).or_insert(row);
            }
        }
        Self { vectors, rows }
    }

    pub fn width(&self) -> usize {
        self.vectors.width
    }

    /// Gives each of the model's words its vector, where it has one.
    pub fn start(&self, model: &mut Model, tokenizer: &Tokenizer) -> Result<()> {
        let (width, wanted) = (self.width(), model.layout.lookup_only.map(|table| table.columns));
        ensure!(wanted == Some(width), "the width of --vectors has changed since the run began; start a new run");
        model
            .set_word_vectors(|id| Some(&self.vectors.values[self.rows.get(&tokenizer.entry(id)?)? * width..][..width]))
    }
}

/// How often training reads each word, and the words that several documents have, commonest first.
fn count(train: &[Example], topics: &Topics, window: usize) -> (HashMap<String, u64>, Vec<String>) {
    let (mut ids, mut words, mut rows) = (HashMap::<String, u32>::default(), Vec::<(String, u64)>::new(), Vec::new());
    // Where names are training documents, they may be all that a label has.
    let names =
        Vec::from_iter(topics.labels.paths().iter().filter(|_| topics.name_weight > 0.0).map(|path| path.join(" ")));
    let documents = train.iter().map(|example| (&example.text, (window - 2) * topics.windows));
    for (text, read) in documents.chain(names.iter().map(|name| (name, name.len()))) {
        let mut row = Vec::new();
        each_first_word(text, read, |word| {
            let id = ids.get(word).copied().unwrap_or_else(|| {
                words.push((word.into(), 0));
                *ids.entry(word.into()).or_insert(words.len() as u32 - 1)
            });
            words[id as usize].1 += 1;
            row.push(id);
        });
        row.sort_unstable();
        row.dedup();
        rows.push(row);
    }
    let mut sets = Sparse::new(words.len());
    rows.into_iter().for_each(|row| sets.push(row.into_iter().map(|id| (id, 1.0))));
    let found = DocumentFrequencies::new(&sets, names.len());
    let mut shared = Vec::from_iter((0..words.len()).filter(|&id| found.is_shared(id, MIN_DOCUMENTS)));
    shared.sort_unstable_by_key(|&id| (Reverse(found.counts[id]), &words[id].0));
    let shared = shared.into_iter().map(|id| words[id].0.clone()).collect();
    (words.into_iter().collect(), shared)
}

/// A tokenizer of the words that training documents share, and then of the lexicon's others in its own order, so that
/// it tells nothing of any one document; and what the user should know of it. Other words train the unknown word.
/// `window` is the length of a sequence, with its start and end tokens.
pub fn vocabulary(
    train: &[Example],
    topics: &Topics,
    window: usize,
    lexicon: Option<&Lexicon>,
) -> Result<(Tokenizer, Vec<String>)> {
    let ((counts, shared), mut notes) = (count(train, topics, window), Vec::new());
    let has_vector = |word: &str| lexicon.is_some_and(|lexicon| lexicon.rows.contains_key(word));
    if let Some(Lexicon { vectors, rows }) = lexicon {
        let found = Vec::from_iter(counts.iter().filter(|(word, _)| has_vector(word)).map(|(_, &count)| count));
        ensure!(!found.is_empty(), "--vectors has none of the training words; is it for this language?");
        let share = 100.0 * found.iter().sum::<u64>() as f64 / counts.values().sum::<u64>() as f64;
        let (some, all) = (found.len(), counts.len());
        notes.push(format!("{some} of the {all} training words have a vector, which is {share:.1}% of the text"));
        let unused = vectors.words.len() - rows.len();
        notes.extend((unused > 0).then(|| {
            format!("{unused} entries of --vectors are unused: they are not one word, or differ from an earlier one only in case or accents")
        }));
    }

    let mut words = Vec::from_iter(shared.iter().map(String::as_str));
    let listed = HashSet::from_iter(words.iter().copied());
    let mut others = Vec::from_iter(lexicon.iter().flat_map(|lexicon| &lexicon.rows));
    others.sort_unstable_by_key(|&(_, row)| row);
    words.extend(others.into_iter().map(|(word, _)| word.as_str()).filter(|word| !listed.contains(word)));
    ensure!(!words.is_empty(), "no word occurs in two different training documents, so there is nothing to learn from");
    notes.push(match words.len() {
        count @ ..=MOST_WORDS => format!("the vocabulary has {count} words"),
        count => format!("the vocabulary has room for {MOST_WORDS} of the {count} words; the rest, which are the rarest or the last of --vectors, are unknown"),
    });
    Ok((Tokenizer::of_words(words.into_iter().take(MOST_WORDS))?, notes))
}
