//! Attention over sequences of different lengths, which keeps sixteen bytes for each token and head.

use anyhow::{Result, ensure};

use super::Cuda;
use super::driver::{Address, Block};
use super::format::Format;
use super::launch::{Argument, pair};
use super::matrix::{Indices, Matrix};
use crate::ops::Dropout;

/// As in attention.cuh.
const TILE: usize = 64;
const LONGEST: usize = 512;
const THREADS: usize = 128;

/// For heads 32 wide and 64 wide on tensor cores, and for the rest.
type Kernels = [&'static str; 3];
const FORWARD: Kernels = ["attend_32", "attend_64", "attend"];
const QUERIES: Kernels = ["attend_queries_backward_32", "attend_queries_backward_64", "attend_queries_backward"];
const KEYS: Kernels = ["attend_keys_backward_32", "attend_keys_backward_64", "attend_keys_backward"];

/// `Problem` of attention.cuh.
struct Problem<'a> {
    qkv: &'a Matrix,
    out: &'a Matrix,
    summaries: &'a Block,
    bounds: &'a Indices,
    /// Of the output and of `qkv`; null on the way forward.
    gradients: [Address; 2],
    heads: usize,
}

impl Problem<'_> {
    fn depth(&self) -> usize {
        self.out.view.columns / self.heads
    }

    fn longest(&self) -> usize {
        self.bounds.values.windows(2).map(|bounds| (bounds[1] - bounds[0]) as usize).max().unwrap_or(0)
    }

    /// Each sequence has blocks for as many tiles as the longest, and those that find no token return at once.
    fn tiles(&self) -> usize {
        self.longest().div_ceil(TILE)
    }
}

impl Argument for Problem<'_> {
    fn pack(&self, words: &mut Vec<u64>) {
        words.extend([self.qkv.view.address, self.out.view.address, self.summaries.address, self.bounds.block.address]);
        words.extend(self.gradients);
        words.extend([pair(self.out.view.rows as u32, self.depth() as u32), self.tiles() as u64]);
    }
}

impl Cuda {
    fn launch_attention(&mut self, kernels: Kernels, problem: &Problem, dropout: Dropout<Self>) -> Result<()> {
        ensure!(problem.longest() <= LONGEST, "a sequence has {} tokens; the limit is {LONGEST}", problem.longest());
        let kernel = match (self.format, problem.depth()) {
            (Format::Bf16 | Format::Fp16, 32) => kernels[0],
            (Format::Bf16 | Format::Fp16, 64) => kernels[1],
            _ => kernels[2],
        };
        let blocks = [(problem.bounds.values.len() - 1) * problem.tiles(), problem.heads];
        self.launcher.launch(kernel, blocks, THREADS, &[problem, &Some(dropout)])
    }

    pub(super) fn attend(
        &mut self,
        qkv: &Matrix,
        bounds: &Indices,
        heads: usize,
        dropout: Dropout<Self>,
    ) -> Result<(Matrix, Block)> {
        let (out, summaries) =
            (self.matrix(qkv.view.rows, qkv.view.columns / 3)?, self.floats(4 * heads * qkv.view.rows)?);
        let problem = Problem { qkv, out: &out, summaries: &summaries, bounds, gradients: [0, 0], heads };
        self.launch_attention(FORWARD, &problem, dropout)?;
        Ok((out, summaries))
    }

    pub(super) fn attend_backward(
        &mut self,
        qkv: &Matrix,
        bounds: &Indices,
        heads: usize,
        dropout: Dropout<Self>,
        (out, summaries): (&Matrix, &Block),
        gradient: &Matrix,
    ) -> Result<Matrix> {
        let d_qkv = self.matrix(qkv.view.rows, qkv.view.columns)?;
        let problem =
            Problem { qkv, out, summaries, bounds, gradients: [gradient.view.address, d_qkv.view.address], heads };
        // The first completes the summaries that the second reads.
        self.launch_attention(QUERIES, &problem, dropout)?;
        self.launch_attention(KEYS, &problem, dropout)?;
        Ok(d_qkv)
    }
}
