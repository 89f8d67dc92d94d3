//! Linear SVMs as weights on the n-grams. They need no document, and answer as fast however many there were.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::Machines;
use crate::model::bag::sparse::Sparse;

/// A cell has its weight in this many low bits, and its label in the others.
const WEIGHT_BITS: u32 = 12;
/// What a weight is stored as when it is zero.
const ZERO: i32 = 1 << (WEIGHT_BITS - 1);
/// A weight is dropped below this share of the length of its label's weights, or less if its n-gram is much used.
/// Chosen on dev, where dropping them also helps.
const NEGLIGIBLE: f32 = 0.002;

pub struct LabelWeights {
    /// N-gram `i` has cells `bounds[i]..bounds[i + 1]`.
    pub bounds: Vec<u32>,
    pub cells: Vec<u32>,
    /// For each label, what its weights are multiples of.
    pub scales: Vec<f32>,
    pub biases: Vec<f32>,
}

impl LabelWeights {
    /// Sums each label's documents. All the weights of Greek Legal Code would take 4 GB, and few of them matter.
    pub fn new(Machines { documents, weights, .. }: &Machines) -> Result<Self> {
        let (labels, features) = (weights.rows(), documents.columns());
        ensure!(labels <= 1 << (32 - WEIGHT_BITS), "{labels} labels are too many for an SVM");
        let (mut uses, (_, columns, values)) = (vec![0.0f32; features], documents.parts());
        columns.iter().zip(values).for_each(|(&column, value)| uses[column as usize] += value * value);
        uses.iter_mut().for_each(|squares| *squares = squares.sqrt().sqrt());
        let sum = |label: usize| {
            let (mut sums, (supports, weights)) = (vec![0.0f32; features], weights.row(label));
            for (&support, weight) in supports.iter().zip(weights) {
                let (columns, values) = documents.row(support as usize);
                columns.iter().zip(values).for_each(|(&column, value)| sums[column as usize] += weight * value);
            }
            let scale = sums.iter().fold(f32::MIN_POSITIVE, |most, sum| sum.abs().max(most)) / (ZERO - 1) as f32;
            let least = NEGLIGIBLE * sums.iter().map(|sum| sum * sum).sum::<f32>().sqrt();
            let cell = |sum: f32| (label as u32) << WEIGHT_BITS | ((sum / scale).round() as i32 + ZERO) as u32;
            let kept = (0u32..).zip(sums).filter(|&(column, sum)| sum.abs() * uses[column as usize] > least);
            (Vec::from_iter(kept.map(|(column, sum)| (column, cell(sum)))), (scale, weights.iter().sum::<f32>()))
        };
        let (kept, (scales, biases)): (Vec<_>, (Vec<_>, Vec<_>)) = (0..labels).into_par_iter().map(sum).unzip();
        let mut kept = kept.concat();
        kept.par_sort_unstable();
        let bound = |column| u32::try_from(kept.partition_point(|cell| (cell.0 as usize) < column));
        let bounds = (0..=features).map(bound).collect::<Result<_, _>>()?;
        Ok(Self { bounds, cells: kept.into_iter().map(|cell| cell.1).collect(), scales, biases })
    }

    /// Refuses arrays from a file that do not fit together.
    pub fn checked(self, labels: usize, features: usize) -> Result<Self> {
        let Self { bounds, cells, scales, biases } = &self;
        let is_covered = bounds.len() == features + 1 && bounds.is_sorted() && bounds[features] as usize == cells.len();
        let is_labelled = cells.iter().all(|cell| ((cell >> WEIGHT_BITS) as usize) < labels);
        let has_all_labels = [scales.len(), biases.len()] == [labels; 2];
        ensure!(is_covered && is_labelled && has_all_labels, "its weights do not match its labels and n-grams");
        Ok(self)
    }

    /// Each label's margin for each of `rows`, row after row.
    pub fn margins(&self, rows: &Sparse) -> Vec<f32> {
        let mut margins = vec![0.0; rows.rows() * self.biases.len()];
        margins.par_chunks_mut(self.biases.len()).enumerate().for_each(|(row, margins)| {
            let (columns, values) = rows.row(row);
            for (column, value) in columns.iter().map(|&column| column as usize).zip(values) {
                for &cell in &self.cells[self.bounds[column] as usize..self.bounds[column + 1] as usize] {
                    let weight = (cell % (1 << WEIGHT_BITS)) as i32 - ZERO;
                    margins[(cell >> WEIGHT_BITS) as usize] += value * weight as f32;
                }
            }
            for ((margin, scale), bias) in margins.iter_mut().zip(&self.scales).zip(&self.biases) {
                *margin = *margin * scale + bias;
            }
        });
        margins
    }
}
