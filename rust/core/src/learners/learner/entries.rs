//! Rounds that name their coordinates.

use super::{Feedback, Learner};
use crate::check;
use crate::error::{Error, Result, require};
use crate::kernels::buffer::reserve;
use crate::learners::separable::{Entries, Separable};

impl Learner {
    /// Whether it takes [`Entries`], in time that does not depend on its dimension.
    #[inline]
    pub fn is_separable(&self) -> bool {
        self.separable
    }

    /// These coordinates of the action.
    pub fn predict_entries(&self, indices: &[u32], action: &mut [f64]) -> Result<()> {
        check::length("action", action, indices.len())?;
        self.check_indices(indices)?;
        self.fetch(indices);
        action.iter_mut().zip(indices).for_each(|(x, &i)| *x = self.action[i as usize]);
        Ok(())
    }

    /// See [`Separable::fetch`].
    pub(crate) fn fetch(&self, indices: &[u32]) {
        self.rule.separable().inspect(|rule| rule.fetch(indices, &self.action));
    }

    /// Learn from a gradient that is 0 in all other coordinates. Repeated indices are summed.
    ///
    /// The result is that of [`learn`](Self::learn) on the whole gradient, bit for bit.
    pub fn learn_entries(&mut self, entries: Entries) -> Result<()> {
        let Entries { indices, gradient, at } = entries;
        let len = indices.map_or(self.dim(), <[u32]>::len);
        check::length("gradient", gradient, len)?;
        at.map_or(Ok(()), |at| check::length("at", at, len))?;
        let indices = indices.unwrap_or_default();
        self.check_indices(indices)?;
        if indices.is_sorted_by(|a, b| a < b) {
            return self.learn_sorted(entries);
        }
        let mut sorted = std::mem::take(&mut self.sorted);
        let outcome = sorted.fill(indices, gradient, at).and_then(|it| self.learn_sorted(it));
        self.sorted = sorted;
        outcome
    }

    /// As [`learn_entries`](Self::learn_entries), for entries as a [`Separable`] rule takes them.
    #[inline]
    pub(crate) fn learn_sorted(&mut self, entries: Entries) -> Result<()> {
        self.check_sorted(entries)?;
        self.rule.separable_mut().expect("it was checked").advance(entries, &mut self.action);
        self.rounds += 1;
        Ok(())
    }

    /// Refuse what [`learn_sorted`](Self::learn_sorted) would.
    #[inline]
    pub(crate) fn check_sorted(&self, entries: Entries) -> Result<()> {
        self.separable_rule()?.check(entries, &self.action)
    }

    #[inline(never)]
    pub(super) fn learn_all_entries(&mut self, feedback: Feedback) -> Result<()> {
        self.learn_sorted(Entries { indices: None, gradient: feedback.gradient, at: feedback.at })
    }

    fn separable_rule(&self) -> Result<&dyn Separable> {
        self.rule.separable().ok_or_else(|| {
            let name = self.settings.algorithm.name();
            Error::invalid(format!("{name} takes whole gradients; AutoErfi takes indices"))
        })
    }

    fn check_indices(&self, indices: &[u32]) -> Result<()> {
        let last = indices.iter().fold(0, |last, &i| i.max(last)) as usize;
        require!(last < self.dim(), "indices must be from 0 to {}, got {last}", self.dim() - 1);
        Ok(())
    }
}

/// Workspace for entries that came out of order.
#[derive(Clone, Debug, Default)]
pub(super) struct Sorted {
    /// Each index above its position, so that repeats keep their order.
    keys: Vec<u64>,
    indices: Vec<u32>,
    gradient: Vec<f64>,
    at: Vec<f64>,
}

impl Sorted {
    fn fill(
        &mut self,
        indices: &[u32],
        gradient: &[f64],
        at: Option<&[f64]>,
    ) -> Result<Entries<'_>> {
        let len = indices.len();
        require!(u32::try_from(len).is_ok(), "indices must be fewer than 2**32, got {len}");
        empty(&mut self.keys, len)?;
        empty(&mut self.indices, len)?;
        empty(&mut self.gradient, len)?;
        empty(&mut self.at, at.map_or(0, <[f64]>::len))?;
        self.keys
            .extend(indices.iter().zip(0..).map(|(&i, position)| u64::from(i) << 32 | position));
        self.keys.sort_unstable();
        let position = |key: &u64| *key as u32 as usize;
        for repeats in self.keys.chunk_by(|a, b| a >> 32 == b >> 32) {
            let first = position(&repeats[0]);
            self.indices.push(indices[first]);
            self.gradient.push(repeats.iter().map(|key| gradient[position(key)]).sum());
            if let Some(at) = at {
                let agree = repeats[1..].iter().all(|key| at[position(key)] == at[first]);
                require!(agree, "at must give index {} one value", indices[first]);
                self.at.push(at[first]);
            }
        }
        let at = at.map(|_| &self.at[..]);
        Ok(Entries { indices: Some(&self.indices), gradient: &self.gradient, at })
    }
}

fn empty<T>(items: &mut Vec<T>, room: usize) -> Result<()> {
    items.clear();
    reserve(items, room)
}
