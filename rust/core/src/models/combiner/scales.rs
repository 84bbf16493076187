//! The sizes of recent rows, which give the combiner its units and tell it which rows are wild.
//!
//! A row's width is the range of its forecasts and its target.

use crate::error::Result;
use crate::kernels::vector::hypot;
use crate::state::{Reader, Writer};

/// Rows in the running mean of the row weights.
const WEIGHT_ROWS: f64 = 1024.0;
/// The noise is the root mean square of about this many errors, each cut at `OUTLIER` times the noise.
const NOISE_ROWS: f64 = 32.0;
const OUTLIER: f64 = 4.0;
/// No row is taken to be more exact than this part of its width, which bounds the conditioning.
const FINEST: f64 = 1e-4;

/// A row this many times wider than the widest of late is wild. Round numbers would tie.
const FENCE: f64 = 16.001;
const FENCE_GROWTH: f64 = 4.0;
const FENCE_DECAY: f64 = 0.999;
/// Up to this many rows may themselves turn out to have been wild.
const PROBATION: u64 = 3;

pub enum Verdict {
    Tame,
    Wild,
    /// This row is tame, and shows that all those learnt before it were not.
    EarlierWereWild(u64),
}

#[derive(Debug, Default)]
pub struct Scales {
    learnt: u64,
    mean_weight: f64,
    noise: f64,
    widest: f64,
}

impl Scales {
    /// Each refusal moves the fence out, so a lasting change gets in.
    pub fn screen(&mut self, width: f64) -> Verdict {
        if width.is_infinite() || (self.learnt > 0 && width > FENCE * self.widest) {
            self.widest = (self.widest * FENCE_GROWTH).min(f64::MAX);
            return Verdict::Wild;
        }
        let mut verdict = Verdict::Tame;
        if self.learnt <= PROBATION && self.widest > FENCE * width {
            verdict = Verdict::EarlierWereWild(std::mem::take(self).learnt);
        }
        self.widest = width.max(self.widest * FENCE_DECAY);
        verdict
    }

    /// Take in a tame row. Returns the unit to measure it in, and its precision in that unit.
    pub fn measure(&mut self, error: f64, weight: f64, width: f64) -> (f64, f64) {
        self.learnt = self.learnt.saturating_add(1);
        let count = self.learnt as f64;
        self.mean_weight += (weight - self.mean_weight) / count.min(WEIGHT_ROWS);
        let importance = (weight / self.mean_weight).min(WEIGHT_ROWS);

        let rate = (importance / count.min(NOISE_ROWS)).min(1.0);
        let size =
            if self.learnt > 1 { error.abs().min(OUTLIER * self.noise) } else { error.abs() };
        let noise = hypot((1.0 - rate).sqrt() * self.noise, rate.sqrt() * size);
        self.noise = noise.max(FINEST * width).clamp(f64::MIN_POSITIVE, f64::MAX);

        let unit = self.noise.max(error.abs() / OUTLIER);
        (unit, importance.min((unit / width / FINEST).powi(2)))
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&(self.learnt, self.mean_weight, self.noise, self.widest))
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.learnt = input.take()?;
        let heaviest = if self.learnt > 0 { f64::MAX } else { 0.0 };
        self.mean_weight = input.number(0.0..=heaviest)?;
        input.numbers([&mut self.noise, &mut self.widest], 0.0..=f64::MAX)
    }
}
