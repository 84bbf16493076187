//! Up to three families of experts, and the action that their weights make of them.

use std::sync::Arc;

use super::Round;
use super::convex::Convex;
use super::newton::Newton;
use super::strong::Strong;
use crate::domain::Frame;
use crate::error::Result;
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{combine, unrolled};
use crate::kernels::{Groups, Lanes, PerLane, Table, Vector, each_group};
use crate::meta::Weights;
use crate::state::{Reader, Writer};

/// One expert of an ensemble, in the user's units.
#[derive(Clone, Debug, PartialEq)]
pub struct Expert {
    /// `"strong"`, `"newton"` or `"convex"`.
    pub family: &'static str,
    /// Its learning rate.
    pub rate: f64,
    /// Its untilted weight. An ensemble's sum to 1.
    pub weight: f64,
    /// The action that it recommends.
    pub point: Vec<f64>,
}

#[derive(Debug)]
pub struct Pool {
    pub frame: Arc<Frame>,
    pub strong: Option<Strong>,
    pub newton: Option<Newton>,
    pub convex: Option<Convex>,
    groups: Groups,
    /// The largest log-weight, and the sum of all weights over that one.
    top: f64,
    total: f64,
}

impl Pool {
    /// The strong and the Newton experts, where both are present, must be equally many.
    pub fn new(
        frame: Arc<Frame>,
        strong: Option<Strong>,
        newton: Option<Newton>,
        convex: Option<Convex>,
    ) -> Self {
        let mut pool =
            Self { frame, strong, newton, convex, groups: Groups::new(1), top: 0.0, total: 0.0 };
        pool.groups = Groups::new(pool.rate_count());
        pool.tally();
        pool
    }

    /// The families that are present, by name.
    pub fn families(&self) -> impl Iterator<Item = (&'static str, &Weights)> {
        let strong = self.strong.as_ref().map(|family| ("strong", &family.weights));
        let newton = self.newton.as_ref().map(|family| ("newton", &family.weights));
        let convex = self.convex.as_ref().map(|family| ("convex", &family.weights));
        [strong, newton, convex].into_iter().flatten()
    }

    pub fn rate_count(&self) -> usize {
        self.families().map(|(_, weights)| weights.count()).max().unwrap_or(0)
    }

    /// The sum of all weights, each of which started at its prior.
    pub fn total_weight(&self) -> f64 {
        self.top.exp() * self.total
    }

    /// Charge and move every expert, and write the next action.
    pub fn step(&mut self, round: &Round, next: &mut [f64]) {
        let (frame, dim) = (&*self.frame, next.len());
        if let Some(convex) = &mut self.convex {
            unrolled(
                dim,
                #[inline(always)]
                |dim| convex.advance(frame, &round.cut(dim)),
            );
        }
        let mut top = f64::MIN;
        each_group!(self.groups, |lanes| {
            let mut highest = lanes.splat(top);
            unrolled(
                dim,
                #[inline(always)]
                |dim| {
                    let round = &round.cut(dim);
                    if let Some(newton) = &mut self.newton {
                        highest = highest.max(newton.step(lanes, frame, round));
                    }
                    if let Some(strong) = &mut self.strong {
                        highest = highest.max(strong.step(lanes, frame, round));
                    }
                },
            );
            if let Some(convex) = &mut self.convex {
                highest = highest.max(convex.charge(lanes));
            }
            top = highest.largest();
        });
        self.top = top;
        self.mix(next);
    }

    /// `action = sum(w eta y) / sum(w eta)`
    fn mix(&mut self, action: &mut [f64]) {
        let (mut total, mut mass, mut convex_mass) = (0.0, 0.0, 0.0);
        each_group!(self.groups, |lanes| {
            let strong = self.strong.as_ref().map(|family| (&family.weights, &family.points));
            let newton = self.newton.as_ref().map(|family| (&family.weights, &family.state.points));
            let (mut plain, tilted) = match (strong, newton) {
                (Some(strong), Some(newton)) => {
                    add_points(lanes, [strong, newton], self.top, action)
                }
                (Some(only), None) | (None, Some(only)) => {
                    add_points(lanes, [only], self.top, action)
                }
                (None, None) => (lanes.zero(), lanes.zero()),
            };
            if let Some(convex) = &self.convex {
                let (convex_plain, convex_tilted) =
                    convex.weights.plain_and_tilted(lanes, self.top);
                plain += convex_plain;
                convex_mass += convex_tilted.sum();
            }
            total += plain.sum();
            mass += tilted.sum();
        });
        self.total = total;
        let scale = 1.0 / (mass + convex_mass);
        match &self.convex {
            Some(convex) => {
                combine(action, &convex.point, |sum, y| (sum + convex_mass * y) * scale)
            }
            None => action.iter_mut().for_each(|sum| *sum *= scale),
        }
    }

