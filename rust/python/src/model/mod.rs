//! The native base of every model. The Python classes add only signatures and documentation.

mod dense;
mod general;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use numpy::{IntoPyArray, PyArray1, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyTuple};
use ufo_core::models::{self, TableSettings, Task};

use crate::arguments::{count, flag, number, number_or, size};
use crate::arrays::{Floats, new_array};
use crate::errors::OrRaise;
use crate::fleet::Built;
use crate::shared::{HEAVY_BYTES, Shared};
use crate::state::{new_bytes, save};
use crate::tables::{label, label_to_python, reader};

/// A feature's column, level, estimates and rows.
type Feature = (String, Option<String>, Vec<[f64; 2]>, u64);
/// The columns that are `categorical`, `by` and `max_features`.
type Reading<T> = (Vec<String>, Option<String>, T);
type Array<'py> = Bound<'py, PyArray1<f64>>;

#[pyclass(frozen, subclass, weakref, module = "ufo_fast._core")]
pub struct Model {
    pub shared: Shared<models::Model>,
    task: Task,
    is_named: bool,
    has_classes: bool,
    /// Copies that need no lock. A column may be added meanwhile, so the core checks again.
    dim: AtomicUsize,
    bytes: AtomicUsize,
}

impl Model {
    pub fn around(model: models::Model) -> Self {
        let (task, dim, bytes) = (model.task().clone(), model.dim().into(), model.memory().into());
        let (is_named, has_classes) = (model.is_named(), model.classes().is_some());
        Self { shared: Shared::new(model), task, is_named, has_classes, dim, bytes }
    }

    /// One array for many rows' predictions. A band has a column for each level.
    fn stacked<'py, T: numpy::Element>(
        &self,
        py: Python<'py>,
        predictions: Vec<T>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (count, outputs) = (predictions.len(), self.task.outputs());
        let flat = predictions.into_pyarray(py);
        Ok(if self.task.is_band() {
            flat.reshape([count / outputs, outputs])?.into_any()
        } else {
            flat.into_any()
        })
    }

    fn is_heavy(&self) -> bool {
        self.bytes.load(Relaxed) >= HEAVY_BYTES
    }

    /// `run` stays inside Rust, where a subclass's own methods would be passed over.
    fn refuse_overrides(this: &Bound<'_, Self>) -> PyResult<()> {
        let (class, base) = (this.get_type(), this.py().get_type::<Self>());
        let proba = ("predict_proba", "_predict_proba");
        let proba = (this.get().task == Task::Classifier).then_some(proba);
        for (method, native) in
            [("update", "update"), ("predict", "predict")].into_iter().chain(proba)
        {
            if let Some(own) = class.getattr_opt(method)?
                && !own.is(base.getattr(native)?)
            {
                return Err(PyTypeError::new_err(format!(
                    "run would not call {}.{method}; call predict and update in a loop instead",
                    class.name()?
                )));
            }
        }
        Ok(())
    }
}

/// The task of the class with this name. Only a regressor takes a list of quantiles.
fn task(name: &str, quantile: Option<&Bound<'_, PyAny>>) -> PyResult<Task> {
    if let Some(levels) = quantile.filter(|_| name == "Regressor") {
        let levels = Floats::new(levels, "quantile")?;
        if levels.shape().len() == 1 {
            return Ok(Task::Band { quantiles: levels.to_vec()? });
        }
    }
    Task::named(name, quantile.map(|level| number(level, "quantile")).transpose()?)
        .ok_or_else(|| PyValueError::new_err(format!("there is no model called {name:?}")))
}

fn late_by(delay: Option<&Bound<'_, PyAny>>) -> PyResult<u64> {
    delay.map_or(Ok(0), |delay| count(delay, "delay", 0))
}

