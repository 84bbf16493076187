//! Arrays in and out. Clean float64 arrays are read in place, and NumPy converts all others.

use numpy::ndarray::Dimension;
use numpy::{
    IntoPyArray, PyArray, PyArray1, PyArrayDescr, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods,
    PyUntypedArray, PyUntypedArrayMethods, dtype,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyMemoryView, PyType, PyWeakrefReference};
use ufo_core::buffer::copied;

use crate::errors::OrRaise;
use crate::labels::labels;

/// A C-ordered, aligned float64 array.
pub struct Floats<'py>(Bound<'py, PyArrayDyn<f64>>);

impl<'py> Floats<'py> {
    #[inline]
    pub fn new(value: &Bound<'py, PyAny>, name: &str) -> PyResult<Self> {
        Self::clean(value).map_or_else(|| Self::converted(value, name, false), Ok)
    }

    /// A copy that nobody else has. NumPy allocates it, because it asks for huge pages.
    pub fn owned(value: &Bound<'py, PyAny>, name: &str) -> PyResult<Self> {
        let owned = match Self::clean(value) {
            Some(_) => Self(value.call_method0("copy")?.cast_into()?),
            None => Self::converted(value, name, true)?,
        };
        Ok(Self(read_only(owned.0)))
    }

    #[inline]
    fn clean(value: &Bound<'py, PyAny>) -> Option<Self> {
        // Asking NumPy for these each time would cost a small round a twentieth of its time.
        static USUAL: PyOnceLock<(Py<PyType>, Py<PyArrayDescr>)> = PyOnceLock::new();
        let py = value.py();
        let (ndarray, float64) = USUAL
            .get_or_init(py, || (py.get_type::<PyUntypedArray>().into(), dtype::<f64>(py).into()));
        // A subclass may mean something else by its numbers, as a masked array does.
        if value.get_type_ptr() != ndarray.as_ptr().cast() {
            return None;
        }
        // SAFETY: it is an array, and it is not read unless its dtype is float64.
        let array = unsafe { value.cast_unchecked::<PyArrayDyn<f64>>() };
        let is_clean = array.dtype().is_equiv_to(float64.bind(py))
            && array.is_c_contiguous()
            && array.data().is_aligned();
        is_clean.then(|| Self(array.clone()))
    }

    #[cold]
    fn converted(value: &Bound<'py, PyAny>, name: &str, copy: bool) -> PyResult<Self> {
        static CONVERT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let convert = CONVERT.import(value.py(), "ufo_fast._arrays", "convert")?;
        Ok(Self(convert.call1((value, name, copy))?.cast_into()?))
    }

    /// An array of shape `(dim,)`, or a frame of one row. At dimension 1 a scalar will do.
    #[inline(always)]
    pub fn vector(value: &Bound<'py, PyAny>, name: &str, dim: usize) -> PyResult<Self> {
        // With no GIL, another thread could change the numbers between their check and their use.
        let read = if cfg!(Py_GIL_DISABLED) { Self::owned } else { Self::new };
        read(value, name)?.flat(value, name, dim, [1, dim])
    }

    /// These numbers, read from `value`, as one for each row. A frame of one column will do.
    pub fn column(self, value: &Bound<'py, PyAny>, name: &str, rows: usize) -> PyResult<Self> {
        self.flat(value, name, rows, [rows, 1])
    }

    #[inline]
    fn flat(
        self,
        value: &Bound<'py, PyAny>,
        name: &str,
        len: usize,
        as_frame: [usize; 2],
    ) -> PyResult<Self> {
        match self.shape() {
            [length] if *length == len => Ok(self),
            [] if len == 1 => Ok(self),
            shape if shape == as_frame && labels(value)?.is_some() => Ok(self),
            _ => Err(self.wrong_shape(name, &format!("({len},)"))),
        }
    }

    /// Whether it is `value` itself, which is then a plain array.
    #[inline]
    pub fn is(&self, value: &Bound<'py, PyAny>) -> bool {
        self.0.is(value)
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
        copied(self.values()).or_raise()
    }

    /// Keep the numbers, without a copy, for use while the GIL is released.
    pub fn keep(self) -> Kept {
        Kept { values: self.values(), array: self.0.unbind(), pins: Vec::new() }
    }

    /// As [`keep`](Self::keep), for longer than a call: its caller may then try to resize the array.
    pub fn pin(self) -> PyResult<Kept> {
        let mut holder = self.0.clone().into_any();
        let mut kept = self.keep();
        while !holder.is_none() {
            if holder.is_instance_of::<PyUntypedArray>() {
                kept.pins.push(PyWeakrefReference::new(&holder)?.unbind());
            }
            let link = if holder.is_instance_of::<PyMemoryView>() { "obj" } else { "base" };
            let Some(next) = holder.getattr_opt(link)? else { break };
            holder = next;
        }
        Ok(kept)
    }
}

/// An array's numbers. As with NumPy's own loops, writing to them meanwhile is a race.
pub struct Kept {
    values: *const [f64],
    pub array: Py<PyArrayDyn<f64>>,
    /// NumPy will not resize an array that has a weak reference, even with `refcheck=False`.
    pins: Vec<Py<PyWeakrefReference>>,
}

// SAFETY: the pointer is only read, and `array` keeps its target alive from any thread.
unsafe impl Send for Kept {}
// SAFETY: as for `Send`.
unsafe impl Sync for Kept {}

impl AsRef<[f64]> for Kept {
    #[inline(always)]
    fn as_ref(&self) -> &[f64] {
        // SAFETY: NumPy does not free an array that has a reference, or move one that is pinned.
        unsafe { &*self.values }
    }
}

/// The relative spacing of the floats that `value` came in, or 0 if float64's is no finer.
pub fn epsilon(value: &Bound<'_, PyAny>) -> PyResult<f64> {
    if Floats::clean(value).is_some() {
        return Ok(0.0);
    }
    value.py().import("ufo_fast._arrays")?.call_method1("epsilon", (value,))?.extract()
}

/// A read-only copy, for an attribute: a write to it would otherwise do nothing, silently.
pub fn new_array<'py>(py: Python<'py>, values: &[f64]) -> PyResult<Bound<'py, PyArray1<f64>>> {
    Ok(read_only(copied(values).or_raise()?.into_pyarray(py)))
}

/// The same numbers, which cannot be changed through the result.
pub fn read_only_view<'py>(array: &Bound<'py, PyArrayDyn<f64>>) -> PyResult<Bound<'py, PyAny>> {
    let view = array.call_method0("view")?;
    view.call_method1("setflags", (false,))?;
    Ok(view)
}

/// Take away the right to write from an array that was just made.
fn read_only<D: Dimension>(array: Bound<'_, PyArray<f64, D>>) -> Bound<'_, PyArray<f64, D>> {
    array.readwrite().make_nonwriteable();
    array
}

/// `value` as a C-ordered float64 array, which may be `value` itself. Missing values become NaN.
#[pyfunction]
pub fn as_float_array<'py>(
    value: &Bound<'py, PyAny>,
    name: &str,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    Ok(Floats::new(value, name)?.0)
}
