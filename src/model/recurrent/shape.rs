//! A BiGRU's part of config.json, and its first weights.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::data::limits::VECTOR_WIDTH;
use crate::model::{Config, Family, Head, Model};
use crate::ops::{Layout, NamedParam};
use crate::settings::Attention;

/// The deviation of a word vector that starts at random.
const WORD_SPREAD: f32 = 0.1;

/// How a document's states become its logits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    Max,
    SelfAttention(Attention),
    LabelWise(Attention),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bigru {
    pub vector_width: usize,
    pub pooling: Pooling,
    /// The share of words that training replaces by the unknown one.
    pub word_dropout: f64,
    pub unk_token_id: u32,
}

impl Bigru {
    /// The keys of a config.json that mean something for it.
    pub const KEYS: [&str; 7] =
        ["model_type", "vocab_size", "hidden_size", "num_hidden_layers", "hidden_dropout_prob", "bigru", "nomolab"];

    /// Returns roughly how many parameters it has.
    pub fn check(&self, config: &Config) -> Result<usize> {
        let (width, units) = (self.vector_width, config.hidden_size);
        ensure!(
            (1..=VECTOR_WIDTH).contains(&width),
            "its vector_width is {width}; it must be from 1 to {VECTOR_WIDTH}"
        );
        ensure!((self.unk_token_id as usize) < config.vocab_size, "its unk_token_id lies past its vocabulary");
        ensure!(matches!(config.head, Head::Topics(_)), "it is a BiGRU with no nomolab.topics");
        Ok(width * (config.vocab_size + 6 * units) + 18 * units * units * config.num_hidden_layers)
    }

    /// The deviation of a matrix's first weights. There are no norms, so each layer keeps its input's size.
    pub fn spread(entry: &NamedParam, layout: &Layout) -> f32 {
        if layout.lookup_only == Some(entry.param) { WORD_SPREAD } else { (entry.param.columns as f32).sqrt().recip() }
    }
}

impl Config {
    /// A BiGRU, as yet without its head.
    pub fn recurrent(bigru: Bigru, vocab_size: usize, num_hidden_layers: usize, hidden_size: usize) -> Self {
        Self {
            model_type: Family::Bigru,
            vocab_size,
            hidden_size,
            num_hidden_layers,
            bigru: Some(bigru),
            ..Self::default()
        }
    }
}

impl Model {
    /// Puts the vector that `of_id` gives in the place of each word's random one.
    pub fn set_word_vectors<'a>(&mut self, of_id: impl Fn(u32) -> Option<&'a [f32]>) -> Result<()> {
        let table = self.layout.lookup_only.context("the model has no table of word vectors")?;
        self.edit(table, |rows| {
            for (row, id) in rows.chunks_mut(table.columns).zip(0..) {
                if let Some(vector) = of_id(id) {
                    row.copy_from_slice(vector);
                }
            }
        })
    }
}
