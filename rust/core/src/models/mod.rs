//! Models that learn from raw rows and need no settings.
//!
//! ```
//! use ufo_core::models::{Model, Task};
//!
//! let mut model = Model::new(Task::ForecastCombiner { quantile: None }, 2)?;
//! for _ in 0..100 {
//!     model.update(&[950.0, 1060.0], 1000.0, 1.0)?;
//! }
//! assert!((model.predict(&[950.0, 1060.0])? - 1000.0).abs() < 0.01);
//! # Ok::<(), ufo_core::Error>(())
//! ```

mod cells;
mod columns;
mod combiner;
mod explain;
mod linear;
mod named;
mod rows;
mod run;
mod table;
mod table_run;
mod task;
mod wild;

use std::path::Path;

pub use explain::{Explanation, FeatureSummary};
pub use named::TableSettings;
pub use rows::Input;
pub use run::Run;
pub use table::{Cells, Label, Row, Table, TableBuilder, Target, Targets, Value};
pub use table_run::{Inputs, TableRun, Waiting};
pub use task::Task;

use self::combiner::Combiner;
use self::linear::{LinearModel, Objective, outputs_for};
use self::named::Schema;
use crate::check;
use crate::error::{Error, Result, require};
use crate::kernels::buffer::zeros;
use crate::state::{Reader, as_damage, ensure, open, read_file, seal, write_atomically};

#[derive(Clone, Debug)]
enum Engine {
    Linear(LinearModel),
    Combiner(Box<Combiner>),
}

/// A regressor, a classifier or a forecast combiner. A refused call changes nothing.
#[derive(Clone, Debug)]
pub struct Model {
    task: Task,
    dim: usize,
    rounds: u64,
    skipped_rows: u64,
    columns: Option<Vec<String>>,
    classes: Option<Vec<Label>>,
    /// Only for rows by name.
    schema: Option<Box<Schema>>,
    engine: Engine,
}

impl Model {
    /// An untrained model of `dim` features, or experts.
    pub fn new(task: Task, dim: usize) -> Result<Self> {
        task.check_settings(dim)?;
        let engine = match task {
            Task::ForecastCombiner { quantile } => {
                Engine::Combiner(Box::new(Combiner::new(dim, quantile)?))
            }
            _ => Engine::Linear(LinearModel::new(&task.objectives(), dim)?),
        };
        Ok(Self {
            task,
            dim,
            rounds: 0,
            skipped_rows: 0,
            columns: None,
            classes: None,
            schema: None,
            engine,
        })
    }

    /// What this model predicts.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The number of features, or experts. It is 0 for rows by name.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The rows of positive weight that it has been given to learn.
    pub fn rounds(&self) -> u64 {
        self.rounds
    }

    /// How many of those rows held a wild value.
    pub fn skipped_rows(&self) -> u64 {
        self.skipped_rows
    }

    /// About how many bytes it holds. With late labels, that includes old copies of its coefficients.
    pub fn memory(&self) -> usize {
        let engine = match &self.engine {
            Engine::Linear(linear) => linear.memory(),
            Engine::Combiner(combiner) => {
                (8.0 * self.task.footprint(self.dim)) as usize + combiner.history_memory()
            }
        };
        let names = self.columns.iter().flatten().map(|name| size_of::<String>() + name.capacity());
        size_of::<Self>()
            + engine
            + names.sum::<usize>()
            + self.schema.as_deref().map_or(0, Schema::memory)
    }

    /// The prediction for one row. A classifier's is P(y = 1). A band needs [`predict_into`](Self::predict_into).
    #[inline]
    pub fn predict(&self, x: &[f64]) -> Result<f64> {
        let mut prediction = [0.0];
        self.predict_into(x, &mut prediction).map(|()| prediction[0])
    }

    /// Write each of the [`outputs`](Self::outputs) for one dense row.
    #[inline]
    pub fn predict_into(&self, x: &[f64], predictions: &mut [f64]) -> Result<()> {
        self.check_row(x)?;
        check::length("predictions", predictions, self.outputs())?;
        match &self.engine {
            Engine::Linear(linear) => linear.predict(x, &[], predictions),
            Engine::Combiner(combiner) => predictions[0] = combiner.predict(x),
        }
        Self::check_predictions(predictions)
    }

    #[inline]
    fn check_predictions(predictions: &[f64]) -> Result<()> {
        predictions
            .iter()
            .try_for_each(|&each| check::representable("the prediction", each).map(drop))
    }

    /// Learn that the row `x` had the target `y`. A row of weight 0 is checked, and leaves no trace.
    #[inline]
    pub fn update(&mut self, x: &[f64], y: f64, weight: f64) -> Result<()> {
        self.update_late(x, y, weight, 0)
    }

    /// As [`update`](Self::update), for a row that was predicted before the last `delay` rows were
    /// learnt. The model then aims to predict that far ahead.
    #[inline]
    pub fn update_late(&mut self, x: &[f64], y: f64, weight: f64, delay: u64) -> Result<()> {
        self.update_row(Input::Dense(x), Target::Number(y), weight, delay)
    }

    #[inline]
    fn check_row(&self, x: &[f64]) -> Result<()> {
        if self.is_named() {
            return Err(self.wrong_input());
        }
        check::length("x", x, self.dim)?;
        self.task.check_row("x", x)
    }

