//! Up to three families of experts, and the action that their weights make of them.

use super::convex::Convex;
use super::mixture::{WeightSums, mix};
use super::newton::Newton;
use super::round::Round;
use super::strong::Strong;
use super::weights::Weights;
use crate::domains::Shape;
use crate::error::Result;
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{combine, unrolled};
use crate::kernels::{Groups, Lanes, PerLane, each_group};
use crate::state::{Reader, Writer};

/// If the largest log-weight falls this far in a round, the exponentials are taken again.
const FALL: f64 = 30.0;

/// One expert of an ensemble.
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

/// One family of an ensemble's experts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Family {
    /// As [`Expert::family`].
    pub name: &'static str,
    /// How many experts it has.
    pub experts: usize,
    /// Their total weight.
    pub weight: f64,
}

#[derive(Clone, Debug)]
pub struct Pool {
    pub shape: Shape,
    pub strong: Option<Strong>,
    pub newton: Option<Newton>,
    pub convex: Option<Convex>,
    groups: Groups,
    /// The largest log-weight. The next round takes its exponentials about this one.
    top: f64,
    /// The logarithm of a unit, and the sum of all weights in that unit, after the last round.
    total: (f64, f64),
}

impl Pool {
    /// The strong and the Newton experts, where both are present, must be equally many.
    pub fn new(
        shape: Shape,
        strong: Option<Strong>,
        newton: Option<Newton>,
        convex: Option<Convex>,
    ) -> Self {
        let mut pool = Self {
            shape,
            strong,
            newton,
            convex,
            groups: Groups::new(1),
            top: 0.0,
            total: (0.0, 0.0),
        };
        pool.groups = Groups::in_dimension(pool.rate_count(), pool.shape.dim());
        pool.recount();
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

    /// Whether the weights, each of which started at its prior, may sum to more than `limit`.
    pub fn may_outweigh(&self, limit: f64) -> bool {
        self.total.0.exp() * self.total.1 > 0.999 * limit
    }

    /// Charge and move every expert, and write the next action: `sum(w eta y) / sum(w eta)`.
    pub fn step(&mut self, round: &Round, next: &mut [f64]) {
        let dim = next.len();
        if let Some(convex) = &mut self.convex {
            unrolled(
                dim,
                #[inline(always)]
                |dim| convex.advance(&self.shape, &round.cut(dim)),
            );
        }
        if let Some(newton) = &mut self.newton {
            newton.begin(&self.shape, round);
        }
        // With the shift known in advance, no group waits for the others' log-weights.
        let mut sums = WeightSums::new(self.top);
        each_group!(self.groups, |lanes| lanes.unrolled(
            round.gradient.len(),
            #[inline(always)]
            |dim| self.step_group(lanes, round, dim, &mut sums, next)
        ));
        if sums.top < sums.shift - FALL {
            sums = self.reweigh(sums.top, next);
        }
        (self.top, self.total) = (sums.top, (sums.shift, sums.plain));

        let (scale, convex_mass) = (1.0 / sums.tilted, sums.convex_tilted);
        match &self.convex {
            Some(convex) => unrolled(
                dim,
                #[inline(always)]
                |dim| {
                    combine(&mut next[..dim], &convex.point, move |sum, y| {
                        (sum + convex_mass * y) * scale
                    });
                },
            ),
            None => next.iter_mut().for_each(|sum| *sum *= scale),
        }
    }

    #[inline(always)]
    fn step_group<L: Lanes>(
        &mut self,
        lanes: L,
        round: &Round,
        dim: usize,
        sums: &mut WeightSums,
        next: &mut [f64],
    ) {
        // Unrolled any further, a round and the Python that calls it outgrow the instruction cache.
        let cut = round.cut(dim);
        let (round, next) = if dim <= 4 { (&cut, &mut next[..dim]) } else { (round, next) };
        if let Some(convex) = &mut self.convex {
            convex.charge(lanes);
        }
        if let Some(strong) = &mut self.strong {
            strong.step(lanes, &self.shape, round);
        }
        if let Some(newton) = &mut self.newton {
            newton.step(lanes, &self.shape, &cut);
        }
        let tilted = sums.weigh(lanes, &self.strong, &self.newton, &self.convex);
        mix(lanes, &self.strong, &self.newton, tilted, next);
    }

    #[cold]
    fn reweigh(&self, shift: f64, action: &mut [f64]) -> WeightSums {
        let mut sums = WeightSums::new(shift);
        each_group!(self.groups, |lanes| {
            let tilted = sums.weigh(lanes, &self.strong, &self.newton, &self.convex);
            mix(lanes, &self.strong, &self.newton, tilted, action);
        });
        sums
    }

    /// Bring `top` and `total` up to date with weights that were set from outside.
    fn recount(&mut self) {
        let logs = self.families().flat_map(|(_, weights)| weights.logs());
        self.top = logs.copied().fold(f64::MIN, f64::max);
        self.total = (self.top, self.plain_total());
    }

    fn plain_total(&self) -> f64 {
        let logs = self.families().flat_map(|(_, weights)| weights.logs());
        logs.map(|log| (log - self.top).exp()).sum()
    }

    /// Take over the experts that `old`, of the same families, has after its first `retired` rates.
    pub fn inherit(&mut self, old: &Self, retired: usize) {
        if let (Some(new), Some(old)) = (&mut self.strong, &old.strong) {
            new.inherit(old, retired);
        }
        if let (Some(new), Some(old)) = (&mut self.newton, &old.newton) {
            new.inherit(old, retired);
        }
        if let (Some(new), Some(old)) = (&mut self.convex, &old.convex) {
            new.inherit(old, retired);
        }
        self.recount();
    }

    /// Give every family these rates.
    pub fn set_rates(&mut self, rates: &PerLane) {
        self.strong.iter_mut().for_each(|family| family.weights.rates = *rates);
        self.newton.iter_mut().for_each(|family| family.weights.rates = *rates);
        self.convex.iter_mut().for_each(|family| family.weights.rates = *rates);
    }

    /// Show `visit` each family, with its share of the untilted weight.
    pub fn each_family(&self, visit: &mut dyn FnMut(Family)) {
        let share = self.share();
        for (name, weights) in self.families() {
            let weight = weights.logs().iter().map(|&log| share(log)).sum();
            visit(Family { name, experts: weights.count(), weight });
        }
    }

    /// The untilted weight for each log-weight.
    fn share(&self) -> impl Fn(f64) -> f64 + use<> {
        let (top, total) = (self.top, self.plain_total());
        move |log| (log - top).exp() / total
    }

    /// Every expert, in the shape's units.
    pub fn experts(&self) -> Result<Vec<Expert>> {
        let (mut experts, share) = (Vec::new(), self.share());
        let mut list = |family, weights: &Weights, column: &dyn Fn(usize, &mut [f64])| {
            for (lane, &log) in weights.logs().iter().enumerate() {
                let mut point = zeros(self.shape.dim())?;
                column(lane, &mut point);
                experts.push(Expert {
                    family,
                    rate: weights.rates[lane],
                    weight: share(log),
                    point,
                });
            }
            Result::Ok(())
        };
        if let Some(strong) = &self.strong {
            list("strong", &strong.weights, &|lane, out| strong.points.copy_column(lane, out))?;
        }
        if let Some(newton) = &self.newton {
            list("newton", &newton.weights, &|lane, out| newton.points().copy_column(lane, out))?;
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
        self.strong.iter_mut().try_for_each(|family| family.restore(input, &self.shape))?;
        self.newton.iter_mut().try_for_each(|family| family.restore(input, &self.shape))?;
        self.convex.iter_mut().try_for_each(|family| family.restore(input, &self.shape))?;
        self.recount();
        Ok(())
    }
}
