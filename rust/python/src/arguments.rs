//! Scalar arguments, with errors that name them.

use numpy::{PyArrayDescrMethods, dtype};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};

use crate::arrays::Floats;

/// Any real scalar. A missing one is NaN, which the core refuses.
#[inline]
pub fn number(value: &Bound<'_, PyAny>, name: &str) -> PyResult<f64> {
    if let Ok(float) = value.cast::<PyFloat>() {
        return Ok(float.value());
    }
    if value.is_instance_of::<PyInt>() || is_common_numpy_scalar(value) {
        return value.extract();
    }
    let floats = Floats::new(value, name)?;
    match floats.shape() {
        [] => Ok(floats.values()[0]),
        // What goes with a frame of one row.
        [1] | [1, 1] if is_tabular(value)? => Ok(floats.values()[0]),
        _ => Err(floats.wrong_shape(name, "()")),
    }
}

#[cold]
fn is_tabular(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    value.py().import("ufo_fast._frames")?.call_method1("is_tabular", (value,))?.extract()
}

/// What a loop over an array of labels or targets yields. Converting it as an array is slow.
fn is_common_numpy_scalar(value: &Bound<'_, PyAny>) -> bool {
    let (py, kind) = (value.py(), value.get_type());
    [dtype::<bool>(py), dtype::<i64>(py), dtype::<i32>(py), dtype::<f32>(py)]
        .iter()
        .any(|common| common.typeobj().is(&kind))
}

#[inline]
pub fn number_or(value: Option<&Bound<'_, PyAny>>, name: &str, default: f64) -> PyResult<f64> {
    value.map_or(Ok(default), |value| number(value, name))
}

/// A whole number of at least `least`. A float such as `1e6` will do.
pub fn count(value: &Bound<'_, PyAny>, name: &str, least: u64) -> PyResult<u64> {
    let found = match value.extract::<u64>() {
        Ok(whole) => Some(whole),
        Err(_) if value.is_instance_of::<PyInt>() => None,
        Err(_) => Some(number(value, name)?)
            .filter(|float| float.fract() == 0.0 && (0.0..u64::MAX as f64).contains(float))
            .map(|float| float as u64),
    };
    found.filter(|&whole| whole >= least).ok_or_else(|| {
        PyValueError::new_err(format!(
            "{name} must be a whole number, at least {least} and below 2**64, got {value}"
        ))
    })
}

/// A [`count`] of things in memory.
pub fn size(value: &Bound<'_, PyAny>, name: &str) -> PyResult<usize> {
    Ok(count(value, name, 1)?.try_into().unwrap_or(usize::MAX))
}

pub fn flag(value: &Bound<'_, PyAny>, name: &str) -> PyResult<bool> {
    value
        .extract()
        .map_err(|_| PyTypeError::new_err(format!("{name} must be True or False, got {value:?}")))
}
