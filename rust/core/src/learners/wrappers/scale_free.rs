//! A rule for gradients of length at most 1, on gradients of any length.

use super::gradient_scale::GradientScale;
use crate::domains::Domain;
use crate::error::Result;
use crate::experts::pool::{Expert, Family};
use crate::experts::round::Round;
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{combine, norm, vectorized};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer};

/// It shortens outliers, and shows its rule each gradient over a running bound G.
///
/// The part of a gradient that every action pays alike is dropped first. If nothing is left, the
/// rule sees no round. [`Round::rise`] tells it when G grows.
#[derive(Clone, Debug)]
pub struct ScaleFree<R> {
    domain: Domain,
    scale: GradientScale,
    gradient: Vec<f64>,
    /// The last gradient's length, as it came and as the rule saw it.
    lengths: (f64, f64),
    rule: R,
}

impl<R> ScaleFree<R> {
    /// Wrap a rule that plays in this domain's frame.
    pub fn new(domain: &Domain, rule: R) -> Result<Self> {
        let (scale, gradient) = (GradientScale::default(), zeros(domain.dim())?);
        Ok(Self { domain: domain.clone(), scale, gradient, lengths: (0.0, 0.0), rule })
    }

    /// Bring the gradient from one length to another.
    fn rescale(&mut self, mut length: f64, share: f64) {
        if length < 1e-300 {
            // A subnormal length has lost digits that the direction still has.
            self.gradient.iter_mut().for_each(|g| *g *= 1e100);
            length = norm(&self.gradient);
        }
        let factor = share / length;
        vectorized(
            self.gradient.len(),
            #[inline(always)]
            || self.gradient.iter_mut().for_each(|g| *g *= factor),
        );
    }
}

impl<R: Rule + Clone> Rule for ScaleFree<R> {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        combine(&mut self.gradient, round.gradient, |_, g| g);
        self.domain.make_tangent(&mut self.gradient);
        let length = norm(&self.gradient);
        if length == 0.0 {
            next.copy_from_slice(round.point);
            self.lengths = (0.0, 0.0);
            return Ok(());
        }
        let mut scale = self.scale;
        let (share, rise) = scale.admit(length);
        self.rescale(length, share);
        let (gradient, squared) = (&self.gradient[..], share * share);
        self.rule.step(&Round { gradient, length: share, squared, rise, ..*round }, next)?;
        (self.scale, self.lengths) = (scale, (length, share));
        Ok(())
    }

    fn add_lateness(&mut self, excess: f64) {
        let (length, share) = self.lengths;
        if length > 0.0 {
            // No two points are further apart, but `excess` may come from a part that was dropped.
            self.rule.add_lateness((excess / length).clamp(-2.0, 2.0) * share);
        }
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        self.scale.save(out)?;
        self.rule.save(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.scale.restore(input)?;
        self.rule.restore(input)
    }

    fn experts(&self) -> Result<Vec<Expert>> {
        let mut experts = self.rule.experts()?;
        let bound = Some(self.scale.bound()).filter(|&bound| bound > 0.0).unwrap_or(1.0);
        experts.iter_mut().for_each(|expert| expert.rate /= bound);
        Ok(experts)
    }

    fn each_family(&self, visit: &mut dyn FnMut(Family)) {
        self.rule.each_family(visit);
    }
}
