//! AutoUFO: UFO's experts on a ladder of rates, under wrappers that take away every setting.

use crate::domains::{Ball, Cuboid, Frame, Shape};
use crate::error::Result;
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::learners::rules::ladder::Ladder;
use crate::learners::wrappers::{BoxUnits, OneProjection, ScaleFree};

/// UFO with no gradient bound, no horizon and no units.
#[derive(Clone, Copy, Debug, Default)]
pub struct AutoUfo {
    /// Whether it has Newton experts. `None` gives it them up to 1,024 dimensions.
    pub newton: Option<bool>,
}

impl Kind for AutoUfo {
    const NAME: &str = "AutoUFO";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        Ok(Self { newton: given.flag("newton")? })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("newton", self.newton.into())]
    }
}

impl Algorithm for AutoUfo {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: false }
    }

    fn footprint(&self, space: &Space, rates: usize) -> f64 {
        let wrappers = match space.domain() {
            Some(domain) if domain.downcast::<Ball>().is_some() => 0,
            Some(domain) if domain.downcast::<Cuboid>().is_some() => {
                BoxUnits::<()>::VECTORS + OneProjection::<()>::VECTORS
            }
            _ => OneProjection::<()>::VECTORS,
        };
        let dim = space.dim();
        (1 + wrappers) as f64 * dim as f64 + Ladder::footprint(dim, rates, self.has_newton(dim))
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        let (frame, dim) = (setup.frame(), setup.start.len());
        let (domain, newton) = (frame.domain(), self.has_newton(dim));
        if domain.downcast::<Ball>().is_some() {
            let ladder = Ladder::new(&Shape::ball(dim, 1.0), newton, setup.start)?;
            return Ok(Box::new(ScaleFree::new(domain, ladder)?));
        }
        let build = |frame: &Frame, start: &[f64]| {
            ScaleFree::new(frame.domain(), ladder_around(frame, start, newton)?)
        };
        Ok(match domain.downcast::<Cuboid>() {
            Some(cuboid) => Box::new(BoxUnits::new(cuboid, setup.start, build)?),
            None => Box::new(build(frame, setup.start)?),
        })
    }
}

impl AutoUfo {
    pub(super) fn has_newton(self, dim: usize) -> bool {
        self.newton.unwrap_or(dim <= 1024)
    }
}

/// The experts' ball over Jung's, which holds any set of the domain's diameter.
const MARGIN: f64 = 1.06;

/// A ball around the domain, with steps on the scale of the domain itself, and its radius in the frame.
pub(super) fn ball_around(frame: &Frame) -> (Shape, f64) {
    let dim = frame.domain().dim();
    let jung = frame.diameter() * (dim as f64 / (2.0 * dim as f64 + 2.0)).sqrt();
    let radius = MARGIN * jung.max(frame.domain().radius() / frame.unit());
    (Shape::ball(dim, frame.diameter() * Shape::RADIUS / radius), radius)
}

/// The experts, in that ball.
pub(super) fn ladder_around(
    frame: &Frame,
    start: &[f64],
    newton: bool,
) -> Result<OneProjection<Ladder>> {
    let (ball, radius) = ball_around(frame);
    OneProjection::new(frame, start, radius, |start| Ladder::new(&ball, newton, start))
}
