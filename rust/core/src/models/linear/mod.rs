//! The regressor and the classifier: rows are standardised, filtered, mixed and turned into outputs.
//!
//! `docs/models.md` explains the method, and `ufo_fast.reference.linear` is its literal twin.

mod classes;
mod column;
mod diagonal;
mod explain;
mod filters;
mod objective;
mod offsets;
mod output;
mod progress;
mod target;
mod vectors;

pub use self::classes::outputs_for;
pub use self::diagonal::{Diagonal, Term};
pub use self::objective::Objective;

use self::classes::probability;
use self::column::{Column, STALE};
use self::objective::Outcome;
use self::output::Output;
use self::progress::MeanLoss;
use self::target::TargetScale;
use self::vectors::FilterLanes;
use super::wild::{FENCE, RowWeights};
use crate::error::{Error, Result};
use crate::kernels::buffer::{reserve, zeros};
use crate::kernels::isa::with_widest;
use crate::state::{Reader, Writer};

const FILTERS: usize = 8;
/// One number for each filter.
type Cell = [f64; FILTERS];

/// The difference of two larger values could leave `f64`.
pub const LARGEST: f64 = 1e300;
/// In the filters' own units, a smaller number is as good as 0.
const NEGLIGIBLE: f64 = 1e-100;
/// No number in those units is larger. What one row adds to this is lost in rounding.
const SAVED_LIMIT: f64 = 1e100;
/// The logit is cut here, so that neither label is ruled out.
const SUREST: f64 = 35.0;
/// The fences need this many rows to know the ranges.
const UNFENCED_ROWS: u64 = 6;
/// The rest of this many rows show whether those held a wild value, and what error is a record.
const YOUNG_ROWS: u64 = 16;
/// Following a range with its prior costs as much as a row. A row does a few, or this much work.
const PRIOR_WORK: usize = 1 << 17;

/// Keep a number within the saved limit, and drop one that would turn subnormal and slow.
#[inline(always)]
fn tidied(value: f64) -> f64 {
    if value.abs() > NEGLIGIBLE { value.clamp(-SAVED_LIMIT, SAVED_LIMIT) } else { 0.0 }
}

/// What a row is taught.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    /// With classes, the place of its class.
    pub y: f64,
    pub weight: f64,
    pub delay: u64,
    /// What was taken out of a regressor's y after the row was served. The loss still counts it.
    pub missed: f64,
}

#[derive(Clone, Debug)]
pub struct LinearModel {
    pub has_labels: bool,
    /// With classes, a target is the place of its class.
    pub classes: Option<usize>,
    loss: MeanLoss,
    columns: Vec<Column>,
    target: TargetScale,
    outputs: Vec<Output>,
    row_weights: RowWeights,
    blocks: u64,
    block_rows: u64,
    /// Its first rows held a wild value. Rows that always shrink must not restart it for ever.
    restarted: bool,
    /// Workspace: 1 and the row's entries, then each column's share of the drift.
    row: Vec<f64>,
}

impl LinearModel {
    pub fn new(objectives: &[Objective], features: usize) -> Result<Self> {
        let (mut columns, mut outputs) = (Vec::new(), Vec::with_capacity(objectives.len()));
        reserve(&mut columns, features)?;
        columns.resize(features, Column::starting_at(0.0));
        columns.shrink_to_fit();
        for &objective in objectives {
            outputs.push(Output::new(objective, features)?);
        }
        let has_labels = objectives.contains(&Objective::Logistic);
        Ok(Self {
            has_labels,
            classes: None,
            loss: MeanLoss::default(),
            columns,
            target: if has_labels { TargetScale::AS_GIVEN } else { TargetScale::starting_at(0.0) },
            outputs,
            row_weights: RowWeights::default(),
            blocks: 0,
            block_rows: 0,
            restarted: false,
            row: zeros(2 * features + 1)?,
        })
    }

    /// The numbers that it holds outside itself, without delays.
    pub fn footprint(outputs: usize, features: usize) -> f64 {
        outputs as f64 * Output::footprint(features)
            + features as f64 * (size_of::<Column>() / 8 + 2) as f64
    }

    /// The bytes that it holds outside itself.
    pub fn memory(&self) -> usize {
        (8.0 * Self::footprint(self.outputs.len(), self.dim())) as usize
            + self.outputs.iter().map(Output::growing_memory).sum::<usize>()
    }

