//! Families of experts, one expert per learning rate and vector lane, and the pool that mixes them.
//!
//! All work in the units of a [`Frame`], on gradients of length at most 1, so nothing overflows.

pub mod convex;
pub mod newton;
pub mod pool;
pub mod strong;
mod tally;
pub mod weights;

use crate::domains::Frame;
use crate::error::Result;
use crate::kernels::Table;
use crate::kernels::buffer::{copied, zeros};
use crate::state::{Reader, ensure};

/// What a rule is told of one round.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    /// t, counted from 1.
    pub number: u64,
    /// The action played, in the learner's own units.
    pub point: &'a [f64],
    /// The gradient there, over G if the learner has one.
    pub gradient: &'a [f64],
    /// That gradient's length.
    pub length: f64,
    /// Its square, which is known a root sooner, but may have left the range.
    pub squared: f64,
    /// This round's modulus in the user's units, which only AOGD reads.
    pub strong_convexity: f64,
}

impl Round<'_> {
    /// The same round, with vectors whose length the compiler knows to be `dim`.
    #[inline(always)]
    pub fn cut(&self, dim: usize) -> Self {
        Self { point: &self.point[..dim], gradient: &self.gradient[..dim], ..*self }
    }
}

/// Read a point, which must lie in the frame.
pub fn restore_point(input: &mut Reader, frame: &Frame, point: &mut [f64]) -> Result<()> {
    input.numbers(&mut *point, -2.0..=2.0)?;
    let mut nearest = copied(point)?;
    frame.clamp(&mut nearest);
    let inside = point.iter().zip(nearest).all(|(a, b)| (a - b).abs() <= 1e-9);
    ensure(inside, "a point is outside the domain")
}

fn restore_points(input: &mut Reader, frame: &Frame, points: &mut Table) -> Result<()> {
    let mut point = zeros(frame.dim())?;
    for lane in 0..points.lanes() {
        restore_point(input, frame, &mut point)?;
        points.set_column(lane, point.iter().copied());
    }
    Ok(())
}

/// `start` for each expert. Padding lanes rest at the centre, where no projection reaches them.
fn starting_points(frame: &Frame, start: &[f64], count: usize) -> Result<Table> {
    let mut points = Table::repeating(&frame.center()?, count)?;
    for lane in 0..count {
        points.set_column(lane, start.iter().copied());
    }
    Ok(points)
}

/// Copy the columns that `old` has after its first `retired`.
fn inherit_points(points: &mut Table, old: &Table, retired: usize) {
    for lane in retired..old.lanes() {
        points.set_column(lane - retired, old.column(lane));
    }
}
