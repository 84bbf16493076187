//! The record of one call to `run` or `play`. Python drives it, so that it can handle signals.

use std::mem::take;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use ufo_core::{Blocks, Recording, Sums, Trace};

use crate::arguments::{count, number};
use crate::arrays::Floats;
use crate::errors::OrRaise;
use crate::learner::Learner;
use crate::losses::Loss;
use crate::shared::HEAVY_BYTES;

#[pyclass(module = "ufo_fast._core")]
pub struct Recorder {
    trace: Trace,
    #[pyo3(get)]
    delay: usize,
    /// A round whose update is being made in Python: its sums, action and weights.
    staged: Option<(Sums, Vec<f64>, Vec<f64>)>,
    result: Option<Py<PyTuple>>,
}

#[pymethods]
impl Recorder {
    /// With no `every`, the blocks are geometric.
    #[new]
    fn new(
        every: Option<u64>,
        delay: &Bound<'_, PyAny>,
        actions: bool,
        weights: bool,
        certificates: bool,
        radius: Option<f64>,
    ) -> PyResult<Self> {
        let blocks = every.map_or(Blocks::Geometric, Blocks::Every);
        let delay = count(delay, "delay", 0)?.try_into().unwrap_or(usize::MAX);
        let recording = Recording { blocks, actions, weights, certificates, radius, delay };
        Ok(Self { trace: Trace::new(recording).or_raise()?, delay, staged: None, result: None })
    }

    #[getter]
    fn rounds(&self) -> u64 {
        self.trace.rounds()
    }

    #[getter]
    fn opens_block(&self) -> bool {
        self.trace.opens_block()
    }

    /// Play the rows from `first` to before `stop`, for a few hundredths of a second. Returns the next row.
    fn advance(
        &mut self,
        learner: &Bound<'_, Learner>,
        losses: &Bound<'_, Loss>,
        first: usize,
        stop: usize,
    ) -> PyResult<usize> {
        let (py, is_custom, losses) = (losses.py(), losses.get().is_custom(), &losses.get().losses);
        let (Learner { shared, round_bytes, .. }, trace) = (learner.get(), &mut self.trace);
        let mut rows = first..stop;
        if !is_custom && rows.len().saturating_mul(*round_bytes) < HEAVY_BYTES {
            rows = shared
                .with(py, false, |learner| learner.run_while(losses, rows, trace, || true))
                .or_raise()?;
        } else {
            // A user's function may be slow, so the clock is then read every 16 rounds at most.
            let bytes =
                if is_custom { *round_bytes.max(&(HEAVY_BYTES / 16)) } else { *round_bytes };
            let stretch = shared.in_turns(py, bytes, |learner, clock| {
                rows = learner.run_while(losses, rows.clone(), trace, || clock.has_time())?;
                Ok(!rows.is_empty())
            });
            stretch.or_raise()?;
        }
        Ok(rows.start)
    }

    /// Play one round whose loss and gradient were found in Python.
    fn learn(
        &mut self,
        learner: &Bound<'_, Learner>,
        loss: f64,
        gradient: &Bound<'_, PyAny>,
        modulus: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (py, Learner { shared, round_bytes, dim, .. }) = (learner.py(), learner.get());
        let gradient = Floats::vector(gradient, "gradient", *dim)?.to_vec()?;
        let (modulus, trace) = (number(modulus, "strong_convexity")?, &mut self.trace);
        let played = shared.with(py, *round_bytes >= HEAVY_BYTES, |learner| {
            trace.reserve(learner, 1)?;
            trace.record(learner, loss, &gradient, modulus)
        });
        played.or_raise()
    }

    /// Let every late gradient arrive. If some are refused, the rest still do.
    fn deliver(&mut self, learner: &Bound<'_, Learner>) -> PyResult<()> {
        let (py, Learner { shared, round_bytes, .. }) = (learner.py(), learner.get());
        let (delay, mut outcome) = (&mut self.trace.delay, Ok(()));
        while delay.waiting() > 0 {
            let stretch = shared.in_turns(py, *round_bytes, |learner, clock| {
                while delay.waiting() > 0 && clock.has_time() {
                    delay.deliver(learner)?;
                }
                Ok(delay.waiting() > 0)
            });
            outcome = outcome.and(stretch);
        }
        outcome.or_raise()
    }

    /// Check the round of a learner that Python updates, and hold it until `commit`.
    fn stage(
        &mut self,
        loss: f64,
        action: Option<&Bound<'_, PyAny>>,
        weights: Option<Vec<f64>>,
    ) -> PyResult<()> {
        let action =
            action.map(|action| Floats::new(action, "the action")?.to_vec()).transpose()?;
        let sums = self.trace.sums_with(loss).or_raise()?;
        self.staged = Some((sums, action.unwrap_or_default(), weights.unwrap_or_default()));
        Ok(())
    }

    /// Record the staged round, if there is one. Returns whether a block has ended.
    fn commit(&mut self) -> bool {
        if let Some((sums, action, weights)) = self.staged.take() {
            self.trace.actions.extend(action);
            self.trace.weights.extend(weights);
            self.trace.commit(sums);
        }
        self.trace.opens_block()
    }

    /// Keep the certificate of the block that `commit` ended.
    fn certify(&mut self, bound: f64) {
        self.trace.certificates.push(bound);
    }

    /// The total loss, and the flat losses, actions, weights and certificates.
    ///
    /// It can be asked again, in case a signal arrives just after the first answer.
    fn finish(&mut self, py: Python<'_>) -> PyResult<Py<PyTuple>> {
        let result = match self.result.take() {
            Some(result) => result,
            None => {
                let total = self.trace.total_loss();
                let Trace { losses, actions, weights, certificates, .. } = &mut self.trace;
                let [losses, actions, weights, certificates] =
                    [losses, actions, weights, certificates]
                        .map(|kept| take(kept).into_pyarray(py));
                (total, losses, actions, weights, certificates).into_pyobject(py)?.unbind()
            }
        };
        Ok(self.result.insert(result).clone_ref(py))
    }
}
