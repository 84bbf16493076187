//! A fleet's members are Python's own learners and models, so a call for one key is theirs.

use std::any::Any;
use std::sync::Arc;

use pyo3::PyClass;
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use ufo_core::buffer::require_room;
use ufo_core::fleet::{Member, Saves};
use ufo_core::learners::Catalog;
use ufo_core::models;

use crate::errors::OrRaise;
use crate::fork;
use crate::learner::Learner;
use crate::model::Model;
use crate::shared::Shared;

/// A native class, and the core's value inside it.
pub trait Native: PyClass<Frozen = True> + Send + Sync {
    type Core: Member;

    fn shared(&self) -> &Shared<Self::Core>;
    /// Another with this one's domain, if it has one.
    fn sibling(&self, py: Python<'_>, core: Self::Core) -> PyResult<Self>;
    fn restore_sibling(&self, bytes: &[u8]) -> ufo_core::Result<Self::Core>;

    /// It may be called without the GIL.
    fn copy(&self) -> ufo_core::Result<Self::Core> {
        fork::postponed(|| self.shared().read(Member::try_clone))
    }
}

impl Native for Learner {
    type Core = ufo_core::Learner;

    fn shared(&self) -> &Shared<Self::Core> {
        &self.shared
    }

    fn sibling(&self, py: Python<'_>, core: Self::Core) -> PyResult<Self> {
        Self::around(py, core, self.domain.as_ref().map(Py::get))
    }

    fn restore_sibling(&self, bytes: &[u8]) -> ufo_core::Result<Self::Core> {
        let custom = self.domain.iter().filter(|domain| domain.get().is_custom());
        let catalog = custom.fold(Catalog::default(), |all, it| all.with_given(it.get().0.clone()));
        Self::Core::from_bytes_with(bytes, &catalog)
    }
}

impl Native for Model {
    type Core = models::Model;

    fn shared(&self) -> &Shared<Self::Core> {
        &self.shared
    }

    fn sibling(&self, _: Python<'_>, core: Self::Core) -> PyResult<Self> {
        Ok(Self::around(core))
    }

    fn restore_sibling(&self, bytes: &[u8]) -> ufo_core::Result<Self::Core> {
        Self::Core::from_bytes(bytes)
    }
}

/// A member. Unlike `Py`, it can be cloned without the GIL.
#[derive(Clone)]
pub struct Handle(Arc<dyn Held>);

/// What a fleet asks of a member, whichever its native class.
pub trait Held: Any + Send + Sync {
    fn object<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny>;
    /// Only for a thread that has the GIL or postpones forks, as is `memory`.
    fn to_bytes(&self) -> ufo_core::Result<Vec<u8>>;
    fn memory(&self) -> usize;
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn is_last_reference(&self) -> bool;
    fn copy(&self, py: Python<'_>) -> PyResult<Handle>;
    fn restore_sibling(&self, py: Python<'_>, bytes: &[u8]) -> PyResult<Handle>;
}

impl<N: Native> Held for Py<N> {
    fn object<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        self.as_any().bind(py).clone()
    }

    fn to_bytes(&self) -> ufo_core::Result<Vec<u8>> {
        self.get().shared().read(Saves::saved)
    }

    fn memory(&self) -> usize {
        self.get().shared().read(Member::memory)
    }

    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    fn is_last_reference(&self) -> bool {
        // SAFETY: this reference keeps the object alive.
        unsafe { pyo3::ffi::Py_REFCNT(self.as_ptr()) == 1 }
    }

    fn copy(&self, py: Python<'_>) -> PyResult<Handle> {
        Handle::sibling(py, self, self.get().shared().cloned(py)?)
    }

    fn restore_sibling(&self, py: Python<'_>, bytes: &[u8]) -> PyResult<Handle> {
        Handle::sibling(py, self, self.get().restore_sibling(bytes).or_raise()?)
    }
}

impl Handle {
    pub fn new(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(match object.cast::<Learner>() {
            Ok(learner) => Arc::new(learner.clone().unbind()),
            Err(_) => Arc::new(object.cast::<Model>()?.clone().unbind()),
        }))
    }

    /// A new object around `core`, of the Python class of `model`.
    pub fn sibling<N: Native>(py: Python<'_>, model: &Py<N>, core: N::Core) -> PyResult<Self> {
        require_room(0).or_raise()?;
        let built = Built(Some(Box::new(model.get().sibling(py, core)?)));
        let class = model.object(py).get_type();
        Self::new(&py.get_type::<N>().call_method1("__new__", (class, built))?)
    }

    /// The bytes that dropping it frees. It never waits, as no other thread can have such a member.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub fn unshared_memory(&self) -> usize {
        if Arc::strong_count(&self.0) == 1 && self.is_last_reference() { self.memory() } else { 0 }
    }

    pub fn native<N: Native>(&self) -> &Py<N> {
        (&*self.0 as &dyn Any).downcast_ref().expect("members are of their template's class")
    }
}

impl std::ops::Deref for Handle {
    type Target = dyn Held;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl Saves for Handle {
    fn saved(&self) -> ufo_core::Result<Vec<u8>> {
        self.0.to_bytes()
    }
}

/// A native value on its way through `__new__`, which alone makes an object of a Python subclass.
#[pyclass(module = "ufo_fast._core")]
pub struct Built(Option<Box<dyn Any + Send + Sync>>);

impl Built {
    pub fn take<N: Native>(source: &Bound<'_, PyAny>) -> Option<N> {
        Some(*source.cast::<Self>().ok()?.borrow_mut().0.take()?.downcast().ok()?)
    }
}
