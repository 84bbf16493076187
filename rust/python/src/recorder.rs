//! One call to `run`, which Python drives a stretch at a time so that it can handle signals.

use std::mem::take;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use ufo_core::{Recording, Trace};

use crate::arguments::count;
use crate::errors::OrRaise;
use crate::learner::Learner;
use crate::losses::Loss;
use crate::shared::HEAVY_BYTES;

#[pyclass(module = "ufo_fast._core")]
pub struct Recorder {
    learner: Py<Learner>,
    trace: Trace,
    #[pyo3(get)]
    every: u64,
    result: Option<Py<PyTuple>>,
}

#[pymethods]
impl Recorder {
    #[new]
    fn new(
        learner: Py<Learner>,
        every: &Bound<'_, PyAny>,
        actions: bool,
        weights: bool,
    ) -> PyResult<Self> {
        let every = count(every, "every", 1)?;
        let trace = Trace::new(Recording { every, actions, weights, delay: 0 }).or_raise()?;
        Ok(Self { learner, trace, every, result: None })
    }

    /// Play the rows from `first` on, for a few hundredths of a second. Returns the next row.
    fn advance(&mut self, losses: &Bound<'_, Loss>, first: usize) -> PyResult<usize> {
        let (py, losses) = (losses.py(), &losses.get().losses);
        let (Learner { shared, round_bytes, .. }, trace) = (self.learner.get(), &mut self.trace);
        let mut rows = first..losses.len();
        if rows.len().saturating_mul(*round_bytes) < HEAVY_BYTES {
            rows = shared
                .with(py, false, |learner| learner.run_while(losses, rows, trace, || true))
                .or_raise()?;
        } else {
            let stretch = shared.in_turns(py, *round_bytes, |learner, clock| {
                rows = learner.run_while(losses, rows.clone(), trace, || clock.has_time())?;
                Ok(!rows.is_empty())
            });
            stretch.or_raise()?;
        }
        Ok(rows.start)
    }

    /// The rounds, the total loss, and the flat losses, actions and weights.
    ///
    /// It can be asked again, in case a signal arrives just after the first answer.
    fn finish(&mut self, py: Python<'_>) -> PyResult<Py<PyTuple>> {
        let result = match self.result.take() {
            Some(result) => result,
            None => {
                let trace = &mut self.trace;
                let [losses, actions, weights] =
                    [&mut trace.losses, &mut trace.actions, &mut trace.weights]
                        .map(|kept| take(kept).into_pyarray(py));
                (trace.rounds(), trace.total_loss(), losses, actions, weights)
                    .into_pyobject(py)?
                    .unbind()
            }
        };
        Ok(self.result.insert(result).clone_ref(py))
    }
}
