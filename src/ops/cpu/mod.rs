//! The tuned CPU version of every operation, on the threads of the current rayon pool.

mod adamw;
mod attention;
mod cross_entropy;
mod embedding;
mod gates;
mod isa;
mod kernel;
mod linear;
mod math;
mod memory;
mod norm;
mod pack;
mod product;
mod recurrence;
mod summary;
mod word_table;

use std::borrow::Cow;
use std::collections::HashMap;
use std::marker::PhantomData;

use anyhow::Result;
use rayon::prelude::*;

use super::random::RowMask;
use super::{
    Activation, AdamW, Buffer, Device, Dormant, Dropout, Embeddings, Layout, Lent, Linear, Merge, Norm, Outcome, Param,
    Purpose, Store, Verdict,
};
pub use isa::{Isa, OnDevice};
use kernel::{Element, Kernel, vectorized};
use memory::{Aligned, Flat, Matrix, Pool, Shared};
pub use word_table::{Example, Examples, WordTable};

struct Cpu<K: Kernel> {
    layout: Layout,
    purpose: Purpose,
    weights: Flat,
    /// For inference, a table whose weights are not in `weights`.
    lent: Option<(Param, Lent)>,
    gradients: Flat,
    first_moments: Flat,
    second_moments: Flat,
    dormant: Option<Dormant>,
    /// The loss of the step so far.
    loss: f64,
    pool: Pool,
    /// Room for a gradient's transpose.
    transposed: Aligned,
    /// For inference, the weights that have been used, and from their second use their panels.
    packed: HashMap<Param, Option<Aligned>>,
    kernel: PhantomData<K>,
}

impl<K: Kernel> Cpu<K> {
    fn new(layout: &Layout, purpose: Purpose) -> Result<Self> {
        let training = purpose == Purpose::Training;
        let sparse = layout.lookup_only.filter(|_| training);
        let dense = sparse.map_or(0, |table| table.range().end);
        let state = || Flat::new(if training { layout.size() } else { 0 }, dense).map(|flat| flat.claimed(dense));
        Ok(Self {
            layout: layout.clone(),
            purpose,
            weights: Flat::new(layout.size(), 0)?,
            lent: None,
            gradients: state()?,
            first_moments: state()?,
            second_moments: state()?,
            dormant: sparse.map(|table| Dormant { table, awake: vec![false; table.rows], decay: 1.0 }),
            loss: 0.0,
            pool: Pool::default(),
            transposed: Aligned::default(),
            packed: HashMap::new(),
            kernel: PhantomData,
        })
    }

    fn weights(&self, param: Param) -> &[f32] {
        match &self.lent {
            Some((table, values)) if table.range().contains(&param.offset) => {
                &(**values).as_ref()[param.offset - table.offset..][..param.size()]
            }
            _ => &self.weights[param.range()],
        }
    }
}

impl<K: Kernel> Dropout<'_, Cpu<K>> {
    #[inline(always)]
    fn mask(&self, row: usize) -> Option<RowMask> {
        (self.rate > 0.0).then(|| RowMask::new(self.rate, self.site, self.keys[row]))
    }
}

impl<K: Kernel> Store for Cpu<K> {
    fn description(&self) -> String {
        format!("cpu ({} threads, {}, {})", rayon::current_num_threads(), K::NAME, K::Element::NAME)
    }

    fn read(&self, buffer: Buffer, param: Param) -> Result<Cow<'_, [f32]>> {
        Ok(Cow::Borrowed(match buffer {
            Buffer::Weights => self.weights(param),
            Buffer::Gradients => &self.gradients[param.range()],
            Buffer::FirstMoment => &self.first_moments[param.range()],
            Buffer::SecondMoment => &self.second_moments[param.range()],
        }))
    }

    fn lend_table(&mut self, param: Param, values: Lent) -> Result<()> {
        if self.purpose == Purpose::Training {
            return self.write(Buffer::Weights, param, (*values).as_ref());
        }
        self.packed.clear();
        self.lent = Some((param, values));
        Ok(())
    }

    fn write(&mut self, buffer: Buffer, param: Param, values: &[f32]) -> Result<()> {
        const PIECE: usize = 1 << 19;
        assert_eq!(values.len(), param.size());
        self.packed.clear();
        self.lent.take_if(|(table, _)| *table == param);
        let buffers = [&mut self.weights, &mut self.gradients, &mut self.first_moments, &mut self.second_moments];
        let pieces = buffers[buffer as usize][param.range()].par_chunks_mut(PIECE).zip(values.par_chunks(PIECE));
        pieces.for_each(|(piece, values)| piece.copy_from_slice(values));
        Ok(())
    }

    fn update(&mut self, step: &AdamW) -> Result<Outcome> {
        Ok(self.adamw(step))
    }

    fn dormant(&self) -> Option<&Dormant> {
        self.dormant.as_ref()
    }

    fn adopt(&mut self, dormant: Dormant) -> Result<()> {
        self.dormant = Some(dormant);
        Ok(())
    }
}

