//! The record of a run, kept in blocks of rounds.

use crate::check;
use crate::error::{Result, require};
use crate::kernels::buffer::reserve;
use crate::kernels::extended::Extended;
use crate::learners::{Delay, Learner};

/// What a [`Trace`] keeps.
#[derive(Clone, Copy, Debug)]
pub struct Recording {
    /// The rounds in a block.
    pub every: u64,
    /// Keep the action at the start of each block.
    pub actions: bool,
    /// Keep each family of experts' total weight at the start of each block.
    pub weights: bool,
    /// Each gradient arrives this many rounds late.
    pub delay: usize,
}

impl Default for Recording {
    fn default() -> Self {
        Self { every: 1, actions: false, weights: false, delay: 0 }
    }
}

/// The rounds of one or more calls to [`Learner::run`]. Blocks span calls, and the last may be short.
#[derive(Debug)]
pub struct Trace {
    recording: Recording,
    rounds: u64,
    /// The rounds that the last block still lacks.
    room: u64,
    total: Extended,
    /// The gradients that have yet to arrive.
    pub delay: Delay,
    /// The summed loss of each block.
    pub losses: Vec<f64>,
    /// One action for each block, if recorded.
    pub actions: Vec<f64>,
    /// One weight for each family and block, if recorded.
    pub weights: Vec<f64>,
}

impl Trace {
    /// A trace of no rounds.
    pub fn new(recording: Recording) -> Result<Self> {
        require!(recording.every >= 1, "every must be at least 1, got 0");
        Ok(Self {
            recording,
            rounds: 0,
            room: 0,
            total: Extended::default(),
            delay: Delay::new(recording.delay),
            losses: Vec::new(),
            actions: Vec::new(),
            weights: Vec::new(),
        })
    }

    /// The rounds played.
    pub fn rounds(&self) -> u64 {
        self.rounds
    }

    /// The sum of their losses, compensated for rounding.
    pub fn total_loss(&self) -> f64 {
        self.total.rounded()
    }

    /// Make room for this many more rounds, so that none of them allocates.
    pub fn reserve(&mut self, learner: &Learner, rounds: usize) -> Result<()> {
        let blocks =
            (rounds as u64).saturating_sub(self.room).div_ceil(self.recording.every) as usize;
        let each =
            |recorded: bool, width: usize| if recorded { blocks.saturating_mul(width) } else { 0 };
        reserve(&mut self.losses, blocks)?;
        reserve(&mut self.actions, each(self.recording.actions, learner.dim()))?;
        reserve(
            &mut self.weights,
            each(
                self.recording.weights,
                if self.recording.weights { learner.families().len() } else { 0 },
            ),
        )
    }

    /// Record one round around `update`. If that or a sum is refused, nothing is recorded.
    #[inline(always)]
    pub(crate) fn record(
        &mut self,
        learner: &mut Learner,
        loss: f64,
        update: impl FnOnce(&mut Learner, &mut Delay) -> Result<()>,
    ) -> Result<()> {
        let opens_block = self.room == 0;
        let so_far = if opens_block { None } else { self.losses.pop() };
        let lengths = (self.actions.len(), self.weights.len());
        if opens_block && self.recording.actions {
            self.actions.extend_from_slice(learner.predict());
        }
        if opens_block && self.recording.weights {
            learner.each_family(|family| self.weights.push(family.weight));
        }
        let (total, block) = (self.total.plus(loss), so_far.unwrap_or(0.0) + loss);
        let largest = total.rounded().abs() / 2.0 + block.abs() / 2.0;
        if let Err(error) = check::representable("the summed loss", largest)
            .and_then(|_| update(learner, &mut self.delay))
        {
            self.losses.extend(so_far);
            self.actions.truncate(lengths.0);
            self.weights.truncate(lengths.1);
            return Err(error);
        }
        self.losses.push(block);
        self.total = total;
        self.rounds += 1;
        self.room = if opens_block { self.recording.every } else { self.room } - 1;
        Ok(())
    }
}
