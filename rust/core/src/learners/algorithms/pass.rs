//! PASS (Wang, Lu, Hu and Zhang, AAAI 2020): an S3OGD expert at each rate.

use crate::error::Result;
use crate::experts::pool::Pool;
use crate::experts::strong::{self, Strong};
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::learners::rules::grid::{first_order_footprint, grid, rate_count};
use crate::learners::wrappers::{on_any_domain, reduction_footprint};

/// For smooth, strongly convex losses of unknown modulus.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// The rounds to plan for. Playing more is allowed.
    pub horizon: u64,
}

impl Kind for Pass {
    const NAME: &str = "PASS";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self { horizon: given.required("horizon", Arguments::count)? })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("horizon", self.horizon.into())]
    }
}

impl Algorithm for Pass {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: true }
    }

    fn footprint(&self, space: &Space, _rates: usize) -> f64 {
        first_order_footprint(space, rate_count(self.horizon)) + reduction_footprint(space)
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        on_any_domain(setup, |shape, start, _| {
            let weights = grid(self.horizon, shape, |_, n| 1.0 / n)?;
            let strong = Strong::new(strong::Variant::S3ogd, weights, shape, start)?;
            Ok(Pool::new(shape.clone(), Some(strong), None, None))
        })
    }
}
