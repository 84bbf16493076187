//! The exponential potential.

use crate::error::Result;
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::learners::rules::betting::{Bet, Betting};
use crate::learners::rules::potentials;

/// A baseline without a domain, at its best when the best action is near the start.
#[derive(Clone, Copy, Debug)]
pub struct ExpPotential {
    /// C, which multiplies every offset from the start.
    pub scale: f64,
}

impl Kind for ExpPotential {
    const NAME: &str = "ExpPotential";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self { scale: given.required("scale", Arguments::number)? })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("scale", self.scale.into())]
    }
}

impl Algorithm for ExpPotential {
    fn needs(&self) -> Needs {
        Needs { domain: false, lipschitz: true }
    }

    fn footprint(&self, space: &Space, _rates: usize) -> f64 {
        space.dim() as f64
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        Ok(Box::new(Betting::new(setup.start.len(), self.scale, Bet::Potential(potentials::exp))?))
    }
}
