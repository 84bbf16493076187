//! Learners on all of R^d. Each bets along S, which is minus the sum of the gradients over G.

use super::potentials::{self, Potential};
use crate::check;
use crate::error::Result;
use crate::experts::round::Round;
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{assign, dot, norm};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer};

/// How far to go along S.
#[derive(Clone, Copy, Debug)]
pub enum Bet {
    /// `scale` times the potential's slope.
    Potential(Potential),
    /// `W |S| / t`, for the wealth W that it holds.
    Wealth(f64),
}

#[derive(Clone, Debug)]
pub struct Betting {
    bet: Bet,
    scale: f64,
    sum: Vec<f64>,
}

impl Betting {
    pub fn new(dim: usize, scale: f64, bet: Bet) -> Result<Self> {
        check::positive("scale", scale)?;
        Ok(Self { bet, scale, sum: zeros(dim)? })
    }
}

impl Rule for Betting {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        assign(next, &self.sum, round.gradient, |sum, g| sum - g);
        let (t, s) = (round.number as f64 + 1.0, norm(next));
        let mut bet = self.bet;
        let distance = match &mut bet {
            Bet::Potential(potential) => potentials::bet(*potential, self.scale, t, s),
            Bet::Wealth(wealth) => {
                *wealth -= dot(round.gradient, round.point);
                *wealth * (s / t)
            }
        };
        check::representable("the next action", distance)?;

        self.bet = bet;
        self.sum.copy_from_slice(next);
        if s > 0.0 {
            next.iter_mut().for_each(|x| *x = distance * (*x / s).clamp(-1.0, 1.0));
        }
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&self.sum)?;
        match self.bet {
            Bet::Potential(_) => Ok(()),
            Bet::Wealth(wealth) => out.put(&wealth),
        }
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(&mut self.sum, -1e20..=1e20)?;
        match &mut self.bet {
            Bet::Potential(_) => Ok(()),
            Bet::Wealth(wealth) => input.numbers([wealth], f64::MIN..=f64::MAX),
        }
    }
}
