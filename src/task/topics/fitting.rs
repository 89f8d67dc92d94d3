//! Labelled documents as a task for an SVM, boosted trees or both.

use std::time::Instant;

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::scorer::{Gold, PathScorer};
use super::training_texts::{TrainingTexts, texts};
use crate::data::tensors::TensorFile;
use crate::data::topics::Example;
use crate::metrics::Evaluation;
use crate::model::bag::svm::{LabelWeights, Machines, Solver};
use crate::model::bag::trees::{Booster, Forest, Growth};
use crate::model::bag::{BagConfig, Ngrams, Rule, Sparse};
use crate::model::{Bits, Tensors, Trained, TrainingState};
use crate::ops::random::{Choice, Key};
use crate::settings::Kernel;
use crate::text::Progress;
use crate::train::{Learner, Observer, Outline, Step};

/// The machines that one step of an SVM solves: enough for many cores.
const LABELS_A_STEP: usize = 64;

/// The training and dev documents as vectors.
pub struct Vectorized {
    pub ngrams: Ngrams,
    scorer: PathScorer,
    train: Sparse,
    /// Each training document's path.
    paths: Vec<usize>,
    dev: Sparse,
    gold: Gold,
}

impl Vectorized {
    pub fn new(
        train: &[Example],
        dev: &[Example],
        config: &BagConfig,
        (longest, most): (usize, usize),
    ) -> Result<Self> {
        let (scorer, training) =
            (PathScorer::for_bag(config.topics.clone()), TrainingTexts::new(train, &config.topics)?);
        let (ngrams, train) = Ngrams::fit((&training.texts(), training.names.len()), config.terms, longest, most)?;
        let (dev, gold) = (ngrams.vectors(&texts(dev)), Gold::new(dev, &scorer));
        Ok(Self { ngrams, scorer, train, paths: training.paths, dev, gold })
    }

    /// Changes whenever the examples do. It leaves out the weights, whose last bits may differ between machines.
    pub fn fingerprint(&self) -> u64 {
        let cells = [&self.train, &self.dev].map(Sparse::parts).into_iter().flat_map(|parts| [parts.0, parts.1]);
        let cells = cells.map(|numbers| xxh3_64(bytemuck::cast_slice(numbers)));
        let known = self.scorer.topics.labels.paths().iter().flatten().map(|name| xxh3_64(name.as_bytes()));
        let labels = Key::of(self.paths.iter().map(|&path| path as u32).chain(self.gold.label_characters()));
        cells.chain(known).chain([self.ngrams.fingerprint()]).fold(labels, Key::with).bits()
    }
}

/// At least one of the two.
#[derive(Clone, Copy)]
pub struct Solvers {
    /// With its cost.
    pub svm: Option<(Kernel, f32)>,
    /// With the most rounds.
    pub trees: Option<(Growth, u64)>,
}

struct SvmTraining {
    solver: Solver,
    holds_documents: bool,
    /// What is scored and saved in the machines' place, unless the model holds its documents.
    linear: Option<LabelWeights>,
    /// The dev documents' margins, once the machines are solved and have been evaluated.
    margins: Option<Vec<f32>>,
}

struct Boosting {
    booster: Booster,
    /// The dev documents' margins after the first `rounds`.
    margins: Vec<f32>,
    rounds: usize,
}

pub struct Fitting {
    svm: Option<SvmTraining>,
    boosting: Option<Boosting>,
    scorer: PathScorer,
    dev: Sparse,
    gold: Gold,
    steps: u64,
    fingerprint: u64,
    last: Option<Step>,
}

