//! Weights that have a variance but no covariance: those of levels, words and gaps.
//!
//! A weight keeps what the rows have said of it apart from its prior, which its group shares.
//! So the prior can be learnt, and each change reaches every weight of the group at once.

use std::array::from_fn;

use super::offsets::within;
use super::{Cell, FILTERS, NEGLIGIBLE, SAVED_LIMIT, tidied};
use crate::error::Result;
use crate::kernels::isa::with_widest;
use crate::kernels::{Groups, Lanes, Mask, Vector, each_group};
use crate::models::cells::{self, get, set};
use crate::state::{Reader, Writer, ensure};

/// Each filter's first prior variance, in units of the noise.
const PRIOR: Cell = [0.03, 0.1, 0.3, 3.0, 0.1, 0.1, 0.1, 1.0];
/// The share of its way back to the prior that a variance goes, with each row that has its feature.
const DRIFT: Cell = [0.0, 0.0, 0.0, 1e-5, 1e-3, 0.01, 1e-3, 0.1];
const PRIOR_RANGE: [f64; 2] = [1e-4, 1e6];
/// A prior's logarithm starts with this precision, and never has less.
const LEAST_INFORMATION: f64 = 0.5;
/// What the rows have said of it fades by this share a row.
const FADING: f64 = 1e-4;
/// One row changes a prior by at most this share.
const LARGEST_STEP: f64 = 0.3;
/// The terms add no more to a prediction, whatever a saved file held.
const LARGEST_SUM: f64 = 1e15;

/// One feature of a row.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub feature: u32,
    pub group: u32,
    pub x: f64,
}

/// What a row's terms add to each filter's prediction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sums {
    pub mean: Cell,
    pub variance: Cell,
    /// Without the terms that are new, of which a prediction does not know.
    pub known_variance: Cell,
}

#[derive(Clone, Copy, Debug, Default)]
struct Weight {
    /// The mean over the variance.
    evidence: Cell,
    /// One over the variance, less one over the prior.
    precision: Cell,
    /// The copies among the filters that it has followed.
    epoch: u64,
}

/// A weight's variance.
#[inline(always)]
fn variance<L: Lanes>(lanes: L, prior: L::V, precision: &[f64]) -> L::V {
    prior / (prior * get(lanes, precision) + 1.0)
}

#[inline(always)]
fn add<L: Lanes>(lanes: L, sum: &mut [f64], value: L::V) {
    set(lanes, sum, get(lanes, sum) + value);
}

/// [`tidied`], in each lane.
#[inline(always)]
fn all_tidied<L: Lanes>(lanes: L, value: L::V) -> L::V {
    let matters = value.abs().above(lanes.splat(NEGLIGIBLE));
    matters.pick(within(lanes, value, SAVED_LIMIT), lanes.zero())
}

#[derive(Clone, Copy, Debug)]
struct Group {
    prior: Cell,
    information: Cell,
}

const NEW_GROUP: Group = Group { prior: PRIOR, information: [0.0; FILTERS] };

#[derive(Clone, Debug, Default)]
pub struct Diagonal {
    /// Workspace: those of the row that is being learnt.
    pub sums: Sums,
    weights: Vec<Weight>,
    groups: Vec<Group>,
    epoch: u64,
    /// Copies reach a weight when it is next used. One from before each of these epochs takes these
    /// sources. A source is never a steadier filter, so fewer than 30 of them differ.
    copies: Vec<(u64, [usize; FILTERS])>,
}

impl Diagonal {
    /// The bytes that each feature takes.
    pub const FEATURE_BYTES: usize = size_of::<Weight>();

    /// One of the same shape that knows nothing.
    pub fn blank(&self) -> Self {
        let weights = vec![Weight::default(); self.weights.len()];
        Self { weights, groups: vec![NEW_GROUP; self.groups.len()], ..Self::default() }
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>()
            + self.weights.capacity() * size_of::<Weight>()
            + self.groups.capacity() * size_of::<Group>()
    }

    /// Forget a feature, or add the next one.
    #[inline]
    pub fn reset(&mut self, feature: u32) {
        let blank = Weight { epoch: self.epoch, ..Weight::default() };
        match self.weights.get_mut(feature as usize) {
            Some(weight) => *weight = blank,
            None => self.weights.push(blank),
        }
    }

    pub fn add_group(&mut self) {
        self.groups.push(NEW_GROUP);
    }

    pub fn remove_group(&mut self, group: usize) {
        self.groups.remove(group);
    }

    /// A weight, with the copies that it has missed.
    #[inline(always)]
    fn weight(&self, feature: u32) -> Weight {
        let stored = &self.weights[feature as usize];
        let Some((_, sources)) = self.copies.iter().find(|(end, _)| stored.epoch < *end) else {
            return *stored;
        };
        let mut weight = Weight { epoch: self.epoch, ..*stored };
        for (k, &source) in sources.iter().enumerate() {
            weight.evidence[k] = stored.evidence[source % FILTERS];
            weight.precision[k] = stored.precision[source % FILTERS];
        }
        weight
    }

    /// What these terms add to each filter's prediction.
    pub fn look(&self, terms: &[Term]) -> Sums {
        with_widest!(|lanes| self.sum(lanes, terms))
    }

