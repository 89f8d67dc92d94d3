//! Every tuned operation, forward and backward, against the reference, on random shapes.

use crate::model::{Architecture, BertConfig, Config, Dimensions, Head, Model};
use crate::ops::cpu::Isa;
use crate::ops::random::Key;
use crate::ops::{AdamW, Batch, Buffer, Muon, Purpose, Role};
use crate::settings::Precision;
use proptest::prelude::*;

use super::{assert_close, assert_gradients_reach_all, is_key_bias, read};

const STEP: AdamW = AdamW {
    step: 1,
    learning_rate: 1e-2,
    beta1: 0.9,
    beta2: 0.98,
    epsilon: 1e-4,
    weight_decay: 0.1,
    clip: 0.5,
    muon: None,
};

fn config(heads: usize, depth: usize, inner: usize, vocabulary: usize, tags: Option<usize>) -> Config {
    let shape = BertConfig {
        hidden_size: heads * depth,
        num_attention_heads: heads,
        intermediate_size: inner,
        ..BertConfig::roberta(Dimensions::new(2, 64, vocabulary))
    };
    Config::new(Architecture::Bert(shape), tags.map_or(Head::MaskedLm, |count| Head::Tags(vec![String::new(); count])))
}

/// The same shape as a ModernBERT of three layers, whose middle one is local.
fn modern(config: Config, local_attention: usize, has_biases: bool) -> Config {
    let Architecture::Bert(shape) = config.architecture else { panic!("it is no BERT") };
    let json = serde_json::json!({
        "model_type": "modernbert", "vocab_size": shape.vocab_size, "hidden_size": shape.hidden_size,
        "num_hidden_layers": 3, "num_attention_heads": shape.num_attention_heads,
        "intermediate_size": shape.intermediate_size, "global_attn_every_n_layers": 2, "local_attention": local_attention,
        "norm_bias": has_biases, "mlp_bias": has_biases, "attention_bias": has_biases, "decoder_bias": has_biases,
        "classifier_bias": has_biases, "tie_word_embeddings": !has_biases,
    });
    Config::new(Config::parse(&json.to_string()).unwrap().architecture, config.head)
}

fn randomized(model: anyhow::Result<Model>) -> Model {
    let mut model = model.unwrap();
    for entry in model.layout.entries() {
        let (key, param) = (Key::default().with(entry.param.offset as u64), entry.param);
        let spread = if entry.role == Role::Matrix { 0.8 / (param.columns as f32).sqrt() } else { 0.2 };
        let value = |index| f32::from(entry.role == Role::Gain) + spread * key.with(index).normals()[0];
        let values: Vec<_> = (0..param.size() as u64).map(value).collect();
        model.network.store_mut().write(Buffer::Weights, param, &values).unwrap();
    }
    model
}

/// Sequences `first..`, of these lengths, with a target at every `stride`th token.
fn batch(config: &Config, first: u64, lengths: &[usize], stride: usize) -> Batch {
    let classes = if let Head::Tags(tags) = &config.head { tags.len() } else { config.shape().vocabulary() };
    let mut batch = Batch::default();
    for (&length, sequence) in lengths.iter().zip(first..) {
        let key = Key::default().with(sequence);
        let ids: Vec<_> = (0..length).map(|at| key.with(at as u64).below(config.shape().vocabulary()) as u32).collect();
        let targets = (0..length).step_by(stride).map(|at| (at, key.with(at as u64).with(1).below(classes) as u32));
        batch.push(&ids, key, targets);
    }
    batch
}

fn all(model: &Model, buffer: Buffer) -> Vec<(String, Vec<f32>)> {
    let entries = model.layout.entries().iter().filter(|entry| !is_key_bias(entry));
    entries.map(|entry| (entry.name.clone(), read(model, buffer, entry))).collect()
}

/// Named results of inference, a backward pass and an update.
fn exercise(mut model: Model, batch: &Batch, dropout: f32, step: &AdamW) -> Vec<(String, Vec<f32>)> {
    let mut results = vec![
        ("hidden".into(), model.network.encode(batch).unwrap()),
        ("logits".into(), model.network.logits(batch).unwrap()),
        ("losses".into(), model.network.score_targets(batch).unwrap().iter().map(|target| target.loss).collect()),
    ];
    model.network.accumulate(batch, dropout, 0.3).unwrap();
    results.extend(all(&model, Buffer::Gradients));
    let outcome = model.network.store_mut().update(step).unwrap();
    results.push(("outcome".into(), vec![outcome.loss as f32, outcome.gradient_norm as f32]));
    results.extend(
        [Buffer::Weights, Buffer::FirstMoment, Buffer::Gradients].into_iter().flat_map(|buffer| all(&model, buffer)),
    );
    results
}

