//! Gradient steps, under the schedules that the single learners and the convex experts use.

use super::round::Round;
use crate::error::Result;
use crate::kernels::vector::{assign, root_of};
use crate::state::{Reader, Writer};

/// What a step is divided by in round t, where Q sums the gradients' squared lengths.
#[derive(Clone, Copy, Debug)]
pub enum Schedule {
    /// `sqrt(t)`
    RootOfRounds,
    /// `t`
    Rounds,
    /// `sqrt(delta + Q)`, which it holds.
    RootOfSquares(f64),
    /// `1 + Q`, which it holds.
    Squares(f64),
}

/// The step `y - size g / schedule`, before its projection.
#[derive(Clone, Copy, Debug)]
pub struct Descent {
    pub size: f64,
    pub schedule: Schedule,
}

impl Descent {
    #[inline(always)]
    pub fn descend(&mut self, round: &Round, from: &[f64], to: &mut [f64]) {
        let divisor = match &mut self.schedule {
            Schedule::RootOfRounds => (round.number as f64).sqrt(),
            Schedule::Rounds => round.number as f64,
            Schedule::RootOfSquares(root) => {
                *root = root_of(*root * *root + round.squared, || root.hypot(round.length));
                // A root of 0 has seen only zero gradients, which any divisor leaves at zero.
                if *root > 0.0 { *root } else { 1.0 }
            }
            Schedule::Squares(sum) => {
                *sum += round.squared;
                *sum
            }
        };
        let (size, step) = (self.size, self.size / divisor);
        // The quotient may overflow, or lose digits, where `g / divisor` does not.
        if step.is_normal() {
            assign(to, from, round.gradient, move |y, g| y - step * g);
        } else {
            descend_carefully(size, divisor, round.gradient, from, to);
        }
    }

    pub fn save_schedule(&self, out: &mut Writer) -> Result<()> {
        match self.schedule {
            Schedule::RootOfSquares(kept) | Schedule::Squares(kept) => out.put(&kept),
            Schedule::RootOfRounds | Schedule::Rounds => Ok(()),
        }
    }

    pub fn restore_schedule(&mut self, input: &mut Reader) -> Result<()> {
        match &mut self.schedule {
            Schedule::RootOfSquares(root) => *root = input.number(0.0..=1e308)?,
            Schedule::Squares(sum) => *sum = input.number(1.0..=1e30)?,
            Schedule::RootOfRounds | Schedule::Rounds => {}
        }
        Ok(())
    }
}

#[cold]
#[inline(never)]
fn descend_carefully(size: f64, divisor: f64, gradient: &[f64], from: &[f64], to: &mut [f64]) {
    assign(to, from, gradient, |y, g| y - size * (g / divisor));
}
