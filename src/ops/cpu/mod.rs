//! The tuned CPU version of every operation, on the threads of the current rayon pool.

mod adamw;
mod attention;
mod cross_entropy;
mod gates;
mod gru;
mod isa;
mod kernel;
mod linear;
mod math;
mod memory;
mod muon;
mod norm;
mod pack;
mod pooling;
mod product;
mod quantized;
mod rotary;
mod rows;
mod sum;
mod word_table;

use std::borrow::Cow;
use std::collections::HashMap;
use std::marker::PhantomData;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::random::RowMask;
use super::{AdamW, Backend, BorrowedWeights, Buffer, Dropout, Layout, LazyDecay, Param, Purpose, Store, UpdateResult};
use crate::ranks::Ranks;
use crate::settings::Precision;
pub use isa::Isa;
use kernel::{Element, Kernel};
use memory::{Aligned, Flat, Matrix, Pool};
use quantized::EightBits;
use sum::Sum;
pub use word_table::{WordExample, WordExamples, WordTable};

struct Cpu<K: Kernel> {
    layout: Layout,
    purpose: Purpose,
    weights: Flat,
    /// For inference, a table whose weights are not in `weights`.
    borrowed: Option<(Param, BorrowedWeights)>,
    gradients: Flat,
    first_moments: Flat,
    second_moments: Flat,
    lazy_decay: Option<LazyDecay>,
    /// The loss of the step so far.
    loss: f64,
    sum: Option<Sum>,
    pool: Pool,
    /// Room for a gradient's transpose, or for logits in f32.
    scratch: Aligned,
    /// For inference, the weights that have been used, and from their second use their panels.
    packed: HashMap<Param, Option<Aligned>>,
    /// For inference, the kernel of the layers' products, if it is not `K`.
    eight_bits: Option<EightBits>,
    /// For that kernel's activations, which would dirty the cells between the rows of `pool`'s.
    words_pool: Pool,
    kernel: PhantomData<K>,
}

impl<K: Kernel> Cpu<K> {
    fn new(layout: &Layout, purpose: Purpose, eight_bits: Option<EightBits>) -> Result<Self> {
        let training = purpose == Purpose::Training;
        ensure!(!training || eight_bits.is_none(), Precision::INT8_CANNOT_TRAIN);
        let sparse = layout.lookup_only.filter(|_| training);
        let dense = sparse.map_or(0, |table| table.range().end);
        let state = || Flat::new(if training { layout.size() } else { 0 }, dense).map(|flat| flat.prefaulted(dense));
        Ok(Self {
            layout: layout.clone(),
            purpose,
            weights: Flat::new(layout.size(), 0)?,
            borrowed: None,
            gradients: state()?,
            first_moments: state()?,
            second_moments: state()?,
            lazy_decay: sparse.map(|table| LazyDecay { table, touched: vec![false; table.rows], factor: 1.0 }),
            loss: 0.0,
            sum: None,
            pool: Pool::default(),
            scratch: Aligned::default(),
            packed: HashMap::new(),
            eight_bits,
            words_pool: Pool::default(),
            kernel: PhantomData,
        })
    }

    fn weights(&self, param: Param) -> &[f32] {
        match &self.borrowed {
            Some((table, values)) if table.range().contains(&param.offset) => {
                &(**values).as_ref()[param.offset - table.offset..][..param.size()]
            }
            _ => &self.weights[param.range()],
        }
    }

    /// Zeros for a layer that has none.
    fn biases(&self, bias: Option<Param>, width: usize) -> Cow<'_, [f32]> {
        bias.map_or_else(|| vec![0.0; width].into(), |bias| self.weights(bias).into())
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
        let (kernel, format) = self.eight_bits.map_or((K::NAME, K::Element::NAME), |kernel| (kernel.name, "int8"));
        format!("cpu ({}, {kernel}, {format})", crate::display::threads())
    }

    fn read(&self, buffer: Buffer, param: Param) -> Result<Cow<'_, [f32]>> {
        Ok(Cow::Borrowed(match buffer {
            Buffer::Weights => self.weights(param),
            Buffer::Gradients => &self.gradients[param.range()],
            Buffer::FirstMoment => &self.first_moments[param.range()],
            Buffer::SecondMoment => &self.second_moments[param.range()],
        }))
    }

    fn borrow_table(&mut self, param: Param, values: BorrowedWeights) -> Result<()> {
        if self.purpose == Purpose::Training {
            return self.write(Buffer::Weights, param, (*values).as_ref());
        }
        self.packed.clear();
        self.borrowed = Some((param, values));
        Ok(())
    }

    fn write(&mut self, buffer: Buffer, param: Param, values: &[f32]) -> Result<()> {
        assert_eq!(values.len(), param.size());
        self.packed.clear();
        self.borrowed.take_if(|(table, _)| *table == param);
        let buffers = [&mut self.weights, &mut self.gradients, &mut self.first_moments, &mut self.second_moments];
        memory::copy(&mut buffers[buffer as usize][param.range()], values);
        Ok(())
    }

    fn join(&mut self, ranks: &'static Ranks) -> Result<()> {
        let kernels = ranks.gather(&K::NAME.to_owned())?;
        // Each rank updates its own copy of the weights, and these must stay the same.
        ensure!(
            kernels.iter().all(|name| name == K::NAME),
            "the ranks' CPUs have different instruction sets; hold all to the lowest with NOMOLAB_CPU"
        );
        self.sum = Some(Sum::new(ranks, &self.layout));
        Ok(())
    }

    fn begin_sum(&mut self, ids: &mut dyn Iterator<Item = u32>) {
        self.expect_rows(ids);
    }

    fn sum_from(&mut self, offset: usize) -> Result<()> {
        self.send_gradients(offset);
        Ok(())
    }

    fn take_waited(&mut self) -> f64 {
        self.ranks().take_waited()
    }

    fn update(&mut self, step: &AdamW) -> Result<UpdateResult> {
        self.receive_gradients();
        self.optimize(step)
    }

    fn lazy_decay(&self) -> Option<&LazyDecay> {
        self.lazy_decay.as_ref()
    }

    fn restore_lazy_decay(&mut self, lazy: LazyDecay) -> Result<()> {
        self.lazy_decay = Some(lazy);
        Ok(())
    }
}

impl<K: Kernel> Backend for Cpu<K> {
    type Matrix = Matrix<K::Element>;
    type Indices = Vec<u32>;

    fn upload(&mut self, values: &[u32]) -> Result<Vec<u32>> {
        Ok(values.to_vec())
    }

    fn upload_matrix(&mut self, values: &[f32], columns: usize) -> Result<Self::Matrix> {
        let mut out = self.pool.matrix::<K::Element>(values.len() / columns, columns);
        out.rows_mut().for_each(|(row, out)| math::scale_into(out, &values[row * columns..], 1.0));
        Ok(out)
    }

    fn download(&mut self, matrix: &Self::Matrix) -> Result<Vec<f32>> {
        let mut values = Vec::with_capacity(matrix.rows * matrix.columns);
        (0..matrix.rows).for_each(|row| values.extend(matrix.row(row).iter().map(|value| value.widen())));
        Ok(values)
    }
}
