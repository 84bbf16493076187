//! Experts for strongly convex losses: gradient steps over the surrogates' summed curvature.

use super::{Round, inherit_points, restore_points, starting_points};
use crate::domains::Frame;
use crate::error::Result;
use crate::experts::weights::{Surrogate, Weights};
use crate::kernels::{Lanes, PerLane, Table, Vector};
use crate::state::{Reader, Writer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// `q = |g|^2 |y - x|^2`
    S3ogd,
    /// `q = G^2 |y - x|^2`
    Maler,
    /// It moves as S3OGD does, but its weight pays only `q = (g.(y - x))^2`.
    Auto,
}

#[derive(Debug)]
pub struct Strong {
    kind: Kind,
    pub weights: Weights,
    pub points: Table,
    curvatures: PerLane,
}

impl Strong {
    pub fn new(kind: Kind, weights: Weights, frame: &Frame, start: &[f64]) -> Result<Self> {
        let mut curvatures = PerLane::filled(1.0);
        for lane in 0..weights.count() {
            curvatures[lane] = match kind {
                Kind::S3ogd => 2.0 * weights.rates[lane].powi(2),
                Kind::Maler => 0.0,
                Kind::Auto => (4.0 / frame.diameter()).powi(2),
            };
        }
        let points = starting_points(frame, start, weights.count())?;
        Ok(Self { kind, weights, points, curvatures })
    }

    /// Charge and move a group of experts. [`clamp`](Self::clamp) must follow, with the result.
    #[inline(always)]
    pub fn step<L: Lanes>(&mut self, lanes: L, round: &Round) -> L::V {
        let rate = lanes.read(&self.weights.rates);
        let squared = if self.kind == Kind::Maler { 1.0 } else { round.squared };
        let added = rate * rate * (2.0 * squared);
        let curvature = lanes.read(&self.curvatures) + added;
        lanes.write(&mut self.curvatures, curvature);
        let step = lanes.splat(-1.0) / curvature;
        let (along_gradient, along_gap) = (step * rate, step * added);

        let points = lanes.rows_mut(&mut self.points, round.point.len());
        let [mut linear, mut spread, mut squares] = [lanes.zero(); 3];
        for ((cell, &x), &g) in points.iter_mut().zip(round.point).zip(round.gradient) {
            let (y, g) = (lanes.load(cell), lanes.splat(g));
            let gap = y - x;
            linear = gap.fma(g, linear);
            spread = gap.fma(gap, spread);
            let moved = along_gap.fma(gap, along_gradient.fma(g, y));
            squares = moved.fma(moved, squares);
            lanes.store(cell, moved);
        }

        let penalty = if self.kind == Kind::Auto { linear * linear } else { spread * squared };
        self.weights.charge(lanes, Surrogate { linear, penalty });
        Frame::shrinkage(lanes, squares)
    }

    /// Bring a group's points back into the frame.
    #[inline(always)]
    pub fn clamp<L: Lanes>(&mut self, lanes: L, frame: &Frame, dim: usize, shrinkage: L::V) {
        frame.clamp_lanes(lanes, lanes.rows_mut(&mut self.points, dim), shrinkage);
    }

    pub fn inherit(&mut self, old: &Self, retired: usize) {
        self.weights.inherit(&old.weights, retired);
        inherit_points(&mut self.points, &old.points, retired);
        let kept = &old.curvatures[retired..old.weights.count()];
        self.curvatures[..kept.len()].copy_from_slice(kept);
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        self.weights.save(out)?;
        out.table(&self.points)?;
        out.numbers(&self.curvatures[..self.weights.count()])
    }

    pub fn restore(&mut self, input: &mut Reader, frame: &Frame) -> Result<()> {
        self.weights.restore(input)?;
        restore_points(input, frame, &mut self.points)?;
        for curvature in &mut self.curvatures[..self.weights.count()] {
            // It only grows. The half allows for another build's rounding of the first value.
            *curvature = input.number(*curvature / 2.0..=1e30)?;
        }
        Ok(())
    }
}
