//! Sequences of losses, one for each row of a matrix.

mod kind;

pub use kind::Loss;

use crate::check;
use crate::domains::Domain;
use crate::error::{Result, require};
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{assign, combine, dot, norm, unrolled};

/// Round t's loss is its [`Loss`] on row t, plus `l2 / 2 |x|^2`.
///
/// `A` is whatever holds the numbers, such as `&[f64]` or `Vec<f64>`.
#[derive(Clone, Debug)]
pub struct Losses<A> {
    loss: Loss,
    rows: A,
    dim: usize,
    targets: Option<A>,
    l2: f64,
}

impl<A: AsRef<[f64]>> Losses<A> {
    /// `rows` is a row-major matrix of `dim` columns. The kinds that read a y need `targets`.
    pub fn new(loss: Loss, rows: A, dim: usize, targets: Option<A>, l2: f64) -> Result<Self> {
        let (name, numbers) = (loss.rows_name(), rows.as_ref().len());
        require!(
            numbers.is_multiple_of(dim),
            "{name} must hold whole rows of {dim}, got {numbers} numbers"
        );
        require!(
            targets.is_some() == loss.has_targets(),
            "{loss:?} losses take {} y",
            if loss.has_targets() { "a" } else { "no" }
        );
        check::nonnegative("l2", l2)?;
        check::finite_rows(name, rows.as_ref(), dim)?;
        let losses = Self { loss, rows, dim, targets, l2 };
        let targets = losses.targets.as_ref().map(A::as_ref);
        if let Some(targets) = targets {
            check::length("y", targets, losses.len())?;
            check::finite("y", targets)?;
        }
        loss.validate(targets.unwrap_or_default())?;
        Ok(losses)
    }

    /// The number of rounds.
    pub fn len(&self) -> usize {
        self.rows.as_ref().len().checked_div(self.dim).unwrap_or(0)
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
        self.l2 + f64::from(self.loss == Loss::Quadratic)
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

    /// Every round's loss at x.
    pub fn values(&self, x: &[f64]) -> Result<Vec<f64>> {
        check::vector("x", x, self.dim)?;
        let (mut values, mut gradient) = (zeros(self.len())?, zeros(self.dim)?);
        for (t, value) in values.iter_mut().enumerate() {
            let found = self
                .evaluate(t, x, &mut gradient)
                .and_then(|found| check::representable("the loss", found));
            *value = found.map_err(|error| error.at_row(t as u64))?;
        }
        Ok(values)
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
        // Far from the origin, rounding moves an action, and its prediction, by this much.
        let reach = domain.farthest(&zeros(self.dim)?)?;
        let blur = (self.dim + 2) as f64 * f64::EPSILON * reach;
        let (mut longest, mut opposite) = (0.0f64, zeros(self.dim)?);
        for t in 0..self.len() {
            let (row, y) = self.row(t);
            let length = if self.loss == Loss::Quadratic {
                Ok(domain.farthest(row)? + blur)
            } else {
                combine(&mut opposite, row, |_, a| -a);
                let (ends, size) = ((domain.least(row)?, -domain.least(&opposite)?), norm(row));
                self.loss.steepest(ends, blur * size, y).map(|slope| slope * size)
            };
            let length = length.and_then(|length| check::representable("the gradient", length));
            longest = longest.max(length.map_err(|error| error.at_row(t as u64))?);
        }
        longest += self.l2 * reach;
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
        (&self.rows.as_ref()[t * self.dim..][..self.dim], y)
    }

    /// Write round t's gradient at x, and return its loss. Either may have overflowed.
    pub(crate) fn evaluate(&self, t: usize, x: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let (row, y) = self.row(t);
        unrolled(
            row.len(),
            #[inline(always)]
            |dim| self.at(&row[..dim], y, &x[..dim], &mut gradient[..dim]),
        )
    }

    #[inline(always)]
    fn at(&self, row: &[f64], y: f64, x: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let value = if self.loss == Loss::Quadratic {
            assign(gradient, x, row, |x, center| x - center);
            dot(gradient, gradient) / 2.0
        } else {
            let prediction = dot(row, x);
            if !(prediction.is_finite() && y.is_finite()) {
                return Err(self.diagnose(row, y));
            }
            let (value, slope) = self.loss.at(prediction, y)?;
            combine(gradient, row, |_, a| slope * a);
            value
        };
        if self.l2 == 0.0 {
            return Ok(value);
        }
        combine(gradient, x, |g, x| g + self.l2 * x);
        Ok(value + self.l2 / 2.0 * dot(x, x))
    }

    /// Borrowed numbers may have changed since they were checked.
    #[cold]
    fn diagnose(&self, row: &[f64], y: f64) -> crate::Error {
        let spoilt = check::finite(self.loss.rows_name(), row).and(check::finite("y", &[y]));
        spoilt.err().unwrap_or_else(|| crate::Error::overflow("the prediction"))
    }
}
