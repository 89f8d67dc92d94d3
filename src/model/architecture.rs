//! The kinds of network. Each has a folder with its config, its weights' names and its passes, and is chosen here.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::Head;
use super::bert::{BertConfig, Transformer};
use super::bigru::{BigruConfig, Recurrent};
use super::network::{Network, Placed};
use super::shape::Shape;
use crate::ops::{Device, GruOps, Layout, OnDevice};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Architecture {
    Bert(BertConfig),
    Bigru(BigruConfig),
}

/// A model's layers, as places in its flat buffers.
pub(super) enum Layers {
    Bert(Transformer),
    Bigru(Recurrent),
}

impl Architecture {
    /// Reads a config.json, which is tagged by its `model_type`.
    pub(super) fn parse(model_type: &str, json: &str, head: &Head) -> Result<Self> {
        const MOST_PARAMETERS: usize = 1 << 32;
        let architecture = match model_type {
            "bert" | "roberta" | "xlm-roberta" => Self::Bert(BertConfig::parse(json)?),
            "bigru" => Self::Bigru(serde_json::from_str(json)?),
            other => bail!("its model_type is `{other}`; nomolab runs bert, roberta, xlm-roberta, bigru"),
        };
        let parameters = architecture.shape().check(head)?;
        ensure!(parameters <= MOST_PARAMETERS, "it has {parameters} parameters; the limit is {MOST_PARAMETERS}");
        Ok(architecture)
    }

    pub fn shape(&self) -> &dyn Shape {
        match self {
            Self::Bert(config) => config,
            Self::Bigru(config) => config,
        }
    }

    pub(super) fn set_dropout(&mut self, rate: f64) {
        match self {
            Self::Bert(config) => (config.hidden_dropout_prob, config.attention_probs_dropout_prob) = (rate, rate),
            Self::Bigru(config) => config.hidden_dropout_prob = rate,
        }
    }

    pub(super) fn layers(&self, head: &Head, layout: &mut Layout) -> Layers {
        match self {
            Self::Bert(config) => Layers::Bert(Transformer::new(config, head, layout)),
            Self::Bigru(config) => Layers::Bigru(Recurrent::new(config, head, layout)),
        }
    }
}

impl OnDevice for Layers {
    type Output = Box<dyn Network>;

    fn run<D: Device + GruOps + 'static>(self, device: D) -> Result<Self::Output> {
        Ok(match self {
            Self::Bert(parts) => Box::new(Placed { parts, device }),
            Self::Bigru(parts) => Box::new(Placed { parts, device }),
        })
    }
}
