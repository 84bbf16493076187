//! Saved bytes and files.

use std::path::{Path, PathBuf};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use ufo_core::{Error, state};

use crate::errors::{OrRaise, exception};

/// As `PyBytes::new`, but a refused allocation is a `MemoryError`.
pub fn new_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, bytes.len(), |buffer| {
        buffer.copy_from_slice(bytes);
        Ok(())
    })
}

/// The name of the class that saved these bytes.
#[pyfunction]
pub fn saved_kind(data: &[u8]) -> PyResult<String> {
    state::kind(data).or_raise()
}

/// The bytes of a saved file.
#[pyfunction]
pub fn read_file(py: Python<'_>, path: PathBuf) -> PyResult<Bound<'_, PyBytes>> {
    let bytes = py.detach(|| state::read_file(&path)).map_err(|error| file_error(error, &path))?;
    new_bytes(py, &bytes)
}

/// Replace a file, atomically and durably.
#[pyfunction]
pub fn write_file(py: Python<'_>, path: PathBuf, data: &[u8]) -> PyResult<()> {
    py.detach(|| state::write_atomically(&path, data)).map_err(|error| file_error(error, &path))
}

/// Given an errno, `OSError` picks its own subclass and shows the file's name.
fn file_error(error: Error, path: &Path) -> PyErr {
    if let Error::Io(cause) = &error
        && let Some(errno) = cause.raw_os_error()
    {
        return PyOSError::new_err((errno, cause.kind().to_string(), path.as_os_str().to_owned()));
    }
    exception(error)
}
