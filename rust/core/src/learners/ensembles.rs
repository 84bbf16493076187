//! The published ensembles, which differ only in their pools.

use std::sync::Arc;

use super::{Ensemble, Rule};
use crate::domains::Frame;
use crate::error::{Result, require};
use crate::experts::Round;
use crate::experts::convex::{self, Convex};
use crate::experts::newton::{self, Newton};
use crate::experts::pool::Pool;
use crate::experts::strong::{self, Strong};
use crate::experts::weights::Weights;
use crate::state::{Reader, Writer};

/// Wang, Lu, Hu and Zhang (2020): all three families at each rate.
pub fn ufo(settings: &Ensemble, frame: Arc<Frame>, start: &[f64]) -> Result<Pool> {
    let weights = grid(settings, &frame, |_, n| 1.0 / (3.0 * n))?;
    let strong = Strong::new(strong::Kind::S3ogd, weights.clone(), &frame, start)?;
    let newton = Newton::new(newton::Kind::Ons, weights.clone(), &frame, start)?;
    let sogd = convex::Kind::Sogd { lipschitz: settings.lipschitz };
    let convex = Convex::new(sogd, weights, &frame, start)?;
    Ok(Pool::new(frame, Some(strong), Some(newton), Some(convex)))
}

/// The same paper: S3OGD at each rate.
pub fn pass(settings: &Ensemble, frame: Arc<Frame>, start: &[f64]) -> Result<Pool> {
    let weights = grid(settings, &frame, |_, n| 1.0 / n)?;
    let strong = Strong::new(strong::Kind::S3ogd, weights, &frame, start)?;
    Ok(Pool::new(frame, Some(strong), None, None))
}

/// A strong and a Newton expert at each rate, and one convex expert tuned to the horizon.
pub fn maler(settings: &Ensemble, frame: Arc<Frame>, start: &[f64]) -> Result<Pool> {
    let weights = grid(settings, &frame, |i, n| falling_prior(i, n) / 3.0)?;
    let strong = Strong::new(strong::Kind::Maler, weights.clone(), &frame, start)?;
    let newton = Newton::new(newton::Kind::Ons, weights, &frame, start)?;
    let rate = 0.5 / (frame.diameter() * (settings.horizon as f64).sqrt());
    let convex =
        Convex::new(convex::Kind::Maler, Weights::new([(rate, 1.0 / 3.0)]), &frame, start)?;
    Ok(Pool::new(frame, Some(strong), Some(newton), Some(convex)))
}

/// One second-order expert at each rate.
pub fn metagrad(settings: &Ensemble, frame: Arc<Frame>, start: &[f64]) -> Result<Pool> {
    let weights = grid(settings, &frame, falling_prior)?;
    let newton = Newton::new(newton::Kind::MetaGrad, weights, &frame, start)?;
    Ok(Pool::new(frame, None, Some(newton), None))
}

/// N: one more than the least k with `4^k >= horizon`.
pub fn rate_count(horizon: u64) -> usize {
    1 + (u64::BITS - horizon.saturating_sub(1).leading_zeros()).div_ceil(2) as usize
}

/// The rates `2^-i / (5 G D)` for i < N, each with `prior(i, N)`.
fn grid(settings: &Ensemble, frame: &Frame, prior: impl Fn(f64, f64) -> f64) -> Result<Weights> {
    require!(settings.horizon >= 1, "horizon must be at least 1, got 0");
    let count = rate_count(settings.horizon);
    let rate = |i: usize| 0.2 / frame.diameter() / (1u64 << i) as f64;
    Ok(Weights::new((0..count).map(|i| (rate(i), prior(i as f64, count as f64)))))
}

fn falling_prior(i: f64, n: f64) -> f64 {
    (1.0 + 1.0 / n) / ((i + 1.0) * (i + 2.0))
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

    fn pool(&self) -> Option<&Pool> {
        Some(self)
    }
}