    /// The columns that share a full covariance.
    #[inline]
    pub fn dim(&self) -> usize {
        self.columns.len()
    }

    pub fn outputs(&self) -> usize {
        self.outputs.len()
    }

    pub fn diagonals(&mut self) -> impl Iterator<Item = &mut Diagonal> {
        self.outputs.iter_mut().filter_map(|output| output.diagonal.as_deref_mut())
    }

    /// Read a feature's weights into the cache.
    #[inline(always)]
    pub fn warm(&self, feature: u32) {
        self.outputs.iter().flat_map(|output| &output.diagonal).for_each(|it| it.warm(feature));
    }

    pub fn set_diagonals(&mut self, mut next: impl FnMut() -> Result<Diagonal>) -> Result<()> {
        self.outputs
            .iter_mut()
            .try_for_each(|output| next().map(|it| output.diagonal = Some(it.into())))
    }

    pub fn save_diagonals(&self, out: &mut Writer) -> Result<()> {
        self.outputs.iter().flat_map(|output| &output.diagonal).try_for_each(|it| it.save(out))
    }

    /// Write a mean, P(y = 1), each class's probability, or quantiles, sorted so as never to cross.
    #[inline]
    pub fn predict(&self, x: &[f64], terms: &[Term], predictions: &mut [f64]) {
        self.report(|output| output.predict(&self.columns, x, terms), predictions);
    }

    /// As [`predict`](Self::predict), keeping the work for [`learn`](Self::learn) of the same row.
    #[inline(always)]
    pub fn serve(&mut self, x: &[f64], terms: &[Term], predictions: &mut [f64]) {
        self.take(x, terms);
        self.report(|output| output.served, predictions);
    }

    /// As [`serve`](Self::serve), with no predictions.
    #[inline(always)]
    pub fn take(&mut self, x: &[f64], terms: &[Term]) {
        self.outputs.iter_mut().for_each(|output| output.take(&self.columns, x, terms));
    }

    #[inline(always)]
    fn report(&self, score: impl Fn(&Output) -> f64, predictions: &mut [f64]) {
        let mut own = 0.0;
        for (prediction, output) in predictions.iter_mut().zip(&self.outputs) {
            own = score(output);
            *prediction =
                if self.has_labels { probability(own) } else { self.target.in_user_units(own) };
        }
        if self.classes.is_none() {
            return predictions.sort_unstable_by(f64::total_cmp);
        }
        if let [_, second] = predictions {
            *second = probability(-own);
        }
        let total: f64 = predictions.iter().sum();
        predictions.iter_mut().for_each(|each| *each /= total);
    }

    /// A regressor's error on the row that it has taken, and whether that is a surprise: over
    /// [`FENCE`] times the usual one.
    #[inline(always)]
    pub fn error(&self, y: f64) -> (f64, bool) {
        let middle = &self.outputs[self.outputs.len() / 2];
        let error = (y - self.target.in_user_units(middle.served)).clamp(-LARGEST, LARGEST);
        let usual = middle.noise.sqrt() * self.target.unit;
        (error, self.row_weights.rows >= YOUNG_ROWS && error.abs() > FENCE * usual)
    }

    /// Refuse a row that [`learn`](Self::learn) could not take without overflow.
    #[inline]
    pub fn check(x: &[f64], y: f64) -> Result<()> {
        if x.iter().fold(y.abs() <= LARGEST, |all, value| all & (value.abs() <= LARGEST)) {
            return Ok(());
        }
        Err(match x.iter().position(|value| value.abs() > LARGEST) {
            Some(j) => {
                Error::overflow("x, which must be at most 1e300 in size,").got(x[j]).at_column(j)
            }
            None => Error::overflow("y, which must be at most 1e300 in size,").got(y),
        })
    }

    /// Learn a row of positive weight, which it may just have served. Returns whether it held a
    /// wild value.
    #[inline]
    pub fn learn(
        &mut self,
        x: &[f64],
        terms: &[Term],
        observation: Observation,
        is_served: bool,
    ) -> bool {
        if !is_served {
            self.take(x, terms);
        }
        self.learn_taken(x, terms, observation)
    }

    fn learn_taken(&mut self, x: &[f64], terms: &[Term], observation: Observation) -> bool {
        with_widest!(|lanes| self.learn_with(lanes, x, terms, observation))
    }

