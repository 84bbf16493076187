//! The native base of every loss.

mod custom;

use std::sync::OnceLock;

use numpy::{IntoPyArray, PyArray1, PyArrayDyn, PyArrayMethods};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use pyo3::{PyTraverseError, PyVisit};
use ufo_core::Losses;
use ufo_core::losses::LOSSES;

use custom::Custom;
pub use custom::Raised;

use crate::arguments::{flag, number};
use crate::arrays::{Floats, Kept, read_only_view};
use crate::domain::Domain;
use crate::errors::OrRaise;
use crate::keywords::{Keywords, entry, to_dict};
use crate::labels::{Labels, compare, labels, name_bad_cell, require_order, require_row_order};
use crate::sparse::sparse_rows;

#[pyclass(frozen, subclass, module = "ufo_fast._core")]
pub struct Loss {
    pub losses: Losses<Kept>,
    rows: Py<PyArrayDyn<f64>>,
    /// The SciPy matrix whose values those are, if it is sparse.
    sparse: Option<Py<PyAny>>,
    targets: Option<Py<PyArrayDyn<f64>>>,
    labels: OnceLock<Labels>,
    custom: Option<Custom>,
}

impl Loss {
    /// Whether a round calls the user's function, which may take any time.
    pub fn is_custom(&self) -> bool {
        self.custom.is_some()
    }

    fn point<'py>(&self, x: &Bound<'py, PyAny>) -> PyResult<Floats<'py>> {
        require_order(x, "x", self.labels.get(), "the losses")?;
        Floats::vector(x, "x", self.dim())
    }

    fn one_row<T>(
        &self,
        t: isize,
        x: &Bound<'_, PyAny>,
        find: impl FnOnce(&Losses<Kept>, usize, &[f64]) -> ufo_core::Result<T>,
    ) -> PyResult<T> {
        let (t, x) = (self.row(t)?, self.point(x)?);
        // A user's function could resize the array that x borrows.
        let own = self.is_custom().then(|| x.to_vec()).transpose()?;
        find(&self.losses, t, own.as_deref().unwrap_or(x.values())).or_raise()
    }

    /// A pass over the rows, without the GIL unless each row would take it back.
    fn each_row<T: Send>(
        &self,
        py: Python<'_>,
        pass: impl FnOnce() -> ufo_core::Result<T> + Send,
    ) -> PyResult<T> {
        if self._calls_python() { pass() } else { py.detach(pass) }.or_raise()
    }

    /// A negative t counts from the end.
    fn row(&self, t: isize) -> PyResult<usize> {
        let len = self.losses.len();
        let row = if t < 0 { len.checked_add_signed(t) } else { Some(t as usize) };
        row.filter(|&row| row < len).ok_or_else(|| {
            PyIndexError::new_err(format!("t must be one of the {len} rows, got {t}"))
        })
    }
}

#[pymethods]
impl Loss {
    /// From a class's name or a user's function, its data, and the loss's own arguments.
    #[new]
    #[pyo3(signature = (kind, rows, y, l2, copy, /, **arguments))]
    fn new<'py>(
        kind: &Bound<'py, PyAny>,
        rows: &Bound<'py, PyAny>,
        y: Option<&Bound<'py, PyAny>>,
        l2: &Bound<'_, PyAny>,
        copy: &Bound<'_, PyAny>,
        arguments: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Self> {
        let py = rows.py();
        let arguments = arguments.unwrap_or_else(|| PyDict::new(py));
        let (loss, custom) = match kind.cast::<PyString>() {
            Ok(name) => {
                let build = entry(LOSSES, name.to_str()?)?.build;
                (build(&Keywords(&arguments)).or_raise()?, None)
            }
            Err(_) => {
                let custom = Custom::new(kind, &Keywords(&arguments)).or_raise()?;
                (custom.clone().into(), Some(custom))
            }
        };
        let (name, copy) = (loss.inputs().rows, flag(copy, "copy")?);
        let read = if copy { Floats::owned } else { Floats::new };
        let (sparse, pattern) = sparse_rows(rows, name)?.unzip();
        let matrix = match &sparse {
            Some(sparse) => Floats::new(&sparse.getattr("data")?, name)?,
            None => read(rows, name)?,
        };
        let (len, width) = match *matrix.shape() {
            _ if sparse.is_some() => rows.getattr("shape")?.extract()?,
            [len, width] if width > 0 || len == 0 => (len, width),
            [0] => (0, 0),
            [len] if custom.is_some() => (len, 1),
            _ if custom.is_some() => return Err(matrix.wrong_shape(name, "(rounds, width)")),
            _ => return Err(matrix.wrong_shape(name, "(rounds, dim)")),
        };
        let matrix = matrix.pin()?;
        let targets = y.map(|y| read(y, "y")?.column(y, "y", len)?.pin()).transpose()?;
        require_row_order(&[(name, Some(rows)), ("y", y)])?;
        Ok(Self {
            rows: matrix.array.clone_ref(py),
            targets: targets.as_ref().map(|targets| targets.array.clone_ref(py)),
            sparse: sparse.map(Bound::unbind),
            losses: match pattern {
                Some(pattern) => Losses::sparse(loss, matrix, pattern, targets, number(l2, "l2")?),
                None => Losses::new(loss, matrix, width, targets, number(l2, "l2")?),
            }
            .or_raise()
            .map_err(|error| name_bad_cell(error, rows, name, false))?,
            labels: labels(rows)?.map_or_else(OnceLock::new, OnceLock::from),
            custom,
        })
    }

