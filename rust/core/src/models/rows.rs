//! One row of either kind, with a target of either kind.

use super::linear::{LinearModel, Observation};
use super::named::{Prepared, Schema, TableSettings, Workspace};
use super::table::{Label, Row, Target};
use super::{Engine, Model, Task};
use crate::check;
use crate::error::{Error, Result, require};

/// A classifier has at most this many classes.
pub(super) const MOST_CLASSES: usize = 1000;

/// One row.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// Numbers by position.
    Dense(&'a [f64]),
    /// Values by name.
    Named(&'a Row<'a>),
}

impl Model {
    /// An untrained regressor or classifier of rows by name.
    ///
    /// ```
    /// use ufo_core::models::{Input, Model, Row, TableSettings, Target, Task, Value};
    ///
    /// let mut model = Model::by_name(Task::Regressor { quantile: None }, TableSettings::default())?;
    /// let town = |name| Row::new(vec![("town", Value::Text(name))]);
    /// for (name, rent) in [("Ames", 900.0), ("Boone", 700.0)].repeat(100) {
    ///     model.update_row(Input::Named(&town(name)?), Target::Number(rent), 1.0, 0)?;
    /// }
    /// let mut rent = Vec::new();
    /// model.predict_row(Input::Named(&town("Boone")?), &mut rent)?;
    /// assert_eq!(rent[0].round(), 700.0);
    /// # Ok::<(), ufo_core::Error>(())
    /// ```
    pub fn by_name(task: Task, settings: TableSettings) -> Result<Self> {
        let mut model = Self::new(task, 1)?;
        let Engine::Linear(linear) = &mut model.engine else {
            return Err(Error::invalid("a combiner takes its experts by position"));
        };
        linear.rearrange(&[], &[])?;
        Schema::equip(linear);
        Ok(Self { dim: 0, schema: Some(Box::new(Schema::new(settings)?)), ..model })
    }

    /// Go on from a dense model with rows by name. Its first columns take these names, and any
    /// others go. A binary classifier that has learnt gets the classes `true` and `false`.
    pub fn into_named(mut self, names: &[String]) -> Result<Self> {
        let (Engine::Linear(linear), None, true) =
            (&mut self.engine, &self.schema, names.len() <= self.dim)
        else {
            return Err(Error::invalid("only a dense model's own columns can be named"));
        };
        linear.rearrange(&Vec::from_iter(0..names.len()), &[])?;
        let schema = Some(Box::new(Schema::of_columns(linear, names, self.rounds)?));
        if self.task == Task::Classifier && self.classes.is_none() {
            let classes = if self.rounds > 0 {
                vec![Label::Bool(true), Label::Bool(false)]
            } else {
                Vec::new()
            };
            (linear.classes, self.classes) = (Some(classes.len()), Some(classes));
        }
        Ok(Self { dim: 0, columns: None, schema, ..self })
    }

    /// Give an untrained classifier these classes. It adds others as they appear.
    pub fn with_classes(mut self, labels: &[Label]) -> Result<Self> {
        let is_fresh = self.task == Task::Classifier && self.rounds == 0 && self.classes.is_none();
        let (true, Engine::Linear(linear)) = (is_fresh, &mut self.engine) else {
            return Err(Error::invalid("only an untrained binary classifier can be given classes"));
        };
        (linear.classes, self.classes) = (Some(0), Some(Vec::new()));
        self.check_class_count(labels.len())?;
        for (place, label) in labels.iter().enumerate() {
            self.check_target(Target::Class(label))?;
            require!(
                self.admit(Target::Class(label))? == place as f64,
                "classes must differ, got {label:?} twice"
            );
        }
        Ok(self)
    }

    /// How it reads rows by name, if it does.
    pub fn settings(&self) -> Option<&TableSettings> {
        self.schema.as_ref().map(|schema| &schema.settings)
    }

