//! Compares a device's operations with the reference, on random inputs.

mod fixture;
mod trials;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::reference::Reference;
use super::{Device, DeviceKind, GruOps, Layout, OnDevice};
use crate::settings::Precision;
use fixture::Fixture;
pub use trials::Operation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Small shapes, before every use of a GPU. It ends with the first shape at which something fails.
    Quick,
    /// Also the longest sequences and the widths of a base model.
    Long,
}

#[derive(Clone, Debug, Serialize)]
pub struct CheckResult {
    pub device: DeviceKind,
    pub operation: Operation,
    pub precision: Precision,
    /// The largest relative error among the results that passed.
    pub error: f64,
    pub failure: Option<String>,
}

/// A few roundings to the format. Inputs are exact in all of them.
fn tolerance(precision: Precision) -> f64 {
    match precision {
        Precision::Bf16 | Precision::Int8 => 2e-2,
        Precision::Fp16 => 3e-3,
        Precision::F32 | Precision::Auto => 1e-4,
    }
}

/// The worse of the error in norm and that of the worst element, which a norm would hide. Any NaN makes it NaN.
fn relative_error(found: &[f32], expected: &[f32]) -> f64 {
    let add = |(squares, most): (f64, f64), value: f64| (squares + value * value, value.abs().max(most));
    let errors = found.iter().zip(expected).map(|(found, expected)| found - expected);
    let (squares, most) = errors.map(f64::from).fold((0.0, 0.0), add);
    let (all_squares, overall) = expected.iter().copied().map(f64::from).fold((0.0, 0.0), add);
    let (in_norm, at_worst) = ((squares / all_squares.max(1e-60)).sqrt(), most / overall.max(1e-30));
    if at_worst > in_norm { at_worst } else { in_norm }
}

/// One fixture's part of a check.
pub struct Comparisons<'a> {
    fixture: &'a Fixture,
    results: &'a mut [CheckResult],
}

fn compare(device: &mut (impl Device + GruOps), fixture: &Fixture, result: &mut CheckResult) -> Result<()> {
    let expected = fixture.try_out(&mut Reference::new(&fixture.layout)?, result.operation)?;
    for ((name, found), (_, expected)) in fixture.try_out(device, result.operation)?.iter().zip(&expected) {
        ensure!(found.len() == expected.len(), "{name} has {} values instead of {}", found.len(), expected.len());
        let (error, most) = (relative_error(found, expected), tolerance(result.precision));
        ensure!(error <= most, "{name} is off by {error:.1e} at width {}; the limit is {most:.0e}", fixture.width());
        result.error = result.error.max(error);
    }
    Ok(())
}

impl OnDevice for Comparisons<'_> {
    type Output = ();

    fn run<D: Device + GruOps>(self, mut device: D) -> Result<()> {
        for result in self.results.iter_mut().filter(|result| result.failure.is_none()) {
            result.failure = compare(&mut device, self.fixture, result).err().map(|error| format!("{error:#}"));
        }
        Ok(())
    }
}

/// Tries each operation. `open` runs the comparisons on a device made for training.
pub fn examine(
    open: impl Fn(&Layout, Comparisons) -> Result<()>,
    (device, precision): (DeviceKind, Precision),
    operations: &[Operation],
    extent: Extent,
) -> Vec<CheckResult> {
    let passed = |&operation| CheckResult { device, operation, precision, error: 0.0, failure: None };
    let mut results = Vec::from_iter(operations.iter().map(passed));
    for fixture in Fixture::all(extent) {
        if let Err(error) = open(&fixture.layout, Comparisons { fixture: &fixture, results: &mut results }) {
            results.iter_mut().for_each(|result| _ = result.failure.get_or_insert_with(|| format!("{error:#}")));
        }
        // A kernel that faults makes all later ones fail, which would hide the cause.
        if extent == Extent::Quick && results.iter().any(|result| result.failure.is_some()) {
            break;
        }
    }
    results
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn one_wrong_or_undefined_value_among_many_is_noticed() {
        let with_first = |first| relative_error(&[&[first][..], &[1.0; 99_999]].concat(), &[1.0; 100_000]);
        assert_eq!((with_first(1.0), with_first(0.5)), (0.0, 0.5));
        assert!(with_first(f32::NAN).is_nan());
        assert!(relative_error(&[1e-9], &[0.0]) > 1.0 && relative_error(&[0.0], &[0.0]) == 0.0);
    }

    #[test]
    fn a_device_that_does_not_open_fails_every_operation() {
        let (open, all) = (|_: &Layout, _: Comparisons| anyhow::bail!("gone"), Operation::value_variants());
        let results = examine(open, (DeviceKind::Gpu, Precision::F32), all, Extent::Quick);
        assert!(results.len() == 16 && results.iter().all(|result| result.failure.as_deref() == Some("gone")));
    }
}
