//! Chooses the model that answers for a run, and keeps it fresh while the run trains.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::truth::{Hidden, Rank, rank};
use super::{Candidate, Classification, Entity, Filling};
use crate::data::tensors::TensorFile;
use crate::model::{Head, Model, Placement, Stored, WEIGHTS_FILE};
use crate::ops::Purpose;
use crate::run::{Candidates, Request, Run, STARTER, Sessions};
use crate::settings::{DeviceChoice, Precision, TaskKind};
use crate::task::topics::Classifier;
use crate::text::{Accents, Tokenizer};

/// The GPU's memory is the worker's, and one prompt is quick enough without it.
pub(super) const PLACEMENT: Placement = Placement { device: DeviceChoice::Cpu, precision: Precision::Auto };

/// Whose model or tokenizer is asked.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Run(Run),
    /// As `--model` takes it.
    Named(String),
}

impl Subject {
    pub fn starter() -> Self {
        Self::Named(STARTER.into())
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Run(run) => &run.name,
            Self::Named(name) => name,
        }
    }
}

/// What a masked LM makes of a prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct Filled {
    /// For people, the model that answered.
    pub source: String,
    pub filling: Filling,
    /// Of the hidden word's pieces.
    pub ranks: Vec<Rank>,
}

/// What a fine-tuned model makes of a text.
#[derive(Clone, Debug, PartialEq)]
pub enum Labels {
    Entities(Vec<Entity>),
    Topics(Classification),
}

/// A weights file as it was at one time.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    modified: SystemTime,
    path: PathBuf,
}

impl Version {
    fn of(path: PathBuf) -> Option<Self> {
        Some(Self { modified: path.metadata().ok()?.modified().ok()?, path })
    }
}

struct Loaded {
    model: Model,
    tokenizer: Tokenizer,
    accents: Accents,
    source: String,
    version: Option<Version>,
}

impl Loaded {
    fn new(stored: &Stored, (model, tokenizer): (Model, Tokenizer), source: String) -> Result<Self> {
        let accents =
            if model.config.head == Head::MaskedLm { stored.accents(&tokenizer)? } else { Accents::default() };
        Ok(Self { model, tokenizer, accents, source, version: None })
    }
}

/// Asks one subject's models. It loads what it needs when first asked.
pub struct Prober {
    sessions: Sessions,
    subject: Subject,
    masked: Option<Loaded>,
    tagger: Option<Loaded>,
    classifier: Option<(Version, Classifier)>,
}

impl Prober {
    pub fn new(sessions: Sessions) -> Self {
        Self { sessions, subject: Subject::starter(), masked: None, tagger: None, classifier: None }
    }

    /// Turns to `subject`, keeping what is loaded if it is the same one.
    pub fn about(&mut self, subject: &Subject) -> &mut Self {
        if self.subject != *subject {
            *self = Self { subject: subject.clone(), ..Self::new(self.sessions.clone()) };
        }
        self
    }

    /// The model that predicts masked words for `name`: itself, or the one that it was fine-tuned from.
    /// Returns that model's name, and whether it is such a parent.
    pub fn masked_model(sessions: &Sessions, name: Option<&str>) -> Result<(String, bool)> {
        let mut lineage = vec![name.unwrap_or(STARTER).to_owned()];
        while let Some(run) = sessions.run_of_model(lineage.last().map(String::as_str)) {
            let config = run.config()?;
            match config.settings.model.filter(|parent| config.task != TaskKind::Pretrain && !lineage.contains(parent))
            {
                Some(parent) => lineage.push(parent),
                None => break,
            }
        }
        Ok((lineage[lineage.len() - 1].clone(), lineage.len() > 1))
    }

    fn run(&self) -> Option<Run> {
        match &self.subject {
            Subject::Run(run) => Some(run.clone()),
            Subject::Named(name) => self.sessions.run_of_model(Some(name)),
        }
    }

