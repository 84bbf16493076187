//! The linear loss.

use super::loss::takes_no_arguments;
use super::{LossInputs, PredictionLoss, Predictions, TargetRule};
use crate::error::Result;

/// `a.x`
#[derive(Clone, Copy, Debug)]
pub struct Linear;

takes_no_arguments!(Linear);

impl PredictionLoss for Linear {
    fn inputs(&self) -> LossInputs {
        LossInputs { rows: "gradients", targets: TargetRule::None }
    }

    #[inline(always)]
    fn at(&self, p: f64, _: f64) -> Result<(f64, f64)> {
        Ok((p, 1.0))
    }

    fn steepest(&self, _: Predictions, _: f64) -> Result<f64> {
        Ok(1.0)
    }
}
