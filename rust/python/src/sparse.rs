//! SciPy's sparse matrices, as the rows of a loss.

use numpy::{Element, PyArray1, PyArrayMethods, PyUntypedArray};
use pyo3::prelude::*;
use ufo_core::losses::Pattern;

use crate::errors::OrRaise;

/// A copy of `rows` in canonical form, and its pattern, if it is sparse.
pub fn sparse_rows<'py>(
    rows: &Bound<'py, PyAny>,
    name: &str,
) -> PyResult<Option<(Bound<'py, PyAny>, Pattern)>> {
    if rows.is_instance_of::<PyUntypedArray>() {
        return Ok(None);
    }
    let matrix = rows.py().import("ufo_fast._sparse")?.call_method1("canonical", (rows, name))?;
    if matrix.is_none() {
        return Ok(None);
    }
    let (_, width): (usize, usize) = matrix.getattr("shape")?.extract()?;
    let (starts, columns) = (whole(&matrix, "indptr")?, whole(&matrix, "indices")?);
    Ok(Some((matrix, Pattern::new(starts, columns, width).or_raise()?)))
}

fn whole<T: Element + Copy>(matrix: &Bound<'_, PyAny>, name: &str) -> PyResult<Vec<T>> {
    let array = matrix.getattr(name)?.call_method1("astype", (T::get_dtype(matrix.py()),))?;
    Ok(array.cast::<PyArray1<T>>()?.to_vec()?)
}
