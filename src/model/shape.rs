//! What the rest of nomolab needs to know of any architecture's config.

use anyhow::{Result, ensure};

use super::Head;
use crate::ops::NamedParam;
use crate::settings::MAX_VOCABULARY;
use crate::text::SpecialIds;

/// What an encoder that starts from random weights is built to.
#[derive(Clone, Copy)]
pub struct Dimensions {
    pub layers: usize,
    pub width: usize,
    pub heads: usize,
    pub vocabulary: usize,
    pub special: SpecialIds,
    /// The longest sequence that it will be trained on.
    pub positions: usize,
}

impl Dimensions {
    /// With heads 64 wide, but at least two, and RoBERTa's special tokens.
    pub fn new(layers: usize, width: usize, vocabulary: usize) -> Self {
        Self { layers, width, heads: (width / 64).max(2), vocabulary, special: SpecialIds::ROBERTA, positions: 0 }
    }
}

pub trait Shape {
    fn vocabulary(&self) -> usize;
    /// Its layers, and the width of their states.
    fn depth_and_width(&self) -> (usize, usize);
    /// The longest sequence that it can read.
    fn positions(&self) -> usize;
    /// What the names of its classes in Transformers start with. An encoder has some, and takes any head.
    fn transformers_class(&self) -> Option<&'static str>;
    /// Refuses what can't be built, and returns roughly how many parameters it has.
    fn check(&self, head: &Head) -> Result<usize>;
    /// One spelling for the names that published checkpoints give the same weight.
    fn canonical(&self, name: &str) -> String;
    /// Whether a weight lies under the head, and if so whether a parent must have it.
    fn part(&self, name: &str) -> WeightPart;
    /// The deviation of a matrix's first weights.
    fn spread(&self, matrix: &NamedParam) -> f32;

    /// How many tokens away a layer sees; none for all.
    fn reach(&self, _layer: usize) -> Option<usize> {
        None
    }

    /// Whether its classifier of one level reads the mean of all tokens, and not the first token.
    fn pools_every_token(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum WeightPart {
    Body,
    /// Pretrained too, but not kept by every checkpoint.
    OptionalBody,
    Head,
}

/// Each size with its key and its limit.
pub fn check_sizes(sizes: &[(&str, usize, usize)]) -> Result<()> {
    for &(key, value, most) in sizes {
        ensure!((1..=most).contains(&value), "its {key} is {value}; it must be from 1 to {most}");
    }
    Ok(())
}

/// [`Shape::check`] for an encoder whose feed-forward layers are `inner` wide.
pub fn check_encoder_sizes(shape: &dyn Shape, heads: usize, inner: usize) -> Result<usize> {
    let ((layers, width), vocabulary) = (shape.depth_and_width(), shape.vocabulary());
    check_sizes(&[
        ("vocab_size", vocabulary, MAX_VOCABULARY),
        ("hidden_size", width, 8192),
        ("num_hidden_layers", layers, 128),
        ("num_attention_heads", heads, 128),
        ("intermediate_size", inner, 32_768),
    ])?;
    ensure!(width.is_multiple_of(2 * heads), "its hidden_size, {width}, does not make {heads} heads of even width");
    Ok(width * (vocabulary + layers * (4 * width + 2 * inner)))
}
