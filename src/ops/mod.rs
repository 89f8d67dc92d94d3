//! The fused operations that models are written in, each with its gradient.
//!
//! [`Device`] names them. [`plain`] writes them in ordinary candle tensors and takes their gradients by
//! autograd, which makes it the oracle; [`cpu`] and [`cuda`] are the tuned versions. On a GPU, [`check`] holds
//! each operation against the oracle before use, and [`guarded`] puts the oracle in the place of any that fails.

mod adamw;
pub mod addresses;
mod batch;
pub mod cards;
pub mod check;
pub mod cpu;
#[cfg_attr(not(feature = "cuda"), path = "cuda/absent.rs")]
pub mod cuda;
pub mod guarded;
mod loss_scale;
mod parameters;
pub mod plain;
pub mod random;

use std::borrow::Cow;

use anyhow::{Result, bail};

pub use adamw::{AdamW, Outcome};
pub use batch::Batch;
pub use loss_scale::LossScale;
pub use parameters::{Buffer, Dormant, Embeddings, Entry, Layout, Linear, Norm, Param, Purpose, Role};

/// Dropout at one place in a model. Its mask is a function of these, so it is never stored.
pub struct Dropout<'a, D: Device> {
    pub rate: f32,
    /// The place in the model.
    pub site: u32,
    /// A random key for each row.
    pub keys: &'a D::Indices,
}

impl<D: Device> Clone for Dropout<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Device> Copy for Dropout<'_, D> {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// The exact one, by the error function.
    Gelu,
    Tanh,
}

/// What a linear layer's backward pass does to its input's gradient while that is at hand.
pub enum Merge<'a, M> {
    Nothing,
    /// Adds the gradient that came by a residual connection.
    Add(&'a M),
    /// Multiplies by the slope of the activation before it.
    Multiply(&'a M),
}

/// Weights that stay in their owner's memory.
pub type Lent = Box<dyn AsRef<[f32]> + Send + Sync>;

/// How one target fared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    pub loss: f32,
    /// How many classes scored higher than the target.
    pub rank: u32,
}

/// The error of a device that has no room for what it was asked. A smaller batch may still fit.
#[derive(Debug)]
pub struct OutOfMemory;

impl std::fmt::Display for OutOfMemory {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("the GPU is out of memory")
    }
}

impl std::error::Error for OutOfMemory {}

/// A model's weights, gradients and optimiser state, as flat buffers on some device.
pub trait Store: Send {
    /// The hardware and number format, for people.
    fn description(&self) -> String;

    /// Values as stored: rows that are [`Dormant`] still lack their decay.
    fn read(&self, buffer: Buffer, param: Param) -> Result<Cow<'_, [f32]>>;

    fn write(&mut self, buffer: Buffer, param: Param, values: &[f32]) -> Result<()>;

    /// Writes the word table's weights, or reads them where they are if they will never change: a text
    /// needs few of XLM-R's 250,002 rows, and copying them all would take longer than answering.
    fn lend_table(&mut self, param: Param, values: Lent) -> Result<()> {
        self.write(Buffer::Weights, param, (*values).as_ref())
    }

    /// Clips the accumulated gradients, takes an AdamW step and clears them.
    /// If the loss or gradient is not finite, the weights and moments stay as they were.
    fn update(&mut self, step: &AdamW) -> Result<Outcome>;

    /// Starts an [`Store::update`]. A device that lags behind the host leaves its outcome to [`Store::collect`].
    fn submit(&mut self, step: &AdamW) -> Result<Option<Outcome>> {
        self.update(step).map(Some)
    }

    /// Waits for the earliest outcome that [`Store::submit`] held back.
    fn collect(&mut self) -> Result<Outcome> {
        bail!("no update is under way")
    }

    /// Forgets the gradients and loss since the last update, after [`OutOfMemory`].
    fn discard(&mut self) -> Result<()> {
        bail!("this device cannot take back a part of a step")
    }

