//! Sequences of losses, one for each row of a matrix.

mod sparse;

use prefetch_index::prefetch_index;

use super::{AnyLoss, Extent, Pattern, TargetRule};
use crate::check;
use crate::domains::Domain;
use crate::error::{Result, require};
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{combine, dot, norm, unrolled};

/// Round t's loss is its [`Loss`](super::Loss) on row t, plus `l2 / 2 |x|^2`.
///
/// `A` is whatever holds the numbers, such as `&[f64]` or `Vec<f64>`.
#[derive(Clone, Debug)]
pub struct Losses<A> {
    loss: AnyLoss,
    /// Every number of the matrix, or only those in its `pattern`.
    rows: A,
    pattern: Option<Pattern>,
    width: usize,
    dim: usize,
    targets: Option<A>,
    l2: f64,
    strong_convexity: f64,
}

impl<A: AsRef<[f64]>> Losses<A> {
    /// `rows` is a row-major matrix of `width` columns. A loss that reads a y needs `targets`.
    pub fn new(
        loss: impl Into<AnyLoss>,
        rows: A,
        width: usize,
        targets: Option<A>,
        l2: f64,
    ) -> Result<Self> {
        let loss = loss.into();
        let (name, numbers) = (loss.inputs().rows, rows.as_ref().len());
        require!(
            numbers.is_multiple_of(width),
            "{name} must hold whole rows of {width}, got {numbers} numbers"
        );
        check::nonnegative("l2", l2)?;
        check::nonnegative("strong_convexity", loss.strong_convexity())?;
        check::finite_rows(name, rows.as_ref(), width)?;
        let (dim, strong_convexity) = (loss.dim(width), l2 + loss.strong_convexity());
        let losses = Self { loss, rows, pattern: None, width, dim, targets, l2, strong_convexity };
        losses.check_targets()?;
        Ok(losses)
    }

    fn check_targets(&self) -> Result<()> {
        let asked = self.loss.inputs().targets;
        let reads_y = !matches!(asked, TargetRule::None);
        require!(
            self.targets.is_some() == reads_y,
            "{} losses take {} y",
            self.loss.name(),
            if reads_y { "a" } else { "no" }
        );
        let Some(targets) = self.targets.as_ref().map(A::as_ref) else { return Ok(()) };
        check::vector("y", targets, self.len())?;
        if let TargetRule::Checked(check) = asked { check(targets) } else { Ok(()) }
    }

    /// The loss that each row is given to.
    pub fn loss(&self) -> &AnyLoss {
        &self.loss
    }

    /// The number of rounds.
    pub fn len(&self) -> usize {
        let dense = || self.rows.as_ref().len().checked_div(self.width).unwrap_or(0);
        self.pattern.as_ref().map_or_else(dense, Pattern::rows)
    }

    /// Whether there are no rounds.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The weight of the added `|x|^2 / 2`.
    pub fn l2(&self) -> f64 {
        self.l2
    }

    /// A modulus that every round's loss has.
    pub fn strong_convexity(&self) -> f64 {
        self.strong_convexity
    }

    /// Round t's loss at x.
    pub fn value(&self, t: usize, x: &[f64]) -> Result<f64> {
        check::representable("the loss", self.checked(t, x)?.0)
    }

    /// Round t's gradient at x.
    pub fn gradient(&self, t: usize, x: &[f64]) -> Result<Vec<f64>> {
        let gradient = self.checked(t, x)?.1;
        check::representable("the gradient", norm(&gradient))?;
        Ok(gradient)
    }

    /// Round t's loss and gradient at x, from one evaluation.
    pub fn tangent(&self, t: usize, x: &[f64]) -> Result<(f64, Vec<f64>)> {
        let (value, gradient) = self.checked(t, x)?;
        check::representable("the loss", value)?;
        check::representable("the gradient", norm(&gradient))?;
        Ok((value, gradient))
    }

