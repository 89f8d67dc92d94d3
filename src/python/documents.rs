//! Texts and files in; a dict for each document out.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use itertools::Itertools;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use rayon::prelude::*;

use super::call::{Error, OnInterrupt, call, choice, say};
use super::data::items;
use crate::data::documents::{DocumentReader, GRAMMAR_BYTES, MODEL_BYTES, RawDocument, Source, Unread};
use crate::data::records;
use crate::report::findings::json::JsonLine;
use crate::settings::{Encoding, Part};
use crate::text::Progress;

pub struct Documents {
    sources: Vec<Source>,
    /// Whether the answer is a dict, and not a list of them.
    is_one: bool,
    by_article: bool,
    encoding: Encoding,
}

impl Documents {
    /// A `str` is a text, unless it `names_files`.
    pub fn new(given: &Bound<PyAny>, names_files: bool, by: Option<&str>, encoding: &str) -> PyResult<Self> {
        let source = |(place, item): (usize, &Bound<PyAny>)| match item.cast::<PyString>() {
            Ok(text) if !names_files => {
                let text = text.to_str()?.into();
                Ok(Source::Text(RawDocument { name: place.to_string(), text, ..RawDocument::default() }))
            }
            _ => item.extract().map(Source::Path).map_err(|_| {
                PyTypeError::new_err(format!("document {place} is {item:?}, which is neither a str nor a path"))
            }),
        };
        let is_single = given.is_instance_of::<PyString>() || given.extract::<PathBuf>().is_ok();
        let items = if is_single { vec![given.clone()] } else { items(given)? };
        let sources: Vec<_> = items.iter().enumerate().map(source).collect::<PyResult<_>>()?;
        let is_one = match &sources[..] {
            [Source::Path(path)] => path.is_file() && records::format(path).is_none(),
            [Source::Text(RawDocument { text, .. })] if text.len() < 256 && Path::new(text).is_file() => {
                say(given.py(), &format!("{text:?} is taken as a text; for the file, give pathlib.Path({text:?})"))?;
                true
            }
            _ => true,
        };
        let by_article = by.map(|by| choice::<Part>("by", by)).transpose()?.is_some();
        Ok(Self {
            sources,
            is_one: is_single && is_one && !by_article,
            by_article,
            encoding: choice("encoding", encoding)?,
        })
    }

    /// Has `answer` give the JSON of each group of documents.
    pub fn ask<'py, T: Send + 'static>(
        self,
        py: Python<'py>,
        (lock, group_bytes): (Arc<Mutex<T>>, usize),
        mut answer: impl FnMut(&mut T, &[RawDocument], Progress) -> Result<Vec<String>> + Send + 'static,
    ) -> PyResult<Bound<'py, PyAny>> {
        let Self { sources, is_one, by_article, encoding } = self;
        let answered = call(py, (lock, OnInterrupt::Return), move |guarded, call| {
            let (reader, mut lines) =
                (DocumentReader { by_article, ..DocumentReader::new(encoding, group_bytes) }, Vec::new());
            let read = reader.read(sources, |group| {
                call.proceed()?;
                answer(guarded, &group, &|_, _| call.proceed()).map(|more| lines.extend(more))
            });
            let unread = match read {
                Err(error) if error.is::<Unread>() => Some(error.to_string()),
                notes => notes.map(|notes| notes.iter().for_each(|note| call.note(note))).map(|()| None)?,
            };
            Ok(format!("[[{}],{}]", lines.join(","), serde_json::to_string(&unread)?))
        })?;
        let (results, unread) = (answered.get_item(0)?, answered.get_item(1)?.extract::<Option<String>>()?);
        let Some(unread) = unread else { return if is_one { results.get_item(0) } else { Ok(results) } };
        // One bad file costs the others nothing.
        let error = Error::new_err(unread);
        error.value(py).setattr("results", results).and(Err(error))
    }
}

pub fn lines<A: JsonLine>(
    group: &[RawDocument],
    answer: impl FnOnce(&[&str]) -> Result<Vec<A>>,
) -> Result<Vec<String>> {
    let answers = answer(&group.iter().map(|document| &*document.text).collect_vec())?;
    answers.par_iter().zip(group).map(|(answer, document)| answer.json_line(document)).collect()
}

/// The text of PDF, Word, HTML or plain files, as nomolab reads it.
#[pyfunction]
#[pyo3(signature = (files, *, by=None, encoding="utf-8"))]
pub fn text<'py>(files: &Bound<'py, PyAny>, by: Option<&str>, encoding: &str) -> PyResult<Bound<'py, PyAny>> {
    Documents::new(files, true, by, encoding)?.ask(files.py(), (Arc::default(), MODEL_BYTES), |(), group, _| {
        group.iter().map(|document| document.printed_text().json_line(document)).collect()
    })
}

/// The legal citations in a text, a `pathlib.Path`, or a list of them.
#[pyfunction]
#[pyo3(signature = (documents, *, encoding="utf-8"))]
pub fn cite<'py>(documents: &Bound<'py, PyAny>, encoding: &str) -> PyResult<Bound<'py, PyAny>> {
    Documents::new(documents, false, None, encoding)?.ask(
        documents.py(),
        (Arc::default(), GRAMMAR_BYTES),
        |(), group, _| lines(group, |texts| Ok(crate::citation::cite_each(texts))),
    )
}
