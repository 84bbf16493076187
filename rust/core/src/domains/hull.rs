//! The least box that is known to hold a set, and what it tells of the set's size.

use super::cuboid::Cuboid;
use crate::error::Result;
use crate::kernels::buffer::{copied, zeros};
use crate::kernels::vector::{distance, scaled_norm};

/// A set no wider than this fraction of its distance from the origin is one point, to rounding.
const POINT: f64 = 1e-14;

#[derive(Clone, Debug)]
pub struct Hull {
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
}

/// Upper bounds on a set's size. Saved points are in units of the diameter, so a change to its
/// formula needs a new version of the kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub radius: f64,
    pub diameter: f64,
}

impl Hull {
    pub fn new(cuboid: &Cuboid) -> Result<Self> {
        Ok(Self { lower: copied(cuboid.lower())?, upper: copied(cuboid.upper())? })
    }

    pub fn sides(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.lower.iter().copied().zip(self.upper.iter().copied())
    }

    pub fn diagonal(&self) -> f64 {
        distance(&self.upper, &self.lower)
    }

    pub fn least(&self, slope: &[f64]) -> f64 {
        slope.iter().zip(self.sides()).map(|(s, (low, high))| (s * low).min(s * high)).sum()
    }

    /// Cut each side to what `sign row . x <= sign bound` leaves it, with the others at their best.
    pub fn cut(&mut self, row: &[f64], bound: f64, sign: f64) -> Result<()> {
        let least = |hull: &Self, i: usize| {
            (sign * row[i] * hull.lower[i]).min(sign * row[i] * hull.upper[i])
        };
        // The others are summed from both ends, as taking a huge term from the whole would lose them.
        let mut later = zeros::<f64>(row.len())?;
        (1..row.len()).rev().for_each(|i| later[i - 1] = later[i] + least(self, i));
        let mut earlier = 0.0;
        for (i, &entry) in row.iter().enumerate().filter(|&(_, &entry)| entry != 0.0) {
            let wall = (sign * bound - (earlier + later[i])) / (sign * entry);
            let wall = wall.clamp(self.lower[i], self.upper[i]);
            earlier += least(self, i);
            *if sign * entry > 0.0 { &mut self.upper[i] } else { &mut self.lower[i] } = wall;
        }
        Ok(())
    }

    /// The size of a set in this box, from a point of it and its least `slope . u`.
    ///
    /// For x and y above the corner l, `|x - y|^2 <= |x - l|^2 + |y - l|^2`. The same holds below
    /// the upper corner.
    pub fn size(&self, center: &[f64], least: impl Fn(&[f64]) -> Result<f64>) -> Result<Size> {
        let diagonal = self.diagonal();
        if diagonal <= (POINT * scaled_norm(center.iter().copied())).max(f64::MIN_POSITIVE) {
            return Ok(Size::default());
        }
        let farthest = |from| self.farthest(from, &least);
        let radius = farthest(center)?;
        let corner = farthest(&self.lower)?.min(farthest(&self.upper)?);
        let diameter = diagonal.min(2.0 * radius).min(std::f64::consts::SQRT_2 * corner);
        Ok(Size { radius: radius.min(diameter), diameter })
    }

    /// A bound on the distance from a point. Each `(u - from)^2` lies under its chord across the side.
    fn farthest(&self, from: &[f64], least: impl Fn(&[f64]) -> Result<f64>) -> Result<f64> {
        let (unit, mut slope) = (self.diagonal(), zeros(from.len())?);
        let (mut constant, mut at_from, mut terms) = (0.0, 0.0, 0.0);
        for ((slope, from), (low, high)) in slope.iter_mut().zip(from).zip(self.sides()) {
            let (below, above) = ((from - low) / unit, (high - from) / unit);
            *slope = below - above;
            constant += below * above;
            at_from += *slope * from;
            terms += (*slope * from).abs();
        }
        let rise = (at_from - least(&slope)?).max(f64::EPSILON * terms);
        Ok(unit * (constant + rise / unit).sqrt())
    }
}
