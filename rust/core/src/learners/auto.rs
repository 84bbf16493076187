//! AutoUFO: rates wake as the gradients add up, and retire as their bound grows.
//!
//! The experts see each gradient over the [`Gauge`]'s G, and their rates are in that unit too.

use std::sync::Arc;

use super::Rule;
use super::gauge::Gauge;
use crate::domains::{Domain, Frame, Shape};
use crate::error::Result;
use crate::experts::Round;
use crate::experts::convex::{self, Convex, Schedule};
use crate::experts::newton::{self, Newton, NewtonPoints};
use crate::experts::pool::Pool;
use crate::experts::strong::{self, Strong};
use crate::experts::weights::Weights;
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{hypot, norm};
use crate::state::{Reader, Writer, ensure};

// Rates, in units of 1/(G D). The first is e^3: irrational, so that no rate ties with a threshold.
const FIRST_RATE: f64 = 20.085_536_923_187_668;
const HIGHEST_RATE: f64 = 32.0;
/// No rate up to this one can raise the total weight.
const SAFE_RATE: f64 = 0.5;
/// Rates are awake down to this over `sqrt(Q) / G`.
const LOWEST_RATE: f64 = 0.125;
const RATE_RATIO: f64 = 4.0;
/// Unsafe rates retire once the total weight passes this. Each expert brings a weight of 1.
const MOST_WEIGHT: f64 = 256.0;
/// More than 2^64 rounds can wake.
const MOST_RATES: usize = 24;

/// The awake rates: `count` of them, from `highest` down.
#[derive(Clone, Copy, Debug)]
struct Ladder {
    highest: f64,
    count: usize,
}

impl Ladder {
    #[inline]
    fn rate(self, rung: usize) -> f64 {
        self.highest / RATE_RATIO.powi(rung as i32)
    }

    fn retire(&mut self) {
        *self = Self { highest: self.rate(1), count: self.count - 1 };
    }

    #[inline]
    fn wake(&mut self, root: f64) {
        if self.count == 0 {
            self.highest = FIRST_RATE;
        }
        while self.count < MOST_RATES
            && self.highest * root >= LOWEST_RATE * (1u64 << (2 * self.count)) as f64
        {
            self.count += 1;
        }
    }

    fn weights(self, frame: &Frame) -> Weights {
        Weights::new((0..self.count).map(|rung| (self.rate(rung) / frame.diameter(), 1.0)))
    }

    fn pool(self, frame: &Arc<Frame>, with_newton: bool, start: &[f64]) -> Result<Pool> {
        let strong = Strong::new(strong::Kind::Auto, self.weights(frame), frame, start)?;
        let newton =
            with_newton.then(|| Newton::new(newton::Kind::Auto, self.weights(frame), frame, start));
        let convex = Convex::new(convex::Kind::Auto, self.weights(frame), frame, start)?;
        Ok(Pool::new(frame.clone(), Some(strong), newton.transpose()?, Some(convex)))
    }
}

#[derive(Debug)]
pub struct Auto {
    domain: Domain,
    gauge: Gauge,
    ladder: Ladder,
    pool: Pool,
    felt: Vec<f64>,
}

impl Auto {
    /// The memory limit allows for this many rates, which last for 10^13 rounds.
    pub const PLANNED_RATES: usize = 16;
    /// The rates that are awake at first.
    pub const FIRST_RATES: usize = 4;

    pub fn has_newton(domain: &Domain, newton: Option<bool>) -> bool {
        newton.unwrap_or(domain.dim() <= 256)
    }

    pub fn new(
        domain: &Domain,
        newton: Option<bool>,
        frame: Arc<Frame>,
        start: &[f64],
    ) -> Result<Self> {
        let ladder = Ladder { highest: FIRST_RATE, count: Self::FIRST_RATES };
        let pool = ladder.pool(&frame, Self::has_newton(domain, newton), start)?;
        Ok(Self {
            domain: domain.clone(),
            gauge: Gauge::default(),
            ladder,
            pool,
            felt: zeros(start.len())?,
        })
    }

    /// Keep the gradient without the part that is the same for every action.
    fn feel(&mut self, round: &Round) -> f64 {
        self.felt.copy_from_slice(round.gradient);
        match self.domain.shape() {
            Shape::Ball { .. } => return round.length,
            Shape::Box { lower, upper } => {
                for (g, (low, high)) in self.felt.iter_mut().zip(lower.iter().zip(upper.iter())) {
                    *g = if low < high { *g } else { 0.0 };
                }
            }
            Shape::Simplex { dim } => {
                // Gaps to the first coordinate are exactly zero for a constant gradient.
                let first = round.gradient[0];
                let mean = self.felt.iter().map(|g| g - first).sum::<f64>() / *dim as f64;
                self.felt.iter_mut().for_each(|g| *g = (*g - first) - mean);
            }
        }
        norm(&self.felt)
    }

