//! A panel: the filters on standardised rows, mixed by exponential weights.

use std::iter::once;

use super::column::{Column, Unit};
use super::echoes::Echoes;
use super::filters::Filters;
use super::objective::{Lesson, Objective};
use super::{FILTERS, SAVED_LIMIT};
use crate::error::Result;
use crate::kernels::buffer::{reserve, zeros};
use crate::kernels::exp::exp;
use crate::kernels::{Groups, PerLane, Vector, each_group};
use crate::state::{Reader, Writer, ensure};

/// The fence needs this many rows to know the ranges.
const UNFENCED_ROWS: u64 = 16;
// An error this many times the usual one casts doubt on a feature, and on the target. A target
// needs more, since skipping a heavy tail would bias the mean.
const FEATURE_SURPRISE: f64 = 12.001;
const TARGET_SURPRISE: f64 = 100.01;
/// The target leaps if its unit grows this many times at once.
const LEAP: f64 = 4.0001;
/// A classifier follows a feature this many ranges beyond those seen.
const MARGIN: f64 = 0.5;
/// Early ranges may be narrow by chance. So at first a regressor's margin grows with the rows.
const CAUTIOUS_ROWS: u64 = 64;
// Rows in the running means of the row weights and of the loss.
const WEIGHT_ROWS: u32 = 1024;
const NOISE_ROWS: u32 = 64;
/// A smaller loss, in the target's unit, is rounding.
const LEAST_NOISE: f64 = 1e-14;
/// The running loss is cut to this many times a block's mean loss.
const QUIETER: f64 = 4.0;

/// Losses are compared in units of the noise. One row puts a filter at most this far behind.
const WORST_ROW: f64 = 8.0;
const TRUST_RATE: f64 = 0.6;
/// On row t, `SHARE / t` of the trust is spread evenly.
const SHARE: f64 = 0.1;
/// A filter that a later one beats by this much over a block becomes its copy.
const BEATEN: f64 = 6.0001;
/// When a classifier's loss jumps, one beaten by this much starts again. A copy would be timid,
/// since it has measured its curvature at small logits.
const ROUTED: f64 = 9.0001;
/// Filters this close are level, so that rounding never chooses between them.
const LEVEL: f64 = 0.01;

/// It predicts `sum(trust * each filter's prediction) + offset`, in the target's unit.
#[derive(Debug)]
pub struct Panel {
    objective: Objective,
    /// The rows learnt. At 0, the next row starts the panel afresh.
    pub rows: u64,
    pub columns: Vec<Column>,
    pub target: Column,
    /// How many columns vary.
    pub varying: usize,
    filters: Filters,
    trust: PerLane,
    /// How far each filter has fallen behind in this block.
    behind: PerLane,
    /// Those that started again with this block. They neither copy nor are copied at its end.
    fresh: [bool; FILTERS],
    echoes: Echoes,
    /// The mixture of the echoes. For a quantile, it keeps the coverage instead.
    offset: f64,
    mean_weight: f64,
    noise: f64,
    pub block_loss: f64,
    // Workspace for one row.
    z: Vec<f64>,
    shares: Vec<f64>,
    predictions: PerLane,
    losses: PerLane,
}

impl Panel {
    pub fn new(objective: Objective, features: usize) -> Result<Self> {
        let mut columns = Vec::new();
        reserve(&mut columns, features)?;
        columns.resize(features, Column::starting_at(0.0));
        Ok(Self {
            objective,
            rows: 0,
            columns,
            target: Column::starting_at(0.0),
            varying: 0,
            filters: Filters::new(objective, features + 1)?,
            trust: PerLane::filled(1.0 / FILTERS as f64),
            behind: PerLane::filled(0.0),
            fresh: [false; FILTERS],
            echoes: Echoes::new(objective),
            offset: 0.0,
            mean_weight: 1.0,
            noise: 0.0,
            block_loss: 0.0,
            z: zeros(features + 1)?,
            shares: zeros(features)?,
            predictions: PerLane::filled(0.0),
            losses: PerLane::filled(0.0),
        })
    }

    pub fn footprint(features: usize) -> f64 {
        let per_feature = size_of::<Column>() / 8 + 2;
        Filters::footprint(features.saturating_add(1)) + features as f64 * per_feature as f64
    }

