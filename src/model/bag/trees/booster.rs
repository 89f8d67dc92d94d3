//! Adds rounds to a forest: a tree for each class, fitted to the softmax's gradients.

use std::ops::Range;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::Growth;
use super::columns::{ColumnMatrix, LANES};
use super::forest::{Forest, Node};
use super::gradients::Gradients;
use super::grow::{Grower, Tree};
use crate::model::bag::sparse::Sparse;

/// How many classes' gradients are held at once.
const BATCH: usize = 8 * LANES;
/// How many rows a thread takes through the softmax at once.
const STRIPE: usize = 512;
/// XGBoost adds this to a class's share of the rows, so that one with no rows has a prior too.
const LEAST_SHARE: f64 = 1e-6;

struct Class {
    level: usize,
    members: Vec<u32>,
    prior: f32,
    /// One for each row.
    margins: Vec<f32>,
}

pub struct Booster {
    columns: ColumnMatrix,
    growth: Growth,
    forest: Forest,
    classes: Vec<Class>,
    /// Each level's classes.
    levels: Vec<Range<usize>>,
    /// For each level and row, the logarithm of the softmax's denominator.
    normalizers: Vec<Vec<f32>>,
}

impl Booster {
    /// Continues `forest`, whose outputs are the classes of one level after another, `widths` of them in each.
    /// `targets[row][level]` counts within the level.
    pub fn new(rows: &Sparse, widths: &[usize], targets: &[Vec<u32>], growth: Growth, forest: Forest) -> Result<Self> {
        check(rows, widths, targets, growth, &forest)?;
        let (mut classes, mut levels) = (Vec::new(), Vec::new());
        for (level, &width) in widths.iter().enumerate() {
            let mut members = vec![Vec::new(); width];
            targets.iter().zip(0..).for_each(|(target, row)| members[target[level] as usize].push(row));
            let log_share = |members: &Vec<u32>| (members.len() as f64 / targets.len() as f64 + LEAST_SHARE).ln();
            let mean = members.iter().map(log_share).sum::<f64>() / width as f64;
            levels.push(classes.len()..classes.len() + width);
            classes.extend(members.into_iter().map(|members| {
                let prior = (log_share(&members) - mean) as f32;
                Class { level, members, prior, margins: vec![prior; targets.len()] }
            }));
        }
        if forest.rounds() > 0 {
            let mut margins = vec![0.0; rows.rows() * classes.len()];
            forest.add_margins(rows, 0..forest.rounds(), &mut margins);
            classes.par_iter_mut().enumerate().for_each(|(output, class)| {
                class.margins = margins[output..].iter().step_by(forest.outputs()).copied().collect();
            });
        }
        let columns = ColumnMatrix::new(rows, growth.min_child_weight);
        let mut booster = Self { columns, growth, forest, classes, levels, normalizers: Vec::new() };
        booster.normalize();
        Ok(booster)
    }

    pub fn forest(&self) -> &Forest {
        &self.forest
    }

    /// Adds a round, and returns the training cross-entropy after it, as a mean over rows and levels.
    /// `proceed` is called often, from any thread; if it fails, nothing has changed.
    pub fn round(&mut self, proceed: &(dyn Fn() -> Result<()> + Sync)) -> Result<f64> {
        let mut trees = Vec::with_capacity(self.classes.len());
        for batch in self.classes.chunks(BATCH) {
            proceed()?;
            trees.extend(self.grow(batch, proceed)?);
        }
        let is_first = self.forest.rounds() == 0;
        for (tree, class) in trees.iter_mut().zip(&self.classes) {
            for node in &mut tree.nodes {
                if let Node::Leaf(value) = node {
                    *value = *value * self.growth.rate + if is_first { class.prior } else { 0.0 };
                }
            }
        }
        self.forest.push_round(&trees.iter().map(|tree| &tree.nodes[..]).collect::<Vec<_>>())?;
        self.classes.par_iter_mut().zip(trees).for_each(|(class, tree)| {
            if is_first {
                class.margins.fill(0.0);
            }
            tree.add_to(&mut class.margins);
        });
        self.normalize();
        Ok(self.loss())
    }

