//! Experts for strongly convex losses: gradient steps over the surrogates' summed curvature.

use super::points::{inherit_points, restore_points, starting_points};
use super::round::Round;
use super::weights::{Surrogate, Weights};
use crate::domains::Shape;
use crate::error::Result;
use crate::kernels::{LaneTable, Lanes, PerLane, Vector};
use crate::state::{Reader, Writer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    /// `q = |g|^2 |y - x|^2`
    S3ogd,
    /// `q = G^2 |y - x|^2`
    Maler,
    /// It moves as S3OGD does, but its weight pays only `q = (g.(y - x))^2`.
    Auto,
}

#[derive(Clone, Debug)]
pub struct Strong {
    variant: Variant,
    pub weights: Weights,
    pub points: LaneTable,
    curvatures: PerLane,
}

impl Strong {
    pub fn new(variant: Variant, weights: Weights, shape: &Shape, start: &[f64]) -> Result<Self> {
        let mut curvatures = PerLane::filled(1.0);
        for lane in 0..weights.count() {
            curvatures[lane] = match variant {
                Variant::S3ogd => 2.0 * weights.rates[lane].powi(2),
                Variant::Maler => 0.0,
                Variant::Auto => (4.0 / shape.diameter()).powi(2),
            };
        }
        let points = starting_points(shape, start, weights.count())?;
        Ok(Self { variant, weights, points, curvatures })
    }

    /// Charge and move a group of experts.
    #[inline(always)]
    pub fn step<L: Lanes>(&mut self, lanes: L, shape: &Shape, round: &Round) {
        let rate = lanes.read(&self.weights.rates);
        let squared = if self.variant == Variant::Maler { 1.0 } else { round.squared };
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

        let penalty =
            if self.variant == Variant::Auto { linear * linear } else { spread * squared };
        self.weights.charge(lanes, Surrogate { linear, penalty });
        shape.clamp_lanes(lanes, points, squares);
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

    pub fn restore(&mut self, input: &mut Reader, shape: &Shape) -> Result<()> {
        self.weights.restore(input)?;
        restore_points(input, shape, &mut self.points)?;
        for curvature in &mut self.curvatures[..self.weights.count()] {
            // It only grows. The half allows for another build's rounding of the first value.
            *curvature = input.number(*curvature / 2.0..=1e30)?;
        }
        Ok(())
    }
}
