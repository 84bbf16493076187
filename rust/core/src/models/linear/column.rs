//! What a model remembers of one column of raw data, so that its unit and offset do not matter.

use super::LARGEST;
use crate::error::Result;
use crate::models::wild::{BLOCK_ROWS, FENCE, MEMORY_ROWS};
use crate::state::{Reader, Writer, ensure};

/// A column's values lie within this many units of its origin. Round numbers would tie.
pub const REACH: f64 = 1.5001;
/// A unit this many times a block's range is stale.
pub const STALE: f64 = 50.001;
/// A difference below this part of a size is rounding.
pub const ROUNDING: f64 = 1e-13;
/// A narrower range has no reciprocal to speak of, and counts as none.
pub const NARROWEST: f64 = 1e-300;

/// The lowest and the highest of some values.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    pub fn at(value: f64) -> Self {
        Self { low: value, high: value }
    }

    #[inline(always)]
    pub fn take(&mut self, value: f64) {
        self.low = if value < self.low { value } else { self.low };
        self.high = if value > self.high { value } else { self.high };
    }

    /// Rounding noise is no width.
    #[inline(always)]
    pub fn width(self) -> f64 {
        let width = self.high - self.low;
        if width > ROUNDING * self.high.abs() + NARROWEST { width } else { 0.0 }
    }

    /// Whether it has a width, and `unit` is over this many times that.
    pub fn is_dwarfed_by(self, unit: f64, times: f64) -> bool {
        self.width() > 0.0 && times * self.width() < unit
    }

    pub fn restore(input: &mut Reader) -> Result<Self> {
        let low = input.number(-LARGEST..=LARGEST)?;
        Ok(Self { low, high: input.number(low..=LARGEST)? })
    }
}

/// Values are measured from their recent mean, in a unit that follows their recent range.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    origin: f64,
    /// 0 until the column varies, as is its reciprocal.
    unit: f64,
    pub per_unit: f64,
    seen: Span,
    /// The range that the coefficient's prior is stated for.
    prior_range: f64,
    /// A value more than this many ranges beyond those seen is wild.
    fence: f64,
    last: f64,
    block: Span,
    block_mean: f64,
    /// What a gap counts as. It holds still while the mean only wavers, so that a gap's own effect
    /// can be learnt.
    pub filler: f64,
}

impl Column {
    pub fn starting_at(value: f64) -> Self {
        Self {
            origin: value,
            unit: 0.0,
            per_unit: 0.0,
            seen: Span::at(value),
            prior_range: 0.0,
            fence: FENCE,
            last: value,
            block: Span::at(value),
            block_mean: value,
            filler: value,
        }
    }

    /// Start again, but remember that a column now at rest has once been seen to move.
    pub fn restart_at(&mut self, value: f64) {
        let marked = self.block.width() == 0.0 && (self.varies() || self.fence > FENCE);
        *self =
            Self { fence: if marked { FENCE * FENCE } else { FENCE }, ..Self::starting_at(value) };
    }

    #[inline(always)]
    pub fn varies(&self) -> bool {
        self.unit > 0.0
    }

    #[inline(always)]
    pub fn standard(&self, value: f64) -> f64 {
        (value - self.origin) * self.per_unit
    }

    #[inline(always)]
    pub fn last_standard(&self) -> f64 {
        self.standard(self.last)
    }

    /// The mean of the last whole block, or of the rows so far in the first.
    #[inline(always)]
    pub fn typical(&self, in_first_block: bool) -> f64 {
        if in_first_block {
            self.block_mean.clamp(self.seen.low, self.seen.high)
        } else {
            self.origin
        }
    }

    /// Whether a value is wild. If so, it is moved to the edge of those seen.
    #[inline(always)]
    pub fn tames(&mut self, value: &mut f64) -> bool {
        let Span { low, high } = self.seen;
        let margin = self.fence * (high - low);
        let wild = (*value < low - margin || *value > high + margin)
            && self.varies()
            && FENCE * self.fence <= LARGEST;
        if wild {
            (self.fence, *value) = (FENCE * self.fence, value.clamp(low, high));
        }
        wild
    }

