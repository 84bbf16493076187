//! Eight Kalman filters, one in each vector lane.
//!
//! A filter sees a standardised row z, whose first entry is 1. It predicts m = z.w with variance
//! v = z.Pz, in units of the noise. The target then sets a step and a gain: w += step Pz, and
//! P -= gain Pz (Pz)'. Last, P's diagonal grows by the filter's drift.

use std::array::from_fn;

use super::column::{REACH, ROUNDING};
use super::objective::{Objective, Outcome};
use super::vectors::FilterLanes;
use super::{Cell, FILTERS, NEGLIGIBLE, SAVED_LIMIT, tidied};
use crate::error::Result;
use crate::kernels::bank::Bank;
use crate::kernels::triangle::size;
use crate::kernels::{Groups, Lanes, Mask, Vector, each_group};
use crate::models::cells::{self, Matrices};
use crate::models::wild::FENCE;
use crate::state::{Reader, Writer};

/// The variance of a coefficient of which nothing is known. A wider one would cancel.
const WIDEST: f64 = 1e8;
/// A slope is judged by at most this variance. The parts of a total are each unsure, and yet only
/// give the sure sum if they are followed alike.
const MOST_DOUBT: f64 = 100.0;
/// A filter whose m or Pz passes this size, or whose v is negative, is spoilt and starts again.
/// That bounds what one row can add to the state, whatever rounding or a saved file did to it.
const SOUND: f64 = 1e15;

/// All but the coefficients w, which the caller holds because it keeps old copies of them.
#[derive(Clone, Debug)]
pub struct Filters {
    pub objective: Objective,
    covariances: Bank,
    /// A running mean that the objective keeps.
    pub spread: Cell,
    /// The prior of the filter that each last copied, if any, or the nimblest's own once widened.
    inherited: Cell,
}

impl Filters {
    pub fn new(objective: Objective, dim: usize) -> Result<Self> {
        let mut filters = Self {
            objective,
            covariances: Bank::new(dim, FILTERS)?,
            spread: [0.0; FILTERS],
            inherited: [0.0; FILTERS],
        };
        filters.restart(&mut [], [true; FILTERS]);
        Ok(filters)
    }

    /// A filter that copies a wider one has seen its own prior proved wrong.
    fn priors(&self) -> Cell {
        from_fn(|k| self.objective.beliefs().prior[k].max(self.inherited[k]))
    }

