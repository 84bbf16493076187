//! The Euclidean ball.

use std::sync::Arc;

use super::convex_set::{ConvexSet, slack};
use super::euclidean::onto_ball;
use super::metric::Metric;
use crate::check;
use crate::error::Result;
use crate::kernels::buffer::{copied, zeros};
use crate::kernels::vector::{assign, combine, distance, dot, norm};
use crate::kinds::{Arguments, Kind, Named};

/// The points within a radius of a centre.
#[derive(Clone, Debug)]
pub struct Ball {
    dim: usize,
    radius: f64,
    pub(super) center: Option<Arc<Vec<f64>>>,
}

impl Ball {
    /// The ball of this radius about `center`, or about the origin.
    pub fn new(dim: usize, radius: f64, center: Option<Vec<f64>>) -> Result<Self> {
        check::dimension(dim)?;
        check::positive("radius", radius)?;
        check::in_range("radius", radius)?;
        center.iter().try_for_each(|center| check::point("center", center, dim))?;
        let center = center.filter(|center| center.iter().any(|&value| value != 0.0));
        Ok(Self { dim, radius, center: center.map(Arc::new) })
    }

    /// The centre, unless it is the origin.
    fn offset(&self) -> Option<&[f64]> {
        self.center.as_ref().map(|center| &center[..])
    }

    fn distance_from_center(&self, x: &[f64]) -> f64 {
        self.offset().map_or_else(|| norm(x), |center| distance(x, center))
    }
}

impl Kind for Ball {
    const NAME: &str = "Ball";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        let dim = given.required("dim", Arguments::size)?;
        Self::new(dim, given.number("radius")?.unwrap_or(1.0), given.vector("center", dim)?)
    }

    fn arguments(&self) -> Named<'_> {
        let center = self.offset();
        vec![("dim", self.dim.into()), ("radius", self.radius.into()), ("center", center.into())]
    }
}

impl ConvexSet for Ball {
    fn dim(&self) -> usize {
        self.dim
    }

    fn center(&self) -> Result<Vec<f64>> {
        self.offset().map_or_else(|| zeros(self.dim), copied)
    }

    fn radius(&self) -> f64 {
        self.radius
    }

    fn project(&self, x: &mut [f64]) -> Result<()> {
        match &self.center {
            None => onto_ball(x, self.radius),
            Some(center) if distance(x, center) > self.radius => {
                combine(x, center, |x, center| x - center);
                onto_ball(x, self.radius);
                combine(x, center, |offset, center| center + offset);
            }
            Some(_) => {}
        }
        Ok(())
    }

    fn footprint(&self) -> f64 {
        self.offset().map_or(0, <[f64]>::len) as f64
    }

    fn contains(&self, x: &[f64]) -> Result<bool> {
        let offset = self.offset().map_or(0.0, norm);
        Ok(self.distance_from_center(x) <= self.radius + slack(self.radius, offset))
    }

    fn least(&self, slope: &[f64]) -> Result<f64> {
        let middle = self.offset().map_or(0.0, |center| dot(slope, center));
        Ok(middle - self.radius * norm(slope))
    }

    fn farthest(&self, x: &[f64]) -> Result<f64> {
        Ok(self.radius + self.distance_from_center(x))
    }

    fn project_in(&self, metric: &Metric, x: &[f64], nearest: &mut [f64]) -> Result<()> {
        let center = self.center()?;
        assign(nearest, x, &center, |x, center| x - center);
        let length = norm(nearest);
        nearest.iter_mut().for_each(|offset| *offset /= length);
        let direction = metric.onto_sphere(nearest, self.radius / length)?;
        assign(nearest, &direction, &center, |direction, center| center + self.radius * direction);
        Ok(())
    }

    fn may_fail(&self) -> bool {
        false
    }
}
