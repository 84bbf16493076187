//! The sets that actions stay in, and projections onto them.

mod active_set;
mod descent;
mod euclidean;
mod frame;
mod lanczos;
mod metric;
mod projector;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use frame::Frame;
pub(crate) use projector::Projector;

use crate::check;
use crate::error::{Result, require};
use crate::kernels::buffer::{copied, filled, zeros};
use crate::kernels::vector::{combine, dot, norm, scaled_norm};

/// A point may be outside by this fraction of the domain's size, which is put down to rounding.
const SLACK: f64 = 1e-10;

/// A ball, a box or a simplex. Clones share their numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Domain(Shape);

/// What a [`Domain`] is made of. The order of variants and fields is part of the saved format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// The points within `radius` of `center`.
    Ball {
        /// The number of coordinates.
        dim: usize,
        /// A positive distance.
        radius: f64,
        /// `None` is the origin.
        center: Option<Arc<Vec<f64>>>,
    },
    /// The points between two corners.
    Box {
        /// Each coordinate's least value.
        lower: Arc<Vec<f64>>,
        /// Each coordinate's greatest value.
        upper: Arc<Vec<f64>>,
    },
    /// The points whose coordinates are at least 0 and sum to 1.
    Simplex {
        /// The number of coordinates.
        dim: usize,
    },
}

impl Domain {
    /// The ball of this radius about `center`, or about the origin.
    pub fn ball(dim: usize, radius: f64, center: Option<Vec<f64>>) -> Result<Self> {
        Self(Shape::Ball { dim, radius, center: center.map(Arc::new) }).validated()
    }

    /// The box between two corners, which may be equal in any coordinate.
    pub fn cuboid(lower: Vec<f64>, upper: Vec<f64>) -> Result<Self> {
        Self(Shape::Box { lower: Arc::new(lower), upper: Arc::new(upper) }).validated()
    }

    /// The probability simplex.
    pub fn simplex(dim: usize) -> Result<Self> {
        Self(Shape::Simplex { dim }).validated()
    }

    fn validated(self) -> Result<Self> {
        self.validate().map(|()| self)
    }

    /// Deserialising does not check, so a learner does.
    pub(crate) fn validate(&self) -> Result<()> {
        check::dimension(self.dim())?;
        let corner = |name: &str, point: &[f64]| {
            check::vector(name, point, self.dim())?;
            check::in_range(&format!("the length of {name}"), norm(point))
        };
        match &self.0 {
            Shape::Ball { radius, center, .. } => {
                check::positive("radius", *radius)?;
                check::in_range("radius", *radius)?;
                center.as_ref().map_or(Ok(()), |center| corner("center", center))
            }
            Shape::Box { lower, upper } => {
                corner("lower", lower)?;
                corner("upper", upper)?;
                for (i, (low, high)) in lower.iter().zip(upper.iter()).enumerate() {
                    require!(
                        low <= high,
                        "lower must be at most upper, got {low:?} > {high:?} at index {i}"
                    );
                }
                let diameter = self.diameter();
                require!(
                    !diameter.is_subnormal(),
                    "the diameter must not be subnormal, got {diameter:?}"
                );
                Ok(())
            }
            Shape::Simplex { .. } => Ok(()),
        }
    }

