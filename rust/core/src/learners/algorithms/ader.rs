//! Ader (Zhang, Lu and Zhou, NeurIPS 2018), in the form that takes one gradient a round.

use crate::domains::Frame;
use crate::error::{Result, require};
use crate::experts::round::Round;
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{assign, combine, dot};
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer, ensure};

/// A baseline for a moving target: exponential weights over constant steps that double.
#[derive(Clone, Copy, Debug)]
pub struct Ader {
    /// T, which sets the steps and the weights' rate.
    pub horizon: u64,
}

impl Kind for Ader {
    const NAME: &str = "Ader";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self { horizon: given.required("horizon", Arguments::count)? })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("horizon", self.horizon.into())]
    }
}

impl Ader {
    fn experts(self) -> usize {
        ((1.0 + 4.0 * self.horizon as f64 / 7.0).log2() / 2.0).ceil() as usize + 1
    }
}

impl Algorithm for Ader {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: true }
    }

    fn footprint(&self, space: &Space, _rates: usize) -> f64 {
        2.0 * self.experts() as f64 * (space.dim() as f64 + 1.0)
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        require!(self.horizon >= 1, "horizon must be at least 1, got 0");
        let (frame, horizon) = (setup.frame().clone(), self.horizon as f64);
        let size = self.experts() * (1 + setup.start.len());
        let mut experts = zeros(size)?;
        for (expert, i) in experts.chunks_mut(1 + setup.start.len()).zip(1u32..) {
            expert[0] = -f64::from(i * (i + 1)).ln();
            expert[1..].copy_from_slice(setup.start);
        }
        let first_step = frame.diameter() * (3.5 / horizon).sqrt();
        let rate = (2.0 / horizon).sqrt() / frame.diameter();
        Ok(Box::new(Hedge { frame, first_step, rate, experts, moved: zeros(size)? }))
    }
}

#[derive(Clone, Debug)]
struct Hedge {
    frame: Frame,
    first_step: f64,
    rate: f64,
    /// Each expert's log-weight, and then its point.
    experts: Vec<f64>,
    moved: Vec<f64>,
}

impl Rule for Hedge {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        let (width, paid) = (1 + next.len(), dot(round.gradient, round.point));
        let (mut step, mut top) = (self.first_step, f64::MIN);
        for (old, new) in self.experts.chunks(width).zip(self.moved.chunks_mut(width)) {
            new[0] = old[0] - self.rate * (dot(round.gradient, &old[1..]) - paid);
            assign(&mut new[1..], &old[1..], round.gradient, |y, g| y - step * g);
            self.frame.project(&mut new[1..])?;
            (step, top) = (2.0 * step, top.max(new[0]));
        }
        let mut total = 0.0;
        next.fill(0.0);
        for expert in self.moved.chunks(width) {
            let weight = (expert[0] - top).max(-300.0).exp(); // Never subnormal.
            combine(next, &expert[1..], |sum, y| sum + weight * y);
            total += weight;
        }
        next.iter_mut().for_each(|x| *x /= total);
        self.frame.project(next)?;
        std::mem::swap(&mut self.experts, &mut self.moved);
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&self.experts)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(&mut self.experts, -1e30..=1e30)?;
        (self.experts.chunks(1 + self.frame.domain().dim())).try_for_each(|expert| {
            ensure(self.frame.holds(&expert[1..])?, "a point is outside the domain")
        })
    }
}
