//! Keys from Python: one, or one for each row of a batch.

use numpy::{PyArray1, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyList, PyString, PyTuple};
use ufo_core::buffer::collected;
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

fn to_python<'py>(py: Python<'py>, key: &Key) -> PyResult<Bound<'py, PyAny>> {
    match key {
        Key::Number(number) => number.into_bound_py_any(py),
        Key::Text(text) => (**text).into_bound_py_any(py),
    }
}

/// It appends, since `PyList::new` panics if it is refused memory.
pub fn to_list<'py>(py: Python<'py>, keys: &[Key]) -> PyResult<Bound<'py, PyList>> {
    let list = PyList::empty(py);
    keys.iter().try_for_each(|key| list.append(to_python(py, key)?)).map(|()| list)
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
            let numbers =
                collected(numbers.try_readonly()?.as_slice()?.iter().copied()).or_raise()?;
            keys.py().detach(|| fleet::Batch::new(numbers.iter().map(|&n| Key::Number(n.into()))))
        } else {
            let values = collected(keys.cast::<PyTuple>()?.iter()).or_raise()?;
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
        to_list(py, self.0.keys())
    }

    /// For each row, its key's place in `keys`.
    fn places<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let mut places = collected(std::iter::repeat_n(0, self.0.rows())).or_raise()?;
        for place in 0..self.0.keys().len() {
            self.0.rows_of(place).iter().for_each(|&row| places[row] = place as i64);
        }
        Ok(PyArray1::from_vec(py, places))
    }

    fn __len__(&self) -> usize {
        self.0.rows()
    }
}
