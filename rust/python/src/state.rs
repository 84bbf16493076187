//! Saved bytes and files.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use ufo_core::{Error, state};

use crate::errors::{OrRaise, exception};
use crate::shared::Shared;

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

/// Replace a file with a shared value's bytes, atomically and durably.
pub fn save<T: Send>(
    py: Python<'_>,
    shared: &Shared<T>,
    path: &Path,
    to_bytes: fn(&T) -> ufo_core::Result<Vec<u8>>,
) -> PyResult<()> {
    shared
        .store(py, to_bytes, |bytes| state::write_atomically(path, &bytes?))
        .map_err(|error| file_error(error, path))
}

/// Given the system's code, `OSError` picks its own subclass and shows the file's name.
fn file_error(error: Error, path: &Path) -> PyErr {
    let Error::Io(cause) = &error else { return exception(error) };
    let (kind, name) = (cause.kind(), path.as_os_str().to_owned());
    match cause.raw_os_error() {
        // A Windows code is no errno. It is the fourth argument, from which Python finds the first.
        Some(code) if cfg!(windows) => PyOSError::new_err((0, kind.to_string(), name, code)),
        Some(errno) => PyOSError::new_err((errno, kind.to_string(), name)),
        None if kind == ErrorKind::PermissionDenied => {
            PyOSError::new_err((libc::EACCES, cause.to_string(), name))
        }
        None => exception(error),
    }
}
