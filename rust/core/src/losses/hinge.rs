//! The hinge loss.

use super::labels::{LABELLED, sign};
use super::loss::takes_no_arguments;
use super::{LossInputs, PredictionLoss, Predictions};
use crate::error::Result;

/// `max(0, 1 - y a.x)`, where y is +1 for a positive label and else -1.
#[derive(Clone, Copy, Debug)]
pub struct Hinge;

takes_no_arguments!(Hinge);

impl PredictionLoss for Hinge {
    fn inputs(&self) -> LossInputs {
        LABELLED
    }

    #[inline(always)]
    fn at(&self, p: f64, y: f64) -> Result<(f64, f64)> {
        let sloped = if y > 0.0 { p < 1.0 } else { p >= -1.0 };
        Ok(if sloped { (1.0 - sign(y) * p, -sign(y)) } else { (0.0, 0.0) })
    }

    fn steepest(&self, _: Predictions, _: f64) -> Result<f64> {
        // Rounding can carry a prediction over the kink, so this takes both sides.
        Ok(1.0)
    }
}
