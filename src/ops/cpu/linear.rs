//! Linear layers, with whatever follows them done while their sums are in the cache.

use anyhow::Result;
use rayon::prelude::*;

use super::kernel::{Element, Kernel, vectorized};
use super::memory::{Aligned, Matrix, MatrixView, SharedMatrix, fetch_below};
use super::pack::{self, Panels};
use super::product::{self, BAND, Left, Product, Right};
use super::{Cpu, math, quantized};
use crate::ops::{Activation, Linear, LinearOps, Merge, Param, Purpose};

impl<K: Kernel> LinearOps for Cpu<K> {
    fn linear(&mut self, input: &Self::Matrix, layer: Linear) -> Result<Self::Matrix> {
        Ok(self.project(input.view(), layer))
    }

    fn linear_activated(
        &mut self,
        input: &Self::Matrix,
        layer: Linear,
        activation: Activation,
        purpose: Purpose,
    ) -> Result<(Self::Matrix, Option<Self::Matrix>)> {
        let width = if activation == Activation::Geglu { layer.weight.rows / 2 } else { layer.weight.rows };
        let mut out = self.pool.matrix(input.rows, width);
        let mut slopes = (purpose == Purpose::Training).then(|| self.pool.matrix(input.rows, layer.weight.rows));
        let cells = (out.shared(), slopes.as_mut().map(Matrix::shared));
        match activation {
            Activation::Gelu => self.affine_activated(input.view(), layer, math::gelu, cells),
            Activation::Tanh => self.affine_activated(input.view(), layer, math::tanh, cells),
            Activation::Geglu => self.affine_gated(input.view(), layer, cells),
        }
        Ok((out, slopes))
    }

    fn linear_backward(
        &mut self,
        input: &Self::Matrix,
        layer: Linear,
        gradient: &Self::Matrix,
        merge: Merge<Self::Matrix>,
    ) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix(input.rows, input.columns * if matches!(merge, Merge::Gate(_)) { 2 } else { 1 });
        self.affine_backward(input.view(), layer, gradient.view(), merge, (out.shared(), 0));
        Ok(out)
    }

    fn merge(&mut self, mut input: Self::Matrix, merge: Merge<Self::Matrix>) -> Result<Self::Matrix> {
        assert!(!matches!(merge, Merge::Gate(_)), "a gate needs a wider output");
        input.rows_mut().for_each_init(Vec::new, |values, (row, out)| {
            values.resize(out.len(), 0.0);
            vectorized!(K, {
                math::scale_into(values, out, 1.0);
                merge_into(out, values, &merge, (row, 0));
            });
        });
        Ok(input)
    }
}

/// Writes `values`, merged with the cells from `(row, column)` on, to `out`.
#[inline(always)]
fn merge_into<E: Element>(out: &mut [E], values: &[f32], merge: &Merge<Matrix<E>>, (row, column): (usize, usize)) {
    if let Merge::Add(other) | Merge::Multiply(other) | Merge::Gate(other) = merge {
        fetch_below(&other.row(row)[column..][..out.len()], other.view().stride);
    }
    match merge {
        Merge::Nothing => math::scale_into(out, values, 1.0),
        Merge::Add(other) => {
            for ((out, value), other) in out.iter_mut().zip(values).zip(&other.row(row)[column..]) {
                *out = E::narrow(value + other.widen());
            }
        }
        Merge::Multiply(other) | Merge::Gate(other) => {
            for ((out, value), other) in out.iter_mut().zip(values).zip(&other.row(row)[column..]) {
                *out = E::narrow(value * other.widen());
            }
        }
    }
}

