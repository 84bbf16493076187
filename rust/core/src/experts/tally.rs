//! The sums that turn a pool's weights and points into an action.

use super::convex::Convex;
use super::newton::Newton;
use super::strong::Strong;
use crate::kernels::{Lanes, Table, Vector};
use crate::meta::{Weighed, Weights};

/// Sums over the groups of lanes so far. Weights are in units of `exp(shift)`.
pub struct Tally {
    pub shift: f64,
    /// The largest log-weight.
    pub top: f64,
    pub plain: f64,
    pub tilted: f64,
    /// The part of `tilted` whose shared point is not in the action yet.
    pub convex_tilted: f64,
}

impl Tally {
    #[inline(always)]
    pub fn new(shift: f64) -> Self {
        Self { shift, top: f64::MIN, plain: 0.0, tilted: 0.0, convex_tilted: 0.0 }
    }

    /// Count a group, and add its tilted points to `action`, which the first group overwrites.
    #[inline(always)]
    pub fn add<L: Lanes>(
        &mut self,
        lanes: L,
        strong: &Option<Strong>,
        newton: &Option<Newton>,
        convex: &Option<Convex>,
        action: &mut [f64],
    ) {
        let strong = strong.as_ref().map(|family| (&family.weights, &family.points));
        let newton = newton.as_ref().map(|family| (&family.weights, &family.state.points));
        let mut all = match (strong, newton) {
            (Some(strong), Some(newton)) => add_points(lanes, [strong, newton], self.shift, action),
            (Some(only), None) | (None, Some(only)) => {
                add_points(lanes, [only], self.shift, action)
            }
            (None, None) => unreachable!("every pool has strong or Newton experts"),
        };
        if let Some(convex) = convex {
            let weighed = convex.weights.weigh(lanes, self.shift);
            self.convex_tilted += weighed.tilted.sum();
            all = all.and(weighed);
        }
        self.tilted += all.tilted.sum();
        self.plain += all.plain.sum();
        self.top = Vector::max(self.top, all.log.largest());
    }
}

#[inline(always)]
fn add_points<L: Lanes, const N: usize>(
    lanes: L,
    families: [(&Weights, &Table); N],
    shift: f64,
    action: &mut [f64],
) -> Weighed<L::V> {
    let mut all = families[0].0.weigh(lanes, shift);
    let mut terms = [(all.tilted, lanes.rows(families[0].1, action.len())); N];
    for k in 1..N {
        let weighed = families[k].0.weigh(lanes, shift);
        terms[k] = (weighed.tilted, lanes.rows(families[k].1, action.len()));
        all = all.and(weighed);
    }
    let (pairs, last) = action.as_chunks_mut::<2>();
    for (i, pair) in pairs.iter_mut().enumerate() {
        let sums = mixed(lanes, &terms, 2 * i).sums(mixed(lanes, &terms, 2 * i + 1));
        *pair = if lanes.first() == 0 { sums } else { [pair[0] + sums[0], pair[1] + sums[1]] };
    }
    if let [last] = last {
        let sum = mixed(lanes, &terms, 2 * pairs.len()).sum();
        *last = if lanes.first() == 0 { sum } else { *last + sum };
    }
    all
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
