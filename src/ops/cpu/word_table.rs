//! Gradient descent with negative sampling on a table of word vectors, one example after another.
//!
//! Sums have a fixed order and no multiplication is fused, so every instruction set gives the same bits.

use std::array::from_fn;
use std::hint::black_box;

use anyhow::Result;

use super::Isa;
use super::kernel::prefetch;
use super::memory::{Aligned, Flat};
use crate::settings::Precision;

/// The numbers in a cache line. A row is filled up to whole lines with zeros, which stay zero.
const LANES: usize = 16;
/// How many rows before its turn a row is asked for.
const AHEAD: usize = 24;
/// The logistic function is tabled between plus and minus this, and constant beyond.
const LOGIT_BOUND: f32 = 8.0;
const LOGIT_STEPS: usize = 2048;

/// The mean of an example's input rows should score high with its first target row, and low with the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WordExample {
    pub inputs: u8,
    pub targets: u8,
    pub rate: f32,
}

#[derive(Default)]
pub struct WordExamples {
    pub each: Vec<WordExample>,
    /// The inputs and then the targets of each example.
    pub rows: Vec<u32>,
}

pub struct WordTable {
    values: Flat,
    width: usize,
    /// A row is this many blocks, each of which fits in registers.
    blocks: usize,
    /// The lines of a block, from 4 to 8.
    lines: usize,
    logistic: [f32; LOGIT_STEPS],
    isa: Isa,
}

impl WordTable {
    /// A table of zeros.
    pub fn new(rows: usize, width: usize) -> Result<Self> {
        let logistic = from_fn(|step| {
            let logit = ((step as f64 + 0.5) / LOGIT_STEPS as f64 * 2.0 - 1.0) * f64::from(LOGIT_BOUND);
            (1.0 / (1.0 + (-logit).exp())) as f32
        });
        let blocks = width.div_ceil(8 * LANES);
        let lines = width.div_ceil(blocks * LANES).max(4);
        let values = Flat::new(rows * blocks * lines * LANES, 0)?;
        Ok(Self { values, width, blocks, lines, logistic, isa: Isa::choose(Precision::F32)? })
    }

    pub fn row(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.blocks * self.lines * LANES..][..self.width]
    }

    pub fn learn(&mut self, examples: &WordExamples) {
        match self.lines {
            4 => self.learn_in_blocks::<64>(examples),
            5 => self.learn_in_blocks::<80>(examples),
            6 => self.learn_in_blocks::<96>(examples),
            7 => self.learn_in_blocks::<112>(examples),
            _ => self.learn_in_blocks::<128>(examples),
        }
    }

    fn learn_in_blocks<const BLOCK: usize>(&mut self, examples: &WordExamples) {
        let table = self.values.as_chunks_mut().0;
        self.isa.vectorize(
            #[inline(always)]
            || learn::<BLOCK>(table, self.blocks, &self.logistic, examples),
        );
    }
}

#[inline(always)]
fn learn<const BLOCK: usize>(
    table: &mut [[f32; BLOCK]],
    blocks: usize,
    logistic: &[f32; LOGIT_STEPS],
    examples: &WordExamples,
) {
    let mut hidden = Aligned::default();
    let hidden: &mut [[f32; BLOCK]] = hidden.take(blocks * BLOCK).as_chunks_mut().0;
    let (mut steps, mut start) = ([0.0; 256], 0);
    let at = |row: u32| row as usize * blocks;
    for &WordExample { inputs, targets, rate } in &examples.each {
        let end = start + usize::from(inputs) + usize::from(targets);
        let (inputs, targets) = examples.rows[start..end].split_at(inputs.into());
        for &row in examples.rows.get(start + AHEAD..end + AHEAD).unwrap_or_default() {
            for block in &table[at(row)..][..blocks] {
                block.chunks(LANES).for_each(|line| prefetch(line.as_ptr().cast()));
            }
        }
        start = end;

        let share = 1.0 / inputs.len() as f32;
        for (block, hidden) in hidden.iter_mut().enumerate() {
            let mut mean = [0.0; BLOCK];
            for &row in inputs {
                add(&mut mean, share, &table[at(row) + block]);
            }
            *hidden = mean;
        }
        for (index, (step, &row)) in steps.iter_mut().zip(targets).enumerate() {
            let logit = dot(hidden, &table[at(row)..][..blocks]);
            let place = ((logit + LOGIT_BOUND) * (LOGIT_STEPS as f32 / 2.0 / LOGIT_BOUND)) as i32;
            *step = (f32::from(index == 0) - logistic[place.clamp(0, LOGIT_STEPS as i32 - 1) as usize]) * rate;
        }
        for (block, &hidden) in hidden.iter().enumerate() {
            let mut error = [0.0; BLOCK];
            for (&step, &row) in steps.iter().zip(targets) {
                add(&mut error, step, &table[at(row) + block]);
                add(&mut table[at(row) + block], step, &hidden);
            }
            // As in word2vec, each input takes the whole gradient of the mean, and not its share.
            for &row in inputs {
                add(&mut table[at(row) + block], 1.0, &error);
            }
        }
    }
}

/// `sums += scale · values`.
#[inline(always)]
fn add<const BLOCK: usize>(sums: &mut [f32; BLOCK], scale: f32, values: &[f32; BLOCK]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += scale * value;
    }
}

#[inline(always)]
fn dot<const BLOCK: usize>(left: &[[f32; BLOCK]], right: &[[f32; BLOCK]]) -> f32 {
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for line in 0..BLOCK / LANES {
            for lane in 0..LANES {
                sums[lane] += left[line * LANES + lane] * right[line * LANES + lane];
            }
        }
    }
    // Through memory, or the compiler cuts the vectors down to suit the last additions.
    let sums = black_box(sums);
    let [a, b, c, d] = black_box(from_fn(|lane| (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12])));
    (a + c) + (b + d)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::random::Key;

    #[test]
    fn a_step_follows_the_formula_with_the_same_bits_on_every_instruction_set() {
        [1, 70, 96, 100, 128, 300].into_iter().for_each(check_step);
    }

    fn check_step(width: usize) {
        let rate = 0.5;
        let first = |row: usize, column: usize| Key::default().with((row * width + column) as u64).normals()[0] / 2.0;
        let examples =
            WordExamples { each: vec![WordExample { inputs: 2, targets: 3, rate }], rows: vec![0, 1, 2, 3, 4] };
        let learned = Vec::from_iter(Isa::available().into_iter().map(|isa| {
            let mut table = WordTable { isa, ..WordTable::new(6, width).unwrap() };
            (0..6 * width).for_each(|at| table.row(at / width)[at % width] = first(at / width, at % width));
            table.learn(&examples);
            Vec::from_iter((0..6).map(|row| table.row(row).to_vec()))
        }));
        assert!(learned.iter().all(|table| *table == learned[0]));

        let hidden = |column| (first(0, column) + first(1, column)) / 2.0;
        let logit = |row| (0..width).map(|column| hidden(column) * first(row, column)).sum::<f32>();
        let step = |row| (f32::from(row == 2) - 1.0 / (1.0 + (-logit(row)).exp())) * rate;
        for (row, column) in (0..6 * width).map(|at| (at / width, at % width)) {
            let change = match row {
                0..2 => (2..5).map(|target| step(target) * first(target, column)).sum(),
                2..5 => step(row) * hidden(column),
                _ => 0.0,
            };
            assert!((learned[0][row][column] - first(row, column) - change).abs() < 2e-3, "{row}, {column}");
        }
    }
}
