//! Python's keyword arguments as a source for the core's kinds, and those arguments read back.

use numpy::PyArrayMethods;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use ufo_core::kinds::{Argument, Arguments, Array, Entry, Named};
use ufo_core::{Error, Result};

use crate::arguments::{count, flag, number};
use crate::arrays::{Floats, new_array};

pub struct Keywords<'a, 'py>(pub &'a Bound<'py, PyDict>);

impl<'py> Keywords<'_, 'py> {
    /// The argument, unless it is missing or `None`.
    pub fn given(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(self.0.get_item(name)?.filter(|value| !value.is_none()))
    }

    fn read<T>(
        &self,
        name: &str,
        convert: impl FnOnce(&Bound<'py, PyAny>, &str) -> PyResult<T>,
    ) -> Result<Option<T>> {
        let converted = |given: Option<_>| given.map(|value| convert(&value, name)).transpose();
        self.given(name).and_then(converted).map_err(Error::external)
    }
}

impl Arguments for Keywords<'_, '_> {
    fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.read(name, flag)
    }

    fn count(&self, name: &str) -> Result<Option<u64>> {
        self.read(name, |value, name| count(value, name, 1))
    }

    fn number(&self, name: &str) -> Result<Option<f64>> {
        self.read(name, number)
    }

    fn array(&self, name: &str) -> Result<Option<Array>> {
        self.read(name, |value, name| {
            let floats = Floats::new(value, name)?;
            Ok(Array { shape: floats.shape().to_vec(), values: floats.to_vec()? })
        })
    }
}

/// The row of a table that has this name.
pub fn entry<'a, T>(table: &'a [Entry<T>], name: &str) -> PyResult<&'a Entry<T>> {
    let found = table.iter().find(|entry| entry.name == name);
    found.ok_or_else(|| PyValueError::new_err(format!("there is no kind called {name:?}")))
}

/// The arguments as a dict, whose arrays are read-only.
pub fn to_dict<'py>(py: Python<'py>, arguments: Named) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    for (name, value) in arguments {
        let value = match value {
            Argument::Absent => py.None().into_bound(py),
            Argument::Flag(flag) => flag.into_bound_py_any(py)?,
            Argument::Count(count) => count.into_bound_py_any(py)?,
            Argument::Number(number) => number.into_bound_py_any(py)?,
            Argument::Array(shape, values) => new_array(py, &values)?.reshape(shape)?.into_any(),
        };
        dict.set_item(name, value)?;
    }
    Ok(dict)
}
