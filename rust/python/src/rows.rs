//! A model's input: one row or many, with short cuts for plain Python numbers.

use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyTuple};

use crate::arrays::Floats;

pub enum Rows<'py> {
    /// A copy, which no other thread can change once it is checked.
    One(Vec<f64>),
    Many(Floats<'py>),
}

impl<'py> Rows<'py> {
    /// One row or a matrix, of `dim` columns.
    #[inline]
    pub fn new(x: &Bound<'py, PyAny>, dim: usize) -> PyResult<Self> {
        let floats = Floats::new(x, "x")?;
        match *floats.shape() {
            [_, columns] if columns == dim => Ok(Self::Many(floats)),
            [columns] if columns == dim => Ok(Self::One(floats.to_vec()?)),
            [] if dim == 1 => Ok(Self::One(floats.to_vec()?)),
            _ => Err(floats.wrong_shape("x", &format!("({dim},) or (n, {dim})"))),
        }
    }
}

/// A list or a tuple of `dim` floats or ints. NumPy would take longer over it than learning does.
#[inline(always)]
pub fn plain_row(x: &Bound<'_, PyAny>, dim: usize) -> Option<Vec<f64>> {
    // A cast that fails builds an error, which would slow every call with an array.
    let is_plain = x.is_exact_instance_of::<PyTuple>() || x.is_exact_instance_of::<PyList>();
    if is_plain { plain_items(x, dim) } else { None }
}

fn plain_items(x: &Bound<'_, PyAny>, dim: usize) -> Option<Vec<f64>> {
    let mut row = Vec::new();
    if let Ok(tuple) = x.cast_exact::<PyTuple>() {
        row.reserve_exact(dim);
        for item in tuple.iter_borrowed().take(dim + 1) {
            row.push(plain(&item)?);
        }
    } else {
        let list = x.cast_exact::<PyList>().ok()?;
        row.reserve_exact(dim);
        for item in list.iter().take(dim + 1) {
            row.push(plain(&item)?);
        }
    }
    (row.len() == dim).then_some(row)
}

#[inline]
fn plain(value: &Bound<'_, PyAny>) -> Option<f64> {
    match value.cast::<PyFloat>() {
        Ok(float) => Some(float.value()),
        Err(_) => value.cast::<PyInt>().ok()?.extract().ok(),
    }
}
