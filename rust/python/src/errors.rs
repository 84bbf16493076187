//! The core's errors as Python exceptions.

use pyo3::exceptions::{PyMemoryError, PyOverflowError, PyValueError};
use pyo3::{PyErr, PyResult, create_exception};
use ufo_core::Error;

create_exception!(
    ufo_fast,
    NewerFormatError,
    PyValueError,
    "The state is whole, but a later release saved it."
);

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Invalid(_) | Error::Damaged(_) => PyValueError::new_err(error.to_string()),
        Error::Overflow(_) => PyOverflowError::new_err(error.to_string()),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        Error::NewerFormat { .. } => NewerFormatError::new_err(error.to_string()),
        Error::Io(error) => error.into(),
    }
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
