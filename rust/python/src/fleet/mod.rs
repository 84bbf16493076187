//! The native part of a fleet: its members by key. `ufo_fast.fleet` gives its writers their turns.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod job;
mod keys;
mod member;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};
use ufo_core::Error;
use ufo_core::buffer::{collected, reserve};
use ufo_core::fleet::{Fleet, Key};

pub use job::Job;
pub use keys::{Batch, checked_key};
pub use member::Built;

use crate::errors::OrRaise;
use crate::shared::Shared;
use crate::state::{new_bytes, save};
use keys::{key, to_list};
use member::Handle;

/// A member's lock is taken inside the fleet's, and never the other way round.
#[pyclass(frozen, module = "ufo_fast._core")]
pub struct Members {
    shared: Shared<Fleet<Handle>>,
    template: Handle,
}

impl Members {
    fn around(fleet: Fleet<Handle>) -> Self {
        Self { template: fleet.template().clone(), shared: Shared::new(fleet) }
    }

    fn find(&self, value: &Bound<'_, PyAny>) -> PyResult<Option<Handle>> {
        let key = key(value)?;
        Ok(self.shared.with(value.py(), false, |fleet| fleet.get(&key).cloned()))
    }

    /// The members that are replaced are dropped here, outside the lock.
    fn insert_all(&self, py: Python<'_>, members: Vec<(Key, Handle)>) -> PyResult<()> {
        self.shared.with(py, false, |fleet| fleet.insert_all(members)).map(drop).or_raise()
    }
}

/// Map many items while holding the GIL, and let Ctrl-C in.
fn with_signals<T, R>(
    py: Python<'_>,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    mut map: impl FnMut(T) -> PyResult<R>,
) -> PyResult<Vec<R>> {
    let (items, mut all) = (items.into_iter(), Vec::new());
    reserve(&mut all, items.len()).or_raise()?;
    for item in items {
        py.check_signals()?;
        all.push(map(item)?);
    }
    Ok(all)
}

#[pymethods]
impl Members {
    /// No keys. Nothing may change `template` afterwards.
    #[new]
    fn new(template: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self::around(Fleet::new(Handle::new(template)?)))
    }

    /// From saved bytes. `restore` makes the template from its own.
    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8], restore: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut first: Option<Handle> = None;
        let mut read = |bytes: &[u8]| match &first {
            Some(template) => py.check_signals().and_then(|()| template.restore_sibling(py, bytes)),
            None => Ok(first.insert(Handle::new(&restore.call1((bytes,))?)?).clone()),
        };
        let fleet = Fleet::from_bytes(bytes, |bytes| read(bytes).map_err(Error::external));
        fleet.map(Self::around).or_raise()
    }

    /// The same keys, with copies of their members.
    fn copy(&self, py: Python<'_>) -> PyResult<Self> {
        let members = self
            .shared
            .with(py, false, |fleet| {
                collected(fleet.in_order()?.map(|(key, member)| (key.clone(), member.clone())))
            })
            .or_raise()?;
        let copy = Self::around(Fleet::new(self.template.clone()));
        let copies = with_signals(py, members, |(key, member)| Ok((key, member.copy(py)?)))?;
        copy.insert_all(py, copies).map(|()| copy)
    }

    /// It must not be changed.
    #[getter]
    fn template<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        self.template.object(py)
    }

    /// A key's live member, or None.
    fn get<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(self.find(key)?.map(|member| member.object(key.py())))
    }

    /// A key's live member, or else the template.
    fn serving<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        Ok(self.find(key)?.as_ref().unwrap_or(&self.template).object(key.py()))
    }

    /// Make these objects their keys' live members, all at once.
    fn put(
        &self,
        py: Python<'_>,
        members: Vec<(Bound<'_, PyAny>, Bound<'_, PyAny>)>,
    ) -> PyResult<()> {
        let read = |(name, member): &(_, Bound<'_, PyAny>)| {
            member.get_type().is(self.template(py).get_type()).then_some(()).ok_or_else(|| {
                pyo3::exceptions::PyTypeError::new_err("a member must be of the template's class")
            })?;
            Ok((key(name)?, Handle::new(member)?))
        };
        self.insert_all(py, with_signals(py, &members, read)?)
    }

    /// Take a key out, and say whether it was there.
    fn remove(&self, py: Python<'_>, key: &Bound<'_, PyAny>) -> PyResult<bool> {
        let key = keys::key(key)?;
        Ok(self.shared.with(py, false, |fleet| fleet.remove(&key)).is_some())
    }

    /// In the order that they came.
    #[getter]
    fn keys<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let keys = self
            .shared
            .with(py, false, |fleet| collected(fleet.in_order()?.map(|(key, _)| key.clone())));
        to_list(py, &keys.or_raise()?)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        new_bytes(py, &self.shared.with(py, true, |fleet| fleet.to_bytes()).or_raise()?)
    }

    fn save(&self, py: Python<'_>, path: std::path::PathBuf) -> PyResult<()> {
        save(py, &self.shared, &path, Fleet::to_bytes)
    }

    fn __len__(&self, py: Python<'_>) -> usize {
        self.shared.with(py, false, |fleet| fleet.len())
    }

    fn __sizeof__(&self, py: Python<'_>) -> usize {
        self.shared.with(py, true, |fleet| {
            let members =
                fleet.members().map(|member| size_of::<(Key, u64, Handle)>() + member.memory());
            fleet.template().memory() + members.sum::<usize>()
        })
    }
}
