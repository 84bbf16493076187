//! Each filter's offset: what its served residuals say of the next one.
//!
//! For a mean or a logit, it is a learnt multiple of the last residual. For a quantile, it is
//! stepped so that the served predictions cover their level.

use super::objective::{ERROR_GROWTH, Objective, Outcome, TIE, rarer_side, sigmoid};
use super::vectors::FilterLanes;
use super::{Cell, FILTERS, SAVED_LIMIT};
use crate::error::Result;
use crate::kernels::{Lanes, Vector};
use crate::models::wild::{ERROR_ROWS, MEMORY_ROWS};
use crate::state::{Reader, Writer};

/// Rows in the running means of the autoregression.
const RESIDUAL_ROWS: f64 = 300.0;
/// The precision of the prior on its multiple, for numbers and for labels.
const PRIORS: [f64; 2] = [100.0, 5.0];
/// A quantile's offset steps by this over the root of the rare events so far, in mean rare errors.
const COVERAGE_RATE: f64 = 0.5;
/// It is at most this part of the mean absolute error, since it comes back slowly from one side.
/// A nimble filter's steps end at the target, so its offset must do most of the work.
const LARGEST_OFFSETS: Cell = [0.35, 0.35, 0.35, 0.35, 0.35, 2.0, 2.0, 2.0];
/// Events in the running mean of the errors on a quantile's rarer side.
const TAIL_EVENTS: f64 = 20.0;
/// No real series comes near this multiple, which only keeps the state in range.
const LARGEST_MULTIPLE: f64 = 1e3;

/// The regression of each filter's residual on the last one that was known when it served.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct Autoregression {
    multiple: Cell,
    precision: Cell,
    /// Residuals are measured from their mean, so that cutting them biases nothing.
    pub mean: Cell,
}

impl Autoregression {
    /// Learn from the filters' `own` predictions and the residuals that they were served with.
    /// Returns the next offsets and residuals. The noises are mean squared errors.
    #[inline(always)]
    pub fn learn<L: FilterLanes>(
        &mut self,
        lanes: L,
        objective: Objective,
        [own, lagged]: [&Cell; 2],
        [recent, lasting]: [f64; 2],
        Outcome { y, weight, rows }: Outcome,
        horizon: f64,
    ) -> [Cell; 2] {
        let [mut offsets, mut residuals] = [[0.0; FILTERS]; 2];
        // Rows within one horizon say much the same.
        let evidence = weight / (1.0 + horizon);
        let fading = (evidence * (1.0 / RESIDUAL_ROWS)).min(1.0);
        let share = (3.0 * fading).max(weight.min(1.0) / rows as f64).min(1.0);
        for lanes in lanes.groups() {
            let (own, lagged, y) = (lanes.read(own), lanes.read(lagged), lanes.splat(y));
            let (multiple, one) = (lanes.read(&self.multiple), lanes.splat(1.0));
            let (pull, curvature, residual, prior) = if objective == Objective::Logistic {
                let p = sigmoid(lanes, multiple.fma(lagged, own));
                (y - p, p * (one - p), y - sigmoid(lanes, own), PRIORS[1])
            } else {
                let (error, limit) = (y - multiple.fma(lagged, own), ERROR_GROWTH * recent.sqrt());
                let variance = error * error * (weight / (ERROR_GROWTH * ERROR_GROWTH));
                let curvature = one / variance.max(lanes.splat(lasting));
                (curvature * error, curvature, within(lanes, y - own, limit), PRIORS[0])
            };
            let precision = lanes.read(&self.precision) * (1.0 - fading);
            let precision =
                within(lanes, precision + curvature * lagged * lagged * evidence, SAVED_LIMIT);
            let multiple = multiple + pull * lagged * evidence / (precision + prior);
            let multiple = within(lanes, multiple, LARGEST_MULTIPLE);
            let mean = lanes.read(&self.mean) * (1.0 - share) + residual * share;
            let residual = within(lanes, (residual - mean) * weight.min(1.0), LARGEST_MULTIPLE);
            lanes.write(&mut self.precision, precision);
            lanes.write(&mut self.multiple, multiple);
            lanes.write(&mut self.mean, within(lanes, mean, SAVED_LIMIT));
            lanes.write(&mut residuals, residual);
            lanes.write(&mut offsets, multiple * residual);
        }
        [offsets, residuals]
    }

