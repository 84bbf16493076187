//! A batch under way. Python's threads, or an executor's, each call `work`.

use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::prelude::*;
use ufo_core::Error;
use ufo_core::buffer::collected;
use ufo_core::fleet::{self, DenseRows, LateLosses, Outputs, Rows, TableRows};
use ufo_core::models::{self, Inputs, Table, Targets};

use super::keys::Batch;
use super::member::{Handle, Native};
use super::{Members, with_signals};
use crate::arguments::count;
use crate::arrays::{Floats, Kept};
use crate::errors::{OrRaise, exception};
use crate::learner::Learner;
use crate::losses::Loss;
use crate::model::Model;
use crate::tables::{table, targets};

#[pyclass(frozen, module = "ufo_fast._core")]
pub struct Job(Box<dyn Play>);

trait Play: Send + Sync {
    fn work(&self);
    fn stop(&self);
    fn batch(&self) -> &fleet::Batch;
    fn finish(&self, py: Python<'_>) -> PyResult<(Vec<Handle>, Outputs)>;
}

struct Playing<N: Native, R> {
    job: fleet::Job<N::Core>,
    batch: Py<Batch>,
    rows: R,
    /// What each of the batch's keys starts from.
    sources: Vec<Handle>,
}

impl<N: Native, R: Rows<N::Core> + Send> Play for Playing<N, R> {
    fn work(&self) {
        let copy = |place: usize| self.sources[place].native::<N>().get().copy();
        self.job.work(self.batch(), &self.rows, copy);
    }

    fn stop(&self) {
        self.job.stop();
    }

    fn batch(&self) -> &fleet::Batch {
        &self.batch.get().0
    }

    fn finish(&self, py: Python<'_>) -> PyResult<(Vec<Handle>, Outputs)> {
        let (cores, outputs) = self.job.finish(self.batch()).map_err(|error| raised(py, error))?;
        let pairs = self.sources.iter().zip(cores);
        let wrap = |(source, core): (&Handle, _)| Handle::sibling(py, source.native::<N>(), core);
        Ok((with_signals(py, pairs, wrap)?, outputs))
    }
}

/// An exception from the user's own code gets its row as a note.
fn raised(py: Python<'_>, error: Error) -> PyErr {
    let row = if let Error::External(refusal) = &error { refusal.row } else { None };
    let raised = exception(error);
    row.and_then(|row| raised.add_note(py, format!("in row {row}")).err()).unwrap_or(raised)
}

struct OwnedLosses {
    losses: Py<Loss>,
    delay: usize,
}

impl Rows<ufo_core::Learner> for OwnedLosses {
    fn count(&self) -> usize {
        self.losses.get().losses.len()
    }

    fn play(
        &self,
        learner: &mut ufo_core::Learner,
        rows: &[usize],
        go_on: impl Fn() -> bool,
    ) -> ufo_core::Result<Vec<f64>> {
        LateLosses { losses: &self.losses.get().losses, delay: self.delay }
            .play(learner, rows, go_on)
    }
}

enum OwnedInputs {
    Dense(Kept),
    Named(Table),
}

struct OwnedTable {
    x: OwnedInputs,
    y: Targets,
    weights: Option<Kept>,
    delay: usize,
    columns: Option<Vec<String>>,
}

impl OwnedTable {
    fn rows(&self) -> TableRows<'_> {
        let x = match &self.x {
            OwnedInputs::Dense(matrix) => Inputs::Dense(matrix.as_ref()),
            OwnedInputs::Named(table) => Inputs::Named(table),
        };
        let (weights, columns) = (self.weights.as_ref().map(Kept::as_ref), self.columns.as_deref());
        TableRows { x, y: &self.y, weights, delay: self.delay, columns }
    }
}

impl Rows<models::Model> for OwnedTable {
    fn count(&self) -> usize {
        self.rows().count()
    }

    fn play(
        &self,
        model: &mut models::Model,
        rows: &[usize],
        go_on: impl Fn() -> bool,
    ) -> ufo_core::Result<Vec<f64>> {
        self.rows().play(model, rows, go_on)
    }
}