    #[cold]
    fn start_at(&mut self, x: &[f64], y: f64, weight: f64) {
        for (column, &value) in self.columns.iter_mut().zip(x) {
            *column = Column::starting_at(value);
        }
        self.target = Column::starting_at(y);
        self.filters.restart();
        self.fresh = [false; FILTERS];
        (self.trust, self.behind) = (PerLane::filled(1.0 / FILTERS as f64), PerLane::filled(0.0));
        (self.echoes, self.offset) = (Echoes::new(self.objective), 0.0);
        (self.varying, self.mean_weight, self.noise, self.block_loss) = (0, weight, 0.0, 0.0);
    }

    /// A copy with a last feature, which was 0 in all earlier rows.
    pub fn with_new_column(&self) -> Result<Self> {
        let Self { mut columns, mut filters, z, shares, .. } =
            Self::new(self.objective, self.columns.len() + 1)?;
        columns[..self.columns.len()].copy_from_slice(&self.columns);
        filters.inherit(&self.filters)?;
        Ok(Self { columns, filters, z, shares, ..*self })
    }

    #[inline(always)]
    fn has_labels(&self) -> bool {
        self.objective == Objective::Logistic
    }

    #[inline(always)]
    fn in_user_units(&self, prediction: f64) -> f64 {
        if self.has_labels() {
            prediction
        } else {
            self.target.origin + self.target.unit * prediction
        }
    }

    #[inline(always)]
    pub fn in_own_units(&self, prediction: f64) -> f64 {
        if self.has_labels() { prediction } else { self.target.standard(prediction) }
    }

    #[inline(always)]
    pub fn loss_unit(&self) -> f64 {
        if self.has_labels() { 1.0 } else { self.noise }
    }

    /// The target, or the logit.
    #[inline(always)]
    pub fn predict(&self, x: &[f64]) -> f64 {
        let margin = if self.has_labels() { MARGIN } else { self.rows as f64 / 8.0 };
        let clipped = self.has_labels() || self.rows < CAUTIOUS_ROWS;
        let row = self.columns.iter().zip(x).map(
            #[inline(always)]
            |(column, &value)| {
                if !column.varies() {
                    return 0.0;
                }
                column.standard(if clipped { column.clip(value, margin) } else { value })
            },
        );
        self.in_user_units(
            self.filters.mix(&self.trust, once(1.0).chain(row).enumerate()) + self.offset,
        )
    }

    /// Write each column's coefficient, in the user's units, and return the intercept.
    pub fn coefficients(&self, coefficients: &mut [f64]) -> f64 {
        let mixed = |j| self.filters.mix(&self.trust, once((j, 1.0)));
        let unit = if self.has_labels() { 1.0 } else { self.target.unit };
        let mut intercept = mixed(0) + self.offset;
        for ((j, column), coefficient) in (1..).zip(&self.columns).zip(coefficients) {
            let standard = mixed(j);
            *coefficient = standard * (unit * column.per_unit);
            intercept += standard * column.standard(0.0);
        }
        self.in_user_units(intercept)
    }

    /// Whether a row holds a wild value. If so, a classifier moves those to their ranges' edges.
    #[inline(always)]
    pub fn screen(&mut self, x: &mut [f64], y: f64) -> bool {
        if self.rows < UNFENCED_ROWS {
            return false;
        }
        let seen = self.columns.iter().zip(&*x).all(|(column, &value)| column.has_seen(value));
        let surprise = if seen && self.target.has_seen(y) { 0.0 } else { self.surprise(x, y) };
        let mut wild =
            self.target.rejects(y, surprise > TARGET_SURPRISE) && !self.explains_target(x);
        for (column, value) in self.columns.iter_mut().zip(x) {
            if column.rejects(*value, surprise > FEATURE_SURPRISE) {
                (wild, *value) = (true, column.clip(*value, 0.0));
            }
        }
        wild
    }

