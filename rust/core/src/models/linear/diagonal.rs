//! Weights that have a variance but no covariance: those of levels, words and gaps.
//!
//! A weight keeps what the rows have said of it apart from its prior, which its group shares.
//! So the prior can be learnt, and each change reaches every weight of the group at once.

use std::array::from_fn;

use prefetch_index::prefetch_index;

use super::offsets::within;
use super::vectors::FilterLanes;
use super::{Cell, FILTERS, NEGLIGIBLE, SAVED_LIMIT, tidied};
use crate::error::Result;
use crate::kernels::isa::with_widest;
use crate::kernels::{Lanes, Mask, Vector};
use crate::models::cells;
use crate::state::{Reader, Writer, ensure};

/// Each filter's first prior variance, in units of the noise.
const PRIOR: Cell = [0.03, 0.1, 0.3, 3.0, 0.1, 0.1, 0.1, 1.0];
/// The share of its way back to the prior that a variance goes, with each row that has its feature.
const DRIFT: Cell = [0.0, 0.0, 0.0, 1e-5, 1e-3, 0.01, 1e-3, 0.1];
const PER_PRIOR_RANGE: [f64; 2] = [1e-6, 1e4];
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
#[repr(align(64))]
pub struct TermSums {
    pub mean: Cell,
    pub variance: Cell,
    /// Without the terms that are new, of which a prediction does not know.
    pub known_variance: Cell,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Weight {
    /// The mean over the variance.
    evidence: Cell,
    /// One over the variance, less one over the prior.
    precision: Cell,
}

/// [`tidied`], in each lane.
#[inline(always)]
fn all_tidied<L: Lanes>(lanes: L, value: L::V) -> L::V {
    let matters = value.abs().above(lanes.splat(NEGLIGIBLE));
    matters.pick(within(lanes, value, SAVED_LIMIT), lanes.zero())
}

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct SharedPrior {
    /// One over the prior, which spares each term a division.
    per_prior: Cell,
    information: Cell,
}

impl SharedPrior {
    /// A Newton step up the likelihood, whose curvature is the sum of its squared slopes. A step of
    /// 2h in the logarithm multiplies the prior by `(1 + h) / (1 - h)`.
    #[inline(always)]
    fn learn<L: Lanes>(&mut self, lanes: L, slope: L::V) {
        let score = within(lanes, slope, 3.0);
        let faded = lanes.read(&self.information) * (1.0 - FADING);
        let information = all_tidied(lanes, faded + score * score);
        let curvature = information + LEAST_INFORMATION;
        let half = score.max(curvature * -LARGEST_STEP).min(curvature * LARGEST_STEP) * 0.5;
        let per_prior = lanes.read(&self.per_prior) * (curvature - half) / (curvature + half);
        let [least, most] = PER_PRIOR_RANGE;
        lanes.write(&mut self.per_prior, per_prior.max(lanes.splat(least)).min(lanes.splat(most)));
        lanes.write(&mut self.information, information);
    }
}

impl Default for SharedPrior {
    fn default() -> Self {
        Self { per_prior: PRIOR.map(f64::recip), information: [0.0; FILTERS] }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Diagonal {
    /// Workspace: those of the row that is being learnt.
    pub sums: TermSums,
    weights: Vec<Weight>,
    /// The copies among the filters that each weight has followed.
    epochs: Vec<u64>,
    groups: Vec<SharedPrior>,
    epoch: u64,
    /// Copies reach a weight when it is next used. One from before each of these epochs takes these
    /// sources. A source is never a steadier filter, so fewer than 30 of them differ.
    copies: Vec<(u64, [usize; FILTERS])>,
}

impl Diagonal {
    /// The bytes that each feature takes.
    pub const FEATURE_BYTES: usize = size_of::<Weight>() + size_of::<u64>();

    /// One of the same shape that knows nothing.
    pub fn blank(&self) -> Self {
        Self {
            weights: vec![Weight::default(); self.weights.len()],
            epochs: vec![0; self.weights.len()],
            groups: vec![SharedPrior::default(); self.groups.len()],
            ..Self::default()
        }
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>()
            + self.weights.capacity() * Self::FEATURE_BYTES
            + self.groups.capacity() * size_of::<SharedPrior>()
    }

    /// Forget a feature, or add the next one.
    #[inline]
    pub fn reset(&mut self, feature: u32) {
        let feature = feature as usize;
        if feature < self.weights.len() {
            (self.weights[feature], self.epochs[feature]) = (Weight::default(), self.epoch);
        } else {
            self.weights.push(Weight::default());
            self.epochs.push(self.epoch);
        }
    }

    /// Read a feature, whose number may be any, into the cache.
    #[inline(always)]
    pub fn warm(&self, feature: u32) {
        if let Some(weight) = self.weights.get(feature as usize) {
            prefetch_index(weight.evidence.as_slice(), 0);
            prefetch_index(weight.precision.as_slice(), 0);
            prefetch_index(&self.epochs, feature as usize);
        }
    }

    pub fn add_group(&mut self) {
        self.groups.push(SharedPrior::default());
    }

    pub fn remove_group(&mut self, group: usize) {
        self.groups.remove(group);
    }

    /// A weight, if it has missed some copies, with those copies made.
    #[inline(always)]
    fn caught_up(&self, feature: u32) -> Option<Weight> {
        let (stored, epoch) = (&self.weights[feature as usize], self.epochs[feature as usize]);
        if epoch == self.epoch {
            return None;
        }
        let (_, sources) = self.copies.iter().find(|(end, _)| epoch < *end)?;
        let mut weight = Weight::default();
        for (k, &source) in sources.iter().enumerate() {
            weight.evidence[k] = stored.evidence[source % FILTERS];
            weight.precision[k] = stored.precision[source % FILTERS];
        }
        Some(weight)
    }

    /// What these terms add to each filter's prediction.
    pub fn look(&self, terms: &[Term]) -> TermSums {
        with_widest!(|lanes| self.sum(lanes, terms))
    }

    /// As [`look`](Self::look).
    #[inline(always)]
    pub fn sum<L: FilterLanes>(&self, lanes: L, terms: &[Term]) -> TermSums {
        let mut sums = TermSums::default();
        for lanes in lanes.groups() {
            let [mut mean, mut variance, mut known_variance] = [lanes.zero(); 3];
            for &Term { feature, group, x } in terms {
                let caught_up = self.caught_up(feature);
                let weight = caught_up.as_ref().unwrap_or(&self.weights[feature as usize]);
                let per_prior = lanes.read(&self.groups[group as usize].per_prior);
                let q = lanes.splat(x) / (per_prior + lanes.read(&weight.precision));
                mean += q * lanes.read(&weight.evidence);
                variance += q * x;
                known_variance += q * (x * f64::from(weight.evidence[0] != 0.0));
            }
            lanes.write(&mut sums.mean, within(lanes, mean, LARGEST_SUM));
            lanes.write(&mut sums.variance, variance);
            lanes.write(&mut sums.known_variance, known_variance);
        }
        sums
    }

    /// Sum the terms of the row that is about to be learnt, and bring their weights up to date.
    #[inline(always)]
    pub fn take<L: FilterLanes>(&mut self, lanes: L, terms: &[Term]) {
        for &Term { feature, .. } in terms {
            if let Some(weight) = self.caught_up(feature) {
                self.weights[feature as usize] = weight;
                self.epochs[feature as usize] = self.epoch;
            }
        }
        self.sums = self.sum(lanes, terms);
    }

    /// Learn the filters' step and gain, for the terms that it has taken. A group's come together.
    #[inline(always)]
    pub fn learn<L: FilterLanes>(
        &mut self,
        lanes: L,
        terms: &[Term],
        [step, gain]: &[Cell; 2],
        noise: f64,
        time: f64,
    ) {
        let per_noise = 1.0 / noise.max(NEGLIGIBLE);
        for lanes in lanes.groups() {
            let (step, gain, one) = (lanes.read(step), lanes.read(gain), lanes.splat(1.0));
            let drift = (lanes.read(&DRIFT) * time).min(one);
            // How the prediction changes with the logarithm of a group's prior.
            let mut slope = lanes.zero();
            for (place, &Term { feature, group: number, x }) in terms.iter().enumerate() {
                let (weight, group) =
                    (&mut self.weights[feature as usize], &mut self.groups[number as usize]);
                let per_prior = lanes.read(&group.per_prior);
                let p = one / (per_prior + lanes.read(&weight.precision));
                let (w, q) = (p * lanes.read(&weight.evidence), p * x);
                slope += w * q * per_prior;
                let variance = (p - gain * q * q).max(p * 1e-12);
                let precision = per_prior / (variance * (per_prior * (one - drift)) + drift);
                let learnt = (precision - per_prior).max(lanes.zero());
                lanes.write(&mut weight.precision, learnt.min(lanes.splat(SAVED_LIMIT)));
                lanes.write(&mut weight.evidence, all_tidied(lanes, (w + step * q) * precision));
                if terms.get(place + 1).is_none_or(|next| next.group != number) {
                    group.learn(lanes, step * slope * per_noise);
                    slope = lanes.zero();
                }
            }
        }
    }

    /// Multiply every weight. The target's unit grows by half or more, so this is seldom done.
    pub fn rescale(&mut self, factor: f64) {
        for weight in &mut self.weights {
            weight.evidence = weight.evidence.map(|evidence| tidied(evidence * factor));
        }
    }

    pub fn copy(&mut self, sources: &[usize; FILTERS]) {
        for group in &mut self.groups {
            cells::copy(&mut group.per_prior, sources);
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
            out.numbers([group.per_prior, group.information].as_flattened())?;
        }
        (0..self.weights.len() as u32).try_for_each(|feature| {
            let weight = self.caught_up(feature).unwrap_or(self.weights[feature as usize]);
            out.numbers([weight.evidence, weight.precision].as_flattened())
        })
    }

    pub fn restore(input: &mut Reader, features: usize, groups: usize) -> Result<Self> {
        let mut diagonal = Self { groups: vec![SharedPrior::default(); groups], ..Self::default() };
        for group in &mut diagonal.groups {
            input.numbers(&mut group.per_prior, PER_PRIOR_RANGE[0]..=PER_PRIOR_RANGE[1])?;
            input.numbers(&mut group.information, 0.0..=SAVED_LIMIT)?;
        }
        ensure(u32::try_from(features).is_ok(), "it has too many features")?;
        for _ in 0..features {
            let mut weight = Weight::default();
            input.numbers(&mut weight.evidence, -SAVED_LIMIT..=SAVED_LIMIT)?;
            input.numbers(&mut weight.precision, 0.0..=SAVED_LIMIT)?;
            diagonal.weights.push(weight);
            diagonal.epochs.push(0);
        }
        Ok(diagonal)
    }
}
