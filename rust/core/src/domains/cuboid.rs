//! The box, which Rust's own `Box` keeps from that name.

use std::sync::Arc;

use super::convex_set::{ConvexSet, slack};
use super::euclidean::onto_box;
use super::metric::{ActiveSet, Metric};
use crate::check;
use crate::error::{Error, Result, require};
use crate::kernels::buffer::{copied, filled};
use crate::kernels::vector::{combine, distance, norm, scaled_norm};
use crate::kinds::{Arguments, Array, Kind, Named};

/// The points between two corners, which may be equal in any coordinate. Clones share their numbers.
#[derive(Clone, Debug)]
pub struct Cuboid {
    lower: Arc<Vec<f64>>,
    upper: Arc<Vec<f64>>,
}

impl Cuboid {
    /// The box between these corners.
    pub fn new(lower: Vec<f64>, upper: Vec<f64>) -> Result<Self> {
        check::dimension(lower.len())?;
        check::point("lower", &lower, lower.len())?;
        check::point("upper", &upper, lower.len())?;
        for (i, (low, high)) in lower.iter().zip(&upper).enumerate() {
            if low > high {
                let reason = format!("lower must be at most upper, got {low:?} > {high:?}");
                return Err(Error::invalid(reason).at_column(i));
            }
        }
        let diameter = distance(&upper, &lower);
        require!(!diameter.is_subnormal(), "the diameter must not be subnormal, got {diameter:?}");
        Ok(Self { lower: lower.into(), upper: upper.into() })
    }

    /// From named arguments, with a dimension to fall back on.
    pub(super) fn read(given: &dyn Arguments, otherwise: Option<usize>) -> Result<Self> {
        let lower = given.required("lower", Arguments::array)?;
        let upper = given.required("upper", Arguments::array)?;
        let dim =
            given.size("dim")?.or(lower.shape.last().or(upper.shape.last()).copied()).or(otherwise);
        let dim = dim
            .ok_or_else(|| Error::invalid("dim is needed when lower and upper are both scalars"))?;
        check::dimension(dim)?;
        let corner = |name, bound: Array| match bound.shape[..] {
            [] => filled(dim, bound.values[0]),
            [length] if length == dim => Ok(bound.values),
            _ => Err(bound.wrong_shape(name, &format!("({dim},) or ()"))),
        };
        Self::new(corner("lower", lower)?, corner("upper", upper)?)
    }

    /// Each coordinate's least value.
    pub fn lower(&self) -> &[f64] {
        &self.lower
    }

    /// Each coordinate's greatest value.
    pub fn upper(&self) -> &[f64] {
        &self.upper
    }

    /// The cube that is as flat as this box, and each side over the cube's where both have diameter 1.
    pub fn as_cube(&self) -> Result<(Self, Vec<f64>)> {
        let (mut upper, mut stretch) = (copied(&self.upper)?, copied(&self.upper)?);
        combine(&mut upper, &self.lower, |high, low| f64::from(low < high));
        let (cube_size, size) = (norm(&upper), self.diameter().max(f64::MIN_POSITIVE));
        combine(&mut stretch, &self.lower, |high, low| (high - low) / size * cube_size);
        Ok((Self { lower: filled(self.dim(), 0.0)?.into(), upper: upper.into() }, stretch))
    }

    /// Each coordinate's least and greatest value.
    pub fn sides(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        self.lower.iter().copied().zip(self.upper.iter().copied())
    }
}

impl Kind for Cuboid {
    const NAME: &str = "Box";
    const VERSION: u32 = 1;

    /// Either corner may be a scalar. If both are, it needs `dim`.
    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Self::read(given, None)
    }

    fn arguments(&self) -> Named<'_> {
        vec![("lower", self.lower().into()), ("upper", self.upper().into())]
    }
}

impl ConvexSet for Cuboid {
    fn dim(&self) -> usize {
        self.lower.len()
    }

    fn center(&self) -> Result<Vec<f64>> {
        let mut middle = copied(&self.lower)?;
        combine(&mut middle, &self.upper, f64::midpoint);
        Ok(middle)
    }

    fn radius(&self) -> f64 {
        self.diameter() / 2.0
    }

    fn project(&self, x: &mut [f64]) -> Result<()> {
        onto_box(x, &self.lower, &self.upper);
        Ok(())
    }

    fn footprint(&self) -> f64 {
        2.0 * self.dim() as f64
    }

    fn diameter(&self) -> f64 {
        distance(&self.upper, &self.lower)
    }

    fn contains(&self, x: &[f64]) -> Result<bool> {
        Ok(x.iter().zip(self.sides()).all(|(x, (low, high))| {
            (low - slack(high - low, low)..=high + slack(high - low, high)).contains(x)
        }))
    }

    fn least(&self, slope: &[f64]) -> Result<f64> {
        Ok(slope.iter().zip(self.sides()).map(|(s, (low, high))| (s * low).min(s * high)).sum())
    }

    fn farthest(&self, x: &[f64]) -> Result<f64> {
        Ok(scaled_norm(x.iter().zip(self.sides()).map(|(x, (low, high))| (x - low).max(high - x))))
    }

    fn make_tangent(&self, gradient: &mut [f64]) {
        for (g, (low, high)) in gradient.iter_mut().zip(self.sides()) {
            *g = if low < high { *g } else { 0.0 };
        }
    }

    fn project_in(&self, metric: &Metric, x: &[f64], nearest: &mut [f64]) -> Result<()> {
        ActiveSet::new(metric, Some((&self.lower, &self.upper)), x, nearest).run()
    }

    fn may_fail(&self) -> bool {
        false
    }
}
