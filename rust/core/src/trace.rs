//! The record of a run, kept in blocks of rounds.

use crate::check;
use crate::error::{Result, require};
use crate::kernels::buffer::reserve;
use crate::kernels::extended::Extended;
use crate::learners::{Delay, Learner};

/// How rounds are cut into blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocks {
    /// Each has this many rounds.
    Every(u64),
    /// Each has one round more than a tenth of those before it.
    Geometric,
}

impl Blocks {
    #[inline(always)]
    fn length_after(self, rounds: u64) -> u64 {
        match self {
            Self::Every(length) => length,
            Self::Geometric => 1 + rounds / 10,
        }
    }

    /// No more than this many blocks open in so many rounds.
    fn at_most(self, rounds: u64) -> u64 {
        match self {
            Self::Every(length) => rounds.div_ceil(length),
            Self::Geometric => rounds.min(512),
        }
    }
}

/// What a [`Trace`] keeps.
#[derive(Clone, Copy, Debug)]
pub struct Recording {
    /// The rounds in a block.
    pub blocks: Blocks,
    /// Keep the action at the start of each block.
    pub actions: bool,
    /// Keep each family of experts' total weight at the start of each block.
    pub weights: bool,
    /// Keep [`Learner::regret_bound`] at the end of each whole block.
    pub certificates: bool,
    /// The radius that those need, for a learner with no domain.
    pub radius: Option<f64>,
    /// Each gradient arrives this many rounds late.
    pub delay: usize,
}

impl Default for Recording {
    fn default() -> Self {
        Self {
            blocks: Blocks::Every(1),
            actions: false,
            weights: false,
            certificates: false,
            radius: None,
            delay: 0,
        }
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
    /// One for each whole block, if recorded. It is infinite where the learner gave none.
    pub certificates: Vec<f64>,
}

/// What a trace's sums become with one more round.
#[derive(Clone, Copy, Debug)]
pub struct Sums {
    total: Extended,
    block: f64,
}

impl Trace {
    /// A trace of no rounds.
    pub fn new(recording: Recording) -> Result<Self> {
        require!(recording.blocks != Blocks::Every(0), "every must be at least 1, got 0");
        Ok(Self {
            recording,
            rounds: 0,
            room: 0,
            total: Extended::default(),
            delay: Delay::new(recording.delay),
            losses: Vec::new(),
            actions: Vec::new(),
            weights: Vec::new(),
            certificates: Vec::new(),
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

    /// Whether the next round is the first of a block.
    #[inline(always)]
    pub fn opens_block(&self) -> bool {
        self.room == 0
    }

    /// Make room for this many more rounds, so that none of them allocates.
    pub fn reserve(&mut self, learner: &Learner, rounds: usize) -> Result<()> {
        let Recording { blocks, actions, weights, certificates, .. } = self.recording;
        let blocks = blocks.at_most((rounds as u64).saturating_sub(self.room)) as usize;
        reserve(&mut self.losses, blocks)?;
        if actions {
            reserve(&mut self.actions, blocks.saturating_mul(learner.dim()))?;
        }
        if weights {
            reserve(&mut self.weights, blocks.saturating_mul(learner.families().len()))?;
        }
        if certificates {
            reserve(&mut self.certificates, blocks + 1)?;
        }
        Ok(())
    }

    /// Record a round at the learner's action, and send it the gradient there.
    ///
    /// If that or a sum is refused, nothing is recorded.
    #[inline(always)]
    pub fn record(
        &mut self,
        learner: &mut Learner,
        loss: f64,
        gradient: &[f64],
        strong_convexity: f64,
    ) -> Result<()> {
        self.record_around(
            learner,
            loss,
            #[inline(always)]
            |learner, delay| delay.send(learner, gradient, strong_convexity),
        )
    }

    /// As [`record`](Self::record), where `send` gives the learner its feedback.
    #[inline(always)]
    pub(crate) fn record_around(
        &mut self,
        learner: &mut Learner,
        loss: f64,
        send: impl FnOnce(&mut Learner, &mut Delay) -> Result<()>,
    ) -> Result<()> {
        let sums = self.sums_with(loss)?;
        let lengths = (self.actions.len(), self.weights.len());
        if self.opens_block() && self.recording.actions {
            self.actions.extend_from_slice(learner.predict());
        }
        if self.opens_block() && self.recording.weights {
            learner.each_family(|family| self.weights.push(family.weight));
        }
        if let Err(error) = send(learner, &mut self.delay) {
            self.actions.truncate(lengths.0);
            self.weights.truncate(lengths.1);
            return Err(error);
        }
        self.commit(sums);
        if self.recording.certificates && self.opens_block() {
            let bound = learner.regret_bound(0.0, self.recording.radius);
            self.certificates.push(bound.unwrap_or(f64::INFINITY));
        }
        Ok(())
    }

    /// Check one more round's loss. With [`commit`](Self::commit), this records any player's round.
    #[inline(always)]
    pub fn sums_with(&self, loss: f64) -> Result<Sums> {
        let so_far = self.losses.last().filter(|_| !self.opens_block()).unwrap_or(&0.0);
        let (total, block) = (self.total.plus(loss), so_far + loss);
        check::representable("the summed loss", total.rounded().abs() / 2.0 + block.abs() / 2.0)?;
        Ok(Sums { total, block })
    }

    /// Count the round that [`sums_with`](Self::sums_with) last checked.
    #[inline(always)]
    pub fn commit(&mut self, sums: Sums) {
        match self.losses.last_mut().filter(|_| self.room > 0) {
            Some(block) => (*block, self.room) = (sums.block, self.room - 1),
            None => {
                self.room = self.recording.blocks.length_after(self.rounds) - 1;
                self.losses.push(sums.block);
            }
        }
        self.total = sums.total;
        self.rounds += 1;
    }
}
