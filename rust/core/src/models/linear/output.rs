//! One output of a linear model, such as one quantile: filters, their offsets and their mixture.

use std::iter::once;

use super::column::{Column, REACH};
use super::filters::Filters;
use super::objective::{Objective, Outcome};
use super::offsets::{Autoregression, Tail, within};
use super::{Cell, FILTERS, NEGLIGIBLE, SAVED_LIMIT, tidied};
use crate::error::Result;
use crate::kernels::bank::Bank;
use crate::kernels::buffer::zeros;
use crate::kernels::isa::with_widest;
use crate::kernels::{Groups, Lanes, Vector, each_group};
use crate::mixing::{History, Mixer};
use crate::models::cells::{self, get, set};
use crate::models::wild::BLOCK_ROWS;
use crate::state::{Reader, Writer};

// The cells of a line: the offset, the residual that it came from, and the coefficients from here on.
const OFFSET: usize = 0;
const RESIDUAL: usize = 1;
const W: usize = 2;
/// No filter's prediction is larger, in the target's unit, so that its loss stays in range.
const LARGEST_PREDICTION: f64 = 1e30;

#[derive(Clone, Debug)]
pub struct Output {
    /// All that the filters need to predict. The history holds old copies of it.
    line: Vec<Cell>,
    history: History<FILTERS>,
    filters: Filters,
    mixer: Mixer<FILTERS>,
    autoregression: Autoregression,
    tail: Tail,
    /// The variance that the covariances are in units of.
    noise: f64,
}

/// The filters' predictions for a raw row under an old `line`, without their offsets.
/// The `current` line and the `noise` say how far each filter may extrapolate.
#[inline(always)]
fn own_predictions(
    filters: &Filters,
    [line, current]: [&[Cell]; 2],
    noise: f64,
    columns: &[Column],
    x: &[f64],
) -> Cell {
    with_widest!(|lanes| {
        let mut own = line[W];
        for (j, ((column, &value), w)) in (1..).zip(columns.iter().zip(x).zip(&line[W + 1..])) {
            let z = column.standard(value);
            if z.abs() <= REACH {
                add_products(lanes, &mut own, w, &[z; FILTERS]);
            } else {
                add_products(lanes, &mut own, w, &filters.followed(j, z, &current[W + j], noise));
            }
        }
        for group in 0..lanes.cells(&own).len() {
            let m = filters.objective.serve(
                lanes.load(&lanes.cells(&own)[group]),
                lanes.load(&lanes.cells(&filters.spread)[group]),
            );
            lanes
                .store(&mut lanes.cells_mut(&mut own)[group], within(lanes, m, LARGEST_PREDICTION));
        }
        own
    })
}

#[inline(always)]
fn add_products<L: Lanes>(lanes: L, sums: &mut Cell, a: &Cell, b: &Cell) {
    for ((sum, a), b) in lanes.cells_mut(sums).iter_mut().zip(lanes.cells(a)).zip(lanes.cells(b)) {
        lanes.store(sum, lanes.load(a).fma(lanes.load(b), lanes.load(sum)));
    }
}

#[inline(always)]
fn with_offsets(mut own: Cell, line: &[Cell]) -> Cell {
    own.iter_mut().zip(line[OFFSET]).for_each(|(own, offset)| *own += offset);
    own
}

impl Output {
    pub fn new(objective: Objective, features: usize) -> Result<Self> {
        Ok(Self {
            line: zeros(W + 1 + features)?,
            history: History::default(),
            filters: Filters::new(objective, features + 1)?,
            mixer: Mixer::default(),
            autoregression: Autoregression::default(),
            tail: Tail::default(),
            noise: f64::from(objective == Objective::Logistic),
        })
    }

    /// The numbers that it holds without delays.
    pub fn footprint(features: usize) -> f64 {
        // Each of the bank's three tables has a cache line to spare.
        let cells = features as f64 + (W + 1 + 3) as f64;
        Bank::footprint(features.saturating_add(1), FILTERS)
            + cells * FILTERS as f64
            + (size_of::<Self>() / 8) as f64
    }

    pub fn history_memory(&self) -> usize {
        self.history.memory()
    }

    pub fn restart(&mut self) {
        self.line.fill([0.0; FILTERS]);
        self.filters.restart(&mut [], [true; FILTERS]);
        (self.history, self.mixer, self.autoregression, self.tail) = Default::default();
        self.noise = f64::from(self.filters.objective == Objective::Logistic);
    }

    /// A copy with a last feature, which was 0 in all earlier rows.
    pub fn extended(&self) -> Result<Self> {
        let (line, history, mixer) = (self.line.clone(), self.history.clone(), self.mixer.clone());
        let mut copy = Self { line, history, mixer, filters: self.filters.extended()?, ..*self };
        for line in copy.lines() {
            line.reserve_exact(1);
            line.push([0.0; FILTERS]);
        }
        Ok(copy)
    }

    fn lines(&mut self) -> impl Iterator<Item = &mut Vec<Cell>> {
        once(&mut self.line).chain(self.history.snapshots_mut())
    }

    /// The mean, the quantile or the logit, in the target's unit.
    #[inline]
    pub fn predict(&self, columns: &[Column], x: &[f64]) -> f64 {
        let own = own_predictions(&self.filters, [&self.line; 2], self.noise, columns, x);
        self.mixer.mix(&with_offsets(own, &self.line))
    }

    /// The mixture's coefficient on entry j of a standardised row. The first holds the offset too.
    pub fn coefficient(&self, j: usize) -> f64 {
        let (objective, spread) = (self.filters.objective, self.filters.spread);
        let own = std::array::from_fn(|k| objective.serve(self.line[W + j][k], spread[k]));
        self.mixer.mix(&if j == 0 { with_offsets(own, &self.line) } else { own })
    }

