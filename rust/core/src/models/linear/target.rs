//! A regressor's target: its unit, and which of its errors are wild.

use super::LARGEST;
use super::column::{NARROWEST, REACH, Span};
use crate::error::Result;
use crate::models::wild::{FENCE, faded};
use crate::state::{Reader, Writer, ensure};

/// An error below this many units is never wild.
const TAME: f64 = 0.5001;

/// Values are measured from the first one, in a unit that keeps their squares in range.
#[derive(Clone, Copy, Debug)]
pub struct TargetScale {
    origin: f64,
    /// 0 until the target varies.
    pub unit: f64,
    /// The largest error of late.
    record: f64,
    /// Of this block.
    span: Span,
}

impl TargetScale {
    /// Labels and logits are taken as they are.
    pub const AS_GIVEN: Self =
        Self { origin: 0.0, unit: 1.0, record: 0.0, span: Span { low: 0.0, high: 0.0 } };

    pub fn starting_at(y: f64) -> Self {
        Self { origin: y, unit: 0.0, record: 0.0, span: Span::at(y) }
    }

    #[inline(always)]
    pub fn standard(&self, y: f64) -> f64 {
        if self.unit > 0.0 { (y - self.origin) / self.unit } else { 0.0 }
    }

    #[inline(always)]
    pub fn in_user_units(&self, prediction: f64) -> f64 {
        self.origin + self.unit * prediction
    }

    #[inline(always)]
    pub fn is_record(&self, error: f64) -> bool {
        error > self.record
    }

    #[inline(always)]
    pub fn is_wild(&self, error: f64) -> bool {
        error > (FENCE * self.record).max(TAME * self.unit).max(NARROWEST)
    }

    /// Raise the record for a wild error. A target that has never varied takes it as it is.
    pub fn set_aside(&mut self, error: f64) {
        let limit = (FENCE * self.record).max(TAME * self.unit);
        self.record = if limit > 0.0 { limit } else { error }.min(LARGEST);
    }

    /// Take in a value and its error. Returns the old unit over the new one, if it grew.
    #[inline(always)]
    pub fn take(&mut self, y: f64, error: f64, rows: u64, starts_block: bool) -> Option<f64> {
        if starts_block {
            self.span = Span::at(y);
        }
        self.span.take(y);
        self.record = faded(self.record, rows).max(error).min(LARGEST);
        let (distance, unit) = ((y - self.origin).abs(), self.unit);
        (distance > (REACH * unit).max(NARROWEST)).then(|| {
            self.unit = distance;
            if unit == 0.0 {
                self.record = error.min(LARGEST);
            }
            unit / distance
        })
    }

    /// Whether the unit is over this many times the block's range.
    pub fn dwarfs(&self, times: f64) -> bool {
        self.span.is_dwarfed_by(self.unit, times)
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&[self.span.low, self.span.high, self.origin, self.unit, self.record])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        (self.span, self.origin) = (Span::restore(input)?, input.number(-LARGEST..=LARGEST)?);
        input.numbers([&mut self.unit, &mut self.record], 0.0..=2.0 * LARGEST)?;
        ensure(self.unit == 0.0 || self.unit > NARROWEST, "the target's unit is too small")
    }
}
