//! The fixed grid of learning rates that the published ensembles share.

use crate::domains::Shape;
use crate::error::{Result, require};
use crate::experts::newton::NewtonPoints;
use crate::experts::pool::{Expert, Family, Pool};
use crate::experts::round::Round;
use crate::experts::weights::Weights;
use crate::kernels::Groups;
use crate::learners::algorithm::Space;
use crate::learners::rule::Rule;
use crate::learners::wrappers::plays_on_ball;
use crate::state::{Reader, Writer};

/// N: one more than the least k with `4^k >= horizon`.
pub fn rate_count(horizon: u64) -> usize {
    1 + (u64::BITS - horizon.saturating_sub(1).leading_zeros()).div_ceil(2) as usize
}

/// The rates `2^-i / (5 G D)` for i < N, each with `prior(i, N)`.
pub fn grid(horizon: u64, shape: &Shape, prior: impl Fn(f64, f64) -> f64) -> Result<Weights> {
    require!(horizon >= 1, "horizon must be at least 1, got 0");
    let count = rate_count(horizon);
    let rate = |i: usize| 0.2 / shape.diameter() / (1u64 << i) as f64;
    Ok(Weights::new((0..count).map(|i| (rate(i), prior(i as f64, count as f64)))))
}

pub fn falling_prior(i: f64, n: f64) -> f64 {
    (1.0 + 1.0 / n) / ((i + 1.0) * (i + 2.0))
}

/// The numbers that this many strong experts hold, with the convex experts' shared iterate.
pub fn first_order_footprint(space: &Space, count: usize) -> f64 {
    (2 + Groups::padded(count)) as f64 * space.dim() as f64
}

/// The numbers that this many Newton experts hold.
pub fn newton_footprint(space: &Space, count: usize) -> f64 {
    NewtonPoints::footprint(space.domain().is_none_or(plays_on_ball), space.dim(), count)
}

impl Rule for Pool {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        Pool::step(self, round, next);
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        self.save_experts(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.restore_experts(input)
    }

    fn experts(&self) -> Result<Vec<Expert>> {
        Pool::experts(self)
    }

    fn each_family(&self, visit: &mut dyn FnMut(Family)) {
        Pool::each_family(self, visit);
    }
}
