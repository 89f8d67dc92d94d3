//! ModernBERT: its layers, under Transformers' names.

mod config;
mod locality;

use super::Head;
use super::shape::Shape;
use super::transformer::{Encoder, HeadLayers, Layer, Neck, Positions, Transformer};
use crate::ops::{Activation, Layout, Linear, Norm, Param, Role};
pub use config::ModernBertConfig;

impl ModernBertConfig {
    pub(super) fn layers(&self, head: &Head, layout: &mut Layout) -> Transformer {
        let encoder = self.encoder(layout);
        let head = self.head(head, encoder.words, layout);
        Transformer::new(encoder, head, layout)
    }

    fn norm(&self, name: &str, layout: &mut Layout) -> Norm {
        layout.norm(name, self.hidden_size, self.norm_eps as f32, self.norm_bias)
    }

    fn encoder(&self, layout: &mut Layout) -> Encoder {
        let (width, inner) = (self.hidden_size, self.intermediate_size);
        let words = layout.add(config::WORDS.into(), Role::Matrix, self.vocab_size, width);
        let embedding_norm = self.norm("model.embeddings.norm", layout);
        let layers = layout.add_blocks(self.num_hidden_layers, |index, layout| {
            let name = |part: &str| format!("model.layers.{index}.{part}");
            // Transformers counts each norm to what comes after it.
            let next = match index + 1 {
                next if next < self.num_hidden_layers => format!("model.layers.{next}.attn_norm"),
                _ => "model.final_norm".into(),
            };
            Layer {
                qkv: layout.linear_with(&name("attn.Wqkv"), width, 3 * width, self.attention_bias),
                reach: self.reach(index),
                attention_output: layout.linear_with(&name("attn.Wo"), width, width, self.attention_bias),
                attention_norm: self.norm(&name("mlp_norm"), layout),
                up: layout.linear_with(&name("mlp.Wi"), width, 2 * inner, self.mlp_bias),
                down: layout.linear_with(&name("mlp.Wo"), inner, width, self.mlp_bias),
                output_norm: self.norm(&next, layout),
            }
        });
        Encoder {
            words,
            positions: Positions::Rotary { thetas: self.thetas() },
            embedding_norm,
            layers,
            heads: self.num_attention_heads,
            activation: Activation::Geglu,
            is_pre_norm: true,
        }
    }

    fn head(&self, head: &Head, words: Param, layout: &mut Layout) -> HeadLayers {
        let width = self.hidden_size;
        let neck = (!matches!(head, Head::Topics(topics) if !topics.is_flat())).then(|| Neck {
            dense: layout.linear_with("head.dense", width, width, self.classifier_bias),
            activation: Activation::Gelu,
            norm: Some(self.norm("head.norm", layout)),
        });
        let output = match head {
            Head::MaskedLm if self.tie_word_embeddings => {
                Linear { weight: words, bias: layout.bias("decoder", words.rows, self.decoder_bias) }
            }
            Head::MaskedLm => layout.linear_with("decoder", width, words.rows, self.decoder_bias),
            Head::Tags(tags) => layout.linear_with("classifier", width, tags.len(), true),
            Head::Topics(topics) => {
                let name = if topics.is_flat() { "classifier" } else { "hierarchy" };
                layout.linear_with(name, width, topics.labels.outputs(), true)
            }
        };
        HeadLayers::new(head, neck, output)
    }
}
