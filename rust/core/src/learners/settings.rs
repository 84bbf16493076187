//! What a user chooses. The order of variants and fields is part of the saved format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::aogd::Aogd;
use super::auto::Auto;
use super::descent::Single;
use super::ons::Ons;
use super::unconstrained::{Bet, Unconstrained};
use super::{Rule, ensembles, potentials};
use crate::check;
use crate::domains::{Domain, Frame};
use crate::error::{Result, require};
use crate::experts::newton::NewtonPoints;
use crate::kernels::Groups;

/// The arguments of the published ensembles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ensemble {
    /// Where actions stay.
    pub domain: Domain,
    /// G, a bound on the gradients' length.
    pub lipschitz: f64,
    /// The rounds to plan for. Playing more is allowed.
    pub horizon: u64,
}

/// The arguments of the unconstrained learners.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bettor {
    /// The number of coordinates.
    pub dim: usize,
    /// G, a bound on the gradients' length.
    pub lipschitz: f64,
    /// C, which multiplies every offset from the start.
    pub scale: f64,
}

/// An algorithm with its arguments. `lipschitz` is always a bound on the gradients' length.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant explains its own fields")]
pub enum Algorithm {
    /// For convex, strongly convex, exp-concave and smooth losses at once.
    Ufo(Ensemble),
    /// For smooth, strongly convex losses of unknown modulus.
    Pass(Ensemble),
    /// UFO's predecessor, which does not gain from smoothness.
    Maler(Ensemble),
    /// For convex and exp-concave losses.
    MetaGrad(Ensemble),
    /// UFO with nothing to set. With `newton: None` it has Newton experts up to 256 dimensions.
    AutoUfo { domain: Domain, newton: Option<bool> },
    /// Gradient descent with steps of `D / (G sqrt t)`, or `1 / (strong_convexity t)`.
    Ogd { domain: Domain, lipschitz: f64, strong_convexity: Option<f64> },
    /// Gradient descent with steps of `gamma / sqrt(delta + Q)`. `gamma: None` is half the diameter.
    Sogd { domain: Domain, gamma: Option<f64>, delta: f64 },
    /// Gradient descent for smooth losses with a known modulus of strong convexity.
    S2ogd { domain: Domain, lipschitz: f64, strong_convexity: f64 },
    /// The online Newton step, for losses of known exp-concavity.
    Ons { domain: Domain, lipschitz: f64, exp_concavity: f64 },
    /// Gradient descent that is told each round's strong convexity.
    Aogd { domain: Domain },
    /// The erfi potential, on all of R^d.
    Erfi(Bettor),
    /// The exponential potential, on all of R^d.
    Exp(Bettor),
    /// The Krichevsky-Trofimov bettor, on all of R^d.
    Kt(Bettor),
}

/// An algorithm, and the options that all of them share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The update rule.
    pub algorithm: Algorithm,
    /// The first action. `None` is the domain's centre, or the origin.
    pub start: Option<Vec<f64>>,
    /// Whether to scale down a gradient longer than `lipschitz`, instead of refusing it.
    pub clip: bool,
}

impl From<Algorithm> for Settings {
    fn from(algorithm: Algorithm) -> Self {
        Self { algorithm, start: None, clip: false }
    }
}

