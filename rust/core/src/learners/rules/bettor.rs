//! One coordinate of AutoErfi. `docs/auto-erfi.md` has the rule and its proof.

use super::potentials::scaled_erfi;
use crate::error::{Error, Result};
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

    #[inline(always)]
    pub fn action(&self, stake: Stake) -> f64 {
        let bound = if self.bound > 0.0 { self.bound } else { self.longest };
        let z = self.sum / (3.0 * (self.squares + 2.0 + self.sum.abs())).sqrt();
        let bet = scaled_erfi(stake.in_action.min(stake.in_loss / bound), z);
        (self.start + bet).max(self.lower).min(self.upper)
    }

    /// Whether this gradient raises the bet that it has placed.
    #[inline(always)]
    pub fn is_raised_by(&self, gradient: f64) -> bool {
        gradient * self.sum < 0.0
    }

    /// Take in a nonzero gradient at `action`, and say if it counted. One into a wall does not.
    #[inline(always)]
    pub fn learn(&mut self, gradient: f64, action: f64) -> bool {
        self.gradient_sum += gradient;
        let into_wall =
            (action <= self.lower && gradient > 0.0) || (action >= self.upper && gradient < 0.0);
        if into_wall {
            return false;
        }
        let length = gradient.abs();
        let cut = if length < self.bound { gradient / self.bound } else { gradient.signum() };
        self.sum -= cut;
        self.squares += cut * cut;
        if length > self.bound {
            self.raise_bound(length);
        }
        true
    }

    /// The first two gradients each count as the shorter of them.
    fn raise_bound(&mut self, length: f64) {
        let raised = length.min(self.longest);
        if self.bound > 0.0 {
            let ratio = self.bound / raised;
            self.sum *= ratio;
            self.squares *= ratio * ratio;
        }
        (self.bound, self.longest) = (raised, length.max(self.longest));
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
        self.squares = input.number(0.0..=1e20)?;
        input.numbers([&mut self.bound, &mut self.longest], 0.0..=1e300)?;
        self.gradient_sum = input.number(-1e308..=1e308)?;
        ensure(self.bound <= self.longest, "the gradient bound is inconsistent")
    }
}
