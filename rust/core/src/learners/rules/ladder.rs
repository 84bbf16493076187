//! A pool whose rates wake as the gradients add up, and retire as their bound G grows.
//!
//! The experts play in a ball. They see each gradient over G, and their rates are in that unit too.

use crate::domains::Shape;
use crate::error::Result;
use crate::experts::convex::{self, Convex};
use crate::experts::descent::Schedule;
use crate::experts::newton::Newton;
use crate::experts::pool::{Expert, Family, Pool};
use crate::experts::round::Round;
use crate::experts::shared_newton::SharedNewton;
use crate::experts::strong::{self, Strong};
use crate::experts::weights::Weights;
use crate::kernels::Groups;
use crate::kernels::buffer::copied;
use crate::kernels::vector::{combine, hypot};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer, ensure};

// Rates, in units of 1/(G D). The first is e^3: irrational, so that no rate ties with a threshold.
const FIRST_RATE: f64 = 20.085_536_923_187_668;
const HIGHEST_RATE: f64 = 32.0;
/// No rate up to this one can raise the total weight, where D is the whole ball's diameter.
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
struct Rungs {
    highest: f64,
    count: usize,
}

impl Rungs {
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
            *self = Self { highest: FIRST_RATE, count: Ladder::FIRST_RATES };
        }
        while self.count < MOST_RATES
            && self.highest * root >= LOWEST_RATE * (1u64 << (2 * self.count)) as f64
        {
            self.count += 1;
        }
    }

    fn weights(self, shape: &Shape) -> Weights {
        Weights::new((0..self.count).map(|rung| (self.rate(rung) / shape.diameter(), 1.0)))
    }

    fn pool(self, shape: &Shape, with_newton: bool, start: &[f64]) -> Result<Pool> {
        let strong = Strong::new(strong::Variant::Auto, self.weights(shape), shape, start)?;
        let newton = with_newton.then(|| Newton::sharing(self.weights(shape), shape, start));
        let convex = Convex::new(convex::Variant::Auto, self.weights(shape), shape, start)?;
        Ok(Pool::new(shape.clone(), Some(strong), newton.transpose()?, Some(convex)))
    }
}

#[derive(Clone, Debug)]
pub struct Ladder {
    rungs: Rungs,
    pool: Pool,
}

impl Ladder {
    /// The memory limit allows for this many rates, which last for 10^13 rounds.
    pub const PLANNED_RATES: usize = 16;
    /// The rates that are awake at first.
    pub const FIRST_RATES: usize = 4;

    pub fn new(ball: &Shape, with_newton: bool, start: &[f64]) -> Result<Self> {
        let rungs = Rungs { highest: FIRST_RATE, count: Self::FIRST_RATES };
        Ok(Self { rungs, pool: rungs.pool(ball, with_newton, start)? })
    }

    pub fn footprint(dim: usize, rates: usize, with_newton: bool) -> f64 {
        let newton = if with_newton { SharedNewton::footprint(dim, rates) } else { 0.0 };
        (2 + Groups::padded(rates)) as f64 * dim as f64 + newton
    }

    fn safe_rate(&self) -> f64 {
        SAFE_RATE * self.pool.shape.diameter()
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
        let mut rungs = Rungs { highest: self.rungs.highest * rise, ..self.rungs };
        let mut retired = 0;
        while rungs.count > 0 && rungs.highest > HIGHEST_RATE {
            rungs.retire();
            retired += 1;
        }
        rungs.wake(root);
        while rungs.count > 1
            && rungs.highest > self.safe_rate()
            && self.weight(retired, rungs.count) > MOST_WEIGHT
        {
            rungs.retire();
            retired += 1;
        }
        if retired > 0 || rungs.count != self.rungs.count {
            let mut pool = rungs.pool(&self.pool.shape, self.pool.newton.is_some(), point)?;
            pool.inherit(&self.pool, retired.min(self.rungs.count));
            self.pool = pool;
        }
        self.pool.set_rates(&rungs.weights(&self.pool.shape).rates);
        self.rungs = rungs;
        // A rise changes the unit, and neither eta g nor the convex step.
        *self.root() /= rise;
        Ok(())
    }

    /// The point is where gradients that have proved negligible took it. High rates would climb
    /// back from there one rare event at a time, so all start again a convex step away.
    #[cold]
    fn start_again(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        let (mut point, step) = (copied(round.point)?, 0.5 * self.pool.shape.diameter());
        combine(&mut point, round.gradient, |x, g| x - step * g);
        self.pool.shape.clamp(&mut point);
        self.regroup(round.rise, round.length, &point)?;
        self.pool.step(&Round { point: &point, ..*round }, next);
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

impl Rule for Ladder {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        if round.rise == f64::INFINITY {
            return self.start_again(round, next);
        }
        let root = hypot(*self.root() / round.rise, round.length);
        let mut woken = self.rungs;
        woken.wake(root);
        let too_heavy =
            || self.rungs.highest > self.safe_rate() && self.pool.may_outweigh(MOST_WEIGHT);
        if round.rise > 1.0 || woken.count > self.rungs.count || too_heavy() {
            self.regroup(round.rise, root, round.point)?;
        }
        self.pool.step(round, next);
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&(self.rungs.count, self.rungs.highest))?;
        self.pool.save_experts(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        let count = input.take()?;
        ensure((1..=MOST_RATES).contains(&count), "the number of rates is out of range")?;
        self.rungs = Rungs { count, highest: input.number(1e-15..=HIGHEST_RATE)? };
        let (ball, with_newton) = (self.pool.shape.clone(), self.pool.newton.is_some());
        input.could_fill(Self::footprint(ball.dim(), count, with_newton))?;
        self.pool = self.rungs.pool(&ball, with_newton, &ball.center()?)?;
        self.pool.restore_experts(input)
    }

    fn experts(&self) -> Result<Vec<Expert>> {
        self.pool.experts()
    }

    fn each_family(&self, visit: &mut dyn FnMut(Family)) {
        self.pool.each_family(visit);
    }
}
