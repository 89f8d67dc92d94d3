//! A model that answers Python's questions.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use serde_json::to_string;

use super::call::{Call, OnInterrupt, call, choice, exception, lab};
use super::documents::{Documents, lines};
use crate::data::documents::MODEL_BYTES;
use crate::settings::STARTER;
use crate::text::Tokenizer;
use crate::{Classifier, EvalRequest, Filler, Lab, Placement, Tagger};

const FIVE: NonZeroUsize = NonZeroUsize::new(5).unwrap();

/// Each part is loaded at its first use.
struct Parts {
    lab: Lab,
    name: String,
    placement: Placement,
    tokenizer: Option<Tokenizer>,
    filler: Option<Filler>,
    tagger: Option<Tagger>,
    classifier: Option<Classifier>,
}

fn loaded<T>(part: &mut Option<T>, load: impl FnOnce() -> Result<T>) -> Result<&mut T> {
    let value = part.take().map_or_else(load, Ok)?;
    Ok(part.insert(value))
}

/// What `load` returns. Threads may share it, and take turns.
#[pyclass(frozen, module = "nomolab")]
pub struct Model {
    /// As it was given to `load`.
    #[pyo3(get)]
    name: String,
    /// What `load` needs to open it in another process: its lasting name, and the keywords.
    reopening: (String, BTreeMap<&'static str, OsString>),
    parts: Arc<Mutex<Parts>>,
}

/// Opens a run, a folder or a Hub id; with none, the bundled starter.
#[pyfunction]
#[pyo3(signature = (model=None, *, device="auto", precision="auto", sessions=None))]
pub fn load(
    py: Python,
    model: Option<PathBuf>,
    device: &str,
    precision: &str,
    sessions: Option<PathBuf>,
) -> PyResult<Model> {
    let placement = Placement { device: choice("device", device)?, precision: choice("precision", precision)? };
    let (name, (tokenizer, filler, tagger, classifier)) =
        (model.map_or(STARTER.into(), |model| model.to_string_lossy().into_owned()), Default::default());
    let lab = lab(sessions)?;
    let folder = lab.sessions.folder.clone().into();
    let keywords = BTreeMap::from([("device", device.into()), ("precision", precision.into()), ("sessions", folder)]);
    let lasting = lab.sessions.lasting_name(&name).map_err(exception)?;
    let parts = Parts { lab, name: lasting.clone(), placement, tokenizer, filler, tagger, classifier };
    let model = Model { name, reopening: (lasting, keywords), parts: Arc::new(Mutex::new(parts)) };
    model.ask(py, |Parts { lab, name, placement, .. }, _| {
        lab.sessions.model(Some(name))?.head()?;
        placement.check().map(|()| "null".into())
    })?;
    Ok(model)
}

impl Model {
    fn ask<'py>(
        &self,
        py: Python<'py>,
        work: impl FnOnce(&mut Parts, &Call) -> Result<String> + Send + 'static,
    ) -> PyResult<Bound<'py, PyAny>> {
        call(py, (self.parts.clone(), OnInterrupt::Return), work)
    }
}

#[pymethods]
impl Model {
    fn __repr__(&self) -> String {
        format!("nomolab.load({:?})", self.name)
    }

    /// A pickle names the model, and holds no weights.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (&str,))> {
        let ((name, keywords), load) = (&self.reopening, py.import("nomolab")?.getattr("load")?);
        let load = py.import("functools")?.call_method("partial", (load,), Some(&keywords.into_py_dict(py)?))?;
        Ok((load, (name,)))
    }

    /// The tokens of a text.
    fn tokenize<'py>(&self, py: Python<'py>, text: String) -> PyResult<Bound<'py, PyAny>> {
        self.ask(py, move |Parts { lab, name, tokenizer, .. }, _| {
            let tokens = loaded(tokenizer, || lab.sessions.tokenizer(Some(name)))?.tokenize(&text)?;
            Ok(to_string(&BTreeMap::from([("tokens", tokens)]))?)
        })
    }

    /// The likeliest tokens behind each `<mask>`, and words behind each `<word>`.
    #[pyo3(signature = (text, *, top=FIVE), text_signature = "($self, text, *, top=5)")]
    fn fill<'py>(&self, py: Python<'py>, text: String, top: NonZeroUsize) -> PyResult<Bound<'py, PyAny>> {
        self.ask(py, move |Parts { lab, name, placement, filler, .. }, call| {
            let filler = loaded(filler, || lab.filler(Some(name), *placement, &|note| call.note(note)))?;
            Ok(to_string(&filler.fill(&text, top.get())?)?)
        })
    }

    /// The entities of a text, a `pathlib.Path`, or a list of them.
    #[pyo3(signature = (documents, *, encoding="utf-8"))]
    fn tag<'py>(&self, documents: &Bound<'py, PyAny>, encoding: &str) -> PyResult<Bound<'py, PyAny>> {
        let (py, documents) = (documents.py(), Documents::new(documents, false, None, encoding)?);
        documents.ask(
            py,
            (self.parts.clone(), MODEL_BYTES),
            |Parts { lab, name, placement, tagger, .. }, group, progress| {
                lines(group, |texts| loaded(tagger, || lab.tagger(name, *placement))?.tag(texts, progress))
            },
        )
    }

    /// The likeliest topics of a text, a `pathlib.Path`, or a list of them.
    #[pyo3(
        signature = (documents, *, top=FIVE, by=None, explain=false, encoding="utf-8"),
        text_signature = "($self, documents, *, top=5, by=None, explain=False, encoding='utf-8')"
    )]
    fn classify<'py>(
        &self,
        documents: &Bound<'py, PyAny>,
        top: NonZeroUsize,
        by: Option<&str>,
        explain: bool,
        encoding: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, documents) = (documents.py(), Documents::new(documents, false, by, encoding)?);
        documents.ask(py, (self.parts.clone(), MODEL_BYTES), move |parts, group, progress| {
            let classifier = loaded(&mut parts.classifier, || parts.lab.classifier(&parts.name, parts.placement))?;
            lines(group, |texts| classifier.classify(texts, top.get(), explain, progress))
        })
    }

    /// Its scores on labelled data, or on a corpus, as `nomolab eval` gives them.
    #[pyo3(signature = (data, *, split=None, encoding="utf-8"))]
    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        data: PathBuf,
        split: Option<&str>,
        encoding: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (split, encoding) = (split.map(|split| choice("split", split)).transpose()?, choice("encoding", encoding)?);
        self.ask(py, move |Parts { lab, name, placement, .. }, call| {
            let (model, placement) = (Some(&**name), *placement);
            let request =
                EvalRequest { model, data: &data, split, encoding, placement, predictions: None, corrections: &[] };
            Ok(to_string(&lab.evaluate(&request, &|note| call.note(note), &|_, _| call.proceed())?)?)
        })
    }
}
