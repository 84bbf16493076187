//! The online Newton step on its own.

use crate::check;
use crate::domains::Shape;
use crate::error::Result;
use crate::experts::newton::NewtonPoints;
use crate::experts::round::Round;
use crate::kernels::Lanes;
use crate::kernels::lanes::One;
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::learners::rules::grid::newton_footprint;
use crate::learners::wrappers::{on_any_domain, reduction_footprint};
use crate::state::{Reader, Writer};

/// For losses of known exp-concavity.
#[derive(Clone, Copy, Debug)]
pub struct Ons {
    /// An alpha for which every `exp(-alpha loss)` is concave.
    pub exp_concavity: f64,
}

impl Kind for Ons {
    const NAME: &str = "ONS";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self { exp_concavity: given.required("exp_concavity", Arguments::number)? })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("exp_concavity", self.exp_concavity.into())]
    }
}

impl Algorithm for Ons {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: true }
    }

    fn footprint(&self, space: &Space, _rates: usize) -> f64 {
        newton_footprint(space, 1) + reduction_footprint(space)
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        check::positive("exp_concavity", self.exp_concavity)?;
        on_any_domain(setup, |shape, start, unit| {
            let gain =
                (self.exp_concavity * setup.lipschitz * unit * shape.diameter()).min(0.25) / 2.0;
            Ok(NewtonStep {
                state: NewtonPoints::new(shape, start, 1, 1.0)?,
                shape: shape.clone(),
                gain,
            })
        })
    }
}

/// It keeps `(beta D)^2 A`, which starts as the identity and has no units.
#[derive(Clone, Debug)]
struct NewtonStep {
    shape: Shape,
    state: NewtonPoints,
    /// `beta G D`, at most 1/8.
    gain: f64,
}

impl Rule for NewtonStep {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        let (curvature, size) = (self.gain * self.gain, self.gain * self.shape.diameter());
        self.state.step(One, &self.shape, round.gradient, curvature, size);
        next.copy_from_slice(One.of(&self.state.points));
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        self.state.save(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        self.state.restore(input, &self.shape)
    }
}
