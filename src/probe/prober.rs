//! Chooses the model that answers for a run, and keeps it fresh while the run trains.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::data::tensors::TensorFile;
use crate::model::{Placement, Stored, WEIGHTS_FILE};
use crate::run::{Request, Run, Sessions};
use crate::settings::STARTER;
use crate::task::pretrain::{Filler, Filling, Hidden, Rank};
use crate::task::{self, Answer, Predictor};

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

struct LoadedFiller {
    filler: Filler,
    source: String,
    version: Option<Version>,
}

/// Asks one subject's models, on the CPU: a GPU's memory is the worker's. It loads what it needs when first asked.
pub struct Prober {
    sessions: Sessions,
    subject: Subject,
    masked: Option<LoadedFiller>,
    fine_tuned: Option<(Version, Box<dyn Predictor>)>,
}

impl Prober {
    pub fn new(sessions: Sessions) -> Self {
        Self { sessions, subject: Subject::starter(), masked: None, fine_tuned: None }
    }

    /// Turns to `subject`, keeping what is loaded if it is the same one.
    pub fn about(&mut self, subject: &Subject) -> &mut Self {
        if self.subject != *subject {
            *self = Self { subject: subject.clone(), ..Self::new(self.sessions.clone()) };
        }
        self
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
            (Some(run), loaded) if !run.config()?.job.kind.is_fine_tuning() => {
                if run.is_live() {
                    // Without write access to the folder, the best model is used.
                    run.request(Request::Snapshot).ok();
                }
                newest(&run, loaded)?
            }
            (_, Some(loaded)) => loaded,
            (run, None) => {
                let name = run.map_or(self.subject.name().into(), |run| run.folder.display().to_string());
                let (name, is_parent) = self.sessions.masked_model(Some(&name))?;
                let source = if is_parent { format!("the parent model, {name}") } else { format!("the {name} model") };
                let filler = Filler::load(&self.sessions.model(Some(&name))?, Placement::CPU)?;
                LoadedFiller { filler, source, version: None }
            }
        };
        let LoadedFiller { filler, source, .. } = self.masked.insert(loaded);
        let filling = filler.fill(prompt, top)?;
        let ranks = hidden.map_or(Ok(Vec::new()), |hidden| filler.rank(prompt, hidden))?;
        Ok(Filled { ranks, source: source.clone(), filling })
    }

    /// Asks a fine-tuning run's best model.
    pub fn answer(&mut self, text: &str, top: usize) -> Result<Answer> {
        let run = self.run().with_context(|| format!("`{}` is not a run", self.subject.name()))?;
        let version = Version::of(run.model().join(WEIGHTS_FILE)).with_context(|| no_weights(&run))?;
        let predictor = match self.fine_tuned.take() {
            Some((loaded, predictor)) if loaded == version => predictor,
            _ => task::load(&Stored::Folder(run.model()), Placement::CPU)?,
        };
        self.fine_tuned.insert((version, predictor)).1.answer(text, top)
    }
}

fn no_weights(run: &Run) -> String {
    format!("{} has no weights to ask yet", run.name)
}

/// The run's latest weights: those of its snapshot or of its best model.
fn newest(run: &Run, loaded: Option<LoadedFiller>) -> Result<LoadedFiller> {
    let versions = [run.snapshot(), run.model().join(WEIGHTS_FILE)].into_iter().filter_map(Version::of);
    let newest = versions.max().with_context(|| no_weights(run))?;
    let mut filler = match loaded {
        Some(loaded) if loaded.version.as_ref() == Some(&newest) => return Ok(loaded),
        Some(loaded) => loaded.filler,
        None => Filler::blank(&Stored::Folder(run.model()), Placement::CPU)?,
    };
    let weights = TensorFile::open(&newest.path)?;
    filler.reload(&weights)?;
    let source = match weights.metadata().and_then(|metadata| metadata.get("step")) {
        Some(step) => format!("{} at step {step}", run.name),
        None => format!("the best model of {}", run.name),
    };
    Ok(LoadedFiller { filler, source, version: Some(newest) })
}
