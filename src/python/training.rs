//! Runs from Python, with the settings as keywords.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::call::{OnInterrupt, UsageError, call, choice, exception, lab};
use super::data::{items, paths};
use crate::run::{Follower, Request};
use crate::settings::WrongUsage;
use crate::{Lab, Overrides, Run, RunRequest, Status, TaskKind};

/// A value as it would be typed after its flag.
fn spelled(value: &Bound<PyAny>) -> PyResult<String> {
    if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        return Ok(items(value)?.iter().map(spelled).collect::<PyResult<Vec<_>>>()?.join(","));
    }
    value.str()?.extract()
}

/// The keywords of a function that trains.
struct Keywords {
    lab: Lab,
    request: RunRequest,
    detach: bool,
}

impl Keywords {
    fn new(task: TaskKind, keywords: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let given = keywords.into_iter().flatten().filter(|(_, value)| !value.is_none());
        let mut given: BTreeMap<String, _> =
            given.map(|(name, value)| Ok((name.extract()?, value))).collect::<PyResult<_>>()?;
        let mut is_set = |name| given.remove(name).map_or(Ok(false), |value| value.is_truthy());
        let (resume, detach) = (is_set("resume")?, is_set("detach")?);
        let mut word = |name| given.remove(name).as_ref().map(spelled).transpose();
        let (name, config, lab) =
            (word("name")?, word("config")?.map(Into::into), lab(word("sessions")?.map(Into::into))?);
        if resume && name.is_none() {
            return Err(UsageError::new_err("resume needs a name"));
        }
        let dev = given.remove("dev").map(|dev| paths(&lab, &dev, true)).transpose()?;
        if dev.as_ref().is_some_and(|paths| paths.len() > 1) {
            return Err(UsageError::new_err("dev takes one path, or records"));
        }
        let flags = given.iter().map(|(name, value)| Ok((name.replace('_', "-"), spelled(value)?)));
        let settings = Overrides::from_flags(&flags.collect::<PyResult<_>>()?);
        let settings = settings.map_err(|error| exception(WrongUsage(error).into()))?;
        let settings = Overrides { dev: dev.and_then(|mut paths| paths.pop()), ..settings };
        Ok(Self { lab, request: RunRequest { task, data: Vec::new(), name, config, settings, resume }, detach })
    }

    /// Takes the run that `find` gives from wherever it stands, and returns its summary.
    fn train(
        self,
        py: Python,
        find: impl FnOnce(&Lab, &RunRequest) -> Result<Run> + Send + 'static,
    ) -> PyResult<Bound<PyAny>> {
        call(py, (Arc::new(Mutex::new(self)), OnInterrupt::Wait), |Self { lab, request, detach }, call| {
            let run = find(lab, request)?;
            match run.standing()?.0 {
                Status::Finished => call.note(&format!("run `{}` has already finished", run.name)),
                // Its worker is in another process, which Ctrl-C leaves running.
                Status::Paused => {
                    run.withdraw(Request::Pause)?;
                    if !*detach {
                        Follower::new(&run)?.log_while(&|| call.proceed(), &|note| call.note(note))?;
                        run.ensure_finished()?;
                    }
                }
                _ if *detach => lab.train_in_background(&run)?,
                _ => {
                    let (mut follower, worker) = (Follower::new(&run)?, lab.train(&run, call.interrupt.clone())?);
                    follower.log_until_end(&|note| call.note(note))?;
                    worker.join().and_then(|()| run.ensure_finished())?;
                }
            }
            Ok(serde_json::to_string(&run.summary()?)?)
        })
    }
}

fn start<'py>(
    task: TaskKind,
    data: &Bound<'py, PyAny>,
    keywords: Option<&Bound<PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut keywords = Keywords::new(task, keywords)?;
    keywords.request.data = paths(&keywords.lab, data, task == TaskKind::Pretrain)?;
    keywords.train(data.py(), Lab::create)
}

/// Pretrains an encoder on paths, or on a list of texts.
#[pyfunction]
#[pyo3(signature = (corpus, **settings))]
pub fn pretrain<'py>(corpus: &Bound<'py, PyAny>, settings: Option<&Bound<PyDict>>) -> PyResult<Bound<'py, PyAny>> {
    start(TaskKind::Pretrain, corpus, settings)
}

/// Trains for "ner" or "topics", on paths, a list of records, or a dict with the records of each split.
#[pyfunction]
#[pyo3(signature = (task, data, **settings))]
pub fn train<'py>(
    task: &str,
    data: &Bound<'py, PyAny>,
    settings: Option<&Bound<PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    start(choice("task", task)?, data, settings)
}

/// Teaches a small model from a tagger or a classifier, over paths or a list of texts.
#[pyfunction]
#[pyo3(signature = (corpus, *, teacher, data=None, **settings))]
pub fn distill<'py>(
    corpus: &Bound<'py, PyAny>,
    teacher: PathBuf,
    data: Option<&Bound<PyAny>>,
    settings: Option<&Bound<PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut keywords = Keywords::new(TaskKind::Ner, settings)?;
    keywords.request.data = data.map_or(Ok(Vec::new()), |data| paths(&keywords.lab, data, false))?;
    let text = paths(&keywords.lab, corpus, true)?;
    keywords.train(corpus.py(), move |lab, request| lab.create_student(&teacher.to_string_lossy(), text, request))
}

/// Goes on with a run. It may get another `device` or `precision`, or more `steps`, `epochs` or `tokens`.
#[pyfunction]
#[pyo3(signature = (run, **changes))]
pub fn resume<'py>(py: Python<'py>, run: PathBuf, changes: Option<&Bound<PyDict>>) -> PyResult<Bound<'py, PyAny>> {
    let keywords = Keywords::new(TaskKind::Ner, changes)?;
    if keywords.request.name.is_some() || keywords.request.config.is_some() {
        return Err(UsageError::new_err("a run keeps its name and its config"));
    }
    keywords.train(py, move |lab, request| {
        let run = lab.sessions.run(&run.to_string_lossy())?;
        run.change(&request.settings).map(|()| run)
    })
}
