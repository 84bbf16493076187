//! Projected gradient descent, and the experts for convex losses, which share one such iterate.

use super::{Round, restore_point};
use crate::domains::Frame;
use crate::error::Result;
use crate::experts::weights::{Surrogate, Weights};
use crate::kernels::Lanes;
use crate::kernels::buffer::{copied, zeros};
use crate::kernels::vector::{assign, dot, root_of};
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

/// The step `P[y - size g / schedule]`.
#[derive(Clone, Copy, Debug)]
pub struct Descent {
    pub size: f64,
    pub schedule: Schedule,
}

impl Descent {
    #[inline(always)]
    pub fn descend(&mut self, frame: &Frame, round: &Round, from: &[f64], to: &mut [f64]) {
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
            assign(to, from, round.gradient, |y, g| y - step * g);
        } else {
            assign(to, from, round.gradient, |y, g| y - size * (g / divisor));
        }
        frame.clamp(to);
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// `q = |g|^2 D^2`. UFO's delta is 1 in the user's units, so it needs G.
    Sogd { lipschitz: f64 },
    /// `q = G^2 D^2`, with OGD's step.
    Maler,
    /// `q = (g.(y - x))^2 + |g|^2 D^2 / 32`, with SOGD's step at delta = 0.
    Auto,
}

/// The rate cancels out of a convex expert's step, so only the weights differ between them.
#[derive(Debug)]
pub struct Convex {
    kind: Kind,
    pub weights: Weights,
    pub point: Vec<f64>,
    pub descent: Descent,
    scratch: Vec<f64>,
    loss: (f64, f64),
}

impl Convex {
    pub fn new(kind: Kind, weights: Weights, frame: &Frame, start: &[f64]) -> Result<Self> {
        let (share, schedule) = match kind {
            Kind::Sogd { lipschitz } => (0.5, Schedule::RootOfSquares(1.0 / lipschitz)),
            Kind::Maler => (1.0, Schedule::RootOfRounds),
            Kind::Auto => (0.5, Schedule::RootOfSquares(0.0)),
        };
        let descent = Descent { size: share * frame.diameter(), schedule };
        let (point, scratch) = (copied(start)?, zeros(start.len())?);
        Ok(Self { kind, weights, point, descent, scratch, loss: (0.0, 0.0) })
    }

    /// Note the shared iterate's loss, for [`charge`](Self::charge), and move it.
    #[inline(always)]
    pub fn advance(&mut self, frame: &Frame, round: &Round) {
        let scratch = &mut self.scratch[..round.point.len()];
        assign(scratch, &self.point, round.point, |y, x| y - x);
        let linear = dot(scratch, round.gradient);
        let worst = round.squared * frame.diameter().powi(2);
        let penalty = match self.kind {
            Kind::Sogd { .. } => worst,
            Kind::Maler => frame.diameter().powi(2),
            Kind::Auto => linear * linear + worst / 32.0,
        };
        self.loss = (linear, penalty);
        self.descent.descend(frame, round, &self.point, scratch);
        std::mem::swap(&mut self.point, &mut self.scratch);
    }

    /// Charge a group of experts.
    #[inline(always)]
    pub fn charge<L: Lanes>(&mut self, lanes: L) {
        let (linear, penalty) = (lanes.splat(self.loss.0), lanes.splat(self.loss.1));
        self.weights.charge(lanes, Surrogate { linear, penalty });
    }

    pub fn inherit(&mut self, old: &Self, retired: usize) {
        self.weights.inherit(&old.weights, retired);
        self.point.copy_from_slice(&old.point);
        self.descent = old.descent;
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        self.weights.save(out)?;
        out.numbers(&self.point)?;
        self.descent.save_schedule(out)
    }

    pub fn restore(&mut self, input: &mut Reader, frame: &Frame) -> Result<()> {
        self.weights.restore(input)?;
        restore_point(input, frame, &mut self.point)?;
        self.descent.restore_schedule(input)
    }
}
