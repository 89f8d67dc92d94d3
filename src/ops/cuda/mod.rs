//! Every operation on an NVIDIA GPU. Each queues its kernels on one stream and returns; only reading a value waits.
//!
//! A file here launches the kernels of its namesake in `kernels/`.

mod adamw;
mod attention;
mod cross_entropy;
mod driver;
mod format;
mod gpu;
mod launch;
mod linear;
mod matrix;
mod norm;
mod product;
mod recurrence;
mod rows;
mod staging;
mod summary;

use std::collections::VecDeque;
use std::mem::offset_of;
use std::sync::Arc;

use anyhow::Result;

use super::addresses::Addresses;
use super::{
    Accelerator, Activation, Device, Dropout, Embeddings, Layout, Linear, Merge, Norm, Param, Purpose, Verdict,
};
use adamw::Ledger;
use driver::{Block, Pinned, Stream};
use format::Format;
pub use gpu::Gpu;
use launch::Launcher;
use matrix::{Indices, Matrix};
use product::{Plus, Products};
use staging::Staging;

/// The most logits held at once: those of 64 x 512 tokens of a base model.
const PORTION: usize = 1 << 28;

struct Cuda {
    description: String,
    format: Format,
    portion: usize,
    addresses: Addresses,
    /// One for each `Buffer`; for inference, the weights alone.
    buffers: Vec<Block>,
    /// The weights in 16 bits, unless products are in f32.
    rounded: Option<Block>,
    decays: Block,
    /// Room for the partial sums of the gradient's norm.
    squares: Block,
    ledger: Block,
    /// The steps whose updates are queued, each with the place where its ledger will arrive.
    awaited: VecDeque<(u64, Pinned)>,
    /// Such places that are free again.
    receipts: Vec<Pinned>,
    notes: Vec<String>,
    launcher: Launcher,
    products: Products,
    staging: Staging,
    stream: Arc<Stream>,
}

impl Cuda {
    fn new(description: String, format: Format, layout: &Layout, purpose: Purpose, portion: usize) -> Result<Self> {
        let (stream, addresses) = (Stream::new()?, Addresses::new(layout));
        let mut staging = Staging::new(&stream)?;
        let mut filled = |bytes: &[u8]| {
            stream.allocate(bytes.len()).and_then(|block| staging.upload(block.address, bytes).map(|()| block))
        };
        let zeros = |format: Format| {
            stream.allocate(addresses.size() * format.bytes()).and_then(|block| block.clear().map(|()| block))
        };
        let buffers = if purpose == Purpose::Training { 4 } else { 1 };
        Ok(Self {
            description,
            format,
            portion,
            launcher: Launcher::new(&stream, format)?,
            products: Products::new(&stream)?,
            buffers: (0..buffers).map(|_| zeros(Format::F32)).collect::<Result<_>>()?,
            rounded: (format != Format::F32).then(|| zeros(format)).transpose()?,
            decays: filled(&addresses.decays)?,
            squares: stream.allocate(4 * adamw::NORM_BLOCKS)?,
            ledger: filled(bytemuck::bytes_of(&Ledger::first(format)))?,
            awaited: VecDeque::new(),
            receipts: Vec::new(),
            notes: Vec::new(),
            addresses,
            staging,
            stream,
        })
    }
}

impl Accelerator for Cuda {
    fn upload_matrix(&mut self, values: &[f32], columns: usize) -> Result<Matrix> {
        self.send_matrix(values, columns)
    }

    fn columns(matrix: &Matrix) -> usize {
        matrix.view.columns
    }

    fn listed(indices: &Indices) -> &Vec<u32> {
        &indices.values
    }

    fn loss(&self) -> Result<f64> {
        Ok(self.read_ledger()?.loss.into())
    }

    fn set_loss(&mut self, loss: f64) -> Result<()> {
        self.write_ledger(offset_of!(Ledger, loss), loss as f32)
    }
}

impl Device for Cuda {
    type Matrix = Matrix;
    type Indices = Indices;
    type Attended = Block;
    type Normalized = norm::Normalized;
    type Recurred = recurrence::Kept;

    fn upload(&mut self, values: &[u32]) -> Result<Indices> {
        Ok(Indices { block: self.send(bytemuck::cast_slice(values))?, values: values.to_vec() })
    }

    fn download(&mut self, matrix: &Matrix) -> Result<Vec<f32>> {
        self.fetch(matrix.view)
    }

    fn embed(&mut self, tables: &Embeddings, ids: &Indices, positions: &Indices) -> Result<Matrix> {
        self.table_rows(tables.words, ids, Some((tables, positions)))
    }

    fn embed_backward(
        &mut self,
        tables: &Embeddings,
        ids: &Indices,
        positions: &Indices,
        gradient: &Matrix,
    ) -> Result<()> {
        self.add_to_rows(tables.words, ids, gradient.view)?;
        self.add_to_rows(tables.positions, positions, gradient.view)?;
        self.add_column_sums(gradient.view, gradient.sums.as_ref(), tables.types.row(0))
    }

    fn look_up(&mut self, table: Param, ids: &Indices) -> Result<Matrix> {
        self.table_rows(table, ids, None)
    }

    fn look_up_backward(&mut self, table: Param, ids: &Indices, gradient: &Matrix) -> Result<()> {
        self.add_to_rows(table, ids, gradient.view)
    }

    fn linear(&mut self, input: &Matrix, layer: Linear) -> Result<Matrix> {
        self.project(input.view, layer, Plus::Bias(self.rounded(layer.bias)?.address), self.format)
    }

