//! BERT, RoBERTa and XLM-R: their layers, under Transformers' names.

mod config;
mod locality;

use super::Head;
use super::transformer::{Encoder, HeadLayers, Layer, Neck, Positions, Transformer};
use crate::ops::{Activation, Embeddings, Layout, Linear, Param, Role};
pub use config::BertConfig;
use config::Family;

impl BertConfig {
    pub(super) fn layers(&self, head: &Head, layout: &mut Layout) -> Transformer {
        let encoder = self.encoder(layout);
        let head = self.head(head, encoder.words, layout);
        Transformer::new(encoder, head, layout)
    }

    fn encoder(&self, layout: &mut Layout) -> Encoder {
        let (width, inner, epsilon) = (self.hidden_size, self.intermediate_size, self.layer_norm_eps as f32);
        let prefix = self.model_type.prefix();
        let mut table =
            |name, rows| layout.add(format!("{prefix}.embeddings.{name}.weight"), Role::Matrix, rows, width);
        let tables = Embeddings {
            words: table("word_embeddings", self.vocab_size),
            positions: table("position_embeddings", self.max_position_embeddings),
            types: table("token_type_embeddings", self.type_vocab_size),
        };
        let embedding_norm = layout.norm(&format!("{prefix}.embeddings.LayerNorm"), width, epsilon, true);
        let layers = layout.add_blocks(self.num_hidden_layers, |index, layout| {
            let name = |part: &str| format!("{prefix}.encoder.layer.{index}.{part}");
            let qkv = ["attention.self.query", "attention.self.key", "attention.self.value"].map(name);
            Layer {
                qkv: layout.linear(&qkv, width, width),
                reach: None,
                attention_output: layout.linear(&[name("attention.output.dense")], width, width),
                attention_norm: layout.norm(&name("attention.output.LayerNorm"), width, epsilon, true),
                up: layout.linear(&[name("intermediate.dense")], width, inner),
                down: layout.linear(&[name("output.dense")], inner, width),
                output_norm: layout.norm(&name("output.LayerNorm"), width, epsilon, true),
            }
        });
        Encoder {
            words: tables.words,
            positions: Positions::Learned { tables, first: self.first_position() },
            embedding_norm,
            layers,
            heads: self.num_attention_heads,
            activation: Activation::Gelu,
            is_pre_norm: false,
        }
    }

    fn head(&self, head: &Head, words: Param, layout: &mut Layout) -> HeadLayers {
        let (width, is_bert) = (self.hidden_size, self.model_type == Family::Bert);
        let linear = |layout: &mut Layout, name: &str, outputs| layout.linear_with(name, width, outputs, true);
        let (neck, output) = match head {
            Head::MaskedLm => {
                let (head, dense, norm) = match is_bert {
                    true => ("cls.predictions", "transform.dense", "transform.LayerNorm"),
                    false => ("lm_head", "dense", "layer_norm"),
                };
                let dense = linear(layout, &format!("{head}.{dense}"), width);
                let norm = Some(layout.norm(&format!("{head}.{norm}"), width, self.layer_norm_eps as f32, true));
                let output = if self.tie_word_embeddings {
                    Linear { weight: words, bias: layout.bias(head, words.rows, true) }
                } else {
                    linear(layout, &format!("{head}.decoder"), words.rows)
                };
                (Some(Neck { dense, activation: Activation::Gelu, norm }), output)
            }
            Head::Tags(tags) => (None, linear(layout, "classifier", tags.len())),
            Head::Topics(topics) if topics.is_flat() => {
                let (dense, output) = match is_bert {
                    true => ("bert.pooler.dense", "classifier"),
                    false => ("classifier.dense", "classifier.out_proj"),
                };
                let neck = Neck { dense: linear(layout, dense, width), activation: Activation::Tanh, norm: None };
                (Some(neck), linear(layout, output, topics.labels.paths().len()))
            }
            Head::Topics(topics) => (None, linear(layout, "hierarchy", topics.labels.outputs())),
        };
        HeadLayers::new(head, neck, output)
    }
}
