//! Encoders, BiGRUs and n-gram classifiers; loading and saving them.

pub mod bag;
mod config;
mod encoder;
mod head;
mod locality;
mod network;
mod placement;
mod recurrent;
mod state;
mod stored;
mod topics;
mod trained;
mod weights;

use anyhow::Result;

use crate::ops::cpu::Isa;
use crate::ops::reference::Reference;
use crate::ops::{Layout, OnDevice, Purpose};
pub use config::{Config, Family, Head, Link};
use network::Architecture;
pub use network::Network;
pub use placement::Placement;
pub use recurrent::{Bigru, Pooling};
pub use state::{State, read_state, state_note};
pub use stored::{Stored, WEIGHTS_FILE};
pub use topics::Topics;
pub use trained::Trained;
pub use weights::{Bits, Tensors};

/// A network in memory.
pub struct Model {
    pub config: Config,
    pub layout: Layout,
    pub network: Box<dyn Network>,
}

impl Model {
    /// A model whose weights are yet to be initialised or loaded.
    pub fn blank(config: Config, placement: Placement, purpose: Purpose) -> Result<Self> {
        Self::placed(config, |layout, architecture| placement.open(layout, purpose, architecture))
    }

    pub fn on_cpu(config: Config, isa: Isa, purpose: Purpose) -> Result<Self> {
        Self::placed(config, |layout, architecture| isa.open(layout, purpose, architecture))
    }

    /// The slow, obvious version that the tuned ones are held against.
    pub fn reference(config: Config) -> Result<Self> {
        Self::placed(config, |layout, architecture| architecture.run(Reference::new(layout)?))
    }

    fn placed(config: Config, place: impl FnOnce(&Layout, Architecture) -> Result<Box<dyn Network>>) -> Result<Self> {
        let (architecture, layout) = Architecture::new(&config);
        Ok(Self { network: place(&layout, architecture)?, config, layout })
    }
}
