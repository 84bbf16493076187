//! One output of a linear model, such as one quantile: filters, their offsets and their mixture.

use std::array::from_fn;
use std::iter::once;

use super::column::{Column, REACH};
use super::diagonal::{Diagonal, Term, TermSums};
use super::filters::Filters;
use super::objective::{Objective, Outcome};
use super::offsets::{Autoregression, Tail, within};
use super::vectors::FilterLanes;
use super::{Cell, FILTERS, NEGLIGIBLE, SAVED_LIMIT, tidied};
use crate::error::Result;
use crate::kernels::bank::Bank;
use crate::kernels::buffer::zeros;
use crate::kernels::isa::with_widest;
use crate::kernels::{Groups, Lanes, Vector, each_group};
use crate::mixing::{History, Mixer};
use crate::models::cells;
use crate::models::wild::BLOCK_ROWS;
use crate::state::{Reader, Writer};

// The cells of a line: the offset, the residual that it came from, and the coefficients from here on.
const OFFSET: usize = 0;
const RESIDUAL: usize = 1;
const W: usize = 2;
/// No filter's prediction is larger, in the target's unit, so that its loss stays in range.
const LARGEST_PREDICTION: f64 = 1e30;
/// A row's own variance tones its logit down this many times as much as the running mean does.
const TERM_DAMPING: f64 = 3.0;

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
    pub noise: f64,
    /// Only for rows by name.
    pub diagonal: Option<Box<Diagonal>>,
    /// Workspace: each filter's prediction for the row that is being learnt, without its offset.
    own: Cell,
    /// Workspace: what the mixture served for that row.
    pub served: f64,
}

/// The filters' predictions for a raw row under an old `line`, without their offsets.
/// The `current` line and the `noise` say how far each filter may extrapolate.
#[inline(always)]
fn own_predictions<L: Lanes>(
    lanes: L,
    filters: &Filters,
    [line, current]: [&[Cell]; 2],
    noise: f64,
    columns: &[Column],
    x: &[f64],
    diagonal: Option<&TermSums>,
) -> Cell {
    let (mut own, spread) = (line[W], spread(filters, diagonal));
    if let Some(sums) = diagonal {
        add_products(lanes, &mut own, &sums.mean, &[1.0; FILTERS]);
    }
    for (j, ((column, &value), w)) in (1..).zip(columns.iter().zip(x).zip(&line[W + 1..])) {
        let z = column.standard(value);
        if z.abs() <= REACH {
            add_products(lanes, &mut own, w, &[z; FILTERS]);
        } else {
            add_products(lanes, &mut own, w, &filters.followed(j, z, &current[W + j], noise));
        }
    }
    for group in 0..lanes.cells(&own).len() {
        let m = filters
            .objective
            .serve(lanes.load(&lanes.cells(&own)[group]), lanes.load(&lanes.cells(&spread)[group]));
        lanes.store(&mut lanes.cells_mut(&mut own)[group], within(lanes, m, LARGEST_PREDICTION));
    }
    own
}

/// What tones a logit down. Rows differ much in the variance of their terms, so each brings its own.
#[inline(always)]
fn spread(filters: &Filters, diagonal: Option<&TermSums>) -> Cell {
    let mut spread = filters.spread;
    if let Some(sums) = diagonal {
        for (spread, variance) in spread.iter_mut().zip(&sums.known_variance) {
            *spread += TERM_DAMPING * variance;
        }
    }
    spread
}

#[inline(always)]
fn add_products<L: Lanes>(lanes: L, sums: &mut Cell, a: &Cell, b: &Cell) {
    for ((sum, a), b) in lanes.cells_mut(sums).iter_mut().zip(lanes.cells(a)).zip(lanes.cells(b)) {
        lanes.store(sum, lanes.load(a).fma(lanes.load(b), lanes.load(sum)));
    }
}

