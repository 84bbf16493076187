//! Beliefs about the best weights, one in each vector lane, and the trust that each has earned.

use bytemuck::cast_slice_mut;

use crate::domains::{Projector, Shape};
use crate::error::Result;
use crate::kernels::bank::Bank;
use crate::kernels::exp::exp;
use crate::kernels::triangle::size;
use crate::kernels::{Groups, Lanes, Mask, Table, Vector, each_group};
use crate::state::{Reader, Writer, ensure};

/// Four lanes are one group under every instruction set, so a vector holds all the filters.
const COUNT: usize = 4;

/// Variances of a weight, times the number of experts: at first, and added by each row.
const PRIOR: f64 = 4.0;
const DRIFTS: [f64; COUNT] = [1e-9, 1e-5, 3e-3, 0.3];
/// Drift piles up along directions that no row measures. At this much, a covariance starts afresh.
const MOST_DRIFT: f64 = 100.0;
/// So no variance reaches this.
const WIDEST: f64 = 2.0 * (PRIOR + MOST_DRIFT);

/// The first trusts. They differ so that rounding never picks the leader.
const TRUSTS: [f64; COUNT] = [1.0, 0.8, 0.6, 0.4];
const TRUST_RATE: f64 = 0.5;
/// A filter this far behind the leader becomes its copy, with `REVIVED` times its first trust.
const BEATEN: f64 = 1e-3;
const REVIVED: f64 = 5e-3;

/// A smaller weight is rounding, and is dropped so that it cannot carry a wild forecast.
const NEGLIGIBLE: f64 = 1e-12;
/// Awake experts keep at least this much between them, so that their ranking is remembered.
const LEAST_AWAKE: f64 = 1e-6;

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

#[derive(Debug)]
pub struct Filters {
    points: Table,
    /// Each maps into the plane of sum 0, since weights sum to 1.
    covariances: Bank,
    drifted: [f64; COUNT],
    /// The leader's is 1.
    trusts: [f64; COUNT],
    simplex: Shape,
    projector: Projector,
    /// Workspace for the points after a step.
    moved: Table,
}

impl Filters {
    pub fn new(experts: usize) -> Result<Self> {
        let simplex = Shape::simplex(experts);
        let mut filters = Self {
            points: Table::zeros(experts, COUNT)?,
            covariances: Bank::new(experts, COUNT)?,
            drifted: [0.0; COUNT],
            trusts: TRUSTS,
            projector: Projector::new(&simplex, COUNT)?,
            simplex,
            moved: Table::zeros(experts, COUNT)?,
        };
        filters.restart();
        Ok(filters)
    }

    pub fn footprint(experts: usize) -> f64 {
        // A size that no simplex can have is far past the limit without the projector.
        let projector = Projector::footprint(false, experts, COUNT);
        Bank::footprint(experts, COUNT) + projector + 2.0 * COUNT as f64 * experts as f64
    }

    fn experts(&self) -> f64 {
        self.points.rows() as f64
    }

    pub fn restart(&mut self) {
        let equal = 1.0 / self.experts();
        self.points.onwards_mut(0).fill(equal);
        self.trusts = TRUSTS;
        (0..COUNT).for_each(|k| self.renew(k));
    }

    fn renew(&mut self, k: usize) {
        let n = self.experts();
        self.covariances.reset(k, (1.0 - 1.0 / n) * PRIOR / n, -PRIOR / n / n);
        self.drifted[k] = 0.0;
    }

    /// Write the mean of the points, weighted by trust.
    pub fn mix(&self, weights: &mut [f64]) {
        let rows = self.points.onwards(0).as_chunks::<COUNT>().0;
        for (weight, row) in weights.iter_mut().zip(rows) {
            *weight = row.iter().zip(self.trusts).map(|(point, trust)| point * trust).sum();
        }
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
    }

    pub fn learn(&mut self, news: &Measurement) {
        for (k, drift) in DRIFTS.into_iter().enumerate() {
            self.drifted[k] += drift;
            if self.drifted[k] > MOST_DRIFT {
                self.renew(k);
            }
        }
        each_group!(Groups::new(COUNT), |lanes| {
            self.drift(lanes);
            let losses = self.step(lanes, news);
            self.projector.project(
                lanes,
                &self.simplex,
                &mut self.covariances,
                lanes.of_mut(&mut self.moved),
            );
            self.move_among_the_awake(lanes, news.forecasts);
            self.update_trusts(lanes, losses);
        });
    }

    #[inline(always)]
    fn drift<L: Lanes>(&mut self, lanes: L) {
        let n = self.experts();
        let variance = vector(lanes, &DRIFTS) * (1.0 / n);
        let common = variance * (1.0 / n);
        let entries = self.covariances.entries(lanes);
        for i in 0..self.points.rows() {
            let (diagonal, row) =
                entries[size(i)..size(i + 1)].split_last_mut().expect("a row has a diagonal");
            for cell in row {
                lanes.store(cell, lanes.load(cell) - common);
            }
            lanes.store(diagonal, lanes.load(diagonal) + (variance - common));
        }
    }

