//! Finds a node's best split by branch and bound over columns, then blocks, then cells.

use std::ops::Range;

use super::columns::ColumnMatrix;
use super::forest::Threshold;
use super::gradients::{Gradients, Sums};

/// XGBoost makes no split that gains this or less.
const LEAST_GAIN: f64 = 1e-6;

/// A node's sums in every block of the columns that could give it a child.
#[derive(Default)]
pub struct Histogram {
    /// Each column's rank, and its sums over all its blocks. The ranks rise.
    pub columns: Vec<(u32, Sums)>,
    pub blocks: Vec<Sums>,
}

impl Histogram {
    /// Adds a column, unless it has less hessian than `least`.
    pub fn push(&mut self, rank: u32, blocks: impl Iterator<Item = Sums>, least: u32) {
        let start = self.blocks.len();
        self.blocks.extend(blocks);
        let total: Sums = self.blocks[start..].iter().copied().sum();
        if total.hessian() >= least { self.columns.push((rank, total)) } else { self.blocks.truncate(start) }
    }

    /// Each column's rank, total and blocks.
    pub fn iter(&self, columns: &ColumnMatrix) -> impl Iterator<Item = (u32, Sums, &[Sums])> {
        let mut rest = &self.blocks[..];
        self.columns.iter().map(move |&(rank, total)| {
            let blocks;
            (blocks, rest) = rest.split_at(columns.blocks(rank).len());
            (rank, total, blocks)
        })
    }
}

#[derive(Clone, Copy)]
pub struct NodeSplit {
    pub rank: u32,
    pub threshold: Threshold,
}

/// Which of a column's cells pass the test. The rest go with the rows that lack the column.
#[derive(Clone, Copy)]
enum Side {
    Low,
    High,
}

/// The best split of the rows that are `in_node` and sum to `total`, if any gains.
/// Ties go as in XGBoost: to the first column, then to its low side, then to the fewest cells.
pub fn best(
    columns: &ColumnMatrix,
    gradients: &Gradients,
    histogram: &Histogram,
    total: Sums,
    in_node: impl Fn(u32) -> bool,
) -> Option<NodeSplit> {
    let score = gradients.score(total.hessian(), total.excess()) + LEAST_GAIN * gradients.scale;
    let mut search = Search { columns, gradients, total, in_node, score, best: None };
    for (rank, whole, sums) in histogram.iter(columns) {
        if search.is_promising(Sums::default(), whole) {
            let blocks = columns.blocks(rank).zip(sums.iter().copied());
            search.try_blocks(rank, Side::Low, blocks.clone());
            search.try_blocks(rank, Side::High, blocks.rev());
        }
    }
    search.best
}

struct Search<'a, F> {
    columns: &'a ColumnMatrix,
    gradients: &'a Gradients,
    total: Sums,
    in_node: F,
    /// The score to beat.
    score: f64,
    best: Option<NodeSplit>,
}

impl<F: Fn(u32) -> bool> Search<'_, F> {
    /// The score of both children, given one of them.
    fn score(&self, hessian: u32, excess: i64) -> f64 {
        self.gradients.score(hessian, excess)
            + self.gradients.score(self.total.hessian() - hessian, self.total.excess() - excess)
    }

    /// The least and most hessian of a child that has all of `sure` and any part of `open`, if there can be one.
    fn hessians(&self, sure: Sums, open: Sums) -> Option<[u32; 2]> {
        let least = sure.hessian().max(self.gradients.least);
        let most = (sure + open).hessian().min(self.total.hessian() - self.gradients.least);
        (least <= most).then_some([least, most])
    }

    /// Whether such a child could be the best. Its sums lie in a box, and a convex score peaks at a corner.
    fn is_promising(&self, sure: Sums, open: Sums) -> bool {
        let Some(hessians) = self.hessians(sure, open) else { return false };
        let excesses = [sure.excess() - open.deficit(), sure.excess() + open.surplus()];
        excesses.iter().any(|&excess| hessians.iter().any(|&hessian| self.score(hessian, excess) >= self.score))
    }

    fn try_blocks(&mut self, rank: u32, side: Side, blocks: impl Iterator<Item = (usize, Sums)>) {
        let mut passed = Sums::default();
        for (block, sums) in blocks {
            if sums.hessian() > 0 && self.is_promising(passed, sums) {
                self.try_cells(rank, side, self.columns.cells(block..block + 1), passed);
            }
            passed += sums;
        }
    }

    fn try_cells(&mut self, rank: u32, side: Side, cells: Range<usize>, mut passed: Sums) {
        let ColumnMatrix { rows, values, .. } = self.columns;
        let column = self.columns.cells(self.columns.blocks(rank));
        let mut tried = passed.hessian();
        for step in 0..cells.len() {
            let (cell, next) = match side {
                Side::Low => (cells.start + step, cells.start + step + 1),
                Side::High => (cells.end - step - 1, (cells.end - step).wrapping_sub(2)),
            };
            if (self.in_node)(rows[cell]) {
                passed += self.gradients.rows[rows[cell] as usize];
            }
            let next = if column.contains(&next) { values[next] } else { f32::MAX };
            if passed.hessian() != tried && values[cell] != next {
                tried = passed.hessian();
                let threshold = match side {
                    Side::Low => Threshold::below(next),
                    Side::High => Threshold::at_least(values[cell]),
                };
                self.consider(NodeSplit { rank, threshold }, passed);
            }
        }
    }

    fn consider(&mut self, split: NodeSplit, passed: Sums) {
        if self.hessians(passed, Sums::default()).is_none() {
            return;
        }
        let score = self.score(passed.hessian(), passed.excess());
        let id = |split: NodeSplit| self.columns.ids[split.rank as usize];
        if score > self.score || (score == self.score && self.best.is_some_and(|best| id(split) < id(best))) {
            (self.score, self.best) = (score, Some(split));
        }
    }
}