    /// Bring the felt gradient from one length to another.
    fn rescale(&mut self, mut length: f64, share: f64) {
        if length < 1e-300 {
            // A subnormal length has lost digits that the direction still has.
            self.felt.iter_mut().for_each(|g| *g *= 1e100);
            length = norm(&self.felt);
        }
        let factor = share / length;
        self.felt.iter_mut().for_each(|g| *g *= factor);
    }

    /// `sqrt(Q) / G`, which the convex experts' schedule holds.
    fn root(&mut self) -> &mut f64 {
        match self.pool.convex.as_mut().map(|convex| &mut convex.descent.schedule) {
            Some(Schedule::RootOfSquares(root)) => root,
            _ => unreachable!("AutoUFO's convex experts are self-confident"),
        }
    }

    /// Retire and wake rates, for a G that has risen by `rise`. New experts start at `point`.
    #[cold]
    fn regroup(&mut self, rise: f64, root: f64, point: &[f64]) -> Result<()> {
        let mut ladder = Ladder { highest: self.ladder.highest * rise, ..self.ladder };
        let mut retired = 0;
        while ladder.count > 0 && ladder.highest > HIGHEST_RATE {
            ladder.retire();
            retired += 1;
        }
        ladder.wake(root);
        while ladder.count > 1
            && ladder.highest > SAFE_RATE
            && self.weight(retired, ladder.count) > MOST_WEIGHT
        {
            ladder.retire();
            retired += 1;
        }
        if retired > 0 || ladder.count != self.ladder.count {
            let mut pool = ladder.pool(&self.pool.frame, self.pool.newton.is_some(), point)?;
            pool.inherit(&self.pool, retired.min(self.ladder.count))?;
            self.pool = pool;
        }
        self.pool.set_rates(&ladder.weights(&self.pool.frame).rates);
        self.ladder = ladder;
        // A rise changes the unit, and neither eta g nor the convex step.
        *self.root() /= rise;
        Ok(())
    }

    /// The total weight of `count` rates after the first `retired`, where a new expert has 1.
    fn weight(&self, retired: usize, count: usize) -> f64 {
        let of =
            |weights: &Weights, rung| weights.logs().get(rung).map_or(1.0, |log: &f64| log.exp());
        let rungs = retired..retired + count;
        self.pool
            .families()
            .map(|(_, weights)| rungs.clone().map(|rung| of(weights, rung)).sum::<f64>())
            .sum()
    }
}

impl Rule for Auto {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        let length = self.feel(round);
        if length == 0.0 {
            next.copy_from_slice(round.point);
            return Ok(());
        }
        let mut gauge = self.gauge;
        let (share, rise) = gauge.admit(length);
        self.rescale(length, share);

        let root = hypot(*self.root() / rise, share);
        let mut woken = self.ladder;
        woken.wake(root);
        let too_heavy = || self.ladder.highest > SAFE_RATE && self.pool.may_outweigh(MOST_WEIGHT);
        if rise > 1.0 || woken.count > self.ladder.count || too_heavy() {
            self.regroup(rise, root, round.point)?;
        }
        self.gauge = gauge;
        let felt = Round { gradient: &self.felt, length: share, squared: share * share, ..*round };
        self.pool.step(&felt, next);
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        self.gauge.save(out)?;
        out.put(&(self.ladder.count, self.ladder.highest))?;
        self.pool.save_experts(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.gauge.restore(input)?;
        let count = input.take()?;
        ensure((1..=MOST_RATES).contains(&count), "the number of rates is out of range")?;
        self.ladder = Ladder { count, highest: input.number(1e-15..=HIGHEST_RATE)? };
        let with_newton = self.pool.newton.is_some();
        let matrices = if with_newton { NewtonPoints::footprint(&self.domain, count) } else { 0.0 };
        input.could_fill(matrices + (count * self.domain.dim()) as f64)?;
        let frame = self.pool.frame.clone();
        self.pool = self.ladder.pool(&frame, with_newton, &frame.center()?)?;
        self.pool.restore_experts(input)
    }

    fn pool(&self) -> Option<&Pool> {
        Some(&self.pool)
    }

    fn own_bound(&self) -> Option<f64> {
        Some(self.gauge.bound).filter(|&bound| bound > 0.0)
    }
}
