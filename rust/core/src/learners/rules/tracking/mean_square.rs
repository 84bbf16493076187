//! The gradients' recent mean square, which sizes the steps.
//!
//! Fading alone would take many windows to follow a fall. So when a block of rounds is far below
//! the typical block, the mean falls with it. The calm between rare events is typical, and does not count.

use crate::error::Result;
use crate::state::{Reader, Writer, ensure};

/// The means fade over this many rounds.
const WINDOW: f64 = 1024.0;
/// A fall shortens their memory, since it may not last, but not below this.
const SHORTEST: f64 = 64.0;
const BLOCK: u8 = 16;
/// A block this many times below the typical one is far. It is not round, so that it never ties.
const FAR: f64 = 8.001;
/// Gradients are at most 1, so a smaller square is rounding.
const LEAST: f64 = 1e-30;

#[derive(Clone, Copy, Debug, Default)]
pub struct MeanSquare {
    mean: f64,
    /// The geometric mean of the blocks' means, or 0.
    typical: f64,
    /// How many rounds those two stand for.
    rounds: f64,
    block_mean: f64,
    block_rounds: u8,
}

impl MeanSquare {
    /// Take a squared length, in a unit that has just risen by `rise`. Returns the root of the mean.
    #[inline(always)]
    pub fn admit(&mut self, squared: f64, rise: f64) -> f64 {
        if rise > 1.0 {
            for mean in [&mut self.mean, &mut self.typical, &mut self.block_mean] {
                *mean /= rise * rise;
            }
        }
        let squared = squared.max(LEAST);
        self.rounds = (self.rounds + 1.0).min(WINDOW);
        // As a sum of two parts that are not negative, it cannot cancel to 0.
        let share = 1.0 / self.rounds;
        self.mean = (1.0 - share) * self.mean + share * squared;
        self.block_mean += squared / f64::from(BLOCK);
        self.block_rounds += 1;
        if self.block_rounds == BLOCK {
            self.end_block();
        }
        self.mean.sqrt()
    }

    fn end_block(&mut self) {
        let (block, length) = (self.block_mean.max(LEAST), f64::from(BLOCK));
        let typical = if self.typical > LEAST { self.typical } else { block };
        let fall = if FAR * block < typical { block / typical } else { 1.0 };
        self.mean *= fall;
        self.rounds = (self.rounds * fall).max(self.rounds.min(SHORTEST));
        self.typical = fall * typical * (block / (fall * typical)).powf(length / self.rounds);
        (self.block_mean, self.block_rounds) = (0.0, 0);
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&self.block_rounds)?;
        out.numbers(&[self.rounds, self.mean, self.typical, self.block_mean])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.block_rounds = input.take()?;
        ensure(self.block_rounds < BLOCK, "a count of rounds is out of range")?;
        self.rounds = input.number(0.0..=WINDOW)?;
        input.numbers([&mut self.mean, &mut self.typical, &mut self.block_mean], 0.0..=2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mean_of_no_rounds_gives_way_to_the_first_square() {
        let mut saved = MeanSquare { mean: 0.7, ..MeanSquare::default() };
        assert_eq!(saved.admit(0.5f64.powi(60), 1.0), 0.5f64.powi(30));
    }
}
