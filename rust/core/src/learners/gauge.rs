//! AutoUFO's running bound G. It follows a lasting rise or fall in the gradients, but no outlier.

use crate::check::LARGEST;
use crate::error::Result;
use crate::state::{Reader, Writer, ensure};

// These ratios are not round, so that they never tie with the ratio of two round lengths.
const FENCE: f64 = 2.0001;
const FAINT: f64 = 50.0001;
const STEADY: f64 = 4.0001;
const LEAK: f64 = 0.75;
const LASTING_RISE: u64 = 4;
const LASTING_FALL: u64 = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Gauge {
    /// 0 until the first gradient.
    pub bound: f64,
    rounds: u64,
    /// Lengths in a row that passed the fence.
    breaches: u64,
    /// A leaky maximum of the lengths, held during a lull.
    level: f64,
    lull: Lull,
}

/// Lengths in a row that were faint beside the level.
#[derive(Clone, Copy, Debug, Default)]
struct Lull {
    rounds: u64,
    level: f64,
    longest: f64,
}

impl Gauge {
    /// A positive length as a share of the new G, and the factor by which it raised G.
    #[inline]
    pub fn admit(&mut self, length: f64) -> (f64, f64) {
        if self.bound == 0.0 {
            self.bound = length;
        }
        self.rounds = self.rounds.saturating_add(1);
        let length = self.fenced(length);
        self.follow_fall(length);
        let share = length / self.bound;
        self.bound = self.bound.max(length);
        (share.min(1.0), share.max(1.0))
    }

    /// A run of breaches raises G by the fence only, until it has lasted.
    fn fenced(&mut self, length: f64) -> f64 {
        if length <= FENCE * self.bound || self.breaches + 1 == LASTING_RISE {
            self.breaches = 0;
            return length;
        }
        self.breaches += 1;
        if self.breaches == 1 { FENCE * self.bound } else { self.bound }
    }

    /// Take a sudden, steady lull that fills half of all rounds for a change of units.
    fn follow_fall(&mut self, length: f64) {
        if FAINT * length >= self.level {
            self.level = length.max(LEAK * self.level);
            self.lull = Lull::default();
            return;
        }
        let lull = &mut self.lull;
        lull.rounds = lull.rounds.saturating_add(1);
        lull.level = length.max(LEAK * lull.level);
        lull.longest = length.max(lull.longest);
        let lasting = lull.rounds >= LASTING_FALL.max(self.rounds - lull.rounds);
        // Gradients that go on falling show a learner that converges, and it is left alone.
        if lasting && STEADY * lull.level > lull.longest {
            self.bound = (self.bound * (lull.level / self.level)).max(lull.longest);
            self.level = lull.level;
            self.lull = Lull::default();
        }
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&[self.rounds, self.breaches, self.lull.rounds])?;
        out.numbers(&[self.bound, self.level, self.lull.level, self.lull.longest])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        [self.rounds, self.breaches, self.lull.rounds] = input.take()?;
        let lengths =
            [&mut self.bound, &mut self.level, &mut self.lull.level, &mut self.lull.longest];
        input.numbers(lengths, 0.0..=2.0 * LARGEST)?;
        let counts_agree = self.breaches < LASTING_RISE && self.lull.rounds <= self.rounds;
        ensure(counts_agree && self.lull.level <= self.level, "the gradient bound is inconsistent")
    }
}