    fn linear_activated(
        &mut self,
        input: &Matrix,
        layer: Linear,
        activation: Activation,
        purpose: Purpose,
    ) -> Result<(Matrix, Option<Matrix>)> {
        self.affine_activated(input.view, layer, activation, purpose)
    }

    fn linear_backward(
        &mut self,
        input: &Matrix,
        layer: Linear,
        gradient: &Matrix,
        merge: Merge<Matrix>,
    ) -> Result<Matrix> {
        let mut d_input = self.matrix(input.view.rows, input.view.columns)?;
        let (plus, afterwards) = match merge {
            Merge::Add(other) => (Plus::Matrix(other.view), Merge::Nothing),
            other => (Plus::Nothing, other),
        };
        self.affine_backward(input.view, layer, (gradient.view, gradient.sums.as_ref()), plus, d_input.view)?;
        self.merge_into(&mut d_input, afterwards)?;
        Ok(d_input)
    }

    fn attention(
        &mut self,
        qkv: &Matrix,
        bounds: &Indices,
        heads: usize,
        dropout: Dropout<Self>,
    ) -> Result<(Matrix, Block)> {
        self.attend(qkv, bounds, heads, dropout)
    }

    fn attention_backward(
        &mut self,
        qkv: &Matrix,
        bounds: &Indices,
        heads: usize,
        dropout: Dropout<Self>,
        forward: (&Matrix, &Block),
        gradient: &Matrix,
    ) -> Result<Matrix> {
        self.attend_backward(qkv, bounds, heads, dropout, forward, gradient)
    }

    fn recur(&mut self, input: Matrix, layer: Linear, bounds: &Indices) -> Result<(Matrix, Self::Recurred)> {
        self.states(input.view, layer, bounds)
    }

    fn recur_backward(
        &mut self,
        kept: Self::Recurred,
        layer: Linear,
        bounds: &Indices,
        gradient: &Matrix,
    ) -> Result<Matrix> {
        self.states_backward(&kept, layer, bounds, gradient.view)
    }

    fn norm(
        &mut self,
        input: Matrix,
        residual: Option<(&Matrix, Dropout<Self>)>,
        layer: Norm,
    ) -> Result<(Matrix, Self::Normalized)> {
        self.normalize(input, residual, layer)
    }

    fn norm_backward(
        &mut self,
        kept: Self::Normalized,
        dropout: Option<Dropout<Self>>,
        layer: Norm,
        gradient: Matrix,
    ) -> Result<(Matrix, Option<Matrix>)> {
        self.normalize_backward(kept, dropout, layer, gradient)
    }

    fn dropout(&mut self, mut input: Matrix, dropout: Dropout<Self>) -> Result<Matrix> {
        if dropout.is_active() {
            let (count, stride) = (input.view.elements(), input.view.stride());
            self.launcher.launch_flat("drop_out", count, &[&input, &Some(dropout), &count, &stride])?;
            input.sums = None;
        }
        Ok(input)
    }

    fn merge(&mut self, mut input: Matrix, merge: Merge<Matrix>) -> Result<Matrix> {
        self.merge_into(&mut input, merge)?;
        Ok(input)
    }

    fn pool(&mut self, input: &Matrix, bounds: &Indices) -> Result<Matrix> {
        self.means(input.view, bounds)
    }

    fn pool_backward(&mut self, gradient: &Matrix, bounds: &Indices) -> Result<Matrix> {
        let groups = bounds.values.windows(2).zip(0..).flat_map(|(rows, group)| (rows[0]..rows[1]).map(move |_| group));
        let sources = self.upload(&Vec::from_iter(groups))?;
        self.gather(gradient.view, &sources, Some(&bounds.block))
    }

    fn summarize(&mut self, values: &Matrix, scores: Option<&Matrix>, bounds: &Indices) -> Result<Matrix> {
        self.summaries(values.view, scores, bounds)
    }

    fn summarize_backward(
        &mut self,
        values: &Matrix,
        scores: Option<&Matrix>,
        bounds: &Indices,
        gradient: &Matrix,
    ) -> Result<(Matrix, Option<Matrix>)> {
        self.summaries_backward(values.view, scores, bounds, gradient.view)
    }

    fn divide(&mut self, input: &Matrix, divisors: &Indices) -> Result<Matrix> {
        let (out, count) = (self.matrix(input.view.rows, input.view.columns)?, input.view.elements());
        self.launcher.launch_flat("divide", count, &[&out, input, &divisors.block, &count, &input.view.stride()])?;
        Ok(out)
    }

    fn select(&mut self, input: &Matrix, rows: &Indices) -> Result<Matrix> {
        rows.below(input.view.rows)?;
        self.gather(input.view, rows, None)
    }

    fn select_backward(&mut self, gradient: &Matrix, rows: &Indices, height: usize) -> Result<Matrix> {
        let mut sources = vec![u32::MAX; height];
        rows.values.iter().zip(0..).for_each(|(&row, source)| sources[row as usize] = source);
        let sources = self.upload(&sources)?;
        self.gather(gradient.view, &sources, None)
    }

    fn logits(&mut self, input: &Matrix, layer: Linear) -> Result<Vec<f32>> {
        self.scores(input.view, layer)
    }

    fn judge(&mut self, input: &Matrix, layer: Linear, targets: &Indices) -> Result<Vec<Verdict>> {
        self.verdicts(input.view, layer, targets)
    }

    fn cross_entropy(&mut self, input: &Matrix, layer: Linear, targets: &Indices, scale: f32) -> Result<Matrix> {
        self.loss_backward(input.view, layer, targets, scale)
    }

    fn logit_loss(&mut self, logits: Matrix, targets: &Indices, scale: f32) -> Result<Matrix> {
        self.loss_in_place(logits, targets, scale)
    }
}
