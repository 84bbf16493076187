//! The native base of every learner. The Python classes add only signatures and documentation.

use numpy::{IntoPyArray, PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::arguments::{number, number_or};
use crate::arrays::{Floats, copy};
use crate::errors::OrRaise;
use crate::settings;
use crate::shared::{HEAVY_BYTES, Shared};
use crate::state::{new_bytes, save};

type Array<'py> = Bound<'py, PyArray1<f64>>;

#[pyclass(frozen, subclass, weakref, module = "ufo_fast._core")]
pub struct Learner {
    pub shared: Shared<ufo_core::Learner>,
    /// The number of coordinates.
    #[pyo3(get)]
    pub dim: usize,
    /// About the memory that one round touches.
    pub round_bytes: usize,
}

impl Learner {
    fn is_heavy(&self) -> bool {
        self.round_bytes >= HEAVY_BYTES
    }

    #[inline]
    fn learn(&self, gradient: &Bound<'_, PyAny>, strong_convexity: f64) -> PyResult<()> {
        let floats = Floats::vector(gradient, "gradient", self.dim)?;
        let outcome = if !self.is_heavy()
            && let Some(mut learner) = self.shared.if_free()
        {
            learner.update_with_modulus(floats.values(), strong_convexity)
        } else {
            // Without the GIL, another thread could change the array after it was checked.
            let copy = floats.to_vec()?;
            self.shared.with(gradient.py(), true, |learner| {
                learner.update_with_modulus(&copy, strong_convexity)
            })
        };
        outcome.or_raise()
    }
}

#[pymethods]
impl Learner {
    /// From saved bytes, or from a class's name and arguments.
    #[new]
    #[pyo3(signature = (source, /, **arguments))]
    fn new(source: &Bound<'_, PyAny>, arguments: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let learner = match arguments {
            Some(arguments) => {
                ufo_core::Learner::new(settings::from_arguments(source.extract()?, arguments)?)
            }
            None => {
                let bytes: &[u8] = source.extract()?;
                source.py().detach(|| ufo_core::Learner::from_bytes(bytes))
            }
        }
        .or_raise()?;
        Ok(Self { dim: learner.dim(), round_bytes: learner.memory(), shared: Shared::new(learner) })
    }

    /// This round's action, as a new array. It changes nothing.
    fn predict<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        if !self.is_heavy() {
            // SAFETY: the array is filled below before anything reads it, or dropped.
            let array = unsafe { PyArray1::<f64>::new(py, self.dim, false) };
            if let Some(learner) = self.shared.if_free() {
                // SAFETY: the new array has room for `dim` numbers, and nobody else has it.
                unsafe {
                    array.data().copy_from_nonoverlapping(learner.predict().as_ptr(), self.dim)
                };
                return Ok(array);
            }
        }
        let action = self.shared.with(py, false, |learner| copy(learner.predict()));
        Ok(action.or_raise()?.into_pyarray(py))
    }

    /// Learn from the gradient of this round's loss at the action. A refusal changes nothing.
    fn update(&self, gradient: &Bound<'_, PyAny>) -> PyResult<()> {
        self.learn(gradient, 0.0)
    }

    /// Learn from the gradient of a loss that is `strong_convexity`-strongly convex.
    #[pyo3(signature = (gradient, strong_convexity=None), text_signature = "($self, gradient, strong_convexity=0.0)")]
    fn _update_with_modulus(
        &self,
        gradient: &Bound<'_, PyAny>,
        strong_convexity: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        self.learn(gradient, number_or(strong_convexity, "strong_convexity", 0.0)?)
    }

    /// The updates that it has accepted.
    #[getter]
    fn rounds(&self, py: Python<'_>) -> u64 {
        self.shared.with(py, false, |learner| learner.rounds())
    }

    /// The updates whose gradient `clip=True` scaled down.
    #[getter]
    fn clipped_rounds(&self, py: Python<'_>) -> u64 {
        self.shared.with(py, false, |learner| learner.clipped_rounds())
    }

    /// A bound on the regret so far, if each loss was `strong_convexity`-strongly convex.
    ///
    /// It is against the best point of the domain, and exact for linear and for quadratic losses. An
    /// unconstrained learner needs a `radius` instead, which is measured from its start.
    #[pyo3(signature = (strong_convexity=None, radius=None), text_signature = "($self, strong_convexity=0.0, radius=None)")]
    fn regret_bound(
        &self,
        py: Python<'_>,
        strong_convexity: Option<&Bound<'_, PyAny>>,
        radius: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<f64> {
        let modulus = number_or(strong_convexity, "strong_convexity", 0.0)?;
        let radius = radius.map(|radius| number(radius, "radius")).transpose()?;
        self.shared.with(py, false, |learner| learner.regret_bound(modulus, radius)).or_raise()
    }

    /// Its whole state, which `from_bytes` restores in this release and every later one.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        new_bytes(
            py,
            &self.shared.with(py, self.is_heavy(), |learner| learner.to_bytes()).or_raise()?,
        )
    }

    fn _save(&self, py: Python<'_>, path: std::path::PathBuf) -> PyResult<()> {
        save(py, &self.shared, &path, ufo_core::Learner::to_bytes)
    }

    fn _arguments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        settings::to_arguments(
            py,
            &self.shared.with(py, false, |learner| learner.settings().clone()),
        )
    }

    fn _families(&self, py: Python<'_>) -> Vec<&'static str> {
        self.shared.with(py, false, |learner| learner.families().collect())
    }

    fn _experts<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<Vec<(&'static str, f64, f64, Array<'py>)>> {
        let experts =
            self.shared.with(py, self.is_heavy(), |learner| learner.experts()).or_raise()?;
        Ok(experts
            .into_iter()
            .map(|e| (e.family, e.rate, e.weight, e.point.into_pyarray(py)))
            .collect())
    }

    fn __sizeof__(&self, py: Python<'_>) -> usize {
        self.shared.with(py, false, |learner| learner.memory())
    }
}
