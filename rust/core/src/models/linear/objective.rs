//! The three losses, the filters that suit each, and how a target moves those filters.

use std::f64::consts::PI;

use super::{FILTERS, NEGLIGIBLE};
use crate::kernels::exp::exp;
use crate::kernels::{Lanes, Mask, PerLane, Vector};

/// The variances that tell the filters apart, from the steadiest filter to the nimblest.
#[derive(Clone, Copy, Debug)]
pub struct Beliefs {
    /// Of the intercept, at first.
    pub intercept: f64,
    /// Of each coefficient, at first.
    pub prior: PerLane,
    /// Added by each row, and shared among the coefficients.
    pub drift: PerLane,
    /// Added by each row to the intercept.
    pub level: PerLane,
}

/// Prior, drift and level.
const FOR_NUMBERS: [[f64; 3]; FILTERS] = [
    [0.1, 0.0, 0.0],
    [0.4, 0.0, 0.0],
    [4.0, 0.0, 0.0],
    [1000.0, 1e-6, 1e-8],
    [3.0, 1e-3, 1e-4],
    [10.0, 0.03, 0.01],
    [10.0, 1.0, 1.0],
    [1e4, 0.03, 30.0],
];
const FOR_LABELS: [[f64; 3]; FILTERS] = [
    [0.3, 0.0, 0.0],
    [3.0, 0.0, 0.0],
    [20.0, 0.0, 0.0],
    [200.0, 1e-5, 1e-7],
    [6.0, 1e-3, 1e-4],
    [10.0, 0.01, 0.0015],
    [1.5, 1e-3, 0.1],
    [10.0, 1.0, 0.3],
];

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

/// One row's target, in the panel's unit.
#[derive(Clone, Copy, Debug)]
pub struct Lesson {
    pub y: f64,
    /// The row's weight over the mean weight.
    pub weight: f64,
    /// The rows learnt, with this one.
    pub rows: u64,
}

impl Lesson {
    /// This row's share in a running mean over about `window` rows.
    #[inline(always)]
    pub fn share(self, window: u32) -> f64 {
        1.0 / f64::from(self.rows.min(window.into()) as u32)
    }
}

impl Objective {
    pub(super) fn beliefs(self) -> Beliefs {
        let (intercept, table) =
            if self == Self::Logistic { (10.0, FOR_LABELS) } else { (1e4, FOR_NUMBERS) };
        let [prior, drift, level] = [0, 1, 2].map(|field| {
            let mut values = PerLane::filled(0.0);
            values[..FILTERS].copy_from_slice(&table.map(|belief| belief[field]));
            values
        });
        Beliefs { intercept, prior, drift, level }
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

    /// A filter's prediction, from its dot product `m`. An unsure classifier tones its logit down.
    #[inline(always)]
    pub(super) fn serve<V: Vector>(self, m: V, memory: V) -> V {
        if self == Self::Logistic { m / (memory * 0.08 + 1.0).sqrt() } else { m }
    }

    /// The step, the gain and the new memory of a filter that predicted `m` with variance `v`.
    #[inline(always)]
    pub(super) fn learn<L: Lanes>(
        self,
        lanes: L,
        m: L::V,
        v: L::V,
        memory: L::V,
        lesson: Lesson,
    ) -> [L::V; 3] {
        let Lesson { y, weight, .. } = lesson;
        let one = lanes.splat(1.0);
        // An exact fit would otherwise decay through the subnormal numbers.
        let error = lanes.splat(y) - m;
        let error = error.abs().above(lanes.splat(NEGLIGIBLE)).pick(error, lanes.splat(NEGLIGIBLE));
        match self {
            Self::Mean => {
                let gain = lanes.splat(weight) / (v * weight + 1.0);
                [gain * error, gain, memory]
            }
            // A Newton step. The memory is the loss, which sets its length.
            Self::Quantile(level) => {
                let gain = lanes.splat(weight) / (v * weight + 1.0);
                let memory =
                    memory + (gain * self.loss(lanes, -error, 0.0) - memory) * lesson.share(100);
                let length = memory * (4.0 * weight);
                let short_of_target = error * weight / (v * weight + 0.05);
                let step = short_of_target
                    .max(length / lanes.splat(-level))
                    .min(length / lanes.splat(1.0 - level));
                [step, gain, memory]
            }
            // Moment matching, with P(y = 1) = sigmoid(m / sqrt(1 + pi v / 8)). The memory is v.
            Self::Logistic => {
                let squared_slope = one / (v * (PI / 8.0) + 1.0);
                let slope = squared_slope.sqrt();
                let p = sigmoid(lanes, slope * m);
                let curvature = squared_slope * p * (one - p);
                // A heavy row meets the loss's greatest curvature, so that it cannot overshoot.
                let brake = v * squared_slope * ((weight - 1.0).max(0.0) / 4.0) + 1.0;
                let step = slope * (lanes.splat(y) - p) * weight / brake;
                let gain = curvature * weight / (curvature * v * (weight - 1.0) + 1.0);
                [step, gain, memory + (v - memory) * lesson.share(4)]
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
