//! Euclidean projections, of one point or of one point in each lane.

use crate::kernels::isa::with_widest;
use crate::kernels::lanes::One;
use crate::kernels::vector::{dot, norm, norm_from, vectorized};
use crate::kernels::{Lanes, Mask, Vector};

/// Past this size, coordinates are measured from the top one, so that the simplex's 1 is not lost.
const LARGE: f64 = 2.0;

/// Onto the ball about the origin.
#[inline(always)]
pub fn onto_ball(x: &mut [f64], radius: f64) {
    let squares = dot(x, x);
    // Most points are inside, and need no root. A tiny radius's square would lose its digits.
    if radius > 1e-100 && squares < radius * radius {
        return;
    }
    let length = norm_from(squares, x);
    if length > radius {
        let factor = radius / length;
        if factor.is_normal() {
            vectorized(
                x.len(),
                #[inline(always)]
                || x.iter_mut().for_each(|value| *value *= factor),
            );
        } else {
            from_afar(x, radius);
        }
    }
}

/// Rescale in steps, where the length or its ratio to the radius is out of range.
#[cold]
fn from_afar(x: &mut [f64], radius: f64) {
    let largest = x.iter().fold(0.0, |largest, value| f64::max(largest, value.abs()));
    x.iter_mut().for_each(|value| *value /= largest);
    let length = norm(x);
    x.iter_mut().for_each(|value| *value = *value / length * radius);
}

#[inline]
pub fn onto_box(x: &mut [f64], lower: &[f64], upper: &[f64]) {
    vectorized(
        x.len(),
        #[inline(always)]
        || {
            for ((value, &low), &high) in x.iter_mut().zip(lower).zip(upper) {
                *value = between(*value, low, high);
            }
        },
    );
}

/// `clamp` without its panic.
#[inline(always)]
pub fn between<V: Vector>(value: V, low: V, high: V) -> V {
    value.max(low).min(high)
}

/// Lower every coordinate by the threshold that leaves the positive ones summing to 1.
///
/// This is Michelot's method: Newton's on the threshold, from below. Each pass drops a coordinate or
/// is the last.
pub fn onto_simplex(x: &mut [f64]) {
    with_widest!(|lanes| along_slice(lanes, x));
}

#[inline(always)]
fn along_slice<L: Lanes>(lanes: L, x: &mut [f64]) {
    let (most, rest) = x.split_at_mut(x.len() - x.len() % L::WIDTH);
    let most = lanes.cells_mut(most);
    let top = Vector::max(top(lanes, most).largest(), top(One, rest));
    let mut level = Level::under(One, top);
    loop {
        let wide =
            Level { shift: lanes.splat(level.shift), threshold: lanes.splat(level.threshold) };
        let (many, few) = (wide.kept(lanes, most), level.kept(One, rest));
        let least = Vector::min(-(-many.least).largest(), few.least);
        if !level.rise(Kept {
            sum: many.sum.sum() + few.sum,
            count: many.count.sum() + few.count,
            least,
        }) {
            break;
        }
    }
    Level { shift: lanes.splat(level.shift), threshold: lanes.splat(level.threshold) }
        .cut(lanes, most);
    level.cut(One, rest);
}

/// [`onto_simplex`] for each lane's point.
#[inline(always)]
pub fn lanes_onto_simplex<L: Lanes>(lanes: L, points: &mut [L::Cell]) {
    let mut level = Level::under(lanes, top(lanes, points));
    while level.rise(level.kept(lanes, points)) {}
    level.cut(lanes, points);
}

#[inline(always)]
fn top<L: Lanes>(lanes: L, cells: &[L::Cell]) -> L::V {
    let mut top = lanes.splat(f64::MIN);
    for cell in cells {
        top = top.max(lanes.load(cell));
    }
    top
}

/// The height `shift + threshold`, in two parts because the first may dwarf the second.
#[derive(Clone, Copy)]
struct Level<V> {
    shift: V,
    threshold: V,
}

/// The shifted coordinates above a threshold.
struct Kept<V> {
    sum: V,
    count: V,
    least: V,
}

impl<V: Vector> Level<V> {
    /// No share exceeds 1, so this is at most the answer.
    #[inline(always)]
    fn under<L: Lanes<V = V>>(lanes: L, top: V) -> Self {
        let shift = top.abs().above(lanes.splat(LARGE)).pick(top, lanes.zero());
        Self { shift, threshold: top - shift - 1.0 }
    }

    #[inline(always)]
    fn kept<L: Lanes<V = V>>(self, lanes: L, cells: &[L::Cell]) -> Kept<V> {
        let mut kept =
            Kept { sum: lanes.zero(), count: lanes.zero(), least: lanes.splat(f64::MAX) };
        for cell in cells {
            let value = lanes.load(cell) - self.shift;
            let above = value.above(self.threshold);
            kept.sum = above.pick(kept.sum + value, kept.sum);
            kept.count = above.pick(kept.count + 1.0, kept.count);
            kept.least = above.pick(kept.least.min(value), kept.least);
        }
        kept
    }

    /// Take Newton's step, and say whether it drops a coordinate.
    #[inline(always)]
    fn rise(&mut self, kept: Kept<V>) -> bool {
        self.threshold = self.threshold.max((kept.sum - 1.0) / kept.count);
        kept.least.below(self.threshold).any()
    }

    #[inline(always)]
    fn cut<L: Lanes<V = V>>(self, lanes: L, cells: &mut [L::Cell]) {
        for cell in cells {
            lanes.store(cell, (lanes.load(cell) - self.shift - self.threshold).max(lanes.zero()));
        }
    }
}
