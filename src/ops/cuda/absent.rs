//! What stands for the GPU in a build without the `cuda` feature.

use anyhow::{Result, bail};

use super::check::{CheckResult, Operation};
use super::{Layout, OnDevice, Purpose};
use crate::settings::Precision;

/// There is never one.
pub enum Gpu {}

impl Gpu {
    pub fn find(_: Precision) -> Result<Self> {
        bail!("this build of nomolab has no CUDA support; `cargo build --release --features cuda` makes one that has")
    }

    pub fn description(&self) -> String {
        match *self {}
    }

    pub fn bus(&self) -> &str {
        match *self {}
    }

    pub fn admit(&self, _: &Layout) -> Result<()> {
        match *self {}
    }

    pub fn examine(&self, _: &[Operation]) -> Vec<CheckResult> {
        match *self {}
    }

    pub fn open<W: OnDevice>(&self, _: &Layout, _: Purpose, _: W) -> Result<W::Output> {
        match *self {}
    }
}
