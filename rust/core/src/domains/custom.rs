//! A set that is known by the caller's own projection.

use std::fmt::{self, Debug};

use super::ball::Ball;
use super::convex_set::{ConvexSet, slack};
use crate::check;
use crate::error::{Error, Result, require};
use crate::kernels::buffer::copied;
use crate::kernels::vector::{distance, dot, norm};
use crate::kinds::{Arguments, Kind, Named};

/// A caller's projection may be off by this fraction of the radius, as a solver's or a float32 one is.
const INEXACT: f64 = 1e-6;

type Projection = Box<dyn Fn(&mut [f64]) -> Result<()> + Send + Sync>;

/// A convex set inside a ball. Saved state holds only the ball: see [`Catalog::with_given`].
///
/// [`Catalog::with_given`]: crate::learners::Catalog::with_given
pub struct CustomDomain {
    projection: Projection,
    around: Ball,
    middle: Vec<f64>,
    /// The projection of the ball's centre, which is no farther than that from any point of the set.
    center: Vec<f64>,
}

impl CustomDomain {
    /// The set onto which `projection` moves a point, in the Euclidean norm. It lies in `around`.
    ///
    /// `center` is the projection of the ball's centre. If it is given, no projection is made here.
    pub fn new(
        projection: impl Fn(&mut [f64]) -> Result<()> + Send + Sync + 'static,
        around: Ball,
        center: Option<Vec<f64>>,
    ) -> Result<Self> {
        let (projection, middle) = (Box::new(projection), around.center()?);
        let mut set = Self { projection, around, middle, center: Vec::new() };
        set.center = match center {
            Some(center) => set.check(&center).map(|()| center)?,
            None => {
                let mut center = copied(&set.middle)?;
                set.project(&mut center).map(|()| center)?
            }
        };
        Ok(set)
    }

    /// The error for loading one that was not given back.
    pub(crate) fn missing() -> Error {
        Error::invalid(
            "this learner plays in a CustomDomain, and saved state holds no code; \
             give it back with domain=CustomDomain(...)",
        )
    }

    fn slack(&self) -> f64 {
        INEXACT * self.radius() + slack(0.0, norm(&self.middle))
    }

    fn check(&self, nearest: &[f64]) -> Result<()> {
        check::vector("project(x)", nearest, self.dim())?;
        let (found, radius) = (distance(nearest, &self.middle), self.radius());
        require!(
            found <= radius + self.slack(),
            "project(x) must lie within radius {radius:?} of center, got a point {found:?} away"
        );
        Ok(())
    }
}

impl Debug for CustomDomain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(Self::NAME).field("around", &self.around).finish_non_exhaustive()
    }
}

impl Kind for CustomDomain {
    const NAME: &str = "CustomDomain";
    const VERSION: u32 = 1;

    fn from_arguments(_given: &dyn Arguments) -> Result<Self> {
        Err(Self::missing())
    }

    fn arguments(&self) -> Named<'_> {
        self.around.arguments()
    }
}

impl ConvexSet for CustomDomain {
    fn dim(&self) -> usize {
        self.middle.len()
    }

    fn center(&self) -> Result<Vec<f64>> {
        copied(&self.center)
    }

    fn radius(&self) -> f64 {
        self.around.radius()
    }

    fn project(&self, x: &mut [f64]) -> Result<()> {
        (self.projection)(x)?;
        self.check(x)
    }

    fn footprint(&self) -> f64 {
        self.around.footprint() + 2.0 * self.dim() as f64
    }

    fn contains(&self, x: &[f64]) -> Result<bool> {
        let mut nearest = copied(x)?;
        self.project(&mut nearest)?;
        Ok(distance(x, &nearest) <= self.slack())
    }

    fn resolution(&self) -> f64 {
        100.0 * INEXACT * self.radius() // The direction of a longer move is right to 1%.
    }

    fn least(&self, slope: &[f64]) -> Result<f64> {
        Ok(dot(slope, &self.middle).max(dot(slope, &self.center)) - self.radius() * norm(slope))
    }
}
