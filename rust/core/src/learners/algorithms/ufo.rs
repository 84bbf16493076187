//! UFO (Wang, Lu, Hu and Zhang, AAAI 2020): all three families of experts at each rate.

use crate::error::Result;
use crate::experts::convex::{self, Convex};
use crate::experts::newton::{self, Newton};
use crate::experts::pool::Pool;
use crate::experts::strong::{self, Strong};
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::learners::rules::grid::{first_order_footprint, grid, newton_footprint, rate_count};
use crate::learners::wrappers::{on_any_domain, reduction_footprint};

/// For convex, strongly convex, exp-concave and smooth losses at once.
#[derive(Clone, Copy, Debug)]
pub struct Ufo {
    /// The rounds to plan for. Playing more is allowed.
    pub horizon: u64,
}

impl Kind for Ufo {
    const NAME: &str = "UFO";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self { horizon: given.required("horizon", Arguments::count)? })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("horizon", self.horizon.into())]
    }
}

impl Algorithm for Ufo {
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
            let weights = grid(self.horizon, shape, |_, n| 1.0 / (3.0 * n))?;
            let strong = Strong::new(strong::Variant::S3ogd, weights.clone(), shape, start)?;
            let newton = Newton::new(newton::Variant::Ons, weights.clone(), shape, start)?;
            let sogd = convex::Variant::Sogd { lipschitz: setup.lipschitz };
            let convex = Convex::new(sogd, weights, shape, start)?;
            Ok(Pool::new(shape.clone(), Some(strong), Some(newton), Some(convex)))
        })
    }
}
