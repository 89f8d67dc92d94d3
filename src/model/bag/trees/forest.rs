//! The trees as flat arrays, and the margins that they give.

use std::ops::Range;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::model::bag::sparse::{Sparse, places};

/// Far above any leaf that training gives, and so low that no sum of leaves overflows.
const LARGEST_LEAF: f32 = 1e12;

/// A forest's arrays. All but `bounds` have an entry for each node.
#[derive(Clone, Debug, PartialEq)]
pub struct Parts {
    /// Tree `i` is nodes `bounds[i]..bounds[i + 1]`, its root first. A round has a tree for each output, in order.
    pub bounds: Vec<u32>,
    /// Zero for a leaf. Otherwise, counted from the root, the child for rows that fail the test; the other follows it.
    pub children: Vec<u32>,
    /// The column that is tested.
    pub columns: Vec<u32>,
    /// A leaf's value or a [`Threshold`].
    pub values: Vec<f32>,
}

/// A test that absent cells always fail. Cells are positive, which leaves the sign to tell its two kinds apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Threshold(f32);

impl Threshold {
    pub fn at_least(value: f32) -> Self {
        Self(value)
    }

    pub fn below(value: f32) -> Self {
        Self(-value)
    }

    /// An absent cell is given as zero.
    pub fn passes(self, cell: f32) -> bool {
        cell > 0.0 && if self.0 > 0.0 { cell >= self.0 } else { cell < -self.0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Node {
    Leaf(f32),
    Split { column: u32, threshold: Threshold, child: u32 },
}

/// The first round's leaves include the classes' priors, so a margin is a sum of leaves and nothing else.
#[derive(Clone, Debug, PartialEq)]
pub struct Forest {
    outputs: usize,
    parts: Parts,
}

impl Forest {
    /// A forest with no rounds yet.
    pub fn new(outputs: usize) -> Self {
        assert!(outputs > 0);
        Self { outputs, parts: Parts { bounds: vec![0], children: vec![], columns: vec![], values: vec![] } }
    }

    /// The inverse of [`Forest::parts`], for rows of so many `features`. It checks the arrays, which come from a file.
    pub fn from_parts(outputs: usize, features: usize, parts: Parts) -> Result<Self> {
        let Parts { bounds, children, columns, values } = &parts;
        let nodes = children.len();
        let is_covered = bounds.first() == Some(&0) && bounds.last().map(|&end| end as usize) == Some(nodes);
        let is_whole = is_covered && bounds.is_sorted_by(|a, b| a < b) && [columns.len(), values.len()] == [nodes; 2];
        ensure!(is_whole, "the trees are damaged: their arrays do not fit together");
        let trees = bounds.len() - 1;
        ensure!(outputs > 0 && trees % outputs == 0, "{trees} trees are not whole rounds for {outputs} labels");
        for (tree, ends) in bounds.windows(2).enumerate() {
            let (root, end) = (ends[0] as usize, ends[1] as usize);
            // Every step goes forward and stays in the tree, so every walk ends.
            let is_sound = |node: usize| match children[node] as usize {
                0 => values[node].abs() <= LARGEST_LEAF,
                child => {
                    let is_ahead = (node - root + 1..end - root - 1).contains(&child);
                    is_ahead && (columns[node] as usize) < features && values[node].is_finite()
                }
            };
            ensure!((root..end).all(is_sound), "tree {tree} is damaged, or was not grown on these {features} features");
        }
        Ok(Self { outputs, parts })
    }

    pub fn parts(&self) -> &Parts {
        &self.parts
    }

    /// Makes the trees read rows that have only these of the `features`. No row passes a test of another.
    pub fn select(&mut self, selected: &[u32], features: usize) {
        let (places, Parts { children, columns, values, .. }) = (places(selected, features), &mut self.parts);
        for split in (0..children.len()).filter(|&node| children[node] != 0) {
            let place = places[columns[split] as usize];
            (columns[split], values[split]) = place.map_or((0, f32::MAX), |place| (place, values[split]));
        }
    }

    pub fn outputs(&self) -> usize {
        self.outputs
    }

    pub fn rounds(&self) -> usize {
        (self.parts.bounds.len() - 1) / self.outputs
    }

    /// How many splits and leaves there are.
    pub fn nodes(&self) -> usize {
        self.parts.children.len()
    }

    /// Adds the leaves of some rounds to `margins`, which holds every output, row after row.
    /// The sums are the same, bit for bit, however the rounds are divided among calls.
    pub fn add_margins(&self, rows: &Sparse, rounds: Range<usize>, margins: &mut [f32]) {
        assert_eq!(margins.len(), rows.rows() * self.outputs);
        let roots = &self.parts.bounds[rounds.start * self.outputs..rounds.end * self.outputs];
        margins.par_chunks_mut(self.outputs).enumerate().for_each_init(
            || vec![0.0; rows.columns()],
            |cells, (row, margins)| {
                let (columns, values) = rows.row(row);
                columns.iter().zip(values).for_each(|(&column, &value)| cells[column as usize] = value);
                for round in roots.chunks(self.outputs) {
                    margins.iter_mut().zip(round).for_each(|(margin, &root)| *margin += self.leaf(root, cells));
                }
                columns.iter().for_each(|&column| cells[column as usize] = 0.0);
            },
        );
    }

    fn leaf(&self, root: u32, cells: &[f32]) -> f32 {
        let Parts { children, columns, values, .. } = &self.parts;
        let mut node = root as usize;
        while children[node] != 0 {
            let cell = cells.get(columns[node] as usize).copied().unwrap_or(0.0);
            node = (root + children[node]) as usize + usize::from(Threshold(values[node]).passes(cell));
        }
        values[node]
    }

    /// Adds a tree for each output, or nothing.
    pub(super) fn push_round(&mut self, trees: &[&[Node]]) -> Result<()> {
        assert_eq!(trees.len(), self.outputs);
        let nodes = self.nodes() + trees.iter().map(|tree| tree.len()).sum::<usize>();
        ensure!(u32::try_from(nodes).is_ok(), "the trees have outgrown 2^32 nodes; use fewer rounds or less depth");
        let Parts { bounds, children, columns, values } = &mut self.parts;
        for tree in trees {
            for node in *tree {
                let (child, column, value) = match *node {
                    Node::Leaf(value) => (0, 0, value),
                    Node::Split { column, threshold, child } => (child, column, threshold.0),
                };
                children.push(child);
                columns.push(column);
                values.push(value);
            }
            bounds.push(children.len() as u32);
        }
        Ok(())
    }
}
