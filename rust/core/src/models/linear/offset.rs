//! A last correction to a panel's prediction, which reacts faster than its filters.

use super::SAVED_LIMIT;
use super::objective::{Lesson, Objective, sigmoid};
use crate::error::Result;
use crate::kernels::lanes::One;
use crate::state::{Reader, Writer};

/// No real series comes near this echo, which only keeps the state in range.
const LOUDEST_ECHO: f64 = 1e3;

/// For a quantile it keeps the coverage. For a mean or a logit it is `echo` times the last residual.
#[derive(Clone, Copy, Debug)]
pub struct Offset {
    pub value: f64,
    residual: f64,
    echo: f64,
    echo_variance: f64,
}

fn echo_prior(objective: Objective) -> f64 {
    if objective == Objective::Logistic { 0.2 } else { 0.01 }
}

impl Offset {
    pub fn new(objective: Objective) -> Self {
        Self { value: 0.0, residual: 0.0, echo: 0.0, echo_variance: echo_prior(objective) }
    }

    /// Learn from a row for which the filters predicted `mixed`. `noise` is their running loss.
    #[inline(always)]
    pub fn learn(&mut self, objective: Objective, mixed: f64, noise: f64, lesson: Lesson) {
        let Lesson { y, weight, .. } = lesson;
        let served = mixed + self.value;
        let error = y - served;
        let (pull, curvature, residual) = match objective {
            Objective::Quantile(level) => return self.calibrate(level, error, noise, lesson),
            Objective::Mean => {
                let curvature = 1.0 / noise.max(weight * error * error / 9.0);
                let limit = 3.0 * noise.sqrt();
                (curvature * error, curvature, (y - mixed).max(-limit).min(limit))
            }
            Objective::Logistic => {
                let p = sigmoid(One, served);
                (y - p, p * (1.0 - p), y - sigmoid(One, mixed))
            }
        };
        // A scalar Kalman filter learns how much of a residual comes back in the next one.
        let prior = echo_prior(objective);
        let variance = (self.echo_variance + 1e-4 * prior).min(prior);
        self.echo_variance =
            variance / (1.0 + variance * weight * curvature * self.residual * self.residual);
        let echo = self.echo + self.echo_variance * weight * pull * self.residual;
        self.echo = echo.clamp(-LOUDEST_ECHO, LOUDEST_ECHO);
        self.residual = residual * weight.min(1.0);
        self.value = self.echo * self.residual;
    }

    /// Step so that a share `level` of the targets fall below the prediction.
    #[inline(always)]
    fn calibrate(&mut self, level: f64, error: f64, noise: f64, lesson: Lesson) {
        if error.abs() > 1e-12 {
            let spread = (noise / (level * (1.0 - level))).min(1.0);
            let step = 0.25 * spread * lesson.share(256).sqrt() * (level - f64::from(error < 0.0));
            // A far quantile comes back slowly from one side, so it is not let far out.
            self.value = (self.value + lesson.weight * step).max(-0.2 * spread).min(0.2 * spread);
        }
    }

    /// Move to a larger unit of the target.
    pub fn shrink(&mut self, factor: f64) {
        self.value *= factor;
        self.residual *= factor;
    }

    pub fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&[self.value, self.residual, self.echo, self.echo_variance])
    }

    pub fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers([&mut self.value, &mut self.residual], -SAVED_LIMIT..=SAVED_LIMIT)?;
        self.echo = input.number(-LOUDEST_ECHO..=LOUDEST_ECHO)?;
        self.echo_variance = input.number(0.0..=1.0)?;
        Ok(())
    }
}
