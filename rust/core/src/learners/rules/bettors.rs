//! AutoErfi's rule: a bettor for each coordinate, and their certificate.

use prefetch_index::prefetch_index;

use super::bettor::{Bet, Bettor, Stake};
use crate::check::{self, LARGEST};
use crate::error::{Error, Result, require};
use crate::experts::round::Round;
use crate::kernels::Lanes;
use crate::kernels::buffer::reserve;
use crate::kernels::isa::with_widest;
use crate::kernels::vector::scaled_norm;
use crate::learners::certificate::add_payment;
use crate::learners::rule::Rule;
use crate::learners::separable::{Entries, Separable};
use crate::state::{Reader, Writer, ensure};

/// A multiple of every vector's width.
const BATCH: usize = 24;

#[derive(Clone, Debug)]
pub struct Bettors {
    bettors: Vec<Bettor>,
    stake: Stake,
    /// The sum of `g.(x - start)`. `f64::MAX` means that it has overflowed.
    paid: f64,
}

impl Bettors {
    pub fn new(each: impl ExactSizeIterator<Item = Result<Bettor>>, stake: Stake) -> Result<Self> {
        let mut bettors = Vec::new();
        reserve(&mut bettors, each.len())?;
        for bettor in each {
            bettors.push(bettor?);
        }
        Ok(Self { bettors, stake, paid: 0.0 })
    }

    /// A round multiplies a bet by less than 3, so one that stops at [`LARGEST`] never overflows.
    #[inline(always)]
    fn escapes(&self, i: usize, gradient: f64, action: &[f64]) -> bool {
        // Reading both, for every entry at once, overlaps their waits for memory.
        (action[i].abs() > LARGEST) & self.bettors[i].is_raised_by(gradient)
    }

    /// Learn from a batch of entries, and then find its bets by the vector. Returns the payment.
    #[inline(always)]
    fn advance_with<L: Lanes>(&mut self, lanes: L, entries: Entries, action: &mut [f64]) -> f64 {
        let (bettors, mut paid) = (&mut self.bettors[..], 0.0);
        let (mut moved, mut columns) = ([0; BATCH], [[1.0; BATCH]; 3]);
        let mut first = 0;
        while first < entries.gradient.len() {
            let (end, mut count) = (entries.gradient.len().min(first + BATCH), 0);
            for k in first..end {
                let (i, gradient) = (entries.index(k), entries.gradient[k]);
                if gradient == 0.0 {
                    continue;
                }
                let bettor = &mut bettors[i];
                let mut played = action[i];
                if let Some(at) = entries.at {
                    bettor.discount_late(gradient, played, at[k], self.stake);
                    played = at[k];
                }
                paid += gradient * (played - bettor.start);
                if bettor.learn(gradient, action[i]) {
                    [columns[0][count], columns[1][count], columns[2][count]] = bettor.evidence();
                    (moved[count], count) = (i, count + 1);
                }
            }
            let [a, b, c] = &columns;
            let (a, b, c) = (lanes.cells(a), lanes.cells(b), lanes.cells(c));
            let mut bets = [[0.0; BATCH]; 3];
            for cell in 0..count.div_ceil(L::WIDTH) {
                let evidence = [lanes.load(&a[cell]), lanes.load(&b[cell]), lanes.load(&c[cell])];
                let Bet { z, stake, by_series } = self.stake.bets(lanes, evidence);
                lanes.store(&mut lanes.cells_mut(&mut bets[0])[cell], z);
                lanes.store(&mut lanes.cells_mut(&mut bets[1])[cell], stake);
                lanes.store(&mut lanes.cells_mut(&mut bets[2])[cell], by_series);
            }
            for (j, &i) in moved[..count].iter().enumerate() {
                let bet = Bet { z: bets[0][j], stake: bets[1][j], by_series: bets[2][j] };
                action[i] = bettors[i].place(bet);
            }
            first = end;
        }
        paid
    }