    /// Each output's coefficients in turn, and their intercepts, in the user's units: of the logit,
    /// for a classifier. A combiner's coefficients are its weights, and its intercept is 0.
    /// Rows by name have only intercepts here: see [`summary`](Self::summary).
    pub fn coefficients(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        if let (true, Engine::Linear(linear)) = (self.is_named(), &self.engine) {
            let intercept = |output| linear.coefficients(output, &mut vec![0.0; linear.dim()]);
            return Ok((Vec::new(), (0..self.outputs()).map(intercept).collect()));
        }
        let mut coefficients = zeros(self.dim * self.outputs())?;
        let line = |(output, row): (usize, &mut [f64])| match &self.engine {
            Engine::Linear(linear) => linear.coefficients(output, row),
            Engine::Combiner(combiner) => {
                let total: f64 = combiner.weights().sum();
                row.iter_mut()
                    .zip(combiner.weights())
                    .for_each(|(entry, weight)| *entry = weight / total);
                0.0
            }
        };
        let intercepts: Vec<f64> =
            coefficients.chunks_mut(self.dim).enumerate().map(line).collect();
        for &value in coefficients.iter().chain(&intercepts) {
            check::representable("a coefficient", value)?;
        }
        Ok((coefficients, intercepts))
    }

    /// Add a last feature, which was 0 in all earlier rows. It needs a name if the others have one.
    pub fn add_column(&mut self, name: Option<String>) -> Result<()> {
        require!(!self.is_named(), "rows by name add their own columns");
        require!(
            name.is_some() == self.columns.is_some(),
            "name must be given exactly when the columns have names, got {name:?} for the columns {:?}",
            self.columns
        );
        require!(
            !self.columns.iter().flatten().any(|known| Some(known) == name.as_ref()),
            "name must be new, got {:?}, which is in use",
            name.unwrap_or_default()
        );
        self.task.check_settings(self.dim + 1)?;
        let Engine::Linear(linear) = &mut self.engine else {
            return Err(Error::invalid(
                "a combiner cannot add an expert; start with spare ones, whose forecasts are NaN",
            ));
        };
        linear.rearrange(&Vec::from_iter(0..self.dim), &[0.0])?;
        self.dim += 1;
        if let Some(columns) = &mut self.columns {
            columns.extend(name);
        }
        Ok(())
    }

    /// The whole state. Saving changes nothing.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        seal(|out| {
            out.record(self.task.name(), 1, |out| {
                out.put(&(self.task.quantiles(), self.task.is_band()))?;
                let dim = match &self.engine {
                    Engine::Linear(linear) => linear.dim(),
                    Engine::Combiner(_) => self.dim,
                };
                out.put(&(dim, self.rounds, self.skipped_rows, &self.columns))?;
                match &self.engine {
                    Engine::Linear(linear) => {
                        out.put(&(&self.classes, self.is_named()))?;
                        linear.save(out)?;
                        self.schema.as_ref().map_or(Ok(()), |schema| schema.save(linear, out))
                    }
                    Engine::Combiner(combiner) => combiner.save(out),
                }
            })
        })
    }

    /// The model that [`to_bytes`](Self::to_bytes) saved.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        open(bytes, |record| {
            Task::named(record.name, None).ok_or_else(|| record.unknown())?;
            record.read(1, |input| Self::restore(record.name, input))
        })
    }

    fn restore(name: &str, input: &mut Reader) -> Result<Self> {
        let (quantiles, is_band): (Vec<f64>, bool) = input.take()?;
        let task = match quantiles[..] {
            _ if is_band => (name == "Regressor").then_some(Task::Band { quantiles }),
            [] | [_] => Task::named(name, quantiles.first().copied()),
            _ => None,
        };
        let task = task.ok_or_else(|| Error::Damaged(format!("no {name} has these quantiles")))?;
        let dim: usize = input.take()?;
        input.could_fill(task.footprint(dim))?;
        let mut model = Self::new(task, dim.max(1)).map_err(as_damage)?;
        (model.rounds, model.skipped_rows, model.columns) = input.take()?;
        ensure(
            model.columns().is_none_or(|names| names.len() == dim),
            "it has the wrong number of column names",
        )?;
        match &mut model.engine {
            Engine::Linear(linear) => {
                let is_named: bool;
                (model.classes, is_named) = input.take()?;
                let classes = model.classes.as_ref().map(Vec::len);
                let objectives = match classes {
                    Some(count) => vec![Objective::Logistic; outputs_for(count)],
                    None => model.task.objectives(),
                };
                let is_classifier = model.task == Task::Classifier;
                ensure(classes.is_none() || is_classifier, "only a classifier has classes")?;
                input.could_fill(LinearModel::footprint(objectives.len(), dim))?;
                if classes.is_some() || dim == 0 {
                    *linear = LinearModel::new(&objectives, dim)?;
                }
                linear.classes = classes;
                linear.restore(input)?;
                if is_named {
                    (model.dim, model.columns) = (0, None);
                    model.schema = Some(Box::new(Schema::restore(linear, input)?));
                }
            }
            Engine::Combiner(combiner) => combiner.restore(input)?,
        }
        ensure(dim > 0 || model.is_named(), "it has no columns").map(|()| model)
    }

    /// Write its state to a file. A crash leaves the old file or the new one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), &self.to_bytes()?)
    }

    /// The model that [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&read_file(path.as_ref())?)
    }
}
