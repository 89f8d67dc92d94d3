//! Word vectors by word2vec with negative sampling (Mikolov et al., 2013), with gensim's defaults.
//!
//! One thread draws the examples and one learns them, in order. Threads that share the table without locks, as
//! word2vec's usually do, would give other vectors each time.

mod examples;
mod noise;
#[cfg(test)]
mod tests;

use std::sync::mpsc;
use std::thread;

use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum, value_parser};

use crate::data::limits;
use crate::data::vectors::{Vectors, check_size};
use crate::ops::cpu::WordTable;
use crate::ops::random::{Choice, Key};
use crate::text::{Progress, WordIds};

/// Batches that are drawn and wait their turn.
const WAITING_BATCHES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Method {
    /// Predict a word from the mean of its neighbours
    Cbow,
    /// Predict a word from each neighbour; slower
    SkipGram,
}

#[derive(Args, Clone, Copy, Debug)]
pub struct Options {
    #[arg(long, default_value = "cbow")]
    pub method: Method,
    /// Numbers in a vector
    #[arg(long, default_value_t = 100, value_name = "N", value_parser = value_parser!(u16).range(1..=limits::VECTOR_WIDTH as i64))]
    pub width: u16,
    /// The farthest that a neighbour may be, on either side
    #[arg(long, default_value_t = 5, value_name = "N", value_parser = value_parser!(u8).range(1..=100))]
    pub window: u8,
    /// Leave out the words that occur fewer times
    #[arg(long, default_value_t = 5, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub min_count: u32,
    /// Wrong words drawn for each right one
    #[arg(long, default_value_t = 5, value_name = "N", value_parser = value_parser!(u8).range(1..=100))]
    pub negatives: u8,
    /// Thin out the words that make up more than about this share of the corpus; 0 keeps all
    #[arg(long, default_value_t = 1e-3, value_name = "SHARE")]
    pub subsample: f64,
    /// Passes over the corpus
    #[arg(long, default_value_t = 5, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    pub epochs: u16,
    /// The first learning rate, which falls in a line to 0.4% of itself
    #[arg(long, default_value_t = 0.025, value_name = "RATE")]
    pub lr: f32,
    #[arg(long, default_value_t = 1, value_name = "N")]
    pub seed: u32,
}

impl Options {
    pub fn check(&self) -> Result<()> {
        let Self { subsample, lr, .. } = *self;
        ensure!((0.0..1.0).contains(&subsample), "--subsample is {subsample}; it must be 0, or a share below 1");
        ensure!(lr > 0.0 && lr <= 1.0, "--lr is {lr}; it must be above 0 and at most 1");
        Ok(())
    }
}

/// Learns a vector for each word of `corpus`. Progress is in its stretches, over all epochs.
pub fn train(mut corpus: WordIds, options: &Options, progress: Progress) -> Result<Vectors> {
    let (words, width) = (corpus.words.len(), usize::from(options.width));
    let Options { min_count, subsample, lr, .. } = *options;
    ensure!(words >= 2, "fewer than two words occur {min_count} times or more; give more text, or a lower --min-count");
    check_size(words, width).map_err(|error| anyhow!("{error}; give a higher --min-count or a lower --width"))?;
    // A word's vector is its row in the first half. The second half scores the word as a target.
    let mut table = WordTable::new(2 * words, width)?;
    for word in 0..words {
        let key = Key::new(options.seed, Choice::Weights).with(word as u64);
        for (value, column) in table.row(word).iter_mut().zip(0..) {
            *value = ((key.with(column).uniform() * 2.0 - 1.0) / width as f64) as f32;
        }
    }
    let mut has_learned = false;
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(WAITING_BATCHES);
        let corpus = &mut corpus;
        let drawing = scope.spawn(move || examples::draw(corpus, options, progress, |batch| Ok(sender.send(batch)?)));
        for batch in batches {
            has_learned |= !batch.each.is_empty();
            table.learn(&batch);
        }
        drawing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    ensure!(
        has_learned,
        "no two words of a document are left at --min-count {min_count} and --subsample {subsample}; give longer texts"
    );
    let mut values = Vec::with_capacity(words * width);
    (0..words).for_each(|word| values.extend_from_slice(table.row(word)));
    ensure!(values.iter().all(|value| value.is_finite()), "training diverged at --lr {lr}; give a lower one");
    Ok(Vectors { words: corpus.words, width, values })
}
