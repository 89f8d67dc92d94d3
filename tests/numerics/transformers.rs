//! Against the values that tests/reference/transformers_fixtures.py took from Transformers.

use std::path::Path;

use crate::data::tensors::TensorFile;
use crate::model::{Config, Head, Model, Stored};
use crate::ops::cpu::Isa;
use crate::ops::random::Key;
use crate::ops::{AdamW, Batch, Buffer, Device, Layout, Muon, OnDevice, Purpose, Role};
use crate::settings::Precision;
use serde_json::Value;

use super::{assert_close, is_key_bias, norm, read};

const TOLERANCE: f64 = 1e-4;

fn batch(sequences: &Value, config: &Config) -> Batch {
    let mut batch = Batch::default();
    for sequence in sequences.as_array().unwrap() {
        let ids: Vec<u32> = serde_json::from_value(sequence["ids"].clone()).unwrap();
        let labels: Vec<i64> = serde_json::from_value(sequence["labels"].clone()).unwrap();
        if let Head::Topics(topics) = &config.head {
            let pools_all = !topics.is_flat() || config.shape().pools_every_token();
            batch.push_window(&ids, Key::default(), 0..if pools_all { ids.len() } else { 1 });
            batch.end_document(&labels.iter().map(|&label| label as u32).collect::<Vec<_>>());
            continue;
        }
        let targets = labels.into_iter().enumerate().filter_map(|(at, label)| Some((at, label.try_into().ok()?)));
        batch.push(&ids, Key::default(), targets);
    }
    batch
}

fn check(name: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/transformers").join(name);
    let expected = TensorFile::open(&folder.join("expected.safetensors")).unwrap();
    let expected = |name: &str| expected.read_f32(name).unwrap().into_owned();
    let steps: Value = serde_json::from_slice(&std::fs::read(folder.join("steps.json")).unwrap()).unwrap();
    let setting = |name: &str| steps["optimizer"][name].as_f64().unwrap();
    let muon = steps["muon"].as_object().map(|muon| {
        let [learning_rate, momentum] = ["learning_rate", "momentum"].map(|name| muon[name].as_f64().unwrap());
        Muon { learning_rate, momentum }
    });
    let stored = Stored::Folder(folder);

    let isas = Isa::available().into_iter().filter(|isa| isa.precision() == Precision::F32);
    let tuned = isas.map(|isa| Model::on_cpu(stored.config().unwrap(), isa, Purpose::Training));
    for model in tuned.chain([Model::reference(stored.config().unwrap())]) {
        let mut model = model.unwrap();
        model.load(&stored.weights().unwrap()).unwrap();
        let device = model.network.store().description();
        assert_eq!(model.layout.entries().len(), stored.weights().unwrap().names().count());

        for (index, sequences) in steps["batches"].as_array().unwrap().iter().enumerate() {
            let batch = batch(sequences, &model.config);
            model.network.accumulate(&batch, 0.0, 1.0 / batch.targets().len() as f32).unwrap();
            if index == 0 {
                let logits = model.network.logits(&batch).unwrap();
                assert_close(&format!("{device}: logits"), &logits, &expected("logits"), TOLERANCE);
                for entry in model.layout.entries() {
                    let (found, name) = (read(&model, Buffer::Gradients, entry), format!("gradient.{}", entry.name));
                    if is_key_bias(entry) {
                        assert!(norm(found.into_iter()) < 1e-7, "{device}: {name} is not zero");
                    } else {
                        assert_close(&format!("{device}: {name}"), &found, &expected(&name), TOLERANCE);
                    }
                }
            }
            let step = AdamW {
                step: index as u64 + 1,
                learning_rate: setting("learning_rate"),
                beta1: setting("beta1"),
                beta2: setting("beta2"),
                epsilon: setting("epsilon"),
                weight_decay: setting("weight_decay"),
                clip: setting("clip"),
                muon,
            };
            let loss = model.network.store_mut().update(&step).unwrap().loss as f32;
            let wanted = steps["losses"][index].as_f64().unwrap() as f32;
            assert_close(&format!("{device}: loss {index}"), &[loss], &[wanted], TOLERANCE);
        }
        for entry in model.layout.entries() {
            let name = format!("trained.{}", entry.name);
            assert_close(
                &format!("{device}: {name}"),
                &read(&model, Buffer::Weights, entry),
                &expected(&name),
                TOLERANCE,
            );
        }
    }
}

#[test]
fn a_masked_lm_trains_as_in_transformers() {
    check("masked");
}

#[test]
fn a_tagger_trains_as_in_transformers() {
    check("tagger");
}

#[test]
fn classifiers_train_as_in_transformers() {
    check("classifier");
    check("hierarchy");
}

#[test]
fn modernbert_trains_as_in_transformers_under_each_head() {
    ["modern-tagger", "modern-classifier"].into_iter().for_each(check);
}

#[test]
fn muon_trains_both_architectures_as_pytorch_s_does() {
    ["modern-masked", "muon-tagger"].into_iter().for_each(check);
}

/// PyTorch's own Muon iterates in bf16, which keeps eight bits.
#[test]
fn muon_agrees_with_pytorch_s_as_it_ships() {
    struct Steps<'a>(&'a Layout, &'a TensorFile);

    impl OnDevice for Steps<'_> {
        type Output = ();

        fn run<D: Device>(self, mut device: D) -> anyhow::Result<()> {
            let (Self(layout, expected), muon) = (self, Some(Muon { learning_rate: 3e-3, momentum: 0.9 }));
            for step in 0..3 {
                for entry in layout.entries() {
                    let gradient = expected.read_f32(&format!("gradient.{step}.{}", entry.name))?;
                    device.write(Buffer::Gradients, entry.param, &gradient)?;
                }
                let (learning_rate, beta1, beta2, epsilon, weight_decay, clip) = (0.0, 0.9, 0.9, 1.0, 0.1, 0.0);
                device.update(&AdamW {
                    step: step + 1,
                    learning_rate,
                    beta1,
                    beta2,
                    epsilon,
                    weight_decay,
                    clip,
                    muon,
                })?;
            }
            for entry in layout.entries() {
                let (found, wanted) = (device.read(Buffer::Weights, entry.param)?, expected.read_f32(&entry.name)?);
                assert_close(&format!("{}: {}", device.description(), entry.name), &found, &wanted, 0.03);
            }
            Ok(())
        }
    }

    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/transformers/muon.safetensors");
    let (expected, mut layout, shapes) =
        (TensorFile::open(&file).unwrap(), Layout::default(), [("tall", 72, 24), ("wide", 24, 72)]);
    layout.add_blocks(2, |index, layout| {
        layout.add(shapes[index].0.into(), Role::Matrix, shapes[index].1, shapes[index].2)
    });
    for isa in Isa::available() {
        isa.open(&layout, Purpose::Training, Steps(&layout, &expected)).unwrap();
    }
}
