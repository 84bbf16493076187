//! Losses on the rows of a sparse matrix. They give the bits of the same rows in full.

use super::Losses;
use crate::check;
use crate::error::{Result, require};
use crate::kernels::buffer::{reserve, zeros};
use crate::kernels::sparse::sparse_dot;
use crate::kernels::vector::{dot, norm};
use crate::losses::prediction::diagnose;
use crate::losses::{AnyLoss, Extent, Pattern, PredictionLoss};

/// One row's entries and target.
struct SparseRow<'a> {
    columns: &'a [u32],
    values: &'a [f64],
    y: f64,
}

impl<A: AsRef<[f64]>> Losses<A> {
    /// As [`new`](Self::new), for a [`PredictionLoss`] on the matrix that has `values` in `pattern`.
    pub fn sparse(
        loss: impl Into<AnyLoss>,
        values: A,
        pattern: Pattern,
        targets: Option<A>,
        l2: f64,
    ) -> Result<Self> {
        let loss = loss.into();
        let name = loss.inputs().rows;
        require!(loss.of_prediction().is_some(), "{name} must be dense for {} losses", loss.name());
        check::nonnegative("l2", l2)?;
        pattern.check(name, values.as_ref())?;
        let (dim, pattern) = (pattern.width, Some(pattern));
        let losses = Self {
            loss,
            rows: values,
            pattern,
            width: dim,
            dim,
            targets,
            l2,
            strong_convexity: l2,
        };
        losses.check_targets().map(|()| losses)
    }

    /// Whether each gradient is 0 outside its row's entries. With `l2` none is.
    pub fn has_sparse_gradients(&self) -> bool {
        self.pattern.is_some() && self.l2 == 0.0
    }

    /// The columns of round t's entries.
    pub(crate) fn columns(&self, t: usize) -> &[u32] {
        self.sparse_row(t).columns
    }

    /// Round t's loss without `l2`, and its columns. The gradient in those replaces `gradient`.
    #[inline(always)]
    pub(crate) fn evaluate_entries(
        &self,
        t: usize,
        x: &[f64],
        gradient: &mut Vec<f64>,
    ) -> Result<(f64, &[u32])> {
        let row = self.sparse_row(t);
        let (value, slope) = self.at(&row, x)?;
        gradient.clear();
        reserve(gradient, row.values.len())?;
        gradient.extend(row.values.iter().map(|a| slope * a));
        Ok((value, row.columns))
    }

    /// Write round t's whole gradient, and return its loss, both without `l2`.
    #[inline(never)]
    pub(super) fn evaluate_sparse(&self, t: usize, x: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let row = self.sparse_row(t);
        let (value, slope) = self.at(&row, x)?;
        gradient.fill(slope * 0.0);
        row.columns.iter().zip(row.values).for_each(|(&i, a)| gradient[i as usize] = slope * a);
        Ok(value)
    }

    pub(super) fn sparse_values(&self, x: &[f64]) -> Result<Vec<f64>> {
        let penalty = if self.l2 == 0.0 { 0.0 } else { self.l2 / 2.0 * dot(x, x) };
        let mut values = zeros(self.len())?;
        for (t, value) in values.iter_mut().enumerate() {
            let found = self.at(&self.sparse_row(t), x);
            let found =
                found.and_then(|(found, _)| check::representable("the loss", found + penalty));
            *value = found.map_err(|error| error.at_row(t as u64))?;
        }
        Ok(values)
    }

    pub(super) fn longest_sparse_gradient(&self, t: usize, extent: &mut Extent) -> Result<f64> {
        let SparseRow { columns, values, y } = self.sparse_row(t);
        let predictions = extent.sparse_predictions(columns, values)?;
        Ok(self.formula().steepest(predictions, y)? * norm(values))
    }

    /// The loss, and its derivative in the prediction.
    #[inline(always)]
    fn at(&self, row: &SparseRow, x: &[f64]) -> Result<(f64, f64)> {
        let prediction = sparse_dot(row.columns, row.values, x);
        if !(prediction.is_finite() && row.y.is_finite()) {
            return Err(diagnose(self.loss.inputs(), row.values, row.y));
        }
        self.formula().at(prediction, row.y)
    }

    #[inline(always)]
    fn formula(&self) -> &dyn PredictionLoss {
        self.loss.of_prediction().expect("sparse losses are of a prediction")
    }

    #[inline(always)]
    fn sparse_row(&self, t: usize) -> SparseRow<'_> {
        let (columns, entries) = self.pattern.as_ref().expect("the rows are sparse").row(t);
        let y = self.targets.as_ref().map_or(0.0, |targets| targets.as_ref()[t]);
        SparseRow { columns, values: &self.rows.as_ref()[entries], y }
    }
}
