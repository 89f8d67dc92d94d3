//! Times this machine at nomolab's work, on random weights and tokens.

use std::time::Instant;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::metrics::Evaluation;
use crate::model::{Architecture, Config, Dimensions, Head, Model, Placement};
use crate::ops::random::Key;
use crate::ops::{Batch, Buffer, Device, Embeddings, Layout, Linear, OnDevice, Purpose, Role};
use crate::settings::{EncoderKind, MAX_SEQUENCE, Optimizer, Size, within};
use crate::task::pretrain::{Defaults, Masker};
use crate::text::Progress;
use crate::train::{Descent, Draw, Objective, Optimization, Schedule};

const WARM_UP: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// Whole optimiser steps of masked language modelling
    Pretrain,
    /// The encoder alone, at every position
    Encode,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Benchmark {
    pub work: Work,
    pub architecture: EncoderKind,
    pub optimizer: Optimizer,
    pub size: Size,
    pub batch: usize,
    pub seq_len: usize,
    pub steps: usize,
}

/// Each with its size, batch, length and steps.
pub const USUAL_JOBS: [(Work, Size, usize, usize, usize); 4] = [
    (Work::Pretrain, Size::Small, 16, 128, 30),
    (Work::Pretrain, Size::Base, 2, 512, 6),
    (Work::Encode, Size::Base, 1, 32, 30),
    (Work::Encode, Size::Base, 1, 512, 10),
];

#[derive(Debug, Serialize)]
pub struct Timing {
    #[serde(flatten)]
    pub job: Benchmark,
    /// The median of a step.
    pub milliseconds: f64,
    pub tokens_per_second: f64,
    /// In the matrix products that the work needs, recomputation and Muon's aside.
    pub gflops: f64,
}

fn median_seconds(steps: usize, mut step: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    let mut timed = |index| {
        let started = Instant::now();
        step(index).map(|()| started.elapsed().as_secs_f64())
    };
    let mut seconds = (0..WARM_UP + steps).map(&mut timed).collect::<Result<Vec<_>>>()?.split_off(WARM_UP);
    seconds.sort_by(f64::total_cmp);
    Ok(seconds[seconds.len() / 2])
}

fn random_ids(example: usize, count: usize, vocabulary: usize) -> Vec<u32> {
    (0..count)
        .map(|position| 5 + Key::default().with(example as u64).with(position as u64).below(vocabulary - 5) as u32)
        .collect()
}

struct RandomText {
    masker: Masker,
    job: Benchmark,
}

impl Objective for RandomText {
    fn examples(&self) -> usize {
        1 << 30
    }

    fn classes(&self) -> usize {
        self.job.size.vocabulary()
    }

    fn push(&self, example: usize, draw: Draw, batch: &mut Batch) {
        self.masker.push(&random_ids(example, self.job.seq_len - 2, self.classes()), 0.15, draw, batch);
    }

    fn evaluate(&self, _: &mut Model, _: Progress) -> Result<Evaluation> {
        bail!("random text has no dev data")
    }

    fn fingerprint(&self) -> u64 {
        0
    }
}

impl Benchmark {
    pub fn time(self, placement: Placement) -> Result<Timing> {
        let Self { work, architecture, optimizer, size, batch, seq_len, steps } = self;
        within("batch", batch, 1..=1 << 16).and(within("seq_len", seq_len, 8..=MAX_SEQUENCE))?;
        let usual = Defaults::of(architecture, size, optimizer, None).optimization;
        // With dropout, as Transformers has it by default for RoBERTa alone.
        let dropout = if architecture == EncoderKind::Roberta { 0.1 } else { 0.0 };
        let settings = Optimization { batch, accumulate: 1, dropout, ..usual };
        let purpose = if work == Work::Pretrain { Purpose::Training } else { Purpose::Inference };
        let (layers, width) = size.layers_and_width(architecture);
        let dimensions = Dimensions { positions: seq_len, ..Dimensions::new(layers, width, size.vocabulary()) };
        let config = Config::new(Architecture::encoder(architecture, dimensions)?, Head::MaskedLm);
        let mut model = Model::blank(config, placement, purpose)?;
        let flops = self.flops(&model);
        model.initialize(settings.seed)?;

        let seconds = if work == Work::Pretrain {
            let task = RandomText { masker: Masker::synthetic(size.vocabulary()), job: self };
            let schedule = Schedule::new(settings, task.examples());
            let mut descent = Descent::new(model, Box::new(task), schedule);
            median_seconds(steps, |step| descent.take_step(step as u64 + 1).map(drop))?
        } else {
            let mut sequences = Batch::default();
            for sequence in 0..batch {
                let everywhere = (0..seq_len).map(|position| (position, 0));
                sequences.push(&random_ids(sequence, seq_len, size.vocabulary()), Key::default(), everywhere);
            }
            median_seconds(steps, |_| model.network.encode(&sequences).map(drop))?
        };
        let tokens_per_second = (batch * seq_len) as f64 / seconds;
        let gflops = flops * tokens_per_second / 1e9;
        Ok(Timing { job: self, milliseconds: 1e3 * seconds, tokens_per_second, gflops })
    }

    /// For each token.
    fn flops(self, model: &Model) -> f64 {
        let (layers, width) = model.config.shape().depth_and_width();
        let weights: usize = model.layout.block_matrices().map(|matrix| matrix.size()).sum();
        let seen =
            |layer| model.config.shape().reach(layer).map_or(self.seq_len, |reach| self.seq_len.min(2 * reach + 1));
        let encoder = (weights + 2 * width * (0..layers).map(seen).sum::<usize>()) as f64;
        let (after_attention, head) = (weights / layers - 3 * width * width, (width + self.size.vocabulary()) * width);
        2.0 * match self.work {
            Work::Encode => encoder,
            Work::Pretrain => 3.0 * (encoder - 0.85 * after_attention as f64 + 0.15 * head as f64),
        }
    }
}

/// The device's description, and its GFLOP/s on one large product, 2048 x 768 x 3072: the limit for all the rest.
pub fn product_limit(placement: Placement) -> Result<(String, f64)> {
    const ROWS: usize = 2048;
    struct Product(Embeddings, Linear);

    impl OnDevice for Product {
        type Output = (String, f64);

        fn run<D: Device + 'static>(self, mut device: D) -> Result<Self::Output> {
            let Self(tables, layer) = self;
            // Zeros would draw less power, and so run at a higher clock.
            for param in [tables.words, layer.weight] {
                let values: Vec<_> =
                    (0..param.size() as u64).map(|index| Key::default().with(index).normals()[0]).collect();
                device.write(Buffer::Weights, param, &values)?;
            }
            let (rows, first) = (device.upload(&Vec::from_iter(0..ROWS as u32))?, device.upload(&[0])?);
            let input = device.embed(&tables, &rows, &rows)?;
            let seconds = median_seconds(20, |_| {
                let output = device.linear(&input, layer)?;
                // Reading a row back makes a GPU finish.
                let row = device.select(&output, &first)?;
                device.download(&row).map(drop)
            })?;
            Ok((device.description(), 2e-9 * (ROWS * layer.weight.size()) as f64 / seconds))
        }
    }

    let mut layout = Layout::default();
    let table = layout.add("input".into(), Role::Matrix, ROWS, 768);
    let layer = layout.linear(&["product".into()], 768, 3072);
    let product = Product(Embeddings { words: table, positions: table, types: table }, layer);
    placement.open(&layout, Purpose::Inference, product)
}
