//! Projections inside a round: each lane's point, in the norm of the inverse of its matrix P.

use super::dual::{self, Floors, Sides};
use super::lanczos;
use crate::domains::shape::{Form, Shape};
use crate::error::Result;
use crate::kernels::bank::Bank;
use crate::kernels::buffer::{Aligned, zeros};
use crate::kernels::{Groups, Lanes, Mask, Vector};

/// A squared length, or a sum of shares, may be off by this fraction and be left alone.
const ROUNDING: f64 = 2e-15;

/// Workspace for one group of lanes at a time. Nothing in it outlives a call.
#[derive(Clone, Debug)]
pub struct Projector {
    numbers: Aligned,
    faces: Vec<usize>,
}

impl Projector {
    pub fn new(shape: &Shape, lanes: usize) -> Result<Self> {
        let cells = match shape.form {
            Form::Ball => lanczos::cells,
            Form::Box(_) | Form::Simplex => dual::cells,
        };
        let numbers = cells(shape.dim() as f64) as usize * Groups::widest(lanes, shape.dim());
        Ok(Self { numbers: Aligned::zeros(numbers)?, faces: zeros(shape.dim())? })
    }

    /// The numbers that such a projector holds, on a ball or else on a box or a simplex.
    pub fn footprint(on_ball: bool, dim: usize, lanes: usize) -> f64 {
        let cells = if on_ball { lanczos::cells } else { dual::cells };
        cells(dim as f64) * Groups::widest(lanes, dim) as f64 + dim as f64
    }

    /// Replace each lane's `z` with the point `x` of the shape that has the least `(x-z)' P^-1 (x-z)`.
    ///
    /// On a simplex, `z` sums to 1 and P maps into the plane of sum 0. If P is not definite, the
    /// result is still a point of the shape.
    #[inline(always)]
    pub fn project<L: Lanes>(
        &mut self,
        lanes: L,
        shape: &Shape,
        bank: &mut Bank,
        points: &mut [L::Cell],
    ) {
        for part in lanes.parts() {
            if let Some(stray) = strays(part, shape, points) {
                part.outline(
                    #[inline(always)]
                    |part| self.bring_back(part, shape, bank, points, stray),
                );
            }
        }
    }

    #[inline(always)]
    fn bring_back<L: Lanes>(
        &mut self,
        lanes: L,
        shape: &Shape,
        bank: &mut Bank,
        points: &mut [L::Cell],
        stray: Stray,
    ) {
        let (work, faces) = (lanes.cells_mut(&mut self.numbers), &mut self.faces);
        match &shape.form {
            Form::Ball => lanczos::project(lanes, bank, points, work),
            Form::Box(reach) => {
                dual::project(lanes, Sides(reach), bank.entries(lanes), points, work, faces)
            }
            Form::Simplex => {
                if stray == Stray::Outside {
                    dual::project(lanes, Floors, bank.entries(lanes), points, work, faces);
                }
                normalize(lanes, points);
            }
        }
    }
}

#[derive(PartialEq)]
enum Stray {
    Outside,
    /// Shares are nonnegative, but rounding has moved their sum.
    OffPlane,
}

/// How some lane's point has left the shape, if any has.
#[inline(always)]
fn strays<L: Lanes>(lanes: L, shape: &Shape, points: &[L::Cell]) -> Option<Stray> {
    let mut outside = lanes.zero().above(lanes.zero());
    match &shape.form {
        Form::Ball => {
            let most = Shape::RADIUS * Shape::RADIUS * (1.0 + ROUNDING);
            outside = lanes.dot(points, points).above(lanes.splat(most));
        }
        Form::Box(reach) => {
            for (cell, &reach) in points.iter().zip(reach.iter()) {
                outside = outside | lanes.load(cell).abs().above(lanes.splat(reach));
            }
        }
        Form::Simplex => {
            let mut excess = lanes.splat(-1.0);
            for cell in points {
                outside = outside | lanes.load(cell).below(lanes.zero());
                excess += lanes.load(cell);
            }
            if !outside.any() && excess.abs().above(lanes.splat(ROUNDING)).any() {
                return Some(Stray::OffPlane);
            }
        }
    }
    outside.any().then_some(Stray::Outside)
}

/// Make nonnegative shares sum to 1, keeping their zeros. Shares of nothing become equal.
#[inline(always)]
fn normalize<L: Lanes>(lanes: L, shares: &mut [L::Cell]) {
    let mut sum = lanes.zero();
    for cell in shares.iter() {
        sum += lanes.load(cell);
    }
    let usable = sum.above(lanes.splat(ROUNDING));
    let (factor, equal) = (lanes.splat(1.0) / sum, lanes.splat(1.0 / shares.len() as f64));
    for cell in shares {
        lanes.store(cell, usable.pick(lanes.load(cell) * factor, equal));
    }
}
