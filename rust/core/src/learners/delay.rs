//! A queue that makes each gradient arrive some rounds late.

use super::learner::{Feedback, Learner};
use super::separable::Entries;
use crate::error::Result;
use crate::kernels::buffer::reserve;

/// Gradients on their way to one learner, each with the action at which it was taken.
#[derive(Clone, Debug, Default)]
pub struct Delay {
    rounds: usize,
    /// A ring of up to `rounds + 1` slots. Each has a modulus, an action and a gradient.
    slots: Vec<f64>,
    /// The ring that a separable learner has instead.
    sparse_slots: Vec<SparseSlot>,
    oldest: usize,
    waiting: usize,
}

/// The entries of a gradient that are not 0, and the action in those coordinates.
#[derive(Clone, Debug, Default)]
struct SparseSlot {
    indices: Vec<u32>,
    gradient: Vec<f64>,
    at: Vec<f64>,
}

impl SparseSlot {
    fn fill(&mut self, entries: Entries, action: &[f64]) -> Result<()> {
        self.indices.clear();
        self.gradient.clear();
        self.at.clear();
        let kept = entries.gradient.iter().enumerate().filter(|(_, g)| **g != 0.0);
        let len = kept.clone().count();
        reserve(&mut self.indices, len)?;
        reserve(&mut self.gradient, len)?;
        reserve(&mut self.at, len)?;
        for (k, &gradient) in kept {
            let i = entries.index(k);
            self.indices.push(i as u32);
            self.gradient.push(gradient);
            self.at.push(action[i]);
        }
        Ok(())
    }
}

impl Delay {
    /// The gradient of round t arrives once round `t + rounds` has been played.
    pub fn new(rounds: usize) -> Self {
        Self { rounds: rounds.min(usize::MAX - 1), ..Self::default() }
    }

    /// How many gradients have yet to arrive.
    pub fn waiting(&self) -> usize {
        self.waiting
    }

    /// Send the gradient at the learner's current action, and deliver the one that is due.
    ///
    /// A gradient that the learner would refuse is refused now, in its own round.
    #[inline(always)]
    pub fn send(&mut self, learner: &mut Learner, gradient: &[f64], modulus: f64) -> Result<()> {
        let feedback = Feedback { gradient, at: None, strong_convexity: modulus };
        if self.rounds == 0 { learner.learn(feedback) } else { self.enqueue(learner, feedback) }
    }

    /// As [`send`](Self::send), for a separable learner and indices that increase.
    #[inline(always)]
    pub(crate) fn send_entries(&mut self, learner: &mut Learner, entries: Entries) -> Result<()> {
        if self.rounds == 0 {
            learner.learn_sorted(entries)
        } else {
            self.enqueue_entries(learner, entries)
        }
    }

    fn enqueue_entries(&mut self, learner: &mut Learner, entries: Entries) -> Result<()> {
        learner.check_sorted(entries)?;
        let newest = (self.oldest + self.waiting) % (self.rounds + 1);
        if newest >= self.sparse_slots.len() {
            reserve(&mut self.sparse_slots, 1)?;
            self.sparse_slots.resize_with(newest + 1, SparseSlot::default);
        }
        self.sparse_slots[newest].fill(entries, learner.predict())?;
        self.count_newest(learner)
    }

    fn enqueue(&mut self, learner: &mut Learner, feedback: Feedback) -> Result<()> {
        learner.check(feedback)?;
        if learner.is_separable() {
            let entries = Entries { indices: None, gradient: feedback.gradient, at: None };
            return self.enqueue_entries(learner, entries);
        }
        let (dim, width) = (learner.dim(), 2 * learner.dim() + 1);
        let first = (self.oldest + self.waiting) % (self.rounds + 1) * width;
        if first == self.slots.len() {
            reserve(&mut self.slots, width)?;
            self.slots.resize(first + width, 0.0);
        }
        let slot = &mut self.slots[first..][..width];
        slot[0] = feedback.strong_convexity;
        slot[1..=dim].copy_from_slice(learner.predict());
        slot[1 + dim..].copy_from_slice(feedback.gradient);
        self.count_newest(learner)
    }

    /// Count the slot that was just filled, and deliver the gradient that is due.
    fn count_newest(&mut self, learner: &mut Learner) -> Result<()> {
        if self.waiting == self.rounds {
            self.learn_oldest(learner)?;
            self.drop_oldest();
        }
        self.waiting += 1;
        Ok(())
    }

    /// Deliver the oldest gradient early, if one waits. It leaves the queue even if it is refused.
    pub fn deliver(&mut self, learner: &mut Learner) -> Result<()> {
        if self.waiting == 0 {
            return Ok(());
        }
        let outcome = self.learn_oldest(learner);
        self.drop_oldest();
        outcome
    }

    fn learn_oldest(&self, learner: &mut Learner) -> Result<()> {
        if learner.is_separable() {
            let SparseSlot { indices, gradient, at } = &self.sparse_slots[self.oldest];
            return learner.learn_sorted(Entries {
                indices: Some(indices),
                gradient,
                at: Some(at),
            });
        }
        let width = 2 * learner.dim() + 1;
        let slot = &self.slots[self.oldest * width..][..width];
        let (at, gradient) = slot[1..].split_at(learner.dim());
        learner.learn_played(Feedback { gradient, at: Some(at), strong_convexity: slot[0] })
    }

    fn drop_oldest(&mut self) {
        self.oldest = (self.oldest + 1) % (self.rounds + 1);
        self.waiting -= 1;
    }
}
