//! Named entities: the task's settings, and how a run of it is prepared.

mod brackets;
mod data;
mod decoding;
mod head;
mod judge;
mod objective;
mod punctuation;
mod recasing;
mod tagger;
mod tagging;
mod teacher;

use anyhow::{Result, ensure};

use super::network::{CHANGED_LABELS, NetworkTraining, twice_an_epoch};
use super::teaching::{self, Teaching};
use super::{Derived, Inputs, ModelKind, Prepared, Profile, Task, Workspace};
use crate::data::entities::{Document, Renaming, sentences};
use crate::data::recorded::RecordedSplits;
use crate::data::splits::Split;
use crate::model::{Model, Stored};
use crate::settings::{Decoding, HeadChoice, Overrides, Resolver, STARTER, Size, USUAL_SEQUENCE, Unlabelled};
use crate::train::{Length, Objective, Optimization};
use objective::TokenClassification;

pub(super) use data::PlacedSentence;
pub use tagger::{Entity, Tagger};

pub struct EntityTagging {
    parent: String,
    training: NetworkTraining,
    head: HeadChoice,
    context: usize,
    decoding: Decoding,
    unlabelled: Unlabelled,
    token_dropout: f64,
    punctuation: f64,
    capitals: f64,
    renaming: Renaming,
    teaching: Option<Teaching>,
}

/// A default run is longer on little data, or it would end before it has learnt much. Types that are
/// added to a trained head take four times as long.
fn usual_epochs(size: Size, train: &[Document], adds_types: bool) -> f64 {
    const LEAST_WORDS_READ: u64 = 120_000;
    const MOST_EPOCHS: u64 = 40;
    let (words, times) = (train.iter().map(Document::words).sum::<u64>().max(1), if adds_types { 4 } else { 1 });
    let least = (times * LEAST_WORDS_READ).div_ceil(words).min(times * MOST_EPOCHS);
    least.max(if matches!(size, Size::Tiny | Size::Small) { 6 } else { 4 }) as f64
}

impl EntityTagging {
    pub fn resolve(given: &mut Resolver) -> Result<Self> {
        let (batch, lr, token_dropout) = match given.parent.size {
            Size::Tiny => (16, 2e-3, 0.1),
            Size::Small => (16, 4e-4, 0.15),
            Size::Base => (8, 5e-5, 0.1),
            Size::Large => (16, 2e-5, 0.1),
        };
        let (lr, head) = (lr * given.parent.rate_factor(), given.head().or(HeadChoice::Keep));
        // A quarter of the rate, so that a few corrections do not undo what the parent learnt.
        let lr = if given.parent.is_tagger && head == HeadChoice::Keep { lr / 4.0 } else { lr };
        let optimization = Optimization { warmup: 0.1, ..Optimization::new(batch, lr, None) };
        Ok(Self {
            parent: given.model().or(STARTER.into()),
            training: NetworkTraining::resolve(given, optimization, USUAL_SEQUENCE, 0),
            head,
            context: given.context().or(0),
            decoding: given.decoding().or(Decoding::Likely),
            unlabelled: given.unlabelled().or(Unlabelled::Keep),
            token_dropout: given.token_dropout().or(token_dropout),
            punctuation: given.punctuation().or(0.8),
            capitals: given.capitals().or(0.2),
            renaming: Renaming::parse(&given.rename().given().unwrap_or_default())?,
            teaching: Teaching::resolve(given)?,
        })
    }

    /// The documents to train on, the teacher's among them, and those of dev.
    fn documents(&self, inputs: Inputs, run: &dyn Workspace) -> Result<[Vec<Document>; 2]> {
        let taught = |teaching: &Teaching| teaching.examples::<Tagger>(self.training.placement, inputs, run);
        if let (Some(teaching), []) = (&self.teaching, inputs.data) {
            let mut data = teaching::as_dataset(taught(teaching)?, inputs)?;
            inputs.own_splits(&mut data, run)?;
            let both = [Split::Train, Split::Dev].map(|split| data::in_documents(data.take(split)));
            ensure!(sentences(&both[0]).any(|it| !it.spans.is_empty()), "the teacher finds no entity in the corpus");
            return Ok(both);
        }
        let mut data = self.read(inputs, Some(run))?;
        inputs.own_splits(&mut data, run)?;
        let [mut train, dev] = self.train_and_dev(inputs, &mut data);
        data.notes.into_iter().try_for_each(|note| run.note(note))?;
        if let Some(teaching) = &self.teaching {
            if !run.file(teaching::TAUGHT_FILE).exists() {
                teacher::check_types(&run.model(&teaching.teacher)?, &train)?;
            }
            let mut taught = data::in_documents(teaching::without_labelled(taught(teaching)?, run)?);
            teacher::keep_types_of(&train, &mut taught);
            train.append(&mut taught);
        }
        Ok([train, dev])
    }
}

impl Task for EntityTagging {
    fn profile(&self) -> Profile {
        self.training.profile(ModelKind::Encoder)
    }

    fn check_data(&self, inputs: Inputs) -> Result<bool> {
        Ok(!self.read(inputs, None)?[Split::Test].is_empty())
    }

    fn check_scorable(&self, path: &std::path::Path, reading: &super::DataSettings) -> Result<()> {
        data::read_as_named(path, reading.encoding, Some(Split::Test)).map(drop)
    }

    fn prepare(&self, inputs: Inputs, run: &dyn Workspace) -> Result<Prepared> {
        run.progress("reading the data", 0, 1)?;
        let ([mut train, dev], mut training) = (self.documents(inputs, run)?, self.training);
        let (config, tokenizer) = training.blueprint(run, || {
            let (parent, tokenizer) = run.model(&self.parent)?.blueprint()?;
            let (config, note) = head::configure(parent, &train, self);
            note.map_or(Ok(()), |note| run.note(note)).map(|()| (config, tokenizer))
        })?;
        ensure!(head::types_in(&train).is_subset(&head::types(tagging::tags(&config)?)), CHANGED_LABELS);
        head::add_inherited_entities(&mut train, &config.nomolab.inherited_types, self, run)?;
        if training.optimization.length.is_none() {
            let own_tags = tagging::tags(&run.model(&self.parent)?.config()?).map_or(usize::MAX, <[_]>::len);
            let adds_types = self.head == HeadChoice::Keep && tagging::tags(&config)?.len() > own_tags;
            let epochs = usual_epochs(config.size(), &train, adds_types);
            training.optimization.length = Some(Length::Epochs(epochs));
            run.decide(Overrides { epochs: Some(epochs), ..Overrides::default() })?;
        }
        let objective = TokenClassification::new(&train, &dev, (&config, &tokenizer), self)?;
        let start = |model: &mut Model| training.inherit(run, &self.parent, model, self.head == HeadChoice::Keep);
        training.learner(run, (config, objective), twice_an_epoch, start)
    }

    fn derive_splits(&self, inputs: Inputs, stored: &Stored) -> Result<Derived> {
        let (mut data, (config, tokenizer)) = (self.read(inputs, None)?, stored.blueprint()?);
        let (splits, [train, dev]) = (RecordedSplits::temporary(&data)?, self.train_and_dev(inputs, &mut data));
        let fingerprint = Some(TokenClassification::new(&train, &dev, (&config, &tokenizer), self)?.fingerprint());
        Ok(Derived { splits, is_named: data.is_named, fingerprint })
    }
}
