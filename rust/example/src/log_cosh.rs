//! A loss: `ln cosh(a.x - y)`, which is squared near the target and absolute far from it.

use ufo_core::Result;
use ufo_core::kinds::{Arguments, Kind, Named};
use ufo_core::losses::{LossInputs, PredictionLoss, Predictions};

#[derive(Debug)]
pub struct LogCosh;

impl Kind for LogCosh {
    const NAME: &str = "LogCosh";
    const VERSION: u32 = 1;

    fn from_arguments(_given: &dyn Arguments) -> Result<Self> {
        Ok(Self)
    }

    fn arguments(&self) -> Named<'_> {
        Vec::new()
    }
}

impl PredictionLoss for LogCosh {
    fn inputs(&self) -> LossInputs {
        LossInputs::REGRESSION
    }

    fn at(&self, p: f64, y: f64) -> Result<(f64, f64)> {
        let size = (p - y).abs();
        Ok((size + (-2.0 * size).exp().ln_1p() - std::f64::consts::LN_2, (p - y).tanh()))
    }

    fn steepest(&self, predictions: Predictions, y: f64) -> Result<f64> {
        predictions.steepest_end(self, y)
    }
}
