//! The native base of every learner. The Python classes add only signatures and documentation.

use numpy::{IntoPyArray, PyArray1, PyArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use ufo_core::algorithms::ALGORITHMS;
use ufo_core::buffer::copied;
use ufo_core::kinds::Arguments;
use ufo_core::learners::{Catalog, Entries};
use ufo_core::{Feedback, Settings, Space};

use crate::arguments::{number, number_or};
use crate::arrays::Floats;
use crate::domain::Domain;
use crate::errors::OrRaise;
use crate::fleet::Built;
use crate::keywords::{Keywords, entry, to_dict};
use crate::labels::{Labels, compare, labels};
use crate::rows::plain_row;
use crate::shared::{HEAVY_BYTES, Shared};
use crate::state::{new_bytes, save};

type Array<'py> = Bound<'py, PyArray1<f64>>;

/// An entry touches two cache lines.
const HEAVY_ENTRIES: usize = HEAVY_BYTES / 128;

#[pyclass(frozen, subclass, weakref, module = "ufo_fast._core")]
pub struct Learner {
    pub shared: Shared<ufo_core::Learner>,
    /// The number of coordinates.
    #[pyo3(get)]
    pub dim: usize,
    /// About the memory that one round touches.
    pub round_bytes: usize,
    /// Its domain, with any labels that it was given.
    #[pyo3(get, name = "_domain")]
    pub domain: Option<Py<Domain>>,
    /// Whether its domain's projection is Python, which must not run under the lock.
    #[pyo3(get, name = "_calls_python")]
    calls_python: bool,
}

impl Learner {
    fn is_heavy(&self) -> bool {
        self.round_bytes >= HEAVY_BYTES
    }

    /// One number for each coordinate. Any labels must be in the order of its own.
    #[inline(always)]
    fn vector<'py>(&self, value: &Bound<'py, PyAny>, name: &str) -> PyResult<Floats<'py>> {
        let floats = Floats::vector(value, name, self.dim)?;
        if !floats.is(value)
            && let Some(found) = labels(value)?
        {
            let py = value.py();
            let known =
                self.shared.with(py, false, |it| it.settings().labels.as_deref().map(Vec::from));
            compare(py, Some(&found), name, known.as_ref(), "the learner's")?;
        }
        Ok(floats)
    }

    /// Do `work`, which may project, on a spare copy. Swap that in if no other update came first.
    fn on_spare<R>(
        &self,
        py: Python<'_>,
        mut work: impl FnMut(&mut ufo_core::Learner) -> ufo_core::Result<R>,
    ) -> PyResult<R> {
        loop {
            let mut spare = self.shared.cloned(py)?;
            let rounds = spare.rounds();
            let result = work(&mut spare).or_raise()?;
            let swap = |learner: &mut ufo_core::Learner| {
                (learner.rounds() == rounds).then(|| std::mem::swap(learner, &mut spare))
            };
            if self.shared.with(py, false, swap).is_some() {
                return Ok(result);
            }
        }
    }

    /// Ask it a question that may need a projection.
    fn ask<R: Send>(
        &self,
        py: Python<'_>,
        heavy: bool,
        question: impl FnOnce(&ufo_core::Learner) -> ufo_core::Result<R> + Send,
    ) -> PyResult<R> {
        if self.calls_python {
            return question(&self.shared.cloned(py)?).or_raise();
        }
        self.shared.with(py, heavy, |learner| question(learner)).or_raise()
    }

    /// An action as the user holds it.
    fn action(&self, value: &Bound<'_, PyAny>, name: &str) -> PyResult<Vec<f64>> {
        match &self.domain {
            Some(domain) => domain.get().point(value, name),
            None => self.vector(value, name)?.to_vec(),
        }
    }

    #[inline]
    fn learn(
        &self,
        gradient: &Bound<'_, PyAny>,
        at: Option<&Bound<'_, PyAny>>,
        strong_convexity: f64,
    ) -> PyResult<()> {
        let (py, at) = (gradient.py(), at.map(|at| self.action(at, "at")).transpose()?);
        let learn = |learner: &mut ufo_core::Learner, gradient: &[f64]| {
            learner.learn(Feedback { gradient, at: at.as_deref(), strong_convexity })
        };
        if self.calls_python {
            let copy = self.vector(gradient, "gradient")?.to_vec()?;
            return self.on_spare(py, |learner| learn(learner, &copy));
        }
        if let Some(list) = plain_row(gradient, self.dim) {
            return self
                .shared
                .with(py, self.is_heavy(), |learner| learn(learner, &list))
                .or_raise();
        }
        let floats = self.vector(gradient, "gradient")?;
        let outcome = if !self.is_heavy()
            && let Some(mut learner) = self.shared.if_free()
        {
            learn(&mut learner, floats.values())
        } else {
            // Without the GIL, another thread could change the array after it was checked.
            let copy = floats.to_vec()?;
            self.shared.with(py, true, |learner| learn(learner, &copy))
        };
        outcome.or_raise()
    }

    /// `domain` is the one that it was built on, if that came from Python.
    pub fn around(
        py: Python<'_>,
        mut learner: ufo_core::Learner,
        domain: Option<&Domain>,
    ) -> PyResult<Self> {
        let own = || learner.settings().space.domain().cloned().map(Domain::from);
        let domain = domain.map(|domain| domain.share(py)).or_else(own);
        domain.iter().try_for_each(|domain| domain.share_labels(py, &mut learner))?;
        Ok(Self {
            calls_python: domain.as_ref().is_some_and(Domain::is_custom),
            domain: domain.map(|domain| Py::new(py, domain)).transpose()?,
            dim: learner.dim(),
            round_bytes: learner.memory(),
            shared: Shared::new(learner),
        })
    }

    fn from_arguments(name: &str, arguments: &Bound<'_, PyDict>) -> PyResult<Self> {
        let (py, given) = (arguments.py(), Keywords(arguments));
        let value = arguments.get_item("domain")?;
        let (space, domain) = match &value {
            Some(value) => {
                let domain = as_domain(value)?;
                if let Some(start) = given.given("start")? {
                    arguments.set_item("start", domain.point(&start, "start")?.into_pyarray(py))?;
                }
                (Space::Within(domain.0.clone()), Some(domain))
            }
            None => {
                let dim = (&given as &dyn Arguments).required("dim", Arguments::size);
                (Space::Unbounded(dim.or_raise()?), None)
            }
        };
        let settings = Settings::from_arguments(entry(ALGORITHMS, name)?, space, &given);
        Self::around(py, settings.and_then(ufo_core::Learner::new).or_raise()?, domain)
    }
}

