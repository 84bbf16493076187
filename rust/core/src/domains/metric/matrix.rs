//! Projection in the norm of a matrix that the user gives, to nearly the last bit.
//!
//! Residuals are summed in twice the precision, so refinement removes what a factorisation loses.

use crate::check;
use crate::error::{Result, require};
use crate::kernels::buffer::{copied, zeros};
use crate::kernels::cholesky::Cholesky;
use crate::kernels::extended::Extended;
use crate::kernels::vector::{assign, combine, dot, norm};

/// Mirrored entries may differ by this fraction of their diagonal entries, as a computed inverse's do.
const ASYMMETRY: f64 = 1e-6;
/// Each refinement gains the digits that the condition number leaves.
pub const REFINEMENTS: usize = 4;
/// Newton's method takes a few dozen steps at worst.
const NEWTON_STEPS: usize = 200;

/// A symmetric positive definite matrix A, scaled so that its largest entry is near 1.
#[derive(Debug)]
pub struct Metric {
    entries: Vec<f64>,
    dim: usize,
}

impl Metric {
    pub(crate) fn new(matrix: &[f64], dim: usize) -> Result<Self> {
        require!(
            dim.checked_mul(dim) == Some(matrix.len()),
            "metric must have shape ({dim}, {dim}), got {} entries",
            matrix.len()
        );
        check::finite_rows("metric", matrix, dim)?;
        let (given, unit) = (|i: usize, j: usize| matrix[i * dim + j], binary_unit(matrix));
        let mut entries = zeros(matrix.len())?;
        for i in 0..dim {
            require!(
                given(i, i) > 0.0,
                "metric must be positive definite, got {:?} on its diagonal in row {i}",
                given(i, i)
            );
            for j in 0..=i {
                let (low, high) = (given(i, j), given(j, i));
                require!(
                    (low - high).abs() <= ASYMMETRY * given(i, i).sqrt() * given(j, j).sqrt(),
                    "metric must be symmetric, got {high:?} at ({j}, {i}) and {low:?} at ({i}, {j})"
                );
                entries[i * dim + j] = (low / unit).midpoint(high / unit);
                entries[j * dim + i] = entries[i * dim + j];
            }
        }
        let metric = Self { entries, dim };
        require!(
            Cholesky::new(dim, |i, j| metric.row(i)[j])?.is_some(),
            "metric must be positive definite, got a matrix that is indefinite, or singular in float64"
        );
        Ok(metric)
    }

    /// One row of the matrix.
    pub fn row(&self, i: usize) -> &[f64] {
        &self.entries[i * self.dim..][..self.dim]
    }

    /// The direction `w` of the point nearest to the unit vector `z` on a sphere of radius below 1.
    ///
    /// It solves `(radius A + shift I) w = A z` with `|w| = 1`. As in Moré and Sorensen's method,
    /// `1/|w|` is concave in the shift, so Newton's steps climb to the root and never pass it.
    pub(crate) fn onto_sphere(&self, z: &[f64], radius: f64) -> Result<Vec<f64>> {
        let (mut w, mut way, mut change) = (copied(z)?, zeros(self.dim)?, zeros(self.dim)?);
        for (i, pull) in change.iter_mut().enumerate() {
            *pull = Extended::dot(self.row(i), z).rounded();
        }
        let trace: f64 = (0..self.dim).map(|i| self.row(i)[i]).sum();
        let mut shift = (norm(&change) - radius * trace).max(0.0);
        let mut direction = copied(z)?;
        for _ in 0..NEWTON_STEPS {
            let shifted = |i, j| radius * self.row(i)[j] + if i == j { shift } else { 0.0 };
            let Some(factor) = Cholesky::new(self.dim, shifted)? else {
                shift = (2.0 * shift).max(f64::EPSILON * radius).max(f64::MIN_POSITIVE);
                continue;
            };
            w.fill(0.0);
            for _ in 0..REFINEMENTS {
                assign(&mut way, z, &w, |z, w| w.mul_add(-radius, z));
                for (i, residual) in change.iter_mut().enumerate() {
                    *residual =
                        Extended::dot(self.row(i), &way).plus_product(-shift, w[i]).rounded();
                }
                factor.solve(&mut change);
                combine(&mut w, &change, |w, change| w + change);
            }
            let length = norm(&w);
            if !length.is_normal() {
                break;
            }
            combine(&mut direction, &w, |_, w| w / length);
            change.copy_from_slice(&direction);
            factor.solve(&mut change);
            let next = shift + (length - 1.0) / dot(&direction, &change);
            if length <= 1.0 + f64::EPSILON || !next.is_finite() || next <= shift {
                break;
            }
            shift = next;
        }
        Ok(direction)
    }
}

/// A power of two near the largest size among finite values. Dividing by it rounds nothing.
pub fn binary_unit(values: &[f64]) -> f64 {
    let largest = values.iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits())
}
