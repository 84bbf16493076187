//! S2OGD (Wang, Lu, Hu and Zhang, AAAI 2020).

use crate::error::Result;
use crate::experts::descent::Schedule;
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::learners::rules::descent::{ProjectedDescent, strong_step};

/// Gradient descent for smooth losses with a known modulus of strong convexity.
#[derive(Clone, Copy, Debug)]
pub struct S2ogd {
    /// A modulus that every loss has.
    pub strong_convexity: f64,
}

impl Kind for S2ogd {
    const NAME: &str = "S2OGD";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self { strong_convexity: given.required("strong_convexity", Arguments::number)? })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("strong_convexity", self.strong_convexity.into())]
    }
}

impl Algorithm for S2ogd {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: true }
    }

    fn footprint(&self, _space: &Space, _rates: usize) -> f64 {
        0.0
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        let size = strong_step(setup, self.strong_convexity)?;
        Ok(ProjectedDescent::boxed(setup, size, Schedule::Squares(1.0)))
    }
}
