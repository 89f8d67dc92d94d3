//! Where a model runs, and in which number format.

use anyhow::{Context, Result};

use crate::ops::cpu::{Isa, OnDevice};
use crate::ops::cuda::Gpu;
use crate::ops::{Layout, Purpose, cards};
use crate::settings::{DeviceChoice, Precision};

#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub device: DeviceChoice,
    pub precision: Precision,
}

enum Place {
    Cpu(Isa),
    Gpu(Gpu),
}

impl Placement {
    pub const CPU: Self = Self { device: DeviceChoice::Cpu, precision: Precision::Auto };

    fn gpu(self, layout: &Layout) -> Result<Gpu> {
        Gpu::find(self.precision).and_then(|gpu| gpu.admit(layout).map(|()| gpu))
    }

    fn choose(self, layout: &Layout) -> Result<Place> {
        let cpu = || Isa::choose(self.precision).map(Place::Cpu);
        match self.device {
            DeviceChoice::Cpu => cpu(),
            DeviceChoice::Cuda => self.gpu(layout).map(Place::Gpu).context("cannot use --device cuda"),
            DeviceChoice::Auto => self.gpu(layout).map(Place::Gpu).or_else(|_| cpu()),
        }
    }

    /// Refuses what this machine or this build can't do.
    pub fn check(self) -> Result<()> {
        // Looking for a GPU takes a moment, and is needless where the CPU would do.
        if self.device == DeviceChoice::Auto && Isa::choose(self.precision).is_ok() {
            return Ok(());
        }
        self.choose(&Layout::default()).map(drop)
    }

    /// Why `--device auto` leaves a card of this machine idle, if it does.
    pub fn idle_card(self, layout: &Layout) -> Option<String> {
        let reason = (self.device == DeviceChoice::Auto).then(|| self.gpu(layout))?.err()?;
        Some(format!("using the CPU instead of the {}: {reason:#}", cards::installed().first()?))
    }

    /// Gives `work` the device, with room for the parameters of `layout`.
    pub fn open<W: OnDevice>(self, layout: &Layout, purpose: Purpose, work: W) -> Result<W::Output> {
        match self.choose(layout)? {
            Place::Cpu(isa) => isa.open(layout, purpose, work),
            Place::Gpu(gpu) => gpu.open(layout, purpose, work),
        }
    }
}
