//! From a run's config to a model and a task that are ready for the next step.

use anyhow::{Context, Result, ensure};

use super::checkpoints;
use super::lexicon::{Lexicon, vocabulary};
use super::recorder::Reporter;
use super::{Run, RunConfig, Sessions};
use crate::data::corpus::Corpus;
use crate::data::dataset::{Dataset, Instance};
use crate::data::entities::Document;
use crate::data::recorded::RecordedSplits;
use crate::data::splits::Split;
use crate::data::topics::Example;
use crate::model::{Config, Head, Model, Stored, Topics};
use crate::ops::Purpose;
use crate::settings::{HeadChoice, Init, TaskKind};
use crate::task::pretrain::{CorpusSplit, Pretraining};
use crate::task::{Task, ner, overlap_note, topics};
use crate::text::{ACCENTS_FILE, Accents, TokenCache, Tokenizer, train_tokenizer};
use crate::train::Position;
use std::cell::Cell;

const CHANGED_LABELS: &str = "the data has changed: its labels are not those that the run began with; start a new run";

pub struct Setup<'a> {
    pub run: &'a Run,
    pub config: &'a RunConfig,
    pub sessions: &'a Sessions,
    pub reporter: &'a Reporter,
    /// How many dev examples have a copy in train, once the data has been read.
    pub also_in_train: Cell<u64>,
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
        let Some(checkpoint) = checkpoints::to_resume(self.reporter, task.fingerprint())? else {
            self.first_weights(&mut model, lexicon)?;
            return Ok((model, task, Position::default()));
        };
        model.load_state(&checkpoint.state).context("cannot use the latest checkpoint")?;
        Ok((model, task, checkpoint.position))
    }

    /// Makes the record of the run's splits, or puts `data` back into those of the record.
    fn own_splits<E: Instance>(&self, data: &mut Dataset<E>) -> Result<()> {
        let recorded = match self.run.splits_on_record() {
            Some(recorded) => recorded.restore(data).map(|()| recorded)?,
            None if self.config.inputs().is_format_1 => RecordedSplits::temporary(data)?,
            None => {
                let is_new = checkpoints::fingerprint(self.run).is_none();
                ensure!(
                    is_new,
                    "{} is gone, and with it the record of what the run held out",
                    self.run.splits().display()
                );
                RecordedSplits::write(&self.run.splits(), data, &self.inherited_ids())?
            }
        };
        data.take(Split::Test);
        self.also_in_train.set(recorded.also_in_train(Split::Dev)?);
        if self.also_in_train.get() > 0 {
            data.notes.push(format!("dev: {}", overlap_note::<E>(self.also_in_train.get(), data[Split::Dev].len())));
        }
        self.pass_on(&mut data.notes)
    }

    fn pass_on(&self, notes: &mut Vec<String>) -> Result<()> {
        notes.drain(..).try_for_each(|note| self.reporter.note(note))
    }

    /// What the parent was trained on, as far as that is known.
    fn inherited_ids(&self) -> Vec<u64> {
        let parent = self.sessions.run_of_model(self.config.settings.model.as_deref());
        let parent = parent.filter(|parent| parent.config().is_ok_and(|own| own.task == self.config.task));
        let mut ids =
            Vec::from_iter(parent.and_then(|it| it.recorded_splits().ok()?.trained_on().ok()).into_iter().flatten());
        ids.sort_unstable();
        ids
    }

    pub fn topics_data(&self) -> Result<(Vec<Example>, Vec<Example>, Topics)> {
        self.reporter.stage("reading the data")(0, 1)?;
        let (mut data, labels) = topics::data::read_for_run(self.config.inputs())?;
        self.own_splits(&mut data)?;
        let topics = topics::data::topics(labels, &data[Split::Train], &self.config.settings)?;
        Ok((data.take(Split::Train), data.take(Split::Dev), topics))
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
        let (mut corpus, reading) = (
            CorpusSplit::open(&self.config.data, settings.dev.as_deref(), settings.encoding)?,
            self.reporter.stage("reading the data"),
        );
        self.pass_on(&mut corpus.notes)?;
        match self.run.splits_on_record() {
            // The checkpoint's fingerprint shows any change, without another pass over the corpus.
            Some(recorded) if checkpoints::fingerprint(self.run).is_some() => {
                self.also_in_train.set(recorded.also_in_train(Split::Dev)?)
            }
            _ => self.own_splits(&mut corpus.documents(&|| reading(0, 1))?)?,
        }
        let CorpusSplit { train, dev, .. } = corpus;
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

    fn entities(&self) -> Result<(Config, Box<dyn Task>)> {
        self.reporter.stage("reading the data")(0, 1)?;
        let (inputs, settings) = (self.config.inputs(), &self.config.settings);
        let mut data = ner::data::read_for_run(inputs)?;
        self.own_splits(&mut data)?;
        let [train, dev] = ner::data::train_and_dev(inputs, &mut data);
        let (config, tokenizer) = self.frame(|| {
            let (parent, tokenizer) = self.inherited()?;
            let (config, note) = ner::head::configure(parent, &train, settings);
            data.notes.extend(note);
            Ok((config, tokenizer))
        })?;
        self.pass_on(&mut data.notes)?;
        let known = ner::head::types(ner::tagging::tags(&config)?);
        let mut spans = crate::data::entities::sentences(&train).flat_map(|sentence| &sentence.spans);
        ensure!(spans.all(|span| known.contains(&*span.label)), CHANGED_LABELS);
        if settings.steps.is_none() && settings.epochs.is_none() {
            let mut own = self.config.clone();
            own.settings.epochs = Some(if config.hidden_size < 512 { 6.0 } else { 4.0 });
            own.settings.lengthen_for(train.iter().map(Document::words).sum());
            self.run.write_config(&own)?;
        }
        let task = ner::FineTuning::new(&train, &dev, (&config, &tokenizer), settings)?;
        Ok((config, Box::new(task)))
    }

    fn topics(&self, lexicon: &mut Option<Lexicon>) -> Result<(Config, Box<dyn Task>)> {
        let (train, dev, topics) = self.topics_data()?;
        let settings = &self.config.settings;
        let mut body = || {
            if !settings.method().is_recurrent() {
                return self.inherited();
            }
            *lexicon = self.lexicon()?;
            let (tokenizer, notes) = vocabulary(&train, &topics, settings.seq_len, lexicon.as_ref())?;
            notes.into_iter().try_for_each(|note| self.reporter.note(note))?;
            Ok((Config::recurrent(settings, &tokenizer, lexicon.as_ref().map(Lexicon::width))?, tokenizer))
        };
        let head = Head::Topics(topics.clone());
        let (config, tokenizer) =
            self.frame(|| body().map(|(body, tokenizer)| (body.with_head(head.clone()), tokenizer)))?;
        ensure!(matches!(&config.head, Head::Topics(own) if own.labels == topics.labels), CHANGED_LABELS);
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
        let wants_head = self.config.settings.head != Some(HeadChoice::New) && model.finds_head_in(&weights);
        let rows = parent.config()?.rows_for(&model.config.head).filter(|_| wants_head);
        if rows.is_none() && model.config.head == Head::MaskedLm {
            self.reporter.note(format!("{parent} has no masked-LM head, so that starts from random weights"))?;
        }
        match rows {
            Some(rows) => model.load_rows(&weights, &rows, seed),
            None => model.load_encoder(&weights, seed),
        }
        .with_context(|| format!("cannot load {parent}"))
    }
}
