//! Experts for exp-concave losses: Newton steps in a metric that sums the gradients' squares.

use super::points::{restore_points, starting_points};
use super::round::Round;
use super::shared_newton::SharedNewton;
use super::weights::{Surrogate, Weights};
use crate::domains::{Projector, Shape};
use crate::error::Result;
use crate::kernels::bank::Bank;
use crate::kernels::{Groups, LaneTable, Lanes, Vector};
use crate::state::{Reader, Writer};

/// The exp-concavity that the online Newton step may assume of a surrogate.
const BETA: f64 = 25.0 / 56.0;

/// One point and one matrix `A` in each lane. The bank holds `A`'s inverse.
#[derive(Clone, Debug)]
pub struct NewtonPoints {
    pub points: LaneTable,
    bank: Bank,
    projector: Projector,
    variance: f64,
}

impl NewtonPoints {
    /// Each `A` starts as `I / variance`.
    pub fn new(shape: &Shape, start: &[f64], count: usize, variance: f64) -> Result<Self> {
        let mut bank = Bank::new(shape.dim(), count)?;
        // On a simplex the inverse is kept within the plane, so that no step leaves it.
        let shared = shape.across_plane(variance);
        for lane in 0..count {
            bank.reset(lane, variance - shared, 0.0 - shared);
        }
        let points = starting_points(shape, start, count)?;
        Ok(Self { points, bank, projector: Projector::new(shape, count)?, variance })
    }

    /// The numbers that it holds, on a ball or else on a box or a simplex.
    pub fn footprint(on_ball: bool, dim: usize, count: usize) -> f64 {
        let points = Groups::padded(count) as f64 * dim as f64;
        points + Bank::footprint(dim, count) + Projector::footprint(on_ball, dim, count)
    }

    /// `A += curvature g g'`, and then `y = P_A[y - size A^-1 g]`.
    #[inline(always)]
    pub fn step<L: Lanes>(
        &mut self,
        lanes: L,
        shape: &Shape,
        gradient: &[f64],
        curvature: L::V,
        size: L::V,
    ) {
        let leverage = self.bank.multiply(lanes, gradient).max(lanes.zero());
        let shrink = lanes.splat(1.0) / curvature.fma(leverage, lanes.splat(1.0));
        let points = lanes.rows_mut(&mut self.points, gradient.len());
        lanes.add_scaled(points, -(size * shrink), self.bank.product(lanes, gradient.len()));
        self.bank.downdate(lanes, curvature * shrink);
        self.projector.project(lanes, shape, &mut self.bank, points);
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.table(&self.points)?;
        out.table(&self.bank.matrices()?)
    }

    pub fn restore(&mut self, input: &mut Reader, shape: &Shape) -> Result<()> {
        restore_points(input, shape, &mut self.points)?;
        input.bank(&mut self.bank, 2.0 * self.variance)
    }
}

/// All have `q = (g.(y - x))^2`, and v is the surrogate's gradient.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    /// `A += v v'`, and the step is `A^-1 v / beta`.
    Ons,
    /// `A += 2 eta^2 g g'`, and the step is `A^-1 v`.
    MetaGrad,
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a box would cost every round a load")]
enum Steps {
    Own(Variant, NewtonPoints),
    Shared(SharedNewton),
}

#[derive(Clone, Debug)]
pub struct Newton {
    pub weights: Weights,
    steps: Steps,
}

impl Newton {
    /// Experts with a matrix each.
    pub fn new(variant: Variant, weights: Weights, shape: &Shape, start: &[f64]) -> Result<Self> {
        let reach = match variant {
            Variant::Ons => BETA,
            Variant::MetaGrad => 1.0,
        };
        let state =
            NewtonPoints::new(shape, start, weights.count(), (reach * shape.diameter()).powi(2))?;
        Ok(Self { weights, steps: Steps::Own(variant, state) })
    }

    /// Experts like MetaGrad's, with one matrix between them.
    pub fn sharing(weights: Weights, ball: &Shape, start: &[f64]) -> Result<Self> {
        Ok(Self { steps: Steps::Shared(SharedNewton::new(ball, start, weights.count())?), weights })
    }

    #[inline(always)]
    pub fn points(&self) -> &LaneTable {
        match &self.steps {
            Steps::Own(_, state) => &state.points,
            Steps::Shared(state) => &state.points,
        }
    }

    /// Do the part of a round that all groups have in common.
    #[inline(always)]
    pub fn begin(&mut self, shape: &Shape, round: &Round) {
        if let Steps::Shared(state) = &mut self.steps {
            state.begin(shape, round);
        }
    }

    /// Charge and move a group of experts.
    #[inline(always)]
    pub fn step<L: Lanes>(&mut self, lanes: L, shape: &Shape, round: &Round) {
        let dim = round.point.len();
        let (points, gradient) = (lanes.rows(self.points(), dim), &round.gradient[..dim]);
        let linear = lanes.sum_products(
            dim,
            #[inline(always)]
            |i| (lanes.load(&points[i]) - round.point[i], lanes.splat(gradient[i])),
        );
        self.weights.charge(lanes, Surrogate { linear, penalty: linear * linear });

        let rate = lanes.read(&self.weights.rates);
        let own_curvature = rate * rate * 2.0;
        let slope = own_curvature.fma(linear, rate); // v = slope g
        match &mut self.steps {
            Steps::Own(variant, state) => {
                let (curvature, size) = match variant {
                    Variant::Ons => (slope * slope, slope * (1.0 / BETA)),
                    Variant::MetaGrad => (own_curvature, slope),
                };
                state.step(lanes, shape, gradient, curvature, size);
            }
            Steps::Shared(state) => state.step(lanes, round, own_curvature, slope),
        }
    }

    pub fn inherit(&mut self, old: &Self, retired: usize) {
        self.weights.inherit(&old.weights, retired);
        match (&mut self.steps, &old.steps) {
            (Steps::Shared(new), Steps::Shared(old)) => new.inherit(old, retired),
            _ => unreachable!("experts with their own matrices keep their rates"),
        }
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        self.weights.save(out)?;
        match &self.steps {
            Steps::Own(_, state) => state.save(out),
            Steps::Shared(state) => state.save(out),
        }
    }

    pub fn restore(&mut self, input: &mut Reader, shape: &Shape) -> Result<()> {
        self.weights.restore(input)?;
        match &mut self.steps {
            Steps::Own(_, state) => state.restore(input, shape),
            Steps::Shared(state) => state.restore(input, shape),
        }
    }
}
