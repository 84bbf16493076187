//! Maler: a strong and a Newton expert at each rate, and one convex expert tuned to the horizon.

use crate::error::Result;
use crate::experts::convex::{self, Convex};
use crate::experts::newton::{self, Newton};
use crate::experts::pool::Pool;
use crate::experts::strong::{self, Strong};
use crate::experts::weights::Weights;
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::learners::rules::grid::{
    falling_prior, first_order_footprint, grid, newton_footprint, rate_count,
};
use crate::learners::wrappers::{on_any_domain, reduction_footprint};

/// UFO's predecessor, which does not gain from smoothness.
#[derive(Clone, Copy, Debug)]
pub struct Maler {
    /// The rounds to plan for. Playing more is allowed.
    pub horizon: u64,
}

impl Kind for Maler {
    const NAME: &str = "Maler";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self { horizon: given.required("horizon", Arguments::count)? })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("horizon", self.horizon.into())]
    }
}

impl Algorithm for Maler {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: true }
    }

    fn footprint(&self, space: &Space, _rates: usize) -> f64 {
        let count = rate_count(self.horizon);
        first_order_footprint(space, count)
            + newton_footprint(space, count)
            + reduction_footprint(space)
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        on_any_domain(setup, |shape, start, _| {
            let weights = grid(self.horizon, shape, |i, n| falling_prior(i, n) / 3.0)?;
            let strong = Strong::new(strong::Variant::Maler, weights.clone(), shape, start)?;
            let newton = Newton::new(newton::Variant::Ons, weights, shape, start)?;
            let rate = 0.5 / (shape.diameter() * (self.horizon as f64).sqrt());
            let convex = Convex::new(
                convex::Variant::Maler,
                Weights::new([(rate, 1.0 / 3.0)]),
                shape,
                start,
            )?;
            Ok(Pool::new(shape.clone(), Some(strong), Some(newton), Some(convex)))
        })
    }
}
