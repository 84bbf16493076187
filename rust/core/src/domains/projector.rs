//! Projections inside a round: each lane's point, in the norm of the inverse of its matrix P.

use super::active_set::{self, Floors, Sides};
use super::frame::{Form, RADIUS};
use super::{Domain, Frame, Shape, lanczos};
use crate::error::Result;
use crate::kernels::bank::Bank;
use crate::kernels::buffer::{Aligned, zeros};
use crate::kernels::{Groups, Lanes, Mask, Vector};

/// A squared length, or a sum of shares, may be off by this fraction and be left alone.
const ROUNDING: f64 = 2e-15;

/// Workspace for one group of lanes at a time. Nothing in it outlives a call.
#[derive(Debug)]
pub struct Projector {
    numbers: Aligned,
    faces: Vec<usize>,
}

impl Projector {
    pub fn new(frame: &Frame, lanes: usize) -> Result<Self> {
        let is_ball = matches!(frame.form, Form::Ball { .. });
        let numbers = Aligned::zeros(numbers(is_ball, frame.dim(), lanes) as usize)?;
        Ok(Self { numbers, faces: zeros(frame.dim())? })
    }

    /// The numbers that such a projector holds.
    pub fn footprint(domain: &Domain, lanes: usize) -> f64 {
        numbers(matches!(domain.shape(), Shape::Ball { .. }), domain.dim(), lanes)
            + domain.dim() as f64
    }

    /// Replace each lane's `z` with the point `x` of the frame that has the least `(x-z)' P^-1 (x-z)`.
    ///
    /// On a simplex, `z` sums to 1 and P maps into the plane of sum 0. If P is not definite, the
    /// result is still a point of the frame.
    #[inline(always)]
    pub fn project<L: Lanes>(
        &mut self,
        lanes: L,
        frame: &Frame,
        bank: &mut Bank,
        points: &mut [L::Cell],
    ) {
        match &frame.form {
            Form::Ball { .. } => {
                let squares = lanes.dot(points, points);
                if squares.above(lanes.splat(RADIUS * RADIUS * (1.0 + ROUNDING))).any() {
                    lanes.outline(
                        #[inline(always)]
                        |lanes| {
                            lanczos::project(
                                lanes,
                                bank,
                                points,
                                lanes.cells_mut(&mut self.numbers),
                            );
                        },
                    );
                }
            }
            Form::Box(cuboid) => {
                let mut outside = lanes.zero().above(lanes.zero());
                for (cell, &reach) in points.iter().zip(&cuboid.reach) {
                    outside = outside | lanes.load(cell).abs().above(lanes.splat(reach));
                }
                if outside.any() {
                    lanes.outline(
                        #[inline(always)]
                        |lanes| {
                            let work = lanes.cells_mut(&mut self.numbers);
                            active_set::project(
                                lanes,
                                Sides(&cuboid.reach),
                                bank.entries(lanes),
                                points,
                                work,
                                &mut self.faces,
                            );
                        },
                    );
                }
            }
            Form::Simplex => {
                let (mut outside, mut excess) =
                    (lanes.zero().above(lanes.zero()), lanes.splat(-1.0));
                for cell in points.iter() {
                    outside = outside | lanes.load(cell).below(lanes.zero());
                    excess += lanes.load(cell);
                }
                if (outside | excess.abs().above(lanes.splat(ROUNDING))).any() {
                    lanes.outline(
                        #[inline(always)]
                        |lanes| {
                            if outside.any() {
                                let work = lanes.cells_mut(&mut self.numbers);
                                active_set::project(
                                    lanes,
                                    Floors,
                                    bank.entries(lanes),
                                    points,
                                    work,
                                    &mut self.faces,
                                );
                            }
                            normalize(lanes, points);
                        },
                    );
                }
            }
        }
    }
}

fn numbers(is_ball: bool, dim: usize, lanes: usize) -> f64 {
    let cells = if is_ball { lanczos::cells(dim as f64) } else { active_set::cells(dim as f64) };
    cells * Groups::widest(lanes, dim) as f64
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
