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
mod linear;
mod run;
mod task;
mod wild;

use std::path::Path;

pub use run::Run;
pub use task::Task;

use self::combiner::Combiner;
use self::linear::Linear;
use crate::check;
use crate::error::{Error, Result, require};
use crate::kernels::buffer::zeros;
use crate::state::{Reader, as_damage, ensure, open, read_file, seal, write_atomically};

#[derive(Clone, Debug)]
enum Engine {
    Linear(Linear),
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
            _ => Engine::Linear(Linear::new(&task.objectives(), dim)?),
        };
        Ok(Self { task, dim, rounds: 0, skipped_rows: 0, columns: None, engine })
    }

    /// What this model predicts.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The number of features, or experts.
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
        let history = match &self.engine {
            Engine::Linear(linear) => linear.history_memory(),
            Engine::Combiner(combiner) => combiner.history_memory(),
        };
        let names = self.columns.iter().flatten().map(|name| size_of::<String>() + name.capacity());
        size_of::<Self>()
            + (8.0 * self.task.footprint(self.dim)) as usize
            + history
            + names.sum::<usize>()
    }

    /// The prediction for one row. A classifier's is P(y = 1). A band needs [`predict_into`](Self::predict_into).
    #[inline]
    pub fn predict(&self, x: &[f64]) -> Result<f64> {
        let mut prediction = [0.0];
        self.predict_into(x, &mut prediction).map(|()| prediction[0])
    }

    /// Write each of the task's [`outputs`](Task::outputs) for one row.
    #[inline]
    pub fn predict_into(&self, x: &[f64], predictions: &mut [f64]) -> Result<()> {
        self.check_row(x)?;
        check::length("predictions", predictions, self.task.outputs())?;
        match &self.engine {
            Engine::Linear(linear) => linear.predict(x, predictions),
            Engine::Combiner(combiner) => predictions[0] = combiner.predict(x),
        }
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
        self.check_row(x)?;
        self.task.check_target(y)?;
        check::nonnegative("weight", weight)?;
        if weight > 0.0 {
            let wild = match &mut self.engine {
                Engine::Linear(linear) => {
                    Linear::check(x, y)?;
                    linear.learn(x, y, weight, delay).into()
                }
                Engine::Combiner(combiner) => combiner.learn(x, y, weight, delay),
            };
            self.rounds = self.rounds.saturating_add(1);
            self.skipped_rows = self.skipped_rows.saturating_add(wild).min(self.rounds);
        }
        Ok(())
    }

    #[inline]
    fn check_row(&self, x: &[f64]) -> Result<()> {
        check::length("x", x, self.dim)?;
        self.task.check_row("x", x)
    }

    /// Each output's coefficients in turn, and their intercepts, in the user's units: of the logit,
    /// for a classifier. A combiner's coefficients are its weights, and its intercept is 0.
    pub fn coefficients(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        let mut coefficients = zeros(self.dim * self.task.outputs())?;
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
        linear.add_column()?;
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
                out.put(&(self.dim, self.rounds, self.skipped_rows, &self.columns))?;
                match &self.engine {
                    Engine::Linear(linear) => linear.save(out),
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
        let dim = input.take()?;
        input.could_fill(task.footprint(dim))?;
        let mut model = Self::new(task, dim).map_err(as_damage)?;
        (model.rounds, model.skipped_rows, model.columns) = input.take()?;
        ensure(
            model.columns().is_none_or(|names| names.len() == dim),
            "it has the wrong number of column names",
        )?;
        match &mut model.engine {
            Engine::Linear(linear) => linear.restore(input)?,
            Engine::Combiner(combiner) => combiner.restore(input)?,
        }
        Ok(model)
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