    pub fn cells(&mut self) -> [&mut Cell; 3] {
        [&mut self.multiple, &mut self.precision, &mut self.mean]
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers([self.multiple, self.precision, self.mean].as_flattened())
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(&mut self.multiple, -LARGEST_MULTIPLE..=LARGEST_MULTIPLE)?;
        input.numbers(&mut self.precision, 0.0..=SAVED_LIMIT)?;
        input.numbers(&mut self.mean, -SAVED_LIMIT..=SAVED_LIMIT)
    }
}

/// The size of a quantile's served errors. Every row tells of their mean, and only rare ones of
/// how those on the rarer side compare with it.
#[derive(Clone, Copy, Debug)]
pub struct Tail {
    pub mean_error: f64,
    ratio: f64,
    events: f64,
}

impl Default for Tail {
    fn default() -> Self {
        Self { mean_error: 0.0, ratio: 1.0, events: 1.0 }
    }
}

impl Tail {
    /// The mean error on the rarer side, over the mean of all. Ties there must not bring it to 0.
    #[inline(always)]
    pub fn ratio(&self, level: f64) -> f64 {
        self.ratio.max(rarer_side(level).0)
    }

    /// Step the offsets, given what the filters and their mixture `served`. Each filter and the
    /// mixture push alike, since a mean of noisy quantiles lies farther out than their level.
    #[inline(always)]
    pub fn cover(
        &self,
        level: f64,
        offsets: &mut Cell,
        (served, mixed): (&Cell, f64),
        outcome: Outcome,
        horizon: f64,
    ) {
        let events = outcome.rows.min(MEMORY_ROWS) as f64 * rarer_side(level).0 * (1.0 + horizon);
        let size = self.ratio(level) * self.mean_error;
        let step = COVERAGE_RATE * size * outcome.weight / events.sqrt().max(1.0);
        let push =
            |error: f64| if error.abs() > TIE { level - f64::from(error < 0.0) } else { 0.0 };
        for ((offset, served), largest) in offsets.iter_mut().zip(served).zip(LARGEST_OFFSETS) {
            let limit = largest * self.mean_error;
            let push = (push(outcome.y - served) + push(outcome.y - mixed)) / 2.0;
            *offset = (*offset + step * push).max(-limit).min(limit);
        }
    }

    /// Take in the mixture's error. `spread` is the filters' own measure of its mean size.
    #[inline(always)]
    pub fn learn(&mut self, level: f64, error: f64, spread: f64, outcome: Outcome, horizon: f64) {
        let (Outcome { weight, rows, .. }, size) = (outcome, error.abs());
        if size <= TIE {
            return;
        }
        let limit =
            if self.mean_error > 0.0 { ERROR_GROWTH * self.mean_error.max(spread) } else { size };
        let window = (rows as f64 - 1.0).clamp(1.0, ERROR_ROWS * (1.0 + horizon).sqrt());
        self.mean_error += (size.min(limit) - self.mean_error) * (weight / window).min(1.0);
        if error * rarer_side(level).1 > 0.0 {
            self.events += weight;
            let share = (weight / self.events.min(TAIL_EVENTS)).min(1.0);
            self.ratio += ((size / self.mean_error).min(ERROR_GROWTH) - self.ratio) * share;
        }
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&[self.mean_error, self.ratio, self.events])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.mean_error = input.number(0.0..=SAVED_LIMIT)?;
        self.ratio = input.number(0.0..=2.0 * ERROR_GROWTH)?;
        input.numbers([&mut self.events], 0.0..=SAVED_LIMIT)
    }
}

#[inline(always)]
pub fn within<L: Lanes>(lanes: L, values: L::V, limit: f64) -> L::V {
    values.max(lanes.splat(-limit)).min(lanes.splat(limit))
}
