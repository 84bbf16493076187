//! Running sums that bound any rule's regret against a moving action. docs/tracker.md has the proof.
//!
//! Each level carries a sum of gradients, up to a length of its own. What spills over is charged
//! at the best point for it, and what is carried costs at most its length for each unit of path.

use crate::domains::{Domain, Shape};
use crate::error::Result;
use crate::experts::pool::Family;
use crate::experts::round::Round;
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{dot, norm};
use crate::kernels::{LaneTable, Lanes, PerLane, Vector, each_group};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer, ensure};

const LEVELS: usize = 16;
const RATIO: f64 = 4.0;
/// Adding and then taking this away rounds to 0 whatever would fade into a subnormal number.
const TINY: f64 = 1e-100;

/// It sees each gradient whole, and passes it on as it is.
#[derive(Clone, Debug)]
pub struct PathCertificate<R> {
    domain: Domain,
    shape: Shape,
    /// The first level's limit, which is the unit of all but `lateness`. It is 0 until there is a gradient.
    unit: f64,
    /// The most that each level carries. The first never spills, and the last carries nothing.
    limits: PerLane,
    carried: LaneTable,
    /// The sum of `g.x`, less the least that each spill could have cost.
    owed: PerLane,
    /// The longest that each carried sum has been, and the first one's length.
    peaks: PerLane,
    length: f64,
    lateness: f64,
    gradient: Vec<f64>,
    spare: Vec<f64>,
    rule: R,
}

impl<R> PathCertificate<R> {
    /// The vectors that it holds.
    pub const VECTORS: usize = LEVELS + 2;

    /// Wrap a rule that plays in `shape`, which is this domain in its frame.
    pub(crate) fn new(domain: &Domain, shape: &Shape, rule: R) -> Result<Self> {
        let mut limits = PerLane::filled(0.0);
        (0..LEVELS - 1).for_each(|level| limits[level] = RATIO.powi(-(level as i32)));
        Ok(Self {
            limits,
            domain: domain.clone(),
            shape: shape.clone(),
            unit: 0.0,
            carried: LaneTable::zeros(shape.dim(), LEVELS)?,
            owed: PerLane::filled(0.0),
            peaks: PerLane::filled(0.0),
            length: 0.0,
            lateness: 0.0,
            gradient: zeros(shape.dim())?,
            spare: zeros(shape.dim())?,
            rule,
        })
    }

    /// Make the first level hold a gradient of this length too. The lowest limits give way.
    #[cold]
    fn widen(&mut self, length: f64) {
        if self.unit == 0.0 {
            self.unit = (std::f64::consts::E * length).max(1e-300);
        }
        while self.length * self.unit + length > self.unit {
            self.unit *= RATIO;
            self.length /= RATIO;
            for level in (0..LEVELS).rev() {
                // A higher limit would not have spilt either, so the first level also stays.
                let source = if level == LEVELS - 1 { level } else { level.saturating_sub(1) };
                self.owed[level] = self.owed[source] / RATIO;
                self.peaks[level] = self.peaks[source] / RATIO;
                self.carried.copy_column(source, &mut self.spare);
                self.carried.set_column(level, self.spare.iter().map(|sum| sum / RATIO));
            }
        }
    }

    /// Add the gradient to a group of levels, and spill what they cannot carry.
    #[inline(always)]
    fn carry<L: Lanes>(&mut self, lanes: L, per_unit: f64, paid: f64) {
        let sums = lanes.rows_mut(&mut self.carried, self.gradient.len());
        let mut squares = lanes.zero();
        for (cell, &g) in sums.iter_mut().zip(&self.gradient) {
            let sum = lanes.splat(g).fma(lanes.splat(per_unit), lanes.load(cell)) + TINY - TINY;
            squares = sum.fma(sum, squares);
            lanes.store(cell, sum);
        }
        let lengths = squares.sqrt();
        let held = lengths.min(lanes.read(&self.limits));
        let share = held / lengths.max(lanes.splat(TINY * TINY));
        let spilt = (lanes.splat(1.0) - share) * self.shape.least_lanes(lanes, sums, lengths);
        lanes.scale(sums, share);
        let (owed, peaks) = (lanes.read(&self.owed), lanes.read(&self.peaks));
        lanes.write(&mut self.owed, owed + (lanes.splat(paid) - spilt));
        lanes.write(&mut self.peaks, peaks.max(held));
        if lanes.first() == 0 {
            self.length = held.largest();
        }
    }
}

impl<R: Rule + Clone> Rule for PathCertificate<R> {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        self.rule.step(round, next)?;
        self.gradient.copy_from_slice(round.gradient);
        self.domain.make_tangent(&mut self.gradient);
        let length = norm(&self.gradient);
        if length > 0.0 {
            if self.length * self.unit + length > self.unit {
                self.widen(length);
            }
            let per_unit = 1.0 / self.unit;
            let paid = dot(&self.gradient, round.point) * per_unit;
            each_group!(self.carried.groups(), |lanes| self.carry(lanes, per_unit, paid));
        }
        Ok(())
    }

    fn add_cost(&mut self, excess: f64) {
        self.lateness += excess;
    }

    fn add_lateness(&mut self, excess: f64) {
        self.add_cost(excess);
        self.rule.add_lateness(excess);
    }

    fn dynamic_regret_bound(&self, path_length: f64) -> Result<Option<f64>> {
        let (mut carried, mut best) = (zeros(self.shape.dim())?, f64::INFINITY);
        for level in 0..LEVELS {
            self.carried.copy_column(level, &mut carried);
            let still = self.owed[level] - self.shape.least(&carried);
            best = best.min(still + self.peaks[level] * path_length);
        }
        Ok(Some(best * self.unit + self.lateness))
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&[self.unit, self.length, self.lateness])?;
        out.table(&self.carried)?;
        out.numbers(&self.owed[..LEVELS])?;
        out.numbers(&self.peaks[..LEVELS])?;
        self.rule.save(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.unit = input.number(0.0..=1e308)?;
        ensure(self.unit == 0.0 || self.unit >= 1e-300, "a unit is out of range")?;
        self.length = input.number(0.0..=1.0)?;
        self.lateness = input.number(-1e308..=1e308)?;
        input.table(&mut self.carried, -2.0..=2.0)?;
        input.numbers(&mut self.owed[..LEVELS], -1e30..=1e30)?;
        input.numbers(&mut self.peaks[..LEVELS], 0.0..=1.0)?;
        self.rule.restore(input)
    }

    fn each_family(&self, visit: &mut dyn FnMut(Family)) {
        self.rule.each_family(visit);
    }
}