    /// The description that this domain was built from.
    pub fn shape(&self) -> &Shape {
        &self.0
    }

    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        match &self.0 {
            Shape::Ball { dim, .. } | Shape::Simplex { dim } => *dim,
            Shape::Box { lower, .. } => lower.len(),
        }
    }

    /// The greatest Euclidean distance between two points.
    pub fn diameter(&self) -> f64 {
        match &self.0 {
            Shape::Ball { radius, .. } => 2.0 * radius,
            Shape::Box { lower, upper } => distance(upper, lower),
            Shape::Simplex { dim: 1 } => 0.0,
            Shape::Simplex { .. } => std::f64::consts::SQRT_2,
        }
    }

    /// The diameter for rules that divide by it. Any bound is true of one point, so that gets 1.
    pub(crate) fn positive_diameter(&self) -> f64 {
        Some(self.diameter()).filter(|&diameter| diameter > 0.0).unwrap_or(1.0)
    }

    /// Where learners start, unless told otherwise.
    pub fn center(&self) -> Result<Vec<f64>> {
        match &self.0 {
            Shape::Ball { dim, center, .. } => {
                center.as_ref().map_or_else(|| zeros(*dim), |c| copied(c))
            }
            Shape::Box { lower, upper } => {
                let mut middle = copied(lower)?;
                combine(&mut middle, upper, f64::midpoint);
                Ok(middle)
            }
            Shape::Simplex { dim } => filled(*dim, 1.0 / *dim as f64),
        }
    }

    /// A point with one value throughout, such as a cube's corner.
    pub fn constant_point(dim: usize, value: f64) -> Result<Vec<f64>> {
        check::dimension(dim)?;
        filled(dim, value)
    }

    /// Refuse an `x` that is not finite or has the wrong length.
    pub fn check_point(&self, x: &[f64]) -> Result<()> {
        check::vector("x", x, self.dim())
    }

    /// Whether `x` is a point of the domain, to rounding.
    pub fn contains(&self, x: &[f64]) -> bool {
        let slack = |size: f64, offset: f64| SLACK * size + 2.0 * f64::EPSILON * offset.abs();
        x.len() == self.dim()
            && match &self.0 {
                Shape::Ball { radius, center: None, .. } => norm(x) <= radius + slack(*radius, 0.0),
                Shape::Ball { radius, center: Some(center), .. } => {
                    distance(x, center) <= radius + slack(*radius, norm(center))
                }
                Shape::Box { lower, upper } => {
                    x.iter().zip(lower.iter().zip(upper.iter())).all(|(x, (low, high))| {
                        (low - slack(high - low, *low)..=high + slack(high - low, *high))
                            .contains(x)
                    })
                }
                Shape::Simplex { .. } => {
                    x.iter().all(|&share| share >= -SLACK)
                        && (x.iter().sum::<f64>() - 1.0).abs() <= SLACK
                }
            }
    }

    /// The nearest point to `x`: in the Euclidean norm, or in that of `metric`, a symmetric positive
    /// definite matrix in row-major order.
    pub fn project(&self, x: &[f64], metric: Option<&[f64]>) -> Result<Vec<f64>> {
        self.check_point(x)?;
        check::representable("the length of x", 2.0 * norm(x))?;
        let mut nearest = copied(x)?;
        self.clamp(&mut nearest);
        if let Some(metric) = metric {
            metric::Metric::new(metric, self.dim())?.project(self, x, &mut nearest)?;
        }
        Ok(nearest)
    }

    /// The least and the greatest value of `slope . u` over the points `u`.
    pub fn extremes(&self, slope: &[f64]) -> (f64, f64) {
        match &self.0 {
            Shape::Ball { radius, center, .. } => {
                let middle = center.as_ref().map_or(0.0, |center| dot(slope, center));
                let reach = radius * norm(slope);
                (middle - reach, middle + reach)
            }
            Shape::Box { lower, upper } => {
                let ends = slope
                    .iter()
                    .zip(lower.iter().zip(upper.iter()))
                    .map(|(s, (low, high))| (s * low, s * high));
                ends.fold((0.0, 0.0), |(least, most), (a, b)| (least + a.min(b), most + a.max(b)))
            }
            Shape::Simplex { .. } => slope
                .iter()
                .fold((f64::MAX, f64::MIN), |(least, most), &s| (least.min(s), most.max(s))),
        }
    }

    /// The greatest distance from `x` to a point of the domain.
    pub fn farthest(&self, x: &[f64]) -> f64 {
        match &self.0 {
            Shape::Ball { radius, center, .. } => {
                radius + center.as_ref().map_or_else(|| norm(x), |center| distance(x, center))
            }
            Shape::Box { lower, upper } => {
                let corners = lower.iter().zip(upper.iter());
                scaled_norm(x.iter().zip(corners).map(|(x, (low, high))| (x - low).max(high - x)))
            }
            Shape::Simplex { .. } => {
                let vertex = (0..x.len()).min_by(|&i, &j| x[i].total_cmp(&x[j]));
                scaled_norm(x.iter().enumerate().map(|(i, x)| x - f64::from(Some(i) == vertex)))
            }
        }
    }

    /// The numbers that this domain and its frame hold.
    pub(crate) fn footprint(&self) -> f64 {
        let vectors = match &self.0 {
            Shape::Ball { center: Some(_), .. } => 1,
            Shape::Box { .. } => 4,
            _ => 0,
        };
        (vectors * self.dim()) as f64
    }
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    scaled_norm(a.iter().zip(b).map(|(a, b)| a - b))
}
