//! The online Newton step on its own.

use std::sync::Arc;

use super::Rule;
use crate::check;
use crate::domains::Frame;
use crate::error::Result;
use crate::experts::Round;
use crate::experts::newton::NewtonPoints;
use crate::kernels::Lanes;
use crate::kernels::lanes::One;
use crate::state::{Reader, Writer};

/// It keeps `(beta D)^2 A`, which starts as the identity and has no units.
#[derive(Debug)]
pub struct Ons {
    frame: Arc<Frame>,
    state: NewtonPoints,
    /// `beta G D`, at most 1/8.
    gain: f64,
}

impl Ons {
    pub fn new(
        frame: Arc<Frame>,
        start: &[f64],
        lipschitz: f64,
        exp_concavity: f64,
    ) -> Result<Self> {
        check::positive("exp_concavity", exp_concavity)?;
        let gain = (exp_concavity * lipschitz * frame.unit() * frame.diameter()).min(0.25) / 2.0;
        Ok(Self { state: NewtonPoints::new(&frame, start, 1, 1.0)?, frame, gain })
    }
}

impl Rule for Ons {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        let (curvature, size) = (self.gain * self.gain, self.gain * self.frame.diameter());
        let stride = self.state.aim(One, round.gradient, curvature, size);
        self.state.advance(One, &self.frame, next.len(), stride);
        next.copy_from_slice(One.of(&self.state.points));
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        self.state.save(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.state.restore(input, &self.frame)
    }
}
