//! Tables of the experts' points.

use crate::domains::Shape;
use crate::error::Result;
use crate::kernels::LaneTable;
use crate::kernels::buffer::zeros;
use crate::state::{Reader, ensure};

/// Read a point, which must lie in the shape.
pub fn restore_point(input: &mut Reader, shape: &Shape, point: &mut [f64]) -> Result<()> {
    input.numbers(&mut *point, -2.0..=2.0)?;
    ensure(shape.holds(point)?, "a point is outside the domain")
}

pub fn restore_points(input: &mut Reader, shape: &Shape, points: &mut LaneTable) -> Result<()> {
    let mut point = zeros(shape.dim())?;
    for lane in 0..points.lanes() {
        restore_point(input, shape, &mut point)?;
        points.set_column(lane, point.iter().copied());
    }
    Ok(())
}

/// `start` for each expert. Padding lanes rest at the centre, where no projection reaches them.
pub fn starting_points(shape: &Shape, start: &[f64], count: usize) -> Result<LaneTable> {
    let mut points = LaneTable::repeating(&shape.center()?, count)?;
    for lane in 0..count {
        points.set_column(lane, start.iter().copied());
    }
    Ok(points)
}

/// Copy the columns that `old` has after its first `retired`.
pub fn inherit_points(points: &mut LaneTable, old: &LaneTable, retired: usize) {
    for lane in retired..old.lanes() {
        points.set_column(lane - retired, old.column(lane));
    }
}
