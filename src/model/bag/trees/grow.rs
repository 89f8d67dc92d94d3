//! Grows one class's tree.

use anyhow::Result;

use super::columns::ColumnMatrix;
use super::forest::Node;
use super::gradients::{Gradients, Sums};
use super::split::{self, Histogram, NodeSplit};

/// A tree whose leaves are whole Newton steps, and where it sends the training rows.
pub struct Tree {
    pub nodes: Vec<Node>,
    /// The leaf of the rows that fail every test, which are most of them.
    pub default_leaf: usize,
    /// The other leaves, each with its rows.
    pub leaves: Vec<(usize, Vec<u32>)>,
}

impl Tree {
    pub fn single_leaf(gradients: &Gradients) -> Self {
        Self { nodes: vec![Node::Leaf(gradients.step(gradients.total))], default_leaf: 0, leaves: Vec::new() }
    }

    /// Adds to each training row's margin the value of its leaf.
    pub fn add_to(&self, margins: &mut [f32]) {
        let value = |node: usize| match self.nodes[node] {
            Node::Leaf(value) => value,
            Node::Split { .. } => unreachable!("rows end in leaves"),
        };
        let mut values = vec![value(self.default_leaf); margins.len()];
        for (leaf, rows) in &self.leaves {
            rows.iter().for_each(|&row| values[row as usize] = value(*leaf));
        }
        margins.iter_mut().zip(values).for_each(|(margin, value)| *margin += value);
    }
}

/// A leaf that may still be split.
struct Leaf {
    node: usize,
    depth: usize,
    rows: Vec<u32>,
    total: Sums,
    /// Empty if it may not.
    histogram: Histogram,
}

pub struct Grower<'a> {
    columns: &'a ColumnMatrix,
    max_depth: usize,
    /// Sums for every block. Only those just cleared mean anything.
    tally: Vec<Sums>,
}

impl<'a> Grower<'a> {
    pub fn new(columns: &'a ColumnMatrix, max_depth: usize) -> Self {
        Self { columns, max_depth, tally: Vec::new() }
    }

    /// Grows a tree on the columns of these `ranks`.
    pub fn grow(&mut self, gradients: &Gradients, ranks: &[u32], proceed: &dyn Fn() -> Result<()>) -> Result<Tree> {
        let mut tree = Tree::single_leaf(gradients);
        let mut places = vec![0; gradients.rows.len()];
        let (rows, histogram) = ((0..places.len() as u32).collect(), self.root_histogram(gradients, ranks));
        let mut open = vec![Leaf { node: 0, depth: 0, rows, total: gradients.total, histogram }];
        while let Some(leaf) = open.pop() {
            let in_node = |row: u32| places[row as usize] == leaf.node as u32;
            let Some(split) = split::best(self.columns, gradients, &leaf.histogram, leaf.total, in_node) else {
                if leaf.node != tree.default_leaf {
                    tree.leaves.push((leaf.node, leaf.rows));
                }
                continue;
            };
            proceed()?;
            let child = tree.nodes.len();
            let column = self.columns.ids[split.rank as usize];
            tree.nodes[leaf.node] = Node::Split { column, threshold: split.threshold, child: child as u32 };
            if leaf.node == tree.default_leaf {
                tree.default_leaf = child;
            }
            let mut children = self.divide(gradients, &leaf, split, child, &mut places);
            tree.nodes.extend(children.iter().map(|child| Node::Leaf(gradients.step(child.total))));
            if leaf.depth + 1 < self.max_depth && children.iter().any(|child| gradients.can_split(child.total)) {
                self.fill_histograms(gradients, &leaf.histogram, &mut children);
            }
            open.extend(children);
        }
        Ok(tree)
    }

    fn root_histogram(&self, gradients: &Gradients, ranks: &[u32]) -> Histogram {
        let mut histogram = Histogram::default();
        let sums = |block: usize| {
            let rows = &self.columns.rows[self.columns.cells(block..block + 1)];
            rows.iter().map(|&row| gradients.rows[row as usize]).sum()
        };
        ranks.iter().for_each(|&rank| histogram.push(rank, self.columns.blocks(rank).map(sums), gradients.least));
        histogram
    }

    /// Moves a leaf's rows to nodes `child` and, if they pass the test, `child + 1`.
    fn divide(&self, gradients: &Gradients, leaf: &Leaf, by: NodeSplit, child: usize, places: &mut [u32]) -> [Leaf; 2] {
        let (mut passing, mut failing) = (Vec::new(), leaf.rows.clone());
        for cell in self.columns.cells(self.columns.blocks(by.rank)) {
            let row = self.columns.rows[cell];
            if places[row as usize] == leaf.node as u32 && by.threshold.passes(self.columns.values[cell]) {
                places[row as usize] = child as u32 + 1;
                passing.push(row);
            }
        }
        failing.retain(|&row| places[row as usize] == leaf.node as u32);
        failing.iter().for_each(|&row| places[row as usize] = child as u32);
        let passed = passing.iter().map(|&row| gradients.rows[row as usize]).sum();
        let new =
            |node, rows, total| Leaf { node, depth: leaf.depth + 1, rows, total, histogram: Histogram::default() };
        [new(child, failing, leaf.total - passed), new(child + 1, passing, passed)]
    }

    /// Counts the smaller child's histogram; the larger one's is what remains of the parent's.
    fn fill_histograms(&mut self, gradients: &Gradients, parent: &Histogram, children: &mut [Leaf; 2]) {
        children.sort_by_key(|child| child.rows.len());
        let [small, large] = children;
        let end = parent.columns.last().map_or(0, |&(rank, _)| self.columns.blocks(rank).end);
        self.tally.resize(end.max(self.tally.len()), Sums::default());
        let tally = &mut self.tally[..end];
        parent.columns.iter().for_each(|&(rank, _)| tally[self.columns.blocks(rank)].fill(Sums::default()));
        for &row in &small.rows {
            let sums = gradients.rows[row as usize];
            self.columns.blocks_of_row(row, end).for_each(|block| tally[block] += sums);
        }
        for (rank, _, whole) in parent.iter(self.columns) {
            let part = &tally[self.columns.blocks(rank)];
            if gradients.can_split(small.total) {
                small.histogram.push(rank, part.iter().copied(), gradients.least);
            }
            if gradients.can_split(large.total) {
                large.histogram.push(rank, whole.iter().zip(part).map(|(&all, &part)| all - part), gradients.least);
            }
        }
    }
}
