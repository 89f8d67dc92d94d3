//! Holds a device's operations against the plain ones, on random inputs.

mod fixture;
mod trials;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::Serialize;

use super::plain::Plain;
use super::{Accelerator, Layout};
use crate::settings::Precision;
use fixture::Fixture;

/// An operation together with its backward pass, since they share what is kept between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    Embedding,
    Linear,
    Activation,
    Merge,
    Attention,
    Norm,
    Dropout,
    Pool,
    Select,
    Recurrence,
    Summary,
    CrossEntropy,
    Adamw,
}

impl std::fmt::Display for Operation {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(self.to_possible_value().ok_or(std::fmt::Error)?.get_name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Small shapes, before every use of a GPU.
    Quick,
    /// Also the longest sequences and the widths of a base model.
    Long,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub operation: Operation,
    pub precision: Precision,
    /// The largest relative error among the results that passed.
    pub error: f64,
    pub failure: Option<String>,
}

/// A few roundings to the format. Inputs are exact in all of them.
fn tolerance(precision: Precision) -> f64 {
    match precision {
        Precision::Bf16 => 2e-2,
        Precision::Fp16 => 3e-3,
        Precision::F32 | Precision::Auto => 1e-4,
    }
}

/// The worse of the error in norm and that of the worst element, which a norm would hide. Any NaN makes it NaN.
fn relative_error(found: &[f32], expected: &[f32]) -> f64 {
    let sizes = |values: &mut dyn Iterator<Item = f32>| {
        values
            .map(f64::from)
            .fold((0.0, 0.0), |(squares, most), value| (squares + value * value, value.abs().max(most)))
    };
    let (squares, most) = sizes(&mut found.iter().zip(expected).map(|(found, expected)| found - expected));
    let (all_squares, overall) = sizes(&mut expected.iter().copied());
    let (in_norm, at_worst) = ((squares / all_squares.max(1e-60)).sqrt(), most / overall.max(1e-30));
    if at_worst > in_norm { at_worst } else { in_norm }
}

fn compare<D: Accelerator>(device: &mut D, fixture: &Fixture, finding: &mut Finding) -> Result<()> {
    let expected = fixture.try_out(&mut Plain::new(&fixture.layout, candle_core::Device::Cpu)?, finding.operation)?;
    for ((name, found), (_, expected)) in fixture.try_out(device, finding.operation)?.iter().zip(&expected) {
        ensure!(found.len() == expected.len(), "{name} has {} values instead of {}", found.len(), expected.len());
        let (error, most) = (relative_error(found, expected), tolerance(finding.precision));
        ensure!(error <= most, "{name} is off by {error:.1e} at width {}; the limit is {most:.0e}", fixture.width());
        finding.error = finding.error.max(error);
    }
    Ok(())
}

/// Tries each operation on devices that `open` makes for training in `precision`, and goes on after a failure.
pub fn examine<D: Accelerator>(
    open: impl Fn(&Layout) -> Result<D>,
    precision: Precision,
    operations: &[Operation],
    extent: Extent,
) -> Vec<Finding> {
    let mut findings: Vec<_> =
        operations.iter().map(|&operation| Finding { operation, precision, error: 0.0, failure: None }).collect();
    for fixture in Fixture::all(extent) {
        let mut device = open(&fixture.layout);
        for finding in findings.iter_mut().filter(|finding| finding.failure.is_none()) {
            finding.failure = match &mut device {
                Ok(device) => compare(device, &fixture, finding).err().map(|error| format!("{error:#}")),
                Err(error) => Some(format!("{error:#}")),
            };
        }
    }
    findings
}

#[cfg(test)]
mod tests {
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
        let findings =
            examine::<Plain>(|_| anyhow::bail!("gone"), Precision::F32, Operation::value_variants(), Extent::Quick);
        assert!(findings.len() == 13 && findings.iter().all(|finding| finding.failure.as_deref() == Some("gone")));
    }
}
