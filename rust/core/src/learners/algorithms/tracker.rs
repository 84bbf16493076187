//! Tracker: AutoUFO's experts mixed with constant steps, under a certificate for moving actions.

use super::auto_ufo::{AutoUfo, ball_around, ladder_around};
use crate::domains::{Ball, Cuboid, Domain, Frame, Shape};
use crate::error::Result;
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::learners::rules::ladder::Ladder;
use crate::learners::rules::tracking::Tracking;
use crate::learners::wrappers::{BoxUnits, OneProjection, PathCertificate, ScaleFree};

/// For a best action that moves. It has no step, no gradient bound and no horizon.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tracker;

const STILL: AutoUfo = AutoUfo { newton: None };

impl Kind for Tracker {
    const NAME: &str = "Tracker";
    const VERSION: u32 = 1;

    fn from_arguments(_given: &dyn Arguments) -> Result<Self> {
        Ok(Self)
    }

    fn arguments(&self) -> Named<'_> {
        Vec::new()
    }
}

impl Algorithm for Tracker {
    fn needs(&self) -> Needs {
        STILL.needs()
    }

    fn footprint(&self, space: &Space, rates: usize) -> f64 {
        let vectors = Tracking::<()>::VECTORS + PathCertificate::<()>::VECTORS;
        STILL.footprint(space, rates) + vectors as f64 * space.dim() as f64
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        let (frame, start, domain) = (setup.frame(), setup.start, setup.frame().domain());
        // Steps would need a projection each, so on other domains all of it plays in a ball.
        let Some(shape) = frame.shape() else {
            let (ball, radius) = ball_around(frame);
            let round = Ball::new(start.len(), Shape::RADIUS, None)?.into();
            let build = |start: &[f64]| on_ball(&round, &ball, start);
            return Ok(Box::new(OneProjection::new(frame, start, radius, build)?));
        };
        Ok(if domain.downcast::<Ball>().is_some() {
            Box::new(on_ball(domain, shape, start)?)
        } else if let Some(cuboid) = domain.downcast::<Cuboid>() {
            Box::new(PathCertificate::new(domain, shape, BoxUnits::new(cuboid, start, on_walls)?)?)
        } else {
            Box::new(PathCertificate::new(domain, shape, on_walls(frame, start)?)?)
        })
    }
}

fn on_ball(domain: &Domain, ball: &Shape, start: &[f64]) -> Result<impl Rule + Clone + use<>> {
    let still = Ladder::new(ball, STILL.has_newton(start.len()), start)?;
    PathCertificate::new(domain, ball, ScaleFree::new(domain, Tracking::new(ball, start, still)?)?)
}

/// On a cube or a simplex the steps project directly, and only AutoUFO's experts play in a ball.
fn on_walls(frame: &Frame, start: &[f64]) -> Result<impl Rule + Clone + use<>> {
    let shape = frame.shape().expect("the kernels know a cube and a simplex");
    let still = ladder_around(frame, start, STILL.has_newton(start.len()))?;
    ScaleFree::new(frame.domain(), Tracking::new(shape, start, still)?)
}
