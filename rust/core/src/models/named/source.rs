//! What a model remembers of one named column.

use serde::{Deserialize, Serialize};

use crate::models::linear::LARGEST;

/// Rows in the running mean and spread.
const MOMENT_ROWS: f64 = 4096.0;
/// A value counts as at most this many spreads from the mean.
const FARTHEST: f64 = 8.0;
/// A column that comes late is taken to have missed up to this many rows.
const MISSED_ROWS: u64 = 16;

/// What a column holds, which its first value settles.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ColumnKind {
    Numbers,
    /// Categories, because they came as text. A number among them is a mistake.
    Text,
    /// Categories, because a type or a setting says so.
    Levels,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub kind: ColumnKind,
    /// The rows before its first.
    pub first: u64,
    /// Whether it came in a sparse row, so that it has learnt 0 as being absent.
    pub omits_zeros: bool,
    pub mean: f64,
    /// The mean absolute deviation, or 0 until it varies.
    spread: f64,
    /// If it is regular, its place among the regular columns, and among the numeric ones of those.
    #[serde(skip)]
    pub place: Option<(u32, u32)>,
    /// Its levels and slopes.
    #[serde(skip)]
    pub dependants: u32,
}

impl Source {
    pub fn new(kind: ColumnKind, first: u64, mean: f64) -> Self {
        Self { kind, first, omits_zeros: false, mean, spread: 0.0, place: None, dependants: 0 }
    }

    /// A number near 1 in size for a usual value, or 0 until the column has varied.
    #[inline]
    pub fn standard(&self, value: f64) -> f64 {
        if self.spread == 0.0 {
            return 0.0;
        }
        0.5 * ((value - self.mean) / self.spread).clamp(-FARTHEST, FARTHEST)
    }

    #[inline]
    pub fn varies(&self) -> bool {
        self.spread > 0.0
    }

    /// The change in [`standard`](Self::standard) for each unit of a value.
    pub fn per_unit(&self) -> f64 {
        if self.spread > 0.0 { 0.5 / self.spread } else { 0.0 }
    }

    /// Take in its value number `rows`.
    #[inline]
    pub fn take(&mut self, value: f64, rows: u64) {
        let limit = if self.spread > 0.0 { FARTHEST * self.spread } else { f64::MAX };
        let deviation = (value - self.mean).clamp(-limit, limit);
        // A row fades with the fourth power of the age, so a wild early value is soon forgotten.
        let share = (4.0 / (rows as f64 + 3.0)).clamp(1.0 / MOMENT_ROWS, 1.0);
        self.mean = (self.mean + deviation * share).clamp(-LARGEST, LARGEST);
        // A column at rest keeps its spread, which would otherwise fade to nothing.
        if deviation.abs() * 1e3 > self.spread.max(1e-290) {
            let share = if self.spread > 0.0 { share } else { 1.0 };
            self.spread += (deviation.abs() - self.spread) * share;
        }
    }

    /// Whether it has been in over three quarters of its rows and, if numeric, has varied.
    #[inline]
    pub fn is_usual(&self, value: Option<f64>, rows: u64, now: u64) -> bool {
        let chances = (now - self.first).saturating_add(self.first.min(MISSED_ROWS));
        let varies = || self.spread > 0.0 || value != Some(self.mean);
        rows > chances - chances.div_ceil(4) && (self.kind != ColumnKind::Numbers || varies())
    }

    /// Whether it has been in under a quarter of its rows.
    pub fn is_rare(&self, rows: u64, now: u64) -> bool {
        rows < (now - self.first) / 4
    }

    pub fn is_sound(&self, now: u64) -> bool {
        self.first <= now
            && self.mean.abs() <= LARGEST
            && (0.0..=4.0 * LARGEST).contains(&self.spread)
    }
}
