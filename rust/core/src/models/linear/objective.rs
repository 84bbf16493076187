//! The three losses, the filters that suit each, and how a target moves those filters.

use std::f64::consts::PI;

use super::{Cell, NEGLIGIBLE};
use crate::kernels::exp::exp;
use crate::kernels::{Lanes, Mask, Vector};
use crate::models::wild::ERROR_ROWS;

/// An unsure classifier tones its logit down by this much for each unit of its variance.
const DAMPING: f64 = 0.08;
/// One error enters a running mean as at most this many times the usual one.
pub const ERROR_GROWTH: f64 = 4.0;
/// A smaller error, in the target's unit, is on neither side of a quantile.
pub const TIE: f64 = 1e-12;
/// The nimblest filter takes any error at its full size, so that it finds a quantile that has leapt.
const UNLIMITED: Cell = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1e30];

/// The variances that tell the filters apart, from the steadiest filter to the nimblest.
#[derive(Debug)]
pub struct Beliefs {
    /// Of the intercept, at first.
    pub intercept: f64,
    /// Of each coefficient, at first.
    pub prior: Cell,
    /// Added by each row, and shared among the coefficients.
    pub drift: Cell,
    /// Added by each row to the intercept.
    pub level: Cell,
}

static FOR_NUMBERS: Beliefs = Beliefs {
    intercept: 1e4,
    prior: [0.1, 0.4, 4.0, 1000.0, 3.0, 10.0, 10.0, 1e4],
    drift: [0.0, 0.0, 0.0, 1e-6, 1e-3, 0.03, 1.0, 0.03],
    level: [0.0, 0.0, 0.0, 1e-8, 1e-4, 0.01, 1.0, 30.0],
};
static FOR_LABELS: Beliefs = Beliefs {
    intercept: 10.0,
    prior: [0.3, 3.0, 20.0, 200.0, 6.0, 10.0, 1.5, 10.0],
    drift: [0.0, 0.0, 0.0, 1e-5, 1e-3, 0.01, 1e-3, 10.0],
    level: [0.0, 0.0, 0.0, 1e-7, 1e-4, 0.0015, 0.1, 0.3],
};

/// What a linear model predicts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objective {
    /// The mean, under squared loss.
    Mean,
    /// This quantile, under pinball loss.
    Quantile(f64),
    /// The logit of a label of 0 or 1, under log loss.
    Logistic,
}

/// What came of one row.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// In the target's unit.
    pub y: f64,
    /// Over the usual weight.
    pub weight: f64,
    /// The rows learnt, with this one.
    pub rows: u64,
}

/// The share of the targets on a quantile's rarer side, and the sign of their errors.
#[inline(always)]
pub fn rarer_side(level: f64) -> (f64, f64) {
    if level < 0.5 { (level.max(NEGLIGIBLE), -1.0) } else { (1.0 - level, 1.0) }
}

impl Objective {
    #[inline(always)]
    pub(super) fn beliefs(self) -> &'static Beliefs {
        if self == Self::Logistic { &FOR_LABELS } else { &FOR_NUMBERS }
    }

    #[inline(always)]
    pub(super) fn loss<L: Lanes>(self, lanes: L, prediction: L::V, y: f64) -> L::V {
        let error = lanes.splat(y) - prediction;
        match self {
            Self::Mean => error * error,
            Self::Quantile(level) => (error * level).max(error * (level - 1.0)),
            Self::Logistic => softplus(lanes, prediction * (1.0 - 2.0 * y)),
        }
    }

    /// A filter's prediction, from its dot product `m`.
    #[inline(always)]
    pub(super) fn serve<V: Vector>(self, m: V, spread: V) -> V {
        if self == Self::Logistic { m / (spread * DAMPING + 1.0).sqrt() } else { m }
    }

    /// The step and the gain of a filter that predicted `m` with variance `v`.
    ///
    /// `spread` is a running mean: of v for labels, and of the absolute error for a quantile, whose
    /// errors on its rarer side are `tail` times as large.
    #[inline(always)]
    pub(super) fn learn<L: Lanes>(
        self,
        lanes: L,
        [m, v]: [L::V; 2],
        spread: &mut L::V,
        tail: f64,
        Outcome { y, weight, rows }: Outcome,
    ) -> [L::V; 2] {
        let (zero, one) = (lanes.zero(), lanes.splat(1.0));
        // An exact fit would otherwise decay through the subnormal numbers.
        let error = lanes.splat(y) - m;
        let error = error.abs().above(lanes.splat(NEGLIGIBLE)).pick(error, zero);
        let gain = lanes.splat(weight) / (v * weight + 1.0);
        match self {
            Self::Mean => [gain * error, gain],
            // A Newton step, up to the target. An exponential tail has density its share over its mean.
            Self::Quantile(level) => {
                let (unlimited, size) = (lanes.read(&UNLIMITED), error.abs() / (v + 1.0).sqrt());
                let size =
                    spread.above(zero).pick(size.min(*spread * ERROR_GROWTH + unlimited), size);
                let share = (weight / (rows as f64 - 1.0).clamp(1.0, ERROR_ROWS)).min(1.0);
                *spread += error.abs().above(lanes.splat(TIE)).pick((size - *spread) * share, zero);
                let length = *spread * (2.0 * weight * tail / rarer_side(level).0);
                let step =
                    (error / (v + NEGLIGIBLE)).min(length * level).max(length * (level - 1.0));
                [step, gain]
            }
            // Moment matching, with P(y = 1) = sigmoid(m / sqrt(1 + pi v / 8)).
            Self::Logistic => {
                let squared_slope = one / (v * (PI / 8.0) + 1.0);
                let slope = squared_slope.sqrt();
                let p = sigmoid(lanes, slope * m);
                let curvature = squared_slope * p * (one - p);
                // A heavy row meets the loss's greatest curvature, so that it cannot overshoot.
                let brake = v * squared_slope * ((weight - 1.0).max(0.0) / 4.0) + 1.0;
                let step = slope * (lanes.splat(y) - p) * weight / brake;
                *spread += (v - *spread) * (weight.min(1.0) / rows.min(4) as f64);
                [step, curvature * weight / (curvature * v * (weight - 1.0) + 1.0)]
            }
        }
    }
}

#[inline(always)]
pub fn sigmoid<L: Lanes>(lanes: L, logit: L::V) -> L::V {
    lanes.splat(1.0) / (exp(lanes, -logit) + 1.0)
}

/// `ln(1 + e^x)`, through `ln(1 + u) = 2 atanh(u / (2 + u))` and the series of atanh.
#[inline(always)]
fn softplus<L: Lanes>(lanes: L, x: L::V) -> L::V {
    let u = exp(lanes, (-x.abs()).max(lanes.splat(-100.0)));
    let s = u / (u + 2.0);
    let square = s * s;
    let fourth = square * square;
    let mut series = lanes.zero();
    for k in (0..8).rev() {
        let odd = f64::from(4 * k + 1);
        series =
            series.fma(fourth, square.fma(lanes.splat(2.0 / (odd + 2.0)), lanes.splat(2.0 / odd)));
    }
    s.fma(series, x.max(lanes.zero()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::lanes::One;

    #[test]
    fn softplus_agrees_with_the_standard_library() {
        for step in -9000..9000 {
            let x = f64::from(step) * 0.01003;
            assert!((softplus(One, x) / x.exp().ln_1p() - 1.0).abs() < 2e-15, "softplus({x})");
        }
    }
}
