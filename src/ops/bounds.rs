//! Where one sequence ends and the next begins.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::Backend;

/// Cuts the rows `0..rows` into groups, such as sequences or documents. No group is empty and no two overlap,
/// so a device may hand each to a thread of its own.
pub struct Bounds<D: Backend> {
    edges: Vec<u32>,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    on_device: D::Indices,
}

impl<D: Backend> Bounds<D> {
    /// Group `i` is rows `edges[i]..edges[i + 1]`.
    pub fn upload(device: &mut D, edges: &[u32]) -> Result<Self> {
        let is_rising = edges.first() == Some(&0) && edges.is_sorted_by(|edge, next| edge < next);
        ensure!(is_rising, "bounds must rise from 0, and these are {edges:?}");
        Ok(Self { edges: edges.to_vec(), on_device: device.upload(edges)? })
    }

    pub fn groups(&self) -> usize {
        self.edges.len() - 1
    }

    pub fn rows(&self) -> usize {
        self.edges[self.groups()] as usize
    }

    pub fn range(&self, group: usize) -> Range<usize> {
        self.edges[group] as usize..self.edges[group + 1] as usize
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.groups()).map(|group| self.range(group))
    }

    /// The group of each row.
    pub fn row_groups(&self) -> Vec<u32> {
        self.ranges().zip(0..).flat_map(|(rows, group)| rows.map(move |_| group)).collect()
    }

    pub fn longest(&self) -> usize {
        self.ranges().map(|rows| rows.len()).max().unwrap_or(0)
    }

    #[cfg(feature = "cuda")]
    pub fn edges(&self) -> &D::Indices {
        &self.on_device
    }
}
