//! The online Newton step for portfolios (Agarwal, Hazan, Kale and Schapire, ICML 2006).
//!
//! `P_A[delta A^-1 b]` minimises `x'Ax/2 - delta b.x` on the simplex. It keeps the minimiser on the
//! simplex's plane, which each round changes by one Newton step, and projects that.

use crate::check;
use crate::domains::{Projector, Shape};
use crate::error::{Error, Result};
use crate::experts::round::Round;
use crate::kernels::Lanes;
use crate::kernels::bank::Bank;
use crate::kernels::buffer::{copied, zeros};
use crate::kernels::lanes::One;
use crate::kernels::vector::{combine, dot};
use crate::kinds::{Arguments, Kind, Named};
use crate::learners::algorithm::{Algorithm, Needs, Setup, Space};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer};

/// Past this length, float64 cannot hold the identity in `I + g g'`.
const LONGEST: f64 = 1e7;

/// A baseline for portfolios: `A = I + sum g g'`, and `b = -(1 + 1/beta) sum g`.
#[derive(Clone, Copy, Debug)]
pub struct PortfolioOns {
    /// What `A^-1 b` is multiplied by.
    pub delta: f64,
    /// The paper's beta.
    pub beta: f64,
}

impl Default for PortfolioOns {
    fn default() -> Self {
        Self { delta: 0.125, beta: 1.0 }
    }
}

impl Kind for PortfolioOns {
    const NAME: &str = "PortfolioONS";
    const VERSION: u32 = 1;

    fn from_arguments(given: &dyn Arguments) -> Result<Self> {
        let Self { delta, beta } = Self::default();
        let delta = given.number("delta")?.unwrap_or(delta);
        Ok(Self { delta, beta: given.number("beta")?.unwrap_or(beta) })
    }

    fn arguments(&self) -> Named<'_> {
        vec![("delta", self.delta.into()), ("beta", self.beta.into())]
    }
}

impl Algorithm for PortfolioOns {
    fn needs(&self) -> Needs {
        Needs { domain: true, lipschitz: false }
    }

    fn footprint(&self, space: &Space, _rates: usize) -> f64 {
        let dim = space.dim();
        2.0 * dim as f64 + Bank::footprint(dim, 1) + Projector::footprint(false, dim, 1)
    }

    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>> {
        setup.require_simplex(Self::NAME)?;
        check::positive("delta", self.delta)?;
        check::positive("beta", self.beta)?;
        let (gain, dim) = (self.delta * (1.0 + 1.0 / self.beta), setup.start.len());
        within_reach("delta (1 + 1/beta)", gain)?;
        let (shape, mut inverse) = (Shape::simplex(dim), Bank::new(dim, 1)?);
        inverse.reset(0, 1.0 - shape.across_plane(1.0), -shape.across_plane(1.0));
        let (leader, projector) = (copied(setup.start)?, Projector::new(&shape, 1)?);
        Ok(Box::new(Leader { shape, gain, inverse, leader, projector, tangent: zeros(dim)? }))
    }
}

fn within_reach(what: &str, size: f64) -> Result<()> {
    let refuse = || Error::too_large(format!("{what} must be at most {LONGEST:e} in PortfolioONS"));
    if size <= LONGEST { Ok(()) } else { Err(refuse().got(size)) }
}

#[derive(Clone, Debug)]
struct Leader {
    shape: Shape,
    gain: f64,
    /// The inverse of A within the plane.
    inverse: Bank,
    leader: Vec<f64>,
    projector: Projector,
    tangent: Vec<f64>,
}

impl Rule for Leader {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        within_reach("the gradient's length", round.length)?;
        let mean = round.gradient.iter().sum::<f64>() / next.len() as f64;
        combine(&mut self.tangent, round.gradient, |_, g| g - mean);
        let shrink = 1.0 / (1.0 + self.inverse.multiply(One, &self.tangent).max(0.0));
        let slope = self.gain + mean + dot(&self.tangent, &self.leader);
        let product = self.inverse.product(One, self.leader.len());
        One.add_scaled(&mut self.leader, -slope * shrink, product);
        self.inverse.downdate(One, shrink);
        next.copy_from_slice(&self.leader);
        self.projector.project(One, &self.shape, &mut self.inverse, next);
        Ok(())
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&self.leader)?;
        out.table(&self.inverse.matrices()?)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(&mut self.leader, -1e40..=1e40)?;
        input.bank(&mut self.inverse, 2.0)
    }
}
