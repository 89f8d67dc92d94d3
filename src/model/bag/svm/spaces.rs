//! The two forms of a classifier while it is solved: weights on the features, or outputs for the documents.

use anyhow::Result;
use rayon::prelude::*;

use super::similarity::{Comparer, LANES};
use super::solver::Space;
use crate::model::bag::sparse::Sparse;
use crate::settings::Kernel;

pub struct Features<'a> {
    documents: &'a Sparse,
    weights: Vec<f32>,
}

impl<'a> Features<'a> {
    pub fn new(documents: &'a Sparse) -> Self {
        Self { documents, weights: vec![0.0; documents.columns()] }
    }
}

impl Space for Features<'_> {
    fn self_similarity(&self, document: usize) -> f32 {
        f32::from(!self.documents.row(document).0.is_empty())
    }

    fn output(&self, document: usize) -> f32 {
        let (columns, values) = self.documents.row(document);
        let ((columns, last_columns), (values, last_values)) = (columns.as_chunks::<4>(), values.as_chunks::<4>());
        // Four sums, so that no addition waits for the one before.
        let mut sums = [0.0; 4];
        let mut add = |columns: &[u32], values: &[f32]| {
            for ((sum, &column), value) in sums.iter_mut().zip(columns).zip(values) {
                *sum += value * self.weights[column as usize];
            }
        };
        columns.iter().zip(values).for_each(|(columns, values)| add(columns, values));
        add(last_columns, last_values);
        sums.iter().sum()
    }

    fn add(&mut self, document: usize, weight: f32) {
        let ((columns, values), weights) = (self.documents.row(document), &mut self.weights[..]);
        columns.iter().zip(values).for_each(|(&column, value)| weights[column as usize] += weight * value);
    }
}

/// The similarity of every pair of documents, in units of 1/65535.
pub struct Pairs {
    count: usize,
    table: Vec<u16>,
}

impl Pairs {
    const UNIT: f32 = 1.0 / u16::MAX as f32;

    pub fn new(documents: &Sparse, kernel: Kernel, proceed: &(dyn Fn() -> Result<()> + Sync)) -> Result<Self> {
        let count = documents.rows();
        let (mut table, comparer) = (vec![0; count * count], || Comparer::new(documents, kernel));
        table.par_chunks_mut(LANES * count).enumerate().try_for_each_init(comparer, |comparer, (block, rows)| {
            comparer.compare(count.min((block + 1) * LANES), (documents, block * LANES), |other, similarities| {
                for (row, similarity) in rows.chunks_mut(count).zip(similarities) {
                    row[other] = (similarity / Self::UNIT + 0.5) as u16;
                }
            });
            proceed()
        })?;
        // The other half mirrors that one.
        for first in (0..count).step_by(LANES) {
            for other in first + LANES..count {
                (first..first + LANES).for_each(|row| table[row * count + other] = table[other * count + row]);
            }
        }
        Ok(Self { count, table })
    }

    pub fn space(&self) -> impl Space {
        Documents { pairs: self, outputs: vec![0.0; self.count] }
    }

    fn row(&self, document: usize) -> &[u16] {
        &self.table[document * self.count..][..self.count]
    }
}

struct Documents<'a> {
    pairs: &'a Pairs,
    outputs: Vec<f32>,
}

impl Space for Documents<'_> {
    fn self_similarity(&self, document: usize) -> f32 {
        f32::from(self.pairs.row(document)[document]) * Pairs::UNIT
    }

    fn output(&self, document: usize) -> f32 {
        self.outputs[document]
    }

    fn add(&mut self, document: usize, weight: f32) {
        for (output, &similarity) in self.outputs.iter_mut().zip(self.pairs.row(document)) {
            *output += weight * Pairs::UNIT * f32::from(similarity);
        }
    }
}
