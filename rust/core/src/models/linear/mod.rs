//! The regressor and the classifier: a leading panel of Kalman filters, and sometimes an understudy.
//!
//! Filters follow drift, but cannot forget an origin or a unit that a wild value has set. So a fresh
//! panel is tried from time to time, and takes over if it proves better.

mod column;
mod echoes;
mod filters;
mod objective;
mod panel;

use self::objective::{Objective, sigmoid};
use self::panel::Panel;
use super::Task;
use super::rule::Rule;
use crate::error::{Error, Result};
use crate::kernels::buffer::zeros;
use crate::kernels::lanes::One;
use crate::state::{Reader, Writer};

const FILTERS: usize = 8;
/// The difference of two larger values could leave `f64`.
const LARGEST: f64 = 1e300;
/// In a panel's own units, a smaller number is as good as 0.
const NEGLIGIBLE: f64 = 1e-100;
/// No number in a panel's own units is larger. What one row adds to this is lost in rounding.
const SAVED_LIMIT: f64 = 1e100;
/// The logit is cut here, so that neither label is ruled out.
const SUREST: f64 = 35.0;

// A trial starts after each of the first blocks, then now and again, and whenever the loss jumps.
const FIRST_BLOCKS: u64 = 3;
const ROUTINE_BLOCKS: u64 = 8;
const ALARM: f64 = 1.5001;
/// A jump this large ends a trial, since the understudy too has rows from before the change.
const UPHEAVAL: f64 = 3.0001;
// The understudy's lead, in units of its noise: the most that one row adds, and what it needs to
// stay on and to take over.
const BEST_ROW: f64 = 2.0;
const PROMISING: f64 = 6.0001;
const CONVINCING: f64 = 24.0001;
/// An old lead fades with each block, so that it cannot hold up the next trial for ever.
const KEPT_LEAD: f64 = 0.9;
/// It also stays while it measures a column in a unit this many times finer than the leader's.
const FINER: f64 = 30.001;

#[derive(Debug)]
pub(crate) struct Linear {
    objective: Objective,
    leader: Panel,
    understudy: Panel,
    on_trial: bool,
    lead: f64,
    blocks: u64,
    block_rows: usize,
    last_block_loss: f64,
    /// The row being learnt, with its wild values tamed.
    row: Vec<f64>,
}

impl Linear {
    pub fn new(task: Task, features: usize) -> Result<Self> {
        let objective = match task {
            Task::Classifier => Objective::Logistic,
            _ => task.quantile().map_or(Objective::Mean, Objective::Quantile),
        };
        Ok(Self {
            objective,
            leader: Panel::new(objective, features)?,
            understudy: Panel::new(objective, features)?,
            on_trial: false,
            lead: 0.0,
            blocks: 0,
            block_rows: 0,
            last_block_loss: 0.0,
            row: zeros(features)?,
        })
    }

    /// The numbers that a model of this many features holds.
    pub fn footprint(features: usize) -> f64 {
        2.0 * Panel::footprint(features) + features as f64 + (size_of::<Self>() / 8) as f64
    }

    /// A label is bounded, and a rare class may be wild by nature. So a classifier learns every row.
    fn skips(&self, wild: bool) -> bool {
        wild && self.objective != Objective::Logistic
    }

    fn try_understudy(&mut self, y: f64, weight: f64, to_beat: f64) {
        let wild = self.understudy.screen(&mut self.row, y);
        if self.skips(wild) {
            return;
        }
        let panel = &mut self.understudy;
        let (prediction, weight) = panel.learn(&self.row, y, weight);
        // A run of equal targets proves nothing.
        if panel.target.varies() {
            let loss = |p| {
                self.objective.loss(
                    One,
                    panel.in_own_units(p).clamp(-1e9, 1e9),
                    panel.in_own_units(y),
                )
            };
            let gain = weight * (loss(to_beat) - loss(prediction)) / panel.loss_unit();
            self.lead = (self.lead + gain.clamp(-BEST_ROW, BEST_ROW)).max(0.0);
        }
    }

    #[cold]
    fn end_block(&mut self) {
        self.blocks = self.blocks.saturating_add(1);
        let rows = std::mem::take(&mut self.block_rows);
        let loss = self.leader.block_loss;
        let before = std::mem::replace(&mut self.last_block_loss, loss);
        let alarm = self.blocks > 1 && loss > ALARM * before;
        self.leader.end_block(rows, alarm);
        if self.understudy.rows > 0 {
            self.understudy.end_block(rows, false);
            let mut pairs = self.understudy.columns.iter().zip(&self.leader.columns);
            let finer =
                pairs.any(|(ours, theirs)| ours.varies() && FINER * ours.unit < theirs.unit);
            if self.lead > CONVINCING {
                std::mem::swap(&mut self.leader, &mut self.understudy);
            } else if loss <= UPHEAVAL * before && (self.lead > PROMISING || finer) {
                self.lead *= KEPT_LEAD;
                return;
            }
        }
        (self.understudy.rows, self.lead) = (0, 0.0);
        let routine = self.blocks <= FIRST_BLOCKS || self.blocks.is_multiple_of(ROUTINE_BLOCKS);
        self.on_trial = routine || alarm;
    }
}

impl Rule for Linear {
    fn predict(&self, x: &[f64]) -> f64 {
        let prediction = self.leader.predict(x);
        if self.objective == Objective::Logistic {
            sigmoid(One, prediction.clamp(-SUREST, SUREST))
        } else {
            prediction
        }
    }

    fn check(&self, x: &[f64], y: f64) -> Result<()> {
        if x.iter().fold(y.abs() <= LARGEST, |all, value| all & (value.abs() <= LARGEST)) {
            return Ok(());
        }
        let got = x.iter().fold(y.abs(), |largest, value| largest.max(value.abs()));
        Err(Error::too_large(format!("x and y must be at most {LARGEST:?} in size, got {got:?}")))
    }

    fn learn(&mut self, x: &[f64], y: f64, weight: f64) -> u64 {
        self.row.copy_from_slice(x);
        let wild = self.leader.screen(&mut self.row, y);
        if !self.skips(wild) {
            let (prediction, _) = self.leader.learn(&self.row, y, weight);
            if self.on_trial {
                self.try_understudy(y, weight, prediction);
            }
            self.block_rows = self.block_rows.saturating_add(1);
            if self.block_rows >= 4 * (self.leader.varying + 8) {
                self.end_block();
            }
        }
        wild.into()
    }

    fn coefficients(&self, coefficients: &mut [f64]) -> f64 {
        self.leader.coefficients(coefficients)
    }

    fn add_column(&mut self) -> Result<()> {
        (self.leader, self.understudy, self.row) = (
            self.leader.with_new_column()?,
            self.understudy.with_new_column()?,
            zeros(self.row.len() + 1)?,
        );
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        let started = self.understudy.rows > 0;
        out.put(&(self.blocks, self.block_rows, self.on_trial, started))?;
        out.numbers(&[self.lead, self.last_block_loss])?;
        self.leader.save(out)?;
        if started { self.understudy.save(out) } else { Ok(()) }
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        let started;
        (self.blocks, self.block_rows, self.on_trial, started) = input.take()?;
        input.numbers([&mut self.lead, &mut self.last_block_loss], 0.0..=SAVED_LIMIT)?;
        self.leader.restore(input)?;
        if started { self.understudy.restore(input) } else { Ok(()) }
    }
}
