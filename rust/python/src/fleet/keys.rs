//! Keys from Python: one, or one for each row of a batch.

use numpy::{PyArray1, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyList, PyString, PyTuple};
use ufo_core::fleet::{self, Key};

use crate::errors::OrRaise;

/// In bytes of UTF-8.
const LONGEST: usize = 1000;
/// From here on, two whole numbers may have been rounded to one float.
const EXACT: f64 = (1u64 << 53) as f64;

#[inline]
fn borrowed<'a>(value: &'a Bound<'_, PyAny>, name: &str) -> PyResult<Key<&'a str>> {
    if let Ok(text) = value.cast::<PyString>() {
        return match text.to_str() {
            Ok(text) if text.len() <= LONGEST => Ok(Key::Text(text)),
            _ => Err(PyValueError::new_err(format!(
                "{name} must be valid Unicode, of at most {LONGEST} bytes"
            ))),
        };
    }
    let number = match value.cast::<PyFloat>().map(|float| float.value()) {
        Ok(float) => (float.fract() == 0.0 && float.abs() < EXACT).then_some(float as i128),
        Err(_) if value.is_instance_of::<PyBool>() => None,
        Err(_) => value.extract::<i64>().map(i128::from).or_else(|_| value.extract()).ok(),
    };
    number.map(Key::Number).ok_or_else(|| unfit(value, name))
}

#[cold]
fn unfit(value: &Bound<'_, PyAny>, name: &str) -> PyErr {
    let reprlib = value.py().import("reprlib");
    match reprlib.and_then(|reprlib| reprlib.call_method1("repr", (value,))) {
        Ok(shown) => PyTypeError::new_err(format!(
            "{name} must be text or a whole number (an int below 2**127 in size, or a float below \
             2**53), got {shown}"
        )),
        Err(error) => error,
    }
}

pub fn key(value: &Bound<'_, PyAny>) -> PyResult<Key> {
    borrowed(value, "key").map(Key::from)
}

pub fn to_python<'py>(py: Python<'py>, key: &Key) -> PyResult<Bound<'py, PyAny>> {
    match key {
        Key::Number(number) => number.into_bound_py_any(py),
        Key::Text(text) => (**text).into_bound_py_any(py),
    }
}

/// A key or an id as a plain `str` or `int`. 7 and 7.0 are one key, and "7" is another.
#[pyfunction]
pub fn checked_key<'py>(value: &Bound<'py, PyAny>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    to_python(value.py(), &borrowed(value, name)?.into())
}

/// Rows grouped by key.
#[pyclass(frozen, module = "ufo_fast._core")]
pub struct Batch(pub fleet::Batch);

#[pymethods]
impl Batch {
    /// From a contiguous int64 array, or a tuple.
    #[new]
    fn new(keys: &Bound<'_, PyAny>) -> PyResult<Self> {
        let batch = if let Ok(numbers) = keys.cast::<PyArray1<i64>>() {
            let numbers = numbers.to_vec()?;
            keys.py().detach(|| fleet::Batch::new(numbers.iter().map(|&n| Key::Number(n.into()))))
        } else {
            let values: Vec<_> = keys.cast::<PyTuple>()?.iter().collect();
            let mut refusal = Ok(());
            let read = |(row, value)| match borrowed(value, "") {
                Ok(key) => Some(key),
                Err(_) => {
                    refusal = borrowed(value, &format!("row {row}: the key")).map(drop);
                    None
                }
            };
            let batch = fleet::Batch::new(values.iter().enumerate().map_while(read));
            refusal.map(|()| batch)?
        };
        batch.map(Self).or_raise()
    }

    /// The distinct keys, in the order of their first rows.
    #[getter]
    fn keys<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let keys = self.0.keys().iter().map(|key| to_python(py, key));
        PyList::new(py, keys.collect::<PyResult<Vec<_>>>()?)
    }

    /// For each row, its key's place in `keys`.
    fn places<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i64>> {
        let mut places = vec![0; self.0.rows()];
        for place in 0..self.0.keys().len() {
            self.0.rows_of(place).iter().for_each(|&row| places[row] = place as i64);
        }
        PyArray1::from_vec(py, places)
    }

    fn __len__(&self) -> usize {
        self.0.rows()
    }
}
