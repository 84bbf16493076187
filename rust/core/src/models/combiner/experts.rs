//! Each expert's record, which says when its forecast is wild and who should stand in for a sleeper.

use crate::error::Result;
use crate::kernels::buffer::zeros;
use crate::models::wild::{FENCE, STEADY_ROWS, faded};
use crate::state::{Reader, Writer};

/// Awake experts with less weight than this are made up to it, by their own errors.
pub const LEAST_SHARE: f64 = 0.2;
/// A forecast may be this many mean errors from the target: 4 standard deviations of normal noise.
const REACH: f64 = 5.0001;

#[derive(Clone, Debug)]
pub struct Experts {
    /// How far each has lately strayed from its peers, and been right.
    records: Vec<f64>,
    /// Their mean absolute errors, or 0 while they are new. A miss counts as at most twice that,
    /// so failures on fewer than half of the rows cannot hide themselves by widening it.
    errors: Vec<f64>,
    /// The record of the median expert's error.
    pub common: f64,
    last_target: f64,
}

/// The expert with the median forecast. Of two, it is the one closer to `near`.
fn middle(forecasts: &[f64], near: f64) -> usize {
    let half = forecasts.iter().filter(|x| !x.is_nan()).count() / 2;
    let is_median = |&i: &usize| {
        !forecasts[i].is_nan()
            && forecasts.iter().filter(|&&other| other < forecasts[i]).count() <= half
            && forecasts.iter().filter(|&&other| other > forecasts[i]).count() <= half
    };
    let distance = |&i: &usize| (forecasts[i] - near).abs();
    let medians = (0..forecasts.len()).filter(is_median);
    medians.min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("an expert is awake")
}

/// The lowest and the highest of the values that are not NaN.
pub fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, f64::MIN), |(low, high), value| {
        (if value < low { value } else { low }, if value > high { value } else { high })
    })
}

impl Experts {
    pub fn new(count: usize) -> Result<Self> {
        Ok(Self { records: zeros(count)?, errors: zeros(count)?, common: 0.0, last_target: 0.0 })
    }

    pub fn restart(&mut self) {
        self.records.fill(0.0);
        self.errors.fill(0.0);
        self.common = 0.0;
    }

    /// How far expert i's forecast may be from the target, if its error is at least `least`.
    fn reach(&self, i: usize, least: f64) -> f64 {
        REACH * least.max(if self.errors[i] > 0.0 { self.errors[i] } else { FENCE * self.common })
    }

    /// The forecast and the reach of the most exact expert within twice its reach of the median
    /// forecast, unless some target is within reach of every forecast.
    fn centre(&self, forecasts: &[f64], near: f64, least: f64) -> Option<(f64, f64)> {
        let experts = (0..).zip(forecasts).map(|(i, &x)| (x, self.reach(i, least)));
        let ends = |side: f64| experts.clone().map(move |(x, reach)| x + side * reach);
        (self.common > 0.0 && range(ends(-1.0)).1 > range(ends(1.0)).0).then(|| {
            let i = middle(forecasts, near);
            let agreeing = experts.filter(|(x, reach)| (x - forecasts[i]).abs() <= 2.0 * reach);
            let median = (forecasts[i], self.reach(i, least));
            agreeing.fold(median, |best, other| if other.1 < best.1 { other } else { best })
        })
    }

    /// The forecasts, with those asleep that stray from the centre beyond their record.
    pub fn tamed(&self, forecasts: &[f64], least: f64) -> impl Iterator<Item = f64> + Clone {
        let centre = self.centre(forecasts, self.last_target, least);
        (0..).zip(forecasts).map(move |(i, &x)| {
            let is_wild = |(centre, reach): (f64, f64)| {
                (x - centre).abs() > (reach + self.reach(i, least)).max(FENCE * self.records[i])
            };
            if centre.is_some_and(is_wild) { f64::NAN } else { x }
        })
    }

