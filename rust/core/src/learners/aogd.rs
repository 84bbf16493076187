//! Adaptive gradient descent, which adds `l/2 |x - x_1|^2` to a loss with too little curvature.

use std::sync::Arc;

use super::Rule;
use crate::check;
use crate::domains::Frame;
use crate::error::Result;
use crate::experts::Round;
use crate::kernels::buffer::copied;
use crate::kernels::vector::{assign, combine, hypot};
use crate::state::{Reader, Writer};

#[derive(Debug)]
pub struct Aogd {
    frame: Arc<Frame>,
    start: Vec<f64>,
    /// The losses' own curvature and all that was added, summed.
    curvature: f64,
}

impl Aogd {
    pub fn new(frame: Arc<Frame>, start: &[f64]) -> Result<Self> {
        Ok(Self { frame, start: copied(start)?, curvature: 0.0 })
    }
}

impl Rule for Aogd {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        let before = self.curvature + round.strong_convexity * self.frame.unit();
        // l solves l (before + l) = c, for c = 2 |g|^2 / (3 D^2).
        let root_c = round.length * ((2.0f64 / 3.0).sqrt() / self.frame.diameter());
        if before == 0.0 && root_c == 0.0 {
            next.copy_from_slice(round.point);
            return Ok(());
        }
        let added = root_c * (2.0 * root_c / (before + hypot(before, 2.0 * root_c)));
        let curvature = check::representable("the summed curvature", before + added)?;
        self.curvature = curvature;
        let pull = added / curvature;
        assign(next, round.point, &self.start, |x, start| x - pull * (x - start));
        combine(next, round.gradient, |x, g| x - g / curvature);
        self.frame.clamp(next);
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&self.curvature)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers([&mut self.curvature], 0.0..=f64::MAX)
    }
}
