//! What each model's mathematics gives to [`Model`](super::Model).

use std::fmt::Debug;

use crate::error::Result;
use crate::state::{Reader, Writer};

/// A way to predict and learn. Its rows have the right length, and values that its task allows.
pub(crate) trait Rule: Debug + Send {
    /// The mean, the quantile or P(y = 1). The caller refuses a result that is not finite.
    fn predict(&self, x: &[f64]) -> f64;

    /// Refuse a row that [`learn`](Self::learn) could not take without overflow.
    fn check(&self, _x: &[f64], _y: f64) -> Result<()> {
        Ok(())
    }

    /// Learn a row of positive weight, without allocating. Returns how many rows this set aside.
    fn learn(&mut self, x: &[f64], y: f64, weight: f64) -> u64;

    /// Write each column's coefficient, in the user's units, and return the intercept.
    fn coefficients(&self, coefficients: &mut [f64]) -> f64;

    /// Add a last column, which was 0 in all earlier rows. A failure changes nothing.
    fn add_column(&mut self) -> Result<()>;

    fn save(&self, out: &mut Writer) -> Result<()>;

    /// Overwrite a fresh rule. Whatever this accepts must play on without NaN or a panic.
    fn restore(&mut self, input: &mut Reader) -> Result<()>;
}
