//! The algorithms. Each is a [`Rule`], and one wrapper, [`Learner`], does all that they share.

mod aogd;
mod auto;
mod certificate;
mod descent;
mod ensembles;
mod gauge;
mod learner;
mod ons;
pub mod potentials;
mod settings;
mod unconstrained;

use std::fmt::Debug;

pub use learner::Learner;
pub use settings::{Algorithm, Bettor, Ensemble, Settings};

use crate::error::Result;
use crate::experts::Round;
use crate::experts::pool::Pool;
use crate::state::{Reader, Writer};

/// How one point follows another, in the learner's own units.
trait Rule: Debug + Send + Sync {
    /// Write the next point. After an error the rule is as it was.
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()>;

    /// Write all that the settings and the current point do not give.
    fn save(&self, out: &mut Writer) -> Result<()>;

    /// Read what [`save`](Self::save) wrote into a fresh rule.
    fn restore(&mut self, input: &mut Reader) -> Result<()>;

    /// An ensemble's experts.
    fn pool(&self) -> Option<&Pool> {
        None
    }

    /// The gradient bound, for a rule that finds its own.
    fn own_bound(&self) -> Option<f64> {
        None
    }
}
