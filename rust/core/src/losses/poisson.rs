//! The loss of a count.

use super::loss::takes_no_arguments;
use super::{LossInputs, PredictionLoss, Predictions, TargetRule};
use crate::error::{Error, Result};

/// `exp(a.x) - y a.x`: the negative log-likelihood of a count y whose mean is `exp(a.x)`, less `ln y!`.
#[derive(Clone, Copy, Debug)]
pub struct Poisson;

takes_no_arguments!(Poisson);

impl PredictionLoss for Poisson {
    fn inputs(&self) -> LossInputs {
        LossInputs { rows: "X", targets: TargetRule::Checked(check_counts) }
    }

    #[inline(always)]
    fn at(&self, p: f64, y: f64) -> Result<(f64, f64)> {
        let mean = p.exp();
        Ok((mean - y * p, mean - y))
    }

    fn steepest(&self, predictions: Predictions, y: f64) -> Result<f64> {
        predictions.steepest_end(self, y)
    }
}

/// Counts need not be whole, so that rates will do.
fn check_counts(counts: &[f64]) -> Result<()> {
    counts.iter().position(|&count| count < 0.0).map_or(Ok(()), |row| {
        Err(Error::invalid("y must be at least 0").got(counts[row]).at_row(row as u64))
    })
}
