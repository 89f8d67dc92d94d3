//! Labelled documents as a task for an SVM or for boosted trees.

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::judge::{Judge, Truth};
use super::{Lessons, texts};
use crate::data::tensors::TensorFile;
use crate::data::topics::Example;
use crate::metrics::Evaluation;
use crate::model::Trained;
use crate::model::bag::svm::{Machines, Solver};
use crate::model::bag::trees::{Booster, Forest, Growth};
use crate::model::bag::{BagConfig, Ngrams, Rule, Sparse};
use crate::ops::random::{Choice, Key};
use crate::settings::{Method, Settings};
use crate::text::Progress;

/// The machines that one step of an SVM solves: enough for many cores.
const LABELS_A_STEP: usize = 64;

/// The training and dev documents as vectors.
pub struct Vectorized {
    pub ngrams: Ngrams,
    judge: Judge,
    train: Sparse,
    /// Each training document's path.
    paths: Vec<usize>,
    dev: Sparse,
    truth: Truth,
}

impl Vectorized {
    pub fn new(train: &[Example], dev: &[Example], config: &BagConfig, settings: &Settings) -> Result<Self> {
        let (judge, lessons) = (Judge::for_bag(config.topics.clone()), Lessons::new(train, &config.topics)?);
        let (longest, most) = settings.ngrams.zip(settings.features).context("--ngrams or --features is not set")?;
        let (ngrams, train) = Ngrams::fit(&lessons.texts(), config.terms, longest, most)?;
        let (dev, truth) = (ngrams.vectors(&texts(dev)), Truth::new(dev, &judge));
        Ok(Self { ngrams, judge, train, paths: lessons.paths, dev, truth })
    }

    /// Changes whenever the examples do. It leaves out the weights, whose last bits may differ between machines.
    pub fn fingerprint(&self) -> u64 {
        let cells = [&self.train, &self.dev].map(Sparse::parts).into_iter().flat_map(|parts| [parts.0, parts.1]);
        let cells = cells.map(|numbers| xxh3_64(bytemuck::cast_slice(numbers)));
        let known = self.judge.topics.labels.paths().iter().flatten().map(|name| xxh3_64(name.as_bytes()));
        let labels = Key::of(self.paths.iter().map(|&path| path as u32).chain(self.truth.letters()));
        cells.chain(known).chain([self.ngrams.fingerprint()]).fold(labels, Key::with).bits()
    }
}

enum Fitter {
    Svm(Solver),
    /// With the dev documents' margins after the first `rounds`.
    Trees {
        booster: Box<Booster>,
        margins: Vec<f32>,
        rounds: usize,
    },
}

pub struct Fitting {
    fitter: Fitter,
    judge: Judge,
    dev: Sparse,
    truth: Truth,
    pub steps: u64,
}

impl Fitting {
    /// From the start, or from a checkpoint's `state`.
    pub fn new(
        Vectorized { judge, train, paths, dev, truth, .. }: Vectorized,
        (config, settings): (&BagConfig, &Settings),
        state: Option<&TensorFile>,
        proceed: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Self> {
        let (tree, unset) = (&judge.tree, "a setting of the method is not set");
        let (fitter, steps) = if config.model_type == Method::Svm {
            let machines = match state {
                Some(state) => Machines::read(state, config, train)?,
                None => Machines::new(config.kernel.context(unset)?, train, Sparse::new(paths.len()))?,
            };
            let labels = paths.iter().map(|&path| tree.outputs_of(path).collect()).collect();
            let search = (settings.cost.context(unset)? as f32, Key::new(settings.seed, Choice::Shuffle));
            (
                Fitter::Svm(Solver::new(machines, (labels, tree.outputs()), search, proceed)?),
                tree.outputs().div_ceil(LABELS_A_STEP) as u64,
            )
        } else {
            let saved = state.map(|state| Forest::read(state, tree.outputs(), train.columns())).transpose()?;
            let (max_depth, least) = settings.max_depth.zip(settings.min_child_weight).context(unset)?;
            let growth = Growth { rate: settings.lr as f32, max_depth, min_child_weight: least as f32 };
            let targets: Vec<_> = paths.iter().map(|&path| tree.nodes[path].clone()).collect();
            let forest = saved.unwrap_or_else(|| Forest::new(tree.outputs()));
            let booster = Box::new(Booster::new(&train, &tree.widths, &targets, growth, forest)?);
            let margins = vec![0.0; dev.rows() * tree.outputs()];
            (Fitter::Trees { booster, margins, rounds: 0 }, settings.steps.context(unset)?)
        };
        Ok(Self { fitter, judge, dev, truth, steps })
    }

    /// Solves some more machines, or grows a round of trees. Returns their loss on the training documents.
    pub fn step(&mut self, step: u64, proceed: &(dyn Fn() -> Result<()> + Sync)) -> Result<f64> {
        match &mut self.fitter {
            Fitter::Svm(solver) => solver.solve(self.judge.tree.outputs().min(step as usize * LABELS_A_STEP), proceed),
            Fitter::Trees { booster, .. } => booster.round(proceed),
        }
    }

    pub fn evaluate(&mut self, progress: Progress) -> Result<Evaluation> {
        progress(0, 1)?;
        let mut logits = match &mut self.fitter {
            Fitter::Svm(solver) => solver.machines.logits(&self.dev),
            Fitter::Trees { booster, margins, rounds } => {
                let grown = booster.forest().rounds();
                booster.forest().add_margins(&self.dev, std::mem::replace(rounds, grown)..grown, margins);
                margins.clone()
            }
        };
        let mut marking = self.truth.marking(&self.judge);
        marking.add(&mut logits);
        Ok(marking.finish().0)
    }

    pub fn model(&self) -> &dyn Trained {
        match &self.fitter {
            Fitter::Svm(solver) => &solver.machines,
            Fitter::Trees { booster, .. } => booster.forest(),
        }
    }
}
