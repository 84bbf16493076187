//! The forecast combiner: Kalman filters on the simplex, each for its own speed of drift.
//!
//! `docs/combiner.md` explains the rule, and `ufo_fast.reference.combiner` is its literal twin.

mod experts;
mod filters;

use self::experts::{Experts, LEAST_SHARE, range};
use self::filters::{Cell, FILTERS, Filters, Measurement};
use super::cells;
use super::wild::{BLOCK_ROWS, ERROR_ROWS, FENCE, RowWeights};
use crate::error::Result;
use crate::kernels::buffer::zeros;
use crate::kernels::vector::hypot;
use crate::mixing::{History, Mixer};
use crate::state::{Reader, Writer};

/// No row is taken to be more exact than this part of its width, which bounds the conditioning.
const FINEST: f64 = 1e-4;
/// Up to this many rows may themselves turn out to have been wild.
const PROBATION: u64 = 3;

#[derive(Clone, Debug)]
pub struct Combiner {
    quantile: Option<f64>,
    experts: Experts,
    row_weights: RowWeights,
    /// The root mean square of recent errors, each cut at the fence.
    noise: f64,
    /// The rows in a run for which the awake experts have had to be topped up.
    uncovered: u64,
    filters: Filters,
    history: History<FILTERS>,
    mixer: Mixer<FILTERS>,
    /// Workspace: the forecasts with the wild ones asleep, then their slopes.
    row: Vec<f64>,
}

impl Combiner {
    pub fn new(experts: usize, quantile: Option<f64>) -> Result<Self> {
        Ok(Self {
            quantile,
            filters: Filters::new(experts)?,
            experts: Experts::new(experts)?,
            row_weights: RowWeights::default(),
            noise: 0.0,
            uncovered: 0,
            history: History::default(),
            mixer: Mixer::default(),
            row: zeros(2 * experts)?,
        })
    }

    /// The numbers that it holds outside itself, without delays.
    pub fn footprint(experts: usize) -> f64 {
        Filters::footprint(experts) + 4.0 * experts as f64
    }

    pub fn history_memory(&self) -> usize {
        self.history.memory()
    }

    /// Each expert's weight when all are awake.
    pub fn weights(&self) -> impl Iterator<Item = f64> + Clone {
        self.filters.points.iter().map(|cell| self.mixer.mix(cell))
    }

    pub fn predict(&self, forecasts: &[f64]) -> f64 {
        let tame = self.experts.tamed(forecasts, self.least_error());
        let ((low, high), (mean, _)) =
            (range(tame.clone()), self.experts.combine(tame, self.weights()));
        mean.clamp(low, high) // Rounding must not leave the forecasts' range.
    }

    /// Learn a row of positive weight. Returns how many rows it found to hold a wild value.
    pub fn learn(&mut self, forecasts: &[f64], y: f64, weight: f64, delay: u64) -> u64 {
        let (low, high) = range(forecasts.iter().copied());
        let (width, mut wild) = (high.max(y) - low.min(y), 0);
        if low == high || width.is_infinite() {
            return u64::from(low < high); // Forecasts that agree say nothing about the weights.
        }
        let on_probation = self.row_weights.rows <= PROBATION;
        let fence = if on_probation { FENCE * FENCE } else { FENCE };
        if on_probation && self.experts.common > fence * width {
            wild = self.restart();
        }
        let (least_miss, _) = range(forecasts.iter().map(|x| (x - y).abs()));
        if self.experts.common > 0.0 && least_miss > fence * self.experts.common {
            self.experts.common *= FENCE;
            return 1;
        }

        let mut row = std::mem::take(&mut self.row);
        let (tame, slopes) = row.split_at_mut(forecasts.len());
        tame.copy_from_slice(forecasts);
        let weight = self.row_weights.relative(weight);
        let miss = self.experts.median_miss(tame, slopes, y, self.row_weights.rows);
        let least = self.least_error();
        wild += u64::from(self.experts.screen(tame, y, miss, least));
        self.learn_tame(tame, slopes, y, weight, delay);
        self.experts.learn(tame, y, least, weight, self.row_weights.rows);
        self.row = row;

        if self.row_weights.ends_block() {
            let sources = self.mixer.end_block(self.history.horizon());
            self.filters.copy(&sources);
            self.history.snapshots_mut().flatten().for_each(|cell| cells::copy(cell, &sources));
        }
        wild
    }

    /// No expert is taken to be more exact than the mixture, or than a few rows can show.
    fn least_error(&self) -> f64 {
        self.noise.max(FENCE * self.experts.common / self.row_weights.rows as f64)
    }

