//! Rows by name, classes, and runs of many frames.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use numpy::{
    IntoPyArray, PyArrayDescrMethods, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use ufo_core::models::{
    self, Input, Inputs, Label, Table, TableRun, Target, Targets, Task, Waiting,
};

use super::Model;
use crate::arguments::number;
use crate::arrays::Floats;
use crate::errors::OrRaise;
use crate::labels::require_row_order;
use crate::rows::Rows;
use crate::tables::{label, label_to_python, reader, table, targets, with_row};

type Any<'py> = Bound<'py, PyAny>;

/// About the bytes that learning a row by name touches.
const ROW_BYTES: usize = 1 << 15;
/// Predicting more rows than this is worth releasing the GIL for.
const HEAVY_ROWS: usize = 256;

/// Rows that were read from Python.
enum Held<'py> {
    Dense(Rows<'py>),
    Named(Table),
}

struct Read<'py> {
    held: Held<'py>,
    rows: usize,
    is_one: bool,
    labels: Option<Vec<String>>,
}

impl Read<'_> {
    fn inputs(&self) -> Inputs<'_> {
        match &self.held {
            Held::Dense(Rows::One(row)) => Inputs::Dense(row),
            Held::Dense(Rows::Many(matrix)) => Inputs::Dense(matrix.values()),
            Held::Named(table) => Inputs::Named(table),
        }
    }
}

struct Chunk<'py> {
    x: Read<'py>,
    y: Targets,
    weights: Option<Vec<f64>>,
}

fn check_labels(model: &models::Model, labels: Option<&[String]>) -> ufo_core::Result<()> {
    labels.map_or(Ok(()), |labels| model.check_columns(labels))
}