#[pymethods]
impl Model {
    /// From saved bytes, from another model, or from a class's name and arguments.
    #[new]
    #[pyo3(signature = (source, columns=None, quantile=None, reading=None, classes=None, /))]
    fn new(
        source: &Bound<'_, PyAny>,
        columns: Option<&Bound<'_, PyAny>>,
        quantile: Option<&Bound<'_, PyAny>>,
        reading: Option<Reading<Bound<'_, PyAny>>>,
        classes: Option<Vec<Bound<'_, PyAny>>>,
    ) -> PyResult<Self> {
        if let Some(built) = Built::take(source) {
            return Ok(built);
        }
        let py = source.py();
        let model = if let Ok(bytes) = source.extract::<&[u8]>() {
            py.detach(|| models::Model::from_bytes(bytes))
        } else if let Ok(other) = source.cast::<Self>() {
            Ok(other.get().shared.cloned(py)?)
        } else {
            let task = task(source.extract()?, quantile)?;
            let labels = |classes: Vec<_>| classes.iter().map(|it| label(it, None)).collect();
            let classes: Option<PyResult<Vec<_>>> = classes.map(labels);
            let model = if let Some((categorical, by, most)) = reading {
                let max_features = size(&most, "max_features")?;
                models::Model::by_name(task, TableSettings { categorical, by, max_features })
            } else {
                let dim = size(columns.unwrap_or(py.None().bind(py)), task.size_name())?;
                py.detach(|| models::Model::new(task, dim))
            };
            match classes.transpose()? {
                Some(classes) => model.and_then(|model| model.with_classes(&classes)),
                None => model,
            }
        }
        .or_raise()?;
        Ok(Self::around(model))
    }

