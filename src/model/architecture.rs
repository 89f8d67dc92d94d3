//! The kinds of network. Each has a folder with its config, its weights' names and its passes, and is chosen here.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::bert::BertConfig;
use super::bigru::{BigruConfig, Recurrent};
use super::modernbert::ModernBertConfig;
use super::network::{Network, Placed};
use super::shape::{Dimensions, Shape};
use super::transformer::Transformer;
use super::{Head, Model};
use crate::ops::{Device, GruOps, Layout, OnDevice};
use crate::settings::EncoderKind;
use crate::text::Tokenizer;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Architecture {
    Bert(BertConfig),
    ModernBert(ModernBertConfig),
    Bigru(BigruConfig),
}

/// A model's layers, as places in its flat buffers.
pub(super) enum Layers {
    Transformer(Transformer),
    Bigru(Recurrent),
}

impl Architecture {
    pub fn encoder(kind: EncoderKind, dimensions: Dimensions) -> Result<Self> {
        match kind {
            EncoderKind::Roberta => Self::Bert(BertConfig::roberta(dimensions)),
            EncoderKind::Modernbert => Self::ModernBert(ModernBertConfig::new(dimensions)),
        }
        .checked(&Head::MaskedLm)
    }

    /// Reads a config.json, which is tagged by its `model_type`.
    pub(super) fn parse(model_type: &str, json: &str, head: &Head) -> Result<Self> {
        match model_type {
            "bert" | "roberta" | "xlm-roberta" => Self::Bert(BertConfig::parse(json)?),
            "modernbert" => Self::ModernBert(ModernBertConfig::parse(json)?),
            "bigru" => Self::Bigru(serde_json::from_str(json)?),
            other => bail!("its model_type is `{other}`; nomolab runs bert, roberta, xlm-roberta, modernbert, bigru"),
        }
        .checked(head)
    }

    fn checked(self, head: &Head) -> Result<Self> {
        const MOST_PARAMETERS: usize = 1 << 32;
        let parameters = self.shape().check(head)?;
        ensure!(parameters <= MOST_PARAMETERS, "it has {parameters} parameters; the limit is {MOST_PARAMETERS}");
        Ok(self)
    }

    /// The encoder whose defaults suit it.
    pub fn kind(&self) -> EncoderKind {
        match self {
            Self::Bert(_) | Self::Bigru(_) => EncoderKind::Roberta,
            Self::ModernBert(_) => EncoderKind::Modernbert,
        }
    }

    pub fn shape(&self) -> &dyn Shape {
        match self {
            Self::Bert(config) => config,
            Self::ModernBert(config) => config,
            Self::Bigru(config) => config,
        }
    }

    /// The same encoder for the tokens of another tokenizer.
    pub fn with_vocabulary(mut self, tokenizer: &Tokenizer) -> Result<Self> {
        let (size, special) = (tokenizer.vocab_size(), tokenizer.special());
        let [pad, start, end] = [special.pad, special.start, special.end].map(Some);
        match &mut self {
            Self::Bert(config) => {
                let first = config.first_position();
                (config.vocab_size, config.pad_token_id, config.bos_token_id, config.eos_token_id) =
                    (size, pad, start, end);
                ensure!(
                    config.first_position() == first,
                    "a RoBERTa counts positions from the id of its padding token, so that must stay {}; \
                     this tokenizer's is {}",
                    first - 1,
                    special.pad
                );
            }
            Self::ModernBert(config) => {
                (config.vocab_size, config.pad_token_id, config.bos_token_id, config.eos_token_id) =
                    (size, pad, start, end);
                (config.cls_token_id, config.sep_token_id) = (start, end);
            }
            Self::Bigru(_) => bail!("a BiGRU keeps its own words"),
        }
        self.checked(&Head::MaskedLm)
    }

    pub(super) fn set_dropout(&mut self, rate: f64) {
        match self {
            Self::Bert(config) => (config.hidden_dropout_prob, config.attention_probs_dropout_prob) = (rate, rate),
            Self::ModernBert(config) => {
                [config.embedding_dropout, config.attention_dropout, config.mlp_dropout, config.classifier_dropout] =
                    [rate; 4]
            }
            Self::Bigru(config) => config.hidden_dropout_prob = rate,
        }
    }

    pub(super) fn layers(&self, head: &Head, layout: &mut Layout) -> Layers {
        match self {
            Self::Bert(config) => Layers::Transformer(config.layers(head, layout)),
            Self::ModernBert(config) => Layers::Transformer(config.layers(head, layout)),
            Self::Bigru(config) => Layers::Bigru(Recurrent::new(config, head, layout)),
        }
    }
}

impl Model {
    /// Reshapes the weights that [`Model::initialize`] drew, so that some heads start out reading their neighbours.
    pub fn start_local(&mut self) -> Result<()> {
        match self.config.architecture.clone() {
            Architecture::Bert(config) => config.start_local(self),
            Architecture::ModernBert(config) => config.start_local(self),
            Architecture::Bigru(_) => Ok(()),
        }
    }
}

impl OnDevice for Layers {
    type Output = Box<dyn Network>;

    fn run<D: Device + GruOps + 'static>(self, device: D) -> Result<Self::Output> {
        Ok(match self {
            Self::Transformer(parts) => Box::new(Placed { parts, device }),
            Self::Bigru(parts) => Box::new(Placed { parts, device }),
        })
    }
}
