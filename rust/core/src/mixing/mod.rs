//! Mixing experts whose losses may come late. Nothing here knows what the experts are.
//!
//! A [`Mixer`] weighs each expert by the losses of what it served. Where those come late, a
//! [`History`] tells the caller what each one served at the time.

mod history;

use std::array::from_fn;
use std::f64::consts::LN_2;

pub use history::History;

use crate::error::Result;
use crate::kernels::Vector;
use crate::kernels::exp::exp;
use crate::kernels::isa::with_widest;
use crate::kernels::lanes::One;
use crate::state::{Reader, Writer, ensure};

/// A debt of one noise is worth this many nats.
const RATE: f64 = 0.6;
const RECENT_ROWS: f64 = 64.0;
/// The recent noise is cut to this many times a block's, so that a burst is soon forgotten.
const QUIETER: f64 = 4.0;
/// After t rows, the odds against an expert are at most t times 2 to this power.
const LONGEST_ODDS: u32 = 7;
/// One row repays at most this many nats, so that luck on a rare event makes no leader.
const LUCK: f64 = 3.0;
/// An expert this many nats behind a later one is beaten. Its copy of that one starts half as far
/// behind, since it is the more likely to go stale.
const BEATEN: f64 = 6.0;
/// A block is calm if the lasting noise is this many times its own.
const CALM: f64 = 16.0;
/// A calm has come to stay once it is this many times longer than any that ended.
const PATIENCE: f64 = 8.0;
/// Callers keep their losses near 1, so that less than this is rounding.
const LEAST_NOISE: f64 = 1e-28;
const LARGEST: f64 = 1e100;

/// Exponential weights on each expert's debt: how far its losses have put it behind the leader.
///
/// Debts are weighed against the recent noise, so the weights follow a change in any unit. They are
/// capped against the lasting noise, so quiet rows do not excuse what an expert lost on rare ones,
/// until the quiet has lasted far longer than it ever did before.
#[derive(Clone, Debug)]
pub struct Mixer<const N: usize> {
    weights: [f64; N],
    debts: [f64; N],
    /// The total weight of the rows.
    clock: f64,
    recent_noise: f64,
    lasting_noise: f64,
    block_noise: f64,
    block_weight: f64,
    /// The weight of this run of calm blocks, and of the longest that ended.
    calm: f64,
    longest_calm: f64,
}

impl<const N: usize> Default for Mixer<N> {
    fn default() -> Self {
        Self {
            weights: [1.0 / N as f64; N],
            debts: [0.0; N],
            clock: 0.0,
            recent_noise: 0.0,
            lasting_noise: 0.0,
            block_noise: 0.0,
            block_weight: 0.0,
            calm: 0.0,
            longest_calm: 0.0,
        }
    }
}

/// The debt, over the noise, that is worth a nat. Rows within one horizon have much the same errors.
fn slowness(horizon: f64) -> f64 {
    (1.0 + horizon / 2.0) * (1.0 / RATE)
}

impl<const N: usize> Mixer<N> {
    /// They are positive, and sum to 1.
    pub fn weights(&self) -> &[f64; N] {
        &self.weights
    }

    /// The weighted mean of one value for each expert.
    #[inline(always)]
    pub fn mix(&self, values: &[f64; N]) -> f64 {
        folded(from_fn::<_, N, _>(|k| self.weights[k] * values[k]), |a, b| a + b)
    }

    /// The mean of the recent `noise` arguments, unless a rare loss has raised it above the lasting one.
    pub fn recent_noise(&self) -> f64 {
        self.recent_noise.min(self.lasting_noise).max(LEAST_NOISE)
    }

    /// Their lasting mean, unless a calm has come to stay.
    pub fn lasting_noise(&self) -> f64 {
        let stays = self.calm > PATIENCE * self.longest_calm;
        if stays { self.recent_noise() } else { self.lasting_noise.max(LEAST_NOISE) }
    }

    /// Take one row's `losses`, which came about `horizon` rows late. The usual `weight` is 1.
    ///
    /// The mean of `noise` is the scale on which a difference of losses is evidence: the squared
    /// error for squared loss, and 1 for log loss.
    #[inline]
    pub fn learn(&mut self, losses: &[f64; N], noise: f64, weight: f64, horizon: f64) {
        self.clock += weight;
        // The noise does not hold this row yet, so that one vast loss cannot level the weights.
        if self.lasting_noise > 0.0 {
            let nat = self.lasting_noise() * slowness(horizon);
            let doublings = LONGEST_ODDS + ((self.clock + 1.0001) as u64).ilog2();
            let cap = (f64::from(doublings) * LN_2 * nat).min(LARGEST);
            let rate = -1.0 / (self.recent_noise() * slowness(horizon));
            with_widest!(|_lanes| self.reweigh(losses, weight, LUCK * nat, cap, rate));
        }
        let noise = (weight * noise + LEAST_NOISE).min(LARGEST);
        let recent = (weight / self.clock.min(RECENT_ROWS)).min(1.0);
        self.recent_noise += (noise - self.recent_noise) * recent;
        // Rows count by the square of their number, so the first errors fade and rare ones stay.
        let lasting = (3.0 * weight / (self.clock + 2.0)).min(1.0);
        self.lasting_noise += (noise - self.lasting_noise) * lasting;
        self.block_noise = (self.block_noise + weight * noise).min(LARGEST);
        self.block_weight += weight;
    }

