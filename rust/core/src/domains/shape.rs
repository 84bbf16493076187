//! The three sets that the vector kernels project onto, a point in each lane.

use std::sync::Arc;

use super::euclidean::{between, lanes_onto_simplex, onto_ball, onto_simplex};
use crate::error::Result;
use crate::kernels::buffer::{copied, filled};
use crate::kernels::vector::{combine, norm};
use crate::kernels::{Lanes, Mask, Vector};

/// A ball or a box about the origin, of diameter 1, or a simplex. Clones share their numbers.
#[derive(Clone, Debug)]
pub struct Shape {
    dim: usize,
    diameter: f64,
    pub(super) form: Form,
}

#[derive(Clone, Debug)]
pub(super) enum Form {
    Ball,
    /// Half of each side.
    Box(Arc<Vec<f64>>),
    Simplex,
}

impl Shape {
    /// The radius of the ball.
    pub const RADIUS: f64 = 0.5;

    /// A ball in which steps are sized for a set of this diameter, which is at most its own.
    pub fn ball(dim: usize, diameter: f64) -> Self {
        Self { dim, diameter, form: Form::Ball }
    }

    pub fn cuboid(reach: Vec<f64>) -> Self {
        Self { dim: reach.len(), diameter: 1.0, form: Form::Box(Arc::new(reach)) }
    }

    /// Rules divide by the diameter. Any is true of one point, so that gets 1.
    pub fn simplex(dim: usize) -> Self {
        let diameter = if dim > 1 { std::f64::consts::SQRT_2 } else { 1.0 };
        Self { dim, diameter, form: Form::Simplex }
    }

    #[inline(always)]
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// D, which sizes the steps.
    #[inline(always)]
    pub fn diameter(&self) -> f64 {
        self.diameter
    }

    /// Each entry of the matrix that takes a step's part across the shape's plane, if it has one.
    pub fn across_plane(&self, variance: f64) -> f64 {
        match self.form {
            Form::Ball | Form::Box(_) => 0.0,
            Form::Simplex => variance / self.dim as f64,
        }
    }

    pub fn center(&self) -> Result<Vec<f64>> {
        match self.form {
            Form::Ball | Form::Box(_) => filled(self.dim, 0.0),
            Form::Simplex => filled(self.dim, 1.0 / self.dim as f64),
        }
    }

    /// The least value of `slope . u` over its points `u`.
    pub fn least(&self, slope: &[f64]) -> f64 {
        match &self.form {
            Form::Ball => -Self::RADIUS * norm(slope),
            Form::Box(reach) => {
                -slope.iter().zip(reach.iter()).map(|(s, reach)| s.abs() * reach).sum::<f64>()
            }
            Form::Simplex => slope.iter().copied().fold(f64::INFINITY, f64::min),
        }
    }

    /// [`least`](Self::least) for each lane's slope, given their lengths.
    #[inline(always)]
    pub fn least_lanes<L: Lanes>(&self, lanes: L, slopes: &[L::Cell], lengths: L::V) -> L::V {
        let mut least = lanes.zero();
        match &self.form {
            Form::Ball => least = lengths * -Self::RADIUS,
            Form::Box(reach) => {
                for (cell, &reach) in slopes.iter().zip(reach.iter()) {
                    least = lanes.load(cell).abs().fma(lanes.splat(-reach), least);
                }
            }
            Form::Simplex => {
                least = lengths;
                for cell in slopes {
                    least = least.min(lanes.load(cell));
                }
            }
        }
        least
    }

    /// Whether a finite point is inside, to the rounding of many rounds.
    pub fn holds(&self, point: &[f64]) -> Result<bool> {
        let mut nearest = copied(point)?;
        self.clamp(&mut nearest);
        Ok(point.iter().zip(nearest).all(|(a, b)| (a - b).abs() <= 1e-9))
    }

    /// The Euclidean projection of any finite point.
    #[inline(always)]
    pub fn clamp(&self, point: &mut [f64]) {
        match &self.form {
            Form::Ball => onto_ball(point, Self::RADIUS),
            Form::Box(reach) => combine(point, reach, |value, reach| between(value, -reach, reach)),
            Form::Simplex => onto_simplex(point),
        }
    }

    /// The factor that brings points of these finite squared lengths into the ball.
    #[inline(always)]
    pub fn shrinkage<L: Lanes>(lanes: L, squares: L::V) -> L::V {
        lanes.splat(Self::RADIUS) / squares.max(lanes.splat(Self::RADIUS * Self::RADIUS)).sqrt()
    }

    /// The Euclidean projection of each lane's point, given its squared length.
    #[inline(always)]
    pub fn clamp_lanes<L: Lanes>(&self, lanes: L, points: &mut [L::Cell], squares: L::V) {
        if L::WIDTH == 1 {
            return self.clamp(bytemuck::cast_slice_mut(points));
        }
        match &self.form {
            Form::Ball => {
                // Experts with long steps leave at random. A short pass is cheaper than a missed branch.
                if points.len() <= 8
                    || squares.above(lanes.splat(Self::RADIUS * Self::RADIUS)).any()
                {
                    lanes.scale(points, Self::shrinkage(lanes, squares));
                }
            }
            Form::Box(reach) => {
                for (cell, &reach) in points.iter_mut().zip(reach.iter()) {
                    lanes.store(
                        cell,
                        between(lanes.load(cell), lanes.splat(-reach), lanes.splat(reach)),
                    );
                }
            }
            Form::Simplex => lanes.outline(
                #[inline(always)]
                |lanes| lanes_onto_simplex(lanes, points),
            ),
        }
    }
}