impl<K: Kernel> Device for Cpu<K> {
    type Matrix = Matrix<K::Element>;
    type Indices = Vec<u32>;
    type Attended = ();
    type Normalized = norm::Normalized<K::Element>;
    type Recurred = [recurrence::Kept<K::Element>; 2];

    fn upload(&mut self, values: &[u32]) -> Result<Vec<u32>> {
        Ok(values.to_vec())
    }

    fn download(&mut self, matrix: &Self::Matrix) -> Result<Vec<f32>> {
        let mut values = Vec::with_capacity(matrix.rows * matrix.columns);
        (0..matrix.rows).for_each(|row| values.extend(matrix.row(row).iter().map(|value| value.widen())));
        Ok(values)
    }

    fn embed(&mut self, tables: &Embeddings, ids: &Vec<u32>, positions: &Vec<u32>) -> Result<Self::Matrix> {
        Ok(self.embeddings(tables, ids, positions))
    }

    fn embed_backward(
        &mut self,
        tables: &Embeddings,
        ids: &Vec<u32>,
        positions: &Vec<u32>,
        gradient: &Self::Matrix,
    ) -> Result<()> {
        self.add_to_rows(tables.words, ids.iter().copied(), gradient);
        self.add_to_rows(tables.positions, positions.iter().copied(), gradient);
        self.add_to_rows(tables.types, ids.iter().map(|_| 0), gradient);
        Ok(())
    }

    fn look_up(&mut self, table: Param, ids: &Vec<u32>) -> Result<Self::Matrix> {
        Ok(self.table_rows(table, ids))
    }

    fn look_up_backward(&mut self, table: Param, ids: &Vec<u32>, gradient: &Self::Matrix) -> Result<()> {
        self.add_to_rows(table, ids.iter().copied(), gradient);
        Ok(())
    }