    /// What the user should be told and has not been yet.
    fn take_notes(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// None where the number format needs none.
    fn loss_scale(&self) -> Result<Option<LossScale>> {
        Ok(None)
    }

    /// Has no effect where the number format needs none.
    fn set_loss_scale(&mut self, _: LossScale) -> Result<()> {
        Ok(())
    }

    fn dormant(&self) -> Option<&Dormant> {
        None
    }

    /// Takes over the state of a store that let rows lie dormant, after its weights were written here.
    fn adopt(&mut self, dormant: Dormant) -> Result<()> {
        let mut table = self.read(Buffer::Weights, dormant.table)?.into_owned();
        dormant.settle(&mut table);
        self.write(Buffer::Weights, dormant.table, &table)
    }
}

/// The operations. Each `_backward` takes the gradient of its operation's output, adds to the gradients of
/// the parameters involved, and returns the gradient of the input.
pub trait Device: Store + Sized {
    /// Activations: a row for each token.
    type Matrix;
    type Indices;
    /// What attention keeps for its backward pass, besides its input and output.
    type Attended;
    /// What layer normalisation keeps for its backward pass.
    type Normalized;
    /// What a recurrence keeps for its backward pass.
    type Recurred;

    fn upload(&mut self, values: &[u32]) -> Result<Self::Indices>;

    fn download(&mut self, matrix: &Self::Matrix) -> Result<Vec<f32>>;

    /// `words[id] + positions[position] + types[0]`
    fn embed(&mut self, tables: &Embeddings, ids: &Self::Indices, positions: &Self::Indices) -> Result<Self::Matrix>;

    fn embed_backward(
        &mut self,
        tables: &Embeddings,
        ids: &Self::Indices,
        positions: &Self::Indices,
        gradient: &Self::Matrix,
    ) -> Result<()>;

    /// `table[id]`
    fn look_up(&mut self, table: Param, ids: &Self::Indices) -> Result<Self::Matrix>;

    fn look_up_backward(&mut self, table: Param, ids: &Self::Indices, gradient: &Self::Matrix) -> Result<()>;

    /// `input · weightᵀ + bias`
    fn linear(&mut self, input: &Self::Matrix, layer: Linear) -> Result<Self::Matrix>;

    /// `activation(linear(input))`, and for training the activation's slope at each element.
    fn linear_activated(
        &mut self,
        input: &Self::Matrix,
        layer: Linear,
        activation: Activation,
        purpose: Purpose,
    ) -> Result<(Self::Matrix, Option<Self::Matrix>)>;

    fn linear_backward(
        &mut self,
        input: &Self::Matrix,
        layer: Linear,
        gradient: &Self::Matrix,
        merge: Merge<Self::Matrix>,
    ) -> Result<Self::Matrix>;

    /// Self-attention within each sequence. A row of `qkv` is a token's query, key and value; sequence `i`
    /// is rows `bounds[i]..bounds[i + 1]`. Head `h` drops out at `dropout.site + h`.
    fn attention(
        &mut self,
        qkv: &Self::Matrix,
        bounds: &Self::Indices,
        heads: usize,
        dropout: Dropout<Self>,
    ) -> Result<(Self::Matrix, Self::Attended)>;

    /// `forward` is what [`Device::attention`] returned.
    fn attention_backward(
        &mut self,
        qkv: &Self::Matrix,
        bounds: &Self::Indices,
        heads: usize,
        dropout: Dropout<Self>,
        forward: (&Self::Matrix, &Self::Attended),
        gradient: &Self::Matrix,
    ) -> Result<Self::Matrix>;

    /// A GRU of `U` units run each way along each sequence from a state of zero, which gives `[T, 2U]`. A row of
    /// `input` has the token's share `x` of the three gates, forward and then backward; `layer` is `[6U, U]`, and
    /// gives the state's share `s` in the same order. As in PyTorch:
    ///
    /// `r = σ(x₁ + s₁)`, `z = σ(x₂ + s₂)`, `n = tanh(x₃ + r·s₃)`, and the next state is `(1 - z)·n + z·state`.
    fn recur(
        &mut self,
        input: Self::Matrix,
        layer: Linear,
        bounds: &Self::Indices,
    ) -> Result<(Self::Matrix, Self::Recurred)>;

    fn recur_backward(
        &mut self,
        kept: Self::Recurred,
        layer: Linear,
        bounds: &Self::Indices,
        gradient: &Self::Matrix,
    ) -> Result<Self::Matrix>;