    #[inline(always)]
    fn learn_with<L: FilterLanes>(
        &mut self,
        lanes: L,
        x: &[f64],
        terms: &[Term],
        observation: Observation,
    ) -> bool {
        let (Observation { y, weight, delay, missed }, is_first) =
            (observation, self.row_weights.rows == 0);
        if is_first {
            self.count_loss(y + missed, weight);
            self.start_at(x, y);
            self.take(x, terms);
        }
        let (tame, mut wild) = (&mut self.row[1..=x.len()], false);
        tame.copy_from_slice(x);
        if self.row_weights.rows >= UNFENCED_ROWS {
            self.columns.iter_mut().zip(&mut *tame).for_each(|(column, x)| wild |= column.tames(x));
        }
        // A label is bounded, and a rare class may be wild by nature. So a classifier learns every row.
        let mut leapt = false;
        if wild {
            self.count_loss(y + missed, weight);
            if !self.has_labels {
                return true;
            }
            let tame = &self.row[1..=x.len()];
            self.outputs.iter_mut().for_each(|output| output.take(&self.columns, tame, terms));
        } else if !self.has_labels {
            let Some(is_record) = self.take_target(x, terms, y) else {
                self.count_loss(y + missed, weight);
                return true;
            };
            leapt = self.row_weights.rows >= YOUNG_ROWS && is_record;
        }
        let relative = self.row_weights.relative(weight);
        let outcome =
            Outcome { y: self.target.standard(y), weight: relative, rows: self.row_weights.rows };
        let has_classes = self.classes.is_some();
        let outcome_of = |class: usize| Outcome {
            y: if has_classes { f64::from(y == class as f64) } else { outcome.y },
            ..outcome
        };
        for (i, output) in self.outputs.iter_mut().enumerate() {
            output.judge(lanes, &self.columns, &self.row[1..], outcome_of(i), delay);
        }
        if !is_first && !wild {
            self.count_loss(y + missed, weight);
        }
        self.standardise(leapt);
        for (i, output) in self.outputs.iter_mut().enumerate() {
            output.learn(lanes, self.row.split_at(x.len() + 1), terms, outcome_of(i));
        }
        let ends_block = self.row_weights.ends_block();
        if (ends_block || outcome.rows == YOUNG_ROWS) && self.is_spoilt(ends_block) {
            self.outputs.iter_mut().for_each(Output::restart);
            (self.row_weights, self.restarted) = (RowWeights::default(), true);
            let counted = self.loss;
            self.learn(x, terms, observation, false);
            self.loss = counted;
            return true;
        }
        if ends_block {
            self.blocks = self.blocks.saturating_add(1);
            self.end_block();
        }
        if ends_block || outcome.rows == UNFENCED_ROWS {
            self.block_rows = 0; // The spans start again.
        }
        wild
    }

    /// Whether a regressor's first rows dwarf the next: those before the fences, or a whole block.
    #[cold]
    fn is_spoilt(&self, ends_block: bool) -> bool {
        let is_young = self.row_weights.rows == YOUNG_ROWS && !self.restarted && !self.has_labels;
        let has_wild =
            || self.target.dwarfs(FENCE) || self.columns.iter().any(|it| it.dwarfs(FENCE));
        (is_young && has_wild()) || (ends_block && self.blocks == 1 && self.target.dwarfs(STALE))
    }

    #[cold]
    fn start_at(&mut self, x: &[f64], y: f64) {
        self.columns.iter_mut().zip(x).for_each(|(column, &value)| column.restart_at(value));
        (self.blocks, self.block_rows) = (0, 0);
        if !self.has_labels {
            self.target = TargetScale::starting_at(y);
        }
    }

    /// Take in a regressor's target, unless it is wild. Says whether its error is a record.
    #[inline(always)]
    fn take_target(&mut self, x: &[f64], terms: &[Term], y: f64) -> Option<bool> {
        let middle = self.outputs[self.outputs.len() / 2].served;
        let (error, rows) = ((y - self.target.in_user_units(middle)).abs(), self.row_weights.rows);
        if rows >= UNFENCED_ROWS && self.target.is_wild(error) {
            // A wild target may be a rare event. Every column that first varies takes note of it.
            let pairs = self.columns.iter_mut().zip(x);
            if !pairs.fold(false, |any, (column, &value)| any | column.explains(value)) {
                self.target.set_aside(error);
                return None;
            }
        }
        let is_record = self.target.is_record(error);
        if let Some(factor) =
            self.target.take(y, error, rows.saturating_add(1), self.block_rows == 0)
        {
            self.outputs.iter_mut().for_each(|output| output.rescale_target(factor));
            self.take(x, terms);
        }
        Some(is_record)
    }

