//! The three models, and what each asks of its input.

use super::combiner::Combiner;
use super::linear::{LinearModel, Objective};
use crate::check;
use crate::error::{Error, Result, require};

/// A band has at most this many levels.
const MOST_LEVELS: usize = 1000;

/// What a [`Model`](super::Model) predicts.
#[derive(Clone, Debug, PartialEq)]
pub enum Task {
    /// A number, from features.
    Regressor {
        /// The quantile to predict, strictly between 0 and 1. `None` is the mean.
        quantile: Option<f64>,
    },
    /// Several quantiles of a number, which never cross.
    Band {
        /// They increase, and lie strictly between 0 and 1.
        quantiles: Vec<f64>,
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
            .find(|task| task.name() == name && task.quantiles().len() == quantile.iter().len())
    }

    /// Its kind in saved bytes, and its class in Python.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Regressor { .. } | Self::Band { .. } => "Regressor",
            Self::Classifier => "Classifier",
            Self::ForecastCombiner { .. } => "ForecastCombiner",
        }
    }

    /// The quantiles to predict, if any.
    pub fn quantiles(&self) -> &[f64] {
        match self {
            Self::Regressor { quantile } | Self::ForecastCombiner { quantile } => {
                quantile.as_slice()
            }
            Self::Band { quantiles } => quantiles,
            Self::Classifier => &[],
        }
    }

    /// Whether a prediction is a list, even if of one number.
    pub fn is_band(&self) -> bool {
        matches!(&self, Self::Band { .. })
    }

    /// How many numbers a prediction has.
    #[inline]
    pub fn outputs(&self) -> usize {
        self.quantiles().len().max(1)
    }

    pub(super) fn objectives(&self) -> Vec<Objective> {
        match self {
            Self::Classifier => vec![Objective::Logistic],
            Self::Regressor { quantile: None } => vec![Objective::Mean],
            _ => self.quantiles().iter().copied().map(Objective::Quantile).collect(),
        }
    }

    /// What the number of columns is called.
    pub fn size_name(&self) -> &'static str {
        if self.combines() { "n_experts" } else { "n_features" }
    }

    fn combines(&self) -> bool {
        matches!(&self, Self::ForecastCombiner { .. })
    }

    /// The numbers that a model of this many columns holds.
    pub(super) fn footprint(&self, dim: usize) -> f64 {
        if self.combines() {
            Combiner::footprint(dim) + (size_of::<Combiner>() / 8) as f64
        } else {
            LinearModel::footprint(self.outputs(), dim)
        }
    }

    pub(super) fn check_settings(&self, dim: usize) -> Result<()> {
        let name = self.size_name();
        require!(dim >= 1, "{name} must be at least 1, got 0");
        let levels = self.quantiles();
        require!(
            !self.is_band() || (1..=MOST_LEVELS).contains(&levels.len()),
            "quantile must hold 1 to {MOST_LEVELS} levels, got {}",
            levels.len()
        );
        if let Some(&level) = levels.iter().find(|&&level| !(0.0 < level && level < 1.0)) {
            return Err(Error::invalid("quantile must lie strictly between 0 and 1").got(level));
        }
        require!(
            levels.is_sorted_by(|a, b| a < b),
            "quantile must increase, got {}",
            check::preview(levels)
        );
        let bytes = 8.0 * self.footprint(dim);
        require!(
            bytes <= check::MEMORY_LIMIT,
            "{name} must be small enough for the model to fit in 4 GiB, got {dim}, which needs {:.1} GiB; \
             OGD, and AutoUFO with newton=False, take O(d) memory",
            bytes / f64::from(1 << 30)
        );
        Ok(())
    }

    #[inline]
    pub(super) fn check_row(&self, name: &str, x: &[f64]) -> Result<()> {
        if !self.combines() {
            return check::finite(name, x);
        }
        if check::first_non_finite(x).is_some() {
            if let Some(i) = x.iter().position(|forecast| forecast.is_infinite()) {
                let reason = format!("{name} must be finite, or NaN for an expert that is asleep");
                return Err(Error::invalid(reason).got(x[i]).at_column(i));
            }
            require!(
                !x.iter().all(|forecast| forecast.is_nan()),
                "{name} must hold a forecast, but every expert is asleep (NaN)"
            );
        }
        Ok(())
    }

    #[inline]
    pub(super) fn check_target(&self, y: f64) -> Result<()> {
        let reason = match self {
            _ if !y.is_finite() => "y must be finite and not missing",
            Self::Classifier if y != 0.0 && y != 1.0 => "y must be 0 or 1, or a boolean",
            _ => return Ok(()),
        };
        Err(Error::invalid(reason).got(y))
    }
}