    /// For a run that is pretraining, each call also asks for fresher weights, which a later call will use.
    pub fn fill(&mut self, prompt: &str, hidden: Option<&Hidden>, top: usize) -> Result<Filled> {
        let loaded = match (self.run(), self.masked.take()) {
            (Some(run), loaded) if run.config()?.task == TaskKind::Pretrain => {
                if run.is_live() {
                    // Someone who may only read the folder makes do with the best model.
                    run.request(Request::Snapshot).ok();
                }
                newest(&run, loaded)?
            }
            (_, Some(loaded)) => loaded,
            (run, None) => {
                let name = run.map_or(self.subject.name().into(), |run| run.folder.display().to_string());
                let (name, is_parent) = Self::masked_model(&self.sessions, Some(&name))?;
                let stored = self.sessions.model(Some(&name))?;
                let source = if is_parent { format!("the parent model, {name}") } else { format!("the {name} model") };
                Loaded::new(&stored, stored.load(PLACEMENT)?, source)?
            }
        };
        let Loaded { model, tokenizer, accents, source, .. } = self.masked.insert(loaded);
        let filling = super::fill(model, (tokenizer, accents), prompt, top)?;
        Ok(Filled {
            ranks: hidden.map_or(Ok(Vec::new()), |hidden| rank(model, tokenizer, prompt, hidden))?,
            source: source.clone(),
            filling,
        })
    }

    /// Tags or classifies a text with a fine-tuning run's best model.
    pub fn label(&mut self, text: &str, top: usize) -> Result<Labels> {
        let run = self.run().with_context(|| format!("`{}` is not a run", self.subject.name()))?;
        if run.config()?.task == TaskKind::Topics {
            let version = Version::of(run.model().join(WEIGHTS_FILE)).with_context(|| no_weights(&run))?;
            let classifier = match self.classifier.take() {
                Some((loaded, classifier)) if loaded == version => classifier,
                _ => Classifier::load(&Stored::Folder(run.model()), PLACEMENT)?,
            };
            let (_, classifier) = self.classifier.insert((version, classifier));
            return Ok(Labels::Topics(super::classify(classifier, &[text], top)?.remove(0)));
        }
        let loaded = newest(&run, self.tagger.take())?;
        let Loaded { model, tokenizer, .. } = self.tagger.insert(loaded);
        Ok(Labels::Entities(super::tag(model, tokenizer, &[text])?.concat()))
    }
}

fn no_weights(run: &Run) -> String {
    format!("{} has no weights to ask yet", run.name)
}

/// The run's latest weights: those of its snapshot or of its best model.
fn newest(run: &Run, loaded: Option<Loaded>) -> Result<Loaded> {
    let versions = [run.snapshot(), run.model().join(WEIGHTS_FILE)].into_iter().filter_map(Version::of);
    let newest = versions.max().with_context(|| no_weights(run))?;
    let mut loaded = match loaded {
        Some(loaded) if loaded.version.as_ref() == Some(&newest) => return Ok(loaded),
        Some(loaded) => loaded,
        None => {
            let stored = Stored::Folder(run.model());
            let blank = stored.with_tokenizer(|| Model::blank(stored.config()?, PLACEMENT, Purpose::Inference))?;
            Loaded::new(&stored, blank, String::new())?
        }
    };
    let weights = TensorFile::open(&newest.path)?;
    loaded.model.load(&weights)?;
    let source = match weights.metadata().and_then(|metadata| metadata.get("step")) {
        Some(step) => format!("{} at step {step}", run.name),
        None => format!("the best model of {}", run.name),
    };
    Ok(Loaded { source, version: Some(newest), ..loaded })
}

/// What a run records of a pinned prompt at each evaluation.
pub fn answer_pinned(model: &mut Model, tokenizer: &Tokenizer, accents: &Accents, prompt: &str) -> Result<Candidates> {
    let shown = |it: &Candidate| (it.text.clone(), it.score);
    let masks = super::fill(model, (tokenizer, accents), prompt, 5)?.masks;
    Ok(masks.iter().take(4).map(|mask| mask.candidates.iter().map(shown).collect()).collect())
}
