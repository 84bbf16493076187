//! The squared error.

use super::loss::takes_no_arguments;
use super::{LossInputs, PredictionLoss, Predictions};
use crate::error::Result;

/// `(a.x - y)^2`
#[derive(Clone, Copy, Debug)]
pub struct Squared;

takes_no_arguments!(Squared);

impl PredictionLoss for Squared {
    fn inputs(&self) -> LossInputs {
        LossInputs::REGRESSION
    }

    #[inline(always)]
    fn at(&self, p: f64, y: f64) -> Result<(f64, f64)> {
        let residual = p - y;
        Ok((residual * residual, 2.0 * residual))
    }

    fn steepest(&self, predictions: Predictions, y: f64) -> Result<f64> {
        predictions.steepest_end(self, y)
    }
}
