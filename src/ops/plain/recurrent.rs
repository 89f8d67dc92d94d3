//! A BiGRU's operations, a token at a time.

use anyhow::Result;
use candle_core::{DType, Tensor};

use super::{Plain, affine, log_softmax};
use crate::ops::Linear;

/// From a token's share of the three gates and the state, side by side, to the next state.
fn cell(both: &Tensor, weights: &[Tensor]) -> Result<Tensor> {
    let sigmoid = |sums: Tensor| (sums * 0.5)?.tanh()?.affine(0.5, 0.5);
    let token = both.chunk(4, 1)?;
    let (state, own) = (&token[3], affine(&token[3].contiguous()?, weights)?.chunk(3, 1)?);
    let (reset, update) = (sigmoid((&token[0] + &own[0])?)?, sigmoid((&token[1] + &own[1])?)?);
    let new = (&token[2] + (reset * &own[2])?)?.tanh()?;
    Ok(((update.affine(-1.0, 1.0)? * new)? + (update * state)?)?)
}

/// A direction's half of a row.
fn half(matrix: &Tensor, row: usize, direction: usize) -> Result<Tensor> {
    let width = matrix.dim(1)? / 2;
    Ok(matrix.narrow(0, row, 1)?.narrow(1, direction * width, width)?)
}

/// A step: its row, what its cell read, and the state that it left.
type Step = (usize, Tensor, Tensor);

impl Plain {
    /// Takes each sequence each way, and lets `each` turn its steps into halves of its rows, given with their rows.
    fn walk(
        &self,
        (input, layer, bounds): (&Tensor, Linear, &[u32]),
        each: impl Fn(usize, Vec<Step>) -> Result<Vec<(usize, Tensor)>>,
    ) -> Result<Tensor> {
        let mut directions = Vec::new();
        for direction in 0..2 {
            let Linear { weight, bias } = layer.direction(direction);
            let (weights, mut halves) = (self.weights([weight, bias])?, Vec::new());
            for bounds in bounds.windows(2) {
                let (mut state, mut steps) =
                    (Tensor::zeros((1, weight.columns), DType::F32, &self.device)?, Vec::new());
                for step in 0..bounds[1] - bounds[0] {
                    let row = [bounds[0] + step, bounds[1] - 1 - step][direction] as usize;
                    let both = Tensor::cat(&[half(input, row, direction)?, state], 1)?;
                    state = cell(&both, &weights)?;
                    steps.push((row, both, state.clone()));
                }
                halves.extend(each(direction, steps)?);
            }
            halves.sort_by_key(|(row, _)| *row);
            directions.push(Tensor::cat(&Vec::from_iter(halves.into_iter().map(|(_, half)| half)), 0)?);
        }
        Ok(Tensor::cat(&directions, 1)?.contiguous()?)
    }

    pub(super) fn states(&self, input: &Tensor, layer: Linear, bounds: &[u32]) -> Result<Tensor> {
        self.walk((input, layer, bounds), |_, steps| {
            Ok(steps.into_iter().map(|(row, _, state)| (row, state)).collect())
        })
    }

    /// Autograd takes one cell at a time, since it recurses as deep as its graph is.
    pub(super) fn states_backward(
        &self,
        input: &Tensor,
        layer: Linear,
        bounds: &[u32],
        gradient: &Tensor,
    ) -> Result<Tensor> {
        self.walk((input, layer, bounds), |direction, steps| {
            let Linear { weight, bias } = layer.direction(direction);
            let (units, mut carried) = (weight.columns, steps[0].2.zeros_like()?);
            let back = |(row, both, _): Step| {
                let d_both =
                    self.backward(&both, [weight, bias], &(half(gradient, row, direction)? + &carried)?, cell)?;
                carried = d_both.narrow(1, 3 * units, units)?;
                Ok((row, d_both.narrow(1, 0, 3 * units)?))
            };
            steps.into_iter().rev().map(back).collect()
        })
    }
}

pub fn summaries(values: &Tensor, scores: Option<&Tensor>, bounds: &[u32]) -> Result<Tensor> {
    let summary = |bounds: &[u32]| {
        let rows =
            |matrix: &Tensor| matrix.narrow(0, bounds[0] as usize, (bounds[1] - bounds[0]) as usize)?.contiguous();
        let values = rows(values)?;
        Ok(match scores {
            Some(scores) => values.broadcast_mul(&log_softmax(&rows(scores)?.t()?)?.exp()?.t()?)?.sum_keepdim(0)?,
            None => values.gather(&values.argmax_keepdim(0)?, 0)?,
        })
    };
    Ok(Tensor::cat(&bounds.windows(2).map(summary).collect::<Result<Vec<_>>>()?, 0)?)
}