    /// A regressor's error over its usual one, or 0 if a waking column could be the cause.
    #[cold]
    fn surprise(&self, x: &[f64], y: f64) -> f64 {
        let usual = match self.objective {
            Objective::Mean => self.noise.sqrt(),
            Objective::Quantile(level) => self.noise / (level * (1.0 - level)),
            Objective::Logistic => return 0.0,
        };
        if self.columns.iter().zip(x).any(|(column, &value)| column.wakes_at(value)) {
            return 0.0;
        }
        (y - self.predict(x)).abs() * self.target.per_unit / usual
    }

    /// Whether a wild target comes with a rare event. Every column that wakes takes note of it.
    #[cold]
    fn explains_target(&mut self, x: &[f64]) -> bool {
        self.columns
            .iter_mut()
            .zip(x)
            .fold(false, |any, (column, &value)| any | column.explains(value))
    }

    /// Learn a row. Returns the prediction for it, and its weight over the mean weight.
    pub fn learn(&mut self, x: &[f64], y: f64, weight: f64) -> (f64, f64) {
        if self.rows == 0 {
            self.start_at(x, y, weight);
        }
        self.rows = self.rows.saturating_add(1);
        self.standardise(x, y);
        let mut lesson = Lesson { y: self.in_own_units(y), weight, rows: self.rows };
        self.mean_weight += (weight - self.mean_weight) * lesson.share(WEIGHT_ROWS);
        // The limit binds only where a subnormal mean has lost its digits.
        lesson.weight = (weight / self.mean_weight).min(WEIGHT_ROWS.into());

        self.filters.learn(&self.z, &self.shares, lesson, &mut self.predictions);
        let served = self.judge(lesson) + self.offset;
        self.offset = match self.objective {
            Objective::Quantile(level) => self.calibrated(level, lesson.y - served, lesson),
            _ => self.listen(lesson),
        };
        (self.in_user_units(served), lesson.weight)
    }

    /// Teach the echoes, and return their mixture.
    #[inline(always)]
    fn listen(&mut self, lesson: Lesson) -> f64 {
        let mut mixed = 0.0;
        each_group!(Groups::new(FILTERS), |lanes| {
            self.echoes.learn(
                lanes,
                self.objective,
                lanes.read(&self.predictions),
                self.noise,
                lesson,
            );
            mixed += (lanes.read(&self.trust) * self.echoes.value(lanes)).sum();
        });
        mixed
    }

    /// The offset, stepped so that a share `level` of the targets fall below the prediction.
    #[inline(always)]
    fn calibrated(&self, level: f64, error: f64, lesson: Lesson) -> f64 {
        if error.abs() <= 1e-12 {
            return self.offset;
        }
        let spread = (self.noise / (level * (1.0 - level))).min(1.0);
        let step = 0.25 * spread * lesson.share(256).sqrt() * (level - f64::from(error < 0.0));
        // A far quantile comes back slowly from one side, so it is not let far out.
        let limit = 0.2 * spread + 2.0 * self.noise;
        (self.offset + lesson.weight * step).max(-limit).min(limit)
    }

    /// Take a row into the ranges, follow any change of unit, and set `z` and `shares`.
    #[inline(always)]
    fn standardise(&mut self, x: &[f64], y: f64) {
        self.varying = 0;
        self.z[0] = 1.0;
        let target = self.target.take(y);
        // A column that wakes with a leap in the target takes the blame, and spares the others.
        let leap = match target {
            Unit::Grown(growth) if growth > LEAP && self.rows > UNFENCED_ROWS => growth,
            _ => 1.0,
        };
        let workspace = self.z[1..].iter_mut().zip(&mut self.shares);
        for (j, ((column, &value), (z, share))) in
            self.columns.iter_mut().zip(x).zip(workspace).enumerate()
        {
            // A column at rest gains no variance, which would grow without limit.
            *share = f64::from(column.moves_to(value));
            match column.take(value) {
                Unit::Kept => {}
                Unit::Set => self.filters.admit(j + 1, leap),
                Unit::Grown(growth) => self.filters.widen(j + 1, growth),
            }
            *z = column.standard(value);
            self.varying += usize::from(column.varies());
        }
        if let Unit::Grown(growth) = target {
            let shrink = 1.0 / growth;
            self.filters.shrink(shrink);
            self.echoes.shrink(shrink);
            self.offset *= shrink;
            self.noise *= if self.objective == Objective::Mean { shrink * shrink } else { shrink };
        }
        let each = 1.0 / self.varying.max(1) as f64;
        self.shares.iter_mut().for_each(|share| *share *= each);
    }

