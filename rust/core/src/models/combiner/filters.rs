//! Beliefs about the best weights, one in each vector lane.

use crate::error::Result;
use crate::kernels::bank::Bank;
use crate::kernels::triangle::size;
use crate::kernels::{Groups, LaneTable, Lanes, Mask, Vector, each_group};
use crate::models::cells::{self, Matrices};
use crate::state::{Reader, Writer, ensure};

/// Four lanes are one group under every instruction set, so a vector holds all the filters.
pub const FILTERS: usize = 4;
pub type Cell = [f64; FILTERS];

/// Variances of a weight, times the number of experts: at first, and added by each row.
const PRIOR: f64 = 4.0;
const DRIFTS: Cell = [1e-9, 1e-5, 3e-3, 0.3];
/// Drift piles up along directions that no row measures. At this much, a covariance starts afresh.
const MOST_DRIFT: f64 = 100.0;
/// So no variance reaches this.
const WIDEST: f64 = 2.0 * (PRIOR + MOST_DRIFT);
/// Each step of a projection costs O(n^2), so a row takes at most this many.
const PROJECTION_STEPS: usize = 16;
/// A smaller weight is rounding, and is dropped so that it cannot carry a wild forecast.
const NEGLIGIBLE: f64 = 1e-12;

/// The news that `slopes . weights` should be `target`.
pub struct Measurement<'a> {
    /// NaN marks the experts that are asleep.
    pub forecasts: &'a [f64],
    /// They sum to 0.
    pub slopes: &'a [f64],
    pub target: f64,
    pub precision: f64,
    pub quantile: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Filters {
    /// Each filter's weights.
    pub points: Vec<Cell>,
    /// Each maps into the plane of sum 0, since weights sum to 1.
    covariances: Bank,
    drifted: Cell,
    /// Workspace: the points after a step, and three vectors for their projection.
    vectors: LaneTable,
}

impl Filters {
    pub fn new(experts: usize) -> Result<Self> {
        let mut filters = Self {
            covariances: Bank::new(experts, FILTERS)?,
            points: vec![[0.0; FILTERS]; experts],
            drifted: [0.0; FILTERS],
            vectors: LaneTable::zeros(4 * experts, FILTERS)?,
        };
        filters.restart();
        Ok(filters)
    }

    pub fn footprint(experts: usize) -> f64 {
        // Each of the four tables has a cache line to spare.
        Bank::footprint(experts, FILTERS) + 5.0 * FILTERS as f64 * experts as f64 + 32.0
    }

    pub fn restart(&mut self) {
        let equal = 1.0 / self.points.len() as f64;
        self.points.fill([equal; FILTERS]);
        (0..FILTERS).for_each(|k| self.renew(k));
    }

    fn renew(&mut self, k: usize) {
        let n = self.points.len() as f64;
        self.covariances.reset(k, (1.0 - 1.0 / n) * PRIOR / n, -PRIOR / n / n);
        self.drifted[k] = 0.0;
    }

    /// Let `time` pass, and learn.
    pub fn learn(&mut self, news: &Measurement, time: f64) {
        each_group!(Groups::new(FILTERS), |lanes| self.drift(lanes, time));
        for (k, drift) in DRIFTS.into_iter().enumerate() {
            self.drifted[k] += drift * time;
            if self.drifted[k] > MOST_DRIFT {
                self.renew(k);
            }
        }
        each_group!(Groups::new(FILTERS), |lanes| {
            self.step(lanes, news);
            self.project(lanes);
            self.move_among_the_awake(lanes, news.forecasts);
        });
    }

    #[inline(always)]
    fn drift<L: Lanes>(&mut self, lanes: L, time: f64) {
        let n = self.points.len();
        let variance = lanes.read(&DRIFTS) * (time / n as f64);
        let (common, entries) = (variance * (1.0 / n as f64), self.covariances.entries(lanes));
        for cell in entries.iter_mut() {
            lanes.store(cell, lanes.load(cell) - common);
        }
        for diagonal in (0..n).map(|i| size(i) + i) {
            let sum = lanes.load(&entries[diagonal]) + variance;
            lanes.store(&mut entries[diagonal], sum);
        }
    }

    /// The Kalman update, from the points into the workspace.
    #[inline(always)]
    fn step<L: Lanes>(&mut self, lanes: L, news: &Measurement) {
        let (zero, slopes) = (lanes.zero(), news.slopes);
        let variance = self.covariances.multiply(lanes, slopes);
        let (points, q) = (&self.points, self.covariances.product(lanes, self.covariances.dim()));
        let fitted = lanes.sum_products(
            slopes.len(),
            #[inline(always)]
            |i| (lanes.read(&points[i]), lanes.splat(slopes[i])),
        );
        let error = lanes.splat(news.target) - fitted;

        // This holds of any true covariance. One from a forged file sits out, and is then renewed.
        let sound = lanes.dot(q, q).below(variance * WIDEST + 1e-200);
        let drifted = sound.pick(lanes.read(&self.drifted), lanes.splat(2.0 * MOST_DRIFT));
        lanes.write(&mut self.drifted, drifted);
        let gain =
            sound.pick(lanes.splat(news.precision) / (variance * news.precision + 1.0), zero);

        let step = match news.quantile {
            None => gain * error,
            Some(level) => {
                let pull = error.below(zero).pick(lanes.splat(level - 1.0), lanes.splat(level));
                let step = gain * pull * (1.0 / (level * (1.0 - level)).sqrt());
                (step.abs() * variance).above(error.abs()).pick(error / variance, step)
            }
        };
        for ((moved, point), q) in lanes.of_mut(&mut self.vectors).iter_mut().zip(points).zip(q) {
            lanes.store(moved, step.fma(lanes.load(q), lanes.read(point)));
        }
        self.covariances.downdate(lanes, gain);
    }