    /// Whether its rows go by name.
    pub fn is_named(&self) -> bool {
        self.schema.is_some()
    }

    /// The names of the columns that it knows, if it knows names.
    pub fn names(&self) -> Option<Vec<String>> {
        self.schema.as_ref().map(|schema| schema.names()).or_else(|| self.columns.clone())
    }

    /// A classifier's classes so far, unless it is binary.
    pub fn classes(&self) -> Option<&[Label]> {
        self.classes.as_deref()
    }

    /// How many numbers a prediction has: one for each level, or each class so far.
    #[inline]
    pub fn outputs(&self) -> usize {
        self.classes.as_ref().map_or_else(|| self.task.outputs(), Vec::len)
    }

    /// The place of the first of the largest probabilities.
    pub fn likeliest(probabilities: &[f64]) -> usize {
        let places = (0..probabilities.len()).rev();
        places.max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b])).unwrap_or(0)
    }

    /// Append the [`outputs`](Self::outputs) for one row. A refusal appends nothing.
    #[inline]
    pub fn predict_row(&self, x: Input, predictions: &mut Vec<f64>) -> Result<()> {
        append(predictions, self.outputs(), |out| {
            Workspace::with_any(|work| self.predict_any(x, work, out))
        })
    }

    #[inline]
    pub(super) fn predict_any(
        &self,
        x: Input,
        work: &mut Workspace,
        out: &mut [f64],
    ) -> Result<()> {
        match (x, &self.schema, &self.engine) {
            (Input::Dense(x), ..) => self.predict_into(x, out),
            (Input::Named(row), Some(schema), Engine::Linear(linear)) => {
                schema.read(linear, row, work)?;
                schema.predict(linear, work, out);
                Self::check_predictions(out)
            }
            _ => Err(self.wrong_input()),
        }
    }

    /// Predict the row that is learnt next, which is then [`Prepared::Served`].
    #[inline(always)]
    pub(super) fn serve(&mut self, x: Input, work: &mut Workspace, out: &mut [f64]) -> Result<()> {
        if let Input::Dense(x) = x {
            self.check_row(x)?;
            check::length("predictions", out, self.outputs())?;
        }
        match (x, &self.schema, &mut self.engine) {
            (Input::Dense(x), _, Engine::Combiner(combiner)) => out[0] = combiner.predict(x),
            (Input::Dense(x), _, Engine::Linear(linear)) => linear.serve(x, &[], out),
            (Input::Named(row), Some(schema), Engine::Linear(linear)) => {
                schema.read(linear, row, work)?;
                schema.serve(linear, work, out);
            }
            _ => return Err(self.wrong_input()),
        }
        Self::check_predictions(out)
    }

    /// As [`update_late`](Self::update_late), for any row and any target.
    #[inline]
    pub fn update_row(&mut self, x: Input, y: Target, weight: f64, delay: u64) -> Result<()> {
        Workspace::with_any(|work| {
            match (x, &self.schema) {
                (Input::Dense(x), _) => self.check_row(x)?,
                (Input::Named(row), Some(schema)) => schema.check(row, work)?,
                _ => return Err(self.wrong_input()),
            }
            self.check_target(y)?;
            check::nonnegative("weight", weight)?;
            self.learn(x, y, weight, delay, Prepared::Checked, work)
        })
    }

    /// Learn a checked row.
    #[inline(always)]
    pub(super) fn learn(
        &mut self,
        x: Input,
        y: Target,
        weight: f64,
        delay: u64,
        prepared: Prepared,
        work: &mut Workspace,
    ) -> Result<()> {
        let classes = self.outputs();
        let numbers = if let Input::Dense(x) = x { x } else { &[] };
        let Some(observation @ Observation { y, .. }) =
            self.observation(numbers, y, weight, delay)?
        else {
            return Ok(());
        };
        // A new class has not served the row.
        let is_served = prepared == Prepared::Served && self.outputs() == classes;
        let wild = match (x, &mut self.schema, &mut self.engine) {
            (Input::Dense(x), _, Engine::Combiner(combiner)) => combiner.learn(x, y, weight, delay),
            (Input::Dense(x), _, Engine::Linear(linear)) => {
                linear.learn(x, &[], observation, is_served).into()
            }
            (Input::Named(row), Some(schema), Engine::Linear(linear)) => {
                let is_same = schema.admit(linear, row, prepared, work)?;
                schema
                    .teach(linear, (&work.x, &work.terms), observation, is_served && is_same)
                    .into()
            }
            _ => return Err(self.wrong_input()),
        };
        self.count_row(wild);
        Ok(())
    }

    /// What a checked row teaches, unless it has no weight. It adds a new class.
    #[inline(always)]
    pub(super) fn observation(
        &mut self,
        x: &[f64],
        y: Target,
        weight: f64,
        delay: u64,
    ) -> Result<Option<Observation>> {
        if weight == 0.0 {
            return Ok(None);
        }
        if let Engine::Linear(_) = self.engine {
            LinearModel::check(x, if let Target::Number(y) = y { y } else { 0.0 })?;
        }
        Ok(Some(Observation { y: self.admit(y)?, weight, delay, missed: 0.0 }))
    }

    #[inline(always)]
    pub(super) fn count_row(&mut self, wild: u64) {
        self.rounds = self.rounds.saturating_add(1);
        self.skipped_rows = self.skipped_rows.saturating_add(wild).min(self.rounds);
    }

    #[inline(always)]
    pub(super) fn check_target(&self, y: Target) -> Result<()> {
        match (y, self.classes.is_some()) {
            (Target::Number(y), false) => self.task.check_target(y),
            (Target::Class(Label::Text(text)), true) => Row::check_length(text),
            (Target::Class(_), true) => Ok(()),
            (Target::Number(y), true) => {
                Err(Error::invalid("y must be a label, and not missing").got(y))
            }
            (Target::Class(label), false) => {
                Err(Error::invalid(format!("y must be a number, got {label:?}")))
            }
        }
    }

    pub(super) fn check_class_count(&self, count: usize) -> Result<()> {
        require!(
            count <= MOST_CLASSES,
            "a classifier must have at most {MOST_CLASSES} classes, got more"
        );
        require!(
            8.0 * LinearModel::footprint(count, self.dim) <= check::MEMORY_LIMIT,
            "{count} classes of {} features must fit in 4 GiB",
            self.dim
        );
        self.schema.as_ref().map_or(Ok(()), |schema| schema.check_room(count.max(1)))
    }

    /// A target as the engine takes it. A class is its place, and a new one is added.
    #[inline]
    fn admit(&mut self, y: Target) -> Result<f64> {
        let label = match y {
            Target::Number(y) => return Ok(y),
            Target::Class(label) => label,
        };
        let known = self.classes().unwrap_or_default();
        let place = known.iter().position(|each| each == label).unwrap_or(known.len());
        if place == known.len() {
            self.check_class_count(place + 1)?;
            if let (Engine::Linear(linear), Some(classes)) = (&mut self.engine, &mut self.classes) {
                linear.add_class()?;
                classes.push(label.clone());
            }
        }
        Ok(place as f64)
    }

    #[cold]
    pub(super) fn wrong_input(&self) -> Error {
        Error::invalid(if self.is_named() {
            "this model takes rows by name"
        } else {
            "this model takes dense rows of numbers"
        })
    }
}

/// Let `write` fill so many more predictions. A refusal leaves none.
#[inline(always)]
pub(super) fn append(
    predictions: &mut Vec<f64>,
    count: usize,
    write: impl FnOnce(&mut [f64]) -> Result<()>,
) -> Result<()> {
    let start = predictions.len();
    (0..count).for_each(|_| predictions.push(0.0));
    write(&mut predictions[start..]).inspect_err(|_| predictions.truncate(start))
}
