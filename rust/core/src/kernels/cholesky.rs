//! Cholesky's factorisation of one matrix, for work outside the rounds.

use super::buffer::zeros;
use super::triangle::size;
use super::vector::{combine, dot};
use crate::error::Result;

/// `L` with `L L' = A`, as a packed triangle.
pub struct Cholesky(Vec<f64>);

impl Cholesky {
    /// Factorise the matrix whose lower triangle `entry` gives. `None` if not positive definite.
    pub fn new(dim: usize, entry: impl Fn(usize, usize) -> f64) -> Result<Option<Self>> {
        let mut factor = zeros(size(dim))?;
        for i in 0..dim {
            let (done, row) = factor.split_at_mut(size(i));
            for j in 0..i {
                let other = &done[size(j)..size(j + 1)];
                row[j] = (entry(i, j) - dot(&row[..j], &other[..j])) / other[j];
            }
            row[i] = (entry(i, i) - dot(&row[..i], &row[..i])).sqrt();
            if !row[i].is_normal() {
                return Ok(None);
            }
        }
        Ok(Some(Self(factor)))
    }

    /// Replace `b` with `A^-1 b`.
    pub fn solve(&self, b: &mut [f64]) {
        for i in 0..b.len() {
            let row = &self.0[size(i)..];
            b[i] = (b[i] - dot(&row[..i], &b[..i])) / row[i];
        }
        for i in (0..b.len()).rev() {
            let row = &self.0[size(i)..];
            b[i] /= row[i];
            let solved = b[i];
            combine(&mut b[..i], row, |item, entry| item - solved * entry);
        }
    }
}
