//! Projection onto the shape's ball from products with P alone, for all lanes at once.
//!
//! The nearest point to `z` is `(I + mu P)^-1 z`, for the `mu` that puts it on the sphere. Lanczos's
//! basis for P, started at `z`, serves every `mu`, and turns P into a small tridiagonal matrix T. A
//! short step over the sphere needs a few basis vectors. With `d` of them the method is direct.

use std::array::from_fn;

use crate::domains::shape::Shape;
use crate::kernels::bank::Bank;
use crate::kernels::{Lanes, Mask, Vector};

/// The result is the exact projection of a point within this many radii of `z`.
const TOLERANCE: f64 = 1e-14;
/// Newton's method takes a few dozen steps at worst, unless P is indefinite.
const NEWTON_STEPS: usize = 100;
const VECTORS: usize = 7;

/// The cells of workspace that [`project`] needs.
pub fn cells(dim: f64) -> f64 {
    dim * (dim + VECTORS as f64)
}

#[inline(always)]
pub fn project<L: Lanes>(
    lanes: L,
    bank: &mut Bank,
    points: &mut [L::Cell],
    mut work: &mut [L::Cell],
) {
    let dim = points.len();
    let [next, diagonal, beside, solution, pivots, ratios, forward]: [_; VECTORS] = from_fn(
        #[inline(always)]
        |_| work.split_off_mut(..dim).expect("the workspace has room"),
    );
    let basis = work;
    let mut small = Tridiagonal { lanes, diagonal, beside, solution, pivots, ratios, forward };

    let (zero, one) = (lanes.zero(), lanes.splat(1.0));
    let length = lanes.dot(points, points).sqrt();
    let outside = length.above(lanes.splat(Shape::RADIUS));
    let inverse_length = outside.pick(one / length, zero);
    let radius = inverse_length * Shape::RADIUS;
    set_scaled(lanes, &mut basis[..dim], inverse_length, points);

    // A lane that has converged goes on with vectors of zeros, which change nothing.
    let (mut open, mut mu, mut scale, mut steps) = (outside, zero, one, 0);
    loop {
        let (known, unknown) = basis.split_at_mut((steps + 1) * dim);
        let (earlier, latest) = known.split_at(steps * dim);
        bank.multiply_each(lanes, latest, next);
        if steps == 0 {
            // Work with P / (z' P z), so that squares stay in range whatever its scale.
            let size = lanes.dot(latest, next);
            open = open & size.above(lanes.splat(f64::MIN_POSITIVE));
            scale = open.pick(one / size, zero);
        }
        lanes.scale(next, scale);
        let alpha = lanes.dot(latest, next);
        lanes.store(&mut small.diagonal[steps], alpha);
        steps += 1;
        mu = small.reach(steps, radius, mu, open);
        if steps == dim {
            break;
        }

        lanes.add_scaled(next, -alpha, latest);
        if steps > 1 {
            lanes.add_scaled(
                next,
                -lanes.load(&small.beside[steps - 2]),
                &earlier[(steps - 2) * dim..],
            );
        }
        let beta = lanes.dot(next, next).sqrt();
        let residual = mu * beta * lanes.load(&small.solution[steps - 1]).abs();
        open = open & residual.above(radius * TOLERANCE);
        if !open.any() {
            break;
        }
        // The recurrence alone loses orthogonality where the spectrum is widely spread.
        for vector in known.chunks_exact(dim) {
            lanes.add_scaled(next, -lanes.dot(vector, next), vector);
        }
        let beta = lanes.dot(next, next).sqrt();
        open = open & beta.above(alpha.abs() * f64::EPSILON);
        lanes.store(&mut small.beside[steps - 1], open.pick(beta, zero));
        set_scaled(lanes, &mut unknown[..dim], open.pick(one / beta, zero), next);
    }

    set_scaled(lanes, next, lanes.load(&small.solution[0]), basis);
    for (vector, weight) in basis.chunks_exact(dim).zip(&small.solution[..steps]).skip(1) {
        lanes.add_scaled(next, lanes.load(weight), vector);
    }
    let found = lanes.dot(next, next).sqrt();
    let sound = outside & found.above(radius * 0.5) & found.below(lanes.splat(2.0));
    let (factor, otherwise) = (lanes.splat(Shape::RADIUS) / found, outside.pick(radius, one));
    for (point, direction) in points.iter_mut().zip(next.iter()) {
        lanes.store(
            point,
            sound.pick(lanes.load(direction) * factor, lanes.load(point) * otherwise),
        );
    }
}

