//! Running sums that bound the regret of any learner, from unclipped gradients.

use crate::domains::Frame;
use crate::error::Result;
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{assign, combine, dot, norm};
use crate::state::{Reader, Writer};

/// Points are in the learner's own units, and gradients in the user's.
#[derive(Clone, Debug)]
pub struct Certificate {
    /// The sum of `g.x`. `f64::MAX` means that it has overflowed.
    paid: f64,
    gradient_sum: Vec<f64>,
    /// The points' mean and summed squared deviation, which would overflow without a domain.
    mean: Vec<f64>,
    deviation: f64,
    gap: Vec<f64>,
    /// What points are measured from, if the frame may lie far from the origin.
    offset: Option<Vec<f64>>,
}

impl Certificate {
    pub fn new(dim: usize, frame: Option<&Frame>) -> Result<Self> {
        let kept = if frame.is_some() { dim } else { 0 };
        Ok(Self {
            paid: 0.0,
            gradient_sum: zeros(dim)?,
            mean: zeros(kept)?,
            deviation: 0.0,
            gap: zeros(kept)?,
            offset: frame.map_or(Ok(None), Frame::offset)?,
        })
    }

    /// Take in update `number`: a gradient, and the point at which it was taken, which it spoils.
    #[inline(always)]
    pub fn add(&mut self, number: u64, point: &mut [f64], gradient: &[f64]) {
        if let Some(offset) = &self.offset {
            combine(point, offset, |x, offset| x - offset);
        }
        self.paid = add_payment(self.paid, dot(gradient, point));
        let dim = gradient.len();
        combine(&mut self.gradient_sum[..dim], gradient, |sum, g| sum + g);

        if let Some(gap) = self.gap.get_mut(..dim) {
            let share = 1.0 / number as f64;
            assign(gap, point, &self.mean, |x, mean| x - mean);
            combine(&mut self.mean[..dim], gap, move |mean, gap| mean + share * gap);
            self.deviation += (1.0 - share) * dot(gap, gap);
        }
    }

    /// The bound against any point of the frame, for losses of this modulus in the user's units.
    pub fn within(&self, frame: &Frame, rounds: u64, strong_convexity: f64) -> Result<f64> {
        let (n, modulus) = (rounds as f64, strong_convexity * frame.unit());
        let curvature = modulus * n;
        let far = norm(&self.gradient_sum) / curvature;
        let offset = self.offset.as_deref();
        if !far.is_finite() || far > 1e280 || offset.is_some() && far * frame.unit() > 1e280 {
            return Ok(frame.unit() * (self.paid - frame.least_from(&self.gradient_sum, offset)?));
        }
        let mut best = zeros(self.mean.len())?;
        assign(&mut best, &self.mean, &self.gradient_sum, |mean, sum| mean - sum / curvature);
        offset.inspect(|offset| combine(&mut best, offset, |u, offset| u + offset));
        frame.project(&mut best)?;
        offset.inspect(|offset| combine(&mut best, offset, |u, offset| u - offset));
        let linear = self.paid - dot(&self.gradient_sum, &best);
        combine(&mut best, &self.mean, |u, mean| u - mean);
        Ok(frame.unit() * (linear - modulus / 2.0 * (self.deviation + n * dot(&best, &best))))
    }

    /// The bound against any point within `radius` of the start.
    pub fn near_start(&self, radius: f64) -> f64 {
        if self.paid == f64::MAX {
            f64::INFINITY
        } else {
            self.paid + radius * norm(&self.gradient_sum)
        }
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&[self.paid, self.deviation])?;
        out.numbers(&self.gradient_sum)?;
        out.numbers(&self.mean)
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.paid = input.number(f64::MIN..=f64::MAX)?;
        self.deviation = input.number(0.0..=1e30)?;
        input.numbers(&mut self.gradient_sum, -1e308..=1e308)?;
        input.numbers(&mut self.mean, -1e300..=1e300)
    }
}

/// Add to a sum of `g.x`, which stays at `f64::MAX` once it has overflowed.
#[inline(always)]
pub fn add_payment(paid: f64, payment: f64) -> f64 {
    // Gains past the range are dropped, which only loosens the bound.
    let sum = paid + payment;
    if paid < f64::MAX && sum < f64::MAX { sum.max(f64::MIN) } else { f64::MAX }
}
