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
    documents: Vec<u32>,
}

impl Default for Batch {
    fn default() -> Self {
        let (ids, keys, selected, targets) = Default::default();
        Self { ids, bounds: vec![0], keys, selected, targets, documents: vec![0] }
    }
}

impl Batch {
    /// Adds a sequence, whose dropout follows from `key`. `reads` gives, in rising order, the positions
    /// that the head reads, each with its target (any, where only predictions are wanted).
    pub fn push(&mut self, ids: &[u32], key: Key, reads: impl IntoIterator<Item = (usize, u32)>) {
        let (positions, targets): (Vec<_>, Vec<_>) = reads.into_iter().unzip();
        self.push_window(ids, key, positions);
        self.targets.extend(targets);
    }

    /// Adds a sequence of a document, whose rows at `positions` are pooled with those of its other windows.
    pub fn push_window(&mut self, ids: &[u32], key: Key, positions: impl IntoIterator<Item = usize>) {
        assert!(!ids.is_empty(), "a sequence has at least one token");
        let first = self.ids.len();
        self.ids.extend_from_slice(ids);
        self.bounds.push(self.ids.len() as u32);
        self.keys.extend((0..ids.len()).map(|position| key.with(position as u64).bits() as u32));
        for position in positions {
            let row = (first + position) as u32;
            assert!(position < ids.len() && self.selected.last().is_none_or(|&last| last < row));
            self.selected.push(row);
        }
    }

    /// Makes one document of the windows added since the last, with a target for each level.
    pub fn end_document(&mut self, targets: &[u32]) {
        assert!(self.documents.last() < Some(&(self.selected.len() as u32)), "a document selects a row");
        self.documents.push(self.selected.len() as u32);
        self.targets.extend(targets);
    }

    /// Adds all of another batch.
    pub fn append(&mut self, other: &Self) {
        let (tokens, selected) = (self.ids.len() as u32, self.selected.len() as u32);
        self.ids.extend(&other.ids);
        self.keys.extend(&other.keys);
        self.targets.extend(&other.targets);
        self.bounds.extend(other.bounds[1..].iter().map(|bound| tokens + bound));
        self.selected.extend(other.selected.iter().map(|row| tokens + row));
        self.documents.extend(other.documents[1..].iter().map(|end| selected + end));
    }

    /// Document `i` is the selected rows `documents[i]..documents[i + 1]`.
    pub fn documents(&self) -> &[u32] {
        &self.documents
    }

    /// Document `i`'s windows are rows `bounds[i]..bounds[i + 1]` of all the tokens.
    pub fn document_bounds(&self) -> Vec<u32> {
        let window_start = |row: u32| self.bounds[self.bounds.partition_point(|&bound| bound <= row) - 1];
        let starts = self.documents.windows(2).map(|rows| window_start(self.selected[rows[0] as usize]));
        starts.chain([self.ids.len() as u32]).collect()
    }

    /// Each document's dropout key: that of its first selected row.
    pub fn document_keys(&self) -> Vec<u32> {
        self.documents.windows(2).map(|rows| self.keys[self.selected[rows[0] as usize] as usize]).collect()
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

    /// The targets for one of a head's `levels`.
    pub fn level_targets(&self, level: usize, levels: usize) -> Vec<u32> {
        self.targets.iter().copied().skip(level).step_by(levels).collect()
    }
}
