//! The operations, a trait for each family. `cpu` and `cuda` implement each trait in a file of its own.
//!
//! Each `_backward` takes the gradient of its operation's output, adds to the gradients of the parameters
//! involved, and returns the gradient of the input.

use anyhow::Result;

use super::{Bounds, Embeddings, Linear, Norm, Param, Purpose, Rotary, Store};

/// All that an encoder and its heads need.
pub trait Device: RowOps + LinearOps + AttentionOps + NormOps + PoolingOps + LossOps {}

impl<D: RowOps + LinearOps + AttentionOps + NormOps + PoolingOps + LossOps> Device for D {}

/// Work that can be done on a device of any type.
pub trait OnDevice {
    type Output;

    fn run<D: Device + GruOps + 'static>(self, device: D) -> Result<Self::Output>;
}

/// Moving values to and from a device.
pub trait Backend: Store + Sized {
    /// Activations: a row for each token.
    type Matrix;
    type Indices;

    fn upload(&mut self, values: &[u32]) -> Result<Self::Indices>;

    fn upload_matrix(&mut self, values: &[f32], columns: usize) -> Result<Self::Matrix>;

    fn download(&mut self, matrix: &Self::Matrix) -> Result<Vec<f32>>;
}

/// Dropout at one place in a model. Its mask is a function of these, so it is never stored.
pub struct Dropout<'a, D: Backend> {
    pub rate: f32,
    /// The place in the model.
    pub site: u32,
    /// A random key for each row.
    pub keys: &'a D::Indices,
}

impl<D: Backend> Clone for Dropout<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Backend> Copy for Dropout<'_, D> {}

pub trait RowOps: Backend {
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

    /// The given rows, which rise.
    fn select(&mut self, input: &Self::Matrix, rows: &Self::Indices) -> Result<Self::Matrix>;

    fn select_backward(&mut self, gradient: &Self::Matrix, rows: &Self::Indices, height: usize)
    -> Result<Self::Matrix>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// The exact one, by the error function.
    Gelu,
    Tanh,
    /// GELU of a row's first half, times its second half.
    Geglu,
}

/// An element-wise step that a linear layer's backward pass applies to its input's gradient.
pub enum Merge<'a, M> {
    Nothing,
    /// Adds the gradient that came by a residual connection.
    Add(&'a M),
    /// Multiplies by the slope of the activation before it.
    Multiply(&'a M),
    /// Multiplies by each half of [`Activation::Geglu`]'s slopes, which makes the gradient twice as wide.
    Gate(&'a M),
}

pub trait LinearOps: Backend {
    /// `input · weightᵀ + bias`
    fn linear(&mut self, input: &Self::Matrix, layer: Linear) -> Result<Self::Matrix>;

    /// `activation(linear(input))`, and for training the activation's slope at each of the layer's outputs.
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

    /// A [`Merge`] by itself, other than a gate.
    fn merge(&mut self, input: Self::Matrix, merge: Merge<Self::Matrix>) -> Result<Self::Matrix>;
}

/// Multi-head attention within each sequence. Head `h` drops out at `dropout.site + h`.
pub struct SelfAttention<'a, D: Backend> {
    pub sequences: &'a Bounds<D>,
    pub heads: usize,
    /// How many tokens away a query sees on each side; none for the whole sequence.
    pub reach: Option<usize>,
    pub dropout: Dropout<'a, D>,
}

pub trait AttentionOps: Backend {
    /// What the backward pass needs besides the input and the output.
    type AttentionTape;

    /// Turns the queries and keys of `qkv`, whose rows are as [`AttentionOps::attention`] takes them.
    fn rotate(&mut self, qkv: Self::Matrix, rotary: &Rotary<Self>, positions: &Self::Indices) -> Result<Self::Matrix>;

    fn rotate_backward(
        &mut self,
        gradient: Self::Matrix,
        rotary: &Rotary<Self>,
        positions: &Self::Indices,
    ) -> Result<Self::Matrix>;

    /// A row of `qkv` is a token's query, key and value.
    fn attention(
        &mut self,
        qkv: &Self::Matrix,
        attention: SelfAttention<Self>,
    ) -> Result<(Self::Matrix, Self::AttentionTape)>;

    /// `forward` is what [`AttentionOps::attention`] returned.
    fn attention_backward(
        &mut self,
        qkv: &Self::Matrix,
        attention: SelfAttention<Self>,
        forward: (&Self::Matrix, &Self::AttentionTape),
        gradient: &Self::Matrix,
    ) -> Result<Self::Matrix>;
}

/// What a norm adds to its input.
pub struct Residual<'a, D: Backend> {
    pub values: &'a D::Matrix,
    /// Of the input.
    pub dropout: Dropout<'a, D>,
    /// Whether the sum goes on past the norm, as in a pre-norm encoder.
    pub keeps_sum: bool,
}

