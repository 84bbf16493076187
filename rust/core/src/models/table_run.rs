//! Many rows of either kind in one call, with targets of either kind.

use std::collections::VecDeque;
use std::ops::Range;

use super::named::{Prepared, Survey};
use super::run::whole_rows;
use super::table::{Row, Table, Target, Targets};
use super::{Input, Model};
use crate::check;
use crate::error::{Error, Result, require};

/// Many rows.
#[derive(Clone, Copy, Debug)]
pub enum Inputs<'a> {
    /// A row-major matrix.
    Dense(&'a [f64]),
    /// Values by name.
    Named(&'a Table),
}

impl<'a> Inputs<'a> {
    fn count(self, model: &Model) -> Result<usize> {
        match (self, model.is_named()) {
            (Self::Dense(x), false) => whole_rows("X", x, model.dim),
            (Self::Named(table), true) => Ok(table.len()),
            _ => Err(model.wrong_input()),
        }
    }

    /// Row t, of `dim` numbers or else read into `row`.
    #[inline]
    fn get<'b>(self, t: usize, dim: usize, row: &'b mut Row<'a>) -> Input<'b> {
        match self {
            Self::Dense(x) => Input::Dense(&x[t * dim..][..dim]),
            Self::Named(table) => {
                table.read(t, row);
                Input::Named(row)
            }
        }
    }
}

/// Rows of an earlier run that were predicted, and wait to be learnt.
#[derive(Clone, Debug)]
pub struct Waiting<'a> {
    /// That run's rows.
    pub x: Inputs<'a>,
    /// Its targets.
    pub y: &'a Targets,
    /// Its weights.
    pub weights: Option<&'a [f64]>,
    /// Which of them wait.
    pub rows: Range<usize>,
}

/// Checked rows, and the predictions so far. [`Model::advance_table`] plays it a slice at a time.
#[derive(Debug)]
pub struct TableRun<'a> {
    x: Inputs<'a>,
    y: &'a Targets,
    weights: Option<&'a [f64]>,
    chosen: Option<&'a [usize]>,
    dim: usize,
    delay: usize,
    predicted: usize,
    learnt: usize,
    earlier: VecDeque<Waiting<'a>>,
    /// The rows that wait, earlier ones too.
    waiting: usize,
    /// Whether it learns them all by its end.
    is_last: bool,
    predictions: Vec<f64>,
    /// Classes may appear on the way. Each width that the predictions had, and for how many rows.
    widths: Vec<(usize, usize)>,
}

impl<'a> TableRun<'a> {
    /// Check every row against this model.
    pub fn new(
        model: &Model,
        x: Inputs<'a>,
        y: &'a Targets,
        weights: Option<&'a [f64]>,
        delay: usize,
    ) -> Result<Self> {
        Self::of_rows(model, x, y, weights, delay, None)
    }

    /// As [`new`](Self::new), for only the `chosen` rows if there are any.
    pub fn of_rows(
        model: &Model,
        x: Inputs<'a>,
        y: &'a Targets,
        weights: Option<&'a [f64]>,
        delay: usize,
        chosen: Option<&'a [usize]>,
    ) -> Result<Self> {
        let rows = x.count(model)?;
        require!(y.len() == rows, "y must have length {rows}, got {}", y.len());
        weights.map_or(Ok(()), |weights| check::length("weights", weights, rows))?;
        require!(
            chosen.unwrap_or_default().iter().all(|&t| t < rows),
            "a chosen row must be below {rows}"
        );
        let (predicted, learnt, earlier, waiting, predictions, widths) = Default::default();
        let run = Self {
            x,
            y,
            weights,
            chosen,
            dim: model.dim,
            delay,
            predicted,
            learnt,
            earlier,
            waiting,
            is_last: true,
            predictions,
            widths,
        };
        run.check(model).map(|()| run)
    }

    fn check(&self, model: &Model) -> Result<()> {
        let (mut survey, mut row, mut new_classes) =
            (Survey::default(), Row::default(), Vec::new());
        let is_sound = matches!((self.x, &model.schema, self.chosen),
            (Inputs::Named(table), Some(schema), None) if schema.surely_takes(table));
        for t in (0..self.len()).map(|step| self.place(step)) {
            let mut check = || {
                match (self.x, &model.schema) {
                    _ if is_sound => {}
                    (Inputs::Named(table), Some(schema)) => {
                        table.read(t, &mut row);
                        survey.take(schema, &row, Some(t as u64))?;
                    }
                    (Inputs::Dense(x), _) => model.check_row(&x[t * self.dim..][..self.dim])?,
                    _ => return Err(model.wrong_input()),
                }
                model.check_target(self.y.get(t))?;
                if let (Target::Class(label), Some(known)) = (self.y.get(t), model.classes())
                    && !known.contains(label)
                    && !new_classes.contains(&label)
                {
                    new_classes.push(label);
                    model.check_class_count(known.len() + new_classes.len())?;
                }
                self.weights.map_or(Ok(()), |weights| check::nonnegative("weights", weights[t]))
            };
            check().map_err(|error| error.at_row(t as u64))?;
        }
        survey.finish()
    }