    /// The most that `-gradient_sum.(u - start)` reaches for u in the bounds and within `radius`.
    fn best_gain(&self, radius: f64) -> Result<f64> {
        // The best u moves along minus the sum, and each coordinate stops at its wall.
        let mut moves = Vec::new();
        reserve(&mut moves, self.bettors.len())?;
        moves.extend(self.bettors.iter().filter(|b| b.gradient_sum != 0.0).map(|b| {
            let room = if b.gradient_sum > 0.0 { b.start - b.lower } else { b.upper - b.start };
            (b.gradient_sum.abs(), room)
        }));
        if radius == f64::INFINITY {
            return Ok(moves.iter().map(|(pull, room)| pull * room).sum());
        }
        let (mut gain, mut left) = (0.0, radius);
        loop {
            let (length, free) = (scaled_norm(moves.iter().map(|&(pull, _)| pull)), moves.len());
            let mut spent = 0.0;
            moves.retain(|&(pull, room)| {
                let stopped = room < pull / length * left;
                if stopped {
                    gain += pull * room;
                    spent += (room / left).powi(2);
                }
                !stopped
            });
            if moves.len() == free {
                return Ok(gain + left * length);
            }
            left *= (1.0 - spent).max(0.0).sqrt();
        }
    }
}

impl Separable for Bettors {
    fn check(&self, entries: Entries, action: &[f64]) -> Result<()> {
        let mut plain = true;
        for k in 0..entries.gradient.len() {
            let (i, gradient) = (entries.index(k), entries.gradient[k]);
            plain &= (gradient.abs() <= LARGEST) & !self.escapes(i, gradient, action);
        }
        if plain && entries.at.is_none() {
            return Ok(());
        }
        let check = |k: usize, i: usize, gradient: f64| {
            if !gradient.is_finite() {
                return check::finite("gradient", &[gradient]);
            }
            check::in_range("the gradient's length", gradient)?;
            if self.escapes(i, gradient, action) {
                return Err(Error::overflow("the next action"));
            }
            entries.at.map_or(Ok(()), |at| self.bettors[i].check_action("at", at[k]))
        };
        entries.gradient.iter().enumerate().try_for_each(|(k, &gradient)| {
            let i = entries.index(k);
            check(k, i, gradient).map_err(|error| error.at_column(i))
        })
    }

    fn advance(&mut self, entries: Entries, action: &mut [f64]) {
        let paid = with_widest!(|lanes| self.advance_with(lanes, entries, action));
        self.paid = add_payment(self.paid, paid);
    }

    fn fetch(&self, indices: &[u32], action: &[f64]) {
        for &i in indices {
            prefetch_index(action, i as usize);
            prefetch_index(&self.bettors, i as usize);
        }
    }

    fn publish(&self, action: &mut [f64]) {
        action.iter_mut().zip(&self.bettors).for_each(|(x, bettor)| *x = bettor.action(self.stake));
    }

    fn regret_bound(&self, radius: Option<f64>) -> Result<f64> {
        require!(
            radius.is_some()
                || self.bettors.iter().all(|b| b.lower.is_finite() && b.upper.is_finite()),
            "AutoErfi has no domain, so it needs the radius, about its start, to compare within, \
             unless lower and upper are finite"
        );
        let gain = self.best_gain(radius.unwrap_or(f64::INFINITY))?;
        Ok(if self.paid == f64::MAX { f64::INFINITY } else { self.paid + gain })
    }
}

impl Rule for Bettors {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        let entries = Entries { indices: None, gradient: round.gradient, at: None };
        self.check(entries, round.point)?;
        next.copy_from_slice(round.point);
        self.advance(entries, next);
        Ok(())
    }

    fn separable(&self) -> Option<&dyn Separable> {
        Some(self)
    }

    fn separable_mut(&mut self) -> Option<&mut dyn Separable> {
        Some(self)
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&self.paid)?;
        self.bettors.iter().try_for_each(|bettor| bettor.save(out))
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.paid = input.number(f64::MIN..=f64::MAX)?;
        self.bettors.iter_mut().try_for_each(|bettor| {
            bettor.restore(input)?;
            ensure(bettor.action(self.stake).abs() <= 1e3 * LARGEST, "the action is out of range")
        })
    }
}