impl Model {
    fn read<'py>(&self, x: &Any<'py>) -> PyResult<Read<'py>> {
        if self.is_named {
            self.require_names(x)?;
            let (table, is_one) = table(x)?;
            return Ok(Read { rows: table.len(), held: Held::Named(table), is_one, labels: None });
        }
        let held = Rows::new(x, self.dim.load(Relaxed))?;
        let many = if let Rows::Many(matrix) = &held { Some(matrix.shape()[0]) } else { None };
        let labels = self.labels(x)?;
        Ok(Read {
            held: Held::Dense(held),
            rows: many.unwrap_or(1),
            is_one: many.is_none(),
            labels,
        })
    }

    /// A bare matrix would match none of the names that were learnt, and so predict a constant.
    fn require_names(&self, x: &Any<'_>) -> PyResult<()> {
        if !x.is_instance_of::<PyUntypedArray>() || x.cast::<PyUntypedArray>()?.dtype().has_fields()
        {
            return Ok(());
        }
        let names = self.shared.with(x.py(), false, |model| model.names()).unwrap_or_default();
        match names.first() {
            Some(first) if names.iter().all(|name| name.parse::<usize>().is_err()) => {
                Err(PyValueError::new_err(format!(
                    "x must name its columns, as the model has learnt names such as {first:?}; \
                     pass a frame or dicts, and not a bare matrix"
                )))
            }
            _ => Ok(()),
        }
    }

    /// Do `work` on the model and the one row `x`.
    #[inline]
    pub(super) fn with_one<
        T: Send,
        F: FnOnce(&mut models::Model, Input) -> ufo_core::Result<T> + Send,
    >(
        &self,
        x: &Any<'_>,
        work: F,
    ) -> PyResult<T> {
        let py = x.py();
        let named = |row: &models::Row, work: F| {
            self.shared.with(py, false, |model| work(model, Input::Named(row))).or_raise()
        };
        if self.is_named
            && let Ok(row) = x.cast_exact::<PyDict>()
        {
            return with_row(row, |row| named(row, work));
        }
        let read = self.read(x)?;
        if read.rows != 1 {
            return Err(PyValueError::new_err(format!("x must be one row, got {}", read.rows)));
        }
        match (read.inputs(), read.labels.as_deref()) {
            (Inputs::Named(table), _) => named(&table.row(0), work),
            (Inputs::Dense(row), labels) => {
                let work = |model: &mut models::Model| work(model, Input::Dense(row));
                let outcome =
                    self.shared.with(py, self.is_heavy(), |model| model.with_columns(labels, work));
                self.raise(outcome, x, "x")
            }
        }
    }

    #[inline]
    pub(super) fn update_any(
        &self,
        x: &Any<'_>,
        y: &Any<'_>,
        weight: f64,
        delay: u64,
    ) -> PyResult<()> {
        let class = self.has_classes.then(|| label(y, None)).transpose()?;
        let y = class
            .as_ref()
            .map_or_else(|| number(y, "y").map(Target::Number), |it| Ok(Target::Class(it)))?;
        self.with_one(x, |model, x| model.update_row(x, y, weight, delay))
    }

    /// Predictions for one row or many. A classifier `decides`, or else gives probabilities.
    #[inline]
    pub(super) fn serve_any<'py>(&self, x: &Any<'py>, decides: bool) -> PyResult<Any<'py>> {
        let py = x.py();
        let classes =
            |model: &models::Model| model.classes().filter(|_| decides).map(<[_]>::to_vec);
        if self.is_named && x.is_exact_instance_of::<PyDict>() {
            let (predictions, class) = self.with_one(x, |model, x| {
                let mut predictions = Vec::new();
                model.predict_row(x, &mut predictions)?;
                let classes = model.classes().filter(|_| decides).unwrap_or_default();
                let class = classes.get(models::Model::likeliest(&predictions)).cloned();
                Ok((predictions, class))
            })?;
            return self.report_one(py, predictions, class.as_ref(), decides);
        }
        let read = self.read(x)?;
        let (inputs, labels) = (read.inputs(), read.labels.as_deref());
        let outcome = self.shared.with(py, read.rows > HEAVY_ROWS, |model| {
            check_labels(model, labels)?;
            Ok((model.predict_table(inputs)?, model.outputs(), classes(model)))
        });
        let (predictions, width, classes) = self.raise(outcome, x, "x")?;
        if read.is_one {
            let class =
                classes.as_ref().and_then(|it| it.get(models::Model::likeliest(&predictions)));
            return self.report_one(py, predictions, class, decides);
        }
        if let Some(classes) = classes {
            let place = |t: usize| models::Model::likeliest(&predictions[t * width..][..width]);
            let places = Vec::from_iter((0..read.rows).map(place)).into_pyarray(py);
            let classes: Vec<_> =
                classes.iter().map(|it| label_to_python(py, it)).collect::<PyResult<_>>()?;
            return reader(py)?.call_method1("labels_at", (classes, places));
        }
        if decides {
            return self.stacked(py, predictions.iter().map(|&p| i64::from(p > 0.5)).collect());
        }
        self.table_of(py, predictions, [read.rows, width])
    }

    #[inline]
    fn report_one<'py>(
        &self,
        py: Python<'py>,
        predictions: Vec<f64>,
        class: Option<&Label>,
        decides: bool,
    ) -> PyResult<Any<'py>> {
        match (decides, self.has_classes) {
            (true, true) => {
                class.map(|class| label_to_python(py, class)).transpose()?.into_bound_py_any(py)
            }
            (true, false) => i64::from(predictions[0] > 0.5).into_bound_py_any(py),
            (false, false) if !self.task.is_band() => predictions[0].into_bound_py_any(py),
            _ => Ok(predictions.into_pyarray(py).into_any()),
        }
    }

    fn table_of<'py>(
        &self,
        py: Python<'py>,
        predictions: Vec<f64>,
        shape: [usize; 2],
    ) -> PyResult<Any<'py>> {
        if self.has_classes {
            return Ok(predictions.into_pyarray(py).reshape(shape)?.into_any());
        }
        self.stacked(py, predictions)
    }

    /// Play `(X, y, weights)` chunks as one run, and tell `progress` of the rows predicted.
    pub(super) fn run_chunks<'py>(
        &self,
        chunks: &Any<'py>,
        delay: usize,
        progress: &Any<'py>,
    ) -> PyResult<Any<'py>> {
        let (py, mut played) = (chunks.py(), Vec::new());
        let outcome = self.play_chunks(chunks, delay, progress, &mut played);
        let width = self.shared.with(py, false, |model| model.outputs());
        let (mut rows, mut predictions) = (0, Vec::new());
        for (count, own_width, part) in played {
            rows += count;
            if own_width == width {
                predictions.extend(part);
                continue;
            }
            for t in 0..count {
                predictions.extend(&part[t * own_width..][..own_width]);
                predictions.resize(predictions.len() + width - own_width, 0.0);
            }
        }
        let predictions = self.table_of(py, predictions, [rows, width])?;
        match outcome {
            Ok(()) => Ok(predictions),
            Err(error) => error.value(py).setattr("partial", predictions).and(Err(error)),
        }
    }

    fn read_chunk<'py>(
        &self,
        x: &Any<'py>,
        y: &Any<'py>,
        weights: Option<&Any<'py>>,
    ) -> PyResult<Chunk<'py>> {
        require_row_order(&[("X", Some(x)), ("y", Some(y)), ("weights", weights)])?;
        let x = self.read(x)?;
        if x.is_one {
            return Err(PyValueError::new_err("X must hold many rows, got one; pass it to update"));
        }
        let column =
            |value| Floats::new(value, "weights")?.column(value, "weights", x.rows)?.to_vec();
        Ok(Chunk {
            y: targets(y, x.rows, self.has_classes)?,
            weights: weights.map(column).transpose()?,
            x,
        })
    }

    /// Each chunk adds its rows, their width and their predictions to `played`.
    fn play_chunks(
        &self,
        chunks: &Any<'_>,
        delay: usize,
        progress: &Any<'_>,
        played: &mut Vec<(usize, usize, Vec<f64>)>,
    ) -> PyResult<()> {
        let (py, mut recent) = (chunks.py(), VecDeque::<Chunk>::new());
        // The last rows of the recent chunks, which are predicted and not yet learnt.
        let mut unlearnt = 0;
        for item in chunks.try_iter()? {
            let (x, y, weights): (Any, Any, Option<Any>) = item?.extract()?;
            let chunk = self.read_chunk(&x, &y, weights.as_ref())?;
            let (inputs, labels, weights) =
                (chunk.x.inputs(), chunk.x.labels.as_deref(), chunk.weights.as_deref());
            let y = &chunk.y;
            let run = self.shared.with(py, chunk.x.rows > HEAVY_ROWS, |model| {
                check_labels(model, labels)
                    .and_then(|()| TableRun::new(model, inputs, y, weights, delay))
            });
            let mut run = self.raise(run, &x, "X")?.after(waiting(&recent, unlearnt), false);
            let outcome = self.play(&mut run, labels, progress);
            let width = self.shared.with(py, false, |model| model.outputs());
            played.push((run.predicted(), width, run.into_predictions(width)));
            outcome?;
            unlearnt = delay.min(unlearnt + chunk.x.rows);
            recent.push_back(chunk);
            while recent.len() > 1
                && recent.iter().skip(1).map(|it| it.x.rows).sum::<usize>() >= unlearnt
            {
                recent.pop_front();
            }
        }
        let Some(Chunk { x, y, .. }) = recent.back() else { return Ok(()) };
        let inputs = x.inputs();
        let rest = self
            .shared
            .with(py, false, |model| TableRun::of_rows(model, inputs, y, None, delay, Some(&[])));
        self.play(
            &mut rest.or_raise()?.after(waiting(&recent, unlearnt), true),
            x.labels.as_deref(),
            progress,
        )
    }

    /// Play a run to its end, giving signal handlers and other threads their turns.
    fn play(
        &self,
        run: &mut TableRun,
        labels: Option<&[String]>,
        progress: &Any<'_>,
    ) -> PyResult<()> {
        let (py, bytes) =
            (progress.py(), if self.is_named { ROW_BYTES } else { self.bytes.load(Relaxed) });
        while !run.is_done() {
            let before = run.predicted();
            let stretch = self.shared.in_turns(py, bytes, |model, clock| {
                model
                    .with_columns(labels, |model| model.advance_table(run, || clock.has_time()))?;
                Ok(!run.is_done())
            });
            stretch.or_raise()?;
            progress.call1((run.predicted() - before,))?;
            py.check_signals()?;
        }
        Ok(())
    }

    pub(super) fn is_general(&self) -> bool {
        self.is_named || self.has_classes
    }

    pub(super) fn classifies(&self) -> bool {
        self.task == Task::Classifier
    }
}

/// The last `count` rows of these chunks.
fn waiting<'a>(chunks: &'a VecDeque<Chunk<'_>>, mut count: usize) -> VecDeque<Waiting<'a>> {
    let mut waiting = VecDeque::new();
    for Chunk { x, y, weights } in chunks.iter().rev() {
        let rows = x.rows.saturating_sub(count)..x.rows;
        count -= rows.len();
        waiting.push_front(Waiting { x: x.inputs(), y, weights: weights.as_deref(), rows });
    }
    waiting
}
