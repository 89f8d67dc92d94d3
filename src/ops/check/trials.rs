//! What each operation is given in a check, in the same way on any device.

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::Serialize;

use super::fixture::{Fixture, random_indices, random_values};
use crate::ops::device::*;
use crate::ops::{AdamW, Bounds, Buffer, Linear, LossScale, Muon, Norm, Param, Purpose, Rotary};

/// An operation together with its backward pass, since they share what is kept between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Operation {
    Embedding,
    Linear,
    Activation,
    Gate,
    Merge,
    Rotary,
    Attention,
    Norm,
    Dropout,
    Pool,
    Select,
    Recurrence,
    Summary,
    CrossEntropy,
    Adamw,
    Muon,
}

/// One step from doubling.
const SCALE: LossScale = LossScale { factor: 4.0, calm_steps: LossScale::PATIENCE - 1 };
const STEP: AdamW = AdamW {
    step: 3,
    learning_rate: 0.1,
    beta1: 0.9,
    beta2: 0.98,
    epsilon: 1e-2,
    weight_decay: 2.0,
    clip: 20.0,
    muon: None,
};

type Results = Vec<(String, Vec<f32>)>;

struct Exercise<'a, D> {
    fixture: &'a Fixture,
    device: &'a mut D,
    results: Results,
    seed: usize,
}

impl Fixture {
    /// Named results, which depend on nothing that the device did before.
    pub fn try_out<D: Device + GruOps>(&self, device: &mut D, operation: Operation) -> Result<Results> {
        device.set_loss_scale(SCALE)?;
        device.replace_loss(0.0)?;
        let mut exercise = Exercise { fixture: self, device, results: Vec::new(), seed: 0 };
        match operation {
            Operation::Embedding => exercise.embedding(),
            Operation::Linear => exercise.linear(),
            Operation::Activation => exercise.activation(),
            Operation::Gate => exercise.gate(),
            Operation::Rotary => exercise.rotary(),
            Operation::Merge => exercise.merge(),
            Operation::Attention => exercise.attention(),
            Operation::Norm => exercise.norm(),
            Operation::Dropout => exercise.dropout(),
            Operation::Pool => exercise.pool(),
            Operation::Select => exercise.select(),
            Operation::Recurrence => exercise.recurrence(),
            Operation::Summary => exercise.summary(),
            Operation::CrossEntropy => exercise.cross_entropy(),
            Operation::Adamw => exercise.update(STEP),
            Operation::Muon => {
                exercise.update(AdamW { muon: Some(Muon { learning_rate: 0.05, momentum: 0.95 }), ..STEP })
            }
        }?;
        Ok(exercise.results)
    }
}

