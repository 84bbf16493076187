//! Arrays in and out. Clean float64 arrays are read in place, and NumPy converts all others.

use numpy::{
    IntoPyArray, PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use ufo_core::Error;

use crate::errors::OrRaise;

/// A C-ordered, aligned float64 array.
pub struct Floats<'py>(Bound<'py, PyArrayDyn<f64>>);

impl<'py> Floats<'py> {
    #[inline]
    pub fn new(value: &Bound<'py, PyAny>, name: &str) -> PyResult<Self> {
        // A subclass may mean something else by its numbers, as a masked array does.
        if value.is_exact_instance_of::<PyUntypedArray>()
            && let Ok(array) = value.cast::<PyArrayDyn<f64>>()
            && array.is_c_contiguous()
            && array.data().is_aligned()
        {
            return Ok(Self(array.clone()));
        }
        Self::converted(value, name)
    }

    #[cold]
    fn converted(value: &Bound<'py, PyAny>, name: &str) -> PyResult<Self> {
        static CONVERT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let convert = CONVERT.import(value.py(), "ufo_fast._arrays", "convert")?;
        Ok(Self(convert.call1((value, name))?.cast_into()?))
    }

    /// An array of shape `(dim,)`. At dimension 1 a scalar will do.
    #[inline]
    pub fn vector(value: &Bound<'py, PyAny>, name: &str, dim: usize) -> PyResult<Self> {
        let floats = Self::new(value, name)?;
        match floats.shape() {
            [length] if *length == dim => Ok(floats),
            [] if dim == 1 => Ok(floats),
            _ => Err(floats.wrong_shape(name, &format!("({dim},)"))),
        }
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    #[cold]
    pub fn wrong_shape(&self, name: &str, expected: &str) -> PyErr {
        let sizes: Vec<_> = self.shape().iter().map(usize::to_string).collect();
        let comma = if sizes.len() == 1 { "," } else { "" };
        PyValueError::new_err(format!(
            "{name} must have shape {expected}, got ({}{comma})",
            sizes.join(", ")
        ))
    }

    #[inline]
    pub fn values(&self) -> &[f64] {
        match self.0.len() {
            0 => &[], // NumPy does not align an empty array.
            // SAFETY: the array is contiguous and aligned, and `self` keeps it alive.
            len => unsafe { std::slice::from_raw_parts(self.0.data(), len) },
        }
    }

    pub fn to_vec(&self) -> PyResult<Vec<f64>> {
        copy(self.values()).or_raise()
    }

    /// Keep the numbers, without a copy, for use while the GIL is released.
    pub fn keep(self) -> Kept {
        Kept { values: self.values(), array: self.0.unbind() }
    }
}

/// A borrowed array's numbers. As with NumPy's own loops, writing to them meanwhile is a race.
pub struct Kept {
    values: *const [f64],
    pub array: Py<PyArrayDyn<f64>>,
}

// SAFETY: the pointer is only read, and `array` keeps its target alive from any thread.
unsafe impl Send for Kept {}
// SAFETY: as for `Send`.
unsafe impl Sync for Kept {}

impl AsRef<[f64]> for Kept {
    #[inline(always)]
    fn as_ref(&self) -> &[f64] {
        // SAFETY: NumPy does not move or free the numbers of an array that has another reference.
        unsafe { &*self.values }
    }
}

/// A copy that reports a refused allocation.
pub fn copy(values: &[f64]) -> ufo_core::Result<Vec<f64>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(values.len())
        .map_err(|_| Error::OutOfMemory { bytes: size_of_val(values) })?;
    copy.extend_from_slice(values);
    Ok(copy)
}

pub fn new_array<'py>(py: Python<'py>, values: &[f64]) -> PyResult<Bound<'py, PyArray1<f64>>> {
    Ok(copy(values).or_raise()?.into_pyarray(py))
}

/// `value` as a C-ordered float64 array, which may be `value` itself. Missing values become NaN.
#[pyfunction]
pub fn as_float_array<'py>(
    value: &Bound<'py, PyAny>,
    name: &str,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    Ok(Floats::new(value, name)?.0)
}
