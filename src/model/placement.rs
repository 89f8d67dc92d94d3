//! Where a model runs, and in which number format.

use anyhow::{Result, bail};

use crate::ops::cpu::{Isa, OnDevice};
use crate::ops::{Layout, Purpose};
use crate::settings::{DeviceChoice, Precision};

#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub device: DeviceChoice,
    pub precision: Precision,
}

impl Placement {
    /// Refuses what this machine or this build can't do.
    pub fn check(self) -> Result<()> {
        if self.device == DeviceChoice::Cuda {
            bail!("this build of nomolab has no CUDA support; use --device cpu");
        }
        Isa::choose(self.precision).map(drop)
    }

    /// Gives `work` the device, with room for the parameters of `layout`.
    pub fn open<W: OnDevice>(self, layout: &Layout, purpose: Purpose, work: W) -> Result<W::Output> {
        self.check()?;
        Isa::choose(self.precision)?.open(layout, purpose, work)
    }
}
