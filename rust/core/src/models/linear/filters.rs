//! Eight Kalman filters, one in each vector lane.
//!
//! A filter sees a standardised row z, whose first entry is 1. It predicts m = z.w with variance
//! v = z.Pz, in units of the noise. The target then sets a step and a gain: w += step Pz, and
//! P -= gain Pz (Pz)'. Last, P's diagonal grows by the filter's drift.

use std::iter::{once, repeat_n};

use super::objective::{Beliefs, Lesson, Objective};
use super::{FILTERS, NEGLIGIBLE, SAVED_LIMIT};
use crate::error::Result;
use crate::kernels::bank::Bank;
use crate::kernels::buffer::zeros;
use crate::kernels::triangle::size;
use crate::kernels::{Groups, Lanes, Mask, PerLane, Table, Vector, each_group};
use crate::state::{Reader, Writer};

/// A larger jump in a unit is treated as this one, beyond which the downdate would cancel.
const LARGEST_GROWTH: f64 = 1e3;
/// A filter whose m or Pz passes this size, or whose v is negative, is spoilt and starts again.
/// That bounds what one row can add to the state, whatever rounding or a saved file did to it.
const SOUND: f64 = 1e15;
/// A filter that starts again after a change takes this many times its prior.
const REOPENED: f64 = 10.0;

#[derive(Debug)]
pub struct Filters {
    objective: Objective,
    beliefs: Beliefs,
    points: Table,
    covariances: Bank,
    /// A running mean that the objective keeps.
    memory: PerLane,
    /// Room for one filter's triangle.
    spare: Vec<f64>,
}

impl Filters {
    pub fn new(objective: Objective, dim: usize) -> Result<Self> {
        let mut filters = Self {
            objective,
            beliefs: objective.beliefs(),
            points: Table::zeros(dim, FILTERS)?,
            covariances: Bank::new(dim, FILTERS)?,
            memory: PerLane::filled(0.0),
            spare: zeros(size(dim))?,
        };
        filters.restart();
        Ok(filters)
    }

    pub fn footprint(dim: usize) -> f64 {
        Bank::footprint(dim, FILTERS) + dim as f64 * (FILTERS as f64 + (dim as f64 + 1.0) / 2.0)
    }

    pub fn restart(&mut self) {
        each_group!(Groups::new(FILTERS), |lanes| self
            .restart_unless(lanes, lanes.zero().below(lanes.zero())));
    }

    #[inline(always)]
    fn restart_unless<L: Lanes>(&mut self, lanes: L, keep: <L::V as Vector>::Mask) {
        lanes.outline(
            #[inline(always)]
            |lanes| {
                let (points, entries) =
                    (lanes.of_mut(&mut self.points), self.covariances.entries(lanes));
                for cell in points.iter_mut().chain(entries.iter_mut()) {
                    lanes.store(cell, keep.pick(lanes.load(cell), lanes.zero()));
                }
                for i in 0..points.len() {
                    let prior = if i == 0 {
                        lanes.splat(self.beliefs.intercept)
                    } else {
                        lanes.read(&self.beliefs.prior)
                    };
                    let diagonal = &mut entries[size(i) + i];
                    lanes.store(diagonal, keep.pick(lanes.load(diagonal), prior));
                }
                let memory = keep.pick(lanes.read(&self.memory), lanes.zero());
                lanes.write(&mut self.memory, memory);
            },
        );
    }

    /// Take over what filters of fewer coefficients have learnt. The rest stay as they are.
    pub fn inherit(&mut self, narrower: &Self) -> Result<()> {
        let matrices = narrower.covariances.matrices()?;
        for lane in 0..FILTERS {
            self.points.set_column(lane, narrower.points.column(lane));
            self.covariances.set_matrix(lane, matrices.column(lane));
        }
        self.memory = narrower.memory;
        Ok(())
    }

    /// `sum(trust * prediction)` for a row, given as its entries' positions and values.
    #[inline(always)]
    pub fn mix(&self, trust: &PerLane, row: impl Iterator<Item = (usize, f64)> + Clone) -> f64 {
        let mut mixed = 0.0;
        each_group!(Groups::new(FILTERS), |lanes| {
            let points = lanes.of(&self.points);
            let mut m = lanes.zero();
            for (i, value) in row.clone() {
                m = lanes.load(&points[i]).fma(lanes.splat(value), m);
            }
            mixed += (self.objective.serve(m, lanes.read(&self.memory)) * lanes.read(trust)).sum();
        });
        mixed
    }

    /// Each filter's m and v, leaving Pz in the bank.
    #[inline(always)]
    fn look<L: Lanes>(&mut self, lanes: L, z: &[f64]) -> (L::V, L::V) {
        loop {
            let v = self.covariances.multiply(lanes, z);
            let (points, q) = (&lanes.of(&self.points)[..z.len()], self.covariances.product(lanes));
            let m = lanes.sum_products(
                z.len(),
                #[inline(always)]
                |i| (lanes.load(&points[i]), lanes.splat(z[i])),
            );
            let sound = m.fma(m, lanes.dot(q, q)).below(lanes.splat(SOUND * SOUND))
                & !v.below(lanes.zero());
            if !(!sound).any() {
                return (m, v);
            }
            // The prior is sound, as no entry of z is above 2 in size.
            self.restart_unless(lanes, sound);
        }
    }

