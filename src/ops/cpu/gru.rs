//! A bidirectional GRU. Each task steps some sequences together in one direction, so that a step is a small product
//! with weights that stay in the cache. A row's sums do not depend on the other rows, nor therefore on the threads.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use super::Cpu;
use super::gates::{Backward, Forward, GateLoop};
use super::kernel::{Kernel, vectorized};
use super::memory::{Aligned, Matrix};
use super::pack::{columns_in, rows_in};
use super::product::{Left, serial};
use crate::ops::{Bounds, GruOps, Linear};

/// With fewer sequences a step spends its time on reading the weights.
const LEAST_SEQUENCES: usize = 4;

thread_local! {
    static SCRATCH: RefCell<[Aligned; 5]> = RefCell::default();
}

/// What one direction keeps of each token.
pub struct GruTape<E> {
    gates: Matrix<E>,
    before: Matrix<E>,
}

/// One task's sequences, longest first.
struct Scan {
    direction: usize,
    sequences: Vec<Range<usize>>,
}

impl Scan {
    fn all<K: Kernel>(bounds: &Bounds<Cpu<K>>, rows: usize) -> impl ParallelIterator<Item = Self> {
        assert_eq!(bounds.rows(), rows);
        let mut sequences = Vec::from_iter(bounds.ranges());
        sequences.sort_by_key(|rows| Reverse(rows.len()));
        let groups = rayon::current_num_threads().div_ceil(2).min(sequences.len().div_ceil(LEAST_SEQUENCES));
        (0..2 * groups).into_par_iter().map(move |task| Self {
            direction: task % 2,
            sequences: sequences.iter().skip(task / 2).step_by(groups).cloned().collect(),
        })
    }

    fn steps(&self) -> Range<usize> {
        0..self.sequences[0].len()
    }

    /// The row at `step` of each sequence that is that long.
    #[inline(always)]
    fn rows(&self, step: usize) -> impl ExactSizeIterator<Item = usize> {
        let going = &self.sequences[..self.sequences.partition_point(|rows| rows.len() > step)];
        going.iter().map(move |rows| if self.direction == 0 { rows.start + step } else { rows.end - 1 - step })
    }

    /// A row of zeros for each sequence.
    fn zeros<'a>(&self, memory: &'a mut Aligned, width: usize) -> &'a mut [f32] {
        let zeros = memory.take(self.sequences.len() * width);
        zeros.fill(0.0);
        zeros
    }
}

impl<K: Kernel> GruOps for Cpu<K> {
    type GruTape = [GruTape<K::Element>; 2];

    fn gru(
        &mut self,
        input: Self::Matrix,
        layer: Linear,
        sequences: &Bounds<Self>,
    ) -> Result<(Self::Matrix, Self::GruTape)> {
        let (units, matrix) = (layer.weight.columns, |columns| self.pool.matrix::<K::Element>(input.rows, columns));
        assert!(input.columns == 6 * units && layer.weight.rows == 6 * units);
        let mut states = matrix(2 * units);
        let mut kept = [(); 2].map(|()| GruTape { gates: matrix(4 * units), before: matrix(units) });
        let (out, cells) = (states.shared(), kept.each_mut().map(|kept| (kept.gates.shared(), kept.before.shared())));
        let forward = |scan: &Scan, [strip, panels, sums, before, after]: &mut [Aligned; 5]| {
            let (Linear { weight, bias }, (gates, befores)) = (layer.half(scan.direction), &cells[scan.direction]);
            let (weights, bias) = (columns_in::<K>(self.view(weight), strip, panels), &*self.biases(bias, weight.rows));
            let stride = (3 * units).next_multiple_of(K::PANEL);
            // The state goes on in f32, and only the product reads it rounded.
            let (sums, mut before, mut after) =
                (scan.zeros(sums, stride), scan.zeros(before, units), scan.zeros(after, units));
            let mut rounded = self.pool.matrix::<K::Element>(scan.sequences.len(), units);
            (0..rounded.rows).for_each(|place| bytemuck::fill_zeroes(rounded.row_mut(place)));
            for step in scan.steps() {
                serial::<K>(Left::rows(rounded.view().rows(0..scan.rows(step).len())), weights, sums, false);
                vectorized!(K, {
                    for (place, row) in scan.rows(step).enumerate() {
                        // SAFETY: `Bounds` puts this row in one sequence, which one task takes in this direction.
                        let (out, gates, kept) = unsafe {
                            let out = out.cells(row, scan.direction * units, units);
                            (out, gates.cells(row, 0, 4 * units), befores.cells(row, 0, units))
                        };
                        let (token, sums) = (&input.row(row)[scan.direction * 3 * units..], &sums[place * stride..]);
                        let (before, after) = (&before[place * units..], &mut after[place * units..]);
                        kept.copy_from_slice(rounded.row(place));
                        Forward { token, sums, bias, before, after, out, gates }.run(units);
                        rounded.row_mut(place).copy_from_slice(out);
                    }
                });
                std::mem::swap(&mut before, &mut after);
            }
        };
        Scan::all(sequences, input.rows).for_each(|scan| SCRATCH.with_borrow_mut(|scratch| forward(&scan, scratch)));
        Ok((states, kept))
    }