    /// The Kalman update, from `points` into `moved`. Returns the losses before it.
    #[inline(always)]
    fn step<L: Lanes>(&mut self, lanes: L, news: &Measurement) -> L::V {
        let (zero, slopes) = (lanes.zero(), news.slopes);
        let variance = self.covariances.multiply(lanes, slopes);
        let (points, q) = (lanes.of(&self.points), self.covariances.product(lanes));
        let fitted = lanes.sum_products(
            slopes.len(),
            #[inline(always)]
            |i| (lanes.load(&points[i]), lanes.splat(slopes[i])),
        );
        let error = lanes.splat(news.target) - fitted;

        // This holds of any true covariance. One from a forged file sits out, and is then renewed.
        let sound = lanes.dot(q, q).below(variance * WIDEST + 1e-200);
        if (!sound).any() {
            self.drifted =
                numbers(lanes, sound.pick(vector(lanes, &self.drifted), lanes.splat(MOST_DRIFT)));
        }
        let gain =
            sound.pick(lanes.splat(news.precision) / (variance * news.precision + 1.0), zero);

        let (losses, step) = match news.quantile {
            None => (error * error * (news.precision / 2.0), gain * error),
            Some(quantile) => {
                let spread = (quantile * (1.0 - quantile)).sqrt();
                let pull = error
                    .below(zero)
                    .pick(lanes.splat((quantile - 1.0) / spread), lanes.splat(quantile / spread));
                let step = gain * pull;
                let overshoots = (step.abs() * variance).above(error.abs());
                (pull * error * news.precision, overshoots.pick(error / variance, step))
            }
        };
        let moved = lanes.of_mut(&mut self.moved);
        moved.copy_from_slice(points);
        lanes.add_scaled(moved, step, q);
        self.covariances.downdate(lanes, gain);
        losses
    }

    /// Share out the awake experts' weight as `moved` does. A sleeper neither gains nor loses.
    #[inline(always)]
    fn move_among_the_awake<L: Lanes>(&mut self, lanes: L, forecasts: &[f64]) {
        let (points, moved) = (lanes.of_mut(&mut self.points), lanes.of_mut(&mut self.moved));
        let [zero, mut awake, mut asleep, mut claimed] = [lanes.zero(); 4];
        for ((point, cell), forecast) in points.iter().zip(moved.iter_mut()).zip(forecasts) {
            if forecast.is_nan() {
                asleep += lanes.load(point);
            } else {
                let claim =
                    lanes.load(cell).above(lanes.splat(NEGLIGIBLE)).pick(lanes.load(cell), zero);
                lanes.store(cell, claim);
                claimed += claim;
                awake += lanes.load(point);
            }
        }
        let awake = awake.max(lanes.splat(LEAST_AWAKE));
        let (total, moves) = (awake + asleep, claimed.above(zero));
        let per_claim = awake / (claimed * total);
        for ((point, cell), forecast) in points.iter_mut().zip(moved.iter()).zip(forecasts) {
            let old = lanes.load(point);
            let new = if forecast.is_nan() { old / total } else { lanes.load(cell) * per_claim };
            lanes.store(point, moves.pick(new, old));
        }
    }

    #[inline(always)]
    fn update_trusts<L: Lanes>(&mut self, lanes: L, losses: L::V) {
        let least = -(-losses).largest();
        let trusts = vector(lanes, &self.trusts) * exp(lanes, (losses - least) * -TRUST_RATE);
        self.trusts = numbers(lanes, trusts / lanes.splat(trusts.largest()));

        let leader = self.trusts.iter().position(|&trust| trust == 1.0).unwrap_or(0);
        for (k, first_trust) in TRUSTS.into_iter().enumerate() {
            if self.trusts[k] < BEATEN {
                self.trusts[k] = REVIVED * first_trust;
                self.drifted[k] = self.drifted[leader];
                for cells in [lanes.of_mut(&mut self.points), self.covariances.entries(lanes)] {
                    cast_slice_mut::<_, [f64; COUNT]>(cells)
                        .iter_mut()
                        .for_each(|cell| cell[k] = cell[leader]);
                }
            }
        }
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&self.trusts)?;
        out.numbers(&self.drifted)?;
        out.table(&self.points)?;
        out.table(&self.covariances.matrices()?)
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(&mut self.trusts, BEATEN..=1.0)?;
        input.numbers(&mut self.drifted, 0.0..=MOST_DRIFT)?;
        input.table(&mut self.points, 0.0..=1.0 + 1e-10)?;
        let sums_to_one = |k| (self.points.column(k).sum::<f64>() - 1.0).abs() < 1e-10;
        ensure((0..COUNT).all(sums_to_one), "a filter's weights do not sum to 1")?;
        input.bank(&mut self.covariances, WIDEST)
    }
}

#[inline(always)]
fn vector<L: Lanes>(lanes: L, values: &[f64; COUNT]) -> L::V {
    lanes.load(&lanes.cells(values)[0])
}

#[inline(always)]
fn numbers<L: Lanes>(lanes: L, vector: L::V) -> [f64; COUNT] {
    let mut values = [0.0; COUNT];
    lanes.store(&mut lanes.cells_mut(&mut values)[0], vector);
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_covariance_that_is_not_definite_is_renewed() {
        let mut filters = Filters::new(2).unwrap();
        (0..COUNT).for_each(|k| filters.covariances.reset(k, -1.0, 1.0));
        // Only the weights (0.75, 0.25) meet this target.
        let slopes = &[1.0, -1.0];
        let news =
            Measurement { forecasts: slopes, slopes, target: 0.5, precision: 0.25, quantile: None };
        (0..500).for_each(|_| filters.learn(&news));
        let mut weights = [0.0; 2];
        filters.mix(&mut weights);
        assert!((weights[0] - 0.75).abs() < 1e-3, "{weights:?}");
        assert!(filters.covariances.matrices().unwrap().column(0).next().unwrap() > 0.0);
    }
}
