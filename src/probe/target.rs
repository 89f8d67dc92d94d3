//! Chooses the model that answers for a run, and keeps it fresh while the run trains.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Result, bail};

use super::{Filling, Inspection};
use crate::data::tensors::TensorFile;
use crate::model::{Model, Placement, Stored, WEIGHTS_FILE};
use crate::ops::Purpose;
use crate::run::{Request, Run, STARTER, Sessions};
use crate::settings::{DeviceChoice, Precision, TaskKind};
use crate::text::Tokenizer;

/// The GPU's memory is the worker's, and one prompt is quick enough without it.
const PLACEMENT: Placement = Placement { device: DeviceChoice::Cpu, precision: Precision::Auto };

/// A result, and for people the model that gave it.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer<T> {
    pub source: String,
    pub result: T,
}

/// A weights file as it was at one time.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    modified: SystemTime,
    path: PathBuf,
}

struct Loaded {
    model: Model,
    tokenizer: Tokenizer,
    source: String,
    version: Option<Version>,
}

/// Answers questions about a run, or with no run about the starter model. It loads what it needs when first asked.
pub struct Prober {
    sessions: Sessions,
    run: Option<Run>,
    tokenizer: Option<Tokenizer>,
    loaded: Option<Loaded>,
}

impl Prober {
    pub fn new(sessions: Sessions, run: Option<Run>) -> Self {
        Self { sessions, run, tokenizer: None, loaded: None }
    }

    /// Turns to `run`, keeping what is loaded if it is the same one.
    pub fn about(&mut self, run: Option<Run>) -> &mut Self {
        if self.run != run {
            *self = Self::new(self.sessions.clone(), run);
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

    fn tokenizer(&mut self) -> Result<&Tokenizer> {
        let tokenizer = match (self.tokenizer.take(), &self.run) {
            (Some(tokenizer), _) => tokenizer,
            (None, None) => Stored::Starter.tokenizer()?,
            (None, Some(run)) if Stored::is_created(&run.model()) => Stored::Folder(run.model()).tokenizer()?,
            (None, Some(_)) => bail!("the run has no tokenizer yet"),
        };
        Ok(self.tokenizer.insert(tokenizer))
    }

    pub fn inspect(&mut self, text: &str) -> Result<Answer<Inspection>> {
        let source = self.run.as_ref().map_or(STARTER, |run| &run.name).to_owned();
        Ok(Answer { result: super::inspect(self.tokenizer()?, text)?, source })
    }

    /// For a run that is pretraining, each call also asks for fresher weights, which a later call will use.
    pub fn fill(&mut self, prompt: &str, top: usize) -> Result<Answer<Filling>> {
        let loaded = match (self.run.clone(), self.loaded.take()) {
            (Some(run), loaded) if run.config()?.task == TaskKind::Pretrain => self.recent(&run, loaded)?,
            (_, Some(loaded)) => loaded,
            (run, None) => {
                let folder = run.map(|run| run.folder.display().to_string());
                let (name, is_parent) = Self::masked_model(&self.sessions, folder.as_deref())?;
                let (model, tokenizer) = self.sessions.model(Some(&name))?.load(PLACEMENT)?;
                let source = if is_parent { format!("the parent model, {name}") } else { format!("the {name} model") };
                Loaded { model, tokenizer, source, version: None }
            }
        };
        let Loaded { model, tokenizer, source, .. } = self.loaded.insert(loaded);
        Ok(Answer { result: super::fill(model, tokenizer, prompt, top)?, source: source.clone() })
    }

    fn recent(&mut self, run: &Run, loaded: Option<Loaded>) -> Result<Loaded> {
        if run.is_live() {
            // Someone who may only read the folder makes do with the best model.
            run.request(Request::Snapshot).ok();
        }
        let version = |path: PathBuf| Some(Version { modified: path.metadata().ok()?.modified().ok()?, path });
        let Some(newest) = [run.snapshot(), run.model().join(WEIGHTS_FILE)].into_iter().filter_map(version).max()
        else {
            bail!("the run has no weights yet");
        };
        let mut model = match loaded {
            Some(loaded) if loaded.version.as_ref() == Some(&newest) => return Ok(loaded),
            Some(loaded) => loaded.model,
            None => Model::blank(Stored::Folder(run.model()).config()?, PLACEMENT, Purpose::Inference)?,
        };
        let weights = TensorFile::open(&newest.path)?;
        model.load(&weights)?;
        let source = match weights.metadata().and_then(|metadata| metadata.get("step")) {
            Some(step) => format!("this run at step {step}"),
            None => "this run's best model".to_owned(),
        };
        Ok(Loaded { model, tokenizer: self.tokenizer()?.clone(), source, version: Some(newest) })
    }
}
