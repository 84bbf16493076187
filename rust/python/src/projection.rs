//! A user's Python projection, as the core calls it.

use pyo3::prelude::*;
use pyo3::types::{PyWeakrefMethods, PyWeakrefReference};
use ufo_core::Error;
use ufo_core::buffer::copied;

use crate::arrays::Floats;
use crate::errors::OrRaise;

/// Owns the function. The garbage collector cannot see into the core, which so holds it weakly:
/// an object whose learner projects with that object's own method is then still freed.
#[pyclass(frozen, weakref, module = "ufo_fast._core")]
pub struct Projection(pub Py<PyAny>);

#[pymethods]
impl Projection {
    fn __traverse__(&self, visit: pyo3::PyVisit<'_>) -> Result<(), pyo3::PyTraverseError> {
        visit.call(&self.0)
    }
}

/// The projection for the core. It runs Python, so it must not be called under a learner's lock.
pub fn for_core(
    owner: &Bound<'_, Projection>,
) -> PyResult<impl Fn(&mut [f64]) -> ufo_core::Result<()> + Send + Sync + use<>> {
    let weak = PyWeakrefReference::new(owner)?.unbind();
    Ok(move |x: &mut [f64]| Python::attach(|py| call(weak.bind(py), x)).map_err(Error::external))
}

fn call(weak: &Bound<'_, PyWeakrefReference>, x: &mut [f64]) -> PyResult<()> {
    let gone = || Error::invalid("the CustomDomain of this learner no longer exists");
    let owner = weak.upgrade_as::<Projection>()?.ok_or_else(gone).or_raise()?;
    let given = numpy::PyArray1::from_vec(weak.py(), copied(x).or_raise()?);
    let nearest = owner.get().0.bind(weak.py()).call1((given,))?;
    x.copy_from_slice(Floats::vector(&nearest, "project(x)", x.len())?.values());
    Ok(())
}
