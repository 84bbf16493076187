//! The ball of the L1 norm.

use std::iter::repeat_n;

use super::ball::Ball;
use super::convex_set::ConvexSet;
use super::workspace::{Workspace, with_workspace};
use crate::error::Result;
use crate::kernels::buffer::copied;
use crate::kernels::vector::{assign, dot};
use crate::kinds::{Arguments, Kind, Named};

/// The points whose coordinates' distances from a centre sum to at most a radius.
#[derive(Clone, Debug)]
pub struct L1Ball {
    /// The Euclidean ball through its vertices.
    around: Ball,
    center: Vec<f64>,
}

impl L1Ball {
    /// The ball of this radius about `center`, or about the origin.
    pub fn new(dim: usize, radius: f64, center: Option<Vec<f64>>) -> Result<Self> {
        Self::inside(Ball::new(dim, radius, center)?)
    }

    fn inside(around: Ball) -> Result<Self> {
        Ok(Self { center: around.center()?, around })
    }
}

impl Kind for L1Ball {
    const NAME: &str = "L1Ball";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Self::inside(Ball::from_arguments(given)?)
    }

    fn arguments(&self) -> Named<'_> {
        self.around.arguments()
    }
}

impl ConvexSet for L1Ball {
    fn dim(&self) -> usize {
        self.center.len()
    }

    fn center(&self) -> Result<Vec<f64>> {
        copied(&self.center)
    }

    fn radius(&self) -> f64 {
        self.around.radius()
    }

    /// From outside, the coordinates' sizes are projected onto a simplex, and keep their signs.
    fn project(&self, x: &mut [f64]) -> Result<()> {
        let (dim, radius) = (x.len(), self.radius());
        with_workspace([dim, dim, 0], |Workspace { ramps, numbers, .. }| {
            let sizes = &mut numbers[..dim];
            assign(sizes, x, &self.center, |x, center| (x - center).abs());
            if sizes.iter().sum::<f64>() > radius {
                ramps.onto_sum(sizes, repeat_n((0.0, radius), dim), radius);
                for ((x, center), size) in x.iter_mut().zip(&self.center).zip(sizes) {
                    *x = center + size.copysign(*x - center);
                }
            }
            Ok(())
        })
    }

    fn footprint(&self) -> f64 {
        self.around.footprint() + self.dim() as f64
    }

    fn least(&self, slope: &[f64]) -> Result<f64> {
        let steepest = slope.iter().fold(0.0, |steepest, s| s.abs().max(steepest));
        Ok(dot(slope, &self.center) - self.radius() * steepest)
    }

    fn may_fail(&self) -> bool {
        false
    }
}
