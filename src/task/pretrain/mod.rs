//! Masked language modelling: its settings, and how a run of it is prepared.

mod beam;
mod data;
mod fill;
mod filler;
mod masking;
mod objective;
mod rank;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::network::NetworkTraining;
use super::{Derived, Inputs, ModelKind, Prepared, Profile, Task, Workspace};
use crate::data::corpus::Corpus;
use crate::data::corpus_split::CorpusSplit;
use crate::data::recorded::RecordedSplits;
use crate::data::splits::Split;
use crate::model::{Architecture, BertConfig, Blueprint, Config, Head, Model, Stored};
use crate::settings::{Init, Masking, Recipe, Resolver, Size, within};
use crate::text::{ACCENTS_FILE, Accents, TokenCache, train_tokenizer};
use crate::train::{Length, Optimization, Schedule};
use objective::MaskedLm;

pub use fill::{Candidate, FilledMask, Filling};
pub use filler::Filler;
pub use masking::Masker;
pub use rank::{Hidden, Rank};

enum Start {
    Parent(String),
    Scratch(Size, Init, Vocabulary),
}

enum Vocabulary {
    /// That of a model or a folder.
    Named(String),
    /// Of this size, from the corpus.
    Trained(Recipe, usize),
}

pub struct Pretraining {
    start: Start,
    training: NetworkTraining,
    masking: Masking,
    /// At the first step and at the last.
    mask_rates: (f64, f64),
    /// One for each corpus.
    weights: Option<Vec<f64>>,
}

/// The optimiser's defaults for a new model of this size, and the length of its sequences.
pub fn defaults(size: Size) -> (Optimization, usize) {
    let (batch, accumulate, seq_len, lr, steps) = match size {
        Size::Tiny => (16, 1, 64, 2e-3, 10_000),
        Size::Small => (16, 1, 128, 7e-4, 20_000),
        Size::Base => (8, 32, 512, 4e-4, 100_000),
        Size::Large => (4, 64, 512, 2e-4, 100_000),
    };
    let usual = Optimization::new(batch, lr, Some(Length::Steps(steps)));
    (Optimization { accumulate, beta2: 0.98, epsilon: 1e-6, ..usual }, seq_len)
}

impl Pretraining {
    pub fn resolve(given: &mut Resolver) -> Result<Self> {
        let (start, (optimization, seq_len)) = if let Some(parent) = given.model().given() {
            given.why_unread = "--model brings its own".into();
            let (usual, seq_len) = defaults(given.parent.size);
            // Continued pretraining uses a quarter of the rate.
            (Start::Parent(parent), (Optimization { lr: usual.lr / 4.0, ..usual }, seq_len))
        } else {
            given.why_unread = "--tokenizer brings its own".into();
            let size = given.size().or(Size::Small);
            let vocabulary = given.tokenizer().given().map(Vocabulary::Named).unwrap_or_else(|| {
                Vocabulary::Trained(given.recipe().or(Recipe::Greek), given.vocab_size().or(size.vocabulary()))
            });
            (Start::Scratch(size, given.init().or(Init::Local), vocabulary), defaults(size))
        };
        let (first_rate, weights) = (given.mask_rate().or(0.15), given.weights().given().map(|weights| weights.0));
        weights.iter().flatten().try_for_each(|&weight| within("weights", weight, 0.001..=1e3))?;
        Ok(Self {
            start,
            training: NetworkTraining::resolve(given, optimization, seq_len, 0),
            masking: given.masking().or(Masking::Tokens),
            mask_rates: (first_rate, given.final_mask_rate().given().unwrap_or(first_rate)),
            weights,
        })
    }

    fn open(&self, Inputs { data, reading, .. }: Inputs) -> Result<CorpusSplit> {
        let weighs_each = self.weights.as_ref().is_none_or(|weights| weights.len() == data.len());
        ensure!(weighs_each, "--weights needs a number for each of the {} corpora", data.len());
        CorpusSplit::open(data, reading.dev.as_deref(), reading.encoding)
    }

