//! The numbers: against Transformers' stored values, and the tuned operations against the plain ones.

mod bigru;
mod transformers;
mod tuned;

use crate::model::Model;
use crate::ops::{Buffer, Entry};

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

/// True values, with any decay that dormant rows are owed.
fn read(model: &Model, buffer: Buffer, entry: &Entry) -> Vec<f32> {
    let store = model.network.store();
    let mut values = store.read(buffer, entry.param).unwrap().into_owned();
    if let Some(dormant) = store.dormant().filter(|dormant| buffer == Buffer::Weights && dormant.table == entry.param) {
        dormant.settle(&mut values);
    }
    values
}

/// Softmax ignores what is added to all of a query's scores, so this bias has a gradient of zero.
fn is_key_bias(entry: &Entry) -> bool {
    entry.name.ends_with("key.bias")
}