impl Fitting {
    /// From the start, or from a checkpoint's `state`.
    pub fn new(
        vectorized: Vectorized,
        config: &BagConfig,
        (solvers, seed): (Solvers, u32),
        state: Option<&TensorFile>,
        proceed: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Self> {
        let (fingerprint, Vectorized { scorer, train, paths, dev, gold, .. }) = (vectorized.fingerprint(), vectorized);
        let (tree, outputs) = (&scorer.tree, scorer.tree.outputs());
        let boosting = solvers.trees.map(|(growth, _)| {
            let targets: Vec<_> = paths.iter().map(|&path| tree.nodes[path].clone()).collect();
            let saved = state.map(|state| Forest::read(state, outputs, train.columns())).transpose()?;
            let booster = Booster::new(&train, &tree.widths, &targets, growth, saved.unwrap_or(Forest::new(outputs)))?;
            anyhow::Ok(Boosting { booster, margins: vec![0.0; dev.rows() * outputs], rounds: 0 })
        });
        let svm = solvers.svm.map(|(_, cost)| {
            let labels = paths.iter().map(|&path| tree.outputs_of(path).collect()).collect();
            let (machines, key) = (Machines::resume(state, config, train)?, Key::new(seed, Choice::Shuffle));
            let solver = Solver::new(machines, (labels, outputs), (cost, key), proceed)?;
            anyhow::Ok(SvmTraining { solver, holds_documents: config.holds_documents(), linear: None, margins: None })
        });
        let (boosting, svm) = (boosting.transpose()?, svm.transpose()?);
        let steps = solvers.trees.map_or(outputs.div_ceil(LABELS_A_STEP) as u64, |(_, rounds)| rounds);
        Ok(Self { svm, boosting, scorer, dev, gold, steps, fingerprint, last: None })
    }

    /// Grows a round of trees, or without trees solves some more machines. Returns their loss on the training
    /// documents. A blend is evaluated after any round, so it solves all its machines before the first.
    fn step(&mut self, step: u64, proceed: &(dyn Fn() -> Result<()> + Sync)) -> Result<f64> {
        let (outputs, mut loss) = (self.scorer.tree.outputs(), 0.0);
        let end = if self.boosting.is_some() { outputs } else { outputs.min(step as usize * LABELS_A_STEP) };
        if let Some(SvmTraining { solver, .. }) = &mut self.svm {
            while solver.machines.weights().rows() < end {
                loss = solver.solve(end.min(solver.machines.weights().rows() + LABELS_A_STEP), proceed)?;
            }
        }
        self.boosting.as_mut().map_or(Ok(loss), |boosting| boosting.booster.round(proceed))
    }

    fn rule(&self) -> Rule<'_> {
        Rule {
            machines: self.svm.as_ref().map(|svm| &svm.solver.machines),
            linear: self.svm.as_ref().and_then(|svm| svm.linear.as_ref()),
            forest: self.boosting.as_ref().map(|boosting| boosting.booster.forest()),
        }
    }
}

impl Learner for Fitting {
    fn outline(&self) -> Outline {
        let device = format!("cpu ({})", crate::display::threads());
        Outline { steps: self.steps, steps_per_epoch: 1, device, is_on_gpu: false, parameters: None }
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    fn launch(&mut self, step: u64, observer: &mut dyn Observer) -> Result<bool> {
        let started = Instant::now();
        let (loss, seconds) = (Some(self.step(step, &|| observer.proceed())? as f32), started.elapsed().as_secs_f32());
        self.last = Some(Step { step, loss, learning_rate: None, gradient_norm: None, tokens: None, seconds });
        Ok(true)
    }

    fn finish(&mut self) -> Result<Step> {
        self.last.take().context("no step is under way")
    }

    fn evaluate(&mut self, _: u64, progress: Progress) -> Result<Evaluation> {
        progress(0, 1)?;
        if let Some(SvmTraining { solver, holds_documents, linear, margins: margins @ None }) = &mut self.svm {
            *linear = (!*holds_documents).then(|| LabelWeights::new(&solver.machines)).transpose()?;
            *margins =
                Rule { machines: Some(&solver.machines), linear: linear.as_ref(), forest: None }.margins(&self.dev);
        }
        let of_machines = self.svm.as_ref().and_then(|svm| svm.margins.as_deref());
        let of_trees = self.boosting.as_mut().map(|Boosting { booster, margins, rounds }| {
            let grown = booster.forest().rounds();
            booster.forest().add_margins(&self.dev, std::mem::replace(rounds, grown)..grown, margins);
            &margins[..]
        });
        let (evaluation, _) = self.gold.evaluate(&self.scorer, |each| {
            each(&mut Rule::blend(of_machines, of_trees));
            Ok(())
        })?;
        Ok(evaluation)
    }

    fn model(&self) -> &dyn Trained {
        self
    }
}

impl Trained for Fitting {
    fn weights(&self, _: Bits) -> Result<Tensors<'_>> {
        Ok(self.rule().weights())
    }

    fn state(&self) -> Result<TrainingState<'_>> {
        Ok(self.rule().state())
    }
}
