//! Training any network that reads a document in windows.

use anyhow::{Result, ensure};

use super::scorer::{Gold, PathScorer};
use super::training_texts::{TrainingTexts, texts};
use super::windows::Windows;
use super::{TopicMethod, TrainingSet};
use crate::data::topics::Example;
use crate::metrics::Evaluation;
use crate::model::{Blueprint, Config, Head, Model, Stored};
use crate::ops::Batch;
use crate::ops::random::Key;
use crate::settings::{Resolver, USUAL_SEQUENCE};
use crate::task::network::{CHANGED_LABELS, NetworkTraining, twice_an_epoch};
use crate::task::{Inputs, ModelKind, Prepared, Profile, Workspace};
use crate::text::{Progress, Tokenizer};
use crate::train::{Draw, Objective, Optimization};

/// What lies under the head.
pub trait NetworkBody: Send + Sync {
    const KIND: ModelKind;
    /// What `blueprint` has read that `start` needs too.
    type Kept: Default;

    /// Finds a fault in its files, before a run is made.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Its config and tokenizer.
    fn blueprint(
        &self,
        set: &TrainingSet,
        seq_len: usize,
        kept: &mut Self::Kept,
        run: &dyn Workspace,
    ) -> Result<Blueprint>;

    /// Gives `model` its first weights.
    fn start(&self, model: &mut Model, training: &NetworkTraining, kept: Self::Kept, run: &dyn Workspace)
    -> Result<()>;
}

pub struct WindowedNetwork<B> {
    body: B,
    training: NetworkTraining,
    /// Its default depends on the data's levels.
    windows: Option<usize>,
}

impl<B> WindowedNetwork<B> {
    pub fn resolve(body: B, defaults: Optimization, given: &mut Resolver) -> Self {
        let training = NetworkTraining::resolve(given, defaults, USUAL_SEQUENCE, 6);
        Self { body, training, windows: given.windows().given() }
    }
}

impl<B: NetworkBody> TopicMethod for WindowedNetwork<B> {
    fn profile(&self) -> Profile {
        self.training.profile(B::KIND)
    }

    fn windows(&self, is_flat: bool) -> usize {
        self.windows.unwrap_or(if is_flat { 1 } else { USUAL_SEQUENCE.div_ceil(self.training.seq_len) })
    }

    fn name_weight(&self) -> f64 {
        4.0
    }

    fn check(&self, _: &[Example]) -> Result<()> {
        self.body.check()
    }

    fn prepare(&self, set: TrainingSet, _: Inputs, run: &dyn Workspace) -> Result<Prepared> {
        let (Self { body, training, .. }, mut kept) = (self, B::Kept::default());
        let (config, tokenizer) = training.blueprint(run, || {
            let (config, tokenizer) = body.blueprint(&set, training.seq_len, &mut kept, run)?;
            Ok((config.with_head(Head::Topics(set.topics.clone())), tokenizer))
        })?;
        ensure!(matches!(&config.head, Head::Topics(own) if own.labels == set.topics.labels), CHANGED_LABELS);
        let objective = SequenceClassification::new(&set.train, &set.dev, &config, &tokenizer)?;
        drop(set);
        training.learner(run, (config, objective), twice_an_epoch, |model| body.start(model, training, kept, run))
    }

    fn fingerprint(&self, train: &[Example], dev: &[Example], stored: &Stored) -> Result<u64> {
        let (config, tokenizer) = stored.blueprint()?;
        Ok(SequenceClassification::new(train, dev, &config, &tokenizer)?.fingerprint())
    }
}

struct SequenceClassification {
    windows: Windows,
    scorer: PathScorer,
    /// Each example's tokens and path.
    train: Vec<(Vec<u32>, usize)>,
    dev: Vec<Vec<u32>>,
    gold: Gold,
}

impl SequenceClassification {
    fn new(train: &[Example], dev: &[Example], config: &Config, tokenizer: &Tokenizer) -> Result<Self> {
        let (windows, scorer) = Windows::with_scorer(config, tokenizer)?;
        let training_texts = TrainingTexts::new(train, &scorer.topics)?;
        let train = windows.tokens(tokenizer, &training_texts.texts())?.into_iter().zip(training_texts.paths).collect();
        let (gold, dev) = (Gold::new(dev, &scorer), windows.tokens(tokenizer, &texts(dev))?);
        Ok(Self { windows, scorer, train, dev, gold })
    }
}

impl Objective for SequenceClassification {
    fn examples(&self) -> usize {
        self.train.len()
    }

    fn classes(&self) -> usize {
        self.scorer.tree.nodes.len().max(2)
    }

    fn push(&self, example: usize, draw: Draw, batch: &mut Batch) {
        let (ids, path) = &self.train[example];
        self.windows.push(ids, &self.scorer.tree.nodes[*path], draw.dropout, batch);
    }

    fn evaluate(&self, model: &mut Model, progress: Progress) -> Result<Evaluation> {
        Ok(self.gold.evaluate(&self.scorer, |each| self.windows.logits(model, &self.dev, progress, each))?.0)
    }

    fn fingerprint(&self) -> u64 {
        let train = self.train.iter().flat_map(|(ids, path)| ids.iter().copied().chain([*path as u32]));
        Key::of(train.chain(self.dev.iter().flatten().copied()).chain(self.gold.label_characters())).bits()
    }
}
