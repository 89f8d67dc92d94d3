//! The shape of BERT, RoBERTa and XLM-R, as Transformers' config.json states it.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::model::Head;
use crate::model::shape::{Dimensions, Shape, WeightPart, check_encoder_sizes, check_sizes};
use crate::ops::NamedParam;
use crate::settings::{MAX_SEQUENCE, USUAL_SEQUENCE};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    Bert,
    Roberta,
    XlmRoberta,
}

impl Family {
    /// What the names of the encoder's weights start with.
    pub fn prefix(self) -> &'static str {
        if self == Self::Bert { "bert" } else { "roberta" }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BertConfig {
    pub model_type: Family,
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub intermediate_size: usize,
    pub max_position_embeddings: usize,
    pub type_vocab_size: usize,
    pub layer_norm_eps: f64,
    pub hidden_dropout_prob: f64,
    pub attention_probs_dropout_prob: f64,
    pub tie_word_embeddings: bool,
    pub pad_token_id: Option<u32>,
    pub bos_token_id: Option<u32>,
    pub eos_token_id: Option<u32>,
    pub hidden_act: String,
}

/// BERT's, which is what Transformers assumes for a field that is left out.
impl Default for BertConfig {
    fn default() -> Self {
        Self {
            model_type: Family::Bert,
            vocab_size: 30_522,
            hidden_size: 768,
            num_hidden_layers: 12,
            num_attention_heads: 12,
            intermediate_size: 3072,
            max_position_embeddings: 512,
            type_vocab_size: 2,
            layer_norm_eps: 1e-12,
            hidden_dropout_prob: 0.1,
            attention_probs_dropout_prob: 0.1,
            tie_word_embeddings: true,
            pad_token_id: None,
            bos_token_id: None,
            eos_token_id: None,
            hidden_act: "gelu".into(),
        }
    }
}

impl BertConfig {
    /// A RoBERTa as the thesis configures it (its figure 3.6), at any size.
    pub fn roberta(Dimensions { layers, width, heads, vocabulary, special, positions }: Dimensions) -> Self {
        Self {
            model_type: Family::Roberta,
            vocab_size: vocabulary,
            hidden_size: width,
            num_hidden_layers: layers,
            num_attention_heads: heads,
            intermediate_size: 4 * width,
            max_position_embeddings: special.pad as usize + 1 + positions.max(USUAL_SEQUENCE),
            type_vocab_size: 1,
            pad_token_id: Some(special.pad),
            bos_token_id: Some(special.start),
            eos_token_id: Some(special.end),
            ..Self::default()
        }
    }

    pub fn parse(json: &str) -> Result<Self> {
        let (config, fields): (Self, serde_json::Value) = (serde_json::from_str(json)?, serde_json::from_str(json)?);
        for (key, supported) in [("hidden_act", "gelu"), ("position_embedding_type", "absolute")] {
            if let Some(value) = fields[key].as_str().filter(|&value| value != supported) {
                bail!("its {key} is `{value}`; nomolab runs {supported}");
            }
        }
        ensure!(fields["is_decoder"] != true, "it is a decoder; nomolab runs encoders");
        Ok(config)
    }

    /// RoBERTa counts positions from just past its padding id.
    pub fn first_position(&self) -> u32 {
        if self.model_type == Family::Bert { 0 } else { self.pad_token_id.unwrap_or(1).saturating_add(1) }
    }
}

impl Shape for BertConfig {
    fn vocabulary(&self) -> usize {
        self.vocab_size
    }

    fn depth_and_width(&self) -> (usize, usize) {
        (self.num_hidden_layers, self.hidden_size)
    }

    fn positions(&self) -> usize {
        self.max_position_embeddings.saturating_sub(self.first_position() as usize).min(MAX_SEQUENCE)
    }

    fn transformers_class(&self) -> Option<&'static str> {
        Some(match self.model_type {
            Family::Bert => "Bert",
            Family::Roberta => "Roberta",
            Family::XlmRoberta => "XLMRoberta",
        })
    }

    fn check(&self, _: &Head) -> Result<usize> {
        check_sizes(&[
            ("max_position_embeddings", self.max_position_embeddings, 1 << 16),
            ("type_vocab_size", self.type_vocab_size, 256),
        ])?;
        check_encoder_sizes(self, self.num_attention_heads, self.intermediate_size)
    }

    fn canonical(&self, name: &str) -> String {
        let name = ["bert.", "roberta."].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        match name.rsplit_once('.') {
            Some((layer, "gamma")) => format!("{layer}.weight"),
            Some((layer, "beta")) => format!("{layer}.bias"),
            Some(("lm_head.decoder", "bias")) => "lm_head.bias".into(),
            Some(("cls.predictions.decoder", "bias")) => "cls.predictions.bias".into(),
            _ => name.into(),
        }
    }

    fn part(&self, name: &str) -> WeightPart {
        match name.strip_prefix(self.model_type.prefix()) {
            Some(rest) if rest.starts_with(".pooler") => WeightPart::OptionalBody,
            Some(_) => WeightPart::Body,
            None => WeightPart::Head,
        }
    }

    fn spread(&self, _: &NamedParam) -> f32 {
        0.02
    }
}
