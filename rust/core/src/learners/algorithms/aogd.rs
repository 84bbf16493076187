//! Adaptive gradient descent, which adds `l/2 |x - x_1|^2` to a loss with too little curvature.

use crate::check;
use crate::domains::Frame;
use crate::error::Result;
use crate::experts::round::Round;
use crate::kernels::buffer::copied;
use crate::kernels::vector::{assign, combine, hypot};
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer};

/// Gradient descent that is told each round's strong convexity.
#[derive(Clone, Copy, Debug, Default)]
pub struct Aogd;

impl Kind for Aogd {
    const NAME: &str = "AOGD";
    const VERSION: u32 = 1;

    fn from_arguments(_given: &dyn Arguments) -> Result<Self> {
        Ok(Self)
    }

    fn arguments(&self) -> Named<'_> {
        vec![]
    }
}

impl Algorithm for Aogd {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: false }
    }

    fn footprint(&self, space: &Space, _rates: usize) -> f64 {
        space.dim() as f64
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        let (frame, start) = (setup.frame().clone(), copied(setup.start)?);
        Ok(Box::new(RegularizedDescent { frame, start, curvature: 0.0 }))
    }
}

#[derive(Clone, Debug)]
struct RegularizedDescent {
    frame: Frame,
    start: Vec<f64>,
    /// The losses' own curvature and all that was added, summed.
    curvature: f64,
}

impl Rule for RegularizedDescent {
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
        let pull = added / curvature;
        assign(next, round.point, &self.start, |x, start| x - pull * (x - start));
        combine(next, round.gradient, |x, g| x - g / curvature);
        self.frame.project_near(next, round.point)?;
        self.curvature = curvature;
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.put(&self.curvature)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers([&mut self.curvature], 0.0..=f64::MAX)
    }
}
