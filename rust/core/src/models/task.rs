//! The three models, and what each asks of its input.

use super::combiner::Combiner;
use super::linear::Linear;
use super::rule::Rule;
use crate::check;
use crate::error::{Error, Result, require};

/// What a [`Model`](super::Model) predicts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    /// A number, from features.
    Regressor {
        /// The quantile to predict, strictly between 0 and 1. `None` is the mean.
        quantile: Option<f64>,
    },
    /// The probability that a label of 0 or 1 is 1, from features.
    Classifier,
    /// A number, as a weighted mean of forecasts. A NaN forecast means that its expert is asleep.
    ForecastCombiner {
        /// The quantile to predict, strictly between 0 and 1. `None` is the mean.
        quantile: Option<f64>,
    },
}

impl Task {
    /// The task with this [`name`](Self::name) and this quantile, if there is one.
    pub fn named(name: &str, quantile: Option<f64>) -> Option<Self> {
        [Self::Regressor { quantile }, Self::Classifier, Self::ForecastCombiner { quantile }]
            .into_iter()
            .find(|task| task.name() == name && task.quantile().is_some() == quantile.is_some())
    }

    /// The name of the variant, which is also its kind in saved bytes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Regressor { .. } => "Regressor",
            Self::Classifier => "Classifier",
            Self::ForecastCombiner { .. } => "ForecastCombiner",
        }
    }

    /// The quantile to predict, if any.
    pub fn quantile(self) -> Option<f64> {
        match self {
            Self::Regressor { quantile } | Self::ForecastCombiner { quantile } => quantile,
            Self::Classifier => None,
        }
    }

    /// What the number of columns is called.
    pub fn size_name(self) -> &'static str {
        if self.combines() { "n_experts" } else { "n_features" }
    }

    fn combines(self) -> bool {
        matches!(self, Self::ForecastCombiner { .. })
    }

    /// The numbers that a model of this many columns holds.
    pub(super) fn footprint(self, dim: usize) -> f64 {
        if self.combines() { Combiner::footprint(dim) } else { Linear::footprint(dim) }
    }

    pub(super) fn check_settings(self, dim: usize) -> Result<()> {
        let name = self.size_name();
        require!(dim >= 1, "{name} must be at least 1, got 0");
        let bytes = 8.0 * self.footprint(dim);
        require!(
            bytes <= check::MEMORY_LIMIT,
            "{name} must be small enough for the model to fit in 4 GiB, got {dim}, which needs {:.1} GiB; \
             OGD, and AutoUFO with newton=False, take O(d) memory",
            bytes / f64::from(1 << 30)
        );
        if let Some(quantile) = self.quantile() {
            require!(
                0.0 < quantile && quantile < 1.0,
                "quantile must lie strictly between 0 and 1, got {quantile:?}"
            );
        }
        Ok(())
    }

    pub(super) fn rule(self, dim: usize) -> Result<Box<dyn Rule>> {
        Ok(match self {
            Self::ForecastCombiner { quantile } => Box::new(Combiner::new(dim, quantile)?),
            Self::Regressor { .. } | Self::Classifier => Box::new(Linear::new(self, dim)?),
        })
    }

    #[inline]
    pub(super) fn check_row(self, name: &str, x: &[f64]) -> Result<()> {
        if !self.combines() {
            return check::finite(name, x);
        }
        if check::first_non_finite(x).is_some() {
            if let Some(i) = x.iter().position(|forecast| forecast.is_infinite()) {
                let got = x[i];
                return Err(Error::invalid(format!(
                    "{name} must be finite, or NaN for an expert that is asleep, got {got:?} at index {i}"
                )));
            }
            require!(
                !x.iter().all(|forecast| forecast.is_nan()),
                "{name} must hold a forecast, but every expert is asleep (NaN)"
            );
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_target(self, y: f64) -> Result<()> {
        require!(y.is_finite(), "y must be finite and not missing, got {y:?}");
        require!(
            self != Self::Classifier || y == 0.0 || y == 1.0,
            "y must be 0 or 1, or a boolean, got {y:?}"
        );
        Ok(())
    }
}
