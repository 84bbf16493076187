//! Experts for convex losses, which share one iterate of projected gradient descent.

use super::descent::{Descent, Schedule};
use super::points::restore_point;
use super::round::Round;
use super::weights::{Surrogate, Weights};
use crate::domains::Shape;
use crate::error::Result;
use crate::kernels::Lanes;
use crate::kernels::buffer::{copied, zeros};
use crate::kernels::vector::{assign, dot};
use crate::state::{Reader, Writer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    /// `q = |g|^2 D^2`. UFO's delta is 1 in the user's units, so it needs G.
    Sogd { lipschitz: f64 },
    /// `q = G^2 D^2`, with OGD's step.
    Maler,
    /// `q = (g.(y - x))^2 + |g|^2 D^2 / 32`, with SOGD's step at delta = 0.
    Auto,
}

/// The rate cancels out of a convex expert's step, so only the weights differ between them.
#[derive(Clone, Debug)]
pub struct Convex {
    variant: Variant,
    pub weights: Weights,
    pub point: Vec<f64>,
    pub descent: Descent,
    scratch: Vec<f64>,
    loss: (f64, f64),
}

impl Convex {
    pub fn new(variant: Variant, weights: Weights, shape: &Shape, start: &[f64]) -> Result<Self> {
        let (share, schedule) = match variant {
            Variant::Sogd { lipschitz } => (0.5, Schedule::RootOfSquares(1.0 / lipschitz)),
            Variant::Maler => (1.0, Schedule::RootOfRounds),
            Variant::Auto => (0.5, Schedule::RootOfSquares(0.0)),
        };
        let descent = Descent { size: share * shape.diameter(), schedule };
        let (point, scratch) = (copied(start)?, zeros(start.len())?);
        Ok(Self { variant, weights, point, descent, scratch, loss: (0.0, 0.0) })
    }

    /// Note the shared iterate's loss, for [`charge`](Self::charge), and move it.
    #[inline(always)]
    pub fn advance(&mut self, shape: &Shape, round: &Round) {
        let scratch = &mut self.scratch[..round.point.len()];
        assign(scratch, &self.point, round.point, |y, x| y - x);
        let linear = dot(scratch, round.gradient);
        let worst = round.squared * shape.diameter().powi(2);
        let penalty = match self.variant {
            Variant::Sogd { .. } => worst,
            Variant::Maler => shape.diameter().powi(2),
            Variant::Auto => linear * linear + worst / 32.0,
        };
        self.loss = (linear, penalty);
        self.descent.descend(round, &self.point, scratch);
        shape.clamp(scratch);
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

    pub fn restore(&mut self, input: &mut Reader, shape: &Shape) -> Result<()> {
        self.weights.restore(input)?;
        restore_point(input, shape, &mut self.point)?;
        self.descent.restore_schedule(input)
    }
}
