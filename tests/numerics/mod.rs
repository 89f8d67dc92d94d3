//! The numbers: against Transformers' stored values, and the tuned operations against the reference.

mod bigru;
mod misuse;
mod transformers;
mod tuned;

use crate::model::Model;
use crate::ops::{Buffer, NamedParam};
use crate::settings::DeviceChoice;

#[test]
fn the_cpu_refuses_arguments_that_do_not_fit() {
    misuse::is_refused_on(DeviceChoice::Cpu);
}

#[test]
#[ignore = "needs a GPU, or the emulator as .ci/cuda sets it up"]
fn the_gpu_refuses_arguments_that_do_not_fit() {
    misuse::is_refused_on(DeviceChoice::Cuda);
}

fn norm(values: impl Iterator<Item = f32>) -> f64 {
    values.map(|value| f64::from(value).powi(2)).sum::<f64>().sqrt()
}

/// The norm of the difference over the norm of the expected.
fn error(found: &[f32], expected: &[f32]) -> f64 {
    assert_eq!(found.len(), expected.len());
    norm(found.iter().zip(expected).map(|(a, b)| a - b)) / norm(expected.iter().copied()).max(1e-30)
}

#[track_caller]
fn assert_close(what: &str, found: &[f32], expected: &[f32], tolerance: f64) {
    let error = error(found, expected);
    assert!(error <= tolerance, "{what} is off by {error:.2e}");
}

/// The values with any pending weight decay applied.
fn read(model: &Model, buffer: Buffer, entry: &NamedParam) -> Vec<f32> {
    let store = model.network.store();
    let mut values = store.read(buffer, entry.param).unwrap().into_owned();
    if let Some(lazy) = store.lazy_decay().filter(|lazy| buffer == Buffer::Weights && lazy.table == entry.param) {
        lazy.apply(&mut values);
    }
    values
}

/// Softmax ignores what is added to all of a query's scores, so this bias has a gradient of zero.
fn is_key_bias(entry: &NamedParam) -> bool {
    entry.name.ends_with("key.bias")
}

/// Some of candle-nn's layers have no gradient and do not say so.
#[track_caller]
fn assert_gradients_reach_all(model: &Model, is_ignored: fn(&NamedParam) -> bool) {
    for entry in model.layout.entries().iter().filter(|entry| !is_ignored(entry)) {
        assert!(norm(read(model, Buffer::Gradients, entry).into_iter()) > 1e-6, "{} has no gradient", entry.name);
    }
}
