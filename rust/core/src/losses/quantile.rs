//! The pinball loss.

use super::{LossInputs, PredictionLoss, Predictions};
use crate::error::{Result, require};
use crate::kinds::{Arguments, Kind, Named};

/// With `r = a.x - y`: `max(-quantile r, (1 - quantile) r)`.
#[derive(Clone, Copy, Debug)]
pub struct Quantile {
    quantile: f64,
}

impl Quantile {
    /// `quantile` lies strictly between 0 and 1.
    pub fn new(quantile: f64) -> Result<Self> {
        require!(
            0.0 < quantile && quantile < 1.0,
            "quantile must lie strictly between 0 and 1, got {quantile:?}"
        );
        Ok(Self { quantile })
    }
}

impl Kind for Quantile {
    const NAME: &str = "Quantile";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Self::new(given.required("quantile", Arguments::number)?)
    }

    fn arguments(&self) -> Named<'_> {
        vec![("quantile", self.quantile.into())]
    }
}

impl PredictionLoss for Quantile {
    fn inputs(&self) -> LossInputs {
        LossInputs::REGRESSION
    }

    #[inline(always)]
    fn at(&self, p: f64, y: f64) -> Result<(f64, f64)> {
        let residual = p - y;
        let slope = if residual >= 0.0 { 1.0 - self.quantile } else { -self.quantile };
        Ok((slope * residual, slope))
    }

    fn steepest(&self, _: Predictions, _: f64) -> Result<f64> {
        // Rounding can carry a prediction over the kink, so this takes both sides.
        Ok(self.quantile.max(1.0 - self.quantile))
    }
}
