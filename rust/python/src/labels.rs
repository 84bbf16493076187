//! The labels that came with an array. `ufo_fast._labels` reads and compares them.

use numpy::PyUntypedArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyTuple};

/// Column names. `None` is a named tuple's field that has lost its name.
pub type Labels = Vec<Option<String>>;

/// Whether `value` plainly has no labels, which spares a call into Python.
#[inline]
fn is_bare(value: &Bound<'_, PyAny>) -> bool {
    let is_number = |item: &Bound<'_, PyAny>| {
        item.is_instance_of::<PyFloat>() || item.is_instance_of::<PyInt>()
    };
    if let Ok(list) = value.cast_exact::<PyList>() {
        return list.iter().next().is_none_or(|first| is_number(&first));
    }
    if let Ok(tuple) = value.cast_exact::<PyTuple>() {
        return tuple.iter_borrowed().next().is_none_or(|first| is_number(&first));
    }
    value.is_exact_instance_of::<PyUntypedArray>() || is_number(value)
}

/// The column labels of a frame, of one of its rows, or of a list of those.
#[inline]
pub fn labels(value: &Bound<'_, PyAny>) -> PyResult<Option<Labels>> {
    static LABELS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if is_bare(value) {
        return Ok(None);
    }
    LABELS.import(value.py(), "ufo_fast._labels", "labels")?.call1((value,))?.extract()
}

/// Refuse a `value` that has the `known` labels of `source` in another order.
#[inline]
pub fn require_order(
    value: &Bound<'_, PyAny>,
    name: &str,
    known: Option<&Labels>,
    source: &str,
) -> PyResult<()> {
    match known {
        None => Ok(()),
        known => compare(value.py(), labels(value)?.as_ref(), name, known, source),
    }
}

/// As [`require_order`], for labels that are already read.
pub fn compare(
    py: Python<'_>,
    found: Option<&Labels>,
    name: &str,
    known: Option<&Labels>,
    source: &str,
) -> PyResult<()> {
    if found.is_some() && known.is_some() && found != known {
        let arguments = (found, known, name, source);
        py.import("ufo_fast._labels")?.call_method1("require_order", arguments)?;
    }
    Ok(())
}

/// Refuse arguments whose indexes hold the same labels in different orders.
pub fn require_row_order(arguments: &[(&str, Option<&Bound<'_, PyAny>>)]) -> PyResult<()> {
    let mut labelled = arguments.iter().filter_map(|&(_, value)| value.filter(|v| !is_bare(v)));
    if let Some(value) = labelled.nth(1) {
        let named = PyDict::new(value.py());
        arguments.iter().try_for_each(|(name, value)| named.set_item(name, value))?;
        value.py().import("ufo_fast._labels")?.call_method(
            "require_row_order",
            (),
            Some(&named),
        )?;
    }
    Ok(())
}

/// The core's refusal, or one that names the label of a bad cell in `value`.
#[cold]
pub fn name_bad_cell(
    error: PyErr,
    value: &Bound<'_, PyAny>,
    name: &str,
    allow_missing: bool,
) -> PyErr {
    if is_bare(value) || !error.is_instance_of::<PyValueError>(value.py()) {
        return error;
    }
    let arrays = value.py().import("ufo_fast._arrays");
    arrays
        .and_then(|arrays| arrays.call_method1("require_finite", (value, name, allow_missing)))
        .err()
        .unwrap_or(error)
}