fn as_domain<'a>(value: &'a Bound<'_, PyAny>) -> PyResult<&'a Domain> {
    let expected = "domain must be a Ball, a Box, a Simplex or another Domain";
    let refuse = |_| PyTypeError::new_err(format!("{expected}, got {value:?}"));
    value.cast::<Domain>().map(Bound::get).map_err(refuse)
}

#[pymethods]
impl Learner {
    /// From saved bytes and perhaps their `domain`, from another learner, or from a class's name and
    /// arguments.
    #[new]
    #[pyo3(signature = (source, /, **arguments))]
    fn new(source: &Bound<'_, PyAny>, arguments: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let py = source.py();
        if let Some(built) = Built::take(source) {
            return Ok(built);
        }
        if let Ok(other) = source.cast::<Self>().map(Bound::get) {
            let clone = other.shared.cloned(py)?;
            return Self::around(py, clone, other.domain.as_ref().map(Py::get));
        }
        let value = match (arguments, source.extract::<&str>()) {
            (Some(arguments), Ok(name)) => return Self::from_arguments(name, arguments),
            (Some(arguments), Err(_)) => Keywords(arguments).given("domain")?,
            (None, _) => None,
        };
        let (bytes, domain): (&[u8], _) =
            (source.extract()?, value.as_ref().map(as_domain).transpose()?);
        let catalog =
            domain.iter().fold(Catalog::default(), |all, it| all.with_given(it.0.clone()));
        let learner =
            py.detach(|| ufo_core::Learner::from_bytes_with(bytes, &catalog)).or_raise()?;
        let domain = domain.filter(|_| learner.settings().space.domain().is_some());
        Self::around(py, learner, domain)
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
        let action = self.shared.with(py, false, |learner| copied(learner.predict()));
        Ok(action.or_raise()?.into_pyarray(py))
    }

    /// Learn from the gradient of this round's loss at the action. A refusal changes nothing.
    ///
    /// For a late gradient, `at` is the earlier action at which it was taken.
    #[pyo3(signature = (gradient, *, at=None))]
    fn update(&self, gradient: &Bound<'_, PyAny>, at: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        self.learn(gradient, at, 0.0)
    }

