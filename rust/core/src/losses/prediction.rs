//! Losses that depend on the action only through a prediction.

use super::{Extent, Loss, LossInputs, Predictions};
use crate::check;
use crate::error::{Error, Result};
use crate::kernels::vector::{combine, dot, norm, unrolled};
use crate::kinds::AnyKind;

/// A convex function of the prediction `p = a.x`, where `a` is the row. Each is a [`Loss`].
pub trait PredictionLoss: AnyKind {
    /// The data that it reads.
    fn inputs(&self) -> LossInputs;

    /// The loss of a finite prediction, and its derivative: at a kink, the one from the right.
    fn at(&self, p: f64, y: f64) -> Result<(f64, f64)>;

    /// A bound on the derivative's size at these predictions.
    fn steepest(&self, predictions: Predictions, y: f64) -> Result<f64>;
}

impl<P: PredictionLoss> Loss for P {
    fn inputs(&self) -> LossInputs {
        PredictionLoss::inputs(self)
    }

    fn dim(&self, width: usize) -> usize {
        width
    }

    fn strong_convexity(&self) -> f64 {
        0.0
    }

    fn evaluate(&self, row: &[f64], y: f64, x: &[f64], gradient: &mut [f64]) -> Result<f64> {
        unrolled(
            row.len(),
            #[inline(always)]
            |dim| {
                let prediction = dot(&row[..dim], &x[..dim]);
                if !(prediction.is_finite() && y.is_finite()) {
                    return Err(diagnose(Loss::inputs(self), row, y));
                }
                let (value, slope) = self.at(prediction, y)?;
                combine(&mut gradient[..dim], &row[..dim], move |_, a| slope * a);
                Ok(value)
            },
        )
    }

    fn longest_gradient(&self, row: &[f64], y: f64, domain: &mut Extent) -> Result<f64> {
        Ok(self.steepest(domain.predictions(row)?, y)? * norm(row))
    }

    fn of_prediction(&self) -> Option<&dyn PredictionLoss> {
        Some(self)
    }
}

/// Why a prediction or its target is not finite. Borrowed numbers may have changed since their check.
#[cold]
pub(super) fn diagnose(inputs: LossInputs, row: &[f64], y: f64) -> Error {
    let spoilt = check::finite(inputs.rows, row).and(check::finite("y", &[y]));
    spoilt.err().unwrap_or_else(|| Error::overflow("the prediction"))
}
