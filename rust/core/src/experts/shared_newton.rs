//! Newton steps at every rate from one matrix.
//!
//! Expert k's own matrix would be `s I + sum 2 eta_k^2 g g'`, and these sums differ by little more
//! than a factor. So one is kept, at a fixed rate, as `P = (s I + C)^-1`. Expert k's is then about
//! `s I + share C`, where the share is the ratio of the two sums' traces, and its inverse is `f(P)`
//! for `f(p) = p / (share + (1 - share) s p)`. A step uses f's tangent at P's mean along g. So it
//! mixes `P g` with g, and is exact at a share of 0 or 1, and where g is an eigenvector.

use super::points::{inherit_points, restore_points, starting_points};
use super::round::Round;
use crate::domains::Shape;
use crate::error::Result;
use crate::kernels::bank::Bank;
use crate::kernels::blocked::Blocked;
use crate::kernels::buffer::Aligned;
use crate::kernels::lanes::One;
use crate::kernels::vector::dot;
use crate::kernels::{Groups, LaneTable, Lanes, Mask, PerLane, Vector};
use crate::state::{Reader, Writer};

/// The rate of the kept matrix, in units of 1/(G D).
const MATRIX_RATE: f64 = 8.0;
/// `s^-1/2`, in units of D.
const REACH: f64 = 0.25;
/// Added to sums of squares that may be zero, or have underflowed.
const TINY: f64 = 1e-270;

/// One point of a ball in each lane, and their matrix.
#[derive(Clone, Debug)]
pub struct SharedNewton {
    pub points: LaneTable,
    inverse: Blocked,
    /// `1 / s`
    variance: f64,
    /// The trace of C, and of each expert's own sum since it woke.
    trace: f64,
    traces: PerLane,
    product: Product,
    /// `P x`, and `x . P x` once some expert has needed them in this round.
    normal: Aligned,
    normal_leverage: Option<f64>,
}

/// What the experts need of the matrix as it was before this round.
#[derive(Clone, Debug)]
struct Product {
    /// `q = P g`
    q: Aligned,
    /// `g . q`
    leverage: f64,
    /// P's mean along g, over its first value: `s g . q / |g|^2`.
    remaining: f64,
    share_per_trace: f64,
}

impl SharedNewton {
    pub fn new(ball: &Shape, start: &[f64], count: usize) -> Result<Self> {
        let (dim, variance) = (ball.dim(), (REACH * ball.diameter()).powi(2));
        let q = Blocked::vector(dim)?;
        Ok(Self {
            points: starting_points(ball, start, count)?,
            inverse: Blocked::new(dim, variance)?,
            variance,
            trace: 0.0,
            traces: PerLane::filled(0.0),
            product: Product { q, leverage: 0.0, remaining: 1.0, share_per_trace: 0.0 },
            normal: Blocked::vector(dim)?,
            normal_leverage: None,
        })
    }

    /// The numbers that it holds.
    pub fn footprint(dim: usize, count: usize) -> f64 {
        (2 + Groups::padded(count)) as f64 * dim as f64 + Blocked::footprint(dim)
    }

    /// Multiply by the round's gradient, and add it to the matrix.
    pub fn begin(&mut self, ball: &Shape, round: &Round) {
        let product = &mut self.product;
        self.inverse.multiply(round.gradient, &mut product.q);
        product.leverage = dot(round.gradient, &product.q).max(0.0);
        let first_leverage = self.variance * round.squared;
        product.remaining = ((product.leverage + TINY) / (first_leverage + TINY)).min(1.0);
        product.share_per_trace = 1.0 / (self.trace + TINY);

        let curvature = 2.0 * (MATRIX_RATE / ball.diameter()).powi(2);
        self.inverse.downdate(curvature / (1.0 + curvature * product.leverage), &product.q);
        self.trace += curvature * round.squared;
        self.normal_leverage = None;
    }

