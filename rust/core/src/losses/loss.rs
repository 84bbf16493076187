//! What a run needs to know of its loss.

use std::ops::Deref;
use std::sync::Arc;

use super::{Extent, PredictionLoss};
use crate::error::Result;
use crate::kinds::AnyKind;

/// A convex function of the action, given one row of a matrix and its target y.
///
/// A function of the prediction `row . x` implements [`PredictionLoss`] instead, and so gets this.
/// A loss that reads no targets is given a y of 0.
pub trait Loss: AnyKind {
    /// The data that it reads.
    fn inputs(&self) -> LossInputs;

    /// The number of coordinates of an action, when rows have `width` numbers.
    fn dim(&self, width: usize) -> usize;

    /// A modulus that it has on every row, which may be 0.
    fn strong_convexity(&self) -> f64;

    /// Write the whole gradient at x, and return the loss. The caller checks both for overflow.
    fn evaluate(&self, row: &[f64], y: f64, x: &[f64], gradient: &mut [f64]) -> Result<f64>;

    /// A bound on the gradient's length anywhere in the domain, or an error if none is known.
    fn longest_gradient(&self, row: &[f64], y: f64, domain: &mut Extent) -> Result<f64>;

    /// Itself, if it is a [`PredictionLoss`].
    fn of_prediction(&self) -> Option<&dyn PredictionLoss>;
}

/// The data that a loss reads.
#[derive(Clone, Copy, Debug)]
pub struct LossInputs {
    /// What users call the matrix.
    pub rows: &'static str,
    /// What it asks of y.
    pub targets: TargetRule,
}

impl LossInputs {
    /// A matrix `X`, and any number as a target.
    pub const REGRESSION: Self = Self { rows: "X", targets: TargetRule::Any };
}

/// What a loss asks of its targets. They are always finite, and there is one for each row.
#[derive(Clone, Copy, Debug)]
pub enum TargetRule {
    /// It reads none.
    None,
    /// Any numbers will do.
    Any,
    /// Together, they must pass this check.
    Checked(fn(&[f64]) -> Result<()>),
}

/// Any [`Loss`], whose methods it has.
#[derive(Clone, Debug)]
pub struct AnyLoss(Arc<dyn Loss>);

impl<L: Loss> From<L> for AnyLoss {
    fn from(loss: L) -> Self {
        Self(Arc::new(loss))
    }
}

impl Deref for AnyLoss {
    type Target = dyn Loss;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

/// Make a unit struct a [`Kind`](crate::kinds::Kind) of the same name.
macro_rules! takes_no_arguments {
    ($loss:ident) => {
        impl $crate::kinds::Kind for $loss {
            const NAME: &str = stringify!($loss);
            const VERSION: u32 = 1;

            fn from_arguments(_: &dyn $crate::kinds::Arguments) -> $crate::Result<Self> {
                Ok(Self)
            }

            fn arguments(&self) -> $crate::kinds::Named<'_> {
                Vec::new()
            }
        }
    };
}
pub(super) use takes_no_arguments;
