//! Allocation that reports a refusal instead of aborting.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::{Deref, DerefMut};

use bytemuck::Zeroable;

use crate::error::{Error, Result};

/// The system backs these pages only once they are written, so unused workspace is free.
pub fn zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| refusal::<T>(len))
}

pub fn filled(len: usize, value: f64) -> Result<Vec<f64>> {
    let mut values = zeros(len)?;
    values.fill(value);
    Ok(values)
}

/// As `to_vec`, but memory that the system refuses is an error.
pub fn copied(source: &[f64]) -> Result<Vec<f64>> {
    let mut values = Vec::new();
    values.try_reserve_exact(source.len()).map_err(|_| refusal::<f64>(source.len()))?;
    values.extend_from_slice(source);
    Ok(values)
}

/// Make room for `more` items.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| refusal::<T>(more))
}

/// Make room for `more` entries.
pub fn reserve_entries<K: Eq + Hash, V>(map: &mut HashMap<K, V>, more: usize) -> Result<()> {
    map.try_reserve(more).map_err(|_| refusal::<(K, V)>(map.len().saturating_add(more)))
}

/// As `collect`, but memory that the system refuses is an error and not an abort.
pub fn collected<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    reserve(&mut all, items.len())?;
    all.extend(items);
    Ok(all)
}

/// Ask for this many bytes and give them back, before boxes or clones that would abort if refused.
pub fn require_room(bytes: usize) -> Result<()> {
    /// More than the boxes and handles around one learner or model take.
    const SMALL_OBJECTS: usize = 8 << 10;
    reserve(std::hint::black_box(&mut Vec::<u8>::new()), bytes.saturating_add(SMALL_OBJECTS))
}

fn refusal<T>(len: usize) -> Error {
    Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) }
}

/// Numbers that start on a cache line, so that no vector straddles two.
#[derive(Debug)]
pub struct Aligned {
    storage: Vec<f64>,
    /// A byte, so that the compiler knows that adding to it cannot overflow.
    start: u8,
}

impl Aligned {
    const LINE: usize = 8;

    pub fn zeros(len: usize) -> Result<Self> {
        Ok(Self::within(zeros(len.saturating_add(Self::LINE))?))
    }

    /// All of `storage` but one line's worth.
    fn within(mut storage: Vec<f64>) -> Self {
        let start = storage.as_ptr().align_offset(Self::LINE * size_of::<f64>()) % Self::LINE;
        storage.truncate(start + storage.len() - Self::LINE);
        Self { storage, start: start as u8 }
    }

    /// `len` numbers from `first` on. If both are constants, it takes one bounds check.
    #[inline(always)]
    pub fn part(&self, first: usize, len: usize) -> &[f64] {
        let first = usize::from(self.start) + first;
        &self.storage[first..first + len]
    }

    #[inline(always)]
    pub fn part_mut(&mut self, first: usize, len: usize) -> &mut [f64] {
        let first = usize::from(self.start) + first;
        &mut self.storage[first..first + len]
    }
}

/// A copy lies elsewhere, so it finds its own start.
impl Clone for Aligned {
    fn clone(&self) -> Self {
        let mut copy = Self::within(vec![0.0; self.len() + Self::LINE]);
        copy.copy_from_slice(self);
        copy
    }
}

impl Deref for Aligned {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.storage[self.start.into()..]
    }
}

impl DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.storage[self.start.into()..]
    }
}
