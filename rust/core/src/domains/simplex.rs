//! The probability simplex.

use super::convex_set::{ConvexSet, slack};
use super::euclidean::onto_simplex;
use super::metric::{ActiveSet, Metric};
use crate::check;
use crate::error::Result;
use crate::kernels::buffer::filled;
use crate::kernels::vector::scaled_norm;
use crate::kinds::{Arguments, Kind, Named};

/// The points whose coordinates are at least 0 and sum to 1.
#[derive(Clone, Debug)]
pub struct Simplex {
    dim: usize,
}

impl Simplex {
    /// The simplex of `dim` shares.
    pub fn new(dim: usize) -> Result<Self> {
        check::dimension(dim).map(|()| Self { dim })
    }
}

impl Kind for Simplex {
    const NAME: &str = "Simplex";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Self::new(given.required("dim", Arguments::size)?)
    }

    fn arguments(&self) -> Named<'_> {
        vec![("dim", self.dim.into())]
    }
}

impl ConvexSet for Simplex {
    fn dim(&self) -> usize {
        self.dim
    }

    fn center(&self) -> Result<Vec<f64>> {
        filled(self.dim, 1.0 / self.dim as f64)
    }

    fn radius(&self) -> f64 {
        (1.0 - 1.0 / self.dim as f64).sqrt()
    }

    fn project(&self, x: &mut [f64]) -> Result<()> {
        onto_simplex(x);
        // Very many coordinates share the threshold's rounding error, which adds up.
        let sum: f64 = x.iter().sum();
        if (sum - 1.0).abs() > 1e-14 {
            x.iter_mut().for_each(|share| *share /= sum);
        }
        Ok(())
    }

    fn footprint(&self) -> f64 {
        0.0
    }

    fn diameter(&self) -> f64 {
        if self.dim == 1 { 0.0 } else { std::f64::consts::SQRT_2 }
    }

    fn contains(&self, x: &[f64]) -> Result<bool> {
        let slack = slack(1.0, 0.0);
        Ok(x.iter().all(|&share| share >= -slack) && (x.iter().sum::<f64>() - 1.0).abs() <= slack)
    }

    fn least(&self, slope: &[f64]) -> Result<f64> {
        Ok(slope.iter().copied().fold(f64::INFINITY, f64::min))
    }

    fn farthest(&self, x: &[f64]) -> Result<f64> {
        let vertex = (0..x.len()).min_by(|&i, &j| x[i].total_cmp(&x[j]));
        Ok(scaled_norm(x.iter().enumerate().map(|(i, x)| x - f64::from(Some(i) == vertex))))
    }

    fn make_tangent(&self, gradient: &mut [f64]) {
        // Gaps to the first coordinate are exactly zero for a constant gradient.
        let first = gradient[0];
        let mean = gradient.iter().map(|g| g - first).sum::<f64>() / self.dim as f64;
        gradient.iter_mut().for_each(|g| *g = (*g - first) - mean);
    }

    fn project_in(&self, metric: &Metric, x: &[f64], nearest: &mut [f64]) -> Result<()> {
        ActiveSet::new(metric, None, x, nearest).run()
    }

    fn may_fail(&self) -> bool {
        false
    }
}
