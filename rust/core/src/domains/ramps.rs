//! The line search behind every projection onto a box under linear constraints.
//!
//! As `w` slides along `-q`, its clipped copy moves in each coordinate only between two walls. So
//! the fall in `q . clip(w)` is a sum of ramps, and the search finds where that meets a target.

use super::euclidean::between;
use super::workspace::grow;
use crate::error::Result;
use crate::kernels::isa::with_widest;
use crate::kernels::vector::vectorized;
use crate::kernels::{Lanes, Mask, Vector};

/// Ramps are padded to whole vectors of the widest kind.
const BLOCK: usize = 8;
/// A slide leaves an error of its own last digit, so this many reach from any float to any other.
const SLIDES: usize = 44;

/// The function `sum of weight * clamp(t - start, 0, length)`.
#[derive(Default)]
pub struct Ramps {
    count: usize,
    starts: Vec<f64>,
    lengths: Vec<f64>,
    weights: Vec<f64>,
}

/// The sum at one time, on the straight piece `left..right`.
struct Piece {
    value: f64,
    slope: f64,
    left: f64,
    right: f64,
}

impl Ramps {
    pub fn resize(&mut self, dim: usize) -> Result<()> {
        self.count = dim.next_multiple_of(BLOCK);
        for column in [&mut self.starts, &mut self.lengths, &mut self.weights] {
            grow(column, self.count)?;
            column[dim..self.count].fill(0.0);
        }
        Ok(())
    }

    /// One ramp for each coordinate's `w`, `q` and two walls.
    #[inline(always)]
    pub fn set(&mut self, coordinates: impl Iterator<Item = (f64, f64, (f64, f64))>) {
        let ramps = self.starts.iter_mut().zip(&mut self.lengths).zip(&mut self.weights);
        vectorized(
            self.count,
            #[inline(always)]
            || {
                for (((start, length), weight), (w, q, (low, high))) in ramps.zip(coordinates) {
                    let (x, speed) = (between(w, low, high), q.abs());
                    let (wait, room) = if q > 0.0 { (w - x, x - low) } else { (x - w, high - x) };
                    let pace = 1.0 / speed;
                    let (wait, room) = (wait * pace, room * pace);
                    let moves = (room > 0.0) & (wait + room < f64::MAX);
                    *start = if moves { wait } else { 0.0 };
                    *length = if moves { room } else { 0.0 };
                    *weight = q * q;
                }
            },
        );
    }

    /// The time at which the sum reaches `target`, or `limit` if that is sooner. With no limit, a sum
    /// that stays short gives the time of its last rise.
    ///
    /// This is Newton's method inside a bracket. Each pass is the last, or rules out a piece.
    pub fn reach(&self, target: f64, limit: f64) -> f64 {
        let (mut early, mut late) = (0.0, limit);
        let mut time = 0.0;
        loop {
            let Piece { value, slope, left, right } = with_widest!(|lanes| self.piece(lanes, time));
            let guess = if value == target { time } else { time + (target - value) / slope };
            if guess.is_finite() && (left..=right).contains(&guess) {
                return guess.min(limit);
            } else if value > target {
                late = left;
            } else if right < f64::INFINITY {
                early = right;
            } else {
                return if limit.is_finite() { limit } else { left };
            }
            if early >= late {
                return late;
            }
            let within = |time: &f64| (early..late).contains(time);
            time = [guess, early.midpoint(late)].into_iter().find(within).unwrap_or(early);
        }
    }

    #[inline(always)]
    fn piece<L: Lanes>(&self, lanes: L, time: f64) -> Piece {
        let (time, zero, never) = (lanes.splat(time), lanes.zero(), lanes.splat(f64::INFINITY));
        let (mut value, mut slope, mut left, mut right) = (zero, zero, zero, never);
        let starts = lanes.cells(&self.starts[..self.count]);
        let rest = lanes.cells(&self.lengths).iter().zip(lanes.cells(&self.weights));
        for (start, (length, weight)) in starts.iter().zip(rest) {
            let (start, length, weight) =
                (lanes.load(start), lanes.load(length), lanes.load(weight));
            let end = start + length;
            let (waits, unfinished) = (time.below(start), time.below(end));
            value += weight * unfinished.pick((time - start).max(zero), length);
            slope += (unfinished & !waits).pick(weight, zero);
            left = left.max(unfinished.pick(waits.pick(zero, start), end));
            right = right.min(unfinished.pick(waits.pick(start, end), never));
        }
        let (left, right) = (left.largest(), -(-right).largest());
        Piece { value: value.sum(), slope: slope.sum(), left, right }
    }

    /// Project onto the points between these walls that sum to `total`: shift, and then clip.
    #[inline(always)]
    pub fn onto_sum(
        &mut self,
        x: &mut [f64],
        sides: impl Iterator<Item = (f64, f64)> + Clone,
        total: f64,
    ) {
        let rounding = 2.0 * f64::EPSILON * (x.len() as f64).sqrt();
        for _ in 0..SLIDES {
            let clipped = self.starts.iter_mut().zip(x.iter().zip(sides.clone()));
            vectorized(
                x.len(),
                #[inline(always)]
                || clipped.for_each(|(to, (&x, (low, high)))| *to = between(x, low, high)),
            );
            let [sum, size] = with_widest!(|lanes| sum_and_size(lanes, &self.starts[..self.count]));
            let excess = sum - total;
            if excess.abs() <= rounding * size {
                break;
            }
            let sign = excess.signum();
            self.set(x.iter().zip(sides.clone()).map(|(&x, side)| (x, sign, side)));
            let shift = sign * self.reach(excess.abs(), f64::INFINITY);
            x.iter_mut().for_each(|x| *x -= shift);
        }
        x.iter_mut().zip(sides).for_each(|(x, (low, high))| *x = between(*x, low, high));
    }
}

/// The sum of whole vectors' values, and of their sizes.
#[inline(always)]
fn sum_and_size<L: Lanes>(lanes: L, values: &[f64]) -> [f64; 2] {
    let (mut sum, mut size) = (lanes.zero(), lanes.zero());
    for cell in lanes.cells(values) {
        sum += lanes.load(cell);
        size += lanes.load(cell).abs();
    }
    sum.sums(size)
}
