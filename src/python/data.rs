//! Data to train on: paths, or records in memory.

use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use serde_json::{Value, json};

use super::call::{UsageError, exception};
use crate::data::store;
use crate::{Lab, Split};

/// As deep as JSON is read.
const MOST_LEVELS: usize = 128;

/// The items of a list, a generator or a column. A table would give the names of its columns.
pub fn items<'py>(given: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    if given.is_instance_of::<PyMapping>() || given.hasattr("columns")? {
        return Err(PyTypeError::new_err("give a column of this table, or its rows as a list of dicts"));
    }
    given.try_iter()?.collect()
}

/// NaN and whatever else JSON lacks are null, as pandas' missing values should be.
fn value(object: &Bound<PyAny>, level: usize) -> PyResult<Value> {
    let inner = |object| value(&object, level + 1);
    Ok(if level > MOST_LEVELS {
        return Err(UsageError::new_err(format!("a record holds itself, or nests over {MOST_LEVELS} levels deep")));
    } else if let Ok(text) = object.cast::<PyString>() {
        text.to_str()?.into()
    } else if object.is_instance_of::<PyBool>() {
        object.is_truthy()?.into()
    } else if object.is_instance_of::<PyInt>() {
        object.extract::<i64>().map_or_else(|_| object.to_string().into(), Value::from)
    } else if object.is_instance_of::<PyFloat>() {
        object.extract::<f64>()?.into()
    } else if let Ok(fields) = object.cast::<PyMapping>() {
        let field = |item: Bound<'_, PyAny>| Ok((item.get_item(0)?.to_string(), value(&item.get_item(1)?, level + 1)?));
        Value::Object(fields.items()?.iter().map(field).collect::<PyResult<_>>()?)
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        object.try_iter()?.map(|item| inner(item?)).collect::<PyResult<_>>()?
    } else if object.hasattr("tolist")? {
        // NumPy's numbers and arrays.
        inner(object.call_method0("tolist")?)?
    } else {
        Value::Null
    })
}

/// A `str` is a record's text.
fn json_lines(records: &Bound<PyAny>) -> PyResult<String> {
    let line = |record| {
        let record = value(record, 0)?;
        Ok(format!("{}\n", if record.is_string() { json!({ "text": record }) } else { record }))
    };
    items(records)?.iter().map(line).collect()
}

fn split((name, records): (Bound<PyAny>, Bound<PyAny>)) -> PyResult<(String, String)> {
    let name = name.to_string();
    if Split::named(&name).is_none() || records.extract::<PathBuf>().is_ok() {
        let advice = "give a list of records, or a dict with such a list for train, dev or test";
        return Err(UsageError::new_err(format!("{name:?} is no split with its records; {advice}")));
    }
    Ok((name, json_lines(&records)?))
}

/// A path, a list of paths, a list of records, or a dict with the records of each split. Strings in a list are
/// texts only where they `may_be_texts`, and none of them names a file.
pub fn paths(lab: &Lab, data: &Bound<PyAny>, may_be_texts: bool) -> PyResult<Vec<PathBuf>> {
    let keep = |parts: &[_]| lab.keep_records(parts).map(|path| vec![path]).map_err(exception);
    if let Ok(path) = data.extract() {
        return Ok(vec![path]);
    }
    if let Ok(splits) = data.cast::<PyDict>() {
        return keep(&splits.iter().map(split).collect::<PyResult<Vec<_>>>()?);
    }
    let items = PyList::new(data.py(), items(data)?)?;
    let is_path = |item: Bound<PyAny>| {
        let exists = |path: PathBuf| path.as_os_str().len() > 2 && store::locate(&path).is_ok_and(|path| path.exists());
        item.extract().is_ok_and(|path| !may_be_texts || !item.is_instance_of::<PyString>() || exists(path))
    };
    if items.is_empty() {
        return Err(UsageError::new_err("the data is empty"));
    }
    if items.iter().any(is_path) { items.extract() } else { keep(&[("records".into(), json_lines(&items)?)]) }
}
