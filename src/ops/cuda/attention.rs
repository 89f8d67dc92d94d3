//! Attention over sequences of different lengths, which keeps sixteen bytes for each token and head.

use anyhow::{Result, ensure};

use super::Cuda;
use super::driver::Allocation;
use super::format::NumberFormat;
use super::launch::{Argument, pair};
use super::matrix::{Indices, Matrix};
use crate::ops::addresses::VECTOR;
use crate::ops::{AttentionOps, Rotary, SelfAttention};
use crate::settings::MAX_SEQUENCE;

/// As in attention.cuh.
const TILE: usize = 64;

const THREADS: usize = 128;

/// For heads 32 wide and 64 wide on tensor cores, and for the rest.
type Kernels = [&'static str; 3];
const FORWARD: Kernels = ["attend_32", "attend_64", "attend"];
const QUERIES: Kernels = ["attend_queries_backward_32", "attend_queries_backward_64", "attend_queries_backward"];
const KEYS: Kernels = ["attend_keys_backward_32", "attend_keys_backward_64", "attend_keys_backward"];

/// `AttentionProblem` of attention.cuh.
struct AttentionProblem<'a> {
    qkv: &'a Matrix,
    out: &'a Matrix,
    summaries: &'a Allocation,
    /// Of the output and of `qkv`; none on the way forward.
    gradients: [Option<&'a Matrix>; 2],
    attention: SelfAttention<'a, Cuda>,
}

impl AttentionProblem<'_> {
    fn depth(&self) -> usize {
        self.out.columns / self.attention.heads
    }

    fn launch(&self, device: &mut Cuda, kernels: Kernels) -> Result<()> {
        let (SelfAttention { sequences, heads, dropout, .. }, depth) = (&self.attention, self.depth());
        let (rows, width) = (sequences.rows(), heads * depth);
        ensure!(sequences.longest() <= MAX_SEQUENCE, "a GPU attends over at most {MAX_SEQUENCE} tokens");
        ensure!(width.is_multiple_of(VECTOR), "attention is {width} wide, and a GPU needs a multiple of {VECTOR}");
        let [d_out, d_qkv] = self.gradients;
        for (matrix, parts) in [(Some(self.out), 1), (Some(self.qkv), 3), (d_out, 1), (d_qkv, 3)] {
            matrix.map(|matrix| matrix.shaped(rows, parts * width)).transpose()?;
        }
        self.summaries.part(0, 16 * heads * rows)?;
        dropout.keys.counted(rows)?;
        let kernel = match (device.format, depth) {
            (NumberFormat::Bf16 | NumberFormat::Fp16, 32) => kernels[0],
            (NumberFormat::Bf16 | NumberFormat::Fp16, 64) => kernels[1],
            _ => kernels[2],
        };
        // Each sequence has as many blocks as the longest, and those that find no token return at once.
        let tiles = sequences.longest().div_ceil(if FORWARD[..2].contains(&kernel) { 2 * TILE } else { TILE });
        let blocks = [sequences.groups() * tiles, *heads];
        // SAFETY: everything has a row for each token of the sequences, unpadded, and no sequence is too long.
        unsafe { device.launcher.launch(kernel, blocks, THREADS, &[&(self, tiles), &Some(*dropout)]) }
    }
}

/// With the blocks of each sequence.
impl Argument for (&AttentionProblem<'_>, usize) {
    fn pack(&self, words: &mut Vec<u64>) {
        let &(problem, tiles) = self;
        words.extend([problem.qkv.address(), problem.out.address(), problem.summaries.address()]);
        problem.attention.sequences.pack(words);
        problem.gradients.iter().for_each(|gradient| gradient.pack(words));
        let reach = problem.attention.reach.unwrap_or(MAX_SEQUENCE).min(MAX_SEQUENCE);
        words.extend([pair(problem.out.rows as u32, problem.depth() as u32), pair(tiles as u32, reach as u32)]);
    }
}

impl AttentionOps for Cuda {
    type AttentionTape = Allocation;

    fn rotate(&mut self, qkv: Matrix, rotary: &Rotary<Self>, positions: &Indices) -> Result<Matrix> {
        self.turn(qkv, rotary, positions, 1.0)
    }

    fn rotate_backward(&mut self, gradient: Matrix, rotary: &Rotary<Self>, positions: &Indices) -> Result<Matrix> {
        self.turn(gradient, rotary, positions, -1.0)
    }

    fn attention(&mut self, qkv: &Matrix, attention: SelfAttention<Self>) -> Result<(Matrix, Allocation)> {
        let (out, summaries) = (self.matrix(qkv.rows, qkv.columns / 3)?, self.floats(4 * attention.heads * qkv.rows)?);
        AttentionProblem { qkv, out: &out, summaries: &summaries, gradients: [None; 2], attention }
            .launch(self, FORWARD)?;
        Ok((out, summaries))
    }

    fn attention_backward(
        &mut self,
        qkv: &Matrix,
        attention: SelfAttention<Self>,
        (out, summaries): (&Matrix, &Allocation),
        gradient: &Matrix,
    ) -> Result<Matrix> {
        let d_qkv = self.matrix(qkv.rows, qkv.columns)?;
        let problem = AttentionProblem { qkv, out, summaries, gradients: [Some(gradient), Some(&d_qkv)], attention };
        // The first completes the summaries that the second reads.
        problem.launch(self, QUERIES)?;
        problem.launch(self, KEYS)?;
        Ok(d_qkv)
    }
}
