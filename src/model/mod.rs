//! The encoder and its heads; loading and saving them.

mod config;
mod encoder;
mod network;
mod state;
mod stored;
mod weights;

use anyhow::{Result, bail};

use crate::ops::cpu::{Isa, OnDevice};
use crate::ops::plain::Plain;
use crate::ops::{Layout, Purpose};
use crate::settings::{DeviceChoice, Precision};
pub use config::{Config, Family, Head};
use network::Architecture;
pub use network::Network;
pub use state::{read_state, state_note};
pub use stored::{Stored, WEIGHTS_FILE};
pub use weights::{Bits, Tensors};

/// Where a model runs, and in which number format.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub device: DeviceChoice,
    pub precision: Precision,
}

impl Placement {
    /// Refuses what this machine or this build can't do.
    pub fn check(self) -> Result<Isa> {
        if self.device == DeviceChoice::Cuda {
            bail!("this build of nomolab has no CUDA support; use --device cpu");
        }
        Isa::choose(self.precision)
    }
}

/// A network in memory.
pub struct Model {
    pub config: Config,
    pub layout: Layout,
    pub network: Box<dyn Network>,
}

impl Model {
    /// A model whose weights are yet to be initialised or loaded.
    pub fn blank(config: Config, placement: Placement, purpose: Purpose) -> Result<Self> {
        Self::on_cpu(config, placement.check()?, purpose)
    }

    pub fn on_cpu(config: Config, isa: Isa, purpose: Purpose) -> Result<Self> {
        let (architecture, layout) = Architecture::new(&config);
        let network = isa.open(&layout, purpose, architecture)?;
        Ok(Self { config, layout, network })
    }

    /// The slow, obvious version that the tuned ones are held against.
    pub fn plain(config: Config) -> Result<Self> {
        let (architecture, layout) = Architecture::new(&config);
        let network = architecture.run(Plain::new(&layout, candle_core::Device::Cpu)?)?;
        Ok(Self { config, layout, network })
    }
}
