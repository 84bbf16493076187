//! The coordinates that a sparse round names.

use numpy::{Element, PyArray1, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList};

/// Whole numbers from 0 to `dim - 1`, copied so that no other thread can change them.
#[inline]
pub fn indices(value: &Bound<'_, PyAny>, dim: usize) -> PyResult<Vec<u32>> {
    if let Some(found) = of_array::<i64>(value, dim).or_else(|| of_array::<i32>(value, dim)) {
        return found;
    }
    if let Ok(list) = value.cast_exact::<PyList>() {
        let plain = |item: Bound<'_, PyAny>| item.cast_exact::<PyInt>().ok()?.extract().ok();
        if let Some(whole) = list.iter().map(plain).collect::<Option<Vec<i64>>>() {
            return narrowed(&whole, dim);
        }
    }
    let array = value.py().import("ufo_fast._sparse")?.call_method1("as_indices", (value, dim))?;
    of_array::<i64>(&array, dim).expect("as_indices gives a clean array")
}

#[inline]
fn of_array<T: Element + Copy + Into<i64>>(
    value: &Bound<'_, PyAny>,
    dim: usize,
) -> Option<PyResult<Vec<u32>>> {
    // A subclass may mean something else by its numbers, as a masked array does.
    let array = value.cast_exact::<PyUntypedArray>().ok()?.cast::<PyArray1<T>>().ok()?;
    if array.len() == 0 {
        return Some(Ok(Vec::new()));
    }
    if !array.is_c_contiguous() || !array.data().is_aligned() {
        return None;
    }
    // SAFETY: the array is contiguous and aligned, and no Python runs while it is read.
    Some(narrowed(unsafe { std::slice::from_raw_parts(array.data(), array.len()) }, dim))
}

#[inline]
fn narrowed<T: Copy + Into<i64>>(whole: &[T], dim: usize) -> PyResult<Vec<u32>> {
    match whole.iter().map(|&i| i.into()).find(|i| !(0..dim as i64).contains(i)) {
        Some(i) => {
            Err(PyValueError::new_err(format!("indices must be from 0 to {}, got {i}", dim - 1)))
        }
        None => Ok(whole.iter().map(|&i| i.into() as u32).collect()),
    }
}
