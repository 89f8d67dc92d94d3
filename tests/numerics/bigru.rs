//! The BiGRUs: against the values that tests/reference/bigru_fixtures.py took from PyTorch, and against the reference.

use std::path::{Path, PathBuf};

use crate::data::tensors::TensorFile;
use crate::model::{Architecture, BigruConfig, Config, Model, Stored};
use crate::ops::cpu::Isa;
use crate::ops::random::Key;
use crate::ops::{AdamW, Batch, Buffer, NamedParam, Purpose};
use crate::settings::Precision;
use proptest::prelude::*;

use super::{assert_close, assert_gradients_reach_all, norm, read};

const FIXTURES: [&str; 5] =
    ["max", "self_attention-sum", "self_attention-divided", "label_wise-sum", "label_wise-divided"];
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

/// Its windows, and its label at each level.
type Document = (Vec<Vec<u32>>, Vec<u32>);

fn folder(fixture: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/bigru").join(fixture)
}

/// Dropout follows from the words, so a document has the same in any batch.
fn batch(documents: &[Document]) -> Batch {
    let mut batch = Batch::default();
    for (windows, labels) in documents {
        windows.iter().for_each(|ids| batch.push_window(ids, Key::of(ids.iter().copied()), [ids.len() / 2]));
        batch.end_document(labels);
    }
    batch
}

/// A softmax ignores it, so its gradient is zero.
fn is_score_bias(entry: &NamedParam) -> bool {
    entry.name.starts_with("attention") && entry.name.ends_with("bias")
}

#[test]
fn outputs_and_gradients_are_pytorchs() {
    for fixture in FIXTURES {
        let expected = TensorFile::open(&folder(fixture).join("expected.safetensors")).unwrap();
        let documents = std::fs::read(folder(fixture).join("batch.json")).unwrap();
        let batch = batch(&serde_json::from_slice::<Vec<Document>>(&documents).unwrap());
        let stored = Stored::Folder(folder(fixture));
        let isas = Isa::available().into_iter().filter(|isa| isa.precision() == Precision::F32);
        let tuned = isas.map(|isa| Model::on_cpu(stored.config().unwrap(), isa, Purpose::Training));
        for model in tuned.chain([Model::reference(stored.config().unwrap())]) {
            let mut model = model.unwrap();
            model.load(&stored.weights().unwrap()).unwrap();
            assert_eq!(model.layout.entries().len(), stored.weights().unwrap().names().count());
            let device = model.network.store().description();
            let check = |name: &str, found: &[f32]| {
                assert_close(&format!("{fixture}, {device}: {name}"), found, &expected.read_f32(name).unwrap(), 1e-4);
            };
            check("states", &model.network.encode(&batch).unwrap());
            check("logits", &model.network.logits(&batch).unwrap());
            model.network.accumulate(&batch, 0.0, 1.0 / batch.targets().len() as f32).unwrap();
            for entry in model.layout.entries() {
                let found = read(&model, Buffer::Gradients, entry);
                if is_score_bias(entry) {
                    assert!(norm(found.into_iter()) < 1e-6, "{fixture}, {device}: {} has a gradient", entry.name);
                } else {
                    check(&format!("gradient.{}", entry.name), &found);
                }
            }
            check("loss", &[model.network.store_mut().update(&STEP).unwrap().loss as f32]);
        }
    }
}

/// A fixture's pooling and labels on another shape, with word dropout.
fn config(fixture: &str, units: usize, vector_width: usize, layers: usize) -> Config {
    reshaped(Stored::Folder(folder(fixture)).config().unwrap(), |shape| {
        (shape.vocab_size, shape.hidden_size, shape.num_hidden_layers) = (500, units, layers);
        (shape.bigru.vector_width, shape.bigru.word_dropout) = (vector_width, 0.2);
    })
}

fn reshaped(mut config: Config, change: impl FnOnce(&mut BigruConfig)) -> Config {
    let Architecture::Bigru(shape) = &mut config.architecture else { panic!("it is no BiGRU") };
    change(shape);
    config
}

fn documents(lengths: &[Vec<usize>]) -> Vec<Document> {
    let mut keys = (0..).map(|index| Key::default().with(index));
    let mut below = |count| keys.next().unwrap().below(count) as u32;
    let document = |lengths: &Vec<usize>| {
        let windows = lengths.iter().map(|&length| (0..length).map(|_| below(500)).collect()).collect();
        // With every label used equally often, a bias's gradient would cancel down to its rounding.
        (windows, vec![below(2), below(3)])
    };
    lengths.iter().map(document).collect()
}

