//! One coordinate of AutoErfi. `docs/auto-erfi.md` has the rule and its proof.

use super::potentials::{SERIES_RANGE, erfi_series, scaled_erfi};
use crate::error::{Error, Result};
use crate::kernels::Lanes;
use crate::kernels::Vector;
use crate::kernels::lanes::One;
use crate::state::{Reader, Writer, ensure};

/// What multiplies every bet: `min(in_action, in_loss / h)`, where h is the gradient bound.
#[derive(Clone, Copy, Debug)]
pub struct Stake {
    in_action: f64,
    in_loss: f64,
}

impl Stake {
    /// With no scale, too low a stake costs only a logarithm, so it is low in either unit.
    pub fn new(scale: Option<f64>) -> Self {
        match scale {
            Some(scale) => Self { in_action: scale, in_loss: f64::INFINITY },
            None => Self { in_action: 0.5, in_loss: 1.0 },
        }
    }

    /// The bets of several bettors at once, from what [`Bettor::evidence`] gave for each.
    #[inline(always)]
    pub fn bets<L: Lanes>(self, lanes: L, [sum, spread, bound]: [L::V; 3]) -> Bet<L::V> {
        let z = sum / spread.sqrt();
        let stake = (lanes.splat(self.in_loss) / bound).min(lanes.splat(self.in_action));
        Bet { z, stake, by_series: stake * erfi_series(z) }
    }
}

/// `stake * E(z)`, which is `by_series` unless z is large.
pub struct Bet<V> {
    pub z: V,
    pub stake: V,
    pub by_series: V,
}

/// It fills one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct Bettor {
    /// S and V, in units of h so that no square leaves the range.
    sum: f64,
    squares: f64,
    /// h, the second longest gradient. It is 0 until there are two.
    bound: f64,
    longest: f64,
    /// For the certificate: the sum of all gradients, as they came.
    pub gradient_sum: f64,
    pub start: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Bettor {
    /// It starts as near to `start` as it may.
    pub fn new(start: f64, lower: f64, upper: f64) -> Self {
        Self { start: start.clamp(lower, upper), lower, upper, ..Self::default() }
    }

    /// S and `3 (V + 2h^2 + h |S|)` in units of h, and then h.
    #[inline(always)]
    pub fn evidence(&self) -> [f64; 3] {
        let bound = if self.bound > 0.0 { self.bound } else { self.longest };
        [self.sum, 3.0 * (self.squares + 2.0 + self.sum.abs()), bound]
    }

    /// The action that places this bet.
    #[inline(always)]
    pub fn place(&self, Bet { z, stake, by_series }: Bet<f64>) -> f64 {
        let bet = if z.abs() <= SERIES_RANGE { by_series } else { scaled_erfi(stake, z) };
        between(self.start + bet, self.lower, self.upper)
    }

    pub fn action(&self, stake: Stake) -> f64 {
        if self.longest == 0.0 { self.start } else { self.place(stake.bets(One, self.evidence())) }
    }

    /// Whether this gradient raises the bet that it has placed.
    #[inline(always)]
    pub fn is_raised_by(&self, gradient: f64) -> bool {
        gradient * self.sum < 0.0
    }

    #[inline(always)]
    fn meets_wall(&self, gradient: f64, action: f64) -> bool {
        ((action <= self.lower) & (gradient > 0.0)) | ((action >= self.upper) & (gradient < 0.0))
    }

    /// A late gradient that agrees with those learnt while it waited is no new evidence. So V gains
    /// its product with their sum, which is read from how far the bet has moved since `at`.
    #[inline(never)]
    pub fn discount_late(&mut self, gradient: f64, action: f64, at: f64, stake: Stake) {
        if self.bound == 0.0 || self.meets_wall(gradient, action) {
            return;
        }
        let evidence = self.evidence();
        let Bet { z, stake, .. } = stake.bets(One, evidence);
        let larger = (action - self.start).abs().max((at - self.start).abs());
        // About the slope in z of the larger bet, so z has moved by at most 2.
        let slope = stake + larger * (2.0 * z.abs()).max(1.0);
        let agreement = between(gradient / self.bound, -1.0, 1.0) * ((at - action) / slope);
        if agreement > 0.0 {
            self.squares += agreement.min(2.0) * evidence[1].sqrt();
        }
    }

    /// Take in a nonzero gradient at `action`, and say if it counted. One into a wall does not.
    #[inline(always)]
    pub fn learn(&mut self, gradient: f64, action: f64) -> bool {
        self.gradient_sum += gradient;
        if self.meets_wall(gradient, action) {
            return false;
        }
        // Rare words often set records, so a branch for that would often be mispredicted.
        let (length, cut) = (gradient.abs(), between(gradient / self.bound, -1.0, 1.0));
        let raised = between(length, self.bound, self.longest);
        // The first two gradients each count as the shorter of them.
        let ratio = if self.bound > 0.0 { self.bound / raised } else { 1.0 };
        self.sum = (self.sum - cut) * ratio;
        self.squares = (self.squares + cut * cut) * (ratio * ratio);
        (self.bound, self.longest) = (raised, Vector::max(length, self.longest));
        true
    }

    /// Refuse what is not between its bounds, to float32's rounding.
    pub fn check_action(&self, name: &str, action: f64) -> Result<()> {
        let Self { lower, upper, .. } = *self;
        let nearest = action.clamp(lower, upper);
        if (action - nearest).abs() <= f64::from(f32::EPSILON) * nearest.abs() && action.is_finite()
        {
            return Ok(());
        }
        Err(Error::invalid(format!("{name} must be finite and lie in [{lower:?}, {upper:?}]"))
            .got(action))
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&[self.sum, self.squares, self.bound, self.longest, self.gradient_sum])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.sum = input.number(-1e20..=1e20)?;
        self.squares = input.number(0.0..=1e40)?;
        input.numbers([&mut self.bound, &mut self.longest], 0.0..=1e300)?;
        self.gradient_sum = input.number(-1e308..=1e308)?;
        let first_is_alone = self.bound > 0.0 || self.sum.abs() <= 1.0;
        ensure(self.bound <= self.longest && first_is_alone, "the gradient bound is inconsistent")
    }
}

/// `f64::clamp`, as two instructions.
#[inline(always)]
fn between(value: f64, least: f64, most: f64) -> f64 {
    Vector::min(Vector::max(value, least), most)
}
