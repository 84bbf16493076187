//! A domain in the units that rules work in.

use std::sync::Arc;

use super::ball::Ball;
use super::cuboid::Cuboid;
use super::domain::Domain;
use super::euclidean::onto_box;
use super::metric::binary_unit;
use super::shape::Shape;
use super::simplex::Simplex;
use crate::check;
use crate::error::Result;
use crate::kernels::Vector;
use crate::kernels::buffer::{copied, zeros};
use crate::kernels::vector::{assign, combine, distance, dot, norm};

/// A domain, moved and scaled so that its diameter is between 1 and 2. Clones share their numbers.
///
/// A ball or a box is centred on the origin, and a simplex stays as it is. Any other set is only
/// scaled, by a power of two, so that an action is exactly what its projection gave.
#[derive(Clone, Debug)]
pub struct Frame {
    domain: Domain,
    unit: f64,
    diameter: f64,
    origin: Option<Arc<Vec<f64>>>,
    walls: Limits,
    shape: Option<Shape>,
}

/// What an action must be exactly within, whatever the rounding.
#[derive(Clone, Debug)]
enum Limits {
    None,
    Box(Cuboid),
    Floor,
}

impl Frame {
    /// The frame of a domain.
    pub fn new(domain: &Domain) -> Result<Self> {
        // Rules divide by the diameter. Any is true of one point, so that gets 1.
        let size = Some(domain.diameter()).filter(|&diameter| diameter > 0.0).unwrap_or(1.0);
        let (unit, origin, walls, shape) = if let Some(ball) = domain.downcast::<Ball>() {
            (size, ball.center.clone(), Limits::None, Some(Shape::ball(domain.dim(), 1.0)))
        } else if let Some(cuboid) = domain.downcast::<Cuboid>() {
            let mut reach = copied(cuboid.upper())?;
            combine(&mut reach, cuboid.lower(), |high, low| (high - low) / size / 2.0);
            let (origin, walls) = (Arc::new(domain.center()?), Limits::Box(cuboid.clone()));
            (size, Some(origin), walls, Some(Shape::cuboid(reach)))
        } else if domain.downcast::<Simplex>().is_some() {
            (1.0, None, Limits::Floor, Some(Shape::simplex(domain.dim())))
        } else {
            // Lengths below the centre's last digit are no lengths, and would put it out of range.
            let center = norm(&domain.center()?);
            let size = size.max(f64::EPSILON * center);
            check::positive("the domain's diameter", size)?;
            check::in_range("the domain's diameter", size)?;
            (binary_unit(&[size]), None, Limits::None, None)
        };
        let diameter = shape.as_ref().map_or((size / unit).max(1.0), Shape::diameter);
        Ok(Self { domain: domain.clone(), unit, diameter, origin, walls, shape })
    }

    /// The numbers that a domain, its frame and any [`offset`](Self::offset) hold.
    pub(crate) fn footprint(domain: &Domain) -> f64 {
        let is_plain =
            domain.downcast::<Ball>().is_some() || domain.downcast::<Simplex>().is_some();
        let vectors = domain.downcast::<Cuboid>().map_or(f64::from(!is_plain), |_| 2.0);
        domain.footprint() + vectors * domain.dim() as f64
    }

    /// The domain, in the user's units.
    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    /// The user's length of one length in the frame.
    #[inline(always)]
    pub fn unit(&self) -> f64 {
        self.unit
    }

    /// D in the frame. It is positive even for a domain of one point.
    #[inline(always)]
    pub fn diameter(&self) -> f64 {
        self.diameter
    }

    /// The domain as the vector kernels know it, if they do.
    pub(crate) fn shape(&self) -> Option<&Shape> {
        self.shape.as_ref()
    }

    /// The domain's centre, in the frame.
    pub fn center(&self) -> Result<Vec<f64>> {
        let (center, mut point) = (self.domain.center()?, zeros(self.domain.dim())?);
        self.enter(&center, &mut point);
        Ok(point)
    }

    /// The point to measure from in long sums, unless the frame's points are near the origin.
    pub(crate) fn offset(&self) -> Result<Option<Vec<f64>>> {
        self.shape.is_none().then(|| self.center()).transpose()
    }

    /// At most the least value of `slope . u` over the frame's points `u`.
    pub fn least(&self, slope: &[f64]) -> Result<f64> {
        self.least_from(slope, None)
    }

    /// As [`least`](Self::least), of `slope . (u - offset)`.
    pub(crate) fn least_from(&self, slope: &[f64], offset: Option<&[f64]>) -> Result<f64> {
        let at_offset = |slope: &[f64]| offset.map_or(0.0, |offset| dot(slope, offset));
        if let Some(shape) = &self.shape {
            return Ok(shape.least(slope) - at_offset(slope));
        }
        // A slope of about 1 keeps the product in range, in any units.
        let (size, mut scaled) = (binary_unit(slope), copied(slope)?);
        scaled.iter_mut().for_each(|value| *value /= size);
        Ok((self.domain.least(&scaled)? / self.unit - at_offset(&scaled)) * size)
    }

    /// Whether a saved point can be one of the domain's.
    ///
    /// It calls no projection of the caller's, whose owner may itself still be loading.
    pub(crate) fn holds(&self, point: &[f64]) -> Result<bool> {
        let Some(shape) = &self.shape else {
            // Wide enough for any rounding, so that no state which was played is refused.
            let center = self.center()?;
            return Ok(distance(point, &center) <= 1e6 + 1e-3 * norm(&center));
        };
        shape.holds(point)
    }

    /// Give an action in the frame's units.
    pub fn enter(&self, x: &[f64], point: &mut [f64]) {
        match &self.origin {
            Some(origin) => assign(point, x, origin, |x, origin| (x - origin) / self.unit),
            None => combine(point, x, |_, x| x / self.unit),
        }
    }

    /// Give a point of the frame in the user's units, exactly within any walls.
    #[inline(always)]
    pub fn leave(&self, point: &[f64], x: &mut [f64]) {
        let unit = self.unit;
        match &self.origin {
            Some(origin) => assign(x, point, origin, move |point, origin| origin + unit * point),
            None => combine(x, point, move |_, point| unit * point),
        }
        match &self.walls {
            Limits::None => {}
            Limits::Box(cuboid) => onto_box(x, cuboid.lower(), cuboid.upper()),
            Limits::Floor => x.iter_mut().for_each(|share| *share = Vector::max(*share, 0.0)),
        }
    }

    /// Replace any finite point with the nearest one of the domain.
    #[inline(always)]
    pub fn project(&self, point: &mut [f64]) -> Result<()> {
        let Some(shape) = &self.shape else { return self.project_through_domain(point, None) };
        shape.clamp(point);
        Ok(())
    }

    /// As [`project`](Self::project), which a point `near` the answer may speed up. That must be
    /// saved state, such as the last action, since it can change the rounding.
    #[inline(always)]
    pub fn project_near(&self, point: &mut [f64], near: &[f64]) -> Result<()> {
        match &self.shape {
            Some(_) => self.project(point),
            None => self.project_through_domain(point, Some(near)),
        }
    }

    fn project_through_domain(&self, point: &mut [f64], near: Option<&[f64]>) -> Result<()> {
        point.iter_mut().for_each(|value| *value *= self.unit);
        check::representable("the step", 2.0 * norm(point))?;
        match near {
            Some(near) => self.domain.project_near(point, near, self.unit)?,
            None => self.domain.project(point)?,
        }
        check::finite("the projection", point)?;
        let inverse = 1.0 / self.unit;
        point.iter_mut().for_each(|value| *value *= inverse);
        Ok(())
    }
}
