//! The output layer with its loss, a portion of the logits at a time.

use anyhow::Result;

use super::Cuda;
use super::driver::{Address, Block};
use super::format::Format;
use super::launch::THREADS;
use super::matrix::{Indices, Matrix, View};
use super::product::Plus;
use crate::ops::{Buffer, Linear, Store, Verdict};

/// A vocabulary's row of logits keeps a large block busy.
const ROW_THREADS: usize = 512;

/// The place of the `index`th 32-bit value.
fn word(block: &Block, index: usize) -> Address {
    block.address + 4 * index as Address
}

impl Cuda {
    /// The first row of each portion, and its rows of `input`.
    fn portions(&self, input: View, layer: Linear) -> impl Iterator<Item = (usize, View)> + use<> {
        let rows = (self.portion / layer.weight.rows).max(1);
        (0..input.rows).step_by(rows).map(move |first| (first, input.part(first, rows)))
    }

    pub(super) fn scores(&mut self, input: View, layer: Linear) -> Result<Vec<f32>> {
        let (bias, mut scores) = (self.read(Buffer::Weights, layer.bias)?.into_owned(), Vec::new());
        for (_, input) in self.portions(input, layer) {
            let logits = self.project(input, layer, Plus::Nothing, Format::F32)?;
            scores.extend(self.fetch(logits.view)?.iter().zip(bias.iter().cycle()).map(|(logit, bias)| logit + bias));
        }
        Ok(scores)
    }

    pub(super) fn verdicts(&mut self, input: View, layer: Linear, targets: &Indices) -> Result<Vec<Verdict>> {
        let (bias, classes) = (self.stored_anywhere(Buffer::Weights, layer.bias)?, layer.weight.rows);
        let (targets, verdicts) = (targets.below(classes)?, self.floats(2 * input.rows)?);
        for (first, input) in self.portions(input, layer) {
            let logits = self.project(input, layer, Plus::Nothing, Format::F32)?;
            self.launcher.launch(
                "judge",
                [input.rows, 1],
                ROW_THREADS,
                &[&logits, &bias, &word(targets, first), &word(&verdicts, 2 * first), &classes, &logits.view.stride()],
            )?;
        }
        let verdicts = self.stream.download::<[f32; 2]>(verdicts.address, input.rows)?;
        Ok(verdicts.into_iter().map(|[loss, rank]| Verdict { loss, rank: rank as u32 }).collect())
    }

    pub(super) fn loss_backward(
        &mut self,
        input: View,
        layer: Linear,
        targets: &Indices,
        scale: f32,
    ) -> Result<Matrix> {
        let (bias, classes) = (self.stored_anywhere(Buffer::Weights, layer.bias)?, layer.weight.rows);
        let (targets, losses) = (targets.below(classes)?, self.floats(input.rows)?);
        let d_input = self.matrix(input.rows, input.columns)?;
        for (first, input) in self.portions(input, layer) {
            let logits = self.project(input, layer, Plus::Nothing, self.format)?;
            let (targets, losses, stride) = (word(targets, first), word(&losses, first), logits.view.stride());
            self.launcher.launch(
                "cross_entropy",
                [input.rows, 1],
                ROW_THREADS,
                &[&logits, &bias, &targets, &losses, &self.ledger, &classes, &stride, &scale],
            )?;
            let d_portion = d_input.view.part(first, input.rows);
            self.affine_backward(input, layer, (logits.view, None), Plus::Nothing, d_portion)?;
        }
        self.launcher.launch("add_losses", [1, 1], THREADS, &[&self.ledger, &losses, &input.rows, &scale])?;
        Ok(d_input)
    }

    pub(super) fn loss_in_place(&mut self, mut logits: Matrix, targets: &Indices, scale: f32) -> Result<Matrix> {
        let (View { rows, columns: classes, .. }, stride) = (logits.view, logits.view.stride());
        let (targets, losses, no_bias) = (targets.below(classes)?, self.floats(rows)?, self.floats(stride)?);
        no_bias.clear()?;
        self.launcher.launch(
            "cross_entropy",
            [rows, 1],
            ROW_THREADS,
            &[&logits, &no_bias, targets, &losses, &self.ledger, &classes, &stride, &scale],
        )?;
        self.launcher.launch("add_losses", [1, 1], THREADS, &[&self.ledger, &losses, &rows, &scale])?;
        logits.sums = None;
        Ok(logits)
    }
}
