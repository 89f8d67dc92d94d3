//! One support vector machine for each label against the rest, solved as weights on the training documents.

mod linear;
mod similarity;
mod solver;
mod spaces;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::sparse::Sparse;
use crate::ops::random::Key;
use crate::settings::Kernel;
pub use linear::LabelWeights;
use similarity::{Comparer, LANES, Lanes, gather};
use spaces::{Features, Pairs};

/// The RBF kernel keeps two bytes for each pair of documents: 7.2 GB at this many.
const MOST_RBF_DOCUMENTS: usize = 60_000;
/// The linear kernel keeps such a table too, up to 3.2 GB, where there are enough labels to make it worth its cost.
const MOST_PAIRED_DOCUMENTS: usize = 40_000;
const DOCUMENTS_PER_LABEL: usize = 64;

pub struct Machines {
    kernel: Kernel,
    pub(super) documents: Sparse,
    /// A row for each label that is solved, and a column for each document.
    weights: Sparse,
}

impl Machines {
    pub fn new(kernel: Kernel, documents: Sparse, weights: Sparse) -> Result<Self> {
        ensure!(weights.columns() == documents.rows(), "its weights do not match its documents");
        Ok(Self { kernel, documents, weights })
    }

    pub fn weights(&self) -> &Sparse {
        &self.weights
    }

    /// Each label's margin for each of `rows`, row after row.
    pub fn margins(&self, rows: &Sparse) -> Vec<f32> {
        let labels = self.weights.rows();
        let mut margins = vec![0.0; rows.rows() * labels];
        let start = || (Comparer::new(&self.documents, self.kernel), vec![Lanes::default(); self.documents.rows()]);
        margins.par_chunks_mut(LANES * labels).enumerate().for_each_init(start, |(comparer, alike), (block, out)| {
            // The bias is a feature that every document has.
            comparer.compare(alike.len(), (rows, block * LANES), |known, similarities| {
                alike[known].0 = similarities.map(|it| it + 1.0)
            });
            for label in 0..labels {
                let margins = gather(self.weights.row(label), alike);
                out.chunks_mut(labels).zip(margins).for_each(|(row, margin)| row[label] = margin);
            }
        });
        margins
    }
}

/// Machines, and what solving more of them takes.
pub struct Solver {
    pub machines: Machines,
    /// For each document, the labels that it has.
    labels: Vec<Vec<usize>>,
    /// How many labels there are.
    count: usize,
    cost: f32,
    key: Key,
    /// Kept only while there are labels to solve.
    pairs: Option<Pairs>,
}

impl Solver {
    /// Refuses what would not fit in memory.
    pub fn check(kernel: Kernel, documents: usize) -> Result<()> {
        ensure!(
            kernel == Kernel::Linear || documents <= MOST_RBF_DOCUMENTS,
            "--kernel rbf takes up to {MOST_RBF_DOCUMENTS} training documents, and there are {documents}; \
             use --kernel linear"
        );
        Ok(())
    }

    pub fn new(
        machines: Machines,
        (labels, count): (Vec<Vec<usize>>, usize),
        (cost, key): (f32, Key),
        proceed: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Self> {
        let Machines { kernel, documents, weights } = &machines;
        let is_worth_pairing = documents.rows() <= MOST_PAIRED_DOCUMENTS.min(count * DOCUMENTS_PER_LABEL);
        let needs_pairs = (*kernel == Kernel::Rbf || is_worth_pairing) && weights.rows() < count;
        let pairs = needs_pairs.then(|| Pairs::new(documents, *kernel, proceed)).transpose()?;
        Ok(Self { machines, labels, count, cost, key, pairs })
    }

    /// Solves the labels that come next, up to `end`, and returns their mean squared hinge loss, summed over the
    /// documents.
    pub fn solve(&mut self, end: usize, proceed: &(dyn Fn() -> Result<()> + Sync)) -> Result<f64> {
        let labels = (self.machines.weights.rows()..end).into_par_iter().with_max_len(1);
        let solved: Vec<_> = labels.map(|label| proceed().map(|()| self.solve_one(label))).collect::<Result<_>>()?;
        // At the optimum a document's weight is 2C times its shortfall.
        let loss: f64 = solved.iter().flatten().map(|weight| f64::from(weight / (2.0 * self.cost)).powi(2)).sum();
        let count = solved.len();
        for weights in solved {
            self.machines.weights.push((0..).zip(weights).filter(|&(_, weight)| weight != 0.0));
        }
        self.pairs.take_if(|_| end >= self.count);
        Ok(loss / count as f64)
    }

    fn solve_one(&self, label: usize) -> Vec<f32> {
        let has_label = Vec::from_iter(self.labels.iter().map(|own| own.contains(&label)));
        let key = self.key.with(label as u64);
        match &self.pairs {
            Some(pairs) => solver::solve(&mut pairs.space(), &has_label, self.cost, key),
            None => solver::solve(&mut Features::new(&self.machines.documents), &has_label, self.cost, key),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows of length one over twelve columns, and one of zeros.
    fn rows(count: u64, key: Key) -> Sparse {
        let mut rows = Sparse::new(12);
        for key in (0..count).map(|row| key.with(row)) {
            let cells = (0..12).map(|column| (column, key.with(column.into()).uniform() as f32));
            let cells: Vec<_> = cells.filter(|cell| cell.1 > 0.6).collect();
            let length = cells.iter().map(|cell| cell.1 * cell.1).sum::<f32>().sqrt();
            rows.push(cells.into_iter().map(|(column, value)| (column, value / length)));
        }
        rows.push([]);
        rows
    }

    #[test]
    fn each_machine_meets_the_conditions_of_the_optimum() {
        for (seed, kernel) in (0..12).zip([Kernel::Linear, Kernel::Rbf].into_iter().cycle()) {
            let (key, cost) = (Key::default().with(seed), [0.25, 1.0, 8.0][seed as usize % 3]);
            let documents = rows(40, key);
            // The last of the four labels has no document.
            let labels: Vec<_> = (0..41).map(|row| vec![key.with(99).with(row).below(3)]).collect();
            let machines = Machines::new(kernel, documents.clone(), Sparse::new(41)).unwrap();
            let mut solver = Solver::new(machines, (labels.clone(), 4), (cost, key), &|| Ok(())).unwrap();
            // Without its table, the linear kernel stays among the features.
            solver.pairs.take_if(|_| kernel == Kernel::Linear && seed < 6);
            for end in [1, 4] {
                solver.solve(end, &|| Ok(())).unwrap();
            }
            let margins = solver.machines.margins(&documents);
            if kernel == Kernel::Linear {
                let summed = LabelWeights::new(&solver.machines).unwrap().checked(4, 12).unwrap().margins(&documents);
                assert!(summed.len() == 164 && summed.iter().zip(&margins).all(|(a, b)| (a - b).abs() < 0.02));
            }
            for (cell, margin) in margins.into_iter().enumerate() {
                let (document, label) = (cell / 4, cell % 4);
                let sign = if labels[document] == [label] { 1.0 } else { -1.0 };
                let (supports, weights) = solver.machines.weights.row(label);
                let weight = supports.binary_search(&(document as u32)).map_or(0.0, |place| weights[place]);
                let shortfall = (1.0 - sign * margin).max(0.0);
                assert!((shortfall - sign * weight / (2.0 * cost)).abs() < 0.15, "{kernel} {cost}: {margin}, {weight}");
            }
        }
    }
}