    /// Forget all rows, and return their number.
    fn restart(&mut self) -> u64 {
        self.filters.restart();
        self.experts.restart();
        (self.history, self.mixer, self.noise, self.uncovered) = Default::default();
        std::mem::take(&mut self.row_weights).rows
    }

    fn learn_tame(
        &mut self,
        forecasts: &[f64],
        slopes: &mut [f64],
        y: f64,
        weight: f64,
        delay: u64,
    ) {
        let (prediction, share) = self.experts.combine(forecasts.iter().copied(), self.weights());
        let (low, high) = range(forecasts.iter().copied().chain([y]));
        let prediction = prediction.clamp(low, high);
        let (error, width) = (y - prediction, high - low);
        self.follow_noise(error.abs(), width, weight);
        self.judge(forecasts, y, weight, delay);
        self.uncovered = if share < LEAST_SHARE { self.uncovered.saturating_add(1) } else { 0 };
        if self.uncovered as f64 > BLOCK_ROWS {
            self.keep_top_ups(forecasts, slopes);
        }

        // In units of the noise and about the prediction, where a sleeper's forecast is put.
        let unit = self.noise.max(error.abs() / FENCE);
        let steepness = 1.0 / share.max(LEAST_SHARE);
        for (slope, x) in slopes.iter_mut().zip(forecasts) {
            *slope = if x.is_nan() { 0.0 } else { (x - prediction) / unit * steepness };
        }
        // Weights sum to 1, so a common part says nothing. Left in, it would amplify rounding.
        let common = slopes.iter().sum::<f64>() / forecasts.len() as f64;
        slopes.iter_mut().for_each(|slope| *slope -= common);
        let news = Measurement {
            forecasts,
            slopes,
            target: error / unit - common,
            precision: weight.min((unit / width / FINEST).powi(2)),
            quantile: self.quantile,
        };
        // The rows of one horizon count as one, both as time and as evidence of drift.
        self.filters.learn(&news, weight / (1.0 + self.history.horizon()).powi(2));
    }

    fn follow_noise(&mut self, error: f64, width: f64, weight: f64) {
        let (rows, old) = (self.row_weights.rows as f64, self.noise);
        let rate = (weight / rows.min(ERROR_ROWS * (1.0 + self.history.horizon()))).min(1.0);
        let size = if old > 0.0 { error.min(FENCE * old) } else { error };
        let noise = hypot((1.0 - rate).sqrt() * old, rate.sqrt() * size);
        self.noise = noise.max(FINEST * width).clamp(f64::MIN_POSITIVE, f64::MAX);
        self.mixer.rescale((old / self.noise).powi(if self.quantile.is_some() { 1 } else { 2 }));
    }

    /// Teach the mixer, from what each filter served for this row `delay` rows ago.
    fn judge(&mut self, forecasts: &[f64], y: f64, weight: f64, delay: u64) {
        let Some(points) = self.history.advance(&self.filters.points, delay) else { return };
        let errors: Cell = std::array::from_fn(|k| {
            let weights = points.iter().map(|cell| cell[k]);
            let error = y - self.experts.combine(forecasts.iter().copied(), weights).0;
            (error / self.noise).clamp(-1.0 / FINEST, 1.0 / FINEST)
        });
        let loss = |error: f64| {
            self.quantile.map_or(error * error, |level| (level * error).max((level - 1.0) * error))
        };
        let noise = loss(self.mixer.mix(&errors));
        self.mixer.learn(&errors.map(loss), noise, weight, self.history.horizon());
    }

    /// The sleepers that hold the weight seem to be gone. The others need some, to learn with.
    #[cold]
    fn keep_top_ups(&mut self, forecasts: &[f64], top_ups: &mut [f64]) {
        for k in 0..FILTERS {
            let awake = self.filters.points.iter().zip(forecasts).filter(|(_, x)| !x.is_nan());
            let gains = self
                .experts
                .top_up(forecasts.iter().copied(), awake.map(|(cell, _)| cell[k]).sum());
            top_ups.iter_mut().zip(gains).for_each(|(top_up, gain)| *top_up = gain);
            let total = 1.0 + top_ups.iter().sum::<f64>();
            for (cell, top_up) in self.filters.points.iter_mut().zip(&*top_ups) {
                cell[k] = (cell[k] + top_up) / total;
            }
        }
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&(self.uncovered, self.noise))?;
        self.row_weights.save(out)?;
        self.experts.save(out)?;
        self.filters.save(out)?;
        self.history.save(out)?;
        self.mixer.save(out)
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        (self.uncovered, self.noise) = (input.take()?, input.number(0.0..=f64::MAX)?);
        self.row_weights.restore(input)?;
        self.experts.restore(input)?;
        self.filters.restore(input)?;
        self.history.restore(input, self.filters.points.len(), 2.0)?;
        self.mixer.restore(input)
    }
}
