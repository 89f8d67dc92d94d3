//! The library's interface. The command line and the workbench train, score, report and ask models through it.

mod demo;
mod labels;
mod records;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;

use crate::data::output::{self, Existing};
use crate::data::splits::Split;
use crate::data::store;
use crate::metrics::Evaluation;
use crate::model::{Placement, Stored};
use crate::report::contrast::Contrast;
use crate::report::export;
use crate::run::{Run, RunConfig, Sessions, Worker, read_settings};
use crate::settings::{DeviceChoice, Encoding, Overrides, Parent, Paths, Precision, TaskKind};
use crate::sweep::{Subjects, Sweep, SweepRequest, Sweeper};
use crate::task::ner::Tagger;
use crate::task::pretrain::Filler;
use crate::task::topics::Classifier;
use crate::task::{self, Job, Scoring};
use crate::text::Progress;

pub(crate) use crate::report::export::ExportOptions;
pub(crate) use crate::task::pretrain::Hidden;
pub(crate) use crate::task::suspects::{Case, Suspect, Suspects};
pub(crate) use crate::task::{Answer, Fault, Marked, Mistake, ModelKind, Review};
pub(crate) use labels::ReviewRequest;

/// A folder of runs. Wherever a model is named it may be a run, a folder or a Hub id, and none is the starter.
#[derive(Clone)]
pub struct Lab {
    pub(crate) sessions: Sessions,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunRequest {
    pub task: TaskKind,
    pub data: Vec<PathBuf>,
    /// Without one, the task and a number.
    pub name: Option<String>,
    /// A TOML file or a preset, which lies under `settings`.
    pub config: Option<PathBuf>,
    /// Each must have an effect.
    pub settings: Overrides,
    /// Whether a run of this name that the request describes is taken up, not refused.
    pub resume: bool,
}

pub struct EvalRequest<'a> {
    pub model: Option<&'a str>,
    pub data: &'a Path,
    /// Without one: dev, else test, else all of the data.
    pub split: Option<Split>,
    pub encoding: Encoding,
    pub placement: Placement,
    /// A new file for the model's answers.
    pub predictions: Option<&'a Path>,
    /// Files of decisions to apply to the data.
    pub corrections: &'a [PathBuf],
}

impl RunRequest {
    fn file_settings(&self) -> Result<Overrides> {
        self.config.as_deref().map_or(Ok(Overrides::default()), |path| read_settings(self.task, path))
    }
}

