//! Python's values as JSON, with those of NumPy and pandas.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyList, PyMapping, PyString, PyTuple};
use serde_json::Value as Json;

/// No item is nested deeper, and a value that holds itself ends here.
const DEEPEST: usize = 8;
/// How pandas says that a cell is empty, besides NaN.
const MISSING: [&str; 2] = ["NAType", "NaTType"];

fn text(value: &Bound<PyAny>) -> PyResult<String> {
    Ok(value.str()?.to_string_lossy().into_owned())
}

pub fn to_json(value: &Bound<PyAny>, depth: usize) -> PyResult<Json> {
    let inner = |value: &Bound<PyAny>| to_json(value, depth + 1);
    Ok(if value.is_none() || depth > DEEPEST {
        Json::Null
    } else if let Ok(string) = value.cast::<PyString>() {
        string.to_string_lossy().into()
    } else if let Ok(entries) = value.cast::<PyDict>() {
        let entry = |(key, value)| Ok((text(&key)?, inner(&value)?));
        Json::Object(entries.iter().map(entry).collect::<PyResult<_>>()?)
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        value
            .try_iter()?
            .map(|item| inner(&item?))
            .collect::<PyResult<_>>()?
    } else if let Ok(truth) = value.cast::<PyBool>() {
        truth.is_true().into()
    } else if let Ok(number) = value.cast::<PyFloat>() {
        // NaN becomes null.
        number.value().into()
    } else if let Ok(number) = value.extract::<i64>() {
        number.into()
    } else if value.cast::<PyMapping>().is_ok() {
        to_json(&value.py().get_type::<PyDict>().call1((value,))?, depth)?
    } else if value.hasattr("tolist")? {
        inner(&value.call_method0("tolist")?)?
    } else if MISSING.contains(&&*value.get_type().name()?.to_string_lossy()) {
        Json::Null
    } else {
        text(value)?.into()
    })
}