impl Job {
    fn new<N: Native>(
        members: &Members,
        batch: Bound<'_, Batch>,
        rows: impl Rows<N::Core> + Send + 'static,
    ) -> PyResult<Self> {
        let (py, grouped) = (batch.py(), &batch.get().0);
        members.template.object(py).cast::<N>()?;
        let job = fleet::Job::new(grouped, &rows).or_raise()?;
        let sources = members
            .shared
            .with(py, false, |fleet| {
                collected(grouped.keys().iter().map(|key| fleet.serving(key).clone()))
            })
            .or_raise()?;
        Ok(Self(Box::new(Playing::<N, _> { job, batch: batch.unbind(), rows, sources })))
    }
}

fn late_by(delay: &Bound<'_, PyAny>) -> PyResult<usize> {
    Ok(count(delay, "delay", 0)?.try_into().unwrap_or(usize::MAX))
}

#[pymethods]
impl Job {
    #[staticmethod]
    fn on_losses(
        members: &Members,
        batch: Bound<'_, Batch>,
        losses: Py<Loss>,
        delay: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        Self::new::<Learner>(members, batch, OwnedLosses { losses, delay: late_by(delay)? })
    }

    /// `x` is a matrix, and `y` and `weights` are vectors.
    #[staticmethod]
    fn on_dense_rows(
        members: &Members,
        batch: Bound<'_, Batch>,
        x: &Bound<'_, PyAny>,
        y: &Bound<'_, PyAny>,
        weights: Option<&Bound<'_, PyAny>>,
        columns: Option<Vec<String>>,
        delay: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let (x, y) = (Floats::new(x, "X")?, Floats::new(y, "y")?.pin()?);
        let weights = weights.map(|weights| Floats::new(weights, "weights")?.pin()).transpose()?;
        let dim = x.shape().last().copied().unwrap_or(0);
        let rows = DenseRows::new(x.pin()?, dim, y, weights, late_by(delay)?, columns);
        Self::new::<Model>(members, batch, rows.or_raise()?)
    }

    /// For rows by name, as the user holds them, or for classes.
    #[staticmethod]
    fn on_table(
        members: &Members,
        batch: Bound<'_, Batch>,
        x: &Bound<'_, PyAny>,
        y: &Bound<'_, PyAny>,
        weights: Option<&Bound<'_, PyAny>>,
        columns: Option<Vec<String>>,
        delay: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let template = members.template.object(x.py()).cast_into::<Model>()?;
        let kind = |model: &mut models::Model| (model.is_named(), model.classes().is_some());
        let (is_named, has_classes) = template.get().shared.with(x.py(), false, kind);
        let rows = OwnedTable {
            x: match is_named {
                true => OwnedInputs::Named(table(x)?.0),
                false => OwnedInputs::Dense(Floats::new(x, "X")?.pin()?),
            },
            y: targets(y, batch.get().0.rows(), has_classes)?,
            weights: weights.map(|weights| Floats::new(weights, "weights")?.pin()).transpose()?,
            delay: late_by(delay)?,
            columns,
        };
        Self::new::<Model>(members, batch, rows)
    }

    /// Play keys until none is left, without the GIL.
    fn work(&self, py: Python<'_>) {
        py.detach(|| self.0.work());
    }

    fn stop(&self) {
        self.0.stop();
    }

    /// Once all work has returned, put the copies in `members`, and return a matrix of outputs.
    fn commit<'py>(&self, py: Python<'py>, members: &Members) -> PyResult<Bound<'py, PyAny>> {
        let ((handles, Outputs { values, width }), batch) = (self.0.finish(py)?, self.0.batch());
        let outputs = values.into_pyarray(py).reshape([batch.rows(), width])?;
        members.insert_all(py, collected(batch.keys().iter().cloned().zip(handles)).or_raise()?)?;
        Ok(outputs.into_any())
    }
}
