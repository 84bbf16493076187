//! What a learner needs to know of its domain.

use std::any::Any;

use super::metric::Metric;
use crate::error::{Error, Result};
use crate::kernels::buffer::copied;
use crate::kernels::vector::{distance, dot, norm};
use crate::kinds::AnyKind;

/// A point may be outside by this fraction of the domain's size, which is put down to rounding.
const SLACK: f64 = 1e-10;

/// How far outside a point may be, in a set of this size that lies this far from the origin.
pub fn slack(size: f64, offset: f64) -> f64 {
    SLACK * size + 2.0 * f64::EPSILON * offset.abs()
}

/// A closed, convex and bounded set. Its constructor refuses one that is empty.
///
/// It needs only a Euclidean projection and a ball around it. Each provided method is true of any
/// set, and a set overrides it to be sharper or faster. Vectors are finite and of length `dim`.
pub trait ConvexSet: AnyKind + Any {
    /// The number of coordinates.
    fn dim(&self) -> usize;

    /// A point of the set, where learners start.
    fn center(&self) -> Result<Vec<f64>>;

    /// No point of the set is farther than this from its centre.
    fn radius(&self) -> f64;

    /// Replace `x` with the nearest point of the set. The same `x` must give the same bits.
    fn project(&self, x: &mut [f64]) -> Result<()>;

    /// As [`project`](Self::project), where `unit * near` is a point of the set that is likely to be
    /// on the same face as the answer. It may change the rounding, so it must come from saved state.
    fn project_near(&self, x: &mut [f64], _near: &[f64], _unit: f64) -> Result<()> {
        self.project(x)
    }

    /// The numbers that it holds.
    fn footprint(&self) -> f64;

    /// The greatest distance between two points, or a bound on it.
    fn diameter(&self) -> f64 {
        2.0 * self.radius()
    }

    /// Whether `x` is a point of the set, to rounding.
    fn contains(&self, x: &[f64]) -> Result<bool> {
        let mut nearest = copied(x)?;
        self.project(&mut nearest)?;
        Ok(distance(x, &nearest) <= slack(self.diameter(), norm(x)))
    }

    /// At most the least `slope . u` over the points `u`. The certificate is exact if this is.
    fn least(&self, slope: &[f64]) -> Result<f64> {
        Ok(dot(slope, &self.center()?) - self.radius() * norm(slope))
    }

    /// At least the greatest distance from `x` to a point of the set.
    fn farthest(&self, x: &[f64]) -> Result<f64> {
        Ok(distance(x, &self.center()?) + self.radius())
    }

    /// Take from a gradient the part that every point pays alike, if the set is flat.
    fn make_tangent(&self, _gradient: &mut [f64]) {}

    /// Turn `nearest` from the Euclidean projection of `x` into its projection in this norm.
    fn project_in(&self, _metric: &Metric, _x: &[f64], _nearest: &mut [f64]) -> Result<()> {
        Err(Error::invalid(format!(
            "metric must be None: {} has only a Euclidean projection",
            self.name()
        )))
    }

    /// If a projection moves a point by less than this, its own error may decide the direction.
    fn resolution(&self) -> f64 {
        0.0
    }

    /// Whether [`project`](Self::project) can fail. An ensemble then steps a copy of its experts.
    fn may_fail(&self) -> bool {
        true
    }
}
