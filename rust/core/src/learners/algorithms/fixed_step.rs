//! Gradient descent with a constant step.

use crate::check;
use crate::domains::Frame;
use crate::error::Result;
use crate::experts::round::Round;
use crate::kernels::vector::assign;
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer};

/// A baseline for a moving target: `x = P[x - step g]`.
#[derive(Clone, Copy, Debug)]
pub struct FixedStep {
    /// What each gradient is multiplied by.
    pub step: f64,
}

impl Kind for FixedStep {
    const NAME: &str = "FixedStep";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self { step: given.required("step", Arguments::number)? })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("step", self.step.into())]
    }
}

impl Algorithm for FixedStep {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: false }
    }

    fn footprint(&self, _space: &Space, _rates: usize) -> f64 {
        0.0
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        check::positive("step", self.step)?;
        let (frame, step) = (setup.frame().clone(), self.step / setup.frame().unit());
        check::positive("step over the diameter", step)?;
        Ok(Box::new(ConstantSteps { frame, step }))
    }
}

#[derive(Clone, Debug)]
struct ConstantSteps {
    frame: Frame,
    step: f64,
}

impl Rule for ConstantSteps {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        check::representable("the step", 4.0 * self.step * round.length)?;
        assign(next, round.point, round.gradient, |x, g| x - self.step * g);
        self.frame.project(next)
    }

    fn save(&self, _out: &mut Writer) -> Result<()> {
        Ok(())
    }

    fn restore(&mut self, _input: &mut Reader) -> Result<()> {
        Ok(())
    }
}