impl<D: Device + GruOps> Exercise<'_, D> {
    fn values(&mut self, count: usize, most: f32) -> Vec<f32> {
        self.seed += 1;
        random_values(self.seed, count, most)
    }

    /// One for each token.
    fn indices(&mut self, limit: usize) -> Result<D::Indices> {
        self.seed += 1;
        self.device.upload(&random_indices(self.seed, self.fixture.rows(), limit))
    }

    fn matrix(&mut self, rows: usize, columns: usize) -> Result<D::Matrix> {
        let values = self.values(rows * columns, 2.0);
        self.device.upload_matrix(&values, columns)
    }

    fn hidden(&mut self) -> Result<D::Matrix> {
        self.matrix(self.fixture.rows(), self.fixture.width())
    }

    fn bounds(&mut self) -> Result<Bounds<D>> {
        Bounds::upload(self.device, &self.fixture.bounds)
    }

    /// What the gradients on the device are multiplied by.
    fn loss_factor(&self) -> Result<f32> {
        Ok(self.device.loss_scale()?.map_or(1.0, |scale| scale.factor))
    }

    /// Gives weights, and gradients that must be added to. Those are multiplied by `factor`.
    fn randomize(&mut self, params: &[Param], factor: f32) -> Result<()> {
        for &param in params {
            let weights = self.values(param.size(), if param.rows == 1 { 1.0 } else { 0.125 });
            let gradients = self.values(param.size(), factor);
            self.device.write(Buffer::Weights, param, &weights)?;
            self.device.write(Buffer::Gradients, param, &gradients)?;
        }
        Ok(())
    }

    fn keep(&mut self, name: &str, matrix: &D::Matrix) -> Result<()> {
        self.results.push((name.into(), self.device.download(matrix)?));
        Ok(())
    }

    fn keep_stored(&mut self, buffer: Buffer, params: &[Param]) -> Result<()> {
        for entry in self.fixture.layout.entries().iter().filter(|entry| params.contains(&entry.param)) {
            let values = self.device.read(buffer, entry.param)?.into_owned();
            self.results.push((format!("{} in {buffer:?}", entry.name), values));
        }
        Ok(())
    }

    fn embedding(&mut self) -> Result<()> {
        let tables = &self.fixture.tables;
        let params = [tables.words, tables.positions, tables.types];
        self.randomize(&params, 1.0)?;
        let (ids, positions) = (self.indices(tables.words.rows)?, self.indices(tables.positions.rows)?);
        let (out, gradient) = (self.device.embed(tables, &ids, &positions)?, self.hidden()?);
        self.keep("the output", &out)?;
        self.device.embed_backward(tables, &ids, &positions, &gradient)?;
        self.keep_stored(Buffer::Gradients, &params)?;

        let table = self.fixture.vectors;
        self.randomize(&[table], 1.0)?;
        let (ids, gradient) = (self.indices(table.rows)?, self.matrix(self.fixture.rows(), table.columns)?);
        let out = self.device.look_up(table, &ids)?;
        self.keep("the rows of one table", &out)?;
        self.device.look_up_backward(table, &ids, &gradient)?;
        self.keep_stored(Buffer::Gradients, &[table])
    }

    fn linear(&mut self) -> Result<()> {
        let Fixture { layer, recurrent, .. } = *self.fixture;
        self.linear_part(layer, layer)?;
        self.linear_part(self.fixture.block.1, self.fixture.block.1)?;
        self.linear_part(recurrent, recurrent.outputs(0..1))
    }

    fn linear_part(&mut self, whole: Linear, layer: Linear) -> Result<()> {
        self.randomize(&whole.params(), 1.0)?;
        let (rows, width) = (self.fixture.rows(), layer.weight.columns);
        let (input, other) = (self.matrix(rows, width)?, self.matrix(rows, width)?);
        let out = self.device.linear(&input, layer)?;
        self.keep("the output", &out)?;
        self.results.push(("the output in f32".into(), self.device.logits(&input, layer)?));
        let gradient = self.matrix(self.fixture.rows(), layer.weight.rows)?;
        for merge in [Merge::Nothing, Merge::Add(&other), Merge::Multiply(&other)] {
            let d_input = self.device.linear_backward(&input, layer, &gradient, merge)?;
            self.keep("the input's gradient", &d_input)?;
        }
        self.keep_stored(Buffer::Gradients, &whole.params())
    }

    fn activation(&mut self) -> Result<()> {
        let (layer, input) = (self.fixture.layer, self.hidden()?);
        self.randomize(&layer.params(), 1.0)?;
        for activation in [Activation::Gelu, Activation::Tanh] {
            for purpose in [Purpose::Training, Purpose::Inference] {
                let (out, slope) = self.device.linear_activated(&input, layer, activation, purpose)?;
                self.keep(&format!("the output of {activation:?}"), &out)?;
                if purpose == Purpose::Training {
                    self.keep(&format!("the slope of {activation:?}"), &slope.context("it kept no slope")?)?;
                }
            }
        }
        Ok(())
    }

    fn gate(&mut self) -> Result<()> {
        let ((up, down, _), input, gradient) = (self.fixture.block, self.hidden()?, self.hidden()?);
        // Any vector of the right length serves as a bias.
        let bias = self.fixture.recurrent.bias.map(|bias| Param { columns: 16, ..bias });
        self.randomize(&[up.weight, down.weight], 1.0)?;
        self.randomize(&self.fixture.recurrent.params(), 1.0)?;
        let (out, _) = self.device.linear_activated(
            &input,
            Linear { bias, ..up.outputs(0..16) },
            Activation::Geglu,
            Purpose::Inference,
        )?;
        self.keep("the output with a bias", &out)?;
        let (out, slopes) = self.device.linear_activated(&input, up, Activation::Geglu, Purpose::Training)?;
        self.keep("the output", &out)?;
        let d_sums =
            self.device.linear_backward(&out, down, &gradient, Merge::Gate(&slopes.context("it kept no slope")?))?;
        self.keep("the sums' gradient", &d_sums)
    }

    fn rotary(&mut self) -> Result<()> {
        let (rows, width) = (self.fixture.rows(), self.fixture.width());
        let (qkv, gradient, positions) =
            (self.matrix(rows, 3 * width)?, self.matrix(rows, 3 * width)?, self.indices(700)?);
        let rotary = Rotary::upload(self.device, 1e4, width / self.fixture.heads, 700)?;
        let (out, d_qkv) = (
            self.device.rotate(qkv, &rotary, &positions)?,
            self.device.rotate_backward(gradient, &rotary, &positions)?,
        );
        self.keep("the output", &out)?;
        self.keep("the input's gradient", &d_qkv)
    }

    /// A device may sum a gradient's columns as it makes it, for the bias of the layer that it goes back through.
    fn keep_with_sums(&mut self, name: &str, gradient: &D::Matrix) -> Result<()> {
        self.keep(name, gradient)?;
        let (layer, input) = (self.fixture.square, self.hidden()?);
        self.randomize(&layer.params(), 1.0)?;
        self.device.linear_backward(&input, layer, gradient, Merge::Nothing)?;
        self.keep_stored(Buffer::Gradients, layer.bias.as_slice())
    }

    fn merge(&mut self) -> Result<()> {
        let (mut merged, other) = (self.hidden()?, self.hidden()?);
        for merge in [Merge::Multiply(&other), Merge::Add(&other), Merge::Nothing] {
            merged = self.device.merge(merged, merge)?;
            self.keep_with_sums("the output", &merged)?;
        }
        Ok(())
    }

    fn attention(&mut self) -> Result<()> {
        let (heads, width) = (self.fixture.heads, self.fixture.width());
        let (keys, bounds) = (self.indices(u32::MAX as usize)?, self.bounds()?);
        // Windows within a tile, and wider than two.
        for (rate, reach) in [(0.0, None), (0.25, None), (0.0, Some(5)), (0.25, Some(self.fixture.rows() / 4))] {
            let (qkv, gradient) = (self.matrix(self.fixture.rows(), 3 * width)?, self.hidden()?);
            let attention = || SelfAttention {
                sequences: &bounds,
                heads,
                reach,
                dropout: Dropout { rate, site: 260, keys: &keys },
            };
            let (out, kept) = self.device.attention(&qkv, attention())?;
            self.keep("the output", &out)?;
            let d_qkv = self.device.attention_backward(&qkv, attention(), (&out, &kept), &gradient)?;
            let d_qkv = self.device.download(&d_qkv)?;
            for (part, name) in ["queries", "keys", "values"].into_iter().enumerate() {
                let values = d_qkv.chunks(width).skip(part).step_by(3).flatten().copied().collect();
                self.results.push((format!("the gradient of the {name}"), values));
            }
        }
        Ok(())
    }

    fn norm(&mut self) -> Result<()> {
        self.norm_of(self.fixture.norm, false)?;
        self.norm_of(self.fixture.block.2, true)
    }

    fn norm_of(&mut self, layer: Norm, keeps_sum: bool) -> Result<()> {
        let (keys, values) = (self.indices(u32::MAX as usize)?, &self.hidden()?);
        self.randomize(&layer.params(), 1.0)?;
        for rate in [None, Some(0.0), Some(0.25)] {
            let (input, gradient, d_kept) = (self.hidden()?, self.hidden()?, self.hidden()?);
            let dropout = rate.map(|rate| Dropout { rate, site: 2, keys: &keys });
            let residual = dropout.map(|dropout| Residual { values, dropout, keeps_sum });
            let Normalized { output, sum, tape } = self.device.norm(input, residual, layer)?;
            self.keep("the output", &output)?;
            ensure!(sum.is_some() == (keeps_sum && rate.is_some()), "the sum is kept only when asked for");
            sum.iter().try_for_each(|sum| self.keep("the sum", sum))?;
            let (d_sum, d_input) = self.device.norm_backward(tape, dropout, layer, gradient, sum.and(Some(&d_kept)))?;
            self.keep("the sum's gradient", &d_sum)?;
            self.keep_with_sums("the input's gradient", d_input.as_ref().unwrap_or(&d_sum))?;
        }
        self.keep_stored(Buffer::Gradients, &layer.params())
    }

    fn dropout(&mut self) -> Result<()> {
        let (input, keys) = (self.hidden()?, self.indices(u32::MAX as usize)?);
        let out = self.device.dropout(input, Dropout { rate: 0.25, site: 1, keys: &keys })?;
        self.keep("the output", &out)
    }

    fn pool(&mut self) -> Result<()> {
        let (input, bounds) = (self.hidden()?, self.bounds()?);
        let gradient = self.matrix(self.fixture.bounds.len() - 1, self.fixture.width())?;
        let (out, d_input) = (self.device.pool(&input, &bounds)?, self.device.pool_backward(&gradient, &bounds)?);
        self.keep("the output", &out)?;
        self.keep("the input's gradient", &d_input)
    }

    fn select(&mut self) -> Result<()> {
        let (input, height) = (self.hidden()?, self.fixture.rows());
        let rows = self.device.upload(&Vec::from_iter((1..height as u32).step_by(3)))?;
        let out = self.device.select(&input, &rows)?;
        self.keep("the output", &out)?;
        let d_input = self.device.select_backward(&out, &rows, height)?;
        self.keep("the input's gradient", &d_input)
    }

    fn recurrence(&mut self) -> Result<()> {
        let layer = self.fixture.recurrent;
        self.randomize(&layer.params(), 1.0)?;
        // The reference takes its steps one by one, so the sequences are cut short.
        let mut bounds = vec![0];
        for whole in self.fixture.bounds.windows(2) {
            bounds.push(bounds[bounds.len() - 1] + (whole[1] - whole[0]).div_ceil(12));
        }
        let (rows, units) = (bounds[bounds.len() - 1] as usize, layer.weight.columns);
        let (input, gradient) = (self.matrix(rows, 6 * units)?, self.matrix(rows, 2 * units)?);
        let bounds = Bounds::upload(self.device, &bounds)?;
        let (out, kept) = self.device.gru(input, layer, &bounds)?;
        self.keep("the output", &out)?;
        let d_input = self.device.gru_backward(kept, layer, &bounds, &gradient)?;
        self.keep("the input's gradient", &d_input)?;
        self.keep_stored(Buffer::Gradients, &layer.params())
    }

    fn summary(&mut self) -> Result<()> {
        let (rows, columns) = (self.fixture.rows(), self.fixture.layer.weight.rows + 1);
        let (values, bounds) = (self.matrix(rows, columns)?, self.bounds()?);
        let gradient = self.matrix(self.fixture.bounds.len() - 1, columns)?;
        for scores in [None, Some(self.matrix(rows, 1)?), Some(self.matrix(rows, columns)?)] {
            let out = self.device.summarize(&values, scores.as_ref(), &bounds)?;
            self.keep("the output", &out)?;
            let (d_values, d_scores) = self.device.summarize_backward(&values, scores.as_ref(), &bounds, &gradient)?;
            self.keep("the values' gradient", &d_values)?;
            if scores.is_some() {
                self.keep("the scores' gradient", &d_scores.context("the scores got no gradient")?)?;
            }
        }
        let divisors = self.device.upload(&Vec::from_iter((0..rows as u32).map(|row| row % 7 + 1)))?;
        let divided = self.device.divide(&values, &divisors)?;
        self.keep("the quotient", &divided)
    }

    fn cross_entropy(&mut self) -> Result<()> {
        let head = self.fixture.head;
        // A hierarchy scores parts of one layer, and must leave the rest of it alone.
        [head, head.outputs(1..head.weight.rows / 2 + 2), Linear { bias: None, ..head }]
            .into_iter()
            .try_for_each(|layer| self.loss_of(layer))?;

        let (logits, targets) = (self.matrix(self.fixture.rows(), head.weight.rows)?, self.indices(head.weight.rows)?);
        self.device.replace_loss(9.0)?;
        let (gradient, factor) = (self.device.logit_loss(logits, &targets, 0.5)?, self.loss_factor()?);
        let unscaled = self.device.download(&gradient)?.into_iter().map(|value| value / factor).collect();
        self.results.push(("the logits' gradient".into(), unscaled));
        self.results.push(("the loss of given logits".into(), vec![self.device.replace_loss(0.0)? as f32]));
        Ok(())
    }

    fn loss_of(&mut self, layer: Linear) -> Result<()> {
        let (params, factor) = (self.fixture.head.params(), self.loss_factor()?);
        self.randomize(&params, factor)?;
        let (input, targets) = (self.hidden()?, self.indices(layer.weight.rows)?);
        self.device.replace_loss(9.0)?;
        let d_input = self.device.cross_entropy(&input, layer, &targets, 0.5)?;
        let earlier = self.results.len();
        self.keep("the input's gradient", &d_input)?;
        self.keep_stored(Buffer::Gradients, &params)?;
        self.results[earlier..].iter_mut().flat_map(|(_, values)| values).for_each(|value| *value /= factor);
        self.results.push(("the step's loss".into(), vec![self.device.replace_loss(0.0)? as f32]));

        // Logits of these inputs are exact in f32, so even near ties fall the same way.
        let scored = self.device.score_targets(&input, layer, &targets)?;
        self.results.push(("each loss".into(), scored.iter().map(|target| target.loss).collect()));
        self.results.push(("each rank".into(), scored.iter().map(|target| target.rank as f32).collect()));
        Ok(())
    }

    fn update(&mut self, step: AdamW) -> Result<()> {
        let (entries, factor) = (self.fixture.layout.entries(), self.loss_factor()?);
        let params: Vec<_> = entries.iter().map(|entry| entry.param).collect();
        self.randomize(&params, factor)?;
        for &param in &params {
            let moments = self.values(param.size(), 0.0625);
            self.device.write(Buffer::FirstMoment, param, &moments)?;
            let squares = Vec::from_iter(moments.iter().map(|first| first * first));
            self.device.write(Buffer::SecondMoment, param, &squares)?;
        }
        self.device.replace_loss(2.5)?;
        let outcome = self.device.update(&step)?;
        self.results.push(("the step's loss".into(), vec![outcome.loss as f32]));
        self.results.push(("the gradient's norm".into(), vec![outcome.gradient_norm as f32]));

        let doubled = self.device.loss_scale()?;

        // This one must change nothing but the loss scale.
        let gain = self.fixture.norm.gain;
        self.device.write(Buffer::Gradients, gain, &vec![f32::INFINITY; gain.size()])?;
        self.device.update(&step)?;
        let scales = [doubled, self.device.loss_scale()?];
        let expected =
            [2.0, 1.0].map(|times| doubled.and(Some(LossScale { factor: times * SCALE.factor, calm_steps: 0 })));
        ensure!(scales == expected, "the loss scale became {scales:?}");
        for buffer in [Buffer::Weights, Buffer::Gradients, Buffer::FirstMoment, Buffer::SecondMoment] {
            self.keep_stored(buffer, &params)?;
        }

        // Products read a rounded copy of the weights, which must have followed.
        let input = self.hidden()?;
        for layer in [self.fixture.layer, self.fixture.block.0] {
            self.results.push(("a product after the step".into(), self.device.logits(&input, layer)?));
        }
        Ok(())
    }
}
