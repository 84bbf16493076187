//! The kinds that loading knows.

use super::algorithm::{Algorithm, AnyAlgorithm};
use super::algorithms::ALGORITHMS;
use crate::domains::{ConvexSet, CustomDomain, DOMAINS, Domain};
use crate::error::Result;
use crate::kinds::{Entry, Kind};
use crate::state::Record;

/// This crate's algorithms and domains, and any that are added. Saved bytes hold only their names.
#[derive(Debug, Default)]
pub struct Catalog {
    algorithms: Vec<Entry<AnyAlgorithm>>,
    domains: Vec<Entry<Domain>>,
    given: Option<Domain>,
}

impl Catalog {
    /// Know one more algorithm.
    pub fn with_algorithm<A: Algorithm + Kind>(mut self) -> Self {
        self.algorithms.push(Entry::of::<A>());
        self
    }

    /// Know one more domain.
    pub fn with_domain<S: ConvexSet + Kind>(mut self) -> Self {
        self.domains.push(Entry::of::<S>());
        self
    }

    /// Give back the domain that a learner was saved with, as a [`CustomDomain`] must be.
    pub fn with_given(self, domain: Domain) -> Self {
        Self { given: Some(domain), ..self }
    }

    pub(super) fn algorithm(&self, record: Record) -> Result<&Entry<AnyAlgorithm>> {
        find(&self.algorithms, ALGORITHMS, record)
    }

    pub(super) fn domain(&self, record: Record) -> Result<Domain> {
        match &self.given {
            Some(given) => given.require_saved_as(record).map(|()| given.clone()),
            None if record.name == CustomDomain::NAME => Err(CustomDomain::missing()),
            None => Domain::restore(record, find(&self.domains, DOMAINS, record)?),
        }
    }
}

fn find<'a, T>(
    added: &'a [Entry<T>],
    ours: &'a [Entry<T>],
    record: Record,
) -> Result<&'a Entry<T>> {
    added.iter().chain(ours).find(|entry| entry.name == record.name).ok_or_else(|| record.unknown())
}