impl Algorithm {
    /// Its name in Python and in saved state.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Ufo(_) => "UFO",
            Self::Pass(_) => "PASS",
            Self::Maler(_) => "Maler",
            Self::MetaGrad(_) => "MetaGrad",
            Self::AutoUfo { .. } => "AutoUFO",
            Self::Ogd { .. } => "OGD",
            Self::Sogd { .. } => "SOGD",
            Self::S2ogd { .. } => "S2OGD",
            Self::Ons { .. } => "ONS",
            Self::Aogd { .. } => "AOGD",
            Self::Erfi(_) => "ErfiPotential",
            Self::Exp(_) => "ExpPotential",
            Self::Kt(_) => "KT",
        }
    }

    /// Where actions stay. The unconstrained learners have `None`.
    pub fn domain(&self) -> Option<&Domain> {
        match self {
            Self::Ufo(e) | Self::Pass(e) | Self::Maler(e) | Self::MetaGrad(e) => Some(&e.domain),
            Self::AutoUfo { domain, .. }
            | Self::Ogd { domain, .. }
            | Self::Sogd { domain, .. }
            | Self::S2ogd { domain, .. }
            | Self::Ons { domain, .. }
            | Self::Aogd { domain } => Some(domain),
            Self::Erfi(_) | Self::Exp(_) | Self::Kt(_) => None,
        }
    }

    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        match self {
            Self::Erfi(bettor) | Self::Exp(bettor) | Self::Kt(bettor) => bettor.dim,
            _ => self.domain().map_or(0, Domain::dim),
        }
    }

    /// The bound on the gradients' length, if it takes one.
    pub fn lipschitz(&self) -> Option<f64> {
        match self {
            Self::Ufo(e) | Self::Pass(e) | Self::Maler(e) | Self::MetaGrad(e) => Some(e.lipschitz),
            Self::Erfi(bettor) | Self::Exp(bettor) | Self::Kt(bettor) => Some(bettor.lipschitz),
            Self::Ogd { lipschitz, .. }
            | Self::S2ogd { lipschitz, .. }
            | Self::Ons { lipschitz, .. } => Some(*lipschitz),
            Self::AutoUfo { .. } | Self::Sogd { .. } | Self::Aogd { .. } => None,
        }
    }

    /// The rule, for a learner whose first point is `start` in `frame`.
    pub(super) fn rule(&self, frame: Option<Arc<Frame>>, start: &[f64]) -> Result<Box<dyn Rule>> {
        let frame = || frame.expect("an algorithm with a domain has a frame");
        let bet = |bettor: &Bettor, bet| Unconstrained::new(bettor.dim, bettor.scale, bet);
        Ok(match self {
            Self::Ufo(e) => Box::new(ensembles::ufo(e, frame(), start)?),
            Self::Pass(e) => Box::new(ensembles::pass(e, frame(), start)?),
            Self::Maler(e) => Box::new(ensembles::maler(e, frame(), start)?),
            Self::MetaGrad(e) => Box::new(ensembles::metagrad(e, frame(), start)?),
            Self::AutoUfo { domain, newton } => {
                Box::new(Auto::new(domain, *newton, frame(), start)?)
            }
            Self::Ogd { lipschitz, strong_convexity, .. } => {
                Box::new(Single::ogd(frame(), *lipschitz, *strong_convexity)?)
            }
            Self::Sogd { gamma, delta, .. } => Box::new(Single::sogd(frame(), *gamma, *delta)?),
            Self::S2ogd { lipschitz, strong_convexity, .. } => {
                Box::new(Single::s2ogd(frame(), *lipschitz, *strong_convexity)?)
            }
            Self::Ons { lipschitz, exp_concavity, .. } => {
                Box::new(Ons::new(frame(), start, *lipschitz, *exp_concavity)?)
            }
            Self::Aogd { .. } => Box::new(Aogd::new(frame(), start)?),
            Self::Erfi(bettor) => Box::new(bet(bettor, Bet::Potential(potentials::erfi))?),
            Self::Exp(bettor) => Box::new(bet(bettor, Bet::Potential(potentials::exp))?),
            Self::Kt(bettor) => Box::new(bet(bettor, Bet::Wealth(bettor.scale))?),
        })
    }
}

impl Settings {
    /// Check all that must hold before anything is allocated.
    pub(super) fn validate(&self) -> Result<()> {
        let algorithm = &self.algorithm;
        algorithm.domain().map_or(Ok(()), Domain::validate)?;
        check::dimension(algorithm.dim())?;
        if let Some(lipschitz) = algorithm.lipschitz() {
            check::positive("lipschitz", lipschitz)?;
            check::in_range("lipschitz", lipschitz)?;
        }
        if let Some(start) = &self.start {
            check::vector("start", start, algorithm.dim())?;
            require!(
                algorithm.domain().is_none_or(|domain| domain.contains(start)),
                "start must lie in the domain, got {}; domain.project(start) gives the nearest point",
                check::preview(start)
            );
        }
        let bytes = 8.0 * self.footprint(Auto::PLANNED_RATES);
        let advice = match self.newton_rates(1) {
            0 => "use fewer dimensions",
            _ => "SOGD and AutoUFO(newton=False) take O(d) memory",
        };
        require!(
            bytes <= check::MEMORY_LIMIT,
            "{} in {} dimensions would take {:.1} GiB, and the limit is 4 GiB; {advice}",
            algorithm.name(),
            algorithm.dim(),
            bytes / f64::from(1 << 30)
        );
        Ok(())
    }

    /// The numbers that the learner holds, where AutoUFO has `awake` rates.
    pub(super) fn footprint(&self, awake: usize) -> f64 {
        // The wrapper has 4 vectors, and the certificate 1, or 3 with a domain.
        let vectors = if self.algorithm.domain().is_some() { 7 } else { 5 }
            + usize::from(self.start.is_some())
            + match &self.algorithm {
                Algorithm::Ufo(e) | Algorithm::Pass(e) | Algorithm::Maler(e) => {
                    2 + Groups::padded(ensembles::rate_count(e.horizon))
                }
                Algorithm::AutoUfo { .. } => 3 + Groups::padded(awake),
                Algorithm::Aogd { .. }
                | Algorithm::Erfi(_)
                | Algorithm::Exp(_)
                | Algorithm::Kt(_) => 1,
                _ => 0,
            };
        let rest = self.algorithm.domain().map_or(0.0, |domain| match self.newton_rates(awake) {
            0 => domain.footprint(),
            count => domain.footprint() + NewtonPoints::footprint(domain, count),
        });
        vectors as f64 * self.algorithm.dim() as f64 + rest
    }

    fn newton_rates(&self, awake: usize) -> usize {
        match &self.algorithm {
            Algorithm::Ufo(e) | Algorithm::Maler(e) | Algorithm::MetaGrad(e) => {
                ensembles::rate_count(e.horizon)
            }
            Algorithm::AutoUfo { domain, newton } if Auto::has_newton(domain, *newton) => awake,
            Algorithm::Ons { .. } => 1,
            _ => 0,
        }
    }
}