impl Lab {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { sessions: Sessions { folder: folder.into() } }
    }

    /// The field names of the settings that a task can read.
    pub(crate) fn settings_of(task: TaskKind) -> Vec<&'static str> {
        Job::settings_of(task, None)
    }

    /// The settings of a run from random weights or from the starter, but for those that depend on its data.
    pub(crate) fn settings_with(task: TaskKind, given: &Overrides) -> Result<Overrides> {
        let (layers, starter) = ([given, &Overrides::default()], Stored::Starter.config()?.as_parent());
        let has_parent = Job::resolve(task, &layers, Parent::default())?.settings.model.is_some();
        Ok(Job::resolve(task, &layers, if has_parent { starter } else { Parent::default() })?.settings)
    }

    /// Makes a run that has not begun, or finds the one to resume.
    pub fn create(&self, request: &RunRequest) -> Result<Run> {
        let config =
            self.sessions.plan(request.task, &request.data, &[&request.file_settings()?, &request.settings])?;
        self.create_or_repeat(request, &request.task.to_string(), &config)
    }

    fn create_or_repeat(&self, request: &RunRequest, stem: &str, config: &RunConfig) -> Result<Run> {
        match request
            .name
            .as_ref()
            .filter(|_| request.resume)
            .and_then(|name| Run::at(&self.sessions.folder.join(name)))
        {
            Some(run) => run.repeat(config).map(|()| run),
            None => self.sessions.create(request.name.as_deref(), stem, config),
        }
    }

    /// Makes a run in which `teacher` labels `corpus`. Its task is the teacher's, whatever the request names. Without
    /// labelled data it takes that of the teacher's run, and reads and splits it alike.
    pub fn create_student(&self, teacher: &str, corpus: Vec<PathBuf>, request: &RunRequest) -> Result<Run> {
        let request = RunRequest { task: self.sessions.taught_task(teacher)?, ..request.clone() };
        let run = self.sessions.run_of_model(Some(teacher)).filter(|_| request.data.is_empty());
        let (data, reading) = match run.map(|run| run.config()).transpose()? {
            Some(RunConfig { data, job, .. }) => {
                let Overrides { dev, encoding, seed, unlabelled, level, text_column, label_column, rename, .. } =
                    job.settings;
                (
                    data,
                    Overrides {
                        dev,
                        encoding,
                        seed,
                        unlabelled,
                        level,
                        text_column,
                        label_column,
                        rename,
                        ..Overrides::default()
                    },
                )
            }
            None => (request.data.clone(), Overrides::default()),
        };
        let flags =
            Overrides { teacher: Some(teacher.into()), corpus: Some(Paths(corpus)), ..request.settings.clone() };
        let config = self.sessions.plan(request.task, &data, &[&reading, &request.file_settings()?, &flags])?;
        self.create_or_repeat(&request, "student", &config)
    }

    /// Starts or resumes a run on a thread. Setting `interrupt` makes it save and stop.
    pub fn train(&self, run: &Run, interrupt: Arc<AtomicBool>) -> Result<Worker> {
        run.begin(|| Worker::start(run.claim()?, self.sessions.clone(), interrupt))
    }

    /// Starts or resumes a run in a process of its own.
    pub fn train_in_background(&self, run: &Run) -> Result<()> {
        run.begin(|| run.start_in_background(&self.sessions))
    }

    /// Makes a sweep, or takes up the one that the request names.
    pub(crate) fn sweeper(&self, request: &SweepRequest, name: Option<String>) -> Result<Sweeper> {
        let named = request.file.to_string_lossy();
        match Sweep::find(&self.sessions, &named).filter(|_| request.is_bare() && name.is_none()) {
            Some(sweep) => Sweeper::resume(sweep),
            None => {
                Sweeper::start(&self.sessions, &name.unwrap_or_else(|| request.name()), request.plan(&self.sessions)?)
            }
        }
    }

    /// `note` is told what the user should know of what is scored.
    pub fn evaluate(&self, request: &EvalRequest, note: &dyn Fn(&str), progress: Progress) -> Result<Evaluation> {
        let &EvalRequest { model, data, split, encoding, placement, predictions, corrections } = request;
        let corrections = &crate::data::corrections::read_all(corrections)?;
        let (data, stored) = (store::locate(data)?, self.sessions.model(model)?);
        let unknown = |error: &anyhow::Error| note(&format!("the scores may include training examples: {error:#}"));
        let recorded =
            self.sessions.run_of_model(model).and_then(|run| run.recorded_splits().inspect_err(unknown).ok());
        let (data, is_given_as_split) = (Some(&*data), false);
        let scoring =
            Scoring { data, recorded, split, is_given_as_split, encoding, predictions, corrections, note, progress };
        task::load(&stored, placement)?.score(&scoring)
    }

    /// How far the first of two runs or sweeps is ahead of the second.
    pub fn compare(&self, names: [&str; 2], split: Option<Split>, progress: Progress) -> Result<Contrast> {
        crate::sweep::contrast(&self.sessions, names, split, progress)
    }

    /// Writes the report of runs and sweeps. Returns its folder, and its main tables as text.
    pub fn report(
        &self,
        names: &[String],
        split: Option<Split>,
        out: Option<PathBuf>,
        progress: Progress,
    ) -> Result<(PathBuf, String)> {
        let subjects = Subjects::gather(&self.sessions, names, split, progress)?;
        let out = out.unwrap_or_else(|| subjects.usual_folder());
        subjects.report(&out).map(|tables| (out, tables))
    }

    /// Writes a run's best model and its card to the new or empty folder `out`. Returns the card's warnings.
    pub(crate) fn export(&self, run: &Run, out: &Path, options: ExportOptions) -> Result<Vec<String>> {
        output::write(out, Existing::Nothing, |new| export::fill(&self.sessions, run, new, options))
    }

    /// A fine-tuned model fills no masks, so its parent stands in, and `note` is told.
    pub fn filler(&self, model: Option<&str>, mut placement: Placement, note: &dyn Fn(&str)) -> Result<Filler> {
        // Loading dwarfs one pass, so the exact format costs nothing, and near ties fall as in Transformers.
        if placement.precision == Precision::Auto {
            placement.precision = Precision::F32;
        }
        // Starting a GPU takes longer than the pass.
        if placement.device == DeviceChoice::Auto && placement.precision == Precision::F32 {
            placement.device = DeviceChoice::Cpu;
        }
        let (name, is_parent) = self.sessions.masked_model(model)?;
        if is_parent {
            note(&format!("a fine-tuned model predicts no words, so this is its parent, {name}"));
        }
        Filler::load(&self.sessions.model(Some(&name))?, placement)
    }

    pub fn tagger(&self, model: &str, placement: Placement) -> Result<Tagger> {
        Tagger::load(&self.sessions.model(Some(model))?, placement)
    }

    pub fn classifier(&self, model: &str, placement: Placement) -> Result<Classifier> {
        Classifier::load(&self.sessions.model(Some(model))?, placement)
    }
}
