//! The shape of ModernBERT and mmBERT, as Transformers' config.json states it.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::Head;
use crate::model::shape::{Dimensions, Shape, WeightPart, check_encoder_sizes, check_sizes};
use crate::ops::NamedParam;
use crate::settings::MAX_SEQUENCE;

pub(super) const WORDS: &str = "model.embeddings.tok_embeddings.weight";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LayerType {
    FullAttention,
    SlidingAttention,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClassifierPooling {
    Cls,
    Mean,
}

/// It is written with the fields of Transformers 4, which 5 reads too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModernBertConfig {
    model_type: String,
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub intermediate_size: usize,
    pub max_position_embeddings: usize,
    pub global_attn_every_n_layers: usize,
    /// Overrides `global_attn_every_n_layers`.
    pub layer_types: Option<Vec<LayerType>>,
    /// The tokens around a query that a local layer sees, half on each side.
    pub local_attention: usize,
    pub global_rope_theta: f64,
    /// None for the global one.
    pub local_rope_theta: Option<f64>,
    pub norm_eps: f64,
    pub norm_bias: bool,
    pub attention_bias: bool,
    pub mlp_bias: bool,
    pub classifier_bias: bool,
    pub decoder_bias: bool,
    pub tie_word_embeddings: bool,
    pub classifier_pooling: ClassifierPooling,
    pub embedding_dropout: f64,
    pub attention_dropout: f64,
    pub mlp_dropout: f64,
    pub classifier_dropout: f64,
    pub pad_token_id: Option<u32>,
    pub bos_token_id: Option<u32>,
    pub eos_token_id: Option<u32>,
    pub cls_token_id: Option<u32>,
    pub sep_token_id: Option<u32>,
}

/// What Transformers assumes for a field that is left out.
impl Default for ModernBertConfig {
    fn default() -> Self {
        Self {
            model_type: "modernbert".into(),
            vocab_size: 50_368,
            hidden_size: 768,
            num_hidden_layers: 22,
            num_attention_heads: 12,
            intermediate_size: 1152,
            max_position_embeddings: MAX_SEQUENCE,
            global_attn_every_n_layers: 3,
            layer_types: None,
            local_attention: 128,
            global_rope_theta: 160_000.0,
            local_rope_theta: Some(10_000.0),
            norm_eps: 1e-5,
            norm_bias: false,
            attention_bias: false,
            mlp_bias: false,
            classifier_bias: false,
            decoder_bias: true,
            tie_word_embeddings: true,
            classifier_pooling: ClassifierPooling::Cls,
            embedding_dropout: 0.0,
            attention_dropout: 0.0,
            mlp_dropout: 0.0,
            classifier_dropout: 0.0,
            pad_token_id: None,
            bos_token_id: None,
            eos_token_id: None,
            cls_token_id: None,
            sep_token_id: None,
        }
    }
}

impl ModernBertConfig {
    /// From a width of 512 on it attends as the published models do.
    pub fn new(Dimensions { layers, width, heads, vocabulary, special, positions }: Dimensions) -> Self {
        let mut config = Self::default();
        // A small model learns faster with a narrow window, and with angles that suit it.
        if width < 512 {
            (config.local_attention, config.local_rope_theta) = (16, Some(100.0));
            config.global_rope_theta = if positions <= 1024 { 10_000.0 } else { config.global_rope_theta };
        }
        Self {
            vocab_size: vocabulary,
            hidden_size: width,
            num_hidden_layers: layers,
            num_attention_heads: heads,
            // The proportion of ModernBERT-large, in whole vectors; base has its own.
            intermediate_size: if width == config.hidden_size {
                config.intermediate_size
            } else {
                width * 41 / 16 / 64 * 64
            },
            classifier_pooling: ClassifierPooling::Mean,
            pad_token_id: Some(special.pad),
            bos_token_id: Some(special.start),
            eos_token_id: Some(special.end),
            cls_token_id: Some(special.start),
            sep_token_id: Some(special.end),
            ..config
        }
    }

