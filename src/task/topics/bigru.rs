//! The three BiGRU methods, which differ in how they pool a document's states.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::TrainingSet;
use super::fine_tuning::{NetworkBody, WindowedNetwork};
use super::lexicon::{Lexicon, vocabulary};
use crate::data::vectors::Vectors;
use crate::model::{Architecture, Bigru, BigruConfig, Blueprint, Config, Head, Model, Pooling, Stored};
use crate::settings::{Encoding, Resolver, within};
use crate::task::network::NetworkTraining;
use crate::task::{ModelKind, Workspace};
use crate::train::{Length, Optimization};

const UNUSABLE: &str = "cannot use --vectors (for which --vectors-encoding takes the place of --encoding)";

pub struct StackedBigru {
    layers: usize,
    units: usize,
    pooling: Pooling,
    word_dropout: f64,
    /// Vectors come from another source than the data, so they have an encoding of their own.
    vectors: Option<(PathBuf, Encoding)>,
}

impl StackedBigru {
    pub fn resolve(pooling: Pooling, given: &mut Resolver) -> Result<WindowedNetwork<Self>> {
        let (file, encoding) = (given.vectors().given(), given.vectors_encoding().given());
        ensure!(file.is_some() || encoding.is_none(), "--vectors-encoding has no effect here: it is for --vectors");
        let layers = given.layers().or(1);
        within("layers", layers, 1..=8)?;
        let body = Self {
            layers,
            units: given.units().or(200),
            pooling,
            word_dropout: given.word_dropout().or(0.01),
            vectors: file.map(|file| (file, encoding.unwrap_or(Encoding::Utf8))),
        };
        let optimization =
            Optimization { dropout: 0.3, optimizer: None, ..Optimization::new(16, 5e-3, Some(Length::Epochs(12.0))) };
        Ok(WindowedNetwork::resolve(body, optimization, given))
    }

    fn lexicon(&self, run: &dyn Workspace) -> Result<Option<Lexicon>> {
        let Some((file, encoding)) = &self.vectors else { return Ok(None) };
        run.progress("reading the word vectors", 0, 1)?;
        Ok(Some(Lexicon::new(Vectors::read(file, *encoding).context(UNUSABLE)?)))
    }
}

impl NetworkBody for StackedBigru {
    const KIND: ModelKind = ModelKind::Recurrent;
    /// The vectors shape the vocabulary and then give the first weights, and are read only once.
    type Kept = Option<Lexicon>;

    fn check(&self) -> Result<()> {
        let Some((file, encoding)) = &self.vectors else { return Ok(()) };
        Vectors::check_start(file, *encoding).map(drop).context(UNUSABLE)
    }

    fn blueprint(
        &self,
        set: &TrainingSet,
        seq_len: usize,
        kept: &mut Self::Kept,
        run: &dyn Workspace,
    ) -> Result<Blueprint> {
        *kept = self.lexicon(run)?;
        let (tokenizer, notes) = vocabulary(&set.train, &set.topics, seq_len, kept.as_ref())?;
        notes.into_iter().try_for_each(|note| run.note(note))?;
        let Self { layers, units, pooling, word_dropout, .. } = *self;
        // Vectors of its own are as wide as its state.
        let (vector_width, unk_token_id) = (kept.as_ref().map_or(units, Lexicon::width), tokenizer.unknown());
        let bigru = Bigru { vector_width, pooling, word_dropout, unk_token_id };
        let config = BigruConfig {
            vocab_size: tokenizer.vocab_size(),
            hidden_size: units,
            num_hidden_layers: layers,
            hidden_dropout_prob: 0.0,
            bigru,
        };
        Ok((Config::new(Architecture::Bigru(config), Head::Topics(set.topics.clone())), tokenizer))
    }

    fn start(
        &self,
        model: &mut Model,
        training: &NetworkTraining,
        kept: Self::Kept,
        run: &dyn Workspace,
    ) -> Result<()> {
        model.initialize(training.optimization.seed)?;
        let Some(lexicon) = (if kept.is_some() { kept } else { self.lexicon(run)? }) else { return Ok(()) };
        lexicon.start(model, &Stored::Folder(run.model_folder()).tokenizer()?)
    }
}
