//! A box's points with a given sum.

use super::convex_set::ConvexSet;
use super::cuboid::Cuboid;
use super::hull::{Hull, Size};
use super::workspace::with_workspace;
use crate::check;
use crate::error::{Result, require};
use crate::kernels::buffer::{copied, filled};
use crate::kernels::extended::Extended;
use crate::kernels::vector::{assign, combine, dot};
use crate::kinds::{Arguments, Kind, Named};

/// The points of a box whose coordinates sum to a total.
#[derive(Clone, Debug)]
pub struct CappedSimplex {
    bounds: Cuboid,
    total: f64,
    /// The bounds, less what the total puts out of reach.
    hull: Hull,
    /// 1 for each coordinate that can move, and 0 for the others.
    moves: Vec<f64>,
    center: Vec<f64>,
    size: Size,
}

fn sum(values: &[f64]) -> f64 {
    values.iter().fold(Extended::default(), |sum, &value| sum.plus(value)).rounded()
}

impl CappedSimplex {
    /// The points of `bounds` that sum to `total`.
    pub fn new(bounds: Cuboid, total: f64) -> Result<Self> {
        require!(total.is_finite(), "total must be finite, got {total:?}");
        let (least, most) = (sum(bounds.lower()), sum(bounds.upper()));
        let rounding =
            |corner: &[f64]| 2.0 * f64::EPSILON * corner.iter().map(|x| x.abs()).sum::<f64>();
        let (below, above) = (rounding(bounds.lower()), rounding(bounds.upper()));
        require!(
            (least - below..=most + above).contains(&total),
            "the domain is empty: total must be between the sums of lower and upper, \
             {least:?} and {most:?}, got {total:?}"
        );
        let (mut hull, ones) = (Hull::new(&bounds)?, filled(bounds.dim(), 1.0)?);
        if total <= least + below {
            hull.upper.copy_from_slice(bounds.lower());
        } else if total >= most - above {
            hull.lower.copy_from_slice(bounds.upper());
        } else {
            hull.cut(&ones, total, 1.0)?;
            hull.cut(&ones, total, -1.0)?;
        }

        let (least, most) = (sum(&hull.lower), sum(&hull.upper));
        let share = if least < most { (total - least) / (most - least) } else { 0.0 };
        let mut center = copied(&hull.lower)?;
        combine(&mut center, &hull.upper, |low, high| {
            (low + share * (high - low)).clamp(low, high)
        });
        let mut moves = ones;
        assign(&mut moves, &hull.lower, &hull.upper, |low, high| f64::from(low < high));
        let mut set = Self { bounds, total, hull, moves, center, size: Size::default() };
        set.size = set.hull.size(&set.center, |slope| set.least(slope))?;
        Ok(set)
    }
}

impl Kind for CappedSimplex {
    const NAME: &str = "CappedSimplex";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Self::new(Cuboid::from_arguments(given)?, given.number("total")?.unwrap_or(1.0))
    }

    fn arguments(&self) -> Named<'_> {
        let mut named = self.bounds.arguments();
        named.push(("total", self.total.into()));
        named
    }
}

impl ConvexSet for CappedSimplex {
    fn dim(&self) -> usize {
        self.center.len()
    }

    fn center(&self) -> Result<Vec<f64>> {
        copied(&self.center)
    }

    fn radius(&self) -> f64 {
        self.size.radius
    }

    fn project(&self, x: &mut [f64]) -> Result<()> {
        if self.size.diameter == 0.0 {
            x.copy_from_slice(&self.center);
            return Ok(());
        }
        with_workspace([x.len(), 0, 0], |workspace| {
            workspace.ramps.onto_sum(x, self.hull.sides(), self.total);
            Ok(())
        })
    }

    fn footprint(&self) -> f64 {
        6.0 * self.dim() as f64
    }

    fn diameter(&self) -> f64 {
        self.size.diameter
    }

    /// Fill the cheapest coordinates first.
    fn least(&self, slope: &[f64]) -> Result<f64> {
        let mut order: Vec<_> = (0..slope.len()).collect();
        order.sort_by(|&i, &j| slope[i].total_cmp(&slope[j]));
        let (mut left, mut least) = (self.total - sum(&self.hull.lower), Extended::default());
        for i in order {
            let taken = left.clamp(0.0, self.hull.upper[i] - self.hull.lower[i]);
            left -= taken;
            least = least.plus_product(slope[i], self.hull.lower[i] + taken);
        }
        check::representable("the least linear loss", least.rounded())
    }

    fn make_tangent(&self, gradient: &mut [f64]) {
        let first = self.moves.iter().position(|&moves| moves > 0.0);
        let Some(first) = first.filter(|_| self.size.diameter > 0.0).map(|i| gradient[i]) else {
            return gradient.fill(0.0);
        };
        // Gaps to the first coordinate are exactly zero for a constant gradient.
        combine(gradient, &self.moves, |g, moves| (g - first) * moves);
        let mean = dot(gradient, &self.moves) / dot(&self.moves, &self.moves);
        combine(gradient, &self.moves, |g, moves| g - mean * moves);
    }

    fn may_fail(&self) -> bool {
        false
    }
}