    /// Take the raw row in the workspace into the columns, and leave it there standardised.
    /// Inlined into vector code, its loops would be compiled to slow gathers.
    #[inline(never)]
    fn standardise(&mut self, leapt: bool) {
        self.block_rows = self.block_rows.saturating_add(1);
        let (z, shares) = self.row.split_at_mut(self.columns.len() + 1);
        let (share, mut outgrown) = (1.0 / self.block_rows as f64, false);
        for ((column, &value), moved) in self.columns.iter_mut().zip(&z[1..]).zip(&mut *shares) {
            // A column at rest gains no variance, which would grow without limit.
            *moved = f64::from(column.take(value, share));
            outgrown |= column.outgrew_its_unit();
        }
        if outgrown {
            Self::follow_ranges(&mut self.columns, &mut self.outputs, z, leapt);
        }
        let varying = self.columns.iter().filter(|column| column.varies()).count();
        let each = 1.0 / varying.max(1) as f64;
        z[0] = 1.0;
        for ((column, z), share) in self.columns.iter().zip(&mut z[1..]).zip(shares) {
            (*z, *share) = (column.last_standard(), *share * each * f64::from(column.varies()));
        }
    }

    #[cold]
    fn follow_ranges(
        columns: &mut [Column],
        outputs: &mut [Output],
        axis: &mut [f64],
        leapt: bool,
    ) {
        for (j, column) in (1..).zip(&mut *columns).filter(|(_, column)| column.outgrew_its_unit())
        {
            match column.grow() {
                None => outputs.iter_mut().for_each(|output| output.admit(j, leapt)),
                Some(1.0) => {}
                Some(growth) => {
                    outputs.iter_mut().for_each(|output| output.rescale_column(j, growth))
                }
            }
        }
        let outgrown = (1..).zip(columns).filter(|(_, column)| column.outgrew_its_prior());
        for (j, column) in outgrown.take((PRIOR_WORK / axis.len().pow(2)).max(2)) {
            axis.fill(0.0);
            axis[j] = 1.0;
            let priors = column.extend_prior();
            outputs.iter_mut().for_each(|output| output.tighten(axis, priors));
        }
    }

    #[cold]
    fn end_block(&mut self) {
        let shifts = &mut self.row[..=self.columns.len()];
        shifts[0] = 0.0;
        self.columns
            .iter_mut()
            .zip(&mut shifts[1..])
            .for_each(|(column, shift)| *shift = column.recentre(self.blocks == 1));
        self.outputs.iter_mut().for_each(|output| output.end_block(shifts));
        for (j, column) in (1..).zip(&mut self.columns) {
            if let Some(factor) = column.shrink() {
                self.outputs.iter_mut().for_each(|output| output.rescale_column(j, factor));
            }
        }
    }

    /// Keep only these columns, in increasing order, and add one for each of `starts`, which it
    /// held in all earlier rows. A failure changes nothing.
    pub fn rearrange(&mut self, kept: &[usize], starts: &[f64]) -> Result<()> {
        let dim = kept.len() + starts.len();
        let filters = self.outputs.iter().map(|output| output.rearranged_filters(kept, dim));
        let filters: Vec<_> = filters.collect::<Result<_>>()?;
        self.row = zeros(2 * dim + 1)?;
        for (output, filters) in self.outputs.iter_mut().zip(filters) {
            output.rearrange(filters, kept, dim);
        }
        let added = starts.iter().map(|&start| Column::starting_at(start));
        self.columns = kept.iter().map(|&j| self.columns[j]).chain(added).collect();
        Ok(())
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&(self.blocks, self.block_rows, self.restarted))?;
        self.row_weights.save(out)?;
        self.columns.iter().try_for_each(|column| column.save(out))?;
        if !self.has_labels {
            self.target.save(out)?;
        }
        self.outputs.iter().try_for_each(|output| output.save(out))?;
        self.loss.save(out)
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        (self.blocks, self.block_rows, self.restarted) = input.take()?;
        self.row_weights.restore(input)?;
        self.columns.iter_mut().try_for_each(|column| column.restore(input))?;
        if !self.has_labels {
            self.target.restore(input)?;
        }
        self.outputs.iter_mut().try_for_each(|output| output.restore(input))?;
        self.loss.restore(input)
    }
}
