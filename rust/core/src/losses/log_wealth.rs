//! The loss of a portfolio.

use super::loss::takes_no_arguments;
use super::{LossInputs, PredictionLoss, Predictions, TargetRule};
use crate::error::{Result, require};

/// `-ln(a.x)`
#[derive(Clone, Copy, Debug)]
pub struct LogWealth;

takes_no_arguments!(LogWealth);

impl PredictionLoss for LogWealth {
    fn inputs(&self) -> LossInputs {
        LossInputs { rows: "price_ratios", targets: TargetRule::None }
    }

    #[inline(always)]
    fn at(&self, p: f64, _: f64) -> Result<(f64, f64)> {
        require!(p > 0.0, "price_ratios . x must be positive, got {p:?}");
        Ok((-p.ln(), -1.0 / p))
    }

    fn steepest(&self, predictions: Predictions, y: f64) -> Result<f64> {
        Ok(-self.at(predictions.least, y)?.1)
    }
}