    /// Every round's loss at x.
    pub fn values(&self, x: &[f64]) -> Result<Vec<f64>> {
        check::vector("x", x, self.dim)?;
        if self.pattern.is_some() {
            return self.sparse_values(x);
        }
        let (mut values, mut gradient) = (zeros(self.len())?, zeros(self.dim)?);
        for (t, value) in values.iter_mut().enumerate() {
            let found = self
                .evaluate(t, x, &mut gradient)
                .and_then(|found| check::representable("the loss", found));
            *value = found.map_err(|error| error.at_row(t as u64))?;
        }
        Ok(values)
    }

    /// Every round's loss at x, and every round's gradient, as the rows of a matrix.
    pub fn tangents(&self, x: &[f64]) -> Result<(Vec<f64>, Vec<f64>)> {
        check::vector("x", x, self.dim)?;
        let mut values = zeros(self.len())?;
        let mut gradients = zeros(self.len().saturating_mul(self.dim))?;
        for (t, value) in values.iter_mut().enumerate() {
            let gradient = &mut gradients[t * self.dim..][..self.dim];
            let found = self.evaluate(t, x, gradient).and_then(|found| {
                check::representable("the gradient", norm(gradient))?;
                check::representable("the loss", found)
            });
            *value = found.map_err(|error| error.at_row(t as u64))?;
        }
        Ok((values, gradients))
    }

    /// A positive bound on the length of every round's gradient, anywhere in the domain.
    pub fn lipschitz(&self, domain: &Domain) -> Result<f64> {
        if self.is_empty() {
            return Ok(1.0);
        }
        require!(
            domain.dim() == self.dim,
            "domain must have dim {}, as the losses do, got {}",
            self.dim,
            domain.dim()
        );
        let (mut extent, mut longest) = (Extent::of(domain)?, 0.0f64);
        for t in 0..self.len() {
            let length = if self.pattern.is_some() {
                self.longest_sparse_gradient(t, &mut extent)
            } else {
                let (row, y) = self.row(t);
                self.loss.longest_gradient(row, y, &mut extent)
            };
            let length = length.and_then(|length| check::representable("the gradient", length));
            longest = longest.max(length.map_err(|error| error.at_row(t as u64))?);
        }
        longest += self.l2 * extent.reach();
        // Learners divide by the bound, and any is true of gradients that are all zero.
        check::representable(
            "the gradient",
            if longest == 0.0 { 1.0 } else { longest.max(f64::MIN_POSITIVE) },
        )
    }

    fn checked(&self, t: usize, x: &[f64]) -> Result<(f64, Vec<f64>)> {
        require!(t < self.len(), "t must be below the number of rows, {}, got {t}", self.len());
        check::vector("x", x, self.dim)?;
        let mut gradient = zeros(self.dim)?;
        Ok((self.evaluate(t, x, &mut gradient)?, gradient))
    }

    #[inline(always)]
    fn row(&self, t: usize) -> (&[f64], f64) {
        let y = self.targets.as_ref().map_or(0.0, |targets| targets.as_ref()[t]);
        (&self.rows.as_ref()[t * self.width..][..self.width], y)
    }

    /// Write round t's gradient at x, and return its loss. Either may have overflowed.
    #[inline(always)]
    pub(crate) fn evaluate(&self, t: usize, x: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let value = if self.pattern.is_some() {
            self.evaluate_sparse(t, x, gradient)?
        } else {
            let (row, y) = self.row(t);
            let value = self.loss.evaluate(row, y, x, gradient)?;
            // The next row's cache lines. A round is too long for the processor to foresee them.
            (0..row.len().min(512) / 8).for_each(|line| prefetch_index(row, row.len() + 8 * line));
            value
        };
        Ok(if self.l2 == 0.0 { value } else { value + penalize(self.l2, x, gradient) })
    }
}

/// Add the gradient of `l2 / 2 |x|^2`, and return its value.
fn penalize(l2: f64, x: &[f64], gradient: &mut [f64]) -> f64 {
    unrolled(
        x.len(),
        #[inline(always)]
        |dim| {
            let x = &x[..dim];
            combine(&mut gradient[..dim], x, move |g, x| g + l2 * x);
            l2 / 2.0 * dot(x, x)
        },
    )
}
