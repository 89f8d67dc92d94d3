//! Chooses a kernel at run time, so that one binary serves every CPU.

#[cfg(target_arch = "x86_64")]
mod x86;

use anyhow::{Result, bail};

use super::Cpu;
use super::kernel::{Kernel, Portable};
use crate::ops::check::{self, CheckResult, Extent, Operation};
use crate::ops::{DeviceKind, Layout, OnDevice, Purpose};
use crate::settings::Precision;

/// Holds the choice to a lesser instruction set than the CPU has, for tests and comparisons.
const LIMIT: &str = "NOMOLAB_CPU";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Portable,
    Avx2,
    Avx512,
    Avx512Bf16,
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Tier);

impl Isa {
    /// From the least capable up.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let found = {
            use std::arch::is_x86_feature_detected as has;
            let avx512 = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            [true, has!("avx2") && has!("fma"), avx512, has!("avx512bf16")]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let found = [true];
        let tiers = [Tier::Portable, Tier::Avx2, Tier::Avx512, Tier::Avx512Bf16];
        tiers.into_iter().zip(found).map_while(|(tier, found)| found.then_some(Self(tier))).collect()
    }

    /// The fastest that works in `precision`.
    pub fn choose(precision: Precision) -> Result<Self> {
        let limit = match std::env::var(LIMIT).unwrap_or_default().as_str() {
            "" => Tier::Avx512Bf16,
            "avx512" => Tier::Avx512,
            "avx2" => Tier::Avx2,
            "portable" => Tier::Portable,
            other => bail!("{LIMIT} is `{other}`; it must be avx512, avx2 or portable"),
        };
        let suits = |isa: &Self| isa.0 <= limit && [Precision::Auto, isa.precision()].contains(&precision);
        match Self::available().into_iter().rfind(suits) {
            Some(isa) => Ok(isa),
            None => bail!("this CPU has no {precision} instructions; use --precision auto or f32"),
        }
    }

    pub fn precision(self) -> Precision {
        if self.0 == Tier::Avx512Bf16 { Precision::Bf16 } else { Precision::F32 }
    }

    /// Runs `work` compiled for this instruction set, provided that it is inlined.
    #[inline(always)]
    pub(super) fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Tier::Avx512 | Tier::Avx512Bf16 => x86::Avx512::with_features(work),
            #[cfg(target_arch = "x86_64")]
            Tier::Avx2 => x86::Avx2::with_features(work),
            _ => work(),
        }
    }

    /// The long form of the check.
    pub fn examine(self, operations: &[Operation]) -> Vec<CheckResult> {
        let device = (DeviceKind::Cpu, self.precision());
        check::examine(|layout, work| self.open(layout, Purpose::Training, work), device, operations, Extent::Long)
    }

    /// Gives `work` a CPU device with room for the parameters of `layout`.
    pub fn open<W: OnDevice>(self, layout: &Layout, purpose: Purpose, work: W) -> Result<W::Output> {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Tier::Avx512Bf16 => work.run(Cpu::<x86::Avx512Bf16>::new(layout, purpose)?),
            #[cfg(target_arch = "x86_64")]
            Tier::Avx512 => work.run(Cpu::<x86::Avx512>::new(layout, purpose)?),
            #[cfg(target_arch = "x86_64")]
            Tier::Avx2 => work.run(Cpu::<x86::Avx2>::new(layout, purpose)?),
            _ => work.run(Cpu::<Portable>::new(layout, purpose)?),
        }
    }
}