    #[inline(always)]
    fn sum<L: Lanes>(&self, lanes: L, terms: &[Term]) -> Sums {
        let mut sums = Sums::default();
        for &Term { feature, group, x } in terms {
            let stored = &self.weights[feature as usize];
            let weight = if stored.epoch < self.epoch { &self.weight(feature) } else { stored };
            let prior = &self.groups[group as usize].prior;
            let known = f64::from(weight.evidence[0] != 0.0);
            for k in (0..FILTERS / L::WIDTH).map(|vector| vector * L::WIDTH) {
                let q = variance(lanes, get(lanes, &prior[k..]), &weight.precision[k..]) * x;
                add(lanes, &mut sums.mean[k..], q * get(lanes, &weight.evidence[k..]));
                add(lanes, &mut sums.variance[k..], q * x);
                add(lanes, &mut sums.known_variance[k..], q * x * known);
            }
        }
        for mean in lanes.cells_mut(&mut sums.mean) {
            lanes.store(mean, within(lanes, lanes.load(mean), LARGEST_SUM));
        }
        sums
    }

    /// Sum the terms of the row that is about to be learnt, and bring their weights up to date.
    #[inline]
    pub fn take(&mut self, terms: &[Term]) {
        for &Term { feature, .. } in terms {
            if self.weights[feature as usize].epoch < self.epoch {
                self.weights[feature as usize] = self.weight(feature);
            }
        }
        self.sums = self.look(terms);
    }

    /// Learn the filters' step and gain, for the terms that it has taken. A group's come together.
    pub fn learn(&mut self, terms: &[Term], [step, gain]: &[Cell; 2], noise: f64, time: f64) {
        let per_noise = 1.0 / noise.max(NEGLIGIBLE);
        each_group!(Groups::new(FILTERS), |lanes| {
            let (step, gain, one) = (get(lanes, step), get(lanes, gain), lanes.splat(1.0));
            let drift = (get(lanes, &DRIFT) * time).min(one);
            for terms in terms.chunk_by(|a, b| a.group == b.group) {
                let group = &mut self.groups[terms[0].group as usize];
                let prior = get(lanes, &group.prior);
                let per_prior = one / prior;
                // How the prediction changes with the prior's logarithm.
                let mut slope = lanes.zero();
                for &Term { feature, x, .. } in terms {
                    let weight = &mut self.weights[feature as usize];
                    let p = variance(lanes, prior, &weight.precision);
                    let (w, q) = (p * get(lanes, &weight.evidence), p * x);
                    slope += w * q * per_prior;
                    let variance = (p - gain * q * q).max(p * 1e-12);
                    let precision = one / (variance + drift * (prior - variance));
                    let learnt = (precision - per_prior).max(lanes.zero());
                    set(lanes, &mut weight.precision, learnt.min(lanes.splat(SAVED_LIMIT)));
                    set(lanes, &mut weight.evidence, all_tidied(lanes, (w + step * q) * precision));
                }
                // A Newton step up the likelihood, whose curvature is the sum of its squared slopes.
                let score = within(lanes, step * slope * per_noise, 3.0);
                let faded = get(lanes, &group.information) * (1.0 - FADING);
                let information = all_tidied(lanes, faded + score * score);
                let change = score / (information + LEAST_INFORMATION);
                let half = within(lanes, change, LARGEST_STEP) * 0.5;
                let prior = (prior * (one + half) / (one - half)).max(lanes.splat(PRIOR_RANGE[0]));
                set(lanes, &mut group.prior, prior.min(lanes.splat(PRIOR_RANGE[1])));
                set(lanes, &mut group.information, information);
            }
        });
    }

    /// Multiply every weight. The target's unit grows by half or more, so this is seldom done.
    pub fn rescale(&mut self, factor: f64) {
        for weight in &mut self.weights {
            weight.evidence = weight.evidence.map(|evidence| tidied(evidence * factor));
        }
    }

    pub fn copy(&mut self, sources: &[usize; FILTERS]) {
        for group in &mut self.groups {
            cells::copy(&mut group.prior, sources);
            cells::copy(&mut group.information, sources);
        }
        self.epoch += 1;
        self.copies.push((self.epoch, from_fn(|k| k)));
        self.copies.iter_mut().for_each(|(_, earlier)| *earlier = sources.map(|k| earlier[k]));
        self.copies.dedup_by(|later, earlier| {
            earlier.0 = if later.1 == earlier.1 { later.0 } else { earlier.0 };
            later.1 == earlier.1
        });
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        for group in &self.groups {
            out.numbers([group.prior, group.information].as_flattened())?;
        }
        (0..self.weights.len() as u32).try_for_each(|feature| {
            let weight = self.weight(feature);
            out.numbers([weight.evidence, weight.precision].as_flattened())
        })
    }

    pub fn restore(input: &mut Reader, features: usize, groups: usize) -> Result<Self> {
        let mut diagonal = Self { groups: vec![NEW_GROUP; groups], ..Self::default() };
        for group in &mut diagonal.groups {
            input.numbers(&mut group.prior, PRIOR_RANGE[0]..=PRIOR_RANGE[1])?;
            input.numbers(&mut group.information, 0.0..=SAVED_LIMIT)?;
        }
        ensure(u32::try_from(features).is_ok(), "it has too many features")?;
        for _ in 0..features {
            let mut weight = Weight::default();
            input.numbers(&mut weight.evidence, -SAVED_LIMIT..=SAVED_LIMIT)?;
            input.numbers(&mut weight.precision, 0.0..=SAVED_LIMIT)?;
            diagonal.weights.push(weight);
        }
        Ok(diagonal)
    }
}