    /// `layer_norm(input)`, or with a residual `layer_norm(dropout(input) + residual)`.
    fn norm(
        &mut self,
        input: Self::Matrix,
        residual: Option<(&Self::Matrix, Dropout<Self>)>,
        layer: Norm,
    ) -> Result<(Self::Matrix, Self::Normalized)>;

    /// Returns the gradient of the normalised sum, which is also the residual's, and where dropout
    /// makes the input's differ from it, the input's.
    fn norm_backward(
        &mut self,
        kept: Self::Normalized,
        dropout: Option<Dropout<Self>>,
        layer: Norm,
        gradient: Self::Matrix,
    ) -> Result<(Self::Matrix, Option<Self::Matrix>)>;

    /// Is its own backward pass.
    fn dropout(&mut self, input: Self::Matrix, dropout: Dropout<Self>) -> Result<Self::Matrix>;

    /// A [`Merge`] by itself.
    fn merge(&mut self, input: Self::Matrix, merge: Merge<Self::Matrix>) -> Result<Self::Matrix>;

    /// Row `i` is the mean of rows `bounds[i]..bounds[i + 1]`.
    fn pool(&mut self, input: &Self::Matrix, bounds: &Self::Indices) -> Result<Self::Matrix>;

    fn pool_backward(&mut self, gradient: &Self::Matrix, bounds: &Self::Indices) -> Result<Self::Matrix>;

    /// Row `i` is the sum of rows `bounds[i]..bounds[i + 1]` of `values`, weighted by a softmax down each column of
    /// `scores`; a single column serves them all. Without scores it is each column's maximum, the first of equals.
    fn summarize(
        &mut self,
        values: &Self::Matrix,
        scores: Option<&Self::Matrix>,
        bounds: &Self::Indices,
    ) -> Result<Self::Matrix>;

    /// Returns the gradients of the values and of the scores.
    fn summarize_backward(
        &mut self,
        values: &Self::Matrix,
        scores: Option<&Self::Matrix>,
        bounds: &Self::Indices,
        gradient: &Self::Matrix,
    ) -> Result<(Self::Matrix, Option<Self::Matrix>)>;

    /// Each row over its divisor. Is its own backward pass.
    fn divide(&mut self, input: &Self::Matrix, divisors: &Self::Indices) -> Result<Self::Matrix>;

    /// The given rows, which rise.
    fn select(&mut self, input: &Self::Matrix, rows: &Self::Indices) -> Result<Self::Matrix>;

    fn select_backward(&mut self, gradient: &Self::Matrix, rows: &Self::Indices, height: usize)
    -> Result<Self::Matrix>;

    /// `linear(input)` in f32, row after row.
    fn logits(&mut self, input: &Self::Matrix, layer: Linear) -> Result<Vec<f32>>;

    /// Holds `linear(input)` against a target for each row.
    fn judge(&mut self, input: &Self::Matrix, layer: Linear, targets: &Self::Indices) -> Result<Vec<Verdict>>;

    /// Adds `scale` times the summed cross-entropy of `linear(input)` to the step's loss, and goes back
    /// through the layer at once, so that the logits need not be kept.
    fn cross_entropy(
        &mut self,
        input: &Self::Matrix,
        layer: Linear,
        targets: &Self::Indices,
        scale: f32,
    ) -> Result<Self::Matrix>;

    /// [`Device::cross_entropy`] with no layer. Returns the gradient of the logits.
    fn logit_loss(&mut self, logits: Self::Matrix, targets: &Self::Indices, scale: f32) -> Result<Self::Matrix>;
}

/// A device whose operations can be tried, and replaced, one at a time.
pub trait Accelerator: Device {
    fn upload_matrix(&mut self, values: &[f32], columns: usize) -> Result<Self::Matrix>;

    fn columns(matrix: &Self::Matrix) -> usize;

    /// What was uploaded.
    fn listed(indices: &Self::Indices) -> &Vec<u32>;

    /// The loss of the step so far.
    fn loss(&self) -> Result<f64>;

    fn set_loss(&mut self, loss: f64) -> Result<()>;

    /// What the gradients on the device have been multiplied by.
    fn loss_factor(&self) -> Result<f32> {
        Ok(self.loss_scale()?.map_or(1.0, |scale| scale.factor))
    }
}