    /// Move a group of experts, whose surrogates have gradient `slope g` and Hessian `curvature g g'`.
    #[inline(always)]
    pub fn step<L: Lanes>(&mut self, lanes: L, round: &Round, curvature: L::V, slope: L::V) {
        let (product, traces) = (&self.product, lanes.read(&self.traces));
        lanes.write(&mut self.traces, curvature.fma(lanes.splat(round.squared), traces));
        let share = traces * product.share_per_trace;
        let stiffness = share * (1.0 - product.remaining) + product.remaining;
        let size = -slope / curvature.fma(lanes.splat(product.leverage), stiffness);
        // Past a share of 1 the tangent would make the inverse indefinite, so q alone serves.
        let along_q = size * (share / stiffness).min(lanes.splat(1.0));
        let along_g = (size - along_q) * (product.remaining * self.variance);

        let (x, dim) = (round.point, round.point.len());
        let (q, g) = (&product.q[..dim], &round.gradient[..dim]);
        let squares = moved(
            lanes,
            lanes.rows_mut(&mut self.points, dim),
            #[inline(always)]
            |i, y| along_q.fma(lanes.splat(q[i]), along_g.fma(lanes.splat(g[i]), y)),
        );
        if squares.above(lanes.splat(Shape::RADIUS * Shape::RADIUS)).any() {
            lanes.outline(
                #[inline(always)]
                |lanes| self.bring_back(lanes, x, squares),
            );
        }
    }

    /// Bring a group's points back into the ball.
    ///
    /// Shrinking alone would settle on the wrong point of the sphere, since a projection in P's
    /// metric moves along P times the normal. The experts that matter are near the action, so its
    /// normal serves for all. A point sheds its excess along x that way, in so far as x is near the
    /// sphere, and shrinking takes what is left.
    #[inline(always)]
    fn bring_back<L: Lanes>(&mut self, lanes: L, x: &[f64], squares: L::V) {
        let leverage = *self.normal_leverage.get_or_insert_with(|| {
            self.inverse.multiply(x, &mut self.normal);
            dot(x, &self.normal)
        });
        let points = lanes.rows_mut(&mut self.points, x.len());
        let along_x = lanes.sum_products(
            x.len(),
            #[inline(always)]
            |i| (lanes.load(&points[i]), lanes.splat(x[i])),
        );
        let excess = (Shape::shrinkage(lanes, squares) - 1.0) * along_x.max(lanes.zero());
        let nearness = dot(x, x).sqrt() / Shape::RADIUS;
        let factor = if leverage > TINY { nearness / leverage } else { 0.0 };
        let (along_normal, normal) = (excess * factor, &self.normal[..x.len()]);
        let squares = moved(
            lanes,
            points,
            #[inline(always)]
            |i, y| along_normal.fma(lanes.splat(normal[i]), y),
        );
        lanes.scale(points, Shape::shrinkage(lanes, squares));
    }

    /// Take over the experts that `old` has after its first `retired`, and their matrix if any.
    pub fn inherit(&mut self, old: &Self, retired: usize) {
        inherit_points(&mut self.points, &old.points, retired);
        let kept = &old.traces[retired..old.points.lanes()];
        self.traces[..kept.len()].copy_from_slice(kept);
        if !kept.is_empty() {
            self.inverse.copy_from(&old.inverse);
            self.trace = old.trace;
        }
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.table(&self.points)?;
        out.numbers(&self.traces[..self.points.lanes()])?;
        out.put(&self.trace)?;
        out.table(&self.inverse.triangle()?)
    }

    pub fn restore(&mut self, input: &mut Reader, ball: &Shape) -> Result<()> {
        restore_points(input, ball, &mut self.points)?;
        input.numbers(&mut self.traces[..self.points.lanes()], 0.0..=1e30)?;
        self.trace = input.number(0.0..=1e30)?;
        let mut saved = Bank::new(ball.dim(), 1)?;
        input.bank(&mut saved, 2.0 * self.variance)?;
        self.inverse.set_triangle(saved.entries(One));
        Ok(())
    }
}

/// Replace each coordinate y of the lanes' points with `to(i, y)`. Returns their squared lengths.
#[inline(always)]
fn moved<L: Lanes>(lanes: L, points: &mut [L::Cell], to: impl Fn(usize, L::V) -> L::V) -> L::V {
    lanes.sum_products(
        points.len(),
        #[inline(always)]
        |i| {
            let y = to(i, lanes.load(&points[i]));
            lanes.store(&mut points[i], y);
            (y, y)
        },
    )
}
