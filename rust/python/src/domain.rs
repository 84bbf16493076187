//! `Ball`, `Box` and `Simplex`.

use std::sync::OnceLock;

use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use ufo_core::Shape;

use crate::arguments::{number_or, size};
use crate::arrays::{Floats, epsilon, new_array};
use crate::errors::OrRaise;
use crate::labels::{Labels, labels, require_order};

type Array<'py> = Bound<'py, PyArray1<f64>>;

/// A convex set that actions stay in.
#[pyclass(frozen, subclass, eq, module = "ufo_fast")]
pub struct Domain(pub ufo_core::Domain, OnceLock<Labels>);

impl PartialEq for Domain {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Domain {
    fn base(domain: ufo_core::Domain, labels: Option<Labels>) -> PyClassInitializer<Self> {
        Self(domain, labels.map_or_else(OnceLock::new, OnceLock::from)).into()
    }

    /// The labels that its corners or its centre came with.
    pub fn labels(&self) -> Option<&Labels> {
        self.1.get()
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
        if self.0.contains(&point) {
            return Ok(point);
        }
        let slack = ROUNDINGS * epsilon(value)?;
        if slack == 0.0 {
            return Ok(point);
        }
        let Ok(nearest) = self.0.project(&point, None) else { return Ok(point) };
        let gaps = point.iter().zip(&nearest).map(|(x, near)| (x - near).abs());
        let is_rounding = match self.0.shape() {
            // Each coordinate of a box has its own unit.
            Shape::Box { .. } => gaps.zip(&point).all(|(gap, x)| gap <= slack * x.abs()),
            _ => gaps.fold(0.0, f64::hypot) <= slack * point.iter().copied().fold(0.0, f64::hypot),
        };
        Ok(if is_rounding { nearest } else { point })
    }
}

/// The Python object of the right class.
pub fn wrap<'py>(py: Python<'py>, domain: &ufo_core::Domain) -> PyResult<Bound<'py, PyAny>> {
    let base = Domain::base(domain.clone(), None);
    Ok(match domain.shape() {
        Shape::Ball { .. } => Bound::new(py, base.add_subclass(Ball))?.into_any(),
        Shape::Box { .. } => Bound::new(py, base.add_subclass(Cuboid))?.into_any(),
        Shape::Simplex { .. } => Bound::new(py, base.add_subclass(Simplex))?.into_any(),
    })
}

#[pymethods]
impl Domain {
    /// The number of coordinates.
    #[getter]
    fn dim(&self) -> usize {
        self.0.dim()
    }

    /// The greatest Euclidean distance between two points.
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
        Ok(self.0.contains(&x))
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
            None => self.0.project(&x, None),
            Some(metric) if metric.shape() == [dim, dim] => {
                let metric = metric.to_vec()?;
                py.detach(|| self.0.project(&x, Some(&metric)))
            }
            Some(metric) => return Err(metric.wrong_shape("metric", &format!("({dim}, {dim})"))),
        };
        Ok(nearest.or_raise()?.into_pyarray(py))
    }

    #[getter]
    fn _column_labels(&self) -> Option<Labels> {
        self.labels().cloned()
    }

    /// Give an unpickled copy its labels.
    fn __setstate__(&self, labels: Labels) {
        self.1.get_or_init(|| labels);
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let py = this.py();
        let arguments = match this.get().0.shape() {
            Shape::Ball { dim, radius, center } => {
                let center = center.as_ref().map(|center| new_array(py, center)).transpose()?;
                (dim, radius, center).into_pyobject(py)?
            }
            Shape::Box { lower, upper } => {
                (new_array(py, lower)?, new_array(py, upper)?).into_pyobject(py)?
            }
            Shape::Simplex { dim } => (dim,).into_pyobject(py)?,
        };
        (this.get_type(), arguments, this.get().labels()).into_pyobject(py)
    }

    fn __hash__(&self) -> u64 {
        self.0.dim() as u64 ^ self.0.diameter().to_bits()
    }

    fn __repr__(&self) -> String {
        let is_constant = |values: &[f64]| values.iter().all(|&value| value == values[0]);
        match self.0.shape() {
            Shape::Ball { dim, radius, center: None } => format!("Ball({dim}, radius={radius:?})"),
            Shape::Ball { dim, radius, center: Some(center) } => {
                format!("Ball({dim}, radius={radius:?}, center={})", listing(center))
            }
            Shape::Box { lower, upper } if is_constant(lower) && is_constant(upper) => {
                format!("Box({:?}, {:?}, dim={})", lower[0], upper[0], lower.len())
            }
            Shape::Box { lower, upper } => format!("Box({}, {})", listing(lower), listing(upper)),
            Shape::Simplex { dim } => format!("Simplex({dim})"),
        }
    }
}