    #[inline(always)]
    fn reweigh(&mut self, losses: &[f64; N], weight: f64, luck: f64, cap: f64, rate: f64) {
        let (mixed, mut debts, mut odds) = (self.mix(losses), self.debts, [0.0; N]);
        for (debt, loss) in debts.iter_mut().zip(losses) {
            *debt += Vector::max(weight * (loss - mixed), -luck);
        }
        let least = folded(debts, Vector::min);
        for (debt, odds) in debts.iter_mut().zip(&mut odds) {
            *debt = Vector::min(*debt - least, cap);
            *odds = exp(One, *debt * rate);
        }
        let per_total = 1.0 / folded(odds, |a, b| a + b);
        (self.debts, self.weights) = (debts, odds.map(|odds| odds * per_total));
    }

    /// End a block of rows. With the experts in order from steady to nimble, it gives the one that
    /// each should become a copy of: itself, or a later one that has beaten it.
    pub fn end_block(&mut self, horizon: f64) -> [usize; N] {
        let was_calm = self.calm > 0.0;
        if self.block_weight > 0.0 {
            let block = self.block_noise / self.block_weight;
            self.recent_noise = self.recent_noise.min(QUIETER * block);
            if CALM * block < self.lasting_noise {
                self.calm += self.block_weight;
            } else {
                self.longest_calm = self.longest_calm.max(std::mem::take(&mut self.calm));
            }
        }
        (self.block_noise, self.block_weight) = (0.0, 0.0);
        let (mut sources, mut best) = (from_fn(|k| k), N - 1);
        let nat = self.recent_noise() * slowness(horizon);
        for k in (0..best).rev() {
            // Between steady experts, rare losses are most of the evidence.
            let noise = if best > N / 2 { self.recent_noise() } else { self.lasting_noise() };
            let gap = (self.debts[k] - self.debts[best]) / (noise * slowness(horizon));
            if gap > BEATEN {
                (sources[k], self.debts[k]) = (best, self.debts[best] + BEATEN / 2.0 * nat);
            } else if gap < 1e-6 {
                best = k; // Rounding never chooses between level experts.
            }
        }
        if sources[0] >= N / 2 && !(was_calm && self.calm == 0.0) {
            self.longest_calm = 0.0; // After a change, the calms before it say nothing.
        }
        sources
    }

    fn losses(&mut self) -> impl Iterator<Item = &mut f64> {
        let noises = [&mut self.recent_noise, &mut self.lasting_noise, &mut self.block_noise];
        self.debts.iter_mut().chain(noises)
    }

    /// Move to a new unit of loss.
    pub fn rescale(&mut self, factor: f64) {
        self.losses().for_each(|loss| *loss = (*loss * factor.min(LARGEST)).min(LARGEST));
    }

    /// Write its numbers.
    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&self.weights)?;
        out.numbers(&self.debts)?;
        out.numbers(&[self.recent_noise, self.lasting_noise, self.block_noise])?;
        out.numbers(&[self.clock, self.block_weight, self.calm, self.longest_calm])
    }

    /// Overwrite it with what [`save`](Self::save) wrote.
    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(&mut self.weights, 0.0..=2.0)?;
        ensure((self.mix(&[1.0; N]) - 1.0).abs() < 1e-9, "the weights do not sum to 1")?;
        input.numbers(self.losses(), 0.0..=LARGEST)?;
        input.numbers([&mut self.clock, &mut self.block_weight], 0.0..=LARGEST)?;
        input.numbers([&mut self.calm, &mut self.longest_calm], 0.0..=LARGEST)
    }
}

/// Combine the values by halves, which vectorises.
#[inline(always)]
fn folded<const N: usize>(mut values: [f64; N], combine: impl Fn(f64, f64) -> f64) -> f64 {
    let mut count = N;
    while count > 1 {
        let kept = count.div_ceil(2);
        for k in 0..count - kept {
            values[k] = combine(values[k], values[k + kept]);
        }
        count = kept;
    }
    values[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_follow_a_change_of_leader_and_of_unit() {
        let mut mixer = Mixer::<3>::default();
        (0..10_000).for_each(|_| mixer.learn(&[1e6, 2e6, 2e6], 1e6, 1.0, 0.0));
        assert!(mixer.weights()[0] > 0.999);
        (0..40).for_each(|_| mixer.learn(&[2e6, 2e6, 1e6], 1e6, 1.0, 0.0));
        assert!(mixer.weights()[2] > 0.99);
        assert_eq!(mixer.end_block(0.0), [2, 2, 2]);
    }

    #[test]
    fn quiet_rows_do_not_excuse_a_loss_on_rare_ones() {
        let mut mixer = Mixer::<2>::default();
        for t in 0..20_000 {
            let losses = [[1e6, 1e6], [1.0, 1e5], [1.0, 0.0]][((t + 2) % 1000).min(2)];
            mixer.learn(&losses, mixer.mix(&losses), 1.0, 0.0);
            if t % 64 == 0 {
                mixer.end_block(0.0);
            }
            assert!(t < 2100 || mixer.weights()[1] < 0.5, "row {t}");
        }
        for _ in 0..200 {
            (0..64).for_each(|_| mixer.learn(&[1.0, 0.0], 1.0, 1.0, 0.0));
            mixer.end_block(0.0);
        }
        assert!(mixer.weights()[1] >= 0.5, "the rare rows have stopped");
    }
}
