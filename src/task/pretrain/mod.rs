//! Masked language modelling: its settings, and how a run of it is prepared.

mod beam;
mod data;
mod defaults;
mod fill;
mod filler;
mod masking;
mod objective;
mod rank;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::network::NetworkTraining;
use super::{Derived, Inputs, ModelKind, Prepared, Profile, Task, Workspace};
use crate::data::corpus::Corpus;
use crate::data::corpus_split::CorpusSplit;
use crate::data::recorded::RecordedSplits;
use crate::data::splits::Split;
use crate::model::{Architecture, Blueprint, Config, Dimensions, Head, Model, Stored};
use crate::settings::{Count, EncoderKind, Init, Masking, Optimizer, Overrides, Recipe, Resolver, Size, within};
use crate::text::{ACCENTS_FILE, Accents, TokenCache, Tokenizer, train_tokenizer};
use crate::train::{Length, Objective, Schedule};
use defaults::usual_tokens;
use objective::MaskedLm;

pub use defaults::Defaults;
pub use fill::{Candidate, FilledMask, Filling};
pub use filler::Filler;
pub use masking::Masker;
pub use rank::{Hidden, Rank};

enum Start {
    /// With the vocabulary that replaces its own.
    Parent(String, Option<Vocabulary>),
    Scratch {
        kind: EncoderKind,
        layers: usize,
        width: usize,
        init: Init,
        vocabulary: Vocabulary,
    },
}

enum Vocabulary {
    /// That of a model or a folder.
    Named(String),
    /// Of this size, from the corpus.
    Trained(Recipe, usize),
    /// At most so many of the parent's tokens: those that the corpus uses.
    Cut(usize),
}

pub struct Pretraining {
    start: Start,
    training: NetworkTraining,
    /// The run's length, if it is given in tokens.
    tokens: Option<Count>,
    masking: Masking,
    capitals: f64,
    /// At the first step and at the last.
    mask_rates: (f64, f64),
    /// One for each corpus.
    weights: Option<Vec<f64>>,
}

impl Pretraining {
    pub fn resolve(given: &mut Resolver) -> Result<Self> {
        let (parent, seq_len) = (given.model().given(), given.seq_len().given());
        // Most parents were trained with AdamW, and Muon is reported to harm those.
        let optimizer = given.optimizer().or(if parent.is_some() { Optimizer::Adamw } else { Optimizer::Muon });
        let (start, usual) = if let Some(parent) = parent {
            given.why_unread = "--model brings its own".into();
            let named = given.tokenizer().given().map(Vocabulary::Named);
            let vocabulary = named.or_else(|| given.vocab_size().given().map(Vocabulary::Cut));
            if vocabulary.is_some() {
                given.why_unread = "--model and --tokenizer bring their own".into();
            }
            (
                Start::Parent(parent, vocabulary),
                Defaults::of(given.parent.kind, given.parent.size, optimizer, seq_len).continued(),
            )
        } else {
            given.why_unread = "--tokenizer brings its own".into();
            let (kind, size) = (given.architecture().or(EncoderKind::Modernbert), given.size().or(Size::Small));
            let (layers, width) = size.layers_and_width(kind);
            let (layers, width) = (given.layers().or(layers), given.width().or(width));
            ensure!(width.is_multiple_of(64), "--width is {width}; it must be a multiple of 64");
            let vocabulary = given.tokenizer().given().map(Vocabulary::Named).unwrap_or_else(|| {
                Vocabulary::Trained(given.recipe().or(Recipe::Greek), given.vocab_size().or(size.vocabulary()))
            });
            let start = Start::Scratch { kind, layers, width, init: given.init().or(Init::Local), vocabulary };
            (start, Defaults::of(kind, size, optimizer, seq_len))
        };
        let mask_rates = match given.mask_rate().given() {
            Some(first) => (first, given.final_mask_rate().given().unwrap_or(first)),
            None => (given.mask_rate().or(usual.mask_rates.0), given.final_mask_rate().or(usual.mask_rates.1)),
        };
        let weights = given.weights().given().map(|weights| weights.0);
        weights.iter().flatten().try_for_each(|&weight| within("weights", weight, 0.001..=1e3))?;
        let training = NetworkTraining::resolve(given, usual.optimization, usual.seq_len, 0);
        Ok(Self {
            start,
            tokens: given.tokens().given(),
            training,
            masking: given.masking().or(Masking::Tokens),
            capitals: given.capitals().or(0.0),
            mask_rates,
            weights,
        })
    }

    fn open(&self, Inputs { data, reading, is_format_1 }: Inputs) -> Result<CorpusSplit> {
        let weighs_each = self.weights.as_ref().is_none_or(|weights| weights.len() == data.len());
        ensure!(weighs_each, "--weights needs a number for each of the {} corpora", data.len());
        CorpusSplit::open(data, reading.dev.as_deref(), reading.encoding, !is_format_1)
    }