    /// Learn from the gradient of a loss that is `strong_convexity`-strongly convex.
    ///
    /// For a late gradient, `at` is the earlier action at which it was taken.
    #[pyo3(signature = (gradient, strong_convexity=None, *, at=None), text_signature = "($self, gradient, strong_convexity=0.0, *, at=None)")]
    fn _update_with_modulus(
        &self,
        gradient: &Bound<'_, PyAny>,
        strong_convexity: Option<&Bound<'_, PyAny>>,
        at: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        self.learn(gradient, at, number_or(strong_convexity, "strong_convexity", 0.0)?)
    }

    /// This round's action, or only the coordinates in `indices`, as a new array.
    #[pyo3(signature = (indices=None))]
    fn _predict_entries<'py>(
        &self,
        py: Python<'py>,
        indices: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Array<'py>> {
        let Some(indices) = indices else { return self.predict(py) };
        let indices = crate::indices::indices(indices, self.dim)?;
        let array = PyArray1::<f64>::zeros(py, indices.len(), false);
        // SAFETY: nobody else has the new array.
        let action = unsafe { array.as_slice_mut() }?;
        let heavy = indices.len() >= HEAVY_ENTRIES;
        self.shared
            .with(py, heavy, |learner| learner.predict_entries(&indices, action))
            .or_raise()?;
        Ok(array)
    }

    /// Learn from the gradient of this round's loss at the action. A refusal changes nothing.
    ///
    /// With `indices`, `gradient` holds those coordinates, and all others are 0. Repeats are summed.
    /// For a late gradient, `at` is the earlier action, in the same coordinates.
    #[pyo3(signature = (gradient, *, indices=None, at=None))]
    fn _update_entries(
        &self,
        gradient: &Bound<'_, PyAny>,
        indices: Option<&Bound<'_, PyAny>>,
        at: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let Some(indices) = indices else { return self.learn(gradient, at, 0.0) };
        let (py, indices) = (gradient.py(), crate::indices::indices(indices, self.dim)?);
        let read = |value: &Bound<'_, PyAny>, name| match plain_row(value, indices.len()) {
            Some(list) => Ok(list),
            None => Floats::vector(value, name, indices.len())?.to_vec(),
        };
        let (gradient, at) =
            (read(gradient, "gradient")?, at.map(|at| read(at, "at")).transpose()?);
        let entries = Entries { indices: Some(&indices), gradient: &gradient, at: at.as_deref() };
        let heavy = indices.len() >= HEAVY_ENTRIES;
        self.shared.with(py, heavy, |learner| learner.learn_entries(entries)).or_raise()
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
        self.ask(py, false, |learner| learner.regret_bound(modulus, radius))
    }

    fn _dynamic_regret_bound(&self, path_length: &Bound<'_, PyAny>) -> PyResult<f64> {
        let (py, length) = (path_length.py(), number(path_length, "path_length")?);
        self.shared
            .with(py, self.is_heavy(), |learner| learner.dynamic_regret_bound(length))
            .or_raise()
    }

    /// Its whole state, which `from_bytes` restores in this release and every later one.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        new_bytes(
            py,
            &self.shared.with(py, self.is_heavy(), |learner| learner.to_bytes()).or_raise()?,
        )
    }

    fn _labels_or(&self, py: Python<'_>, labels: Labels) -> Option<Labels> {
        self.shared.with(py, false, |learner| learner.labels_or(&labels).map(<[_]>::to_vec))
    }

    fn _save(&self, py: Python<'_>, path: std::path::PathBuf) -> PyResult<()> {
        save(py, &self.shared, &path, ufo_core::Learner::to_bytes)
    }

    fn _arguments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let settings = self.shared.with(py, false, |learner| learner.settings().clone());
        to_dict(py, settings.arguments())
    }

    fn _families(&self, py: Python<'_>) -> Vec<&'static str> {
        self.shared
            .with(py, false, |learner| learner.families())
            .iter()
            .map(|family| family.name)
            .collect()
    }

    fn _experts<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<Vec<(&'static str, f64, f64, Array<'py>)>> {
        let experts = self.ask(py, self.is_heavy(), ufo_core::Learner::experts)?;
        Ok(experts
            .into_iter()
            .map(|e| (e.family, e.rate, e.weight, e.point.into_pyarray(py)))
            .collect())
    }

    fn __traverse__(&self, visit: pyo3::PyVisit<'_>) -> Result<(), pyo3::PyTraverseError> {
        visit.call(&self.domain)
    }

    fn __sizeof__(&self, py: Python<'_>) -> usize {
        self.shared.with(py, false, |learner| learner.memory())
    }
}