    /// Move the trust towards the filters that predicted this row best. Returns their old mixture.
    #[inline(always)]
    fn judge(&mut self, lesson: Lesson) -> f64 {
        let (mut mixed, mut loss, mut least) = (0.0, LEAST_NOISE, f64::INFINITY);
        each_group!(Groups::new(FILTERS), |lanes| {
            let (trust, own) = (lanes.read(&self.trust), lanes.read(&self.predictions));
            let echoed = own + self.echoes.value(lanes);
            let losses = self.objective.loss(lanes, echoed, lesson.y) * lesson.weight;
            lanes.write(&mut self.losses, losses);
            mixed += (trust * own).sum();
            loss += (trust * losses).sum();
            least = Vector::min(least, -(-losses).largest());
        });
        self.noise += (loss - self.noise) * lesson.share(NOISE_ROWS);
        self.block_loss += loss;

        let (per_unit, mut total) = (1.0 / self.loss_unit(), 0.0);
        each_group!(Groups::new(FILTERS), |lanes| {
            let behind =
                ((lanes.read(&self.losses) - least) * per_unit).min(lanes.splat(WORST_ROW));
            let so_far = lanes.read(&self.behind) + behind;
            lanes.write(&mut self.behind, so_far);
            let trust = lanes.read(&self.trust) * exp(lanes, behind * -TRUST_RATE);
            lanes.write(&mut self.trust, trust);
            total += trust.sum();
        });
        let share = SHARE / self.rows as f64;
        let (kept, spread) = ((1.0 - share) / total, share / FILTERS as f64);
        each_group!(Groups::new(FILTERS), |lanes| {
            let trust = lanes.read(&self.trust) * kept + spread;
            lanes.write(&mut self.trust, trust);
        });
        mixed
    }

    /// Let each beaten filter copy a later, nimbler one.
    pub fn end_block(&mut self, rows: usize, alarm: bool) {
        // Long after a burst of errors, a running mean would still hide which filter is best.
        self.noise = self.noise.min(QUIETER * self.block_loss / rows as f64);
        self.filters.drop_negligible();
        let mut best = FILTERS - 1;
        for k in (0..best).rev() {
            if std::mem::take(&mut self.fresh[k]) {
                continue;
            }
            let gap = self.behind[k] - self.behind[best];
            if gap > ROUTED && alarm && self.has_labels() {
                self.filters.reopen(k);
                self.fresh[k] = true;
            } else if gap > BEATEN {
                self.filters.copy(best, k);
            } else if gap < LEVEL {
                best = k;
            }
        }
        (self.behind, self.block_loss) = (PerLane::filled(0.0), 0.0);
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&(self.rows, self.fresh))?;
        self.columns.iter().chain([&self.target]).try_for_each(|column| column.save(out))?;
        self.filters.save(out)?;
        out.numbers(&self.trust[..FILTERS])?;
        out.numbers(&self.behind[..FILTERS])?;
        out.numbers(&[self.noise, self.block_loss, self.mean_weight])?;
        self.echoes.save(out)?;
        out.put(&self.offset)
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        (self.rows, self.fresh) = input.take()?;
        self.columns
            .iter_mut()
            .chain([&mut self.target])
            .try_for_each(|column| column.restore(input))?;
        self.varying = self.columns.iter().filter(|column| column.varies()).count();
        self.filters.restore(input)?;
        input.numbers(&mut self.trust[..FILTERS], 0.0..=2.0)?;
        ensure(
            (self.trust[..FILTERS].iter().sum::<f64>() - 1.0).abs() < 1e-9,
            "the weights do not sum to 1",
        )?;
        input.numbers(&mut self.behind[..FILTERS], 0.0..=SAVED_LIMIT)?;
        input.numbers([&mut self.noise, &mut self.block_loss], 0.0..=SAVED_LIMIT)?;
        self.mean_weight = input.number(0.0..=f64::MAX)?;
        self.echoes.restore(input)?;
        input.numbers([&mut self.offset], -SAVED_LIMIT..=SAVED_LIMIT)
    }
}
