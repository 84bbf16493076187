//! A convex set of any kind, shared between learners.

use std::any::Any;
use std::ops::Deref;
use std::sync::Arc;

use super::convex_set::ConvexSet;
use super::metric::Metric;
use crate::check;
use crate::error::{Result, require};
use crate::kernels::buffer::copied;
use crate::kernels::vector::norm;
use crate::kinds::{Entry, SavedArguments};
use crate::state::{Record, Writer, as_damage};

/// Any [`ConvexSet`], whose methods it has. Clones share their numbers.
#[derive(Clone, Debug)]
pub struct Domain(Arc<dyn ConvexSet>);

impl<S: ConvexSet> From<S> for Domain {
    fn from(set: S) -> Self {
        Self(Arc::new(set))
    }
}

impl Deref for Domain {
    type Target = dyn ConvexSet;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl PartialEq for Domain {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name() && self.named_arguments() == other.named_arguments()
    }
}

impl Domain {
    /// The set itself, if it is an `S`.
    pub fn downcast<S: ConvexSet>(&self) -> Option<&S> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    /// Refuse an `x` that is not finite or has the wrong length.
    pub fn check_point(&self, x: &[f64]) -> Result<()> {
        check::vector("x", x, self.dim())
    }

    /// The nearest point to `x`: in the Euclidean norm, or in that of `metric`, a symmetric positive
    /// definite matrix in row-major order.
    pub fn nearest(&self, x: &[f64], metric: Option<&[f64]>) -> Result<Vec<f64>> {
        self.check_point(x)?;
        check::representable("the length of x", 2.0 * norm(x))?;
        let metric = metric.map(|metric| Metric::new(metric, self.dim())).transpose()?;
        let mut nearest = copied(x)?;
        self.project(&mut nearest)?;
        if let Some(metric) = metric
            && nearest != x
        {
            self.project_in(&metric, x, &mut nearest)?;
        }
        Ok(nearest)
    }

    pub(crate) fn save(&self, out: &mut Writer) -> Result<()> {
        let arguments = self.named_arguments();
        out.record(self.name(), self.version(), |out| SavedArguments::write(&arguments, out))
    }

    /// Refuse a record of any other domain.
    pub(crate) fn require_saved_as(&self, record: Record) -> Result<()> {
        let (name, saved) = (self.name(), record.name);
        require!(name == saved, "domain must be the {saved} that was saved, got a {name}");
        let saved = record.read(self.version(), SavedArguments::read)?;
        for (argument, value) in self.named_arguments() {
            require!(
                saved.holds(argument, &value),
                "domain must be the {name} that was saved, got one with another {argument}"
            );
        }
        Ok(())
    }

    pub(crate) fn restore(record: Record, entry: &Entry<Self>) -> Result<Self> {
        let arguments = record.read(entry.version, SavedArguments::read)?;
        (entry.build)(&arguments).map_err(as_damage)
    }
}
