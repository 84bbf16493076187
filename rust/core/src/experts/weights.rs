//! Tilted exponential weights, kept as logarithms.
//!
//! An expert with rate eta and weight w counts for `w eta` in the action. Each round multiplies w
//! by `exp(-s)`, where `s = eta g.(y - x) + eta^2 q` is its surrogate loss.

use crate::error::Result;
use crate::kernels::exp::three_exps;
use crate::kernels::{Lanes, PerLane, Vector};
use crate::state::{Reader, Writer};

/// The log-weight of a padding lane, whose rate is 0.
const ABSENT: f64 = -1e300;
/// No log-weight gets this far in 2^64 rounds.
const FARTHEST: f64 = 1e30;

/// A surrogate loss at each expert's point, as its two terms.
pub struct Surrogate<V> {
    /// `g.(y - x)`
    pub linear: V,
    /// `q(y)`
    pub penalty: V,
}

/// A weight as its logarithm, as it is, and times its rate.
pub struct Weighed<V> {
    pub log: V,
    pub plain: V,
    pub tilted: V,
}

impl<V: Vector> Weighed<V> {
    /// The larger logarithm, and the sums of the rest.
    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        Self {
            log: self.log.max(other.log),
            plain: self.plain + other.plain,
            tilted: self.tilted + other.tilted,
        }
    }
}

/// The rates and weights of one family of experts.
#[derive(Clone, Debug)]
pub struct Weights {
    pub rates: PerLane,
    logs: PerLane,
    count: usize,
}

impl Weights {
    /// A family with no experts.
    pub const NONE: Self =
        Self { rates: PerLane::filled(0.0), logs: PerLane::filled(ABSENT), count: 0 };

    /// One expert for each `(rate, prior)`.
    pub fn new(experts: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut weights = Self::NONE;
        for (rate, prior) in experts {
            weights.rates[weights.count] = rate;
            weights.logs[weights.count] = prior.ln();
            weights.count += 1;
        }
        weights
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn logs(&self) -> &[f64] {
        &self.logs[..self.count]
    }

    /// Make each expert pay its loss.
    #[inline(always)]
    pub fn charge<L: Lanes>(&mut self, lanes: L, loss: Surrogate<L::V>) {
        let rate = lanes.read(&self.rates);
        let logs = (-rate).fma(rate.fma(loss.penalty, loss.linear), lanes.read(&self.logs));
        lanes.write(&mut self.logs, logs);
    }

    /// A group's weights in each of three families, in units of `exp(shift)`.
    #[inline(always)]
    pub fn weigh<L: Lanes>(lanes: L, [a, b, c]: [&Self; 3], shift: f64) -> [Weighed<L::V>; 3] {
        let logs = [lanes.read(&a.logs), lanes.read(&b.logs), lanes.read(&c.logs)];
        let plain = three_exps(lanes, [logs[0] - shift, logs[1] - shift, logs[2] - shift]);
        [
            a.tilt(lanes, logs[0], plain[0]),
            b.tilt(lanes, logs[1], plain[1]),
            c.tilt(lanes, logs[2], plain[2]),
        ]
    }

    #[inline(always)]
    fn tilt<L: Lanes>(&self, lanes: L, log: L::V, plain: L::V) -> Weighed<L::V> {
        Weighed { log, plain, tilted: plain * lanes.read(&self.rates) }
    }

    /// Give the first experts the weights that `old` has after its first `retired`.
    pub fn inherit(&mut self, old: &Self, retired: usize) {
        let kept = &old.logs()[retired..];
        self.logs[..kept.len()].copy_from_slice(kept);
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(self.logs())
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(&mut self.logs[..self.count], -FARTHEST..=FARTHEST)
    }
}