    /// The function may refer back to these losses. Its holders here share one reference.
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(self._function())
    }

    #[getter]
    fn _function(&self) -> Option<&Py<PyAny>> {
        self.custom.as_ref().map(|custom| &*custom.function)
    }

    /// Such losses must not be evaluated under a learner's lock.
    #[getter]
    fn _calls_python(&self) -> bool {
        self.custom.as_ref().is_some_and(|custom| !custom.is_compiled())
    }

    #[getter]
    fn _arguments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        to_dict(py, self.losses.loss().named_arguments())
    }

    #[getter]
    fn _rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match &self.sparse {
            // A new matrix on the same read-only arrays, as a matrix's own attributes can be set.
            Some(sparse) => sparse.bind(py).get_type().call1((sparse,)),
            None => read_only_view(self.rows.bind(py)),
        }
    }

    #[getter]
    fn _targets<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.targets.as_ref().map(|targets| read_only_view(targets.bind(py))).transpose()
    }

    #[getter]
    fn _column_labels(&self) -> Option<Labels> {
        self.labels.get().cloned()
    }

    /// Give a slice, or an unpickled copy, its columns' labels.
    fn __setstate__(&self, labels: Labels) {
        self.labels.get_or_init(|| labels);
    }

    fn __len__(&self) -> usize {
        self.losses.len()
    }

    /// The number of coordinates.
    #[getter]
    fn dim(&self) -> usize {
        self.losses.dim()
    }

    /// Each round adds `l2 / 2 * |x|**2`.
    #[getter]
    fn l2(&self) -> f64 {
        self.losses.l2()
    }

    /// A modulus that every round's loss has.
    #[getter]
    fn strong_convexity(&self) -> f64 {
        self.losses.strong_convexity()
    }

    /// Round t's loss at x.
    fn value(&self, t: isize, x: &Bound<'_, PyAny>) -> PyResult<f64> {
        self.one_row(t, x, Losses::value)
    }

    /// Round t's gradient at x, as a new array.
    fn gradient<'py>(
        &self,
        t: isize,
        x: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(self.one_row(t, x, Losses::gradient)?.into_pyarray(x.py()))
    }

    /// Every round's loss at x.
    fn values<'py>(&self, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (py, x) = (x.py(), self.point(x)?.to_vec()?);
        Ok(self.each_row(py, || self.losses.values(&x))?.into_pyarray(py))
    }

    fn _tangent<'py>(
        &self,
        t: isize,
        x: &Bound<'py, PyAny>,
    ) -> PyResult<(f64, Bound<'py, PyArray1<f64>>)> {
        let (value, gradient) = self.one_row(t, x, Losses::tangent)?;
        Ok((value, gradient.into_pyarray(x.py())))
    }

    fn _tangents<'py>(
        &self,
        x: &Bound<'py, PyAny>,
    ) -> PyResult<(Bound<'py, PyArray1<f64>>, Bound<'py, PyAny>)> {
        let (py, x) = (x.py(), self.point(x)?.to_vec()?);
        let (values, gradients) = self.each_row(py, || self.losses.tangents(&x))?;
        let gradients = gradients.into_pyarray(py).reshape([values.len(), x.len()])?;
        Ok((values.into_pyarray(py), gradients.into_any()))
    }

    /// A positive bound on the length of every round's gradient, anywhere in the domain.
    fn lipschitz(&self, domain: &Bound<'_, Domain>) -> PyResult<f64> {
        compare(domain.py(), domain.get().labels(), "domain", self.labels.get(), "the losses")?;
        let (py, domain) = (domain.py(), &domain.get().0);
        py.detach(|| self.losses.lipschitz(domain)).or_raise()
    }
}