#[inline(always)]
fn with_offsets<L: FilterLanes>(lanes: L, mut own: Cell, line: &[Cell]) -> Cell {
    for lanes in lanes.groups() {
        let served = lanes.read(&own) + lanes.read(&line[OFFSET]);
        lanes.write(&mut own, served);
    }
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
            diagonal: None,
            own: [0.0; FILTERS],
            served: 0.0,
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

    /// The bytes of its history and its diagonal.
    pub fn growing_memory(&self) -> usize {
        self.history.memory() + self.diagonal.as_deref().map_or(0, Diagonal::memory)
    }

    #[inline(always)]
    pub fn objective(&self) -> Objective {
        self.filters.objective
    }

    /// The output that the opposite labels would have taught.
    pub fn mirrored(&self) -> Self {
        let mut mirror = self.clone();
        let negate = |cell: &mut Cell| *cell = cell.map(|value| -value);
        mirror.lines().flatten().for_each(negate);
        negate(&mut mirror.autoregression.mean);
        mirror.diagonal.iter_mut().for_each(|diagonal| diagonal.rescale(-1.0));
        mirror
    }

    pub fn restart(&mut self) {
        self.diagonal.iter_mut().for_each(|diagonal| **diagonal = diagonal.blank());
        self.line.fill([0.0; FILTERS]);
        self.filters.restart(&mut [], [true; FILTERS]);
        (self.history, self.mixer, self.autoregression, self.tail) = Default::default();
        self.noise = f64::from(self.filters.objective == Objective::Logistic);
    }

    pub fn rearranged_filters(&self, kept: &[usize], features: usize) -> Result<Filters> {
        self.filters.rearranged(kept, features)
    }

    /// Keep only these features, and add new ones up to `features`.
    pub fn rearrange(&mut self, filters: Filters, kept: &[usize], features: usize) {
        self.filters = filters;
        for line in self.lines() {
            let slope = |place| kept.get(place).map_or([0.0; FILTERS], |j| line[W + 1 + j]);
            *line = line[..=W].iter().copied().chain((0..features).map(slope)).collect();
        }
    }

    #[inline(always)]
    fn look(&self, terms: &[Term]) -> Option<TermSums> {
        self.diagonal.as_ref().map(|diagonal| diagonal.look(terms))
    }

    fn lines(&mut self) -> impl Iterator<Item = &mut Vec<Cell>> {
        once(&mut self.line).chain(self.history.snapshots_mut())
    }

    /// The mean, the quantile or the logit, in the target's unit.
    pub fn predict(&self, columns: &[Column], x: &[f64], terms: &[Term]) -> f64 {
        with_widest!(|lanes| match &self.diagonal {
            Some(diagonal) => self.serve(lanes, columns, x, Some(&diagonal.sum(lanes, terms))).1,
            None => self.serve(lanes, columns, x, None).1,
        })
    }

    /// As [`predict`](Self::predict), for the row that is about to be learnt, which needs the same work.
    #[inline(never)]
    pub fn take(&mut self, columns: &[Column], x: &[f64], terms: &[Term]) {
        with_widest!(|lanes| {
            if let Some(diagonal) = &mut self.diagonal {
                diagonal.take(lanes, terms);
            }
            let sums = self.diagonal.as_ref().map(|diagonal| &diagonal.sums);
            (self.own, self.served) = self.serve(lanes, columns, x, sums);
        });
    }

    /// Each filter's prediction without its offset, and their mixture with the offsets.
    #[inline(always)]
    fn serve<L: FilterLanes>(
        &self,
        lanes: L,
        columns: &[Column],
        x: &[f64],
        sums: Option<&TermSums>,
    ) -> (Cell, f64) {
        let own =
            own_predictions(lanes, &self.filters, [&self.line; 2], self.noise, columns, x, sums);
        (own, self.mixer.mix(&with_offsets(lanes, own, &self.line)))
    }

    /// The mixture's coefficient on entry j of a standardised row. The first holds the offset too.
    pub fn coefficient(&self, j: usize) -> f64 {
        let (objective, spread) = (self.filters.objective, self.filters.spread);
        let own: Cell = from_fn(|k| objective.serve(self.line[W + j][k], spread[k]));
        self.mixer.mix(&if j == 0 { from_fn(|k| own[k] + self.line[OFFSET][k]) } else { own })
    }

    /// The mixture of the filters' dot products.
    fn mixed(&self, m: Cell, spread: &Cell) -> f64 {
        self.mixer.mix(&from_fn(|k| self.filters.objective.serve(m[k], spread[k])))
    }

    /// That mixture, and its standard error given the filters' variances.
    fn estimate(&self, m: Cell, v: Cell) -> [f64; 2] {
        let mean = self.mixer.mix(&m);
        let variance = self.mixer.mix(&from_fn(|k| v[k] * self.noise + (m[k] - mean).powi(2)));
        [self.mixed(m, &self.filters.spread), variance.max(0.0).sqrt()]
    }

    pub fn standard_error(&self, j: usize) -> f64 {
        self.estimate(self.line[W + j], self.filters.variances(j))[1]
    }

    /// What a term adds to a prediction, and its standard error.
    pub fn term_estimate(&self, term: Term) -> [f64; 2] {
        self.look(&[term]).map_or([0.0; 2], |sums| self.estimate(sums.mean, sums.variance))
    }

    /// What each column adds to a prediction, from its typical to its given standardised value,
    /// and then what each term adds.
    pub fn parts(&self, columns: impl Iterator<Item = [f64; 2]>, terms: &[Term]) -> Vec<f64> {
        let spread = spread(&self.filters, self.look(terms).as_ref());
        let dense = (1..).zip(columns).map(|(j, [typical, z])| {
            let w = &self.line[W + j];
            let z = if z.abs() <= REACH {
                [z; FILTERS]
            } else {
                self.filters.followed(j, z, w, self.noise)
            };
            from_fn(|k| w[k] * (z[k] - typical))
        });
        let diagonal = terms.iter().filter_map(|&term| self.look(&[term])).map(|sums| sums.mean);
        dense.chain(diagonal).map(|m| self.mixed(m, &spread)).collect()
    }

    /// Teach the mixer and the offsets, from what each filter served `delay` rows ago for the row
    /// that it has taken.
    #[inline(always)]
    pub fn judge<L: FilterLanes>(
        &mut self,
        lanes: L,
        columns: &[Column],
        x: &[f64],
        outcome: Outcome,
        delay: u64,
    ) {
        let (objective, Outcome { y, weight, .. }) = (self.filters.objective, outcome);
        let Some(line) = self.history.advance(&self.line, delay) else { return };
        let mut own = self.own;
        if delay > 0 {
            let (lines, sums) = ([line, &self.line], self.diagonal.as_ref().map(|it| &it.sums));
            own = own_predictions(lanes, &self.filters, lines, self.noise, columns, x, sums);
            self.served = self.mixer.mix(&with_offsets(lanes, own, line));
        }
        let (served, lagged) = (with_offsets(lanes, own, line), line[RESIDUAL]);
        let (horizon, mut losses) = (self.history.horizon(), [0.0; FILTERS]);
        for lanes in lanes.groups() {
            let served = within(lanes, lanes.read(&served), LARGEST_PREDICTION);
            lanes.write(&mut losses, objective.loss(lanes, served, y));
        }
        let noise = if let Objective::Quantile(level) = objective {
            self.tail.cover(
                level,
                &mut self.line[OFFSET],
                (&served, self.served),
                outcome,
                horizon,
            );
            let error = (y - self.served).clamp(-LARGEST_PREDICTION, LARGEST_PREDICTION);
            self.tail.learn(level, error, self.mixer.mix(&self.filters.spread), outcome, horizon);
            self.tail.ratio(level) * self.tail.mean_error
        } else {
            let noise = [self.mixer.recent_noise(), self.mixer.lasting_noise()];
            [self.line[OFFSET], self.line[RESIDUAL]] = self.autoregression.learn(
                lanes,
                objective,
                [&own, &lagged],
                noise,
                outcome,
                horizon,
            );
            if objective == Objective::Mean { (y - self.served).powi(2) } else { 1.0 }
        };
        self.mixer.learn(&losses, noise, weight, horizon);
    }

    /// Teach the filters a standardised row, whose entries have these shares of the drift.
    #[inline(always)]
    pub fn learn<L: FilterLanes>(
        &mut self,
        lanes: L,
        row: (&[f64], &[f64]),
        terms: &[Term],
        outcome: Outcome,
    ) {
        // Drift that is over within the horizon is only noise to a prediction that far ahead.
        // Labels take many horizons to show that, and until then the noise would bias a rare class.
        let (rows, has_labels) =
            (1.0 + self.history.horizon(), self.filters.objective == Objective::Logistic);
        let time = outcome.weight / if has_labels { rows } else { rows.sqrt() };
        let tail = match self.filters.objective {
            Objective::Quantile(level) => self.tail.ratio(level),
            _ => 1.0,
        };
        let mut update = self.diagonal.as_ref().map(|it| [it.sums.mean, it.sums.variance]);
        let errors = self.filters.learn(
            lanes,
            &mut self.line[W..],
            row,
            update.as_mut(),
            outcome,
            [time, tail],
        );
        if let (Some(diagonal), Some(update)) = (&mut self.diagonal, &update) {
            diagonal.learn(lanes, terms, update, self.noise, time);
        }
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
        self.diagonal.iter_mut().for_each(|diagonal| diagonal.rescale(factor));
        self.mixer
            .rescale(factor * if self.filters.objective == Objective::Mean { factor } else { 1.0 });
    }

    /// Let beaten filters copy nimbler ones, and follow the columns' origins by these `shifts`.
    pub fn end_block(&mut self, shifts: &[f64]) {
        let sources = self.mixer.end_block(self.history.horizon());
        if sources.iter().enumerate().any(|(k, &source)| k != source) {
            self.filters.copy(&sources);
            self.diagonal.iter_mut().for_each(|diagonal| diagonal.copy(&sources));
            self.lines().flatten().for_each(|cell| cells::copy(cell, &sources));
            self.autoregression.cells().into_iter().for_each(|cell| cells::copy(cell, &sources));
        }
        self.autoregression.cells().into_iter().for_each(|cell| *cell = cell.map(tidied));
        self.filters.widen();
        self.filters.recentre(shifts);
        each_group!(Groups::new(FILTERS), |lanes| for line in self.lines() {
            let mut intercept = lanes.read(&line[W]);
            for (cell, &shift) in line[W..].iter().zip(shifts) {
                intercept = lanes.read(cell).fma(lanes.splat(shift), intercept);
            }
            lanes.write(&mut line[W], within(lanes, intercept, SAVED_LIMIT));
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
