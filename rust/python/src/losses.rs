//! The native base of every loss.

use numpy::{IntoPyArray, PyArray1, PyArrayDyn};
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use ufo_core::Losses;

use crate::arguments::{number, number_or};
use crate::arrays::{Floats, Kept};
use crate::domain::Domain;
use crate::errors::OrRaise;

#[pyclass(frozen, subclass, module = "ufo_fast._core")]
pub struct Loss {
    pub losses: Losses<Kept>,
    #[pyo3(get, name = "_rows")]
    rows: Py<PyArrayDyn<f64>>,
    #[pyo3(get, name = "_targets")]
    targets: Option<Py<PyArrayDyn<f64>>>,
    #[pyo3(get, name = "_parameter")]
    parameter: f64,
}

impl Loss {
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
    /// `parameter` is Huber's delta or the quantile.
    #[new]
    #[pyo3(signature = (kind, rows, y, l2, parameter=None))]
    fn new(
        kind: &str,
        rows: &Bound<'_, PyAny>,
        y: Option<&Bound<'_, PyAny>>,
        l2: &Bound<'_, PyAny>,
        parameter: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        use ufo_core::Loss as Kind;
        let py = rows.py();
        let parameter =
            number_or(parameter, if kind == "Huber" { "delta" } else { "quantile" }, f64::NAN)?;
        let kind = match kind {
            "Linear" => Kind::Linear,
            "Quadratic" => Kind::Quadratic,
            "Squared" => Kind::Squared,
            "Absolute" => Kind::Absolute,
            "Huber" => Kind::Huber(parameter),
            "Quantile" => Kind::Quantile(parameter),
            "Logistic" => Kind::Logistic,
            "Hinge" => Kind::Hinge,
            "LogWealth" => Kind::LogWealth,
            _ => return Err(PyValueError::new_err(format!("there is no loss called {kind:?}"))),
        };
        let rows = Floats::new(rows, kind.rows_name())?;
        let (len, dim) = match *rows.shape() {
            [len, dim] if dim > 0 || len == 0 => (len, dim),
            [0] => (0, 0),
            _ => return Err(rows.wrong_shape(kind.rows_name(), "(rounds, dim)")),
        };
        let kept_rows = rows.keep();
        let kept_targets = y.map(|y| Floats::vector(y, "y", len)).transpose()?.map(Floats::keep);
        let rows = kept_rows.array.clone_ref(py);
        let targets = kept_targets.as_ref().map(|targets| targets.array.clone_ref(py));
        let losses =
            Losses::new(kind, kept_rows, dim, kept_targets, number(l2, "l2")?).or_raise()?;
        Ok(Self { losses, rows, targets, parameter })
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
        self.losses.value(self.row(t)?, Floats::vector(x, "x", self.dim())?.values()).or_raise()
    }

    /// Round t's gradient at x, as a new array.
    fn gradient<'py>(
        &self,
        t: isize,
        x: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let gradient =
            self.losses.gradient(self.row(t)?, Floats::vector(x, "x", self.dim())?.values());
        Ok(gradient.or_raise()?.into_pyarray(x.py()))
    }

    /// Every round's loss at x.
    fn values<'py>(&self, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (py, x) = (x.py(), Floats::vector(x, "x", self.dim())?.to_vec()?);
        Ok(py.detach(|| self.losses.values(&x)).or_raise()?.into_pyarray(py))
    }

    /// A positive bound on the length of every round's gradient, anywhere in the domain.
    fn lipschitz(&self, domain: &Bound<'_, Domain>) -> PyResult<f64> {
        let (py, domain) = (domain.py(), &domain.get().0);
        py.detach(|| self.losses.lipschitz(domain)).or_raise()
    }
}