    fn new_blueprint(&self, corpus: &Corpus, run: &dyn Workspace) -> Result<Blueprint> {
        let (size, tokenizer) = match &self.start {
            Start::Parent(name) => {
                let (config, tokenizer) = run.model(name)?.blueprint()?;
                return Ok((config.with_head(Head::MaskedLm), tokenizer));
            }
            Start::Scratch(size, _, Vocabulary::Named(name)) => (size, run.tokenizer(name)?),
            Start::Scratch(size, _, Vocabulary::Trained(recipe, tokens)) => {
                let progress = |done, total| run.progress("training the tokenizer", done, total);
                (size, train_tokenizer(corpus, *recipe, *tokens, &progress)?)
            }
        };
        Ok((Config::new(Architecture::Bert(BertConfig::for_tokenizer(*size, &tokenizer)), Head::MaskedLm), tokenizer))
    }

    /// With weights, the part of `whole` that lies under each of the `paths` that the user named.
    fn weighted_corpora(&self, whole: Corpus, paths: &[PathBuf]) -> Result<Vec<(Corpus, f64)>> {
        let Some(weights) = &self.weights else { return Ok(vec![(whole, 1.0)]) };
        let part = |(path, &weight): (&PathBuf, _)| {
            let files =
                Vec::from_iter(whole.files().iter().map(|file| file.path.clone()).filter(|it| it.starts_with(path)));
            ensure!(!files.is_empty(), "all of {} is held out, so it can have no weight", path.display());
            Ok((Corpus::open(&files, whole.encoding())?, weight))
        };
        paths.iter().zip(weights).map(part).collect()
    }
}

impl Task for Pretraining {
    fn profile(&self) -> Profile {
        self.training.profile(ModelKind::Encoder)
    }

    fn check_data(&self, inputs: Inputs) -> Result<bool> {
        Ok(!data::read_for_run(&self.open(inputs)?, &|| Ok(()))?[Split::Test].is_empty())
    }

    fn prepare(&self, inputs: Inputs, run: &dyn Workspace) -> Result<Prepared> {
        let (corpus, folder) = (self.open(inputs)?, run.model_folder());
        corpus.notes.iter().try_for_each(|note| run.note(note.clone()))?;
        // A checkpoint's fingerprint shows any change, without another pass over the corpus.
        if !run.has_checkpoint() {
            inputs.own_splits(&mut data::read_for_run(&corpus, &|| run.progress("reading the data", 0, 1))?, run)?;
        }
        let (config, tokenizer) = self.training.blueprint(run, || self.new_blueprint(&corpus.train, run))?;
        if !folder.join(ACCENTS_FILE).exists() {
            run.progress("counting accents", 0, 1)?;
            Accents::count(&corpus.train, &folder)?;
        }
        let cache = |corpus: &Corpus, stage| {
            TokenCache::build(corpus, &tokenizer, &run.token_cache(), &|done, total| run.progress(stage, done, total))
        };
        let dev = corpus.dev.map(|dev| cache(&dev, "tokenizing the dev text")).transpose()?;
        let mut corpora = Vec::new();
        for (corpus, weight) in self.weighted_corpora(corpus.train, inputs.data)? {
            corpora.push((cache(&corpus, "tokenizing the corpus")?, weight));
        }
        let tokens: Vec<_> = corpora.iter().map(|(cache, _)| cache.tokens().to_string()).collect();
        run.note(format!("the corpus has {} tokens", tokens.join(" + ")))?;
        let objective = MaskedLm::new((&tokenizer, Accents::of(&tokenizer, Some(&folder))?), corpora, dev, self)?;
        if let count @ 1.. = objective.held_out() {
            run.note(format!("there is no dev text, so {count} sequences of the corpus are held out"))?;
        }
        let start = |model: &mut Model| match &self.start {
            Start::Parent(name) => self.training.inherit(run, name, model, true),
            Start::Scratch(_, init, _) => {
                model.initialize(inputs.reading.seed)?;
                match (init, model.config.architecture.clone()) {
                    (Init::Local, Architecture::Bert(config)) => config.start_local(model),
                    _ => Ok(()),
                }
            }
        };
        self.training.learner(run, (config, objective), |Schedule { steps, .. }| (steps / 20).clamp(100, 1000), start)
    }

    fn derive_splits(&self, inputs: Inputs, _: &Stored) -> Result<Derived> {
        let splits = RecordedSplits::temporary(&data::read_for_run(&self.open(inputs)?, &|| Ok(()))?)?;
        Ok(Derived { splits, is_named: true, fingerprint: None })
    }
}
