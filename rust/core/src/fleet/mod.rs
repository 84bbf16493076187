//! Many learners or models by key, each an independent copy of one template.
//!
//! ```
//! use ufo_core::fleet::{Batch, DenseRows, Fleet, Key};
//! use ufo_core::models::{Model, Task};
//!
//! let mut fleet = Fleet::new(Model::new(Task::Regressor { quantile: None }, 1)?);
//! let batch = Batch::new([Key::Text("north"), Key::Number(7), Key::Text("north")])?;
//! let (x, y) = (vec![1.0, 2.0, 3.0], vec![10.0, 50.0, 30.0]);
//! let rows = DenseRows::new(x, 1, y, None, 0, None)?;
//! assert_eq!(fleet.run(&batch, &rows, 2)?.values.len(), 3);
//! assert_eq!(fleet.get(&"north".into()).map(Model::rounds), Some(2));
//!
//! let restored = Fleet::from_bytes(&fleet.to_bytes()?, Model::from_bytes)?;
//! assert_eq!(restored.len(), 2);
//! # Ok::<(), ufo_core::Error>(())
//! ```

mod batch;
mod job;
mod key;
mod member;
mod rows;
mod saved;

use std::collections::HashMap;

pub use batch::Batch;
pub use job::{Job, Outputs};
pub use key::Key;
pub use member::{Member, Saves};
pub use rows::{DenseRows, LateLosses, Rows, TableRows};

use crate::error::Result;
use crate::kernels::buffer::{collected, reserve, reserve_entries};

/// A member for each key. Each gives the same bits as a lone copy of the template on its own rows.
#[derive(Clone, Debug)]
pub struct Fleet<M> {
    template: M,
    /// Each with its place in the order of arrival, so nothing depends on the hasher's seed.
    members: HashMap<Key, (u64, M)>,
    arrivals: u64,
}

impl<M> Fleet<M> {
    /// A fleet with no keys.
    pub fn new(template: M) -> Self {
        Self { template, members: HashMap::new(), arrivals: 0 }
    }

    /// What a new key starts from.
    pub fn template(&self) -> &M {
        &self.template
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Whether it has no keys.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// A key's member, if it has one.
    pub fn get(&self, key: &Key) -> Option<&M> {
        self.members.get(key).map(|(_, member)| member)
    }

    /// What predicts for a key: its member, or else the template.
    pub fn serving(&self, key: &Key) -> &M {
        self.get(key).unwrap_or(&self.template)
    }

    /// Each key and its member, in the order that the keys came.
    pub fn in_order(&self) -> Result<impl ExactSizeIterator<Item = (&Key, &M)>> {
        let members = self.members.iter().map(|(key, (place, member))| (*place, key, member));
        let mut members = collected(members)?;
        members.sort_unstable_by_key(|&(place, ..)| place);
        Ok(members.into_iter().map(|(_, key, member)| (key, member)))
    }

    /// The members, in no fixed order. Unlike [`in_order`](Self::in_order), it allocates nothing.
    pub fn members(&self) -> impl Iterator<Item = &M> {
        self.members.values().map(|(_, member)| member)
    }

    /// Give each key its member, or on an error none. Returns the members that were replaced.
    pub fn insert_all(&mut self, members: Vec<(Key, M)>) -> Result<Vec<M>> {
        let new = members.iter().filter(|(key, _)| !self.members.contains_key(key)).count();
        let mut replaced = Vec::new();
        reserve(&mut replaced, members.len() - new)?;
        reserve_entries(&mut self.members, new)?;
        for (key, member) in members {
            replaced.extend(self.insert(key, member)?);
        }
        Ok(replaced)
    }

    /// Give a key its member, and return the one that it had.
    pub fn insert(&mut self, key: Key, member: M) -> Result<Option<M>> {
        if let Some((_, old)) = self.members.get_mut(&key) {
            return Ok(Some(std::mem::replace(old, member)));
        }
        reserve_entries(&mut self.members, 1)?;
        self.arrivals += 1;
        self.members.insert(key, (self.arrivals, member));
        Ok(None)
    }

    /// Take a key out. If it comes again, it starts from the template.
    pub fn remove(&mut self, key: &Key) -> Option<M> {
        self.members.remove(key).map(|(_, member)| member)
    }

    /// Take out the keys that `keep` refuses. It is asked in no fixed order.
    pub fn retain(&mut self, mut keep: impl FnMut(&Key, &M) -> bool) {
        self.members.retain(|key, (_, member)| keep(key, member));
    }
}

impl<M: Member> Fleet<M> {
    /// Let a key's member learn. A new key is added only if `learn` succeeds.
    pub fn update<T>(&mut self, key: &Key, learn: impl FnOnce(&mut M) -> Result<T>) -> Result<T> {
        if let Some((_, member)) = self.members.get_mut(key) {
            return learn(member);
        }
        let mut member = self.template.try_clone()?;
        let learnt = learn(&mut member)?;
        self.insert(key.clone(), member).map(|_| learnt)
    }

    /// Play each key's rows, on up to `threads` threads. An error has changed nothing.
    pub fn run(&mut self, batch: &Batch, rows: &impl Rows<M>, threads: usize) -> Result<Outputs> {
        let job = Job::new(batch, rows)?;
        let work = || job.work(batch, rows, |key| self.serving(&batch.keys()[key]).try_clone());
        std::thread::scope(|scope| {
            for _ in 1..threads.min(batch.keys().len()) {
                scope.spawn(work);
            }
            work();
        });
        let (members, outputs) = job.finish(batch)?;
        self.insert_all(collected(batch.keys().iter().cloned().zip(members))?)?;
        Ok(outputs)
    }
}
