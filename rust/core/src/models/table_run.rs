//! Many rows of either kind in one call, with targets of either kind.

use std::collections::VecDeque;
use std::ops::Range;

use super::named::{Prepared, Survey, Workspace};
use super::rows::append;
use super::run::whole_rows;
use super::table::{Row, Table, Target, Targets};
use super::{Engine, Input, Model};
use crate::check;
use crate::error::{Error, Result, require};

/// The levels of this many rows are sent for together, as many rows ahead.
const WARM_ROWS: usize = 4;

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

    fn workspace(self) -> Workspace {
        match self {
            Self::Dense(_) => Workspace::default(),
            Self::Named(table) => Workspace::for_table(table),
        }
    }

    /// Row t, of `dim` numbers or else read into `row`.
    #[inline(always)]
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
    /// For its own rows, and for the earlier ones.
    work: [Workspace; 2],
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
            // A few chosen rows would not repay a mark for each level.
            work: [
                if chosen.is_some() { Workspace::default() } else { x.workspace() },
                Workspace::default(),
            ],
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

    #[inline(always)]
    fn count_prediction(&mut self, outputs: usize) {
        match self.widths.last_mut() {
            Some((width, rows)) if *width == outputs => *rows += 1,
            _ => self.widths.push((outputs, 1)),
        }
        (self.predicted, self.waiting) = (self.predicted + 1, self.waiting + 1);
    }

    /// The row that has waited longest: its rows, its place in them, its target and its weight.
    #[inline(always)]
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
        let (mut predictions, mut row, mut work) = (Vec::new(), Row::default(), x.workspace());
        for t in 0..x.count(self)? {
            self.warm(x, t, &work);
            let row = x.get(t, self.dim, &mut row);
            append(&mut predictions, self.outputs(), |out| self.predict_any(row, &mut work, out))
                .map_err(|error| error.at_row(t as u64))?;
        }
        Ok(predictions)
    }

    #[inline(always)]
    fn warm(&self, x: Inputs, t: usize, work: &Workspace) {
        if t.is_multiple_of(WARM_ROWS)
            && let (Inputs::Named(table), Some(schema), Engine::Linear(linear)) =
                (x, &self.schema, &self.engine)
        {
            schema.warm(linear, table, t + WARM_ROWS..table.len().min(t + 2 * WARM_ROWS), work);
        }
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
        let (mut row, mut is_planned) = (Row::default(), false);
        while !run.is_done() {
            let predicts = run.predicted < run.len();
            let is_next = predicts && run.waiting == 0 && run.delay == 0;
            if predicts {
                self.warm(run.x, run.place(run.predicted), &run.work[0]);
            }
            if !(is_next && is_planned && self.play_usual(run)?) {
                self.play_any(run, &mut row, is_next)?;
                if let (Inputs::Named(table), Some(schema)) = (run.x, &self.schema) {
                    schema.plan(table, is_planned, &mut run.work[0]);
                    is_planned = true;
                }
            }
            if !go_on() {
                break;
            }
        }
        Ok(())
    }

    /// Predict the next row and learn it at once, if it is a usual one. Returns whether it was.
    #[inline(always)]
    fn play_usual(&mut self, run: &mut TableRun) -> Result<bool> {
        let (t, outputs, work) = (run.place(run.predicted), self.outputs(), &mut run.work[0]);
        let (Inputs::Named(table), Some(schema), Engine::Linear(linear)) =
            (run.x, &self.schema, &mut self.engine)
        else {
            return Ok(false);
        };
        if !schema.read_usual(table, t, work) {
            return Ok(false);
        }
        let located = |error: Error| error.at_row(t as u64);
        append(&mut run.predictions, outputs, |out| {
            schema.serve(linear, work, out);
            Self::check_predictions(out)
        })
        .map_err(located)?;
        run.count_prediction(outputs);
        let (.., y, weight) = run.next_to_learn();
        let observation = self.observation(&[], y, weight, 0).map_err(located)?;
        let (is_served, work) = (self.outputs() == outputs, &run.work[0]);
        if let (Some(observation), Some(schema), Engine::Linear(linear)) =
            (observation, &mut self.schema, &mut self.engine)
        {
            schema.admit_usual(work);
            let wild = schema.teach(linear, (&work.x, &work.terms), observation, is_served);
            self.count_row(wild.into());
        }
        Ok(true)
    }

    /// Predict the next row, and learn the one that is due. If it `is_next`, they are the same.
    fn play_any<'a>(
        &mut self,
        run: &mut TableRun<'a>,
        row: &mut Row<'a>,
        is_next: bool,
    ) -> Result<()> {
        let predicts = run.predicted < run.len();
        if predicts {
            let t = run.place(run.predicted);
            let (x, work) = (run.x.get(t, run.dim, row), &mut run.work[0]);
            append(&mut run.predictions, self.outputs(), |out| match is_next {
                true => self.serve(x, work, out),
                false => self.predict_any(x, work, out),
            })
            .map_err(|error| error.at_row(t as u64))?;
            run.count_prediction(self.outputs());
        }
        if run.waiting > run.delay || !predicts {
            let whose = usize::from(!run.earlier.is_empty());
            let (x, t, y, weight) = run.next_to_learn();
            let x = match x {
                Inputs::Named(_) if is_next => Input::Named(row),
                _ => x.get(t, run.dim, row),
            };
            let prepared = if is_next { Prepared::Served } else { Prepared::Nothing };
            self.learn(x, y, weight, run.delay as u64, prepared, &mut run.work[whose])
                .map_err(|error| error.at_row(t as u64))?;
        }
        Ok(())
    }
}
