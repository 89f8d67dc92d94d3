//! Chooses a kernel at run time, so that one binary serves every CPU.

#[cfg(target_arch = "x86_64")]
mod x86;

use anyhow::{Result, bail};

use super::Cpu;
use super::kernel::{Kernel, Portable};
use super::quantized::{EightBits, PortableBytes};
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
pub struct Isa {
    tier: Tier,
    is_int8: bool,
}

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
        tiers.into_iter().zip(found).map_while(|(tier, found)| found.then_some(Self { tier, is_int8: false })).collect()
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
        let is_any = matches!(precision, Precision::Auto | Precision::Int8);
        match Self::available().into_iter().rfind(|isa| isa.tier <= limit && (is_any || isa.precision() == precision)) {
            Some(isa) => Ok(if precision == Precision::Int8 { isa.in_int8() } else { isa }),
            None => bail!("this CPU has no {precision} instructions; use --precision auto or f32"),
        }
    }

    pub fn in_int8(self) -> Self {
        Self { is_int8: true, ..self }
    }

    /// Of activations.
    pub fn precision(self) -> Precision {
        if self.tier == Tier::Avx512Bf16 { Precision::Bf16 } else { Precision::F32 }
    }

    /// Its kernel of eight bits, where an instruction makes that faster than floating point.
    fn vnni(self) -> Option<EightBits> {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if self.tier >= Tier::Avx512 && has!("avx512vnni") {
                return Some(EightBits::of::<x86::Avx512Vnni>());
            } else if self.tier >= Tier::Avx2 && has!("avxvnni") {
                return Some(EightBits::of::<x86::AvxVnni>());
            }
        }
        None
    }

    pub fn gains_from_int8(self) -> bool {
        self.vnni().is_some()
    }

    /// Runs `work` compiled for this instruction set, provided that it is inlined.
    #[inline(always)]
    pub(super) fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        match self.tier {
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
        let eight_bits = self.is_int8.then(|| self.vnni().unwrap_or(EightBits::of::<PortableBytes>()));
        match self.tier {
            #[cfg(target_arch = "x86_64")]
            Tier::Avx512Bf16 => work.run(Cpu::<x86::Avx512Bf16>::new(layout, purpose, eight_bits)?),
            #[cfg(target_arch = "x86_64")]
            Tier::Avx512 => work.run(Cpu::<x86::Avx512>::new(layout, purpose, eight_bits)?),
            #[cfg(target_arch = "x86_64")]
            Tier::Avx2 => work.run(Cpu::<x86::Avx2>::new(layout, purpose, eight_bits)?),
            _ => work.run(Cpu::<Portable>::new(layout, purpose, eight_bits)?),
        }
    }
}