    fn gru_backward(
        &mut self,
        kept: Self::GruTape,
        layer: Linear,
        sequences: &Bounds<Self>,
        gradient: &Self::Matrix,
    ) -> Result<Self::Matrix> {
        let (units, matrix) = (layer.weight.columns, |columns| self.pool.matrix::<K::Element>(gradient.rows, columns));
        let (mut d_input, mut d_sums) = (matrix(6 * units), [matrix(3 * units), matrix(3 * units)]);
        let (d_tokens, cells) = (d_input.shared(), d_sums.each_mut().map(Matrix::shared));
        let backward = |scan: &Scan, [_, panels, through, past, passed]: &mut [Aligned; 5]| {
            let (direction, stride) = (scan.direction, units.next_multiple_of(K::PANEL));
            let weights = rows_in::<K>(self.view(layer.half(direction).weight), K::PANEL, panels);
            // A shorter sequence joins later, and finds its rows of these still zero.
            let (through, mut past, mut passed) =
                (scan.zeros(through, stride), scan.zeros(past, units), scan.zeros(passed, units));
            let mut of_step = self.pool.matrix::<K::Element>(scan.sequences.len(), 3 * units);
            for step in scan.steps().rev() {
                vectorized!(K, {
                    for (place, row) in scan.rows(step).enumerate() {
                        // SAFETY: `Bounds` puts this row in one sequence, which one task takes in this direction.
                        let (d_token, d_sums) = unsafe {
                            let d_token = d_tokens.cells(row, direction * 3 * units, 3 * units);
                            (d_token, cells[direction].cells(row, 0, 3 * units))
                        };
                        let (gates, before) = (kept[direction].gates.row(row), kept[direction].before.row(row));
                        let (above, through) = (&gradient.row(row)[direction * units..], &through[place * stride..]);
                        let (past, passed) = (&past[place * units..], &mut passed[place * units..]);
                        Backward { gates, before, above, through, past, passed, d_token, d_sums }.run(units);
                        of_step.row_mut(place).copy_from_slice(d_sums);
                    }
                });
                serial::<K>(Left::rows(of_step.view().rows(0..scan.rows(step).len())), weights, through, false);
                std::mem::swap(&mut past, &mut passed);
            }
        };
        Scan::all(sequences, gradient.rows)
            .for_each(|scan| SCRATCH.with_borrow_mut(|scratch| backward(&scan, scratch)));
        for (direction, (kept, d_sums)) in kept.iter().zip(&d_sums).enumerate() {
            self.parameter_gradients(kept.before.view(), layer.half(direction), d_sums.view());
        }
        Ok(d_input)
    }
}