    /// Whether it first varies with a wild target, for the second time. Its idle fence marks the first.
    pub fn explains(&mut self, value: f64) -> bool {
        let mut seen = self.seen;
        seen.take(value);
        !self.varies()
            && seen.width() > 0.0
            && std::mem::replace(&mut self.fence, FENCE * FENCE) > FENCE
    }

    /// Take in a value, whose `share` in the block's mean is 1 if it is the block's first.
    /// Returns whether it differs from the last.
    #[inline(always)]
    pub fn take(&mut self, value: f64, share: f64) -> bool {
        if share == 1.0 {
            (self.block, self.block_mean) = (Span::at(value), value);
        }
        self.seen.take(value);
        self.block.take(value);
        self.block_mean += (value - self.block_mean) * share;
        (value - std::mem::replace(&mut self.last, value)).abs() > 1e-9 * self.unit
    }

    #[inline(always)]
    pub fn outgrew_its_prior(&self) -> bool {
        self.seen.width() > REACH * self.prior_range
    }

    #[inline(always)]
    pub fn outgrew_its_unit(&self) -> bool {
        self.last_standard().abs() > REACH || self.outgrew_its_prior()
    }

    /// Fit the unit to the last value. Returns how many times it grew, or `None` if it had none.
    pub fn grow(&mut self) -> Option<f64> {
        if !self.varies() {
            (self.prior_range, self.fence) = (self.seen.width(), FENCE);
            self.set_unit(self.prior_range);
            return None;
        }
        let unit = self.unit.max((self.last - self.origin).abs()).max(self.block.width());
        Some(self.set_unit(unit))
    }

    fn set_unit(&mut self, unit: f64) -> f64 {
        self.per_unit = 1.0 / unit;
        unit / std::mem::replace(&mut self.unit, unit)
    }

    /// State the prior for the whole range. Returns the precision that this adds, in priors.
    pub fn extend_prior(&mut self) -> f64 {
        let old = std::mem::replace(&mut self.prior_range, self.seen.width());
        self.fence = FENCE;
        let added = (self.prior_range - old) * self.per_unit;
        (added * ((self.prior_range + old) * self.per_unit)).min(1.0 / ROUNDING)
    }

    /// Move the origin to the block's mean. Returns that mean, as it was measured.
    pub fn recentre(&mut self, is_first_block: bool) -> f64 {
        if !self.varies() {
            return 0.0;
        }
        self.fence = (self.fence * (1.0 - BLOCK_ROWS / MEMORY_ROWS as f64)).max(FENCE);
        let mean = self.block_mean.clamp(self.block.low, self.block.high);
        let shift = self.standard(mean).clamp(-LARGEST, LARGEST);
        let slack = if is_first_block { 0.0 } else { self.block.width() / BLOCK_ROWS.sqrt() };
        (self.origin, self.filler) = (mean, self.filler.clamp(mean - slack, mean + slack));
        shift
    }

    /// Whether the unit is over this many times the block's range.
    pub fn dwarfs(&self, times: f64) -> bool {
        self.block.is_dwarfed_by(self.unit, times)
    }

    /// Replace a stale unit by the block's range, and return their ratio.
    pub fn shrink(&mut self) -> Option<f64> {
        self.dwarfs(STALE).then(|| self.set_unit(self.block.width()))
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&[self.seen.low, self.seen.high, self.block.low, self.block.high])?;
        out.numbers(&[self.origin, self.last, self.filler, self.block_mean])?;
        out.numbers(&[self.unit, self.prior_range, self.fence])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        (self.seen, self.block) = (Span::restore(input)?, Span::restore(input)?);
        let values = [&mut self.origin, &mut self.last, &mut self.filler];
        input.numbers(values, self.seen.low..=self.seen.high)?;
        self.block_mean = input.number(-2.0 * LARGEST..=2.0 * LARGEST)?;
        input.numbers([&mut self.unit, &mut self.prior_range], 0.0..=2.0 * LARGEST)?;
        self.per_unit = if self.varies() { 1.0 / self.unit } else { 0.0 };
        self.fence = input.number(FENCE..=LARGEST)?;
        let sound = if self.varies() { self.unit > NARROWEST } else { self.prior_range == 0.0 };
        ensure(sound, "a unit does not suit its range")
    }
}
