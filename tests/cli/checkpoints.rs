//! Weights as published checkpoints spell them.

use safetensors::SafeTensors;
use safetensors::tensor::TensorView;

use crate::lab::{Lab, TINY};

const WEIGHTS: &str = "sessions/a/model/model.safetensors";
const FILL: &str = "fill 'Ο <mask> ισχύει' --model sessions/a/model";

/// Stores `original` again as the run's weights, each under the name that `rename` gives it, if any.
fn respell(lab: &Lab, original: &[u8], rename: impl Fn(&str) -> Option<String>) {
    let tensors = SafeTensors::deserialize(original).unwrap();
    let renamed: Vec<(String, TensorView)> =
        tensors.iter().filter_map(|(name, view)| Some((rename(name)?, view))).collect();
    lab.write(WEIGHTS, safetensors::serialize(renamed, None).unwrap());
}

#[test]
fn other_spellings_load_and_a_missing_or_misshapen_weight_is_named() {
    let lab = Lab::new();
    lab.json(&format!("{TINY} --architecture roberta --steps 20 --name a"));
    let (original, expected) = (lab.read(WEIGHTS), lab.json(FILL));

    respell(&lab, &original, |name| {
        let name = name.trim_start_matches("roberta.").replace("lm_head.bias", "lm_head.decoder.bias");
        Some(name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta"))
    });
    assert_eq!(lab.json(FILL), expected);

    let lost = "roberta.encoder.layer.1.output.dense.weight";
    respell(&lab, &original, |name| (name != lost).then(|| name.into()));
    lab.refuses(FILL, 1, &format!("{lost} is missing"));
    lab.refuses("train ner ner --model a --steps 1", 1, &format!("{lost} is missing"));

    let other = "roberta.encoder.layer.1.intermediate.dense.weight";
    respell(&lab, &original, |name| Some(if name == lost { other.into() } else { name.replace(other, lost) }));
    lab.refuses(FILL, 1, &format!("{other} has shape [64, 256]"));

    // An encoder without a head can't predict, and can be fine-tuned.
    respell(&lab, &original, |name| name.starts_with("roberta.").then(|| name.into()));
    lab.refuses(FILL, 1, "no head");
    assert_eq!(lab.json("train ner ner --model a --steps 1")["status"], "finished");
}

#[test]
fn a_modernbert_loads_with_its_tied_weights_under_either_name_and_says_what_it_cannot_run() {
    let (lab, file) = (Lab::new(), "sessions/a/model/config.json");
    lab.json(&format!("{TINY} --steps 20 --name a"));
    let (original, expected, config) = (lab.read(WEIGHTS), lab.json(FILL), String::from_utf8(lab.read(file)).unwrap());
    respell(&lab, &original, |name| Some(name.replace("model.embeddings.tok_embeddings", "decoder")));
    // As mmBERT's config has it.
    lab.write(file, config.replacen('{', "{\"position_embedding_type\": \"sans_pos\", \"mask_token_id\": 4,", 1));
    assert_eq!(lab.json(FILL), expected);
    for (field, message) in [
        ("\"hidden_activation\": \"silu\"", "its hidden_activation is `silu`"),
        ("\"rope_parameters\": {\"full_attention\": {\"rope_type\": \"yarn\"}}", "scaled"),
        ("\"layer_types\": [\"full_attention\"]", "it has 2 layers, and 1 layer_types"),
    ] {
        lab.write(file, config.replacen('{', &format!("{{{field},"), 1));
        lab.refuses(FILL, 1, message);
    }
}
