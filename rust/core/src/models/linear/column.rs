//! What a model remembers of one column of raw data, so that its unit and offset do not matter.

use super::LARGEST;
use crate::error::Result;
use crate::state::{Reader, Writer, ensure};

// Thresholds are a little off round numbers, on which whole-numbered data would tie.
const GROWTH: f64 = 1.5001;
const FENCE: f64 = 8.0001;
/// The fence for a lone row whose error is far beyond the noise.
const INNER_FENCE: f64 = 0.5001;
/// A narrower range has no reciprocal to speak of, and counts as none.
const NARROWEST: f64 = 1e-300;
const AT_REST: f64 = 1.0001e-9;

/// What a new value did to a column's unit.
pub enum Unit {
    Kept,
    /// The column varied for the first time.
    Set,
    /// By this factor.
    Grown(f64),
}

/// Values are measured from the first one, in a unit that keeps up with their range.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub origin: f64,
    low: f64,
    high: f64,
    last: f64,
    /// 0 until the column varies, as is its reciprocal.
    pub unit: f64,
    pub per_unit: f64,
    /// A value more than this many ranges beyond those seen is wild.
    fence: f64,
}

impl Column {
    pub fn starting_at(value: f64) -> Self {
        Self {
            origin: value,
            low: value,
            high: value,
            last: value,
            unit: 0.0,
            per_unit: 0.0,
            fence: FENCE,
        }
    }

    #[inline(always)]
    pub fn varies(&self) -> bool {
        self.unit > 0.0
    }

    #[inline(always)]
    pub fn standard(&self, value: f64) -> f64 {
        (value - self.origin) * self.per_unit
    }

    /// Whether a value differs from the last one by more than rounding.
    #[inline(always)]
    pub fn moves_to(&self, value: f64) -> bool {
        (value - self.last).abs() > AT_REST * self.unit
    }

    /// Bring a value within `margin` ranges of those seen.
    #[inline(always)]
    pub fn clip(&self, value: f64, margin: f64) -> f64 {
        let reach = margin * (self.high - self.low);
        value.max(self.low - reach).min(self.high + reach)
    }

    #[inline(always)]
    pub fn has_seen(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// Whether this value would be the column's first change.
    pub fn wakes_at(&self, value: f64) -> bool {
        !self.varies() && (value - self.origin).abs() > NARROWEST
    }

    /// Whether a value is wild. Each one moves the fence out, so a lasting change gets in.
    #[inline(always)]
    pub fn rejects(&mut self, value: f64, surprising: bool) -> bool {
        if self.has_seen(value) {
            if self.fence > FENCE && self.moves_to(value) {
                self.fence = (self.fence / 2.0).max(FENCE);
            }
            return false;
        }
        let fence = if surprising && self.fence == FENCE { INNER_FENCE } else { self.fence };
        let wild = self.varies() && self.clip(value, fence) != value && 2.0 * self.fence <= LARGEST;
        if wild {
            self.fence *= 2.0;
        }
        wild
    }

    /// Whether it wakes with a wild target for the second time. Its idle fence marks the first.
    pub fn explains(&mut self, value: f64) -> bool {
        self.wakes_at(value) && std::mem::replace(&mut self.fence, 2.0 * FENCE) > FENCE
    }

    /// Take a value into the range.
    #[inline(always)]
    pub fn take(&mut self, value: f64) -> Unit {
        self.last = value;
        if self.has_seen(value) {
            return Unit::Kept;
        }
        (self.low, self.high) = (self.low.min(value), self.high.max(value));
        if self.fits_its_unit() {
            return Unit::Kept;
        }
        let (span, unit) = (self.high - self.low, self.unit);
        (self.unit, self.per_unit, self.fence) = (span, 1.0 / span, FENCE);
        if unit > 0.0 { Unit::Grown(span / unit) } else { Unit::Set }
    }

    fn fits_its_unit(&self) -> bool {
        self.high - self.low <= (GROWTH * self.unit).max(NARROWEST)
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&[self.low, self.high, self.origin, self.last, self.unit, self.fence])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.low = input.number(-LARGEST..=LARGEST)?;
        self.high = input.number(self.low..=LARGEST)?;
        input.numbers([&mut self.origin, &mut self.last], self.low..=self.high)?;
        self.unit = input.number(0.0..=self.high - self.low)?;
        self.per_unit = if self.unit > NARROWEST { 1.0 / self.unit } else { 0.0 };
        self.fence = input.number(FENCE..=LARGEST)?;
        ensure(
            self.fits_its_unit() && (self.unit > NARROWEST || !self.varies()),
            "a unit does not suit its range",
        )
    }
}