    fn entries(&mut self) -> Matrices<'_> {
        Matrices::of(&mut self.covariances, FILTERS)
    }

    #[cold]
    pub fn restart(&mut self, w: &mut [Cell], which: [bool; FILTERS]) {
        let (beliefs, dim) = (self.objective.beliefs(), self.covariances.dim());
        for k in (0..FILTERS).filter(|&k| which[k]) {
            self.covariances.reset(k, beliefs.prior[k], 0.0);
            *self.entries().at(k, 0, 0) = beliefs.intercept;
            w.iter_mut().take(dim).for_each(|cell| cell[k] = 0.0);
            (self.spread[k], self.inherited[k]) = (0.0, 0.0);
        }
    }

    /// A copy with the intercept, the `kept` features, and new ones up to `features`.
    pub fn rearranged(&self, kept: &[usize], features: usize) -> Result<Self> {
        let mut covariances = Self::new(self.objective, features + 1)?.covariances;
        let matrices = self.covariances.matrices()?;
        let kept: Vec<usize> = std::iter::once(0).chain(kept.iter().map(|j| j + 1)).collect();
        for k in 0..FILTERS {
            let old: &Vec<f64> = &matrices.column(k).collect();
            let row =
                |(place, &i): (usize, &usize)| kept[..=place].iter().map(move |j| old[size(i) + j]);
            covariances.set_matrix(k, kept.iter().enumerate().flat_map(row));
        }
        Ok(Self { covariances, ..*self })
    }

    /// Each filter's variance of coefficient j, in units of the noise.
    pub fn variances(&self, j: usize) -> Cell {
        let mut variances = [0.0; FILTERS];
        each_group!(Groups::new(FILTERS), |lanes| lanes
            .write(&mut variances, self.covariances.diagonal(lanes, j)));
        variances
    }

    /// Each filter's m and v, leaving Pz in the bank.
    #[inline(always)]
    fn look<L: Lanes>(&mut self, lanes: L, w: &mut [Cell], z: &[f64]) -> [L::V; 2] {
        loop {
            let v = self.covariances.multiply(lanes, z);
            let (cells, q) = (&w[..z.len()], self.covariances.product(lanes, z.len()));
            let m = lanes.sum_products(
                z.len(),
                #[inline(always)]
                |i| (lanes.read(&cells[i]), lanes.splat(z[i])),
            );
            let sound = m.fma(m, lanes.dot(q, q)).below(lanes.splat(SOUND * SOUND))
                & !v.below(lanes.zero());
            if !(!sound).any() {
                return [m, v];
            }
            // The prior is sound, as no entry of z is above `REACH` in size.
            let mut spoilt = [0.0; FILTERS];
            lanes.write(&mut spoilt, sound.pick(lanes.zero(), lanes.splat(1.0)));
            self.restart(w, spoilt.map(|flag| flag > 0.0));
        }
    }

    #[inline(always)]
    fn advance<L: Lanes>(&mut self, lanes: L, w: &mut [Cell], [step, gain]: [L::V; 2]) {
        let product = self.covariances.product(lanes, self.covariances.dim());
        for (cell, q) in w.iter_mut().zip(product) {
            let moved = step.fma(lanes.load(q), lanes.read(cell));
            lanes.write(cell, moved);
        }
        self.covariances.downdate(lanes, gain);
    }

    /// Learn the row z, over which `time` passes. Coefficient j has `shares[j]` of the drift.
    /// Returns each filter's error, over that error's standard deviation in units of the noise.
    /// `diagonal` brings what its terms add to m and v, and leaves with the step and the gain.
    #[inline(always)]
    pub fn learn<L: FilterLanes>(
        &mut self,
        lanes: L,
        w: &mut [Cell],
        (z, shares): (&[f64], &[f64]),
        mut diagonal: Option<&mut [Cell; 2]>,
        outcome: Outcome,
        [time, tail]: [f64; 2],
    ) -> Cell {
        let (objective, mut errors) = (self.objective, [0.0; FILTERS]);
        for lanes in lanes.groups() {
            let [mut m, mut v] = self.look(lanes, w, z);
            if let Some([mean, variance]) = &diagonal {
                (m, v) = (m + lanes.read(mean), v + lanes.read(variance));
            }
            lanes.write(&mut errors, (m - outcome.y) / (v + 1.0).sqrt());

            // No downdate is waiting just now, so the diagonal is reached without another pass.
            let (entries, beliefs) = (self.covariances.entries(lanes), objective.beliefs());
            let level = lanes.load(&entries[0]) + lanes.read(&beliefs.level) * time;
            lanes.store(&mut entries[0], level);
            let drift = lanes.read(&beliefs.drift) * time;
            for (i, &share) in (1..).zip(shares) {
                let diagonal = &mut entries[size(i) + i];
                lanes.store(diagonal, drift.fma(lanes.splat(share), lanes.load(diagonal)));
            }

            let mut spread = lanes.read(&self.spread);
            let update = objective.learn(lanes, [m, v], &mut spread, tail, outcome);
            lanes.write(&mut self.spread, spread);
            self.advance(lanes, w, update);
            if let Some([step, gain]) = &mut diagonal {
                lanes.write(step, update[0]);
                lanes.write(gain, update[1]);
            }
        }
        errors
    }

    /// As much of a far value z in entry j as each filter follows, given its coefficients `w`.
    /// That grows with the fourth power of their t statistics, so only a sure slope extrapolates.
    #[cold]
    pub fn followed(&self, j: usize, z: f64, w: &Cell, noise: f64) -> Cell {
        let mut followed = [0.0; FILTERS];
        // Beside a value this far out, all that the column has held is rounding.
        if z.abs() * ROUNDING < 1.0 {
            each_group!(Groups::new(FILTERS), |lanes| {
                let doubt = self.covariances.diagonal(lanes, j).min(lanes.splat(MOST_DOUBT));
                let variance = (doubt * noise).max(lanes.splat(NEGLIGIBLE));
                let quarter = lanes.read(w) * lanes.read(w) / (variance * 4.0);
                let reach = quarter * quarter + REACH;
                lanes.write(&mut followed, lanes.splat(z).max(-reach).min(reach));
            });
        }
        followed
    }

    /// Entry j varies for the first time. If the target has just leapt, it takes all the blame.
    pub fn admit(&mut self, j: usize, blamed: bool) {
        let (prior, mut entries) = (self.objective.beliefs().prior, self.entries());
        (0..FILTERS).for_each(|k| *entries.at(k, j, j) = if blamed { WIDEST } else { prior[k] });
    }

    /// Entry j's unit grows this many times. Returns the factors for its coefficients, which are
    /// smaller where a filter knows too little to carry its guess through a vast growth.
    pub fn rescale(&mut self, j: usize, growth: f64) -> Cell {
        let (dim, mut entries) = (self.covariances.dim(), self.entries());
        from_fn(|k| {
            let factor = growth
                .min((WIDEST / *entries.at(k, j, j)).sqrt().max(FENCE * FENCE))
                .min(SAVED_LIMIT);
            for i in (0..dim).chain([j]) {
                *entries.at(k, i, j) = tidied(*entries.at(k, i, j) * factor);
            }
            factor
        })
    }

    /// Learn, as surely as this many priors would say it, that the coefficient on `axis` is 0.
    pub fn tighten(&mut self, w: &mut [Cell], axis: &[f64], priors: f64) {
        each_group!(Groups::new(FILTERS), |lanes| {
            let [m, v] = self.look(lanes, w, axis);
            let variance = lanes.read(&self.priors()) * (1.0 / priors);
            let gain = lanes.splat(1.0) / (variance + v);
            self.advance(lanes, w, [-gain * m, gain]);
        });
    }

    /// Double the nimblest filter's variances, until its prior is the widest. Only such a prior fits
    /// a small difference of large columns, but at the start it would fit the first rows' noise.
    pub fn widen(&mut self) {
        let (k, dim) = (FILTERS - 1, self.covariances.dim());
        let prior = 2.0 * self.priors()[k];
        if prior > WIDEST || self.objective == Objective::Logistic {
            return;
        }
        self.inherited[k] = prior;
        let mut entries = self.entries();
        for (i, j) in (0..dim).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            *entries.at(k, i, j) *= 2.0;
        }
    }

    /// The intercept becomes itself plus `shifts . w`. The first shift is 0.
    pub fn recentre(&mut self, shifts: &[f64]) {
        each_group!(Groups::new(FILTERS), |lanes| {
            let variance = self.covariances.multiply(lanes, shifts);
            for i in 0..shifts.len() {
                let q = lanes.load(&self.covariances.product(lanes, i + 1)[i]);
                let entry = &mut self.covariances.entries(lanes)[size(i)];
                lanes.store(entry, lanes.load(entry) + if i == 0 { q + q + variance } else { q });
            }
            for entry in bytemuck::cast_slice_mut(self.covariances.entries(lanes)) {
                *entry = tidied(*entry);
            }
        });
    }

    pub fn copy(&mut self, sources: &[usize; FILTERS]) {
        self.entries().copy(sources);
        cells::copy(&mut self.spread, sources);
        self.inherited = self.priors();
        cells::copy(&mut self.inherited, sources);
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.table(&self.covariances.matrices()?)?;
        out.numbers([self.spread, self.inherited].as_flattened())
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.table(self.covariances.overwrite(), -SAVED_LIMIT..=SAVED_LIMIT)?;
        input.numbers(self.spread.iter_mut().chain(&mut self.inherited), 0.0..=SAVED_LIMIT)
    }
}
