//! Old copies of what the experts serve, so that a late loss is that of what was served.

use std::collections::VecDeque;

use crate::error::Result;
use crate::state::{Reader, Writer, ensure};

/// Up to this delay there is a copy for each row. Beyond it, the copies are spread evenly.
const SNAPSHOTS: usize = 64;
/// The horizon fades over this many rows.
const HORIZON_ROWS: f64 = 1024.0;
/// It grows at most this many times a row, so that one very late row does not set it.
const HORIZON_GROWTH: f64 = 8.0;

/// The state of `N` experts is a list of cells, each with one number for every expert.
/// Without delays, this holds nothing.
#[derive(Clone, Debug, Default)]
pub struct History<const N: usize> {
    rows: u64,
    horizon: f64,
    /// The rows that had been learnt, and the state then. The oldest comes first.
    snapshots: VecDeque<(u64, Vec<[f64; N]>)>,
}

impl<const N: usize> History<N> {
    /// The longest recent delay.
    pub fn horizon(&self) -> f64 {
        self.horizon
    }

    /// Count a row that is about to be learnt. Returns the state that served it, `delay` rows ago,
    /// unless nothing half that old is known.
    #[inline]
    pub fn advance<'a>(
        &'a mut self,
        current: &'a [[f64; N]],
        delay: u64,
    ) -> Option<&'a [[f64; N]]> {
        let now = self.rows;
        self.rows = now.saturating_add(1);
        if delay > 0 || self.horizon > 0.0 {
            let grown = (delay as f64).min(HORIZON_GROWTH * (self.horizon + 1.0));
            self.horizon = grown.max(self.horizon * (1.0 - 1.0 / HORIZON_ROWS));
            self.keep(now, current);
        }
        if delay == 0 {
            return Some(current);
        }
        let old_enough =
            self.snapshots.iter().take_while(|(taken, _)| now - taken >= delay).count();
        let (taken, served) = &self.snapshots[old_enough.saturating_sub(1)];
        (now - taken >= delay.div_ceil(2)).then_some(served)
    }

    fn keep(&mut self, now: u64, current: &[[f64; N]]) {
        if self.horizon < 0.5 {
            (self.horizon, self.snapshots) = (0.0, VecDeque::new());
            return;
        }
        let age = |(taken, _): &(u64, _)| (now - taken) as f64;
        let stride = self.horizon / (SNAPSHOTS - 1) as f64;
        if self.snapshots.back().is_some_and(|newest| age(newest) < stride) {
            return;
        }
        let mut spare = Vec::new();
        while self.snapshots.len() >= SNAPSHOTS
            || self.snapshots.get(1).is_some_and(|next| age(next) >= self.horizon)
        {
            spare = self.snapshots.pop_front().expect("there are two or more").1;
        }
        current.clone_into(&mut spare);
        self.snapshots.push_back((now, spare));
    }

    /// The old states, for a caller that changes the meaning of the current one.
    pub fn snapshots_mut(&mut self) -> impl Iterator<Item = &mut Vec<[f64; N]>> {
        self.snapshots.iter_mut().map(|(_, state)| state)
    }

    /// The bytes that it holds outside itself.
    pub fn memory(&self) -> usize {
        let cells: usize = self.snapshots.iter().map(|(_, state)| state.capacity()).sum();
        cells * size_of::<[f64; N]>() + self.snapshots.capacity() * size_of::<(u64, Vec<f64>)>()
    }

    /// Write its numbers.
    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&(self.rows, self.snapshots.len(), self.horizon))?;
        self.snapshots.iter().try_for_each(|(taken, state)| {
            out.put(taken)?;
            out.numbers(state.as_flattened())
        })
    }

    /// Read states of this many cells, with no number above `largest` in size.
    pub fn restore(&mut self, input: &mut Reader, cells: usize, largest: f64) -> Result<()> {
        let count: usize;
        (self.rows, count) = input.take()?;
        self.horizon = input.number(0.0..=u64::MAX as f64)?;
        ensure(count <= SNAPSHOTS, "it has too many snapshots")?;
        for _ in 0..count {
            let (taken, mut state) = (input.take()?, vec![[0.0; N]; cells]);
            ensure(taken <= self.rows, "a snapshot is from the future")?;
            input.numbers(state.as_flattened_mut(), -largest..=largest)?;
            self.snapshots.push_back((taken, state));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_state_that_served_or_one_a_little_older() {
        for delay in [0, 1, 48, 63, 64, 1000] {
            let mut history = History::<1>::default();
            for t in 0..5000u64 {
                let served = history.advance(&[[t as f64]], delay).map(|state| state[0][0] as u64);
                if t > 2 * delay + 64 {
                    let age = t - served.unwrap();
                    assert!((delay..=delay + delay / 60 * u64::from(delay > 63)).contains(&age));
                }
                assert!(history.snapshots.len() <= SNAPSHOTS);
            }
        }
    }
}
