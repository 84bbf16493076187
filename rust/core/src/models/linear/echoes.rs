//! What of each filter's last residual comes back in its next one.

use super::FILTERS;
use super::objective::{Lesson, Objective, sigmoid};
use crate::error::Result;
use crate::kernels::{Lanes, PerLane, Vector};
use crate::state::{Reader, Writer};

/// No real series comes near this strength, which only keeps the state in range.
const LOUDEST: f64 = 1e3;
/// Above any sound filter's residual, yet its echo's square is far below the saved limit.
const LARGEST_RESIDUAL: f64 = 1e30;

/// A filter's prediction gains `strength * residual`. A scalar Kalman filter learns the strength.
#[derive(Clone, Copy, Debug)]
pub struct Echoes {
    residual: PerLane,
    strength: PerLane,
    variance: PerLane,
}

fn prior(objective: Objective) -> f64 {
    if objective == Objective::Logistic { 0.2 } else { 0.01 }
}

impl Echoes {
    pub fn new(objective: Objective) -> Self {
        let zeros = PerLane::filled(0.0);
        Self { residual: zeros, strength: zeros, variance: PerLane::filled(prior(objective)) }
    }

    #[inline(always)]
    pub fn value<L: Lanes>(&self, lanes: L) -> L::V {
        lanes.read(&self.strength) * lanes.read(&self.residual)
    }

    /// Learn from the filters' own predictions for a row. `noise` is the running loss.
    #[inline(always)]
    pub fn learn<L: Lanes>(
        &mut self,
        lanes: L,
        objective: Objective,
        own: L::V,
        noise: f64,
        lesson: Lesson,
    ) {
        let (y, weight, one) = (lanes.splat(lesson.y), lesson.weight, lanes.splat(1.0));
        let served = own + self.value(lanes);
        let (pull, curvature, residual) = match objective {
            Objective::Quantile(_) => return,
            Objective::Mean => {
                let (error, limit) = (y - served, lanes.splat(3.0 * noise.sqrt()));
                let curvature = one / (error * error * (weight / 9.0)).max(lanes.splat(noise));
                (curvature * error, curvature, (y - own).max(-limit).min(limit))
            }
            Objective::Logistic => {
                let p = sigmoid(lanes, served);
                (y - p, p * (one - p), y - sigmoid(lanes, own))
            }
        };
        let (last, prior) = (lanes.read(&self.residual), prior(objective));
        let variance = (lanes.read(&self.variance) + 1e-4 * prior).min(lanes.splat(prior));
        let variance = variance / (variance * weight * curvature * last * last + 1.0);
        let strength = lanes.read(&self.strength) + variance * weight * pull * last;
        lanes.write(&mut self.variance, variance);
        lanes.write(
            &mut self.strength,
            strength.max(lanes.splat(-LOUDEST)).min(lanes.splat(LOUDEST)),
        );
        lanes.write(&mut self.residual, residual * weight.min(1.0));
    }

    /// Move to a larger unit of the target.
    pub fn shrink(&mut self, factor: f64) {
        self.residual.iter_mut().for_each(|residual| *residual *= factor);
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        [&self.residual, &self.strength, &self.variance]
            .iter()
            .try_for_each(|values| out.numbers(&values[..FILTERS]))
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(&mut self.residual[..FILTERS], -LARGEST_RESIDUAL..=LARGEST_RESIDUAL)?;
        input.numbers(&mut self.strength[..FILTERS], -LOUDEST..=LOUDEST)?;
        input.numbers(&mut self.variance[..FILTERS], 0.0..=1.0)
    }
}
