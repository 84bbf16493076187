//! Online gradient descent.

use crate::error::Result;
use crate::experts::descent::Schedule;
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::learners::rules::descent::{ProjectedDescent, strong_step};

/// Steps of `D / (G sqrt t)`, or of `1 / (strong_convexity t)`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ogd {
    /// A modulus that every loss has.
    pub strong_convexity: Option<f64>,
}

impl Kind for Ogd {
    const NAME: &str = "OGD";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self { strong_convexity: given.number("strong_convexity")? })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("strong_convexity", self.strong_convexity.into())]
    }
}

impl Algorithm for Ogd {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: true }
    }

    fn footprint(&self, _space: &Space, _rates: usize) -> f64 {
        0.0
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        let (size, schedule) = match self.strong_convexity {
            None => (setup.frame().diameter(), Schedule::RootOfRounds),
            Some(modulus) => (strong_step(setup, modulus)?, Schedule::Rounds),
        };
        Ok(ProjectedDescent::boxed(setup, size, schedule))
    }
}