    #[inline(always)]
    fn advance<L: Lanes>(&mut self, lanes: L, step: L::V, gain: L::V) {
        lanes.add_scaled(lanes.of_mut(&mut self.points), step, self.covariances.product(lanes));
        self.covariances.downdate(lanes, gain);
    }

    /// Predict the row z, and learn it. Coefficient j then gains `shares[j]` of the drift.
    #[inline(always)]
    pub fn learn(&mut self, z: &[f64], shares: &[f64], lesson: Lesson, predictions: &mut PerLane) {
        let objective = self.objective;
        each_group!(Groups::new(FILTERS), |lanes| {
            let (m, v) = self.look(lanes, z);
            let memory = lanes.read(&self.memory);
            lanes.write(predictions, objective.serve(m, memory));

            // No downdate is waiting just now, so the diagonal is reached without another pass.
            let (entries, drift) =
                (self.covariances.entries(lanes), lanes.read(&self.beliefs.drift));
            let level = lanes.load(&entries[0]) + lanes.read(&self.beliefs.level);
            lanes.store(&mut entries[0], level);
            for (i, &share) in (1..).zip(shares) {
                let diagonal = &mut entries[size(i) + i];
                lanes.store(diagonal, drift.fma(lanes.splat(share), lanes.load(diagonal)));
            }

            let [step, gain, memory] = objective.learn(lanes, m, v, memory, lesson);
            lanes.write(&mut self.memory, memory);
            self.advance(lanes, step, gain);
        });
    }

    /// Entry j varies for the first time. A filter that has copied another takes its own prior back,
    /// for a coefficient `leap` times the usual size.
    #[cold]
    pub fn admit(&mut self, j: usize, leap: f64) {
        each_group!(Groups::new(FILTERS), |lanes| {
            let prior = lanes.read(&self.beliefs.prior) * leap.min(LARGEST_GROWTH).powi(2);
            lanes.store(&mut self.covariances.entries(lanes)[size(j) + j], prior);
        });
    }

    /// Move entry j to a larger unit, and add the precision that its prior now lacks.
    #[cold]
    pub fn widen(&mut self, j: usize, growth: f64) {
        let growth = growth.min(LARGEST_GROWTH);
        let mut spare = std::mem::take(&mut self.spare);
        let axis = &mut spare[..self.points.rows()];
        axis.fill(0.0);
        axis[j] = 1.0;
        each_group!(Groups::new(FILTERS), |lanes| {
            let (m, v) = self.look(lanes, axis);
            let gain = lanes.splat(1.0)
                / (lanes.read(&self.beliefs.prior) * (1.0 / (growth * growth - 1.0)) + v);
            self.advance(lanes, -gain * m, gain);

            let growth = lanes.splat(growth);
            lanes.scale(&mut lanes.of_mut(&mut self.points)[j..=j], growth);
            let entries = self.covariances.entries(lanes);
            lanes.scale(&mut entries[size(j)..size(j + 1)], growth);
            for i in j..axis.len() {
                lanes.scale(&mut entries[size(i) + j..][..1], growth);
            }
        });
        self.spare = spare;
    }

    /// Move to a larger unit of the target.
    pub fn shrink(&mut self, factor: f64) {
        for lane in 0..FILTERS {
            self.points.column_mut(lane).for_each(|value| *value *= factor);
            self.memory[lane] *= factor;
        }
    }

    /// Make one filter a copy of another, but for its beliefs.
    pub fn copy(&mut self, from: usize, to: usize) {
        self.spare.iter_mut().zip(self.points.column(from)).for_each(|(copy, value)| *copy = value);
        self.points.set_column(to, self.spare.iter().copied());
        for group in Groups::new(FILTERS)
            .filter(|group| (group.first..group.first + group.width).contains(&from))
        {
            each_group!([group], |lanes| {
                let entries: &[f64] = bytemuck::cast_slice(self.covariances.entries(lanes));
                for (copy, cell) in self.spare.iter_mut().zip(entries.chunks_exact(group.width)) {
                    *copy = cell[from - group.first];
                }
            });
        }
        self.covariances.set_matrix(to, self.spare.iter().copied());
        self.memory[to] = self.memory[from];
    }

    /// Start one filter again, under a wider prior.
    pub fn reopen(&mut self, k: usize) {
        let (intercept, prior) = (self.beliefs.intercept, REOPENED * self.beliefs.prior[k]);
        let rows = (1..self.points.rows()).flat_map(|i| repeat_n(0.0, i).chain([prior]));
        self.covariances.set_matrix(k, once(intercept).chain(rows));
        self.points.column_mut(k).for_each(|value| *value = 0.0);
    }

    /// Drop the covariances that have decayed to nothing, before they turn subnormal and slow.
    pub fn drop_negligible(&mut self) {
        each_group!(Groups::new(FILTERS), |lanes| for cell in self.covariances.entries(lanes) {
            let entry = lanes.load(cell);
            lanes.store(cell, entry.abs().above(lanes.splat(NEGLIGIBLE)).pick(entry, lanes.zero()));
        });
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.table(&self.points)?;
        out.table(&self.covariances.matrices()?)?;
        out.numbers(&self.memory[..FILTERS])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.table(&mut self.points, -SAVED_LIMIT..=SAVED_LIMIT)?;
        input.bank(&mut self.covariances, SAVED_LIMIT)?;
        input.numbers(&mut self.memory[..FILTERS], 0.0..=SAVED_LIMIT)
    }
}
