//! Dropout, a residual connection and layer normalisation, in one pass over each row.

use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::Matrix;
use super::{Cpu, math};
use crate::ops::{Dropout, Norm};

/// Rows whose parameter gradients are summed together; fixed, so that threads do not change the result.
const GROUP: usize = 32;

pub struct Normalized<E> {
    /// Each row at mean 0 and variance 1.
    standard: Matrix<E>,
    /// 1 over each row's deviation.
    scales: Vec<f32>,
}

type Residual<'a, K> = (&'a Matrix<<K as Kernel>::Element>, Dropout<'a, Cpu<K>>);

impl<K: Kernel> Cpu<K> {
    pub(super) fn normalize(
        &self,
        mut input: Matrix<K::Element>,
        residual: Option<Residual<K>>,
        layer: Norm,
    ) -> (Matrix<K::Element>, Normalized<K::Element>) {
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
        (out, Normalized { standard: input, scales })
    }

    pub(super) fn normalize_backward(
        &mut self,
        kept: Normalized<K::Element>,
        dropout: Option<Dropout<Self>>,
        layer: Norm,
        mut gradient: Matrix<K::Element>,
    ) -> (Matrix<K::Element>, Option<Matrix<K::Element>>) {
        // Each gradient takes the place of a row that has just been used up.
        let Normalized { standard: mut dropped, scales } = kept;
        let dropout = dropout.filter(|dropout| dropout.rate > 0.0);
        let (height, width) = (gradient.rows, gradient.columns);
        let gains = &self.weights[layer.gain.range()];
        let (gradients, standards) = (gradient.shared(), dropped.shared());
        let group = |first: usize| {
            let [mut d_gains, mut d_biases, mut scaled] = [(); 3].map(|()| vec![0.0f32; width]);
            vectorized!(K, {
                for (row, &scale) in (first..height.min(first + GROUP)).zip(&scales[first..]) {
                    // SAFETY: each row is in one group.
                    let (gradient, standard) =
                        unsafe { (gradients.cells(row, 0, width), standards.cells(row, 0, width)) };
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
        };
        let groups: Vec<_> = (0..height).into_par_iter().step_by(GROUP).map(group).collect();
        for (d_gains, d_biases) in groups {
            math::add_to(&mut self.gradients[layer.gain.range()], &d_gains);
            math::add_to(&mut self.gradients[layer.bias.range()], &d_biases);
        }
        (gradient, dropout.map(|_| dropped))
    }
}