pub struct Normalized<D: NormOps> {
    pub output: D::Matrix,
    pub sum: Option<D::Matrix>,
    pub tape: D::NormTape,
}

pub trait NormOps: Backend {
    type NormTape;

    /// `layer_norm(input)`, or with a residual `layer_norm(dropout(input) + residual)`.
    fn norm(&mut self, input: Self::Matrix, residual: Option<Residual<Self>>, layer: Norm) -> Result<Normalized<Self>>;

    /// Returns the gradient of the normalised sum, which is also the residual's, and where dropout
    /// makes the input's differ from it, the input's. `d_sum` is the gradient of a sum that was kept.
    fn norm_backward(
        &mut self,
        tape: Self::NormTape,
        dropout: Option<Dropout<Self>>,
        layer: Norm,
        gradient: Self::Matrix,
        d_sum: Option<&Self::Matrix>,
    ) -> Result<(Self::Matrix, Option<Self::Matrix>)>;

    /// Is its own backward pass.
    fn dropout(&mut self, input: Self::Matrix, dropout: Dropout<Self>) -> Result<Self::Matrix>;
}

pub trait PoolingOps: Backend {
    /// The mean of each group of rows.
    fn pool(&mut self, input: &Self::Matrix, bounds: &Bounds<Self>) -> Result<Self::Matrix>;

    fn pool_backward(&mut self, gradient: &Self::Matrix, bounds: &Bounds<Self>) -> Result<Self::Matrix>;

    /// Attention pooling: the sum of each group's rows of `values`, weighted by a softmax down each column of `scores`;
    /// a single column serves them all. Without scores it is max pooling, which takes the first of equals.
    fn summarize(
        &mut self,
        values: &Self::Matrix,
        scores: Option<&Self::Matrix>,
        bounds: &Bounds<Self>,
    ) -> Result<Self::Matrix>;

    /// Returns the gradients of the values and of the scores.
    fn summarize_backward(
        &mut self,
        values: &Self::Matrix,
        scores: Option<&Self::Matrix>,
        bounds: &Bounds<Self>,
        gradient: &Self::Matrix,
    ) -> Result<(Self::Matrix, Option<Self::Matrix>)>;

    /// Each row over its divisor. Is its own backward pass.
    fn divide(&mut self, input: &Self::Matrix, divisors: &Self::Indices) -> Result<Self::Matrix>;
}

/// One target's loss and rank.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
pub struct TargetScore {
    pub loss: f32,
    /// How many classes scored higher than the target.
    pub rank: u32,
}

pub trait LossOps: Backend {
    /// `linear(input)` in f32, row after row.
    fn logits(&mut self, input: &Self::Matrix, layer: Linear) -> Result<Vec<f32>>;

    /// Compares `linear(input)` with a target for each row.
    fn score_targets(
        &mut self,
        input: &Self::Matrix,
        layer: Linear,
        targets: &Self::Indices,
    ) -> Result<Vec<TargetScore>>;

    /// Adds `scale` times the summed cross-entropy of `linear(input)` to the step's loss, and goes back
    /// through the layer at once, so that the logits need not be kept.
    fn cross_entropy(
        &mut self,
        input: &Self::Matrix,
        layer: Linear,
        targets: &Self::Indices,
        scale: f32,
    ) -> Result<Self::Matrix>;

    /// [`LossOps::cross_entropy`] with no layer. Returns the gradient of the logits.
    fn logit_loss(&mut self, logits: Self::Matrix, targets: &Self::Indices, scale: f32) -> Result<Self::Matrix>;

    /// Sets the loss of the step so far, and returns what it was.
    fn replace_loss(&mut self, loss: f64) -> Result<f64>;
}

/// What a BiGRU needs besides a [`Device`].
pub trait GruOps: Backend {
    type GruTape;

    /// A GRU of `U` units run each way along each sequence from a state of zero, which gives `[T, 2U]`. A row of
    /// `input` is the token's projection `x` for the three gates, forward and then backward; `layer` is `[6U, U]`, and
    /// gives the state's projection `s` in the same order. As in PyTorch:
    ///
    /// `r = σ(x₁ + s₁)`, `z = σ(x₂ + s₂)`, `n = tanh(x₃ + r·s₃)`, and the next state is `(1 - z)·n + z·state`.
    fn gru(
        &mut self,
        input: Self::Matrix,
        layer: Linear,
        sequences: &Bounds<Self>,
    ) -> Result<(Self::Matrix, Self::GruTape)>;

    fn gru_backward(
        &mut self,
        tape: Self::GruTape,
        layer: Linear,
        sequences: &Bounds<Self>,
        gradient: &Self::Matrix,
    ) -> Result<Self::Matrix>;
}
