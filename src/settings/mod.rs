//! Every setting of a run, defined once for its flag, its TOML key and its range. Whoever reads a setting has its default.

mod choices;
mod count;
mod file;
mod resolver;

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use choices::*;
pub use count::Count;
pub use resolver::{Parent, Resolver, Setting, WrongUsage, within};

/// The longest sequence, start and end tokens included.
pub const MAX_SEQUENCE: usize = 8192;
/// The longest that any default reads: attention costs more for each token of a longer one.
pub const USUAL_SEQUENCE: usize = 512;
/// The 256 bytes and the five special tokens.
pub const MIN_VOCABULARY: usize = 261;
pub const MAX_VOCABULARY: usize = 1 << 20;
/// The `level` that asks for the whole hierarchy.
pub const ALL_LEVELS: &str = "all";
/// The name of the bundled model.
pub const STARTER: &str = "starter";

/// Defines `Overrides` with a field for each setting, and a method of `Resolver` that reads it.
macro_rules! settings {
    ($($(#[doc = $doc:literal])* $name:ident: $kind:ty = $value:literal $(in $range:expr)?,)*) => {
        /// Values for some settings, under the names of their flags.
        #[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[command(next_help_heading = "Settings", about = None, long_about = None)]
        pub struct Overrides {
            $($(#[doc = $doc])* #[arg(long, value_name = $value)] pub $name: Option<$kind>,)*
        }

        impl Overrides {
            const NAMES: &[&str] = &[$(stringify!($name),)*];

            pub(crate) fn names_given(&self) -> impl Iterator<Item = &'static str> {
                Self::NAMES.iter().zip([$(self.$name.is_some(),)*]).filter_map(|(name, given)| given.then_some(*name))
            }

            fn lengths_given(&self) -> usize {
                self.names_given().filter(|name| ["steps", "epochs", "tokens"].contains(name)).count()
            }

            /// These values, and for the other settings those of `lower`.
            pub(crate) fn over(&self, mut lower: Self) -> Self {
                // A run's length is given in one of three ways, so each replaces all.
                if self.lengths_given() > 0 {
                    (lower.steps, lower.epochs, lower.tokens) = (None, None, None);
                }
                Self { $($name: self.$name.clone().or(lower.$name),)* }
            }

            fn check_ranges(&self) -> Result<()> {
                $($(self.$name.map_or(Ok(()), |value| within(stringify!($name), value, $range))?;)?)*
                Ok(())
            }
        }

        impl Resolver<'_> {
            $(pub fn $name(&mut self) -> Setting<'_, $kind> {
                self.read.push(stringify!($name));
                Setting { given: self.given.$name.clone(), resolved: &mut self.resolved.$name }
            })*
        }
    };
}

settings! {
    /// Model to start from: a run, a folder or a Hub id
    model: String = "M",
    /// Optimiser steps to train for
    steps: u64 = "N" in 1..=1 << 40,
    /// Passes over the data, instead of --steps
    epochs: f64 = "N" in 1e-6..=1e6,
    /// Tokens to train on, such as 9M, instead of --steps
    tokens: Count = "N" in Count(1)..=Count(1 << 50),
    /// Steps between evaluations on dev
    eval_every: u64 = "N" in 1..=1 << 40,
    /// Steps between checkpoints; without it, five minutes
    save_every: u64 = "N" in 1..=1 << 40,
    /// Held-out data; without it a part of the training data is set aside
    dev: PathBuf = "PATH",
    /// For cross-validation, the part of the training data to leave out, such as 2/5
    fold: String = "K/N",
    /// Stop after this many evaluations in a row that are not the best; 0 for never
    patience: u32 = "N",
    /// The kind of encoder
    architecture: EncoderKind = "KIND",
    /// Shape of the model
    size: Size = "SIZE",
    /// Layers of the encoder, instead of those of its size; or stacked BiGRUs (bigru)
    layers: usize = "N" in 1..=128,
    /// Width of the encoder, instead of that of its size; a multiple of 64
    width: usize = "N" in 64..=8192,
    /// The first weights
    init: Init = "KIND",
    /// A tokenizer's folder, or a model to take it from; without it one is trained on the corpus, or --model keeps its own
    tokenizer: String = "DIR",
    /// Size of the tokenizer to train; with --model, the most of its own tokens to keep, of those that the corpus uses
    vocab_size: usize = "N" in MIN_VOCABULARY..=MAX_VOCABULARY,
    /// Recipe of the tokenizer to train
    recipe: Recipe = "RECIPE",
    /// Share of tokens to predict
    mask_rate: f64 = "SHARE" in 0.001..=0.9,
    /// The share at the last step, reached linearly; without it the share stays the same
    final_mask_rate: f64 = "SHARE" in 0.001..=0.9,
    /// Whether single tokens or whole words are masked
    masking: Masking = "UNIT",
    /// The share of training sequences that are put in capitals; for entities, that are shown once more in capitals. With 0, a tagger is also shown capitals as they are
    capitals: f64 = "SHARE" in 0.0..=1.0,
    /// How much of the training each CORPUS gets, such as 3,1; without it, as much as it has text
    weights: Weights = "LIST",
    /// Tokens of the neighbouring sentences to show on each side
    context: usize = "N" in 0..=USUAL_SEQUENCE,
    /// The share of tokens that training replaces with the mask
    token_dropout: f64 = "RATE" in 0.0..=0.9,
    /// The share of training sentences that get commas, brackets and quotes, where the data has almost none
    punctuation: f64 = "SHARE" in 0.0..=1.0,
    /// What becomes of the head, if --model is a tagger
    head: HeadChoice = "WHAT",
    /// Entity types to rename, merge or drop, such as LOC=GPE,MISC=O
    rename: String = "PAIRS",
    /// How scores become tags
    decoding: Decoding = "HOW",
    /// What to do with training text that has no entities but is full of their words
    unlabelled: Unlabelled = "WHAT",
    /// A tagger or classifier that labels --corpus for this run to learn from
    teacher: String = "M",
    /// Unlabelled text for --teacher, with commas between files or folders
    corpus: Paths = "PATH",
    /// How many words of it the teacher labels, such as 2M
    corpus_words: Count = "N" in Count(1)..=Count(1 << 30),
    /// Number format of the teacher; without it int8, where that is faster
    teacher_precision: Precision = "FORMAT",
    /// volume, chapter, subject, another label column, or all
    level: String = "LEVEL",
    /// The kind of classifier
    method: Method = "METHOD",
    /// Sequences of each document to read and pool; 1 cuts it to its start
    windows: usize = "N" in 1..=1024,
    /// What the labels' names count for; 0 leaves them unused
    name_weight: f64 = "X" in 0.0..=1000.0,
    /// The column that holds the text
    text_column: String = "NAME",
    /// The columns that hold the labels, top level first, with commas between
    label_column: String = "NAMES",
    /// What n-grams are made of (svm, xgboost, blend)
    terms: Counted = "KIND",
    /// The letters that are kept of each word; 0 for all (svm, xgboost, blend)
    stem: usize = "N",
    /// How many more times a document's first eight words count (svm, xgboost, blend)
    title_weight: u8 = "N",
    /// The longest word n-gram (svm, xgboost, blend)
    ngrams: usize = "N" in 1..=8,
    /// How many of the most frequent n-grams to keep (svm, xgboost, blend)
    features: usize = "N" in 1..=1 << 22,
    /// The fewest different documents that must have an n-gram; at least 2 (svm, xgboost, blend)
    min_documents: u32 = "N" in 2..=1 << 20,
    /// How documents are compared (svm, blend)
    kernel: Kernel = "KERNEL",
    /// C, the price of a training mistake (svm, blend)
    cost: f64 = "C" in 1e-4..=1e3,
    /// The deepest tree (xgboost, blend)
    max_depth: usize = "N" in 1..=16,
    /// The least sum of second derivatives in a leaf (xgboost, blend)
    min_child_weight: f64 = "X" in 0.0..=1e9,

    /// The width of each direction's state (bigru)
    units: usize = "N" in 2..=2048,
    /// The share of words that training blanks (bigru)
    word_dropout: f64 = "RATE" in 0.0..=0.9,
    /// What attention makes of a document's states (bigru-att, bigru-lwan)
    attention: Attention = "FORM",
    /// A word2vec file, text or binary; without it the word vectors start at random (bigru)
    vectors: PathBuf = "FILE",
    /// The encoding of that file, if it is not UTF-8 (bigru)
    vectors_encoding: Encoding = "NAME",
    /// Sequences in one forward pass
    batch: usize = "N" in 1..=1 << 16,
    /// Forward passes that make one optimiser step
    accumulate: usize = "N" in 1..=1 << 16,
    /// Longest sequence in tokens, at most 8192
    seq_len: usize = "N" in 8..=MAX_SEQUENCE,
    /// What updates the weights
    optimizer: Optimizer = "KIND",
    /// Peak learning rate
    lr: f64 = "RATE" in 0.0..=1e6,
    /// Muon's learning rate, as a multiple of --lr
    muon_scale: f64 = "X" in 0.0..=1e3,
    /// Muon's memory of the gradient
    momentum: f64 = "X" in 0.0..=0.999_999,
    /// Share of the steps over which the learning rate rises
    warmup: f64 = "SHARE" in 0.0..=1.0,
    /// Share of the steps, at the end, over which it falls linearly to zero; until then it holds
    cooldown: f64 = "SHARE" in 0.0..=1.0,
    /// Decay of weights; biases and norms have none
    weight_decay: f64 = "RATE" in 0.0..=10.0,
    /// AdamW's memory of the gradient
    beta1: f64 = "X" in 0.0..=0.999_999,
    /// AdamW's memory of the squared gradient
    beta2: f64 = "X" in 0.0..=0.999_999,
    /// Added to AdamW's denominator
    epsilon: f64 = "X" in 1e-12..=1.0,
    /// Longest gradient, by its norm; 0 turns clipping off
    clip: f64 = "NORM" in 0.0..=1e9,
    /// Dropout on hidden states and attention
    dropout: f64 = "RATE" in 0.0..=0.9,
    /// Seed of the initial weights, shuffling, masking and dropout
    seed: u32 = "N",
    /// What makes a model the best on dev
    select: Selection = "WHAT",
    /// Checkpoints to keep
    keep: usize = "N" in 1..=1 << 20,
    /// Where to train
    device: DeviceChoice = "DEVICE",
    /// Number format of matrix products
    precision: Precision = "FORMAT",
    /// Encoding of text files without a byte-order mark
    encoding: Encoding = "NAME",
}
