//! From a run's config to a model and a task that are ready for the next step.

use anyhow::{Context, Result, ensure};

use super::checkpoints;
use super::lexicon::{Lexicon, vocabulary};
use super::recorder::Reporter;
use super::topic_inputs::TopicSplit;
use super::{CorpusSplit, Run, RunConfig, SentenceSplit, Sessions};
use crate::data::corpus::Corpus;
use crate::model::{Config, Head, Model, Stored};
use crate::ops::Purpose;
use crate::settings::{Init, TaskKind};
use crate::task::masked::Pretraining;
use crate::task::{Task, ner, topics};
use crate::text::{ACCENTS_FILE, Accents, TokenCache, Tokenizer, train_tokenizer};
use crate::train::Position;

pub struct Setup<'a> {
    pub run: &'a Run,
    pub config: &'a RunConfig,
    pub sessions: &'a Sessions,
    pub reporter: &'a Reporter,
}

impl Setup<'_> {
    pub fn prepare(&self) -> Result<(Model, Box<dyn Task>, Position)> {
        // Word vectors are read once at most: they shape the vocabulary, and then give the first weights.
        let mut lexicon = None;
        let (config, task) = match self.config.task {
            TaskKind::Pretrain => self.pretraining()?,
            TaskKind::Ner => self.entities()?,
            TaskKind::Topics => self.topics(&mut lexicon)?,
        };
        self.reporter.stage("loading the model")(0, 1)?;
        let mut model = Model::blank(config, self.config.placement(), Purpose::Training)?;
        let Some(checkpoint) = checkpoints::to_resume(self.run, task.fingerprint(), |it| self.reporter.note(it))?
        else {
            self.first_weights(&mut model, lexicon)?;
            return Ok((model, task, Position::default()));
        };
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
            Some(parent) => Ok((parent.config()?.with_head(Head::MaskedLm), parent.tokenizer()?)),
            None => {
                let tokenizer = self.new_tokenizer(&train)?;
                Ok((Config::for_tokenizer(settings.size.context("no size is set")?, &tokenizer), tokenizer))
            }
        })?;

        if !self.run.model().join(ACCENTS_FILE).exists() {
            self.reporter.stage("counting accents")(0, 1)?;
            Accents::count(&train, &self.run.model())?;
        }
        let cache = |corpus: &Corpus, stage| {
            TokenCache::build(corpus, &tokenizer, &self.sessions.token_cache(), &self.reporter.stage(stage))
        };
        let dev = dev.map(|dev| cache(&dev, "tokenizing the dev text")).transpose()?;
        let mut corpora = Vec::new();
        for (corpus, weight) in self.weighed(train)? {
            corpora.push((cache(&corpus, "tokenizing the corpus")?, weight));
        }
        let tokens: Vec<_> = corpora.iter().map(|(cache, _)| cache.tokens().to_string()).collect();
        self.reporter.note(format!("the corpus has {} tokens", tokens.join(" + ")))?;
        let task = Pretraining::new(&tokenizer, corpora, dev, settings)?;
        if task.held_out() > 0 {
            self.reporter
                .note(format!("there is no dev text, so {} sequences of the corpus are held out", task.held_out()))?;
        }
        Ok((config, Box::new(task)))
    }

    /// With weights, the part of `whole` that lies under each path that the user named.
    fn weighed(&self, whole: Corpus) -> Result<Vec<(Corpus, f64)>> {
        let Some(weights) = &self.config.settings.weights else { return Ok(vec![(whole, 1.0)]) };
        let part = |(path, &weight): (&std::path::PathBuf, _)| {
            let files: Vec<_> =
                whole.files().iter().map(|file| file.path.clone()).filter(|file| file.starts_with(path)).collect();
            ensure!(!files.is_empty(), "all of {} is held out, so it can have no weight", path.display());
            Ok((Corpus::open(&files, whole.encoding())?, weight))
        };
        self.config.data.iter().zip(&weights.0).map(part).collect()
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

    fn inherited(&self) -> Result<(Config, Tokenizer)> {
        let parent = self.parent()?.context("no model is set")?;
        Ok((parent.config()?, parent.tokenizer()?))
    }

    fn lexicon(&self) -> Result<Option<Lexicon>> {
        let Some(path) = &self.config.settings.vectors else { return Ok(None) };
        self.reporter.stage("reading the word vectors")(0, 1)?;
        Lexicon::read(path, &self.config.settings).map(Some)
    }

    /// The frame of a run that puts a new head on `body`.
    fn headed(
        &self,
        notes: Vec<String>,
        body: impl FnOnce() -> Result<(Config, Tokenizer)>,
        head: impl Fn(Config) -> Config,
    ) -> Result<(Config, Tokenizer)> {
        notes.into_iter().try_for_each(|note| self.reporter.note(note))?;
        let (config, tokenizer) = self.frame(|| body().map(|(config, tokenizer)| (head(config), tokenizer)))?;
        let has_same_labels = head(config.clone()).head.has_outputs_of(&config.head);
        ensure!(
            has_same_labels,
            "the data has changed: its labels are not those that the run began with; start a new run"
        );
        Ok((config, tokenizer))
    }

    fn entities(&self) -> Result<(Config, Box<dyn Task>)> {
        self.reporter.stage("reading the data")(0, 1)?;
        let SentenceSplit { train, dev, notes } = SentenceSplit::read(self.config)?;
        let (config, tokenizer) =
            self.headed(notes, || self.inherited(), |parent| ner::configure(parent, &train, &self.config.settings))?;
        let task = ner::FineTuning::new(&train, &dev, (&config, &tokenizer), &self.config.settings)?;
        Ok((config, Box::new(task)))
    }

    fn topics(&self, lexicon: &mut Option<Lexicon>) -> Result<(Config, Box<dyn Task>)> {
        self.reporter.stage("reading the data")(0, 1)?;
        let TopicSplit { train, dev, topics, notes } = TopicSplit::read(self.config)?;
        let settings = &self.config.settings;
        let body = || {
            if !settings.method().is_recurrent() {
                return self.inherited();
            }
            *lexicon = self.lexicon()?;
            let (tokenizer, notes) = vocabulary(&train, &topics, settings.seq_len, lexicon.as_ref())?;
            notes.into_iter().try_for_each(|note| self.reporter.note(note))?;
            Ok((Config::recurrent(settings, &tokenizer, lexicon.as_ref().map(Lexicon::width))?, tokenizer))
        };
        let (config, tokenizer) = self.headed(notes, body, |parent| parent.with_head(Head::Topics(topics.clone())))?;
        let task = topics::FineTuning::new(&train, &dev, &config, &tokenizer)?;
        Ok((config, Box::new(task)))
    }

    fn first_weights(&self, model: &mut Model, lexicon: Option<Lexicon>) -> Result<()> {
        let seed = self.config.settings.seed;
        let Some(parent) = self.parent()? else {
            model.initialize(seed)?;
            if let Some(lexicon) = if lexicon.is_some() { lexicon } else { self.lexicon()? } {
                return lexicon.start(model, &Stored::Folder(self.run.model()).tokenizer()?);
            }
            return if self.config.settings.init == Some(Init::Local) { model.start_local() } else { Ok(()) };
        };
        let weights = parent.weights()?;
        let keeps_head = parent.config()?.head.has_outputs_of(&model.config.head) && model.finds_head_in(&weights);
        if !keeps_head && model.config.head == Head::MaskedLm {
            self.reporter.note(format!("{parent} has no masked-LM head, so that starts from random weights"))?;
        }
        if keeps_head { model.load(&weights) } else { model.load_encoder(&weights, seed) }
            .with_context(|| format!("cannot load {parent}"))
    }
}