    fn linear(&mut self, input: &Self::Matrix, layer: Linear) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix(input.rows, layer.weight.rows);
        self.affine(input.view(), layer, &out.shared());
        Ok(out)
    }

    fn linear_activated(
        &mut self,
        input: &Self::Matrix,
        layer: Linear,
        activation: Activation,
        purpose: Purpose,
    ) -> Result<(Self::Matrix, Option<Self::Matrix>)> {
        let matrix = || self.pool.matrix(input.rows, layer.weight.rows);
        let (mut out, mut slopes) = (matrix(), (purpose == Purpose::Training).then(matrix));
        let cells = (out.shared(), slopes.as_mut().map(Matrix::shared));
        match activation {
            Activation::Gelu => self.affine_activated(input.view(), layer, math::gelu, cells),
            Activation::Tanh => self.affine_activated(input.view(), layer, math::tanh, cells),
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
        let mut out = self.pool.matrix(input.rows, input.columns);
        self.affine_backward(input.view(), layer, gradient.view(), merge, (&out.shared(), 0));
        Ok(out)
    }

    fn attention(
        &mut self,
        qkv: &Self::Matrix,
        bounds: &Vec<u32>,
        heads: usize,
        dropout: Dropout<Self>,
    ) -> Result<(Self::Matrix, ())> {
        let mut out = self.pool.matrix(qkv.rows, qkv.columns / 3);
        attention::forward(qkv, bounds, heads, dropout, &out.shared());
        Ok((out, ()))
    }

    fn attention_backward(
        &mut self,
        qkv: &Self::Matrix,
        bounds: &Vec<u32>,
        heads: usize,
        dropout: Dropout<Self>,
        _: (&Self::Matrix, &()),
        gradient: &Self::Matrix,
    ) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix(qkv.rows, qkv.columns);
        attention::backward(qkv, bounds, heads, dropout, gradient.view(), &out.shared());
        Ok(out)
    }

    fn recur(
        &mut self,
        input: Self::Matrix,
        layer: Linear,
        bounds: &Vec<u32>,
    ) -> Result<(Self::Matrix, Self::Recurred)> {
        Ok(self.states(&input, layer, bounds))
    }

    fn recur_backward(
        &mut self,
        kept: Self::Recurred,
        layer: Linear,
        bounds: &Vec<u32>,
        gradient: &Self::Matrix,
    ) -> Result<Self::Matrix> {
        Ok(self.states_backward(&kept, layer, bounds, gradient))
    }

    fn norm(
        &mut self,
        input: Self::Matrix,
        residual: Option<(&Self::Matrix, Dropout<Self>)>,
        layer: Norm,
    ) -> Result<(Self::Matrix, Self::Normalized)> {
        Ok(self.normalize(input, residual, layer))
    }

    fn norm_backward(
        &mut self,
        kept: Self::Normalized,
        dropout: Option<Dropout<Self>>,
        layer: Norm,
        gradient: Self::Matrix,
    ) -> Result<(Self::Matrix, Option<Self::Matrix>)> {
        Ok(self.normalize_backward(kept, dropout, layer, gradient))
    }

    fn dropout(&mut self, mut input: Self::Matrix, dropout: Dropout<Self>) -> Result<Self::Matrix> {
        if dropout.rate > 0.0 {
            input.rows_mut().for_each(|(row, values)| vectorized!(K, math::drop_out(values, dropout.mask(row))));
        }
        Ok(input)
    }

    fn merge(&mut self, mut input: Self::Matrix, merge: Merge<Self::Matrix>) -> Result<Self::Matrix> {
        input.rows_mut().for_each_init(Vec::new, |values, (row, out)| {
            values.resize(out.len(), 0.0);
            vectorized!(K, {
                math::scale_into(values, out, 1.0);
                linear::merge_into(out, values, &merge, (row, 0));
            });
        });
        Ok(input)
    }

    fn pool(&mut self, input: &Self::Matrix, bounds: &Vec<u32>) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix::<K::Element>(bounds.len() - 1, input.columns);
        out.rows_mut().for_each(|(group, out)| {
            let (rows, mut sums) = (bounds[group]..bounds[group + 1], vec![0.0; out.len()]);
            rows.clone().for_each(|row| math::add_to(&mut sums, input.row(row as usize)));
            math::scale_into(out, &sums, (rows.len() as f32).recip());
        });
        Ok(out)
    }

    fn pool_backward(&mut self, gradient: &Self::Matrix, bounds: &Vec<u32>) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix::<K::Element>(bounds[bounds.len() - 1] as usize, gradient.columns);
        out.rows_mut().for_each(|(row, out)| {
            let group = bounds.partition_point(|&bound| bound as usize <= row) - 1;
            math::scale_into(out, gradient.row(group), ((bounds[group + 1] - bounds[group]) as f32).recip());
        });
        Ok(out)
    }

    fn summarize(
        &mut self,
        values: &Self::Matrix,
        scores: Option<&Self::Matrix>,
        bounds: &Vec<u32>,
    ) -> Result<Self::Matrix> {
        Ok(self.summaries(values, scores, bounds))
    }

    fn summarize_backward(
        &mut self,
        values: &Self::Matrix,
        scores: Option<&Self::Matrix>,
        bounds: &Vec<u32>,
        gradient: &Self::Matrix,
    ) -> Result<(Self::Matrix, Option<Self::Matrix>)> {
        Ok(self.summaries_backward(values, scores, bounds, gradient))
    }

    fn divide(&mut self, input: &Self::Matrix, divisors: &Vec<u32>) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix::<K::Element>(input.rows, input.columns);
        out.rows_mut().for_each(|(row, out)| {
            vectorized!(K, math::scale_into(out, input.row(row), (divisors[row] as f32).recip()));
        });
        Ok(out)
    }

    fn select(&mut self, input: &Self::Matrix, rows: &Vec<u32>) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix(rows.len(), input.columns);
        out.rows_mut().for_each(|(row, out)| out.copy_from_slice(input.row(rows[row] as usize)));
        Ok(out)
    }

    fn select_backward(&mut self, gradient: &Self::Matrix, rows: &Vec<u32>, height: usize) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix(height, gradient.columns);
        out.rows_mut().for_each(|(row, out)| match rows.binary_search(&(row as u32)) {
            Ok(selected) => out.copy_from_slice(gradient.row(selected)),
            Err(_) => bytemuck::fill_zeroes(out),
        });
        Ok(out)
    }

    fn logits(&mut self, input: &Self::Matrix, layer: Linear) -> Result<Vec<f32>> {
        let mut logits = vec![0.0; input.rows * layer.weight.rows];
        self.affine(input.view(), layer, &Shared::new(&mut logits, layer.weight.rows));
        Ok(logits)
    }

    fn judge(&mut self, input: &Self::Matrix, layer: Linear, targets: &Vec<u32>) -> Result<Vec<Verdict>> {
        Ok(self.verdicts(input.view(), layer, targets))
    }

    fn cross_entropy(
        &mut self,
        input: &Self::Matrix,
        layer: Linear,
        targets: &Vec<u32>,
        scale: f32,
    ) -> Result<Self::Matrix> {
        Ok(self.loss_backward(input.view(), layer, targets, scale))
    }

    fn logit_loss(&mut self, mut logits: Self::Matrix, targets: &Vec<u32>, scale: f32) -> Result<Self::Matrix> {
        self.add_loss(&mut logits, targets, scale);
        Ok(logits)
    }
}
