//! Each expert's record, which says when its forecast is wild and who should stand in for a sleeper.

use crate::error::Result;
use crate::kernels::buffer::zeros;
use crate::models::wild::{FENCE, faded};
use crate::state::{Reader, Writer};

/// Awake experts with less weight than this are made up to it, by their own errors.
pub const LEAST_SHARE: f64 = 0.2;
/// Rows in the running mean of an expert's error.
const ERROR_ROWS: u64 = 256;

#[derive(Clone, Debug)]
pub struct Experts {
    /// The farthest that each has lately been from the target or from its peers, or 0 if it is new.
    records: Vec<f64>,
    /// Their mean absolute errors.
    errors: Vec<f64>,
    /// The record of the median expert's error.
    pub common: f64,
    last_target: f64,
}

/// The median of the values that are not NaN. Of two, it is the one closer to `near`.
fn middle(values: impl Iterator<Item = f64> + Clone, near: f64) -> f64 {
    let values = values.filter(|value| !value.is_nan());
    let half = values.clone().count() / 2;
    let is_median = |&value: &f64| {
        values.clone().filter(|&other| other < value).count() <= half
            && values.clone().filter(|&other| other > value).count() <= half
    };
    let closer =
        |a: &f64, b: &f64| (a - near).abs().total_cmp(&(b - near).abs()).then(a.total_cmp(b));
    values.clone().filter(is_median).min_by(closer).expect("an expert is awake")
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

    /// A forecast is wild this far from its peers. A new expert has more room.
    fn limits(&self) -> impl Iterator<Item = f64> + Clone {
        let own = |&record: &f64| if record > 0.0 { record } else { FENCE * self.common };
        self.records.iter().map(move |record| FENCE * own(record).max(self.common))
    }

    /// The median forecast, unless they are all so close that none can be wild.
    fn centre(&self, forecasts: &[f64], near: f64) -> Option<f64> {
        let (low, high) = range(forecasts.iter().copied());
        (self.common > 0.0 && high - low > FENCE * self.common)
            .then(|| middle(forecasts.iter().copied(), near))
    }

    /// The forecasts, with the wild ones asleep.
    pub fn tamed<'a>(&'a self, forecasts: &'a [f64]) -> impl Iterator<Item = f64> + Clone + 'a {
        let centre = self.centre(forecasts, self.last_target).unwrap_or(f64::NAN);
        let tame =
            move |(&x, limit): (&f64, f64)| if (x - centre).abs() > limit { f64::NAN } else { x };
        forecasts.iter().zip(self.limits()).map(tame)
    }

    /// Put to sleep the forecasts that are far from both their peers and the target `y`, and update
    /// the others' records. Returns whether any was wild.
    pub fn screen(&mut self, forecasts: &mut [f64], spare: &mut [f64], y: f64, rows: u64) -> bool {
        let awake = forecasts.iter().filter(|x| !x.is_nan());
        let count = spare.iter_mut().zip(awake).map(|(miss, x)| *miss = (x - y).abs()).count();
        let misses = &mut spare[..count];
        let median = *misses.select_nth_unstable_by((count - 1) / 2, f64::total_cmp).1;
        let typical = if median > 0.0 { median } else { range(misses.iter().copied()).1 };
        let limit = if self.common > 0.0 { FENCE * self.common } else { f64::MAX };
        self.common = faded(self.common, rows).max(typical.min(limit));

        let (centre, mut any) = (self.centre(forecasts, y).unwrap_or(f64::NAN), false);
        for (x, limit) in forecasts.iter_mut().zip(self.limits()) {
            if (*x - y).abs() > limit && (*x - centre).abs() > limit {
                (*x, any) = (f64::NAN, true);
            }
        }
        for (record, x) in self.records.iter_mut().zip(&*forecasts).filter(|(_, x)| !x.is_nan()) {
            *record = faded(*record, rows).max((x - y).abs()).max((x - centre).abs());
        }
        any
    }

    /// Take in the awake experts' errors.
    pub fn learn(&mut self, forecasts: &[f64], y: f64, weight: f64, rows: u64) {
        let share = (weight / rows.min(ERROR_ROWS) as f64).min(1.0);
        for (error, x) in self.errors.iter_mut().zip(forecasts).filter(|(_, x)| !x.is_nan()) {
            let share = if *error > 0.0 { share } else { 1.0 };
            *error = (*error + ((x - y).abs() - *error) * share).clamp(1e-300, f64::MAX);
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
