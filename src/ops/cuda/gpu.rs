//! Finding a GPU that this build can use, and opening it once its operations have been checked.

use std::ffi::CStr;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use super::driver::{checked, made};
use super::format::Format;
use super::{Cuda, PORTION};
use crate::ops::addresses::VECTOR;
use crate::ops::check::{self, Extent, Finding, Operation};
use crate::ops::cpu::OnDevice;
use crate::ops::guarded::Guarded;
use crate::ops::{Layout, Purpose, Role};
use crate::settings::Precision;

/// The major version of the toolkit that compiled the kernels.
const TOOLKIT: &str = env!("NOMOLAB_CUDA_MAJOR");
const TURING: (i32, i32) = (7, 5);
const AMPERE: (i32, i32) = (8, 0);
/// Small enough that the check's logits come in several portions.
const CHECKED_PORTION: usize = 1 << 15;

struct Card {
    name: String,
    capability: (i32, i32),
    bytes: usize,
}

impl Card {
    /// The first that `CUDA_VISIBLE_DEVICES` lets through.
    fn find() -> Result<Self> {
        // SAFETY: these calls load NVIDIA's libraries, and write only to the places that they are given.
        unsafe {
            ensure!(sys::is_culib_present(), "there is no NVIDIA driver: libcuda.so.1 was not found");
            checked(sys::cuInit(0)).context("the NVIDIA driver has no GPU to offer")?;
            let driver = made(|version| sys::cuDriverGetVersion(version))? / 1000;
            ensure!(
                driver >= TOOLKIT.parse()?,
                "the NVIDIA driver serves CUDA {driver}, and this build needs {TOOLKIT}; \
                 upgrade the driver, or build with an older toolkit"
            );
            let (device, mut name) = (made(|device| sys::cuDeviceGet(device, 0))?, [0u8; 256]);
            checked(sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))?;
            let name = CStr::from_bytes_until_nul(&name)?.to_string_lossy().into_owned();
            let attribute = |attribute| made(|value| sys::cuDeviceGetAttribute(value, attribute, device));
            let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            ensure!((major, minor) >= TURING, "the {name} has compute capability {major}.{minor}; nomolab needs 7.5");
            let has_pools = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
            ensure!(has_pools, "the {name} has no memory pools; on a virtual GPU, turn on unified memory");
            ensure!(
                cudarc::cublaslt::sys::is_culib_present(),
                "cuBLAS was not found; add the folder of libcublasLt.so.{TOOLKIT} to LD_LIBRARY_PATH"
            );
            Ok(Self { name, capability: (major, minor), bytes: made(|bytes| sys::cuDeviceTotalMem_v2(bytes, device))? })
        }
    }
}

/// A usable card, and a number format that it has.
pub struct Gpu {
    card: &'static Card,
    format: Format,
}

impl Gpu {
    /// The error says what is missing.
    pub fn find(precision: Precision) -> Result<Self> {
        static CARD: OnceLock<Result<Card>> = OnceLock::new();
        let card = CARD.get_or_init(Card::find).as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let format = match (precision, card.capability >= AMPERE) {
            (Precision::Auto | Precision::Bf16, true) => Format::Bf16,
            (Precision::Auto, false) | (Precision::Fp16, _) => Format::Fp16,
            (Precision::F32, _) => Format::F32,
            (Precision::Bf16, false) => bail!("the {} has no bf16; leave --precision at auto", card.name),
        };
        Ok(Self { card, format })
    }

    pub fn description(&self) -> String {
        format!("cuda ({}, {:.0} GB, {})", self.card.name, self.card.bytes as f64 / 1e9, self.format.precision())
    }

    /// Refuses a model whose rows the kernels of norms and attention can't read.
    pub fn admit(&self, layout: &Layout) -> Result<()> {
        for entry in layout.entries().iter().filter(|entry| entry.role == Role::Gain) {
            let (name, width) = (&entry.name, entry.param.columns);
            ensure!(width.is_multiple_of(VECTOR), "{name} is {width} wide, and a GPU needs a multiple of {VECTOR}");
        }
        Ok(())
    }

    fn check(&self, operations: &[Operation], extent: Extent) -> Vec<Finding> {
        let open =
            |layout: &Layout| Cuda::new(self.description(), self.format, layout, Purpose::Training, CHECKED_PORTION);
        check::examine(open, self.format.precision(), operations, extent)
    }

    /// The long form of the check.
    pub fn examine(&self, operations: &[Operation]) -> Vec<Finding> {
        self.check(operations, Extent::Long)
    }

    /// Gives `work` the device, with room for the parameters of `layout`.
    pub fn open<W: OnDevice>(&self, layout: &Layout, purpose: Purpose, work: W) -> Result<W::Output> {
        // No lock is held while checking: that uses the thread pool, which may hand this thread another model to open.
        static FINDINGS: [OnceLock<Vec<Finding>>; 3] = [const { OnceLock::new() }; 3];
        self.admit(layout)?;
        let known = &FINDINGS[self.format as usize];
        let findings = known.get().cloned().unwrap_or_else(|| self.check(Operation::value_variants(), Extent::Quick));
        let device = Cuda::new(self.description(), self.format, layout, purpose, PORTION)
            .context("cannot put the model on the GPU; try `nomolab doctor`, or use --device cpu")?;
        work.run(Guarded::new(device, layout, known.get_or_init(|| findings))?)
    }
}
