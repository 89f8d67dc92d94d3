//! What the rest of nomolab needs to know of any architecture's config.

use anyhow::{Result, ensure};

use super::Head;
use crate::ops::NamedParam;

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
