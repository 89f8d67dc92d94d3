//! Finding a GPU that this build can use. One whose operations fail their check is not used.

use std::ffi::CStr;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use super::driver::{card, checked, made};
use super::format::NumberFormat;
use super::{Cuda, PORTION};
use crate::ops::addresses::VECTOR;
use crate::ops::check::{self, CheckResult, Extent, Operation};
use crate::ops::{DeviceKind, Layout, OnDevice, Purpose, Role};
use crate::settings::Precision;

/// The major version of the toolkit that compiled the kernels.
const TOOLKIT: &str = env!("NOMOLAB_CUDA_MAJOR");
const TURING: (i32, i32) = (7, 5);
const AMPERE: (i32, i32) = (8, 0);
/// Small enough that the check's logits come in several portions.
const CHECKED_PORTION: usize = 1 << 15;

struct CardInfo {
    name: String,
    bus: String,
    capability: (i32, i32),
    bytes: usize,
}

impl CardInfo {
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
            let (device, mut name) = (card()?, [0u8; 256]);
            checked(sys::cuDeviceGetPCIBusId(name.as_mut_ptr().cast(), 255, device))?;
            let bus = CStr::from_bytes_until_nul(&name)?.to_string_lossy().into_owned();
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
            Ok(Self {
                name,
                bus,
                capability: (major, minor),
                bytes: made(|bytes| sys::cuDeviceTotalMem_v2(bytes, device))?,
            })
        }
    }
}

/// A usable card, and a number format that it has.
pub struct Gpu {
    card: &'static CardInfo,
    format: NumberFormat,
}

impl Gpu {
    /// The error says what is missing.
    pub fn find(precision: Precision) -> Result<Self> {
        static CARD: OnceLock<Result<CardInfo>> = OnceLock::new();
        let card = CARD.get_or_init(CardInfo::find).as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let format = match (precision, card.capability >= AMPERE) {
            (Precision::Auto | Precision::Bf16, true) => NumberFormat::Bf16,
            (Precision::Auto, false) | (Precision::Fp16, _) => NumberFormat::Fp16,
            (Precision::F32, _) => NumberFormat::F32,
            (Precision::Int8, _) => bail!("--precision int8 is for the CPU"),
            (Precision::Bf16, false) => bail!("the {} has no bf16; leave --precision at auto", card.name),
        };
        Ok(Self { card, format })
    }

    pub fn description(&self) -> String {
        format!("cuda ({}, {:.0} GB, {})", self.card.name, self.card.bytes as f64 / 1e9, self.format.precision())
    }

    /// Its place on the PCI bus.
    pub fn bus(&self) -> &str {
        &self.card.bus
    }

    /// Refuses a model whose rows the kernels of norms and attention can't read, and a GPU that fails its check.
    pub fn admit(&self, layout: &Layout) -> Result<()> {
        for entry in layout.entries().iter().filter(|entry| entry.role == Role::Gain) {
            let (name, width) = (&entry.name, entry.param.columns);
            ensure!(width.is_multiple_of(VECTOR), "{name} is {width} wide, and a GPU needs a multiple of {VECTOR}");
        }
        // No lock is held while checking: that uses the thread pool, which may hand this thread another model to open.
        static FAILURES: [OnceLock<Option<String>>; 3] = [const { OnceLock::new() }; 3];
        let known = &FAILURES[self.format as usize];
        let failure = known.get().cloned().unwrap_or_else(|| {
            let mut results = self.check(Operation::value_variants(), Extent::Quick).into_iter();
            results.find_map(|result| Some(format!("{}: {}", result.operation, result.failure?)))
        });
        match known.get_or_init(|| failure) {
            Some(failure) => bail!("the GPU failed its check ({failure}); `nomolab doctor` tries each operation"),
            None => Ok(()),
        }
    }

    fn check(&self, operations: &[Operation], extent: Extent) -> Vec<CheckResult> {
        let open =
            |layout: &Layout| Cuda::new(self.description(), self.format, layout, Purpose::Training, CHECKED_PORTION);
        let device = (DeviceKind::Gpu, self.format.precision());
        check::examine(|layout, work| work.run(open(layout)?), device, operations, extent)
    }

    /// The long form of the check.
    pub fn examine(&self, operations: &[Operation]) -> Vec<CheckResult> {
        self.check(operations, Extent::Long)
    }

    /// Gives `work` the device, with room for the parameters of `layout`.
    pub fn open<W: OnDevice>(&self, layout: &Layout, purpose: Purpose, work: W) -> Result<W::Output> {
        self.admit(layout)?;
        let device = Cuda::new(self.description(), self.format, layout, purpose, PORTION)
            .context("cannot put the model on the GPU; try `nomolab doctor`, or use --device cpu")?;
        work.run(device)
    }
}