#[inline(always)]
fn set_scaled<L: Lanes>(lanes: L, target: &mut [L::Cell], factor: L::V, source: &[L::Cell]) {
    for (cell, value) in target.iter_mut().zip(source) {
        lanes.store(cell, factor * lanes.load(value));
    }
}

/// T, and the solution `y` of `(I + mu T) y = e1` with its factors.
struct Tridiagonal<'a, L: Lanes> {
    lanes: L,
    diagonal: &'a mut [L::Cell],
    beside: &'a mut [L::Cell],
    solution: &'a mut [L::Cell],
    /// The inverses of the pivots.
    pivots: &'a mut [L::Cell],
    ratios: &'a mut [L::Cell],
    forward: &'a mut [L::Cell],
}

impl<L: Lanes> Tridiagonal<'_, L> {
    /// Raise `mu` in the open lanes until `|y| = radius`.
    ///
    /// `1/|y|` is concave in `mu`, and a larger basis only lengthens `y`. So Newton's steps climb from
    /// the last basis's root to this one's, and never pass it.
    #[inline(always)]
    fn reach(
        &mut self,
        size: usize,
        radius: L::V,
        mut mu: L::V,
        mut open: <L::V as Vector>::Mask,
    ) -> L::V {
        for _ in 0..NEWTON_STEPS {
            let squares = self.solve(size, mu);
            let excess = squares.sqrt() - radius;
            open = open & excess.above(radius * (4.0 * f64::EPSILON));
            if !open.any() {
                break;
            }
            let step = excess * squares / (radius * self.decline(size));
            open = open & step.above(self.lanes.zero());
            mu = open.pick(mu + step, mu);
        }
        mu
    }

    /// Find `y`, and return its squared length.
    #[inline(always)]
    fn solve(&mut self, size: usize, mu: L::V) -> L::V {
        let (lanes, one) = (self.lanes, self.lanes.splat(1.0));
        let (mut right, mut taken) = (one, lanes.zero());
        for i in 0..size {
            let inverse = one / (mu.fma(lanes.load(&self.diagonal[i]), one) - taken);
            let link = if i + 1 < size { mu * lanes.load(&self.beside[i]) } else { lanes.zero() };
            let ratio = -link * inverse;
            lanes.store(&mut self.pivots[i], inverse);
            lanes.store(&mut self.ratios[i], ratio);
            lanes.store(&mut self.forward[i], right * inverse);
            (right, taken) = (right * ratio, link * link * inverse);
        }
        let (mut y, mut squares) = (lanes.zero(), lanes.zero());
        for i in (0..size).rev() {
            y = lanes.load(&self.ratios[i]).fma(y, lanes.load(&self.forward[i]));
            lanes.store(&mut self.solution[i], y);
            squares = y.fma(y, squares);
        }
        squares
    }

    /// `y' (I + mu T)^-1 T y`, the rate at which `|y|^2 / 2` falls.
    #[inline(always)]
    fn decline(&self, size: usize) -> L::V {
        let lanes = self.lanes;
        let [mut left, mut right, mut ratio, mut from_above, mut total] = [lanes.zero(); 5];
        for i in 0..size {
            let y = lanes.load(&self.solution[i]);
            let mut product = lanes.load(&self.diagonal[i]).fma(y, from_above);
            if i + 1 < size {
                let link = lanes.load(&self.beside[i]);
                product = link.fma(lanes.load(&self.solution[i + 1]), product);
                from_above = link * y;
            }
            (left, right) = (ratio.fma(left, y), ratio.fma(right, product));
            total = (left * lanes.load(&self.pivots[i])).fma(right, total);
            ratio = lanes.load(&self.ratios[i]);
        }
        total
    }
}
