//! Training a byte-level BPE tokenizer on a corpus.

use anyhow::{Result, bail};
use foldhash::fast::RandomState;
use hashbrown::HashMap;

use super::pieces::BYTE_SYMBOLS;
use super::recipe::{self, SPECIAL_TOKENS, Splitter};
use super::{Progress, Tokenizer, merges, stream};
use crate::data::corpus::{Block, Corpus};
use crate::settings::Recipe;

type Counts = HashMap<Box<str>, u64, RandomState>;

/// Learns the vocabulary and merges that the library's trainer would. A small corpus may not fill `vocab_size`.
/// Progress is in bytes of the corpus, and stays at the total while the merges are chosen.
pub fn train_tokenizer(corpus: &Corpus, recipe: Recipe, vocab_size: usize, progress: Progress) -> Result<Tokenizer> {
    let mut alphabet = *BYTE_SYMBOLS;
    alphabet.sort_unstable();
    let mut entries: Vec<String> =
        SPECIAL_TOKENS.map(String::from).into_iter().chain(alphabet.map(String::from)).collect();
    let least = entries.len();
    if vocab_size < least {
        bail!("a vocabulary of {vocab_size} is too small: the bytes and special tokens alone take {least}");
    }
    let byte_ids =
        BYTE_SYMBOLS.map(|symbol| (SPECIAL_TOKENS.len() + alphabet.partition_point(|&other| other < symbol)) as u32);

    let counts = count_pre_tokens(corpus, recipe, progress)?;
    if counts.keys().all(|pre_token| pre_token.trim().is_empty()) {
        return Err(corpus.no_text());
    }
    let (total, mut pairs) = (corpus.bytes(), Vec::new());
    for (left, right) in merges::MergeLearner::new(counts, &byte_ids, least)?.take(vocab_size - least) {
        let (left, right) = (entries[left as usize].clone(), entries[right as usize].clone());
        entries.push(format!("{left}{right}"));
        pairs.push((left, right));
        if pairs.len() % 64 == 1 {
            progress(total, total)?;
        }
    }
    Tokenizer::configure(recipe::assemble(recipe, entries.into_iter().zip(0..).collect(), pairs)?, &Default::default())
}

fn count_pre_tokens(corpus: &Corpus, recipe: Recipe, progress: Progress) -> Result<Counts> {
    let count = |(splitter, counts): &mut (Splitter, Counts), block: &Block| {
        block.parts().try_for_each(|part| {
            splitter.split(&[part.text], |pre_token, _| {
                match counts.get_mut(pre_token) {
                    Some(count) => *count += 1,
                    None => drop(counts.insert(pre_token.into(), 1)),
                }
                Ok(())
            })
        })
    };
    let workers = stream::process(corpus, progress, || (Splitter::new(recipe), Counts::default()), count, Ok)?;
    let merged = workers.into_iter().map(|(_, counts)| counts).reduce(|mut all, counts| {
        counts.into_iter().for_each(|(pre_token, count)| *all.entry(pre_token).or_default() += count);
        all
    });
    Ok(merged.unwrap_or_default())
}
