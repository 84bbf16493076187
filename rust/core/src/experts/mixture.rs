//! The sums that turn a pool's weights and points into an action.

use super::convex::Convex;
use super::newton::Newton;
use super::strong::Strong;
use super::weights::Weights;
use crate::kernels::{LaneTable, Lanes, Vector};

/// Sums over the groups of lanes so far. Weights are in units of `exp(shift)`.
pub struct WeightSums {
    pub shift: f64,
    /// The largest log-weight.
    pub top: f64,
    pub plain: f64,
    pub tilted: f64,
    /// The part of `tilted` whose shared point is not in the action yet.
    pub convex_tilted: f64,
}

impl WeightSums {
    #[inline(always)]
    pub fn new(shift: f64) -> Self {
        Self { shift, top: f64::MIN, plain: 0.0, tilted: 0.0, convex_tilted: 0.0 }
    }

    /// Count a group's weights, and return the strong and the Newton experts' tilted ones.
    #[inline(always)]
    pub fn weigh<L: Lanes>(
        &mut self,
        lanes: L,
        strong: &Option<Strong>,
        newton: &Option<Newton>,
        convex: &Option<Convex>,
    ) -> [L::V; 2] {
        // With no branch between them, the three exponentials overlap.
        let strong = strong.as_ref().map_or(&Weights::NONE, |family| &family.weights);
        let newton = newton.as_ref().map_or(&Weights::NONE, |family| &family.weights);
        let convex = convex.as_ref().map_or(&Weights::NONE, |family| &family.weights);
        let [strong, newton, convex] = Weights::weigh(lanes, [strong, newton, convex], self.shift);
        let tilted = [strong.tilted, newton.tilted];
        self.convex_tilted += convex.tilted.sum();
        let all = strong.and(newton).and(convex);
        self.tilted += all.tilted.sum();
        self.plain += all.plain.sum();
        self.top = Vector::max(self.top, all.log.largest());
        tilted
    }
}

/// [`add_points`] for the families that are present, with their tilted weights.
#[inline(always)]
pub fn mix<L: Lanes>(
    lanes: L,
    strong: &Option<Strong>,
    newton: &Option<Newton>,
    tilted: [L::V; 2],
    action: &mut [f64],
) {
    let strong = strong.as_ref().map(|family| (tilted[0], &family.points));
    let newton = newton.as_ref().map(|family| (tilted[1], family.points()));
    match (strong, newton) {
        (Some(strong), Some(newton)) => add_points(lanes, [strong, newton], action),
        (Some(only), None) | (None, Some(only)) => add_points(lanes, [only], action),
        (None, None) => unreachable!("every pool has strong or Newton experts"),
    }
}

/// Add a group's points, times their weights, to `action`. The first group overwrites it.
#[inline(always)]
pub fn add_points<L: Lanes, const N: usize>(
    lanes: L,
    families: [(L::V, &LaneTable); N],
    action: &mut [f64],
) {
    let mut terms = [(lanes.zero(), &[][..]); N];
    for (term, (tilted, points)) in terms.iter_mut().zip(families) {
        *term = (tilted, lanes.rows(points, action.len()));
    }
    let (dim, (pairs, last)) = (action.len(), action.as_chunks_mut::<2>());
    for (i, pair) in pairs.iter_mut().enumerate() {
        let odd = mixed(lanes, &terms, 2 * i + 1); // Its bounds check serves both.
        let sums = mixed(lanes, &terms, 2 * i).sums(odd);
        *pair = if lanes.first() == 0 { sums } else { [pair[0] + sums[0], pair[1] + sums[1]] };
    }
    if let [last] = last {
        let sum = mixed(lanes, &terms, dim - 1).sum();
        *last = if lanes.first() == 0 { sum } else { *last + sum };
    }
}

/// One coordinate of each lane's tilted points, summed over the families.
#[inline(always)]
fn mixed<L: Lanes>(lanes: L, terms: &[(L::V, &[L::Cell])], i: usize) -> L::V {
    let mut sum = terms[0].0 * lanes.load(&terms[0].1[i]);
    for (tilted, points) in &terms[1..] {
        sum = tilted.fma(lanes.load(&points[i]), sum);
    }
    sum
}
