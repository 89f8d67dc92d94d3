//! Where a model runs, and in which number format.

use anyhow::{Context, Result};

use crate::ops::cpu::Isa;
use crate::ops::cuda::Gpu;
use crate::ops::{Layout, OnDevice, Purpose, cards};
use crate::settings::{DeviceChoice, Precision};

#[derive(Clone, Copy, Debug, PartialEq, clap::Args)]
pub struct Placement {
    /// Where to run the model
    #[arg(long, default_value_t = DeviceChoice::Auto)]
    pub device: DeviceChoice,
    /// Number format of matrix products
    #[arg(long, default_value_t = Precision::Auto, value_name = "FORMAT")]
    pub precision: Precision,
}

enum Processor {
    Cpu(Isa),
    Gpu(Gpu),
}

impl Placement {
    pub const CPU: Self = Self { device: DeviceChoice::Cpu, precision: Precision::Auto };

    fn gpu(self, layout: &Layout) -> Result<Gpu> {
        Gpu::find(self.precision).and_then(|gpu| gpu.admit(layout).map(|()| gpu))
    }

    fn choose(self, layout: &Layout) -> Result<Processor> {
        let cpu = || Isa::choose(self.precision).map(Processor::Cpu);
        match self.device {
            DeviceChoice::Cpu => cpu(),
            DeviceChoice::Cuda => self.gpu(layout).map(Processor::Gpu).context("cannot use --device cuda"),
            DeviceChoice::Auto => match self.gpu(layout) {
                Ok(gpu) => Ok(Processor::Gpu(gpu)),
                Err(reason) => cpu().with_context(|| format!("no GPU can be used ({reason:#})")),
            },
        }
    }

    /// Refuses what this machine or this build can't do.
    pub(crate) fn check(self) -> Result<()> {
        // Looking for a GPU takes a moment, and is needless where the CPU would do.
        if self.device == DeviceChoice::Auto && Isa::choose(self.precision).is_ok() {
            return Ok(());
        }
        self.choose(&Layout::default()).map(drop)
    }

    pub(crate) fn finds_gpu(self) -> bool {
        matches!(self.choose(&Layout::default()), Ok(Processor::Gpu(_)))
    }

    /// For answers in bulk: in eight bits, if that is faster where this would run.
    pub(crate) fn quickest(self) -> Self {
        let auto = Self { precision: Precision::Auto, ..self };
        match auto.choose(&Layout::default()) {
            Ok(Processor::Cpu(isa)) if isa.gains_from_int8() => Self { precision: Precision::Int8, ..Self::CPU },
            _ => auto,
        }
    }

    /// Why `--device auto` leaves a card of this machine idle, if it does.
    pub(crate) fn idle_card(self, layout: &Layout) -> Option<String> {
        let reason = (self.device == DeviceChoice::Auto).then(|| self.gpu(layout))?.err()?;
        // A container may offer the driver without the library that lists the cards.
        let card = cards::installed().into_iter().next().or(Gpu::find(self.precision).ok().map(|_| "GPU".into()))?;
        Some(format!("using the CPU instead of the {card}: {reason:#}"))
    }

    /// Gives `work` the device, with room for the parameters of `layout`.
    pub(crate) fn open<W: OnDevice>(self, layout: &Layout, purpose: Purpose, work: W) -> Result<W::Output> {
        match self.choose(layout)? {
            Processor::Cpu(isa) => isa.open(layout, purpose, work),
            Processor::Gpu(gpu) => gpu.open(layout, purpose, work),
        }
    }
}