    /// The prediction for one row, or an array with one for each row of a matrix.
    ///
    /// A classifier's is a label, or 0 or 1, and a band's has one number for each level. It changes nothing.
    fn predict<'py>(&self, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        match self.task {
            _ if self.is_general() => self.serve_any(x, self.classifies()),
            Task::Classifier => self.serve(x, |probability| i64::from(probability > 0.5)),
            _ => self.serve(x, |prediction| prediction),
        }
    }

    /// P(y = 1), or each class's probability, for one row or for each of many. It changes nothing.
    fn _predict_proba<'py>(&self, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        if self.is_general() {
            self.serve_any(x, false)
        } else {
            self.serve(x, |probability| probability)
        }
    }

    /// Learn that the row `x` had the target `y`. It needs no earlier `predict`.
    ///
    /// `delay` is the number of rows learnt since this one was predicted. The model then aims to
    /// predict that far ahead.
    ///
    /// A refusal changes nothing, and neither does a row of weight 0.
    #[pyo3(signature = (x, y, *, weight=None, delay=None), text_signature = "($self, x, y, *, weight=1.0, delay=0)")]
    fn update(
        &self,
        x: &Bound<'_, PyAny>,
        y: &Bound<'_, PyAny>,
        weight: Option<&Bound<'_, PyAny>>,
        delay: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        if self.is_general() {
            return self.update_any(x, y, number_or(weight, "weight", 1.0)?, late_by(delay)?);
        }
        self.update_dense(x, y, weight, delay)
    }

    /// Predict each row of `X` and then learn it, inside Rust and without the GIL.
    ///
    /// Returns the predictions; a classifier's are probabilities. Each row is learnt `delay` rows late,
    /// and all are learnt by the end. It gives the same bits as the loop that passes `delay` to `update`.
    ///
    /// `y` and `weights` may name columns. `X` may then be an iterable of frames, each checked as it
    /// comes. `progress` shows a bar.
    ///
    /// Every row is checked first. If the run is stopped later, by Ctrl-C or an overflow, what it
    /// has learnt is kept, and the exception's `partial` holds the predictions so far.
    #[pyo3(signature = (X, y, *, weights=None, delay=None, progress=None), text_signature = "($self, X, y, *, weights=None, delay=0, progress=False)")]
    #[allow(non_snake_case)]
    fn run<'py>(
        this: &Bound<'py, Self>,
        X: &Bound<'py, PyAny>,
        y: &Bound<'py, PyAny>,
        weights: Option<&Bound<'py, PyAny>>,
        delay: Option<&Bound<'py, PyAny>>,
        progress: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Self::refuse_overrides(this)?;
        let progress = progress.map_or(Ok(false), |progress| flag(progress, "progress"))?;
        if this.get().is_general() || progress || y.is_instance_of::<PyString>() {
            return reader(X.py())?
                .call_method1("run", (this, X, y, weights, late_by(delay)?, progress));
        }
        this.get().run_dense(X, y, weights, delay)
    }

    /// The rows of positive weight that it has accepted.
    #[getter]
    fn rounds(&self, py: Python<'_>) -> u64 {
        self.shared.with(py, false, |model| model.rounds())
    }

    /// How many of those rows it found wild, and did not learn as they came.
    #[getter]
    fn skipped_rows(&self, py: Python<'_>) -> u64 {
        self.shared.with(py, false, |model| model.skipped_rows())
    }

    /// The column names of the first labelled rows that it learnt, or None. It refuses any others.
    ///
    /// For rows by name, the names that it knows, in sorted order.
    #[getter]
    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let names = self.shared.with(py, false, |model| model.names());
        names.map(|names| PyTuple::new(py, names)).transpose()
    }

    /// Its whole state, which `from_bytes` restores in this release and every later one.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        new_bytes(
            py,
            &self
                .shared
                .with(py, self.is_general() || self.is_heavy(), |model| model.to_bytes())
                .or_raise()?,
        )
    }

    fn _save(&self, py: Python<'_>, path: std::path::PathBuf) -> PyResult<()> {
        save(py, &self.shared, &path, models::Model::to_bytes)
    }

    #[getter(_dim)]
    fn dim(&self) -> usize {
        self.dim.load(Relaxed)
    }

    #[getter(_quantile)]
    fn quantile<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let levels = self.task.quantiles();
        if self.task.is_band() {
            Ok(PyTuple::new(py, levels)?.into_any())
        } else {
            levels.first().into_bound_py_any(py)
        }
    }

    #[getter(_reading)]
    fn reading(&self, py: Python<'_>) -> Option<Reading<usize>> {
        let settings = self.shared.with(py, false, |model| model.settings().cloned())?;
        Some((settings.categorical, settings.by, settings.max_features))
    }

    #[getter(_labels)]
    fn classes<'py>(&self, py: Python<'py>) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        let classes = self.shared.with(py, false, |model| model.classes().map(<[_]>::to_vec));
        classes
            .map(|classes| classes.iter().map(|it| label_to_python(py, it)).collect())
            .transpose()
    }

    fn _run_chunks<'py>(
        &self,
        chunks: &Bound<'py, PyAny>,
        delay: usize,
        progress: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.run_chunks(chunks, delay, progress)
    }

    /// The state of a model of rows by name that goes on from this dense one.
    fn _bytes_by_name<'py>(
        &self,
        py: Python<'py>,
        names: Vec<String>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let named = self.shared.cloned(py)?.into_named(&names);
        new_bytes(py, &named.and_then(|model| model.to_bytes()).or_raise()?)
    }

    fn _mean_loss(&self, py: Python<'_>) -> PyResult<f64> {
        self.shared.with(py, false, |model| model.mean_loss()).or_raise()
    }

    fn _summary(&self, py: Python<'_>) -> PyResult<Vec<Feature>> {
        let summary = self.shared.with(py, true, |model| model.summary()).or_raise()?;
        Ok(summary.into_iter().map(|it| (it.column, it.level, it.estimates, it.rows)).collect())
    }

    /// The columns' parts and the rest, for each level of a band.
    fn _explain(&self, x: &Bound<'_, PyAny>) -> PyResult<Vec<(BTreeMap<String, f64>, f64)>> {
        let explanations = self.with_one(x, |model, x| model.explain(x))?;
        Ok(explanations.into_iter().map(|it| (it.parts, it.rest)).collect())
    }

    /// Each output's coefficients in turn, and their intercepts.
    fn _coefficients<'py>(&self, py: Python<'py>) -> PyResult<(Array<'py>, Array<'py>)> {
        let (coefficients, intercepts) =
            self.shared.with(py, false, |model| model.coefficients()).or_raise()?;
        Ok((new_array(py, &coefficients)?, new_array(py, &intercepts)?))
    }

    fn _add_column(&self, py: Python<'_>, name: Option<String>) -> PyResult<()> {
        let added = self.shared.with(py, self.is_heavy(), |model| {
            model.add_column(name)?;
            self.dim.store(model.dim(), Relaxed);
            self.bytes.store(model.memory(), Relaxed);
            Ok(())
        });
        added.or_raise()
    }

    fn __sizeof__(&self, py: Python<'_>) -> usize {
        self.shared.with(py, false, |model| model.memory())
    }
}
