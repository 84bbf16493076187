//! One rule for wild values: a lone one is set aside, and one that keeps coming is data.
//!
//! A value is wild if it is more than [`FENCE`] times the record of its kind. Each wild value
//! raises that record `FENCE` times, so the wilder it is, the more often it must come to get in.

use crate::error::Result;
use crate::state::{Reader, Writer};

/// A little off a round number, on which whole-numbered data would tie.
pub const FENCE: f64 = 8.0001;
/// In an old model, a record fades over this many rows.
pub const MEMORY_ROWS: u64 = 1 << 16;
/// The total relative weight of a block's rows.
pub const BLOCK_ROWS: f64 = 63.999;
/// Rows in a running mean that should be steady, and in one of errors that should be recent.
pub const STEADY_ROWS: u64 = 1024;
pub const ERROR_ROWS: f64 = 32.0;

/// A record after one more row. It fades with the square of the age, so the first rows' errors are
/// soon forgotten, and what comes now and then is not.
#[inline]
pub fn faded(record: f64, rows: u64) -> f64 {
    record * (1.0 - 2.0 / rows.clamp(2, 2 * MEMORY_ROWS) as f64)
}

/// Turns each row's weight into a multiple of the usual one, and counts blocks in those.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowWeights {
    pub rows: u64,
    mean: f64,
    heaviest: f64,
    in_block: f64,
}

impl RowWeights {
    /// Count a row, and return its relative weight. A wild weight is cut to the fence.
    #[inline]
    pub fn relative(&mut self, weight: f64) -> f64 {
        if self.rows == 0 {
            (self.mean, self.heaviest) = (weight, weight);
        }
        let (earlier, weight) = (self.rows, weight.min(FENCE * self.heaviest));
        self.rows = earlier.saturating_add(1);
        let relative = (weight / self.mean).min(self.rows.min(MEMORY_ROWS) as f64).max(1e-100);
        // The second row replaces the first, and a record enters as the one before it. So a lone
        // heavy row stays out of the mean, wherever it comes.
        let share = 1.0 / earlier.clamp(1, STEADY_ROWS) as f64;
        self.mean = ((1.0 - share) * self.mean + share * weight.min(self.heaviest)).min(f64::MAX);
        self.heaviest = faded(self.heaviest, self.rows.max(STEADY_ROWS)).max(weight);
        self.in_block += relative;
        relative
    }

    /// Whether the last row filled a block. If so, the next one starts.
    #[inline]
    pub fn ends_block(&mut self) -> bool {
        let ended = self.in_block >= BLOCK_ROWS;
        self.in_block *= f64::from(!ended);
        ended
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&(self.rows, self.mean, self.heaviest, self.in_block))
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.rows = input.take()?;
        input.numbers([&mut self.mean, &mut self.heaviest, &mut self.in_block], 0.0..=f64::MAX)
    }
}
