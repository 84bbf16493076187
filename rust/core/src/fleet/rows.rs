//! The data of a batch, and how one member plays its share.

use crate::check;
use crate::error::{Error, Result, require};
use crate::kernels::buffer::reserve;
use crate::learners::Learner;
use crate::losses::Losses;
use crate::models::{Inputs, Model, Run, TableRun, Targets};
use crate::trace::{Recording, Trace};

/// Rows that a member of type `M` can play.
pub trait Rows<M>: Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// Play `rows` as the member's own `run` would, for as long as `go_on`, and return its outputs.
    ///
    /// An error's row is a place in `rows`.
    fn play(&self, member: &mut M, rows: &[usize], go_on: impl Fn() -> bool) -> Result<Vec<f64>>;
}

/// Losses for learners, whose gradients each come `delay` of that key's rounds late.
#[derive(Debug)]
pub struct LateLosses<'a, A> {
    /// One for each row.
    pub losses: &'a Losses<A>,
    /// It may be 0.
    pub delay: usize,
}

impl<A: AsRef<[f64]> + Sync> Rows<Learner> for LateLosses<'_, A> {
    fn count(&self) -> usize {
        self.losses.len()
    }

    fn play(
        &self,
        learner: &mut Learner,
        rows: &[usize],
        go_on: impl Fn() -> bool,
    ) -> Result<Vec<f64>> {
        let mut trace = Trace::new(Recording { delay: self.delay, ..Recording::default() })?;
        for &row in rows.iter().take_while(|_| go_on()) {
            learner.run_while(self.losses, row..row + 1, &mut trace, || true)?;
        }
        while trace.delay.waiting() > 0 && go_on() {
            let place = rows.len() - trace.delay.waiting();
            trace.delay.deliver(learner).map_err(|error| error.at_row(place as u64))?;
        }
        Ok(trace.losses)
    }
}

/// A row-major matrix and its targets, for models.
#[derive(Debug)]
pub struct DenseRows<A> {
    x: A,
    dim: usize,
    y: A,
    weights: Option<A>,
    delay: usize,
    columns: Option<Vec<String>>,
}

impl<A: AsRef<[f64]>> DenseRows<A> {
    /// The arguments of [`Model::run`], with the rows' length and the columns' names, if any.
    pub fn new(
        x: A,
        dim: usize,
        y: A,
        weights: Option<A>,
        delay: usize,
        columns: Option<Vec<String>>,
    ) -> Result<Self> {
        let (rows, numbers) = (y.as_ref().len(), x.as_ref().len());
        require!(
            rows.checked_mul(dim) == Some(numbers),
            "X must hold {rows} rows of {dim}, got {numbers} numbers"
        );
        weights.iter().try_for_each(|weights| check::length("weights", weights.as_ref(), rows))?;
        Ok(Self { x, dim, y, weights, delay, columns })
    }
}

impl<A: AsRef<[f64]> + Sync> Rows<Model> for DenseRows<A> {
    fn count(&self) -> usize {
        self.y.as_ref().len()
    }

    fn play(
        &self,
        model: &mut Model,
        rows: &[usize],
        go_on: impl Fn() -> bool,
    ) -> Result<Vec<f64>> {
        let dim = self.dim;
        require!(dim == model.dim(), "X must have {} columns, got {dim}", model.dim());
        let (x, y) = (gather(&self.x, dim, rows)?, gather(&self.y, 1, rows)?);
        let weights = self.weights.as_ref().map(|all| gather(all, 1, rows)).transpose()?;
        let mut run = Run::new(model.task(), dim, &x, &y, weights.as_deref(), self.delay)?;
        model.with_columns(self.columns.as_deref(), |model| model.advance(&mut run, &go_on))?;
        Ok(run.into_predictions())
    }
}

/// Rows of either kind, with targets of either kind, for models.
#[derive(Debug)]
pub struct TableRows<'a> {
    /// Dense, or by name.
    pub x: Inputs<'a>,
    /// Numbers, or classes.
    pub y: &'a Targets,
    /// One for each row.
    pub weights: Option<&'a [f64]>,
    /// In that key's own rows.
    pub delay: usize,
    /// The names of dense columns, if they have any.
    pub columns: Option<&'a [String]>,
}

impl Rows<Model> for TableRows<'_> {
    fn count(&self) -> usize {
        match self.y {
            Targets::Numbers(numbers) => numbers.len(),
            Targets::Classes { codes, .. } => codes.len(),
        }
    }

    fn play(
        &self,
        model: &mut Model,
        rows: &[usize],
        go_on: impl Fn() -> bool,
    ) -> Result<Vec<f64>> {
        let Self { x, y, weights, delay, columns } = *self;
        let mut play = || {
            let mut run = TableRun::of_rows(model, x, y, weights, delay, Some(rows))?;
            model.with_columns(columns, |model| model.advance_table(&mut run, &go_on))?;
            Ok(run.into_predictions(model.outputs()))
        };
        play().map_err(|error: Error| match error.refusal().and_then(|refusal| refusal.row) {
            Some(row) => error.at_row(rows.partition_point(|&each| (each as u64) < row) as u64),
            None => error,
        })
    }
}

fn gather(all: &impl AsRef<[f64]>, width: usize, rows: &[usize]) -> Result<Vec<f64>> {
    let (all, mut some) = (all.as_ref(), Vec::new());
    reserve(&mut some, rows.len() * width)?;
    for row in rows {
        some.extend(all[row * width..][..width].iter());
    }
    Ok(some)
}