    fn new_tokenizer(&self, vocabulary: &Vocabulary, corpus: &Corpus, run: &dyn Workspace) -> Result<Tokenizer> {
        let progress = |done, total| run.progress("training the tokenizer", done, total);
        match (vocabulary, &self.start) {
            (Vocabulary::Named(name), _) => run.tokenizer(name),
            (Vocabulary::Trained(recipe, tokens), _) => train_tokenizer(corpus, *recipe, *tokens, &progress),
            (Vocabulary::Cut(most), Start::Parent(name, _)) => run.tokenizer(name)?.cut_to(corpus, *most, &progress),
            (Vocabulary::Cut(_), Start::Scratch { .. }) => bail!("only a parent's vocabulary can be cut"),
        }
    }

    fn new_blueprint(&self, corpus: &Corpus, run: &dyn Workspace) -> Result<Blueprint> {
        let (kind, layers, width, vocabulary) = match &self.start {
            Start::Parent(name, None) => {
                let (config, tokenizer) = run.model(name)?.blueprint()?;
                return Ok((config.with_head(Head::MaskedLm), tokenizer));
            }
            Start::Parent(name, Some(vocabulary)) => {
                let (mut config, tokenizer) =
                    (run.model(name)?.config()?, self.new_tokenizer(vocabulary, corpus, run)?);
                let old = config.shape().vocabulary();
                run.note(format!("the vocabulary has {} tokens, in place of {old}", tokenizer.vocab_size()))?;
                config.architecture = config.architecture.with_vocabulary(&tokenizer)?;
                return Ok((config.with_head(Head::MaskedLm), tokenizer));
            }
            Start::Scratch { kind, layers, width, vocabulary, .. } => (*kind, *layers, *width, vocabulary),
        };
        let tokenizer = self.new_tokenizer(vocabulary, corpus, run)?;
        let (special, positions) = (tokenizer.special(), self.training.seq_len);
        let dimensions = Dimensions { special, positions, ..Dimensions::new(layers, width, tokenizer.vocab_size()) };
        Ok((Config::new(Architecture::encoder(kind, dimensions)?, Head::MaskedLm), tokenizer))
    }

    /// With weights, the part of `whole` that lies under each of the `paths` that the user named.
    fn weighted_corpora(&self, whole: &Corpus, paths: &[PathBuf]) -> Result<Vec<(Corpus, f64)>> {
        let Some(weights) = &self.weights else { return Ok(vec![(whole.clone(), 1.0)]) };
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
            TokenCache::build(corpus, &tokenizer, &run.cache_folder(), &|done, total| run.progress(stage, done, total))
        };
        let dev = corpus.dev.map(|dev| cache(&dev, "tokenizing the dev text")).transpose()?;
        let mut corpora = Vec::new();
        for (corpus, weight) in self.weighted_corpora(&corpus.train, inputs.data)? {
            corpora.push((cache(&corpus, "tokenizing the corpus")?, weight));
        }
        let tokens: Vec<_> = corpora.iter().map(|(cache, _)| cache.tokens().to_string()).collect();
        run.note(format!("the corpus has {} tokens", tokens.join(" + ")))?;
        let objective = MaskedLm::new((&tokenizer, Accents::of(&tokenizer, Some(&folder))?), corpora, dev, self)?;
        if let count @ 1.. = objective.held_out() {
            run.note(format!("there is no dev text, so {count} sequences of the corpus are held out"))?;
        }
        let mut training = self.training;
        if training.optimization.length.is_none() {
            let step = (training.optimization.batch * training.optimization.accumulate) as f64;
            let epoch = objective.tokens_per_epoch();
            let Count(tokens) = self.tokens.unwrap_or(Count(usual_tokens(config.size(), epoch)));
            run.decide(Overrides { tokens: Some(Count(tokens)), ..Overrides::default() })?;
            // The last step of an epoch may be short, which counts on a small corpus.
            let steps = tokens as f64 / epoch * (objective.examples() as f64 / step).ceil();
            training.optimization.length = Some(Length::Steps(steps.ceil() as u64));
        }
        let is_shaped = matches!(self.start, Start::Scratch { init: Init::Local, .. });
        let frequencies = is_shaped.then(|| objective.log_frequencies());
        let start = |model: &mut Model| match &self.start {
            Start::Parent(name, None) => training.inherit(run, name, model, true),
            Start::Parent(name, Some(_)) => {
                let (parent, progress) =
                    (run.model(name)?, |done, total| run.progress("spelling the new tokens", done, total));
                let mut weights = parent.weights()?;
                model.respell(&mut weights, &parent.tokenizer()?.pieces_of(&tokenizer, &corpus.train, &progress)?)?;
                training.inherit_weights(run, (&parent, weights), model, true)
            }
            Start::Scratch { .. } => {
                model.initialize(inputs.reading.seed)?;
                frequencies.map_or(Ok(()), |frequencies| model.start_local().and(model.start_with_prior(&frequencies)))
            }
        };
        training.learner(run, (config, objective), |Schedule { steps, .. }| (steps / 20).clamp(100, 1000), start)
    }

    fn derive_splits(&self, inputs: Inputs, _: &Stored) -> Result<Derived> {
        let splits = RecordedSplits::temporary(&data::read_for_run(&self.open(inputs)?, &|| Ok(()))?)?;
        Ok(Derived { splits, is_named: true, fingerprint: None })
    }
}
