//! The core's errors as Python exceptions.

use pyo3::create_exception;
use pyo3::exceptions::{PyMemoryError, PyOverflowError, PyValueError};
use pyo3::prelude::*;
use ufo_core::{Error, Refusal};

use crate::losses::Raised;

create_exception!(
    ufo_fast,
    NewerFormatError,
    PyValueError,
    "The state is whole, but a later release saved it."
);

/// A refusal's fields become the exception's `row`, `column` and `value`.
pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Invalid(refusal) => with_fields(PyValueError::new_err(message), &refusal),
        Error::Overflow(refusal) => with_fields(PyOverflowError::new_err(message), &refusal),
        Error::External(refusal) => {
            let raised = refusal.source.and_then(|source| match source.downcast::<PyErr>() {
                Ok(raised) => Some(*raised),
                Err(other) => other.downcast_ref().map(Raised::again),
            });
            raised.unwrap_or_else(|| PyValueError::new_err(message))
        }
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::NewerFormat(_) => NewerFormatError::new_err(message),
        Error::Io(error) => error.into(),
        _ => PyValueError::new_err(message),
    }
}

fn with_fields(exception: PyErr, refusal: &Refusal) -> PyErr {
    let set = Python::attach(|py| {
        let raised = exception.value(py);
        raised.setattr("row", refusal.row)?;
        raised.setattr("column", refusal.column)?;
        raised.setattr("value", refusal.value)
    });
    set.err().unwrap_or(exception)
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for ufo_core::Result<T> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}