    fn len(&self) -> usize {
        self.chosen.map_or(self.y.len(), <[usize]>::len)
    }

    fn place(&self, step: usize) -> usize {
        self.chosen.map_or(step, |chosen| chosen[step])
    }

    /// Make it one of several that give the bits of a single run. Unless it `is_last`, its own last
    /// rows are left waiting for the next.
    pub fn after(self, mut earlier: VecDeque<Waiting<'a>>, is_last: bool) -> Self {
        earlier.retain(|part| !part.rows.is_empty());
        Self { waiting: earlier.iter().map(|part| part.rows.len()).sum(), earlier, is_last, ..self }
    }

    /// The rows that have been predicted.
    pub fn predicted(&self) -> usize {
        self.predicted
    }

    /// Whether it has nothing more to do.
    pub fn is_done(&self) -> bool {
        self.predicted == self.len() && (self.waiting == 0 || !self.is_last)
    }

    /// The row that has waited longest: its rows, its place in them, its target and its weight.
    #[inline]
    fn next_to_learn(&mut self) -> (Inputs<'a>, usize, Target<'a>, f64) {
        self.waiting -= 1;
        let (x, y, weights, t) = if let Some(Waiting { x, y, weights, rows }) =
            self.earlier.pop_front()
        {
            if rows.len() > 1 {
                self.earlier.push_front(Waiting { x, y, weights, rows: rows.start + 1..rows.end });
            }
            (x, y, weights, rows.start)
        } else {
            self.learnt += 1;
            (self.x, self.y, self.weights, self.place(self.learnt - 1))
        };
        (x, t, y.get(t), weights.map_or(1.0, |weights| weights[t]))
    }

    /// The predictions so far, each as wide as the model's [`outputs`](Model::outputs) now.
    /// A class that was not yet known has 0.
    pub fn into_predictions(self, outputs: usize) -> Vec<f64> {
        if self.widths.iter().all(|&(width, _)| width == outputs) {
            return self.predictions;
        }
        let (mut padded, mut rest) = (Vec::new(), self.predictions.into_iter());
        for width in self.widths.iter().flat_map(|&(width, rows)| std::iter::repeat_n(width, rows))
        {
            padded.extend(rest.by_ref().take(width).chain(std::iter::repeat(0.0)).take(outputs));
        }
        padded
    }
}

impl Model {
    /// The [`outputs`](Self::outputs) for each row in turn.
    pub fn predict_table(&self, x: Inputs) -> Result<Vec<f64>> {
        let (mut predictions, mut row) = (Vec::new(), Row::default());
        for t in 0..x.count(self)? {
            self.predict_row(x.get(t, self.dim, &mut row), &mut predictions)
                .map_err(|error| error.at_row(t as u64))?;
        }
        Ok(predictions)
    }

    /// Play steps until `go_on` says to stop. Each predicts one row and learns one.
    pub fn advance_table(
        &mut self,
        run: &mut TableRun,
        mut go_on: impl FnMut() -> bool,
    ) -> Result<()> {
        if run.dim != self.dim {
            return Err(Error::invalid("a column was added during the call"));
        }
        let mut row = Row::default();
        while !run.is_done() {
            let predicts = run.predicted < run.len();
            if predicts {
                let t = run.place(run.predicted);
                self.predict_row(run.x.get(t, run.dim, &mut row), &mut run.predictions)
                    .map_err(|error| error.at_row(t as u64))?;
                match run.widths.last_mut() {
                    Some((width, rows)) if *width == self.outputs() => *rows += 1,
                    _ => run.widths.push((self.outputs(), 1)),
                }
                (run.predicted, run.waiting) = (run.predicted + 1, run.waiting + 1);
            }
            if run.waiting > run.delay || !predicts {
                let (x, t, y, weight) = run.next_to_learn();
                let was_predicted = predicts && run.waiting == 0;
                let x = match x {
                    Inputs::Named(_) if was_predicted => Input::Named(&row),
                    _ => x.get(t, run.dim, &mut row),
                };
                let prepared = if was_predicted { Prepared::Encoded } else { Prepared::Nothing };
                self.learn(x, y, weight, run.delay as u64, prepared)
                    .map_err(|error| error.at_row(t as u64))?;
            }
            if !go_on() {
                break;
            }
        }
        Ok(())
    }
}
