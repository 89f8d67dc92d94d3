//! Every setting of a run, defined once for the flag and the TOML key.

mod choices;
mod defaults;
mod file;
mod methods;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use choices::{
    Attention, Counted, Decoding, DeviceChoice, Encoding, HeadChoice, Init, Kernel, Masking, Method, Precision, Recipe,
    Selection, Size, TaskKind, Unlabelled, Weights,
};

/// The longest sequence, start and end tokens included.
pub const MAX_SEQUENCE: usize = 512;
/// The 256 bytes and the five special tokens.
pub const MIN_VOCABULARY: usize = 261;
pub const MAX_VOCABULARY: usize = 1 << 20;

/// The `level` that asks for the whole hierarchy.
pub const ALL_LEVELS: &str = "all";

/// Defines `Settings`, where each has its value, and `Overrides`, where a user gives some.
macro_rules! settings {
    (
        always { $($(#[doc = $doc:literal])* $name:ident: $kind:ty = $value:literal,)* }
        optional { $($(#[doc = $optional_doc:literal])* $optional:ident: $optional_kind:ty = $optional_value:literal $(for $task:ident)?,)* }
    ) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub struct Settings {
            $($(#[doc = $optional_doc])* pub $optional: Option<$optional_kind>,)*
            $($(#[doc = $doc])* pub $name: $kind,)*
        }

        /// The settings that flags or a config file give.
        #[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[command(next_help_heading = "Settings", about = None, long_about = None)]
        pub struct Overrides {
            $(
                $(#[doc = $optional_doc])* #[arg(long, value_name = $optional_value)]
                pub $optional: Option<$optional_kind>,
            )*
            $($(#[doc = $doc])* #[arg(long, value_name = $value)] pub $name: Option<$kind>,)*
        }

        impl Overrides {
            const NAMES: &[&str] = &[$(stringify!($optional),)* $(stringify!($name),)*];

            /// Whether the setting of this field name has any effect on `task`.
            pub fn suits(name: &str, task: TaskKind) -> bool {
                $($(if name == stringify!($optional) { return task == TaskKind::$task; })?)*
                true
            }

            fn given(&self) -> impl Iterator<Item = &'static str> {
                let given = [$(self.$optional.is_some(),)* $(self.$name.is_some(),)*];
                Self::NAMES.iter().zip(given).filter_map(|(name, given)| given.then_some(*name))
            }

            /// Sets those whose field names `is_useful` accepts.
            fn apply(&self, settings: &mut Settings, is_useful: impl Fn(&str) -> bool) {
                // A run's length is given one way or the other, so either replaces both.
                if self.given().any(|name| ["steps", "epochs"].contains(&name) && is_useful(name)) {
                    (settings.steps, settings.epochs) = (None, None);
                }
                $(if self.$optional.is_some() && is_useful(stringify!($optional)) {
                    settings.$optional = self.$optional.clone();
                })*
                $(settings.$name = self.$name.filter(|_| is_useful(stringify!($name))).unwrap_or(settings.$name);)*
            }
        }
    };
}

settings! {
    always {
        /// Sequences in one forward pass
        batch: usize = "N",
        /// Forward passes that make one optimiser step
        accumulate: usize = "N",
        /// Longest sequence in tokens, at most 512
        seq_len: usize = "N",
        /// Peak learning rate
        lr: f64 = "RATE",
        /// Share of the steps over which the learning rate rises; it then falls linearly to zero
        warmup: f64 = "SHARE",
        /// AdamW's decay of weights; biases and norms have none
        weight_decay: f64 = "RATE",
        /// AdamW's memory of the gradient
        beta1: f64 = "X",
        /// AdamW's memory of the squared gradient
        beta2: f64 = "X",
        /// Added to AdamW's denominator
        epsilon: f64 = "X",
        /// Longest gradient, by its norm; 0 turns clipping off
        clip: f64 = "NORM",
        /// Dropout on hidden states and attention
        dropout: f64 = "RATE",
        /// Seed of the initial weights, shuffling, masking and dropout
        seed: u32 = "N",
        /// What makes a model the best on dev
        select: Selection = "WHAT",
        /// Checkpoints to keep
        keep: usize = "N",
        /// Where to train
        device: DeviceChoice = "DEVICE",
        /// Number format of matrix products
        precision: Precision = "FORMAT",
        /// Encoding of text files without a byte-order mark
        encoding: Encoding = "NAME",
    }
    optional {
        /// Model to start from: a run, a folder or a Hub id
        model: String = "M",
        /// Optimiser steps to train for
        steps: u64 = "N",
        /// Passes over the data, instead of --steps
        epochs: f64 = "N",
        /// Steps between evaluations on dev
        eval_every: u64 = "N",
        /// Steps between checkpoints; without it, five minutes
        save_every: u64 = "N",
        /// Held-out data; without it a part of the training data is set aside
        dev: PathBuf = "PATH",
        /// Stop after this many evaluations in a row that are not the best; 0 for never
        patience: u32 = "N",

        /// Shape of the model
        size: Size = "SIZE" for Pretrain,
        /// The first weights
        init: Init = "KIND" for Pretrain,
        /// A tokenizer's folder, or a model to take it from; without it one is trained on the corpus
        tokenizer: String = "DIR" for Pretrain,
        /// Size of the tokenizer to train
        vocab_size: usize = "N" for Pretrain,
        /// Recipe of the tokenizer to train
        recipe: Recipe = "RECIPE" for Pretrain,
        /// Share of tokens to predict
        mask_rate: f64 = "SHARE" for Pretrain,
        /// The share at the last step, reached linearly; without it the share stays the same
        final_mask_rate: f64 = "SHARE" for Pretrain,
        /// Whether single tokens or whole words are masked
        masking: Masking = "UNIT" for Pretrain,
        /// How much of the training each CORPUS gets, such as 3,1; without it, as much as it has text
        weights: Weights = "LIST" for Pretrain,

        /// Tokens of the neighbouring sentences to show on each side
        context: usize = "N" for Ner,
        /// The share of tokens that training replaces with the mask
        token_dropout: f64 = "RATE" for Ner,
        /// The share of training sentences that get commas, brackets and quotes, where the data has almost none
        punctuation: f64 = "SHARE" for Ner,
        /// What becomes of the head, if --model is a tagger
        head: HeadChoice = "WHAT" for Ner,
        /// How scores become tags
        decoding: Decoding = "HOW" for Ner,
        /// What to do with training text that has no entities but is full of their words
        unlabelled: Unlabelled = "WHAT" for Ner,

        /// volume, chapter, subject, another label column, or all
        level: String = "LEVEL" for Topics,
        /// The kind of classifier
        method: Method = "METHOD" for Topics,
        /// Sequences of each document to read and pool; 1 cuts it to its start
        windows: usize = "N" for Topics,
        /// What the labels' names count for; 0 leaves them unused
        name_weight: f64 = "X" for Topics,
        /// The column that holds the text
        text_column: String = "NAME" for Topics,
        /// The columns that hold the labels, top level first, with commas between
        label_column: String = "NAMES" for Topics,

        /// What n-grams are made of (svm, xgboost, blend)
        terms: Counted = "KIND" for Topics,
        /// The letters that are kept of each word; 0 for all (svm, xgboost, blend)
        stem: usize = "N" for Topics,
        /// How many more times a document's first eight words count (svm, xgboost, blend)
        title_weight: u8 = "N" for Topics,
        /// The longest word n-gram (svm, xgboost, blend)
        ngrams: usize = "N" for Topics,
        /// How many of the most frequent n-grams to keep (svm, xgboost, blend)
        features: usize = "N" for Topics,
        /// The fewest different documents that must have an n-gram; at least 2 (svm, xgboost, blend)
        min_documents: u32 = "N" for Topics,
        /// How documents are compared (svm, blend)
        kernel: Kernel = "KERNEL" for Topics,
        /// C, the price of a training mistake (svm, blend)
        cost: f64 = "C" for Topics,
        /// The deepest tree (xgboost, blend)
        max_depth: usize = "N" for Topics,
        /// The least sum of second derivatives in a leaf (xgboost, blend)
        min_child_weight: f64 = "X" for Topics,
        /// Stacked BiGRUs (bigru)
        layers: usize = "N" for Topics,
        /// The width of each direction's state (bigru)
        units: usize = "N" for Topics,
        /// The share of words that training blanks (bigru)
        word_dropout: f64 = "RATE" for Topics,
        /// What attention makes of a document's states (bigru-att, bigru-lwan)
        attention: Attention = "FORM" for Topics,
        /// A word2vec file, text or binary; without it the word vectors start at random (bigru)
        vectors: PathBuf = "FILE" for Topics,
        /// The encoding of that file, if it is not UTF-8 (bigru)
        vectors_encoding: Encoding = "NAME" for Topics,
    }
}

fn flag(name: &str) -> String {
    format!("--{}", name.replace('_', "-"))
}

impl Settings {
    /// Lays each of `layers` in turn over the defaults that suit `task` and a model of `size`.
    pub fn resolve(task: TaskKind, size: Size, layers: &[&Overrides]) -> Result<Self> {
        let has_model = layers.iter().any(|layer| layer.model.is_some());
        let has_tokenizer = has_model || layers.iter().any(|layer| layer.tokenizer.is_some());
        let method = Overrides::method(task, layers);
        let mut settings = defaults::for_run(task, method, size, has_model, has_tokenizer);
        for layer in layers {
            ensure!(layer.steps.is_none() || layer.epochs.is_none(), "give --steps or --epochs, not both");
            if let Some(own) = layer.method.filter(|&own| own != method && task == TaskKind::Topics) {
                anyhow::bail!("--config holds settings for --method {own}, which would not suit {method}");
            }
            layer.apply(&mut settings, |name| Overrides::suits(name, task) && method.uses(name));
        }
        // A config file may describe a whole experiment, so only flags are held to being of use.
        for name in layers.last().into_iter().flat_map(|flags| flags.given()) {
            let reason = match name {
                _ if !Overrides::suits(name, task) => "it is for another task",
                _ if !method.uses(name) => &format!("--method {method} does not use it"),
                "vectors_encoding" if settings.vectors.is_none() => "it is for --vectors",
                "size" | "init" | "tokenizer" | "vocab_size" | "recipe" if has_model => "--model brings its own",
                "vocab_size" | "recipe" if has_tokenizer => "--tokenizer brings its own",
                _ => continue,
            };
            anyhow::bail!("{} has no effect here: {reason}", flag(name));
        }
        settings.check()?;
        Ok(settings)
    }

    /// Refuses values that no run can train with.
    pub fn check(&self) -> Result<()> {
        fn within<T: PartialOrd + std::fmt::Display>(name: &str, value: Option<T>, least: T, most: T) -> Result<()> {
            match value {
                Some(value) if !(value >= least && value <= most) => {
                    anyhow::bail!("{} is {value}; it must be from {least} to {most}", flag(name))
                }
                _ => Ok(()),
            }
        }
        within("batch", Some(self.batch), 1, 1 << 16)?;
        within("accumulate", Some(self.accumulate), 1, 1 << 16)?;
        within("seq_len", Some(self.seq_len), 8, MAX_SEQUENCE)?;
        within("lr", Some(self.lr), 0.0, 1e6)?;
        within("lr", self.method().has_trees().then_some(self.lr), 1e-6, 1.0)?;
        within("warmup", Some(self.warmup), 0.0, 1.0)?;
        within("weight_decay", Some(self.weight_decay), 0.0, 10.0)?;
        within("beta1", Some(self.beta1), 0.0, 0.999_999)?;
        within("beta2", Some(self.beta2), 0.0, 0.999_999)?;
        within("epsilon", Some(self.epsilon), 1e-12, 1.0)?;
        within("clip", Some(self.clip), 0.0, 1e9)?;
        within("dropout", Some(self.dropout), 0.0, 0.9)?;
        within("keep", Some(self.keep), 1, 1 << 20)?;
        within("steps", self.steps, 1, 1 << 40)?;
        within("epochs", self.epochs, 1e-6, 1e6)?;
        within("eval_every", self.eval_every, 1, 1 << 40)?;
        within("save_every", self.save_every, 1, 1 << 40)?;
        within("vocab_size", self.vocab_size, MIN_VOCABULARY, MAX_VOCABULARY)?;
        within("final_mask_rate", self.final_mask_rate, 0.001, 0.9)?;
        within("token_dropout", self.token_dropout, 0.0, 0.9)?;
        within("punctuation", self.punctuation, 0.0, 1.0)?;
        within("context", self.context, 0, MAX_SEQUENCE)?;
        within("windows", self.windows, 1, 1024)?;
        within("ngrams", self.ngrams, 1, 8)?;
        within("features", self.features, 1, 1 << 22)?;
        within("min_documents", self.min_documents, 2, 1 << 20)?;
        within("cost", self.cost, 1e-4, 1e3)?;
        within("max_depth", self.max_depth, 1, 16)?;
        within("min_child_weight", self.min_child_weight, 0.0, 1e9)?;
        within("layers", self.layers, 1, 8)?;
        within("units", self.units, 2, 2048)?;
        within("word_dropout", self.word_dropout, 0.0, 0.9)?;
        within("name_weight", self.name_weight, 0.0, 1000.0)?;
        self.weights
            .iter()
            .flat_map(|weights| &weights.0)
            .try_for_each(|&weight| within("weights", Some(weight), 0.001, 1e3))?;
        within("mask_rate", self.mask_rate, 0.001, 0.9)
    }
}
