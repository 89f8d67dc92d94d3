//! Every operation on an NVIDIA GPU. Each queues its kernels on one stream and returns; only reading a value waits.
//!
//! A file here launches the kernels of its namesake in `kernels/`. Kernels trust their arguments, so each operation
//! first checks every shape and index against the others.

mod adamw;
mod attention;
mod buffers;
mod cross_entropy;
mod driver;
mod format;
mod gpu;
mod gru;
mod launch;
mod linear;
mod matrix;
mod muon;
mod nccl;
mod norm;
mod pooling;
mod product;
mod rotary;
mod rows;
mod staging;
mod sum;

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;

use super::addresses::Addresses;
use super::{Layout, Param, Purpose};
use adamw::StepState;
use driver::{Allocation, Pinned, Stream};
use format::NumberFormat;
pub use gpu::Gpu;
use launch::Launcher;
use product::Products;
use staging::Staging;
use sum::Sum;

/// The most logits held at once: those of 64 x 512 tokens of a base model.
const PORTION: usize = 1 << 28;

struct Cuda {
    /// First, so that it is dropped before the memory that it sums.
    sum: Option<Sum>,
    description: String,
    format: NumberFormat,
    portion: usize,
    addresses: Addresses,
    /// One for each `Buffer`; for inference, the weights alone.
    buffers: Vec<Arc<Allocation>>,
    /// The weights in 16 bits, unless products are in f32.
    rounded: Option<Arc<Allocation>>,
    page_kinds: Allocation,
    /// The matrices that Muon updates.
    block_matrices: Vec<Param>,
    /// Room for the partial sums of the gradient's norm.
    squares: Allocation,
    step_state: Allocation,
    /// The steps whose updates are queued, each with the place where its state will arrive.
    awaited: VecDeque<(u64, Pinned)>,
    /// Such places that are free again.
    readbacks: Vec<Pinned>,
    notes: Vec<String>,
    launcher: Launcher,
    products: Products,
    staging: Staging,
    stream: Arc<Stream>,
}

impl Cuda {
    fn new(
        description: String,
        format: NumberFormat,
        layout: &Layout,
        purpose: Purpose,
        portion: usize,
    ) -> Result<Self> {
        let (stream, addresses) = (Stream::new()?, Addresses::new(layout));
        let mut staging = Staging::new(&stream)?;
        let mut filled = |bytes: &[u8]| {
            stream.allocate(bytes.len()).and_then(|block| staging.upload(&block, 0, bytes).map(|()| block))
        };
        let zeros = |format: NumberFormat| {
            stream.allocate(addresses.size() * format.bytes()).and_then(|block| block.clear().map(|()| Arc::new(block)))
        };
        let buffers = if purpose == Purpose::Training { 4 } else { 1 };
        Ok(Self {
            sum: None,
            description,
            format,
            portion,
            launcher: Launcher::new(&stream, format)?,
            products: Products::new(&stream)?,
            buffers: (0..buffers).map(|_| zeros(NumberFormat::F32)).collect::<Result<_>>()?,
            rounded: (format != NumberFormat::F32).then(|| zeros(format)).transpose()?,
            page_kinds: filled(&addresses.kinds)?,
            block_matrices: layout.block_matrices().collect(),
            squares: stream.allocate(4 * adamw::NORM_BLOCKS)?,
            step_state: filled(bytemuck::bytes_of(&StepState::first(format)))?,
            awaited: VecDeque::new(),
            readbacks: Vec::new(),
            notes: Vec::new(),
            addresses,
            staging,
            stream,
        })
    }
}