fn listing(values: &[f64]) -> String {
    match values {
        [first, .., last] if values.len() > 100 => format!("[{first:?}, ..., {last:?}]"),
        _ => format!("{values:?}"),
    }
}

/// The points within `radius` of `center`, which is the origin by default.
#[pyclass(frozen, extends = Domain, module = "ufo_fast")]
pub struct Ball;

#[pymethods]
impl Ball {
    #[new]
    #[pyo3(signature = (dim, radius=None, center=None), text_signature = "(dim, radius=1.0, center=None)")]
    fn new(
        dim: &Bound<'_, PyAny>,
        radius: Option<&Bound<'_, PyAny>>,
        center: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<PyClassInitializer<Self>> {
        let (dim, labels) = (size(dim, "dim")?, center.map_or(Ok(None), labels)?);
        let center =
            center.map(|center| Floats::vector(center, "center", dim)?.to_vec()).transpose()?;
        let center = center.filter(|center| center.iter().any(|&value| value != 0.0));
        let ball = ufo_core::Domain::ball(dim, number_or(radius, "radius", 1.0)?, center);
        Ok(Domain::base(ball.or_raise()?, labels).add_subclass(Self))
    }

    /// The greatest distance from the centre.
    #[getter]
    fn radius(this: &Bound<'_, Self>) -> f64 {
        this.as_super().get().0.diameter() / 2.0
    }
}

/// The points between `lower` and `upper`. If both are scalars, it needs `dim`.
#[pyclass(frozen, extends = Domain, name = "Box", module = "ufo_fast")]
pub struct Cuboid;

#[pymethods]
impl Cuboid {
    #[new]
    #[pyo3(signature = (lower, upper, dim=None))]
    fn new(
        lower: &Bound<'_, PyAny>,
        upper: &Bound<'_, PyAny>,
        dim: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<PyClassInitializer<Self>> {
        let known = labels(lower)?;
        require_order(upper, "upper", known.as_ref(), "lower")?;
        let labels = known.or(labels(upper)?);
        let (lower, upper) = (Floats::new(lower, "lower")?, Floats::new(upper, "upper")?);
        let given = dim.map(|dim| size(dim, "dim")).transpose()?;
        let Some(dim) = given.or(lower.shape().last().or(upper.shape().last()).copied()) else {
            return Err(PyValueError::new_err(
                "dim is needed when lower and upper are both scalars",
            ));
        };
        let corner = |bound: &Floats, name| match bound.shape() {
            [] => ufo_core::Domain::constant_point(dim, bound.values()[0]).or_raise(),
            [length] if *length == dim => bound.to_vec(),
            _ => Err(bound.wrong_shape(name, &format!("({dim},) or ()"))),
        };
        let cuboid = ufo_core::Domain::cuboid(corner(&lower, "lower")?, corner(&upper, "upper")?);
        Ok(Domain::base(cuboid.or_raise()?, labels).add_subclass(Self))
    }

    /// Each coordinate's least value, as a read-only array.
    #[getter]
    fn lower<'py>(this: &Bound<'py, Self>) -> PyResult<Array<'py>> {
        new_array(this.py(), corners(this).0)
    }

    /// Each coordinate's greatest value, as a read-only array.
    #[getter]
    fn upper<'py>(this: &Bound<'py, Self>) -> PyResult<Array<'py>> {
        new_array(this.py(), corners(this).1)
    }
}

fn corners<'a>(cuboid: &'a Bound<'_, Cuboid>) -> (&'a [f64], &'a [f64]) {
    match cuboid.as_super().get().0.shape() {
        Shape::Box { lower, upper } => (lower, upper),
        _ => unreachable!("a Box is built on a box"),
    }
}

/// The points whose coordinates are at least 0 and sum to 1.
#[pyclass(frozen, extends = Domain, module = "ufo_fast")]
pub struct Simplex;

#[pymethods]
impl Simplex {
    #[new]
    fn new(dim: &Bound<'_, PyAny>) -> PyResult<PyClassInitializer<Self>> {
        let simplex = ufo_core::Domain::simplex(size(dim, "dim")?);
        Ok(Domain::base(simplex.or_raise()?, None).add_subclass(Self))
    }
}
