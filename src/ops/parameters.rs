//! Where each parameter lies in a model's flat buffers.

use std::ops::Range;

/// A row-major block of the flat buffers. A vector has one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    pub offset: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Param {
    pub fn size(self) -> usize {
        self.rows.strict_mul(self.columns)
    }

    pub fn range(self) -> Range<usize> {
        self.offset..self.offset.strict_add(self.size())
    }

    pub fn row(self, row: usize) -> Self {
        assert!(row < self.rows, "row {row} of a table of {}", self.rows);
        Self { offset: self.offset + row * self.columns, rows: 1, columns: self.columns }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Linear {
    /// `[outputs, inputs]`
    pub weight: Param,
    pub bias: Option<Param>,
}

impl Linear {
    pub fn params(self) -> Vec<Param> {
        [self.weight].into_iter().chain(self.bias).collect()
    }

    /// The layer that gives only these of its outputs.
    pub fn outputs(self, outputs: Range<usize>) -> Self {
        assert!(outputs.end <= self.weight.rows);
        Self {
            weight: Param { rows: outputs.len(), ..self.weight.row(outputs.start) },
            bias: self.bias.map(|bias| Param { offset: bias.offset + outputs.start, rows: 1, columns: outputs.len() }),
        }
    }

    /// Its first half (0) or its second (1): a BiGRU's two directions, or GeGLU's inputs and gates.
    pub fn half(self, which: usize) -> Self {
        let half = self.weight.rows / 2;
        self.outputs(which * half..(which + 1) * half)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Norm {
    pub gain: Param,
    pub bias: Option<Param>,
    pub epsilon: f32,
}

impl Norm {
    pub fn params(self) -> Vec<Param> {
        [self.gain].into_iter().chain(self.bias).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Embeddings {
    pub words: Param,
    pub positions: Param,
    pub types: Param,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffer {
    Weights,
    Gradients,
    FirstMoment,
    SecondMoment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Training,
    Inference,
}

/// Decides a parameter's first value, and whether it decays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Matrix,
    Bias,
    Gain,
}

#[derive(Clone, Debug)]
pub struct NamedParam {
    /// As Transformers names it.
    pub name: String,
    pub param: Param,
    pub role: Role,
}

impl NamedParam {
    pub fn shape(&self) -> Vec<usize> {
        let Param { rows, columns, .. } = self.param;
        if self.role == Role::Matrix { vec![rows, columns] } else { vec![columns] }
    }

    pub fn decays(&self) -> bool {
        self.role == Role::Matrix
    }
}

/// A model's parameters, one after another with no gaps.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    entries: Vec<NamedParam>,
    /// A table that only lookups give gradients to.
    pub lookup_only: Option<Param>,
    /// Where an encoder's layers lie, between its embeddings and its head.
    blocks: Range<usize>,
}

impl Layout {
    pub fn entries(&self) -> &[NamedParam] {
        &self.entries
    }

    pub fn size(&self) -> usize {
        self.entries.last().map_or(0, |entry| entry.param.range().end)
    }

    /// Whether Muon updates it, in a run with Muon.
    pub fn is_block_matrix(&self, entry: &NamedParam) -> bool {
        entry.role == Role::Matrix && self.blocks.contains(&entry.param.offset)
    }

    pub fn block_matrices(&self) -> impl Iterator<Item = Param> {
        self.entries.iter().filter(|entry| self.is_block_matrix(entry)).map(|entry| entry.param)
    }

    pub fn add(&mut self, name: String, role: Role, rows: usize, columns: usize) -> Param {
        let param = Param { offset: self.size(), rows, columns };
        self.entries.push(NamedParam { name, param, role });
        param
    }

    /// An encoder's layers, each of which `make` lays out.
    pub fn add_blocks<T>(&mut self, count: usize, make: impl Fn(usize, &mut Self) -> T) -> Vec<T> {
        let (start, blocks) = (self.size(), (0..count).map(|index| make(index, self)).collect());
        self.blocks = start..self.size();
        blocks
    }

    /// Layers that read the same input, laid out so that one product serves them all.
    pub fn linear(&mut self, names: &[String], inputs: usize, outputs: usize) -> Linear {
        self.linear_named(names, |name, kind| format!("{name}.{kind}"), inputs, outputs)
    }

    /// `spell` joins a layer's name with `weight` or `bias`.
    pub fn linear_named(
        &mut self,
        names: &[String],
        spell: fn(&str, &str) -> String,
        inputs: usize,
        outputs: usize,
    ) -> Linear {
        let weight = Param { offset: self.size(), rows: names.len() * outputs, columns: inputs };
        for name in names {
            self.add(spell(name, "weight"), Role::Matrix, outputs, inputs);
        }
        let bias = Param { offset: self.size(), rows: 1, columns: weight.rows };
        for name in names {
            self.add(spell(name, "bias"), Role::Bias, 1, outputs);
        }
        Linear { weight, bias: Some(bias) }
    }

    pub fn linear_with(&mut self, name: &str, inputs: usize, outputs: usize, has_bias: bool) -> Linear {
        let weight = self.add(format!("{name}.weight"), Role::Matrix, outputs, inputs);
        Linear { weight, bias: self.bias(name, outputs, has_bias) }
    }

    pub fn norm(&mut self, name: &str, width: usize, epsilon: f32, has_bias: bool) -> Norm {
        let gain = self.add(format!("{name}.weight"), Role::Gain, 1, width);
        Norm { gain, bias: self.bias(name, width, has_bias), epsilon }
    }

    pub fn bias(&mut self, layer: &str, width: usize, is_wanted: bool) -> Option<Param> {
        is_wanted.then(|| self.add(format!("{layer}.bias"), Role::Bias, 1, width))
    }
}

/// Lazy weight decay for a lookup table. A row that no batch has touched has moments of zero, so all that AdamW does
/// to it is decay, which is kept as one factor and applied when the row is read.
#[derive(Clone, Debug, PartialEq)]
pub struct LazyDecay {
    pub table: Param,
    pub touched: Vec<bool>,
    pub factor: f64,
}

impl LazyDecay {
    /// What a row's stored values must be multiplied by.
    pub fn pending(&self, row: usize) -> f32 {
        if self.touched[row] { 1.0 } else { self.factor as f32 }
    }

    pub fn touched_rows(&self) -> impl Iterator<Item = usize> {
        self.touched.iter().enumerate().filter_map(|(row, &touched)| touched.then_some(row))
    }

    /// Applies the pending decay to the table as stored.
    pub fn apply(&self, table: &mut [f32]) {
        for (row, values) in table.chunks_mut(self.table.columns).enumerate() {
            let pending = self.pending(row);
            values.iter_mut().for_each(|value| *value *= pending);
        }
    }
}
