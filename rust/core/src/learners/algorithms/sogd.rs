//! Self-confident gradient descent.

use crate::check;
use crate::error::Result;
use crate::experts::descent::Schedule;
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::learners::rules::descent::ProjectedDescent;

/// Steps of `gamma / sqrt(delta + Q)`, where Q sums the gradients' squared lengths.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sogd {
    /// `None` is half the diameter.
    pub gamma: Option<f64>,
    /// At 0, the gradients' units do not matter.
    pub delta: f64,
}

impl Kind for Sogd {
    const NAME: &str = "SOGD";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self {
            gamma: given.number("gamma")?,
            delta: given.required("delta", Arguments::number)?,
        })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("gamma", self.gamma.into()), ("delta", self.delta.into())]
    }
}

impl Algorithm for Sogd {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: false }
    }

    fn footprint(&self, _space: &Space, _rates: usize) -> f64 {
        0.0
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        self.gamma.map_or(Ok(()), |gamma| check::positive("gamma", gamma))?;
        check::nonnegative("delta", self.delta)?;
        let frame = setup.frame();
        let size = self.gamma.map_or(frame.diameter() / 2.0, |gamma| gamma / frame.unit());
        check::in_range("gamma over the diameter", size)?;
        Ok(ProjectedDescent::boxed(setup, size, Schedule::RootOfSquares(self.delta.sqrt())))
    }
}
