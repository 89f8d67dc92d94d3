//! Sequences laid end to end, without padding.

use super::random::Key;

/// The tokens of one forward pass, and the rows at which the head is read.
#[derive(Clone, Debug)]
pub struct Batch {
    ids: Vec<u32>,
    bounds: Vec<u32>,
    keys: Vec<u32>,
    selected: Vec<u32>,
    targets: Vec<u32>,
}

impl Default for Batch {
    fn default() -> Self {
        Self { ids: Vec::new(), bounds: vec![0], keys: Vec::new(), selected: Vec::new(), targets: Vec::new() }
    }
}

impl Batch {
    /// Adds a sequence, whose dropout follows from `key`. `reads` gives, in rising order, the positions
    /// that the head reads, each with its target (any, where only predictions are wanted).
    pub fn push(&mut self, ids: &[u32], key: Key, reads: impl IntoIterator<Item = (usize, u32)>) {
        assert!(!ids.is_empty(), "a sequence has at least one token");
        let first = self.ids.len();
        self.ids.extend_from_slice(ids);
        self.bounds.push(self.ids.len() as u32);
        self.keys.extend((0..ids.len()).map(|position| key.with(position as u64).bits() as u32));
        for (position, target) in reads {
            let row = (first + position) as u32;
            assert!(position < ids.len() && self.selected.last().is_none_or(|&last| last < row));
            self.selected.push(row);
            self.targets.push(target);
        }
    }

    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// Sequence `i` is rows `bounds[i]..bounds[i + 1]`.
    pub fn bounds(&self) -> &[u32] {
        &self.bounds
    }

    /// Each token's position in its sequence, counting from `first`.
    pub fn positions(&self, first: u32) -> Vec<u32> {
        self.bounds.windows(2).flat_map(|bounds| first..first + bounds[1] - bounds[0]).collect()
    }

    /// Each token's dropout key.
    pub fn keys(&self) -> &[u32] {
        &self.keys
    }

    pub fn selected(&self) -> &[u32] {
        &self.selected
    }

    pub fn selected_keys(&self) -> Vec<u32> {
        self.selected.iter().map(|&row| self.keys[row as usize]).collect()
    }

    pub fn targets(&self) -> &[u32] {
        &self.targets
    }
}
