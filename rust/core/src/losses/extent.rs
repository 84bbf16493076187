//! How far a domain's actions reach, for bounding gradients.

use super::PredictionLoss;
use crate::domains::{Ball, Cuboid, Domain};
use crate::error::Result;
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{combine, norm};

/// A domain, with an allowance for the rounding of its actions.
#[derive(Debug)]
pub struct Extent<'a> {
    domain: &'a Domain,
    reach: f64,
    /// Far from the origin, rounding moves an action by this much.
    blur: f64,
    opposite: Vec<f64>,
    /// The domain's centre, once a sparse row has asked for it.
    center: Vec<f64>,
}

impl<'a> Extent<'a> {
    pub(super) fn of(domain: &'a Domain) -> Result<Self> {
        let origin = zeros(domain.dim())?;
        let reach = domain.farthest(&origin)?;
        let blur = (domain.dim() + 2) as f64 * f64::EPSILON * reach;
        Ok(Self { domain, reach, blur, opposite: origin, center: Vec::new() })
    }

    /// The domain itself.
    pub fn domain(&self) -> &Domain {
        self.domain
    }

    /// At least the length of any point of the domain.
    pub fn reach(&self) -> f64 {
        self.reach
    }

    /// At least the distance from `point` to any action.
    pub fn farthest(&self, point: &[f64]) -> Result<f64> {
        Ok(self.domain.farthest(point)? + self.blur)
    }

    /// The values that `row . x` can take.
    pub fn predictions(&mut self, row: &[f64]) -> Result<Predictions> {
        combine(&mut self.opposite, row, |_, a| -a);
        let (least, most) = (self.domain.least(row)?, -self.domain.least(&self.opposite)?);
        Ok(Predictions { least, most, blur: self.blur * norm(row) })
    }

    /// As [`predictions`](Self::predictions). On a ball or a box it costs only the row's entries.
    pub(super) fn sparse_predictions(
        &mut self,
        columns: &[u32],
        values: &[f64],
    ) -> Result<Predictions> {
        let (entries, length) = (columns.iter().map(|&i| i as usize).zip(values), norm(values));
        let (least, most) = if let Some(cuboid) = self.domain.downcast::<Cuboid>() {
            let ends = entries.map(|(i, a)| (a * cuboid.lower()[i], a * cuboid.upper()[i]));
            ends.fold((0.0, 0.0), |(least, most), (a, b)| (least + a.min(b), most + a.max(b)))
        } else if self.domain.downcast::<Ball>().is_some() {
            if self.center.is_empty() {
                self.center = self.domain.center()?;
            }
            let middle: f64 = entries.map(|(i, a)| a * self.center[i]).sum();
            (middle - self.domain.radius() * length, middle + self.domain.radius() * length)
        } else {
            let mut row = zeros(self.domain.dim())?;
            entries.for_each(|(i, a)| row[i] = *a);
            return self.predictions(&row);
        };
        Ok(Predictions { least, most, blur: self.blur * length })
    }
}

/// The values that a prediction can take in a domain.
#[derive(Clone, Copy, Debug)]
pub struct Predictions {
    /// At most the least.
    pub least: f64,
    /// At least the greatest.
    pub most: f64,
    /// Rounding can carry a prediction this far past either.
    pub blur: f64,
}

impl Predictions {
    /// The larger size of the derivative at the two ends. By convexity, none between is larger.
    pub fn steepest_end(self, loss: &impl PredictionLoss, y: f64) -> Result<f64> {
        let size = |p| loss.at(p, y).map(|(_, slope)| slope.abs());
        Ok(size(self.least - self.blur)?.max(size(self.most + self.blur)?))
    }
}
