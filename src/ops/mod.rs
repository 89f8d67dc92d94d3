//! The fused operations that models are written in, each with its gradient.
//!
//! [`Device`] and [`GruOps`] declare them. [`reference`] writes them with candle-nn and takes their gradients by
//! autograd; [`cpu`] and [`cuda`] are the tuned versions, which [`check`] compares with the reference.

#[cfg(any(test, feature = "cuda"))]
pub mod addresses;
mod batch;
mod bounds;
mod buckets;
pub mod cards;
pub mod check;
pub mod cpu;
#[cfg_attr(not(feature = "cuda"), path = "cuda/absent.rs")]
pub mod cuda;
mod device;
mod optimizer;
mod parameters;
pub mod random;
pub mod reference;
mod rotary;
mod store;

use std::ops::Range;

pub use batch::Batch;
pub use bounds::Bounds;
pub use device::*;
pub use optimizer::{AdamW, LossScale, Muon, UpdateResult};
pub use parameters::{Buffer, Embeddings, Layout, LazyDecay, Linear, NamedParam, Norm, Param, Purpose, Role};
pub use rotary::Rotary;
pub use store::{BorrowedWeights, DeviceKind, OutOfMemory, Store, release_freed_memory};

/// `whole` in ranges of `size`, of which the last may be shorter.
pub fn cut(whole: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    whole.clone().step_by(size).map(move |start| start..whole.end.min(start + size))
}
