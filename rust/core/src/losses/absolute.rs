//! The absolute error.

use super::loss::takes_no_arguments;
use super::{LossInputs, PredictionLoss, Predictions};
use crate::error::Result;

/// `|a.x - y|`
#[derive(Clone, Copy, Debug)]
pub struct Absolute;

takes_no_arguments!(Absolute);

impl PredictionLoss for Absolute {
    fn inputs(&self) -> LossInputs {
        LossInputs::REGRESSION
    }

    #[inline(always)]
    fn at(&self, p: f64, y: f64) -> Result<(f64, f64)> {
        let residual = p - y;
        let slope = if residual >= 0.0 { 1.0 } else { -1.0 };
        Ok((slope * residual, slope))
    }

    fn steepest(&self, _: Predictions, _: f64) -> Result<f64> {
        Ok(1.0)
    }
}