impl<K: Kernel> Cpu<K> {
    pub(super) fn view(&self, param: Param) -> MatrixView<'_, f32> {
        MatrixView { data: self.weights(param), rows: param.rows, columns: param.columns, stride: param.columns }
    }

    /// Inference caches packed weights from their second use, since packing would only delay a single answer.
    fn cache_packed(&mut self, weight: Param) {
        let packed = match self.packed.get(&weight) {
            None => None,
            Some(None) => Some(self.pack(weight)),
            Some(Some(_)) => return,
        };
        self.packed.insert(weight, packed);
    }

    fn pack(&self, weight: Param) -> Aligned {
        let (source, mut packed) = (self.view(weight), Aligned::default());
        let out = packed.take(pack::packed_size::<K>(weight.columns, weight.rows, K::PANEL));
        let panels = out.par_chunks_mut(pack::words::<K>(weight.columns) * K::PANEL).enumerate();
        panels.for_each_init(Aligned::default, |strip, (panel, out)| {
            let rows = panel * K::PANEL..weight.rows.min((panel + 1) * K::PANEL);
            pack::by_columns::<K, f32>(source.rows(rows), strip, out);
        });
        packed
    }

    /// Gives `finish(row, column, products, biases)` each piece of `input · weightᵀ` once.
    fn forward(
        &mut self,
        input: MatrixView<K::Element>,
        layer: Linear,
        finish: impl Fn(usize, usize, &[f32], &[f32]) + Sync,
    ) {
        let Linear { weight, bias } = layer;
        assert_eq!(input.columns, weight.columns);
        // An output layer that is small, or is the word table, keeps its precision: it costs little, and decides ties.
        let eight_bits = self.eight_bits.filter(|_| weight.offset > 0 && weight.rows >= 64);
        match eight_bits {
            Some(kernel) if !self.packed.contains_key(&weight) => {
                self.packed.insert(weight, Some(kernel.pack(self.view(weight))));
            }
            None if self.purpose == Purpose::Inference => self.cache_packed(weight),
            _ => {}
        }
        let bytes;
        let (left, product, width, words): (_, Product, _, _) = match eight_bits {
            Some(kernel) => {
                bytes = quantized::activations::<K>(input, &self.words_pool);
                (Left::rows(bytes.view()), kernel.product, kernel.panel_width, bytes.columns)
            }
            None => (Left::rows(input), product::run::<K, f32>, K::PANEL, pack::words::<K>(weight.columns)),
        };
        let right = match self.packed.get(&weight) {
            Some(Some(packed)) => Right::Packed(Panels::new(packed.all(), width, words, weight.rows)),
            _ => Right::Columns(self.view(weight)),
        };
        let biases = &*self.biases(bias, weight.rows);
        product::parallel_by::<K, f32>(
            product,
            left,
            right,
            #[inline(always)]
            |row, column, sums| finish(row, column, sums, &biases[column..][..sums.len()]),
        );
    }

    pub(super) fn project(&mut self, input: MatrixView<K::Element>, layer: Linear) -> Matrix<K::Element> {
        let mut out = self.pool.matrix(input.rows, layer.weight.rows);
        self.affine(input, layer, &out.shared());
        out
    }

    pub(super) fn affine<T: Element>(&mut self, input: MatrixView<K::Element>, layer: Linear, out: &SharedMatrix<T>) {
        self.forward(
            input,
            layer,
            #[inline(always)]
            |row, column, sums, biases| {
                // SAFETY: each piece of a product is finished once.
                let out = unsafe { out.piece(row, column, sums.len()) };
                for ((out, sum), bias) in out.iter_mut().zip(sums).zip(biases) {
                    *out = T::narrow(sum + bias);
                }
            },
        );
    }

    /// `activate` gives a value and a slope.
    fn affine_activated(
        &mut self,
        input: MatrixView<K::Element>,
        layer: Linear,
        activate: impl Fn(f32) -> (f32, f32) + Sync,
        (out, slopes): (SharedMatrix<K::Element>, Option<SharedMatrix<K::Element>>),
    ) {
        self.forward(
            input,
            layer,
            #[inline(always)]
            |row, column, sums, biases| {
                // SAFETY: each piece of a product is finished once.
                let out = unsafe { out.piece(row, column, sums.len()) };
                // SAFETY: the same piece of another matrix.
                let slopes = slopes.as_ref().map(|slopes| unsafe { slopes.piece(row, column, sums.len()) });
                let cells_and_sums = out.iter_mut().zip(sums).zip(biases);
                match slopes {
                    Some(slopes) => {
                        for (((out, sum), bias), slope) in cells_and_sums.zip(slopes) {
                            let activated = activate(sum + bias);
                            (*out, *slope) = (Element::narrow(activated.0), Element::narrow(activated.1));
                        }
                    }
                    None => {
                        for ((out, sum), bias) in cells_and_sums {
                            *out = Element::narrow(activate(sum + bias).0);
                        }
                    }
                }
            },
        );
    }

    /// The gates wait in `out` for the product that they multiply.
    fn affine_gated(
        &mut self,
        input: MatrixView<K::Element>,
        layer: Linear,
        (out, slopes): (SharedMatrix<K::Element>, Option<SharedMatrix<K::Element>>),
    ) {
        let width = layer.weight.rows / 2;
        self.affine(input, layer.half(1), &out);
        self.forward(
            input,
            layer.half(0),
            #[inline(always)]
            |row, column, sums, biases| {
                // SAFETY: each piece of a product is finished once.
                let cells_and_sums = unsafe { out.piece(row, column, sums.len()) }.iter_mut().zip(sums).zip(biases);
                let Some(slopes) = &slopes else {
                    for ((out, sum), bias) in cells_and_sums {
                        *out = Element::narrow(math::gelu(sum + bias).0 * out.widen());
                    }
                    return;
                };
                // SAFETY: the same piece of each half of another matrix.
                let (firsts, seconds) =
                    unsafe { (slopes.piece(row, column, sums.len()), slopes.piece(row, width + column, sums.len())) };
                for ((((out, sum), bias), first), second) in cells_and_sums.zip(firsts).zip(seconds) {
                    let ((value, slope), gate) = (math::gelu(sum + bias), out.widen());
                    *out = Element::narrow(value * gate);
                    (*first, *second) = (Element::narrow(slope * gate), Element::narrow(value));
                }
            },
        );
    }

    /// Adds to the layer's gradients, and writes the input's to `out` from row `first_row` on.
    pub(super) fn affine_backward(
        &mut self,
        input: MatrixView<K::Element>,
        layer: Linear,
        gradient: MatrixView<K::Element>,
        merge: Merge<Matrix<K::Element>>,
        (out, first_row): (SharedMatrix<K::Element>, usize),
    ) {
        self.parameter_gradients(input, layer, gradient);
        let copies = if matches!(merge, Merge::Gate(_)) { 2 } else { 1 };
        product::parallel::<K, f32>(
            Left::rows(gradient),
            Right::Rows(self.view(layer.weight)),
            #[inline(always)]
            |row, column, sums| {
                for copy in 0..copies {
                    let column = copy * input.columns + column;
                    // SAFETY: each piece of a product is finished once.
                    merge_into(unsafe { out.piece(first_row + row, column, sums.len()) }, sums, &merge, (row, column));
                }
            },
        );
    }

    /// `weight' += gradientᵀ · input` and `bias' += Σ gradient`.
    pub(super) fn parameter_gradients(
        &mut self,
        input: MatrixView<K::Element>,
        layer: Linear,
        gradient: MatrixView<K::Element>,
    ) {
        assert_eq!(gradient.rows, input.rows);
        assert_eq!((gradient.columns, input.columns), (layer.weight.rows, layer.weight.columns));
        let (words, outputs) = (pack::words::<K>(gradient.rows), gradient.columns);
        let packed = self.scratch.take(pack::packed_size::<K>(gradient.rows, outputs, BAND));
        let group = BAND * outputs.div_ceil(BAND * rayon::current_num_threads()).min(4);
        let biases = layer.bias.map(|bias| SharedMatrix::new(&mut self.gradients[bias.range()], outputs));
        packed.par_chunks_mut(group * words).enumerate().for_each(|(index, packed)| {
            let source = gradient.part(0..gradient.rows, index * group..outputs.min((index + 1) * group));
            // With more threads than bands, they share each band's rows too.
            let stretch = if group == BAND { 128 } else { words };
            packed.par_chunks_mut(group * stretch).enumerate().for_each(|(index, packed)| {
                let rows = |index: usize| source.rows.min(index * stretch * K::Element::PER_WORD);
                pack::by_rows::<K, _>(source.rows(rows(index)..rows(index + 1)), BAND, packed);
            });
            let (Some(biases), bands) = (&biases, packed.chunks(BAND * words)) else { return };
            // SAFETY: each group of outputs has one task.
            for (band, biases) in bands.zip(unsafe { biases.cells(0, index * group, source.columns) }.chunks_mut(BAND))
            {
                let mut sums = [0.0; BAND];
                vectorized!(K, {
                    for line in band.as_chunks::<BAND>().0 {
                        for lane in 0..BAND {
                            sums[lane] += K::Element::total(line[lane]);
                        }
                    }
                });
                math::add_to(biases, &sums);
            }
        });

        let weights = SharedMatrix::new(&mut self.gradients[layer.weight.range()], layer.weight.columns);
        product::parallel::<K, _>(
            Left::transposed(Panels::new(packed, BAND, words, outputs)),
            Right::Rows(input),
            // SAFETY: each piece of a product is finished once.
            #[inline(always)]
            |row, column, sums| math::add_to(unsafe { weights.piece(row, column, sums.len()) }, sums),
        );
    }
}