    /// Set `top` and `total` to the bits that a round would leave for these weights.
    fn tally(&mut self) {
        let logs = self.families().flat_map(|(_, weights)| weights.logs());
        self.top = logs.copied().fold(f64::MIN, f64::max);
        self.mix(&mut []);
    }

    /// Take over the experts that `old`, of the same families, has after its first `retired` rates.
    pub fn inherit(&mut self, old: &Self, retired: usize) -> Result<()> {
        if let (Some(new), Some(old)) = (&mut self.strong, &old.strong) {
            new.inherit(old, retired);
        }
        if let (Some(new), Some(old)) = (&mut self.newton, &old.newton) {
            new.inherit(old, retired)?;
        }
        if let (Some(new), Some(old)) = (&mut self.convex, &old.convex) {
            new.inherit(old, retired);
        }
        self.tally();
        Ok(())
    }

    /// Give every family these rates.
    pub fn set_rates(&mut self, rates: &PerLane) {
        self.strong.iter_mut().for_each(|family| family.weights.rates = *rates);
        self.newton.iter_mut().for_each(|family| family.weights.rates = *rates);
        self.convex.iter_mut().for_each(|family| family.weights.rates = *rates);
    }

    /// Each family's share of the untilted weight.
    pub fn family_weights(&self) -> impl Iterator<Item = f64> {
        self.families().map(|(_, weights)| weights.logs().iter().map(|&log| self.share(log)).sum())
    }

    fn share(&self, log: f64) -> f64 {
        (log - self.top).exp() / self.total
    }

    /// Every expert, where the gradients that they see are divided by `lipschitz`.
    pub fn experts(&self, lipschitz: f64) -> Result<Vec<Expert>> {
        let mut experts = Vec::new();
        let mut inner = zeros(self.frame.dim())?;
        let mut list = |family, weights: &Weights, column: &dyn Fn(usize, &mut [f64])| {
            for (lane, &log) in weights.logs().iter().enumerate() {
                let mut point = zeros(inner.len())?;
                column(lane, &mut inner);
                self.frame.leave(&inner, &mut point);
                let rate = weights.rates[lane] / lipschitz / self.frame.unit();
                experts.push(Expert { family, rate, weight: self.share(log), point });
            }
            Result::Ok(())
        };
        if let Some(strong) = &self.strong {
            list("strong", &strong.weights, &|lane, out| strong.points.copy_column(lane, out))?;
        }
        if let Some(newton) = &self.newton {
            list("newton", &newton.weights, &|lane, out| {
                newton.state.points.copy_column(lane, out)
            })?;
        }
        if let Some(convex) = &self.convex {
            list("convex", &convex.weights, &|_, out| out.copy_from_slice(&convex.point))?;
        }
        Ok(experts)
    }

    pub fn save_experts(&self, out: &mut Writer) -> Result<()> {
        self.strong.iter().try_for_each(|family| family.save(out))?;
        self.newton.iter().try_for_each(|family| family.save(out))?;
        self.convex.iter().try_for_each(|family| family.save(out))
    }

    pub fn restore_experts(&mut self, input: &mut Reader) -> Result<()> {
        self.strong.iter_mut().try_for_each(|family| family.restore(input, &self.frame))?;
        self.newton.iter_mut().try_for_each(|family| family.restore(input, &self.frame))?;
        self.convex.iter_mut().try_for_each(|family| family.restore(input, &self.frame))?;
        self.tally();
        Ok(())
    }
}

/// Add these families' tilted points to `action`, which the first group overwrites.
///
/// Returns their summed plain and tilted weights.
#[inline(always)]
fn add_points<L: Lanes, const N: usize>(
    lanes: L,
    families: [(&Weights, &Table); N],
    top: f64,
    action: &mut [f64],
) -> (L::V, L::V) {
    let (mut plain, mut mass) = (lanes.zero(), lanes.zero());
    let mut terms = [(lanes.zero(), &[][..]); N];
    for (term, (weights, points)) in terms.iter_mut().zip(families) {
        let (weight, tilted) = weights.plain_and_tilted(lanes, top);
        plain += weight;
        mass += tilted;
        *term = (tilted, &lanes.of(points)[..action.len()]);
    }
    for (i, coordinate) in action.iter_mut().enumerate() {
        let mut sum = terms[0].0 * lanes.load(&terms[0].1[i]);
        for (tilted, points) in &terms[1..] {
            sum = tilted.fma(lanes.load(&points[i]), sum);
        }
        *coordinate = if lanes.first() == 0 { sum.sum() } else { *coordinate + sum.sum() };
    }
    (plain, mass)
}
