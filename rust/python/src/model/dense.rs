//! The short way for dense rows with numeric targets, and the labels of any dense rows.

use std::sync::atomic::Ordering::Relaxed;

use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use ufo_core::Error;
use ufo_core::models::{self, Run, Task};

use super::{Model, late_by};
use crate::arguments::{number, number_or};
use crate::arrays::Floats;
use crate::errors::OrRaise;
use crate::labels::{labels, name_bad_cell, require_row_order};
use crate::rows::{Rows, plain_row};
use crate::shared::HEAVY_BYTES;

impl Model {
    /// The labels of `x`. A field that has lost its name takes that of the column in its place.
    #[inline]
    pub(super) fn labels(&self, x: &Bound<'_, PyAny>) -> PyResult<Option<Vec<String>>> {
        let Some(labels) = labels(x)? else { return Ok(None) };
        if labels.iter().all(Option::is_some) {
            return Ok(labels.into_iter().collect());
        }
        let known = self.shared.with(x.py(), false, |model| model.columns().map(<[_]>::to_vec));
        Ok(known.map(|known| {
            labels.into_iter().zip(known).map(|(label, name)| label.unwrap_or(name)).collect()
        }))
    }

    /// Pass on the outcome of a call on the rows `x`. A refusal names a bad cell's column.
    #[inline]
    pub(super) fn raise<T>(
        &self,
        outcome: ufo_core::Result<T>,
        x: &Bound<'_, PyAny>,
        name: &str,
    ) -> PyResult<T> {
        let allow_missing = matches!(self.task, Task::ForecastCombiner { .. });
        if self.is_named {
            return outcome.or_raise();
        }
        outcome.or_raise().map_err(|error| name_bad_cell(error, x, name, allow_missing))
    }

    #[inline]
    pub(super) fn update_dense(
        &self,
        x: &Bound<'_, PyAny>,
        y: &Bound<'_, PyAny>,
        weight: Option<&Bound<'_, PyAny>>,
        delay: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let dim = self.dim.load(Relaxed);
        let (row, labels) = match plain_row(x, dim) {
            Some(row) => (row, None),
            None => (Floats::vector(x, "x", dim)?.to_vec()?, self.labels(x)?),
        };
        let (y, weight) = (number(y, "y")?, number_or(weight, "weight", 1.0)?);
        let delay = late_by(delay)?;
        let learn = |model: &mut models::Model| model.update_late(&row, y, weight, delay);
        let outcome = self
            .shared
            .with(x.py(), self.is_heavy(), |model| model.with_columns(labels.as_deref(), learn));
        self.raise(outcome, x, "x")
    }

    pub(super) fn run_dense<'py>(
        &self,
        given: &Bound<'py, PyAny>,
        y: &Bound<'py, PyAny>,
        weights: Option<&Bound<'py, PyAny>>,
        delay: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        require_row_order(&[("X", Some(given)), ("y", Some(y)), ("weights", weights)])?;
        let (py, dim) = (given.py(), self.dim.load(Relaxed));
        let (matrix, labels) = (Floats::new(given, "X")?, self.labels(given)?);
        let rows = match *matrix.shape() {
            [rows, columns] if columns == dim => rows,
            _ => return Err(matrix.wrong_shape("X", &format!("(n, {dim})"))),
        };
        let column = |value, name| Floats::new(value, name)?.column(value, name, rows);
        let y = column(y, "y")?;
        let weights = weights.map(|weights| column(weights, "weights")).transpose()?;
        let delay = late_by(delay)?.try_into().unwrap_or(usize::MAX);

        let (x, y, weights) = (matrix.values(), y.values(), weights.as_ref().map(Floats::values));
        let check = || Run::new(&self.task, dim, x, y, weights, delay);
        let checked = if size_of_val(x) < HEAVY_BYTES { check() } else { py.detach(check) };
        let mut run = self.raise(checked, given, "X")?;
        let outcome = self.finish(py, &mut run, rows, labels.as_deref());
        let predictions = self.stacked(py, run.into_predictions())?;
        match outcome {
            Ok(()) => Ok(predictions),
            Err(error) => error.value(py).setattr("partial", predictions).and(Err(error)),
        }
    }

    /// A scalar for one row and an array for a matrix, after `report` has had each prediction.
    #[inline]
    pub(super) fn serve<'py, T>(
        &self,
        x: &Bound<'py, PyAny>,
        report: fn(f64) -> T,
    ) -> PyResult<Bound<'py, PyAny>>
    where
        T: numpy::Element + IntoPyObject<'py>,
    {
        let (py, dim) = (x.py(), self.dim.load(Relaxed));
        let (rows, labels) = match plain_row(x, dim) {
            Some(row) => (Rows::One(row), None),
            None => (Rows::new(x, dim)?, self.labels(x)?),
        };
        let check = |model: &models::Model| {
            labels.as_ref().map_or(Ok(()), |labels| model.check_columns(labels))
        };
        match rows {
            Rows::One(row) if self.task.is_band() => {
                let band = self.shared.with(py, false, |model| {
                    let mut band = vec![0.0; self.task.outputs()];
                    check(model).and_then(|()| model.predict_into(&row, &mut band)).map(|()| band)
                });
                Ok(self.raise(band, x, "x")?.into_pyarray(py).into_any())
            }
            Rows::One(row) => {
                let prediction = self
                    .shared
                    .with(py, false, |model| check(model).and_then(|()| model.predict(&row)));
                report(self.raise(prediction, x, "x")?).into_bound_py_any(py)
            }
            Rows::Many(matrix) => {
                let values = matrix.values();
                let predictions =
                    self.shared.with(py, size_of_val(values) >= HEAVY_BYTES, |model| {
                        if model.dim() != dim {
                            return Err(Error::invalid("a column was added during the call"));
                        }
                        check(model).and_then(|()| model.predict_rows(values))
                    });
                let reports: Vec<T> =
                    self.raise(predictions, x, "x")?.into_iter().map(report).collect();
                self.stacked(py, reports)
            }
        }
    }

    /// Play a run to its end, giving signal handlers and other threads their turns.
    fn finish(
        &self,
        py: Python<'_>,
        run: &mut Run,
        rows: usize,
        labels: Option<&[String]>,
    ) -> PyResult<()> {
        let bytes = self.bytes.load(Relaxed);
        if rows.saturating_mul(bytes) < HEAVY_BYTES {
            let play = |model: &mut models::Model| model.advance(run, || true);
            return self
                .shared
                .with(py, false, |model| model.with_columns(labels, play))
                .or_raise();
        }
        while !run.is_done() {
            let stretch = self.shared.in_turns(py, bytes, |model, clock| {
                model.with_columns(labels, |model| model.advance(run, || clock.has_time()))?;
                Ok(!run.is_done())
            });
            stretch.or_raise()?;
            py.check_signals()?;
        }
        Ok(())
    }
}