    pub fn parse(json: &str) -> Result<Self> {
        let (mut config, fields): (Self, Value) = (serde_json::from_str(json)?, serde_json::from_str(json)?);
        for key in ["hidden_activation", "classifier_activation"] {
            if let Some(value) = fields[key].as_str().filter(|&value| value != "gelu") {
                bail!("its {key} is `{value}`; nomolab runs gelu");
            }
        }
        let [global, local] = ["full_attention", "sliding_attention"].map(|kind| &fields["rope_parameters"][kind]);
        let is_plain =
            |rope: &Value| [&rope["rope_type"], &rope["type"]].iter().all(|it| it.is_null() || *it == "default");
        ensure!(
            [global, local, &fields["rope_scaling"]].into_iter().all(is_plain),
            "its rotary positions are scaled; nomolab runs plain ones"
        );
        ensure!(fields["is_causal"] != true, "it is a decoder; nomolab runs encoders");
        config.global_rope_theta = global["rope_theta"].as_f64().unwrap_or(config.global_rope_theta);
        config.local_rope_theta = local["rope_theta"].as_f64().or(config.local_rope_theta);
        Ok(config)
    }

    /// For global layers, and for local ones.
    pub(super) fn thetas(&self) -> [f32; 2] {
        [self.global_rope_theta, self.local_rope_theta.unwrap_or(self.global_rope_theta)].map(|theta| theta as f32)
    }
}

impl Shape for ModernBertConfig {
    fn vocabulary(&self) -> usize {
        self.vocab_size
    }

    fn depth_and_width(&self) -> (usize, usize) {
        (self.num_hidden_layers, self.hidden_size)
    }

    fn positions(&self) -> usize {
        self.max_position_embeddings.min(MAX_SEQUENCE)
    }

    fn transformers_class(&self) -> Option<&'static str> {
        Some("ModernBert")
    }

    fn check(&self, _: &Head) -> Result<usize> {
        let (every, layers) = (self.global_attn_every_n_layers, self.num_hidden_layers);
        check_sizes(&[
            ("global_attn_every_n_layers", every, 1 << 16),
            ("local_attention", self.local_attention, 1 << 16),
        ])?;
        let types = self.layer_types.as_ref().map_or(layers, Vec::len);
        ensure!(types == layers, "it has {layers} layers, and {types} layer_types");
        ensure!(
            self.thetas().iter().all(|theta| (1.0..=1e12).contains(theta)),
            "its rope_theta must be from 1 to 1e12"
        );
        let without_gates = check_encoder_sizes(self, self.num_attention_heads, self.intermediate_size)?;
        Ok(without_gates + layers * self.hidden_size * self.intermediate_size)
    }

    /// A checkpoint may keep tied weights under either name.
    fn canonical(&self, name: &str) -> String {
        let name = if self.tie_word_embeddings && name == "decoder.weight" { WORDS } else { name };
        name.strip_prefix("model.").unwrap_or(name).into()
    }

    fn part(&self, name: &str) -> WeightPart {
        match name.split('.').next() {
            Some("model") => WeightPart::Body,
            Some("head") => WeightPart::OptionalBody,
            _ => WeightPart::Head,
        }
    }

    /// What writes to the residual starts smaller in a deeper model, so that the sum of all layers keeps its size.
    fn spread(&self, matrix: &NamedParam) -> f32 {
        let gain = match &matrix.name {
            name if name == WORDS => 0.96,
            name if name.ends_with("Wo.weight") => 0.96 / (2.0 * self.num_hidden_layers as f32).sqrt(),
            _ => 0.64,
        };
        gain / (self.hidden_size as f32).sqrt()
    }

    fn reach(&self, layer: usize) -> Option<usize> {
        let is_local = match &self.layer_types {
            Some(types) => types[layer] == LayerType::SlidingAttention,
            None => !layer.is_multiple_of(self.global_attn_every_n_layers),
        };
        is_local.then_some(self.local_attention / 2)
    }

    fn pools_every_token(&self) -> bool {
        self.classifier_pooling == ClassifierPooling::Mean
    }
}
