//! Projection onto a box or a simplex in a [`Metric`], by a primal active-set method.
//!
//! The point stays feasible and comes nearer at each move. It goes to the best point of its face,
//! stopping at any walls on the way, and then leaves all the walls that hold it back.

use std::collections::HashSet;

use super::matrix::{Metric, REFINEMENTS, binary_unit};
use crate::domains::euclidean::{between, onto_simplex};
use crate::error::Result;
use crate::kernels::cholesky::Cholesky;
use crate::kernels::extended::Extended;
use crate::kernels::vector::{dot, norm};

/// How often a step that crosses walls is halved, before it is cut short at the first of them.
const HALVINGS: i32 = 12;

pub struct ActiveSet<'a> {
    metric: &'a Metric,
    /// A box's corners. `None` is the simplex.
    corners: Option<(&'a [f64], &'a [f64])>,
    x: &'a mut [f64],
    /// The coordinates that may move.
    free: Vec<usize>,
    /// Slopes and steps are in this unit, which keeps them in range.
    unit: f64,
    /// `A z`.
    pull: Vec<Extended>,
}

impl<'a> ActiveSet<'a> {
    /// Prepare to move the feasible `x` as near to `z` as it can go.
    pub fn new(
        metric: &'a Metric,
        corners: Option<(&'a [f64], &'a [f64])>,
        z: &[f64],
        x: &'a mut [f64],
    ) -> Self {
        let unit = binary_unit(z).max(binary_unit(x));
        let z: Vec<f64> = z.iter().map(|z| z / unit).collect();
        let pull = (0..z.len()).map(|i| Extended::dot(metric.row(i), &z)).collect();
        let mut descent = Self { metric, corners, x, free: Vec::new(), unit, pull };
        descent.free = (0..z.len()).filter(|&i| descent.is_between_walls(i)).collect();
        descent
    }

    pub fn run(mut self) -> Result<()> {
        let mut solved = HashSet::new();
        loop {
            let Some(slopes) = self.solve_face()? else { continue };
            let place = |i: usize| (self.x[i] > self.walls(i).0, self.x[i] < self.walls(i).1);
            let face: Vec<_> = (0..self.x.len()).map(place).collect();
            let wants_to_move =
                |i: usize| (face[i].0 && slopes[i] > 0.0) || (face[i].1 && slopes[i] < 0.0);
            let released = (0..face.len()).any(|i| !self.is_between_walls(i) && wants_to_move(i));
            self.free =
                (0..face.len()).filter(|&i| self.is_between_walls(i) || wants_to_move(i)).collect();
            // The distance falls from face to face, so only rounding can bring one back.
            if !released || !solved.insert(face) {
                break;
            }
        }
        if self.corners.is_none() {
            let sum: f64 = self.x.iter().sum();
            self.x.iter_mut().for_each(|share| *share /= sum);
        }
        Ok(())
    }

    fn walls(&self, i: usize) -> (f64, f64) {
        self.corners.map_or((0.0, f64::INFINITY), |(lower, upper)| (lower[i], upper[i]))
    }

    fn is_between_walls(&self, i: usize) -> bool {
        let (low, high) = self.walls(i);
        low < self.x[i] && self.x[i] < high
    }

    /// Go to the face's best point and return the slopes there, or stop short with fewer free coordinates.
    fn solve_face(&mut self) -> Result<Option<Vec<f64>>> {
        let metric = self.metric;
        // On the simplex, one coordinate pays for the others' moves. The lightest spoils the least.
        let lightest = self
            .free
            .iter()
            .copied()
            .min_by(|&i, &j| metric.row(i)[i].total_cmp(&metric.row(j)[j]));
        let payer = lightest.filter(|_| self.corners.is_none());
        let movers: Vec<usize> = self.free.iter().copied().filter(|&i| Some(i) != payer).collect();
        let factor = self.factorize(&movers, payer)?;

        let (mut slopes, mut step) = (Vec::new(), vec![0.0; self.x.len()]);
        for _ in 0..REFINEMENTS {
            slopes = self.slopes(payer);
            let mut moves: Vec<f64> = movers.iter().map(|&i| -slopes[i]).collect();
            factor.solve(&mut moves);
            if !norm(&moves).is_finite() {
                moves.fill(0.0);
            }
            movers.iter().zip(&moves).for_each(|(&i, &length)| step[i] = length);
            if let Some(payer) = payer {
                step[payer] = -moves.iter().sum::<f64>();
            }
            if !self.follow(&step, &slopes) {
                return Ok(None);
            }
        }
        // The last step may be too short to change x, and still decide the sign of a slope.
        let paid = payer.map_or(0.0, |payer| dot(metric.row(payer), &step));
        Ok(Some(
            slopes
                .iter()
                .enumerate()
                .map(|(i, slope)| slope + (dot(metric.row(i), &step) - paid))
                .collect(),
        ))
    }