    fn grow(&self, classes: &[Class], proceed: &(dyn Fn() -> Result<()> + Sync)) -> Result<Vec<Tree>> {
        let gradients: Vec<_> = classes.par_iter().map(|class| self.gradients(class)).collect();
        let mut trees: Vec<_> = gradients.iter().map(Tree::single_leaf).collect();
        let (splitting, gradients): (Vec<_>, Vec<_>) =
            trees.iter_mut().zip(&gradients).filter(|(_, gradients)| gradients.can_split(gradients.total)).unzip();
        let heavy = gradients.par_chunks(LANES).map(|lanes| proceed().map(|()| self.columns.heavy(lanes)));
        let ranks: Vec<_> = heavy.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        (splitting, gradients, ranks).into_par_iter().try_for_each_init(
            || Grower::new(&self.columns, self.growth.max_depth),
            |grower, (tree, gradients, ranks)| {
                proceed()?;
                grower.grow(gradients, &ranks, proceed).map(|grown| *tree = grown)
            },
        )?;
        Ok(trees)
    }

    fn gradients(&self, class: &Class) -> Gradients {
        let rows = class.margins.iter().zip(&self.normalizers[class.level]);
        let probabilities: Vec<_> = rows.map(|(margin, normalizer)| (margin - normalizer).exp()).collect();
        Gradients::new(&probabilities, &class.members, self.growth.min_child_weight)
    }

    fn normalize(&mut self) {
        self.normalizers = self.levels.iter().map(|level| log_sum_exp(&self.classes[level.clone()])).collect();
    }

    fn loss(&self) -> f64 {
        let losses = self.classes.iter().flat_map(|class| {
            let normalizers = &self.normalizers[class.level];
            class.members.iter().map(|&row| f64::from(normalizers[row as usize] - class.margins[row as usize]))
        });
        losses.sum::<f64>() / self.normalizers.iter().map(Vec::len).sum::<usize>() as f64
    }
}

/// For each row, over these classes' margins.
fn log_sum_exp(classes: &[Class]) -> Vec<f32> {
    let mut results = vec![f32::MIN; classes[0].margins.len()];
    results.par_chunks_mut(STRIPE).enumerate().for_each(|(stripe, peaks)| {
        let stripes = classes.iter().map(|class| &class.margins[stripe * STRIPE..]);
        for margins in stripes.clone() {
            peaks.iter_mut().zip(margins).for_each(|(peak, &margin)| *peak = peak.max(margin));
        }
        let mut sums = vec![0.0; peaks.len()];
        for margins in stripes {
            for ((sum, peak), margin) in sums.iter_mut().zip(&*peaks).zip(margins) {
                *sum += f64::from((margin - peak).exp());
            }
        }
        peaks.iter_mut().zip(sums).for_each(|(peak, sum)| *peak += sum.ln() as f32);
    });
    results
}

fn check(rows: &Sparse, widths: &[usize], targets: &[Vec<u32>], growth: Growth, forest: &Forest) -> Result<()> {
    let Growth { rate, max_depth, min_child_weight: weight } = growth;
    ensure!(rate > 0.0 && rate <= 1.0, "the trees' learning rate is {rate}; it must be above 0 and at most 1");
    ensure!(max_depth > 0, "the trees' depth is 0; it must be at least 1");
    ensure!(weight >= 0.0 && weight.is_finite(), "the least child weight is {weight}; it must be a number from 0 up");
    let (outputs, labels) = (forest.outputs(), widths.iter().sum::<usize>());
    ensure!(outputs == labels, "the trees were grown for {outputs} labels, but the data has {labels}");
    ensure!(rows.rows() > 0, "there are no documents to grow trees on");
    let fits = |target: &Vec<u32>| {
        target.len() == widths.len() && target.iter().zip(widths).all(|(&class, &width)| (class as usize) < width)
    };
    ensure!(targets.len() == rows.rows() && targets.iter().all(fits), "every document needs a label at every level");
    ensure!(rows.parts().2.iter().all(|&value| value > 0.0 && value < f32::MAX), "trees need positive features");
    Ok(())
}