    /// Returns the median expert's miss, and takes it into its record.
    pub fn median_miss(&mut self, forecasts: &[f64], spare: &mut [f64], y: f64, rows: u64) -> f64 {
        let awake = forecasts.iter().filter(|x| !x.is_nan());
        let count = spare.iter_mut().zip(awake).map(|(miss, x)| *miss = (x - y).abs()).count();
        let misses = &mut spare[..count];
        let median = *misses.select_nth_unstable_by((count - 1) / 2, f64::total_cmp).1;
        let typical = if median > 0.0 { median } else { range(misses.iter().copied()).1 };
        let limit = if self.common > 0.0 { FENCE * self.common } else { f64::MAX };
        self.common = faded(self.common, rows).max(typical.min(limit));
        median
    }

    /// Judge the stray forecasts by the target `y`, and put to sleep those that are wrong and
    /// beyond their record. Returns whether there were any.
    pub fn screen(&mut self, forecasts: &mut [f64], y: f64, miss: f64, least: f64) -> bool {
        let Some((centre, reach)) = self.centre(forecasts, y, least) else { return false };
        let mut any = false;
        for (i, x) in forecasts.iter_mut().enumerate() {
            let (distance, record) = ((*x - centre).abs(), self.records[i]);
            if distance > reach + self.reach(i, least) {
                let is_right = (*x - y).abs() < (centre - y).abs();
                self.records[i] = if is_right { record.max(distance) } else { record / FENCE };
                // A row that most experts miss widely is no failure of one.
                if !is_right && distance > (FENCE * record).max(2.0 * miss) {
                    (*x, any) = (f64::NAN, true);
                }
            }
        }
        any
    }

    /// Take in the awake experts' errors.
    pub fn learn(&mut self, forecasts: &[f64], y: f64, least: f64, weight: f64, rows: u64) {
        let share = (weight / rows.min(STEADY_ROWS) as f64).min(1.0);
        for (error, x) in self.errors.iter_mut().zip(forecasts).filter(|(_, x)| !x.is_nan()) {
            let (share, most) = match *error {
                0.0 => (1.0, FENCE * self.common),
                known => (share, 2.0 * known.max(least)),
            };
            *error = (*error + ((x - y).abs().min(most) - *error) * share).clamp(1e-300, f64::MAX);
        }
        self.last_target = y;
    }

    /// What each awake expert gains when they have only this `share` of the weight between them:
    /// a part of the shortfall, in proportion to its precision.
    pub fn top_up(
        &self,
        forecasts: impl Iterator<Item = f64> + Clone,
        share: f64,
    ) -> impl Iterator<Item = f64> {
        let known = |(x, &error): (f64, &f64)| {
            if x.is_nan() || error == 0.0 { f64::INFINITY } else { error }
        };
        let errors = forecasts.zip(&self.errors).map(known);
        let least = range(errors.clone()).0;
        let precisions = errors.map(move |error| (least / error).powi(2));
        let each = (LEAST_SHARE - share).max(0.0) / precisions.clone().sum::<f64>().max(1.0);
        precisions.map(move |precision| precision * each)
    }

    /// The weighted mean of the awake experts' forecasts, and their share of the weight.
    pub fn combine(
        &self,
        forecasts: impl Iterator<Item = f64> + Clone,
        weights: impl Iterator<Item = f64> + Clone,
    ) -> (f64, f64) {
        fn sums(pairs: impl Iterator<Item = (f64, f64)>) -> (f64, f64) {
            let awake = pairs.filter(|(x, _)| !x.is_nan());
            awake.fold((0.0, 0.0), |(sum, total), (x, weight)| (sum + weight * x, total + weight))
        }
        let (mut sum, share) = sums(forecasts.clone().zip(weights));
        let mut total = share;
        if share < LEAST_SHARE {
            let (more, added) = sums(forecasts.clone().zip(self.top_up(forecasts.clone(), share)));
            (sum, total) = (sum + more, total + added);
        }
        if total == 0.0 {
            let equal = 1.0 / self.errors.len() as f64;
            (sum, total) = sums(forecasts.clone().map(|x| (x, equal)));
        }
        (sum / total, share)
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&self.records)?;
        out.numbers(&self.errors)?;
        out.numbers(&[self.common, self.last_target])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        let sizes = self.records.iter_mut().chain(&mut self.errors).chain([&mut self.common]);
        input.numbers(sizes, 0.0..=f64::MAX)?;
        input.numbers([&mut self.last_target], f64::MIN..=f64::MAX)
    }
}
