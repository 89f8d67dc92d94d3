//! Dropout, a residual connection and layer normalisation, in one pass over each row.

use anyhow::Result;
use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::Matrix;
use super::{Cpu, math};
use crate::ops::{Dropout, Norm, NormOps};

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
        residual: Option<(&Self::Matrix, Dropout<Self>)>,
        layer: Norm,
    ) -> Result<(Self::Matrix, Self::NormTape)> {
        let (width, mut out) = (input.columns, self.pool.matrix(input.rows, input.columns));
        let (gains, biases) = (&self.weights[layer.gain.range()], &self.weights[layer.bias.range()]);
        let rows = input.rows_mut().zip(out.rows_mut());
        let scales = rows.map_init(
            || vec![0.0f32; width],
            |sums, ((row, input), (_, out))| {
                vectorized!(K, {
                    math::scale_into(sums, input, 1.0);
                    if let Some((residual, dropout)) = residual {
                        math::drop_out(sums, dropout.mask(row));
                        math::add_to(sums, residual.row(row));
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
        Ok((out, NormTape { standard: input, scales }))
    }

    fn norm_backward(
        &mut self,
        NormTape { standard: mut dropped, scales }: Self::NormTape,
        dropout: Option<Dropout<Self>>,
        layer: Norm,
        mut gradient: Self::Matrix,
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
                        *scaled -= standard.widen().mul_add(slope, mean);
                    }
                    math::scale_into(gradient, &scaled, scale);
                    if let Some(dropout) = dropout {
                        math::drop_out(&mut scaled, dropout.mask(row));
                        math::scale_into(standard, &scaled, scale);
                    }
                }
            });
            (d_gains, d_biases)
        });
        for (d_gains, d_biases) in groups.collect::<Vec<_>>() {
            math::add_to(&mut self.gradients[layer.gain.range()], &d_gains);
            math::add_to(&mut self.gradients[layer.bias.range()], &d_biases);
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
