//! Many rows in one call.

use super::named::{Prepared, Workspace};
use super::{Input, Model, Target, Task};
use crate::check;
use crate::error::{Result, require};
use crate::kernels::buffer::zeros;

/// Checked rows, and the predictions made so far. [`Model::advance`] plays it a slice at a time.
#[derive(Debug)]
pub struct Run<'a> {
    x: &'a [f64],
    y: &'a [f64],
    weights: Option<&'a [f64]>,
    dim: usize,
    outputs: usize,
    delay: usize,
    /// Step t predicts row t and learns row t - lag, where those rows exist.
    step: usize,
    predictions: Vec<f64>,
}

impl<'a> Run<'a> {
    /// Check the arguments of [`Model::run`], for a model of this task and dimension.
    pub fn new(
        task: &Task,
        dim: usize,
        x: &'a [f64],
        y: &'a [f64],
        weights: Option<&'a [f64]>,
        delay: usize,
    ) -> Result<Self> {
        let rows = whole_rows("X", x, dim)?;
        check::length("y", y, rows)?;
        weights.map_or(Ok(()), |weights| check::length("weights", weights, rows))?;
        for (t, row) in x.chunks_exact(dim).enumerate() {
            task.check_row("X", row)
                .and_then(|()| task.check_target(y[t]))
                .and_then(|()| {
                    weights.map_or(Ok(()), |weights| check::nonnegative("weights", weights[t]))
                })
                .map_err(|error| error.at_row(t as u64))?;
        }
        let outputs = task.outputs();
        Ok(Self {
            x,
            y,
            weights,
            dim,
            outputs,
            delay,
            step: 0,
            predictions: zeros(rows * outputs)?,
        })
    }

    fn lag(&self) -> usize {
        self.delay.min(self.y.len())
    }

    /// Whether every row has been learnt.
    pub fn is_done(&self) -> bool {
        self.step == self.y.len() + self.lag()
    }

    /// The predictions made so far, row by row.
    pub fn into_predictions(mut self) -> Vec<f64> {
        self.predictions.truncate(self.step * self.outputs);
        self.predictions
    }

    fn row(&self, t: usize) -> &'a [f64] {
        &self.x[t * self.dim..][..self.dim]
    }
}

impl Model {
    /// The prediction for each row of a row-major matrix.
    pub fn predict_rows(&self, x: &[f64]) -> Result<Vec<f64>> {
        if self.classes.is_some() {
            return self.predict_table(super::Inputs::Dense(x));
        }
        let outputs = self.task.outputs();
        let mut predictions = zeros(whole_rows("x", x, self.dim)? * outputs)?;
        for (t, (out, row)) in (0..).zip(predictions.chunks_mut(outputs).zip(x.chunks(self.dim))) {
            self.predict_into(row, out).map_err(|error| error.at_row(t))?;
        }
        Ok(predictions)
    }

    /// Predict each row of the row-major matrix `x`, and learn it `delay` rows later.
    ///
    /// All rows are checked before the first is learnt. An overflow keeps the rows before it.
    pub fn run(
        &mut self,
        x: &[f64],
        y: &[f64],
        weights: Option<&[f64]>,
        delay: usize,
    ) -> Result<Vec<f64>> {
        let mut run = Run::new(&self.task, self.dim, x, y, weights, delay)?;
        self.advance(&mut run, || true)?;
        Ok(run.into_predictions())
    }

    /// Play steps until `go_on` says to stop. Each predicts one row and learns one.
    pub fn advance(&mut self, run: &mut Run, mut go_on: impl FnMut() -> bool) -> Result<()> {
        let (rows, work) = (run.y.len(), &mut Workspace::default());
        let prepared = if run.delay == 0 { Prepared::Served } else { Prepared::Nothing };
        for t in run.step..rows + run.lag() {
            if t < rows {
                let (row, out) =
                    (run.row(t), &mut run.predictions[t * run.outputs..][..run.outputs]);
                match prepared {
                    Prepared::Served => self.serve(Input::Dense(row), work, out),
                    _ => self.predict_into(row, out),
                }
                .map_err(|error| error.at_row(t as u64))?;
            }
            if let Some(late) = t.checked_sub(run.lag()) {
                let (x, y) = (run.row(late), Target::Number(run.y[late]));
                let weight = run.weights.map_or(1.0, |weights| weights[late]);
                // The run was checked, but perhaps for another model.
                (if run.delay == 0 { Ok(()) } else { self.check_row(x) })
                    .and_then(|()| self.check_target(y))
                    .and_then(|()| {
                        self.learn(Input::Dense(x), y, weight, run.delay as u64, prepared, work)
                    })
                    .map_err(|error| error.at_row(late as u64))?;
            }
            run.step += 1;
            if !go_on() {
                break;
            }
        }
        Ok(())
    }
}

pub(super) fn whole_rows(name: &str, x: &[f64], dim: usize) -> Result<usize> {
    require!(
        dim > 0 && x.len().is_multiple_of(dim),
        "{name} must hold whole rows of {dim}, got {} numbers",
        x.len()
    );
    Ok(x.len() / dim)
}

#[cfg(test)]
mod tests {
    use crate::models::{Model, Run, Task};

    #[test]
    fn slices_of_a_run_give_the_bits_of_the_whole() {
        let x: Vec<f64> = (0..300).map(|i| f64::from(i * i % 17)).collect();
        let y: Vec<f64> = (0..100).map(|t| f64::from(t % 3 == 0)).collect();
        let quantile = None;
        for task in [
            Task::Band { quantiles: vec![0.1, 0.9] },
            Task::Classifier,
            Task::ForecastCombiner { quantile },
        ] {
            let [mut whole, mut sliced] = [0, 1].map(|_| Model::new(task.clone(), 3).unwrap());
            let mut run = Run::new(&task, 3, &x, &y, None, 10).unwrap();
            while !run.is_done() {
                sliced.advance(&mut run, || false).unwrap();
                sliced = Model::from_bytes(&sliced.to_bytes().unwrap()).unwrap();
            }
            assert_eq!(run.into_predictions(), whole.run(&x, &y, None, 10).unwrap());
            assert_eq!(sliced.rounds(), 100);
            assert_eq!(sliced.to_bytes().unwrap(), whole.to_bytes().unwrap());
        }
    }
}
