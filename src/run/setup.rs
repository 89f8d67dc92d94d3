//! From a run's config to a model and a task that are ready for the next step.

use anyhow::{Context, Result, ensure};

use super::checkpoints;
use super::inputs::{CorpusSplit, SentenceSplit};
use super::recorder::Reporter;
use super::{Run, RunConfig, Sessions};
use crate::data::corpus::Corpus;
use crate::model::{Config, Head, Model, Stored};
use crate::ops::Purpose;
use crate::settings::{Init, TaskKind};
use crate::task::masked::Pretraining;
use crate::task::{Task, ner};
use crate::text::{TokenCache, Tokenizer, train_tokenizer};
use crate::train::Position;

pub struct Setup<'a> {
    pub run: &'a Run,
    pub config: &'a RunConfig,
    pub sessions: &'a Sessions,
    pub reporter: &'a Reporter,
}

impl Setup<'_> {
    pub fn prepare(&self) -> Result<(Model, Box<dyn Task>, Position)> {
        let (config, task) = match self.config.task {
            TaskKind::Pretrain => self.pretraining()?,
            TaskKind::Ner => self.fine_tuning()?,
        };
        self.reporter.stage("loading the model")(0, 1)?;
        let mut model = Model::blank(config, self.config.placement(), Purpose::Training)?;
        let Some(checkpoint) = checkpoints::latest(self.run, |damage| self.reporter.note(damage))? else {
            self.first_weights(&mut model)?;
            return Ok((model, task, Position::default()));
        };
        ensure!(
            checkpoint.fingerprint == task.fingerprint(),
            "the data or the tokenizer has changed since step {}; put it back as it was, or start a new run with `--model {}`",
            checkpoint.position.step,
            self.run.name
        );
        model.load_state(&checkpoint.state).context("cannot use the latest checkpoint")?;
        Ok((model, task, checkpoint.position))
    }

    fn parent(&self) -> Result<Option<Stored>> {
        self.config.settings.model.as_deref().map(|name| self.sessions.model(Some(name))).transpose()
    }

    /// The config and tokenizer in the run's model folder; the first time, those that `make` gives.
    fn frame(&self, make: impl FnOnce() -> Result<(Config, Tokenizer)>) -> Result<(Config, Tokenizer)> {
        let (folder, settings) = (self.run.model(), &self.config.settings);
        if Stored::is_created(&folder) {
            let stored = Stored::Folder(folder);
            return Ok((stored.config()?, stored.tokenizer()?));
        }
        let (mut config, tokenizer) = make()?;
        config.check_fit(&tokenizer)?;
        (config.hidden_dropout_prob, config.attention_probs_dropout_prob) = (settings.dropout, settings.dropout);
        config.nomolab.window = Some(settings.seq_len);
        Stored::create(&folder, &config, &tokenizer)?;
        Ok((config, tokenizer))
    }

    fn pretraining(&self) -> Result<(Config, Box<dyn Task>)> {
        let settings = &self.config.settings;
        let CorpusSplit { train, dev, notes } =
            CorpusSplit::open(&self.config.data, settings.dev.as_deref(), settings.encoding)?;
        notes.into_iter().try_for_each(|note| self.reporter.note(note))?;
        let (config, tokenizer) = self.frame(|| match self.parent()? {
            Some(parent) => {
                let mut config = parent.config()?;
                (config.head, config.nomolab.marks) = (Head::MaskedLm, None);
                Ok((config, parent.tokenizer()?))
            }
            None => {
                let tokenizer = self.new_tokenizer(&train)?;
                Ok((Config::for_tokenizer(settings.size.context("no size is set")?, &tokenizer), tokenizer))
            }
        })?;

        let cache = |corpus: &Corpus, stage| {
            TokenCache::build(corpus, &tokenizer, &self.sessions.token_cache(), &self.reporter.stage(stage))
        };
        let dev = dev.map(|dev| cache(&dev, "tokenizing the dev text")).transpose()?;
        let train = cache(&train, "tokenizing the corpus")?;
        self.reporter.note(format!("the corpus has {} tokens", train.tokens()))?;
        let rate = settings.mask_rate.context("no mask rate is set")?;
        let task = Pretraining::new(&tokenizer, train, dev, settings.seq_len, rate)?;
        if task.held_out() > 0 {
            self.reporter
                .note(format!("there is no dev text, so {} sequences of the corpus are held out", task.held_out()))?;
        }
        Ok((config, Box::new(task)))
    }

    fn new_tokenizer(&self, corpus: &Corpus) -> Result<Tokenizer> {
        let settings = &self.config.settings;
        match (&settings.tokenizer, settings.recipe.zip(settings.vocab_size)) {
            (None, Some((recipe, size))) => {
                train_tokenizer(corpus, recipe, size, &self.reporter.stage("training the tokenizer"))
            }
            (name, _) => self.sessions.tokenizer(name.as_deref()),
        }
    }

    fn fine_tuning(&self) -> Result<(Config, Box<dyn Task>)> {
        self.reporter.stage("reading the data")(0, 1)?;
        let SentenceSplit { train, dev, notes } = SentenceSplit::read(self.config)?;
        notes.into_iter().try_for_each(|note| self.reporter.note(note))?;
        let (config, tokenizer) = self.frame(|| {
            let parent = self.parent()?.context("no model is set")?;
            let mut config = parent.config()?;
            ner::configure(&mut config, &train);
            Ok((config, parent.tokenizer()?))
        })?;
        let task = ner::FineTuning::new(train, dev, &config, &tokenizer)?;
        Ok((config, Box::new(task)))
    }

    fn first_weights(&self, model: &mut Model) -> Result<()> {
        let seed = self.config.settings.seed;
        let Some(parent) = self.parent()? else {
            model.initialize(seed)?;
            return if self.config.settings.init == Some(Init::Local) { model.start_local() } else { Ok(()) };
        };
        let weights = parent.weights()?;
        let keeps_head = parent.config()?.head == model.config.head && model.finds_head_in(&weights);
        if !keeps_head && model.config.head == Head::MaskedLm {
            self.reporter.note(format!("{parent} has no masked-LM head, so that starts from random weights"))?;
        }
        if keeps_head { model.load(&weights) } else { model.load_encoder(&weights, seed) }
            .with_context(|| format!("cannot load {parent}"))
    }
}
