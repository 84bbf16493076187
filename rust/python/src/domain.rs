//! The native base of every domain. The Python classes add only signatures and documentation.

use std::sync::OnceLock;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{PyTraverseError, PyVisit};
use ufo_core::domains::{Ball, Cuboid, CustomDomain, DOMAINS};
use ufo_core::kinds::{Arguments, Kind};

use crate::arrays::{Floats, epsilon, new_array};
use crate::errors::OrRaise;
use crate::keywords::{Keywords, entry, to_dict};
use crate::labels::{Labels, compare, labels, require_order};
use crate::projection::{Projection, for_core};

type Array<'py> = Bound<'py, PyArray1<f64>>;

/// A convex set that actions stay in.
#[pyclass(frozen, subclass, module = "ufo_fast._core")]
pub struct Domain(pub ufo_core::Domain, OnceLock<Labels>, Option<Py<Projection>>);

impl From<ufo_core::Domain> for Domain {
    fn from(domain: ufo_core::Domain) -> Self {
        Self(domain, OnceLock::new(), None)
    }
}

impl Domain {
    /// The same set, with its labels and any projection of the user's.
    pub fn share(&self, py: Python<'_>) -> Self {
        Self(self.0.clone(), self.1.clone(), self.2.as_ref().map(|owner| owner.clone_ref(py)))
    }

    /// Whether its projection is Python.
    pub fn is_custom(&self) -> bool {
        self.2.is_some()
    }

    fn custom(project: Bound<'_, PyAny>, given: &Keywords) -> PyResult<Self> {
        let owner = Bound::new(project.py(), Projection(project.unbind()))?;
        let around = Ball::from_arguments(given).or_raise()?;
        let center = given.array("projected_center").or_raise()?.map(|center| center.values);
        let set = CustomDomain::new(for_core(&owner)?, around, center).or_raise()?;
        Ok(Self(set.into(), OnceLock::new(), Some(owner.unbind())))
    }

    /// The labels that its corners or its centre came with.
    pub fn labels(&self) -> Option<&Labels> {
        self.1.get()
    }

    /// Give a learner these labels to save, or take those that it was saved with.
    pub fn share_labels(&self, py: Python<'_>, learner: &mut ufo_core::Learner) -> PyResult<()> {
        match (learner.labels_or(self.labels().map_or(&[], Vec::as_slice)), self.labels()) {
            (Some(saved), None) => self.__setstate__(saved.to_vec()),
            (Some(saved), Some(ours)) if saved != ours => {
                compare(py, Some(ours), "domain", Some(&saved.to_vec()), "the saved one")?;
            }
            _ => {}
        }
        Ok(())
    }

    fn coordinates(&self, value: &Bound<'_, PyAny>, name: &str) -> PyResult<Vec<f64>> {
        require_order(value, name, self.labels(), "the domain")?;
        Floats::vector(value, name, self.dim())?.to_vec()
    }

    /// `value`, moved onto the domain if it is outside only by the rounding of a narrow float.
    pub fn point(&self, value: &Bound<'_, PyAny>, name: &str) -> PyResult<Vec<f64>> {
        /// Room for the few operations that normalise a vector.
        const ROUNDINGS: f64 = 4.0;
        let point = self.coordinates(value, name)?;
        let slack = ROUNDINGS * epsilon(value)?;
        if slack == 0.0
            || self.0.check_point(&point).is_err()
            || self.0.contains(&point).or_raise()?
        {
            return Ok(point);
        }
        let nearest = self.0.nearest(&point, None).or_raise()?;
        let gaps = point.iter().zip(&nearest).map(|(x, near)| (x - near).abs());
        let is_rounding = match self.0.downcast::<Cuboid>() {
            // Each coordinate of a box has its own unit.
            Some(_) => gaps.zip(&point).all(|(gap, x)| gap <= slack * x.abs()),
            None => {
                gaps.fold(0.0, f64::hypot) <= slack * point.iter().copied().fold(0.0, f64::hypot)
            }
        };
        Ok(if is_rounding { nearest } else { point })
    }
}

#[pymethods]
impl Domain {
    /// From another domain, or from a class's name and arguments.
    #[new]
    #[pyo3(signature = (source, /, **arguments))]
    fn new(source: &Bound<'_, PyAny>, arguments: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let Some(arguments) = arguments else {
            return Ok(source.cast::<Self>()?.get().share(source.py()));
        };
        let given = Keywords(arguments);
        match given.given("project")? {
            Some(project) => Self::custom(project, &given),
            None => Ok((entry(DOMAINS, source.extract()?)?.build)(&given).or_raise()?.into()),
        }
    }

    /// The number of coordinates.
    #[getter]
    fn dim(&self) -> usize {
        self.0.dim()
    }

    /// The greatest Euclidean distance between two points, or a bound on it.
    #[getter]
    fn diameter(&self) -> f64 {
        self.0.diameter()
    }

    /// Where learners start, as a read-only array.
    #[getter]
    fn center<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        new_array(py, &self.0.center().or_raise()?)
    }

    /// Whether `x` is in the domain, to 1e-10 of its size or to the rounding of `x`'s dtype.
    fn contains(&self, x: &Bound<'_, PyAny>) -> PyResult<bool> {
        let x = self.point(x, "x")?;
        self.0.check_point(&x).or_raise()?;
        self.0.contains(&x).or_raise()
    }

    /// The nearest point to `x`: in the Euclidean norm, or in that of a symmetric positive definite
    /// `metric`.
    #[pyo3(signature = (x, metric=None))]
    fn project<'py>(
        &self,
        x: &Bound<'py, PyAny>,
        metric: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Array<'py>> {
        let (py, dim) = (x.py(), self.dim());
        if let Some(metric) = metric {
            require_order(metric, "metric", self.labels(), "the domain")?;
            require_order(metric, "metric", labels(x)?.as_ref(), "x")?;
        }
        let x = self.coordinates(x, "x")?;
        let nearest = match metric.map(|metric| Floats::new(metric, "metric")).transpose()? {
            None => self.0.nearest(&x, None),
            Some(metric) if metric.shape() == [dim, dim] => {
                let metric = metric.to_vec()?;
                py.detach(|| self.0.nearest(&x, Some(&metric)))
            }
            Some(metric) => return Err(metric.wrong_shape("metric", &format!("({dim}, {dim})"))),
        };
        Ok(nearest.or_raise()?.into_pyarray(py))
    }

    /// No point is farther than this from the centre.
    #[getter]
    fn _radius(&self) -> f64 {
        self.0.radius()
    }

    /// The user's projection, if it has one.
    #[getter]
    fn _function(&self, py: Python<'_>) -> Option<Py<PyAny>> {
        self.2.as_ref().map(|owner| owner.get().0.clone_ref(py))
    }

    #[getter]
    fn _column_labels(&self) -> Option<Labels> {
        self.labels().cloned()
    }

    /// Give it its coordinates' labels.
    fn __setstate__(&self, labels: Labels) {
        self.1.get_or_init(|| labels);
    }

    #[getter]
    fn _kind(&self) -> &'static str {
        self.0.name()
    }

    fn _arguments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        to_dict(py, self.0.named_arguments())
    }

    fn __eq__(&self, other: &Self, py: Python<'_>) -> PyResult<bool> {
        match (self._function(py), other._function(py)) {
            (Some(ours), Some(theirs)) if self.0 == other.0 => ours.bind(py).eq(theirs),
            _ => Ok(self.0 == other.0),
        }
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.2)
    }

    fn __hash__(&self) -> u64 {
        self.0.dim() as u64 ^ self.0.diameter().to_bits()
    }
}
