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

mod columns;
mod combiner;
mod linear;
mod rule;
mod run;
mod task;

pub use run::Run;
pub use task::Task;

use self::rule::Rule;
use crate::check;
use crate::error::{Error, Result, require};
use crate::kernels::buffer::zeros;
use crate::state::{Reader, as_damage, ensure, open, seal};

/// A regressor, a classifier or a forecast combiner. A refused call changes nothing.
#[derive(Debug)]
pub struct Model {
    task: Task,
    dim: usize,
    rounds: u64,
    skipped_rows: u64,
    columns: Option<Vec<String>>,
    rule: Box<dyn Rule>,
}

impl Model {
    /// An untrained model of `dim` features, or experts.
    pub fn new(task: Task, dim: usize) -> Result<Self> {
        task.check_settings(dim)?;
        Ok(Self { task, dim, rounds: 0, skipped_rows: 0, columns: None, rule: task.rule(dim)? })
    }

    /// What this model predicts.
    pub fn task(&self) -> Task {
        self.task
    }

    /// The number of features, or experts.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The rows of positive weight that it has been given to learn.
    pub fn rounds(&self) -> u64 {
        self.rounds
    }

    /// How many of those rows it set aside as wild.
    pub fn skipped_rows(&self) -> u64 {
        self.skipped_rows
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        (8.0 * self.task.footprint(self.dim)) as usize
    }

    /// The prediction for one row. A classifier's is P(y = 1).
    #[inline]
    pub fn predict(&self, x: &[f64]) -> Result<f64> {
        self.check_row(x)?;
        check::representable("the prediction", self.rule.predict(x))
    }

    /// Learn that the row `x` had the target `y`. A row of weight 0 is checked, and leaves no trace.
    #[inline]
    pub fn update(&mut self, x: &[f64], y: f64, weight: f64) -> Result<()> {
        self.check_row(x)?;
        self.task.check_target(y)?;
        check::nonnegative("weight", weight)?;
        if weight > 0.0 {
            self.rule.check(x, y)?;
            self.skipped_rows = self.skipped_rows.saturating_add(self.rule.learn(x, y, weight));
            self.rounds = self.rounds.saturating_add(1);
        }
        Ok(())
    }

    #[inline]
    fn check_row(&self, x: &[f64]) -> Result<()> {
        check::length("x", x, self.dim)?;
        self.task.check_row("x", x)
    }

    /// The coefficients and the intercept, in the user's units: of the logit, for a classifier.
    /// A combiner's coefficients are its weights, and its intercept is 0.
    pub fn coefficients(&self) -> Result<(Vec<f64>, f64)> {
        let mut coefficients = zeros(self.dim)?;
        let intercept = self.rule.coefficients(&mut coefficients);
        for &value in coefficients.iter().chain([&intercept]) {
            check::representable("a coefficient", value)?;
        }
        Ok((coefficients, intercept))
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
        self.rule.add_column()?;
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
                out.put(&self.task.quantile())?;
                out.put(&(self.dim, self.rounds, self.skipped_rows, &self.columns))?;
                self.rule.save(out)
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
        let task = Task::named(name, input.take()?);
        let task = task.ok_or_else(|| Error::Damaged(format!("a {name} has no quantile")))?;
        let dim = input.take()?;
        input.could_fill(task.footprint(dim))?;
        let mut model = Self::new(task, dim).map_err(as_damage)?;
        (model.rounds, model.skipped_rows, model.columns) = input.take()?;
        ensure(
            model.columns().is_none_or(|names| names.len() == dim),
            "it has the wrong number of column names",
        )?;
        model.rule.restore(input).map(|()| model)
    }
}