    /// Teach the mixer and the offsets, from what each filter served for this row `delay` rows ago.
    #[inline]
    pub fn judge(&mut self, columns: &[Column], x: &[f64], outcome: Outcome, delay: u64) {
        let (objective, Outcome { y, weight, .. }) = (self.filters.objective, outcome);
        let Some(line) = self.history.advance(&self.line, delay) else { return };
        let own = own_predictions(&self.filters, [line, &self.line], self.noise, columns, x);
        let (served, lagged) = (with_offsets(own, line), line[RESIDUAL]);
        let (horizon, mut losses) = (self.history.horizon(), [0.0; FILTERS]);
        each_group!(Groups::new(FILTERS), |lanes| {
            let served = within(lanes, get(lanes, &served), LARGEST_PREDICTION);
            set(lanes, &mut losses, objective.loss(lanes, served, y));
        });
        let noise = if let Objective::Quantile(level) = objective {
            let mixed = self.mixer.mix(&served);
            self.tail.cover(level, &mut self.line[OFFSET], (&served, mixed), outcome, horizon);
            let error = (y - mixed).clamp(-LARGEST_PREDICTION, LARGEST_PREDICTION);
            self.tail.learn(level, error, self.mixer.mix(&self.filters.spread), outcome, horizon);
            self.tail.ratio(level) * self.tail.mean_error
        } else {
            let noise = [self.mixer.recent_noise(), self.mixer.lasting_noise()];
            [self.line[OFFSET], self.line[RESIDUAL]] =
                self.autoregression.learn(objective, [&own, &lagged], noise, outcome, horizon);
            if objective == Objective::Mean { (y - self.mixer.mix(&served)).powi(2) } else { 1.0 }
        };
        self.mixer.learn(&losses, noise, weight, horizon);
    }

    /// Teach the filters a standardised row, whose entries have these shares of the drift.
    #[inline]
    pub fn learn(&mut self, row: (&[f64], &[f64]), outcome: Outcome) {
        // Drift that is over within the horizon is only noise to a prediction that far ahead.
        let time = outcome.weight / (1.0 + self.history.horizon()).sqrt();
        let tail = match self.filters.objective {
            Objective::Quantile(level) => self.tail.ratio(level),
            _ => 1.0,
        };
        let errors = self.filters.learn(&mut self.line[W..], row, outcome, time, tail);
        if self.filters.objective != Objective::Logistic {
            let rows = ((outcome.rows as f64 + 2.0) / 3.0).min(BLOCK_ROWS);
            let share = (outcome.weight / rows).min(1.0);
            self.noise += (self.mixer.mix(&errors).powi(2) + NEGLIGIBLE - self.noise) * share;
        }
    }

    /// Entry j varies for the first time.
    pub fn admit(&mut self, j: usize, blamed: bool) {
        self.filters.admit(j, blamed);
    }

    /// Entry j's unit is multiplied by `growth`.
    pub fn rescale_column(&mut self, j: usize, growth: f64) {
        let factors = self.filters.rescale(j, growth);
        for line in self.lines() {
            line[W + j].iter_mut().zip(factors).for_each(|(w, factor)| *w = tidied(*w * factor));
        }
    }

    pub fn tighten(&mut self, axis: &[f64], priors: f64) {
        self.filters.tighten(&mut self.line[W..], axis, priors);
    }

    /// The target's unit is divided by `factor`.
    pub fn rescale_target(&mut self, factor: f64) {
        let scale = |cell: &mut Cell| *cell = cell.map(|value| tidied(value * factor));
        self.lines().flatten().for_each(scale);
        [&mut self.filters.spread, &mut self.autoregression.mean].into_iter().for_each(scale);
        self.tail.mean_error = tidied(self.tail.mean_error * factor);
        self.noise *= factor * factor;
        self.mixer
            .rescale(factor * if self.filters.objective == Objective::Mean { factor } else { 1.0 });
    }

    /// Let beaten filters copy nimbler ones, and follow the columns' origins by these `shifts`.
    pub fn end_block(&mut self, shifts: &[f64]) {
        let sources = self.mixer.end_block(self.history.horizon());
        if sources.iter().enumerate().any(|(k, &source)| k != source) {
            self.filters.copy(&sources);
            self.lines().flatten().for_each(|cell| cells::copy(cell, &sources));
            self.autoregression.cells().into_iter().for_each(|cell| cells::copy(cell, &sources));
        }
        self.autoregression.cells().into_iter().for_each(|cell| *cell = cell.map(tidied));
        self.filters.recentre(shifts);
        each_group!(Groups::new(FILTERS), |lanes| for line in self.lines() {
            let mut intercept = get(lanes, &line[W]);
            for (cell, &shift) in line[W..].iter().zip(shifts) {
                intercept = get(lanes, cell).fma(lanes.splat(shift), intercept);
            }
            set(lanes, &mut line[W], within(lanes, intercept, SAVED_LIMIT));
        });
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(self.line.as_flattened())?;
        self.history.save(out)?;
        self.filters.save(out)?;
        self.mixer.save(out)?;
        self.autoregression.save(out)?;
        self.tail.save(out)?;
        out.put(&self.noise)
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(self.line.as_flattened_mut(), -SAVED_LIMIT..=SAVED_LIMIT)?;
        self.history.restore(input, self.line.len(), SAVED_LIMIT)?;
        self.filters.restore(input)?;
        self.mixer.restore(input)?;
        self.autoregression.restore(input)?;
        self.tail.restore(input)?;
        input.numbers([&mut self.noise], 0.0..=SAVED_LIMIT)
    }
}
