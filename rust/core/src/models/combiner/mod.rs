//! The forecast combiner: Kalman filters on the simplex, each for its own speed of drift.
//!
//! `docs/combiner.md` explains the rule, and `ufo_fast.reference.combiner` is its literal twin.

mod filters;
mod scales;

use self::filters::{Filters, Measurement};
use self::scales::{Scales, Verdict};
use super::rule::Rule;
use crate::error::{Error, Result};
use crate::kernels::buffer::zeros;
use crate::state::{Reader, Writer};

/// The forecast's slope in the weights is 1 / (the awake weight), up to this.
const STEEPEST: f64 = 5.0;

#[derive(Debug)]
pub struct Combiner {
    quantile: Option<f64>,
    scales: Scales,
    filters: Filters,
    /// The filters' mixture, kept so that a prediction is O(n).
    weights: Vec<f64>,
    /// Workspace for one row.
    slopes: Vec<f64>,
}

impl Combiner {
    pub fn new(experts: usize, quantile: Option<f64>) -> Result<Self> {
        let filters = Filters::new(experts)?;
        let mut weights = zeros(experts)?;
        filters.mix(&mut weights);
        Ok(Self { quantile, scales: Scales::default(), filters, weights, slopes: zeros(experts)? })
    }

    pub fn footprint(experts: usize) -> f64 {
        Filters::footprint(experts) + 2.0 * experts as f64
    }

    /// The weighted mean of the awake experts' forecasts, and their total weight.
    fn combine(&self, forecasts: &[f64], (low, high): (f64, f64)) -> (f64, f64) {
        let awake =
            || forecasts.iter().zip(&self.weights).filter(|(forecast, _)| !forecast.is_nan());
        let (sum, share) = awake().fold((0.0, 0.0), |(sum, share), (forecast, weight)| {
            (sum + weight * forecast, share + weight)
        });
        let mean = if share > 0.0 {
            sum / share
        } else {
            let count = awake().count() as f64;
            awake().map(|(forecast, _)| forecast / count).sum()
        };
        (mean.max(low).min(high), share) // Rounding must not leave the forecasts' range.
    }

    fn learn_admitted(
        &mut self,
        forecasts: &[f64],
        range: (f64, f64),
        y: f64,
        weight: f64,
        width: f64,
    ) {
        let (prediction, share) = self.combine(forecasts, range);
        let (unit, precision) = self.scales.measure(y - prediction, weight, width);

        // In units of the noise and about the prediction, where a sleeper's forecast is put.
        let steepness = 1.0 / share.max(1.0 / STEEPEST);
        for (slope, forecast) in self.slopes.iter_mut().zip(forecasts) {
            *slope =
                if forecast.is_nan() { 0.0 } else { (forecast - prediction) / unit * steepness };
        }
        // Weights sum to 1, so a common part says nothing. Left in, it would amplify rounding.
        let common = self.slopes.iter().sum::<f64>() / forecasts.len() as f64;
        self.slopes.iter_mut().for_each(|slope| *slope -= common);

        let target = (y - prediction) / unit - common;
        self.filters.learn(&Measurement {
            forecasts,
            slopes: &self.slopes,
            target,
            precision,
            quantile: self.quantile,
        });
        self.filters.mix(&mut self.weights);
    }
}

/// The lowest and the highest of the forecasts that are not NaN.
fn range(forecasts: &[f64]) -> (f64, f64) {
    forecasts.iter().fold((f64::MAX, f64::MIN), |(low, high), &forecast| {
        (low.min(forecast), high.max(forecast))
    })
}

impl Rule for Combiner {
    fn predict(&self, forecasts: &[f64]) -> f64 {
        self.combine(forecasts, range(forecasts)).0
    }

    fn learn(&mut self, forecasts: &[f64], y: f64, weight: f64) -> u64 {
        let (low, high) = range(forecasts);
        if low == high {
            return 0; // Forecasts that agree say nothing about the weights.
        }
        let width = high.max(y) - low.min(y);
        let set_aside = match self.scales.screen(width) {
            Verdict::Wild => return 1,
            Verdict::Tame => 0,
            Verdict::EarlierWereWild(rows) => {
                self.filters.restart();
                self.filters.mix(&mut self.weights);
                rows
            }
        };
        self.learn_admitted(forecasts, (low, high), y, weight, width);
        set_aside
    }

    fn coefficients(&self, coefficients: &mut [f64]) -> f64 {
        coefficients.copy_from_slice(&self.weights);
        0.0
    }

    fn add_column(&mut self) -> Result<()> {
        Err(Error::invalid(
            "a combiner cannot add an expert; start with spare ones, whose forecasts are NaN",
        ))
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        self.scales.save(out)?;
        self.filters.save(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.scales.restore(input)?;
        self.filters.restore(input)?;
        self.filters.mix(&mut self.weights);
        Ok(())
    }
}
