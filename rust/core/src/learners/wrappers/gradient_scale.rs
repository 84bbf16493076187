//! The running bound G: a lone outlier leaves it alone, and it follows a change of units.
//!
//! G is the second longest length so far, and a longer one is cut to it (Cutkosky, COLT 2019). So
//! one outlier is free and two are data, unless they are vast: that takes three. All that is ever
//! cut sums to at most twice the longest length.
//!
//! Only a trial tells the calm between very rare events from the end of a few outliers. So when G
//! falls back from a leap, one more vast length soon after undoes the fall.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::state::{Reader, Writer, ensure};

// These ratios are not round, so that they never tie with the ratio of two round lengths.
/// Two lengths this far above the rest wait for a third. The events of a 99.9% quantile do not.
const VAST: f64 = 1_000.1;
/// A lull this deep may be a change of units. After a leap, a vast one is deep enough.
const OTHER_UNIT: f64 = 20_000.1;
const STEADY: f64 = 4.0001;
const LEAK: f64 = 0.75;

#[derive(Clone, Copy, Debug, Default)]
pub struct GradientScale {
    /// The three longest lengths, longest first, and 0 until there are enough.
    records: [f64; 3],
    rounds: u64,
    /// A leaky maximum of the admitted lengths, held during a lull.
    level: f64,
    faint: FaintRun,
    standing: Standing,
}

/// How G came to be what it is. The order of the variants is part of the saved format.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
enum Standing {
    #[default]
    Settled,
    /// It rose by a vast factor, and only this handful of lengths have been that long since.
    Leapt(u64),
    /// It then fell. Until this round, the old G is two of the records.
    OnTrial(u64),
    /// That fall was undone, so the long gradients are rare events.
    Proved,
}

/// The lengths in a row that were faint beside the level.
#[derive(Clone, Copy, Debug, Default)]
struct FaintRun {
    rounds: u64,
    level: f64,
    longest: f64,
}

impl GradientScale {
    /// G, which is 0 until there has been a gradient.
    #[inline]
    pub fn bound(&self) -> f64 {
        match self.records {
            [first, 0.0, _] => first,
            [_, second, third] if third > 0.0 && second > VAST * third => third,
            [_, second, _] => second,
        }
    }

    /// A positive length as a share of the new G, at most 1, and the factor by which G rose.
    /// That is infinite if it undoes a fall: all that was learnt since then is void.
    #[inline]
    pub fn admit(&mut self, length: f64) -> (f64, f64) {
        let before = self.bound();
        if length > self.records[2] {
            self.records[2] = length;
            self.records.sort_unstable_by(|a, b| b.total_cmp(a));
        }
        let bound = self.bound();
        let mut rise = if before > 0.0 && bound > before { bound / before } else { 1.0 };
        let length = length.min(bound);
        self.level = self.level.min(bound);
        self.rounds = self.rounds.saturating_add(1);
        match self.standing {
            Standing::Settled if rise > VAST => self.standing = Standing::Leapt(0),
            Standing::OnTrial(_) if rise > VAST => {
                (self.standing, rise) = (Standing::Proved, f64::INFINITY);
            }
            Standing::OnTrial(end) if self.rounds > end => {
                (self.records, self.standing) = ([bound; 3], Standing::Settled);
            }
            _ => {}
        }
        self.follow_fall(length);
        (length / self.bound(), rise)
    }

    /// Take a sudden, steady lull that fills half of all rounds for a change of units.
    fn follow_fall(&mut self, length: f64) {
        let depth = if matches!(self.standing, Standing::Leapt(_)) { VAST } else { OTHER_UNIT };
        if depth * length >= self.level {
            self.level = length.max(LEAK * self.level);
            self.faint = FaintRun::default();
            if let Standing::Leapt(long) = self.standing {
                // More than the root of all rounds are no rare events, but the new units.
                let is_handful = long < self.rounds.isqrt();
                self.standing =
                    if is_handful { Standing::Leapt(long + 1) } else { Standing::Settled };
            }
            return;
        }
        let (bound, faint) = (self.bound(), &mut self.faint);
        faint.rounds = faint.rounds.saturating_add(1);
        faint.level = length.max(LEAK * faint.level);
        faint.longest = length.max(faint.longest);
        let patience = if matches!(self.standing, Standing::Proved) { VAST } else { 1.0 };
        let lasting = faint.rounds as f64 >= patience * (self.rounds - faint.rounds) as f64;
        // Gradients that go on falling show a learner that converges, and it is left alone.
        if lasting && STEADY * faint.level > faint.longest {
            let fallen = (bound * (faint.level / self.level)).max(faint.longest);
            (self.records, self.standing) = match self.standing {
                Standing::Leapt(_) | Standing::Proved if bound > VAST * fallen => {
                    let end = self.rounds.saturating_add(faint.rounds);
                    ([bound, bound, fallen], Standing::OnTrial(end))
                }
                _ => ([fallen; 3], Standing::Settled),
            };
            self.level = faint.level;
            self.faint = FaintRun::default();
        }
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&(self.rounds, self.faint.rounds, self.standing))?;
        out.numbers(&self.records)?;
        out.numbers(&[self.level, self.faint.level, self.faint.longest])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        (self.rounds, self.faint.rounds, self.standing) = input.take()?;
        input.numbers(&mut self.records, 0.0..=1e300)?;
        input.numbers(
            [&mut self.level, &mut self.faint.level, &mut self.faint.longest],
            0.0..=1e300,
        )?;
        let ordered = self.records.is_sorted_by(|a, b| a >= b) && self.faint.level <= self.level;
        ensure(ordered && self.faint.rounds <= self.rounds, "the gradient bound is inconsistent")
    }
}
