//! Huber's loss.

use super::{LossInputs, PredictionLoss, Predictions};
use crate::check;
use crate::error::Result;
use crate::kinds::{Arguments, Kind, Named};

/// With `r = a.x - y`: `r^2 / 2` within `delta`, and `delta (|r| - delta / 2)` beyond it.
#[derive(Clone, Copy, Debug)]
pub struct Huber {
    delta: f64,
}

impl Huber {
    /// `delta` is positive.
    pub fn new(delta: f64) -> Result<Self> {
        check::positive("delta", delta)?;
        Ok(Self { delta })
    }
}

impl Kind for Huber {
    const NAME: &str = "Huber";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Self::new(given.required("delta", Arguments::number)?)
    }

    fn arguments(&self) -> Named<'_> {
        vec![("delta", self.delta.into())]
    }
}

impl PredictionLoss for Huber {
    fn inputs(&self) -> LossInputs {
        LossInputs::REGRESSION
    }

    #[inline(always)]
    fn at(&self, p: f64, y: f64) -> Result<(f64, f64)> {
        let residual = p - y;
        let slope = residual.clamp(-self.delta, self.delta);
        Ok((slope * (residual - slope / 2.0), slope))
    }

    fn steepest(&self, predictions: Predictions, y: f64) -> Result<f64> {
        predictions.steepest_end(self, y)
    }
}
