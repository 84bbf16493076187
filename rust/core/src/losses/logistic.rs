//! The logistic loss.

use super::labels::{LABELLED, sign};
use super::loss::takes_no_arguments;
use super::{LossInputs, PredictionLoss, Predictions};
use crate::error::Result;

/// `ln(1 + exp(-y a.x))`, where y is +1 for a positive label and else -1.
#[derive(Clone, Copy, Debug)]
pub struct Logistic;

takes_no_arguments!(Logistic);

impl PredictionLoss for Logistic {
    fn inputs(&self) -> LossInputs {
        LABELLED
    }

    #[inline(always)]
    fn at(&self, p: f64, y: f64) -> Result<(f64, f64)> {
        let margin = sign(y) * p;
        let small = (-margin.abs()).exp();
        let wrong = if margin >= 0.0 { small } else { 1.0 } / (1.0 + small);
        Ok((small.ln_1p() - margin.min(0.0), -sign(y) * wrong))
    }

    fn steepest(&self, predictions: Predictions, y: f64) -> Result<f64> {
        predictions.steepest_end(self, y)
    }
}