    /// Move towards the closest point with no negative weight, in the norm of the covariance's
    /// inverse. That is `moved + P pushes` for some pushes of at least 0, found by conjugate gradients.
    #[inline(always)]
    fn project<L: Lanes>(&mut self, lanes: L) {
        let (n, zero) = (self.points.len(), lanes.zero());
        let (moved, rest) = lanes.of_mut(&mut self.vectors).split_at_mut(n);
        let (pushes, rest) = rest.split_at_mut(n);
        let (change, motion) = rest.split_at_mut(n);
        pushes.iter_mut().chain(&mut *change).for_each(|cell| lanes.store(cell, zero));
        let (tiny, mut last_slope) = (lanes.splat(1e-300), lanes.splat(f64::MAX));
        for _ in 0..PROJECTION_STEPS {
            // The steepest change waits in `motion`.
            let (entries, mut largest) = (self.covariances.entries(lanes), zero);
            for i in 0..n {
                let variance = lanes.load(&entries[size(i) + i]).max(lanes.splat(1e-100));
                let steepest = (-lanes.load(&moved[i]) / variance).max(-lanes.load(&pushes[i]));
                lanes.store(&mut motion[i], steepest);
                largest = largest.max(steepest.abs() * variance);
            }
            let unsettled = largest.above(lanes.splat(NEGLIGIBLE));
            if !unsettled.any() {
                break;
            }
            let slope = (-lanes.dot(motion, moved)).max(tiny);
            let kept = unsettled.pick(slope / std::mem::replace(&mut last_slope, slope), zero);
            let mut fastest = tiny;
            for i in 0..n {
                let push = lanes.load(&pushes[i]);
                let wanted = kept.fma(lanes.load(&change[i]), lanes.load(&motion[i])).max(-push);
                lanes.store(&mut change[i], wanted);
                fastest = fastest.max(-wanted / push.max(tiny));
            }
            self.covariances.multiply_each(lanes, change, motion);
            let length =
                (-lanes.dot(change, moved)).max(zero) / lanes.dot(change, motion).max(tiny);
            let length = unsettled.pick(length.min(lanes.splat(1.0) / fastest), zero);
            lanes.add_scaled(moved, length, motion);
            for (push, change) in pushes.iter_mut().zip(&*change) {
                lanes.store(push, length.fma(lanes.load(change), lanes.load(push)).max(zero));
            }
        }
    }

    /// Share out the awake experts' weight as the workspace does. A sleeper neither gains nor loses.
    #[inline(always)]
    fn move_among_the_awake<L: Lanes>(&mut self, lanes: L, forecasts: &[f64]) {
        let moved = lanes.of_mut(&mut self.vectors);
        let [zero, mut awake, mut total, mut claimed] = [lanes.zero(); 4];
        for ((point, cell), forecast) in self.points.iter().zip(moved.iter_mut()).zip(forecasts) {
            total += lanes.read(point);
            if !forecast.is_nan() {
                let claim = lanes.load(cell);
                let claim = claim.above(lanes.splat(NEGLIGIBLE)).pick(claim, zero);
                lanes.store(cell, claim);
                claimed += claim;
                awake += lanes.read(point);
            }
        }
        let moves = claimed.above(zero) & claimed.below(lanes.splat(f64::MAX));
        let per_claim = awake / (claimed * total);
        for ((point, cell), forecast) in self.points.iter_mut().zip(moved.iter()).zip(forecasts) {
            let old = lanes.read(point);
            let new = if forecast.is_nan() { old / total } else { lanes.load(cell) * per_claim };
            lanes.write(point, moves.pick(new, old));
        }
    }

    pub fn copy(&mut self, sources: &[usize; FILTERS]) {
        Matrices::of(&mut self.covariances, FILTERS).copy(sources);
        self.points
            .iter_mut()
            .chain([&mut self.drifted])
            .for_each(|cell| cells::copy(cell, sources));
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&self.drifted)?;
        out.numbers(self.points.as_flattened())?;
        out.table(&self.covariances.matrices()?)
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(&mut self.drifted, 0.0..=2.0 * MOST_DRIFT)?;
        input.numbers(self.points.as_flattened_mut(), 0.0..=1.0 + 1e-10)?;
        let total = |k| self.points.iter().map(|cell: &Cell| cell[k]).sum::<f64>();
        let sum_to_one = (0..FILTERS).all(|k| (total(k) - 1.0).abs() < 1e-10);
        ensure(sum_to_one, "a filter's weights do not sum to 1")?;
        input.bank(&mut self.covariances, WIDEST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_covariance_that_is_not_definite_is_renewed() {
        let mut filters = Filters::new(2).unwrap();
        (0..FILTERS).for_each(|k| filters.covariances.reset(k, -1.0, 1.0));
        // Only the weights (0.75, 0.25) meet this target.
        let slopes = &[1.0, -1.0];
        let news =
            Measurement { forecasts: slopes, slopes, target: 0.5, precision: 0.25, quantile: None };
        (0..500).for_each(|_| filters.learn(&news, 1.0));
        assert!(filters.points[0].iter().all(|weight| (weight - 0.75).abs() < 1e-3));
    }
}
