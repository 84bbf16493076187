//! How one point follows another.

use std::fmt::Debug;

use dyn_clone::DynClone;

use super::separable::Separable;
use crate::error::Result;
use crate::experts::pool::{Expert, Family};
use crate::experts::round::Round;
use crate::state::{Reader, Writer};

/// An update rule with its state. It works in the units of its [`Setup`](super::Setup).
pub trait Rule: Debug + Send + Sync + DynClone + 'static {
    /// Write the next point. After an error the rule must be as it was.
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()>;

    /// Write all that the arguments and the current point do not give.
    fn save(&self, out: &mut Writer) -> Result<()>;

    /// Read what [`save`](Self::save) wrote into a fresh rule.
    fn restore(&mut self, input: &mut Reader) -> Result<()>;

    /// The rule as one that takes entries, if its algorithm said that it is separable.
    fn separable(&self) -> Option<&dyn Separable> {
        None
    }

    /// As [`separable`](Self::separable).
    fn separable_mut(&mut self) -> Option<&mut dyn Separable> {
        None
    }

    /// A bound on the sum of `g.(x - u)` over every path of u this long, if the rule keeps one.
    fn dynamic_regret_bound(&self, _path_length: f64) -> Result<Option<f64>> {
        Ok(None)
    }

    /// For that bound: the last round cost `excess` more than it would have at the rule's point.
    fn add_cost(&mut self, _excess: f64) {}

    /// The last gradient was taken at an earlier point, and cost `excess` more there.
    fn add_lateness(&mut self, _excess: f64) {}

    /// An ensemble's experts, with points and rates in the units that [`step`](Self::step) sees.
    fn experts(&self) -> Result<Vec<Expert>> {
        Ok(Vec::new())
    }

    /// Show `visit` each family of an ensemble's experts.
    fn each_family(&self, _visit: &mut dyn FnMut(Family)) {}
}

dyn_clone::clone_trait_object!(Rule);
