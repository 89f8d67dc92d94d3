//! A BiGRU's part of config.json, and its first weights.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::data::limits::VECTOR_WIDTH;
use crate::model::shape::{Shape, WeightPart, check_sizes};
use crate::model::{Head, Model};
use crate::ops::NamedParam;
use crate::settings::{Attention, MAX_SEQUENCE, MAX_VOCABULARY};

pub(super) const WORDS: &str = "word_embeddings.weight";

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

/// It has no like in Transformers. Its `hidden_size` is the units of one direction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "model_type", rename = "bigru")]
pub struct BigruConfig {
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub num_hidden_layers: usize,
    #[serde(default)]
    pub hidden_dropout_prob: f64,
    pub bigru: Bigru,
}

impl Shape for BigruConfig {
    fn vocabulary(&self) -> usize {
        self.vocab_size
    }

    fn depth_and_width(&self) -> (usize, usize) {
        (self.num_hidden_layers, self.hidden_size)
    }

    fn positions(&self) -> usize {
        MAX_SEQUENCE
    }

    fn transformers_class(&self) -> Option<&'static str> {
        None
    }

    fn check(&self, head: &Head) -> Result<usize> {
        let &Self { vocab_size, hidden_size: units, num_hidden_layers: layers, bigru, .. } = self;
        let width = bigru.vector_width;
        check_sizes(&[("vocab_size", vocab_size, MAX_VOCABULARY), ("hidden_size", units, 8192)])?;
        check_sizes(&[("num_hidden_layers", layers, 128), ("vector_width", width, VECTOR_WIDTH)])?;
        ensure!((bigru.unk_token_id as usize) < vocab_size, "its unk_token_id lies past its vocabulary");
        ensure!(matches!(head, Head::Topics(_)), "it is a BiGRU with no nomolab.topics");
        Ok(width * (vocab_size + 6 * units) + 18 * units * units * layers)
    }

    fn canonical(&self, name: &str) -> String {
        name.into()
    }

    fn part(&self, name: &str) -> WeightPart {
        if name == WORDS || name.starts_with("gru.") { WeightPart::Body } else { WeightPart::Head }
    }

    /// There are no norms, so each layer keeps its input's size.
    fn spread(&self, matrix: &NamedParam) -> f32 {
        if matrix.name == WORDS { 0.1 } else { (matrix.param.columns as f32).sqrt().recip() }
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