    /// The curvature along the movers, with a ridge if rounding has made it singular.
    fn factorize(&self, movers: &[usize], payer: Option<usize>) -> Result<Cholesky> {
        let entry = |i: usize, j: usize| self.metric.row(i)[j];
        let mut ridge = 0.0;
        loop {
            let curvature = |a: usize, b: usize| {
                let (i, j) = (movers[a], movers[b]);
                let paid = payer.map_or(0.0, |p| entry(p, p) - entry(i, p) - entry(p, j));
                entry(i, j) + paid + if a == b { ridge * entry(i, i) } else { 0.0 }
            };
            match Cholesky::new(movers.len(), curvature)? {
                Some(factor) => return Ok(factor),
                None => ridge = f64::max(4.0 * ridge, f64::EPSILON),
            }
        }
    }

    /// `A (x - z)`, less the payer's part of it.
    fn slopes(&self, payer: Option<usize>) -> Vec<f64> {
        let x: Vec<f64> = self.x.iter().map(|x| x / self.unit).collect();
        let slope = |i: usize| Extended::dot(self.metric.row(i), &x).minus(self.pull[i]);
        let paid = payer.map_or_else(Extended::default, slope);
        (0..x.len()).map(|i| slope(i).minus(paid).rounded()).collect()
    }

    /// Take the step and return true, or take part of it and hold the walls that it meets.
    fn follow(&mut self, step: &[f64], slopes: &[f64]) -> bool {
        let wall = |i: usize| if step[i] < 0.0 { self.walls(i).0 } else { self.walls(i).1 };
        let room = |i: usize| {
            if step[i] == 0.0 { f64::INFINITY } else { ((wall(i) - self.x[i]) / step[i]).abs() }
        };
        let nearest_wall = self.free.iter().map(|&i| room(i)).fold(f64::INFINITY, f64::min);
        let whole = nearest_wall >= self.unit;

        // Bending a longer step along the walls can take in many of them for one factorisation.
        let lengths = (0..HALVINGS).map(|halvings| self.unit * 0.5f64.powi(halvings));
        let bent = lengths
            .take_while(|&length| length > nearest_wall)
            .find_map(|length| self.bend(step, length, slopes));
        let length = nearest_wall.min(self.unit);
        let reached = bent.unwrap_or_else(|| {
            let straight =
                |i: usize| between(self.x[i] + length * step[i], self.walls(i).0, self.walls(i).1);
            self.free
                .iter()
                .map(|&i| if room(i) <= length { wall(i) } else { straight(i) })
                .collect()
        });
        let stopped: Vec<bool> =
            self.free.iter().zip(&reached).map(|(&i, &x)| step[i] != 0.0 && x == wall(i)).collect();
        self.free.iter().zip(reached).for_each(|(&i, x)| self.x[i] = x);
        if !whole {
            self.free = self
                .free
                .iter()
                .zip(stopped)
                .filter_map(|(&i, stopped)| (!stopped).then_some(i))
                .collect();
        }
        whole
    }

    /// The free coordinates after a step and a Euclidean projection, if that meets a wall and gains.
    fn bend(&self, step: &[f64], length: f64, slopes: &[f64]) -> Option<Vec<f64>> {
        let moved =
            |&i: &usize| between(self.x[i] + length * step[i], self.walls(i).0, self.walls(i).1);
        let mut reached: Vec<f64> = self.free.iter().map(moved).collect();
        if self.corners.is_none() {
            norm(&reached).is_finite().then(|| onto_simplex(&mut reached))?;
        }
        let (mut change, mut meets_wall) = (vec![0.0; step.len()], false);
        for (&i, &x) in self.free.iter().zip(&reached) {
            change[i] = (x - self.x[i]) / self.unit;
            meets_wall |=
                (step[i] < 0.0 && x == self.walls(i).0) || (step[i] > 0.0 && x == self.walls(i).1);
        }
        let rise = |&i: &usize| change[i] * (slopes[i] + 0.5 * dot(self.metric.row(i), &change));
        (meets_wall && self.free.iter().map(rise).sum::<f64>() < 0.0).then_some(reached)
    }
}
