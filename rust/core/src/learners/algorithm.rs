//! What an algorithm must say of itself.

use std::ops::Deref;
use std::sync::Arc;

use super::rule::Rule;
use crate::domains::{ConvexSet, Domain, Frame, Simplex};
use crate::error::{Result, require};
use crate::kinds::AnyKind;

/// An algorithm, with only its own arguments. The [`Settings`](super::Settings) hold the rest.
pub trait Algorithm: AnyKind {
    /// Which of the shared settings it takes.
    fn needs(&self) -> Needs;

    /// Whether its rule is [`Separable`](super::Separable).
    fn is_separable(&self) -> bool {
        false
    }

    /// The numbers that its rule holds. It is asked first, so that too large a learner is refused.
    ///
    /// `rates` is how many learning rates are awake, for an algorithm that wakes more as it plays.
    fn footprint(&self, space: &Space, rates: usize) -> f64;

    /// Check the arguments, and build the rule for a first round.
    fn rule(&self, setup: &Setup) -> Result<Box<dyn Rule>>;
}

/// The settings that an algorithm must be given. It is refused the others.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    /// A domain. Otherwise it plays anywhere.
    pub domain: bool,
    /// G, a bound on the gradients' length. Its rule then sees each gradient over G.
    pub lipschitz: bool,
}

/// Any [`Algorithm`], whose methods it has.
#[derive(Clone, Debug)]
pub struct AnyAlgorithm(Arc<dyn Algorithm>);

impl<A: Algorithm> From<A> for AnyAlgorithm {
    fn from(algorithm: A) -> Self {
        Self(Arc::new(algorithm))
    }
}

impl Deref for AnyAlgorithm {
    type Target = dyn Algorithm;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

/// Where a learner plays.
#[derive(Clone, Debug, PartialEq)]
pub enum Space {
    /// Inside a domain.
    Within(Domain),
    /// Anywhere, with this many coordinates.
    Unbounded(usize),
}

impl Space {
    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        match self {
            Self::Within(domain) => domain.dim(),
            Self::Unbounded(dim) => *dim,
        }
    }

    /// The domain, if there is one.
    pub fn domain(&self) -> Option<&Domain> {
        match self {
            Self::Within(domain) => Some(domain),
            Self::Unbounded(_) => None,
        }
    }
}

impl From<Domain> for Space {
    fn from(domain: Domain) -> Self {
        Self::Within(domain)
    }
}

impl<S: ConvexSet> From<S> for Space {
    fn from(set: S) -> Self {
        Self::Within(set.into())
    }
}

/// What a rule is built for. Its points are in the frame, or else are offsets from the first action.
#[derive(Clone, Copy, Debug)]
pub struct Setup<'a> {
    pub(super) frame: Option<&'a Frame>,
    /// The first point.
    pub start: &'a [f64],
    /// The first action, which is that point in the user's units.
    pub action: &'a [f64],
    /// Whether the user chose that action.
    pub start_is_given: bool,
    /// What gradients are divided by: G, or else 1.
    pub lipschitz: f64,
}

impl Setup<'_> {
    /// The domain in the rule's units.
    ///
    /// # Panics
    ///
    /// If the algorithm said that it [`Needs`] no domain.
    pub fn frame(&self) -> &Frame {
        self.frame.expect("an algorithm that needs a domain has one")
    }

    /// Refuse any domain but a simplex, for the algorithm of this name.
    pub(super) fn require_simplex(&self, name: &str) -> Result<()> {
        let domain = self.frame().domain();
        require!(
            domain.downcast::<Simplex>().is_some(),
            "domain must be a Simplex for {name}, got a {}",
            domain.name()
        );
        Ok(())
    }
}
