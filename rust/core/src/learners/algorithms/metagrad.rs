//! MetaGrad: one second-order expert at each rate.

use crate::error::Result;
use crate::experts::newton::{self, Newton};
use crate::experts::pool::Pool;
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::learners::rules::grid::{falling_prior, grid, newton_footprint, rate_count};
use crate::learners::wrappers::{on_any_domain, reduction_footprint};

/// For convex and exp-concave losses.
#[derive(Clone, Copy, Debug)]
pub struct MetaGrad {
    /// The rounds to plan for. Playing more is allowed.
    pub horizon: u64,
}

impl Kind for MetaGrad {
    const NAME: &str = "MetaGrad";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self { horizon: given.required("horizon", Arguments::count)? })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("horizon", self.horizon.into())]
    }
}

impl Algorithm for MetaGrad {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: true }
    }

    fn footprint(&self, space: &Space, _rates: usize) -> f64 {
        newton_footprint(space, rate_count(self.horizon)) + reduction_footprint(space)
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        on_any_domain(setup, |shape, start, _| {
            let weights = grid(self.horizon, shape, falling_prior)?;
            let newton = Newton::new(newton::Variant::MetaGrad, weights, shape, start)?;
            Ok(Pool::new(shape.clone(), None, Some(newton), None))
        })
    }
}