fn compare(config: &Config, lengths: &[usize], stride: usize, dropout: f32) {
    let batch = batch(config, 0, lengths, stride);
    let expected = exercise(randomized(Model::reference(config.clone())), &batch, dropout, &STEP);
    for isa in Isa::available() {
        // bf16 keeps eight bits, and the rounding of many layers adds up.
        let tolerance = if isa.precision() == Precision::F32 { 1e-4 } else { 0.08 };
        let found = exercise(randomized(Model::on_cpu(config.clone(), isa, Purpose::Training)), &batch, dropout, &STEP);
        for ((name, found), (_, expected)) in found.iter().zip(&expected) {
            assert_close(&format!("{isa:?}: {name}"), found, expected, tolerance);
        }

        // The second answer comes from weights that were packed for good.
        let mut frozen = randomized(Model::on_cpu(config.clone(), isa, Purpose::Inference));
        for _ in 0..2 {
            assert_eq!(frozen.network.logits(&batch).unwrap(), found[1].1, "{isa:?}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: proptest::test_runner::RngSeed::Fixed(2),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn tuned_operations_agree_with_the_reference(
        (heads, half_depth, inner, vocabulary) in (1..4usize, 6..40usize, 9..200usize, 20..300usize),
        tags in prop::option::of(3..20usize),
        lengths in prop::collection::vec(1..130usize, 1..4),
        stride in 1..5usize,
        dropout in prop_oneof![Just(0.0), Just(0.1)],
        window_and_biases in prop::option::of((2..150usize, any::<bool>())),
    ) {
        let lengths = [lengths, vec![17]].concat();
        let mut config = config(heads, 2 * half_depth, inner, vocabulary, tags);
        if let Some((window, has_biases)) = window_and_biases {
            config = modern(config, window, has_biases);
        }
        compare(&config, &lengths, stride, dropout);
    }
}

#[test]
fn eight_bits_stay_close_and_every_kernel_of_them_gives_the_same() {
    // Widths of one block and of several, with and without a ragged end.
    for (heads, depth, inner, window) in [(2, 32, 70, None), (5, 64, 1030, None), (3, 30, 513, Some(20))] {
        let mut config = config(heads, depth, inner, 300, Some(5));
        config = window.map_or(config.clone(), |window| modern(config, window, false));
        let batch = batch(&config, 0, &[1, 70, 17], 1);
        let hidden = |model| randomized(model).network.encode(&batch).unwrap();
        let expected = hidden(Model::reference(config.clone()));
        let mut in_f32 = Vec::new();
        for isa in Isa::available() {
            let found = hidden(Model::on_cpu(config.clone(), isa.in_int8(), Purpose::Inference));
            assert_close(&format!("{isa:?}"), &found, &expected, 0.08);
            assert_ne!(found, hidden(Model::on_cpu(config.clone(), isa, Purpose::Inference)));
            in_f32.extend((isa.precision() == Precision::F32).then_some(found));
        }
        // Rounding in attention moves the odd value to the next step of eight bits.
        in_f32.iter().for_each(|found| assert_close("another kernel", found, &in_f32[0], 0.02));
    }
    assert!(Model::on_cpu(config(2, 32, 70, 300, None), Isa::available()[0].in_int8(), Purpose::Training).is_err());
}

#[test]
fn the_reference_gives_every_parameter_a_gradient() {
    let berts = [None, Some(5)].map(|tags| config(2, 8, 24, 30, tags));
    for config in berts.into_iter().flat_map(|bert| [modern(bert.clone(), 4, true), bert]) {
        let mut model = randomized(Model::reference(config.clone()));
        model.network.accumulate(&batch(&config, 0, &[9, 4], 2), 0.1, 1.0).unwrap();
        assert_gradients_reach_all(&model, is_key_bias);
    }
}

#[test]
fn products_that_are_cut_along_their_depth_agree() {
    compare(&config(1, 16, 3301, 100, Some(3)), &[512; 7], 1, 0.1);
}

#[test]
fn attention_over_several_stretches_of_keys_agrees() {
    // With the wider window, a stretch can hold no key that some query sees.
    for window in [128, 1000] {
        compare(&modern(config(2, 16, 24, 50, Some(3)), window, false), &[1301, 513], 3, 0.1);
    }
}

#[test]
fn logits_that_come_in_portions_agree() {
    compare(&config(1, 16, 16, 120_001, None), &[150], 1, 0.0);
}

#[test]
fn ranks_count_the_classes_that_score_higher() {
    let config = config(2, 16, 32, 500, None);
    let tuned = Isa::available().into_iter().map(|isa| Model::on_cpu(config.clone(), isa, Purpose::Inference));
    let batch = batch(&config, 0, &[40], 1);
    for model in tuned.chain([Model::reference(config.clone())]) {
        let mut model = randomized(model);
        let logits = model.network.logits(&batch).unwrap();
        let higher =
            |(row, &target): (&[f32], &u32)| row.iter().filter(|&&other| other > row[target as usize]).count() as u32;
        let ranks = model.network.score_targets(&batch).unwrap().into_iter().map(|target| target.rank);
        assert!(ranks.eq(logits.chunks(500).zip(batch.targets()).map(higher)));
    }
}

#[test]
fn splitting_a_batch_leaves_its_gradient_alone_even_with_dropout() {
    let (config, isa) = (config(2, 32, 256, 300, None), Isa::choose(Precision::F32).unwrap());
    let gradients = |batches: &[Batch]| {
        let mut model = randomized(Model::on_cpu(config.clone(), isa, Purpose::Training));
        batches.iter().for_each(|batch| model.network.accumulate(batch, 0.1, 0.05).unwrap());
        all(&model, Buffer::Gradients)
    };
    let whole = gradients(&[batch(&config, 0, &[11, 101], 6)]);
    let split = gradients(&[batch(&config, 0, &[11], 6), batch(&config, 1, &[101], 6)]);
    for ((name, whole), (_, split)) in whole.iter().zip(&split) {
        assert_close(name, split, whole, 1e-5);
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let (bert, isa) = (config(2, 64, 700, 900, None), Isa::choose(Precision::Auto).unwrap());
    let muon = Some(Muon { learning_rate: 1e-2, momentum: 0.95 });
    for (config, step) in [(modern(bert.clone(), 64, false), AdamW { muon, ..STEP }), (bert, STEP)] {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let model = || randomized(Model::on_cpu(config.clone(), isa, Purpose::Training));
            pool.install(|| exercise(model(), &batch(&config, 0, &[200, 31, 77], 3), 0.1, &step))
        };
        let alone = on(1);
        assert!(on(3) == alone && on(16) == alone);
    }
}
