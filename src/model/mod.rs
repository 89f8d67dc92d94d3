//! Encoders, BiGRUs and n-gram classifiers; loading and saving them.

mod architecture;
pub mod bag;
mod bert;
mod bigru;
mod config;
mod head;
mod levels;
mod modernbert;
mod network;
mod placement;
mod shape;
mod state;
mod stored;
mod tensors;
mod transformer;
mod weights;

use anyhow::Result;

use crate::ops::{Layout, Purpose};
#[cfg(test)]
use crate::ops::{OnDevice, cpu::Isa, reference::Reference};
use crate::ranks::{ALONE, Ranks};
pub use architecture::Architecture;
use architecture::Layers;
#[cfg(test)]
pub use bert::BertConfig;
pub use bigru::{Bigru, BigruConfig, Pooling};
pub use config::{Config, Link};
pub use head::{Head, Topics};
pub use network::Network;
pub use placement::Placement;
pub use shape::Dimensions;
pub use state::{Trained, TrainingState, read_state, state_note};
pub use stored::{Blueprint, Stored, WEIGHTS_FILE};
pub use tensors::Tensors;
pub use weights::Bits;

/// A network in memory.
pub struct Model {
    pub config: Config,
    pub layout: Layout,
    pub network: Box<dyn Network>,
    /// Those that share its answering: several only while a run evaluates it.
    pub ranks: &'static Ranks,
}

impl Model {
    /// A model whose weights are yet to be initialised or loaded.
    pub fn blank(config: Config, placement: Placement, purpose: Purpose) -> Result<Self> {
        Self::placed(config, |layout, layers| placement.open(layout, purpose, layers))
    }

    #[cfg(test)]
    pub fn on_cpu(config: Config, isa: Isa, purpose: Purpose) -> Result<Self> {
        Self::placed(config, |layout, layers| isa.open(layout, purpose, layers))
    }

    /// The slow, obvious version that the tuned ones are held against.
    #[cfg(test)]
    pub fn reference(config: Config) -> Result<Self> {
        Self::placed(config, |layout, layers| layers.run(Reference::new(layout)?))
    }

    fn placed(config: Config, place: impl FnOnce(&Layout, Layers) -> Result<Box<dyn Network>>) -> Result<Self> {
        let mut layout = Layout::default();
        let layers = config.architecture.layers(&config.head, &mut layout);
        Ok(Self { network: place(&layout, layers)?, config, layout, ranks: &ALONE })
    }
}