/// Named results of a backward pass over `batches`, and of inference after an update.
fn exercise(model: anyhow::Result<Model>, batches: &[Batch]) -> Vec<(String, Vec<f32>)> {
    let mut model = model.unwrap();
    model.initialize(1).unwrap();
    batches.iter().for_each(|batch| model.network.accumulate(batch, 0.2, 0.3).unwrap());
    let entries = model.layout.entries().iter().filter(|entry| !is_score_bias(entry));
    let mut results = Vec::from_iter(entries.map(|entry| (entry.name.clone(), read(&model, Buffer::Gradients, entry))));
    let outcome = model.network.store_mut().update(&STEP).unwrap();
    results.push(("outcome".into(), vec![outcome.loss as f32, outcome.gradient_norm as f32]));
    results.push(("words".into(), read(&model, Buffer::Weights, &model.layout.entries()[0])));
    results.push(("logits".into(), batches.iter().flat_map(|batch| model.network.logits(batch).unwrap()).collect()));
    results
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 25,
        rng_seed: proptest::test_runner::RngSeed::Fixed(3),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn tuned_operations_agree_with_the_reference(
        fixture in prop::sample::select(&FIXTURES[..]),
        (units, width, layers) in (2..80usize, 1..70usize, 1..3usize),
        lengths in prop::collection::vec(prop::collection::vec(1..12usize, 1..3), 2..8),
    ) {
        let (config, batches) = (config(fixture, units, width, layers), [batch(&documents(&lengths))]);
        let expected = exercise(Model::reference(config.clone()), &batches);
        for isa in Isa::available() {
            let found = exercise(Model::on_cpu(config.clone(), isa, Purpose::Training), &batches);
            for ((name, found), (_, expected)) in found.iter().zip(&expected) {
                let tolerance = if isa.precision() == Precision::F32 { 1e-4 } else { 0.08 };
                // Rounding decides between near maxima, and so which token a gradient goes to: see the next test.
                let is_below_maxima = fixture == "max" && (name.starts_with("gru") || name.starts_with("word"));
                if is_below_maxima && isa.precision() != Precision::F32 {
                    continue;
                }
                assert_close(&format!("{isa:?}: {name}"), found, expected, tolerance);
            }
        }
    }
}

#[test]
fn the_reference_gives_every_parameter_a_gradient() {
    for fixture in FIXTURES {
        let mut model = Model::reference(config(fixture, 6, 5, 2)).unwrap();
        model.initialize(1).unwrap();
        model.network.accumulate(&batch(&documents(&[vec![5, 3], vec![7]])), 0.1, 1.0).unwrap();
        assert_gradients_reach_all(&model, is_score_bias);
    }
}

/// With no weights on the state and a shut update gate, a state is the tanh of its own word's vector. Those are far
/// apart here, so every format finds the same maxima, and must send the gradients to the same words.
#[test]
fn clear_maxima_get_the_same_gradients_in_every_format() {
    const UNITS: usize = 19;
    let mut config = config("max", UNITS, UNITS, 1);
    config = reshaped(config, |shape| shape.bigru.word_dropout = 0.0);
    let batch = batch(&[(vec![vec![0, 1, 2], vec![3, 4]], vec![0, 1]), (vec![vec![5, 6, 7]], vec![1, 4])]);
    let gradients = |model: anyhow::Result<Model>| {
        let mut model = model.unwrap();
        model.initialize(1).unwrap();
        for entry in model.layout.entries().iter().filter(|entry| !entry.name.starts_with("classifier")) {
            let value = |(row, column)| match &entry.name {
                name if name.starts_with("word") => ((row + 3 * column) % 8) as f32 / 4.0 - 1.0,
                name if name.contains("weight_ih") => f32::from(row == 2 * UNITS + column),
                name if name.contains("bias_ih") && column / UNITS == 1 => -8.0,
                _ => 0.0,
            };
            let cells = (0..entry.param.size()).map(|at| (at / entry.param.columns, at % entry.param.columns));
            model.network.store_mut().write(Buffer::Weights, entry.param, &Vec::from_iter(cells.map(value))).unwrap();
        }
        model.network.accumulate(&batch, 0.0, 1.0).unwrap();
        read(&model, Buffer::Gradients, &model.layout.entries()[0])
    };
    let expected = gradients(Model::reference(config.clone()));
    for isa in Isa::available() {
        assert_close(
            &format!("{isa:?}"),
            &gradients(Model::on_cpu(config.clone(), isa, Purpose::Training)),
            &expected,
            0.02,
        );
    }
}

#[test]
fn neither_threads_nor_a_split_batch_change_the_result() {
    let documents = documents(&Vec::from_iter((1..14).map(|index| vec![index * 37 % 60 + 1; index % 3 + 1])));
    for fixture in FIXTURES {
        let on = |threads, precision, batches: &[Batch]| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let model = || Model::on_cpu(config(fixture, 50, 30, 2), Isa::choose(precision)?, Purpose::Training);
            pool.install(|| exercise(model(), batches))
        };
        let (whole, split) = ([batch(&documents)], [batch(&documents[..4]), batch(&documents[4..])]);
        let alone = on(1, Precision::Auto, &whole);
        assert!(on(3, Precision::Auto, &whole) == alone && on(16, Precision::Auto, &whole) == alone);
        for ((name, split), (_, whole)) in on(2, Precision::F32, &split).iter().zip(&on(2, Precision::F32, &whole)) {
            assert_close(name, split, whole, 1e-5);
        }
    }
}
