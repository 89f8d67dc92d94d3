//! Dropout, a residual connection and layer normalisation, in one pass over each row.

use anyhow::Result;
use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::Matrix;
use super::{Cpu, math};
use crate::ops::{Dropout, Norm, NormOps, Normalized, Residual};

/// Rows whose parameter gradients are summed together; fixed, so that threads do not change the result.
const GROUP: usize = 32;

pub struct NormTape<E> {
    /// Each row at mean 0 and variance 1.
    standard: Matrix<E>,
    /// 1 over each row's deviation.
    scales: Vec<f32>,
}

impl<K: Kernel> NormOps for Cpu<K> {
    type NormTape = NormTape<K::Element>;

    fn norm(
        &mut self,
        mut input: Self::Matrix,
        residual: Option<Residual<Self>>,
        layer: Norm,
    ) -> Result<Normalized<Self>> {
        let (width, mut out) = (input.columns, self.pool.matrix(input.rows, input.columns));
        let keeps_sum = residual.as_ref().is_some_and(|residual| residual.keeps_sum);
        let mut sum = keeps_sum.then(|| self.pool.matrix::<K::Element>(input.rows, width));
        let kept = sum.as_mut().map(Matrix::shared);
        let (gains, biases) = (&self.weights[layer.gain.range()], &*self.biases(layer.bias, width));
        let rows = input.rows_mut().zip(out.rows_mut());
        let scales = rows.map_init(
            || vec![0.0f32; width],
            |sums, ((row, input), (_, out))| {
                vectorized!(K, {
                    math::scale_into(sums, input, 1.0);
                    if let Some(residual) = &residual {
                        math::drop_out(sums, residual.dropout.mask(row));
                        math::add_to(sums, residual.values.row(row));
                    }
                    if let Some(kept) = &kept {
                        // SAFETY: each row has one task.
                        math::scale_into(unsafe { kept.cells(row, 0, width) }, sums, 1.0);
                    }
                    let mean = math::sum(sums) / width as f32;
                    sums.iter_mut().for_each(|sum| *sum -= mean);
                    let scale = (math::dot(sums, sums) / width as f32 + layer.epsilon).sqrt().recip();
                    math::scale_into(input, sums, scale);
                    for (((out, sum), gain), bias) in out.iter_mut().zip(&*sums).zip(gains).zip(biases) {
                        *out = Element::narrow((sum * scale).mul_add(*gain, *bias));
                    }
                    scale
                })
            },
        );
        let scales = scales.collect();
        Ok(Normalized { output: out, sum, tape: NormTape { standard: input, scales } })
    }

    fn norm_backward(
        &mut self,
        NormTape { standard: mut dropped, scales }: Self::NormTape,
        dropout: Option<Dropout<Self>>,
        layer: Norm,
        mut gradient: Self::Matrix,
        d_sum: Option<&Self::Matrix>,
    ) -> Result<(Self::Matrix, Option<Self::Matrix>)> {
        let dropout = dropout.filter(|dropout| dropout.rate > 0.0);
        let (width, gains) = (gradient.columns, &self.weights[layer.gain.range()]);
        // Each gradient takes the place of a row that has just been used up.
        let rows = Vec::from_iter(gradient.row_slices().into_iter().zip(dropped.row_slices()).zip(scales).enumerate());
        let groups = rows.into_par_iter().chunks(GROUP).map(|rows| {
            let [mut d_gains, mut d_biases, mut scaled] = [(); 3].map(|()| vec![0.0f32; width]);
            vectorized!(K, {
                for (row, ((gradient, standard), scale)) in rows {
                    math::add_to(&mut d_biases, gradient);
                    for ((d_gain, gradient), standard) in d_gains.iter_mut().zip(&*gradient).zip(&*standard) {
                        *d_gain = gradient.widen().mul_add(standard.widen(), *d_gain);
                    }
                    for ((scaled, gradient), gain) in scaled.iter_mut().zip(&*gradient).zip(gains) {
                        *scaled = gradient.widen() * gain;
                    }
                    let (mean, slope) =
                        (math::sum(&scaled) / width as f32, math::dot(&scaled, standard) / width as f32);
                    for (scaled, standard) in scaled.iter_mut().zip(&*standard) {
                        *scaled = (*scaled - standard.widen().mul_add(slope, mean)) * scale;
                    }
                    if let Some(d_sum) = d_sum {
                        math::add_to(&mut scaled, d_sum.row(row));
                    }
                    math::scale_into(gradient, &scaled, 1.0);
                    if let Some(dropout) = dropout {
                        math::drop_out(&mut scaled, dropout.mask(row));
                        math::scale_into(standard, &scaled, 1.0);
                    }
                }
            });
            (d_gains, d_biases)
        });
        for (d_gains, d_biases) in groups.collect::<Vec<_>>() {
            for (param, sums) in layer.params().into_iter().zip([d_gains, d_biases]) {
                math::add_to(&mut self.gradients[param.range()], &sums);
            }
        }
        Ok((gradient, dropout.map(|_| dropped)))
    }

    fn dropout(&mut self, mut input: Self::Matrix, dropout: Dropout<Self>) -> Result<Self::Matrix> {
        if dropout.rate > 0.0 {
            input.rows_mut().for_each(|(row, values)| vectorized!(K, math::drop_out(values, dropout.mask(row))));
        }
        Ok(input)
    }
}
