//! A domain in the units that learners work in.

use std::sync::Arc;

use super::euclidean::{between, lanes_onto_simplex, onto_ball, onto_box, onto_simplex};
use super::{Domain, Shape};
use crate::error::Result;
use crate::kernels::buffer::{copied, filled};
use crate::kernels::vector::{assign, combine, norm};
use crate::kernels::{Lanes, Vector};

/// The radius of a ball in its frame.
pub(super) const RADIUS: f64 = 0.5;

/// A ball or a box centred on the origin and scaled to diameter 1, or a simplex as it is.
///
/// Clones share their numbers.
#[derive(Clone, Debug)]
pub struct Frame {
    dim: usize,
    unit: f64,
    pub(super) form: Form,
}

#[derive(Clone, Debug)]
pub(super) enum Form {
    Ball { center: Option<Arc<Vec<f64>>> },
    Box(Arc<Cuboid>),
    Simplex,
}

#[derive(Debug)]
pub(super) struct Cuboid {
    /// Half of each side, in the frame. The rest is in the user's units.
    pub reach: Vec<f64>,
    center: Vec<f64>,
    lower: Arc<Vec<f64>>,
    upper: Arc<Vec<f64>>,
}

impl Frame {
    pub fn new(domain: &Domain) -> Result<Self> {
        let size = domain.positive_diameter();
        let (unit, form) = match domain.shape() {
            Shape::Ball { center, .. } => (size, Form::Ball { center: center.clone() }),
            Shape::Box { lower, upper } => {
                let mut reach = copied(upper)?;
                combine(&mut reach, lower, |high, low| (high - low) / size / 2.0);
                let cuboid = Cuboid {
                    reach,
                    center: domain.center()?,
                    lower: lower.clone(),
                    upper: upper.clone(),
                };
                (size, Form::Box(Arc::new(cuboid)))
            }
            Shape::Simplex { .. } => (1.0, Form::Simplex),
        };
        Ok(Self { dim: domain.dim(), unit, form })
    }

    #[inline(always)]
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The user's length of one length in the frame.
    #[inline(always)]
    pub fn unit(&self) -> f64 {
        self.unit
    }

    /// The domain's positive diameter, in the frame.
    #[inline(always)]
    pub fn diameter(&self) -> f64 {
        if self.is_simplex() && self.dim > 1 { std::f64::consts::SQRT_2 } else { 1.0 }
    }

    #[inline(always)]
    pub fn is_simplex(&self) -> bool {
        matches!(self.form, Form::Simplex)
    }

    /// The domain's centre, in the frame.
    pub fn center(&self) -> Result<Vec<f64>> {
        filled(self.dim, if self.is_simplex() { 1.0 / self.dim as f64 } else { 0.0 })
    }

    /// The least value of `slope . u` over the frame's points `u`.
    pub fn least(&self, slope: &[f64]) -> f64 {
        match &self.form {
            Form::Ball { .. } => -RADIUS * norm(slope),
            Form::Box(cuboid) => -slope
                .iter()
                .zip(&cuboid.reach)
                .map(|(slope, reach)| slope.abs() * reach)
                .sum::<f64>(),
            Form::Simplex => slope.iter().copied().fold(f64::INFINITY, f64::min),
        }
    }

    /// Bring a point of the domain into the frame. If rounding left it outside, it is moved in.
    pub fn enter(&self, x: &[f64], point: &mut [f64]) {
        let offset = |x: f64, center: f64| (x - center) / self.unit;
        match &self.form {
            Form::Ball { center: Some(center) } => assign(point, x, center, offset),
            Form::Box(cuboid) => assign(point, x, &cuboid.center, offset),
            Form::Ball { center: None } | Form::Simplex => combine(point, x, |_, x| offset(x, 0.0)),
        }
        self.clamp(point);
    }

    /// Give a point of the frame in the user's units, exactly within any walls.
    #[inline(always)]
    pub fn leave(&self, point: &[f64], x: &mut [f64]) {
        let unit = self.unit;
        match &self.form {
            Form::Ball { center: None } => combine(x, point, |_, point| unit * point),
            Form::Ball { center: Some(center) } => {
                assign(x, point, center, |point, center| center + unit * point)
            }
            Form::Box(cuboid) => {
                assign(x, point, &cuboid.center, |point, center| center + unit * point);
                onto_box(x, &cuboid.lower, &cuboid.upper);
            }
            Form::Simplex => combine(x, point, |_, share| Vector::max(share, 0.0)),
        }
    }

    /// The Euclidean projection of any finite point.
    #[inline(always)]
    pub fn clamp(&self, point: &mut [f64]) {
        match &self.form {
            Form::Ball { .. } => onto_ball(point, RADIUS),
            Form::Box(cuboid) => {
                combine(point, &cuboid.reach, |value, reach| between(value, -reach, reach))
            }
            Form::Simplex => onto_simplex(point),
        }
    }

    /// What [`clamp_lanes`](Self::clamp_lanes) needs on a ball, from finite squared lengths.
    ///
    /// It is apart because a root and a division are slow, and other work can go on meanwhile.
    #[inline(always)]
    pub fn shrinkage<L: Lanes>(lanes: L, squares: L::V) -> L::V {
        // Experts with long steps leave a ball at random, so a branch would often miss.
        lanes.splat(RADIUS) / squares.max(lanes.splat(RADIUS * RADIUS)).sqrt()
    }

    /// The Euclidean projection of each lane's point.
    #[inline(always)]
    pub fn clamp_lanes<L: Lanes>(&self, lanes: L, points: &mut [L::Cell], shrinkage: L::V) {
        if L::WIDTH == 1 {
            return self.clamp(bytemuck::cast_slice_mut(points));
        }
        match &self.form {
            Form::Ball { .. } => lanes.scale(points, shrinkage),
            Form::Box(cuboid) => {
                for (cell, &reach) in points.iter_mut().zip(&cuboid.reach) {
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
