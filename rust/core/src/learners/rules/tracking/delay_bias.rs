//! What late gradients say of the steps that were taken while they waited.
//!
//! An expert's gain must be that of its point when the gradient was taken. Since then it has followed
//! gradients that were much the same, so its present point flatters it, in proportion to its speed.
//! The action's own lateness over its own speed gives that proportion, with no record of the past.

use super::{TINY, WINDOW};
use crate::error::Result;
use crate::state::{Reader, Writer};

#[derive(Clone, Copy, Debug, Default)]
pub struct DelayBias {
    /// What the last gradient cost at its own action, less at the one that it found.
    pub lateness: f64,
    /// Fading sums of that, and of what one step of the action gains along its gradient.
    latenesses: f64,
    speeds: f64,
}

impl DelayBias {
    /// Take in the last lateness. Returns it, and how many steps' gain it has lately been worth.
    pub fn admit(&mut self, speed: f64) -> (f64, f64) {
        let (lateness, kept) = (std::mem::take(&mut self.lateness), 1.0 - 1.0 / WINDOW);
        self.latenesses = kept * self.latenesses + lateness + TINY - TINY;
        self.speeds = kept * self.speeds + speed + TINY;
        (lateness, self.latenesses.max(0.0) / self.speeds)
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&[self.lateness, self.latenesses, self.speeds])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers([&mut self.lateness, &mut self.latenesses], -1e12..=1e12)?;
        input.numbers([&mut self.speeds], 0.0..=1e12)
    }
}
