//! Times this machine at nomolab's work, on random weights and tokens.

use std::time::Instant;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::metrics::Evaluation;
use crate::model::{Architecture, BertConfig, Config, Head, Model, Placement};
use crate::ops::random::Key;
use crate::ops::{Batch, Buffer, Device, Embeddings, Layout, Linear, OnDevice, Purpose, Role};
use crate::settings::{MAX_SEQUENCE, Size, within};
use crate::task::pretrain::{self, Masker};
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
    pub size: Size,
    pub batch: usize,
    pub seq_len: usize,
    pub steps: usize,
}

pub const USUAL_JOBS: [Benchmark; 4] = [
    Benchmark { work: Work::Pretrain, size: Size::Small, batch: 16, seq_len: 128, steps: 30 },
    Benchmark { work: Work::Pretrain, size: Size::Base, batch: 2, seq_len: 512, steps: 6 },
    Benchmark { work: Work::Encode, size: Size::Base, batch: 1, seq_len: 32, steps: 30 },
    Benchmark { work: Work::Encode, size: Size::Base, batch: 1, seq_len: 512, steps: 10 },
];

#[derive(Debug, Serialize)]
pub struct Timing {
    #[serde(flatten)]
    pub job: Benchmark,
    /// The median of a step.
    pub milliseconds: f64,
    pub tokens_per_second: f64,
    /// In the matrix products that the work needs, recomputation aside.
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
        let Self { work, size, batch, seq_len, steps } = self;
        within("batch", batch, 1..=1 << 16).and(within("seq_len", seq_len, 8..=MAX_SEQUENCE))?;
        let settings = Optimization { batch, accumulate: 1, ..pretrain::defaults(size).0 };
        let purpose = if work == Work::Pretrain { Purpose::Training } else { Purpose::Inference };
        let config = Config::new(Architecture::Bert(BertConfig::roberta(size, size.vocabulary())), Head::MaskedLm);
        let mut model = Model::blank(config, placement, purpose)?;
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
        let gflops = self.flops() * tokens_per_second / 1e9;
        Ok(Timing { job: self, milliseconds: 1e3 * seconds, tokens_per_second, gflops })
    }

    /// For each token.
    fn flops(self) -> f64 {
        let (layers, width, _) = self.size.shape();
        let [layers, width, length, vocabulary] =
            [layers, width, self.seq_len, self.size.vocabulary()].map(|count| count as f64);
        let encoder = layers * (12.0 * width + 2.0 * length) * width;
        2.0 * match self.work {
            Work::Encode => encoder,
            Work::Pretrain => 3.0 * (encoder - 0.85 * 9.0 * width * width + 0.15 * (width + vocabulary) * width),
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
