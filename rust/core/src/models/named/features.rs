//! The columns and levels that a model knows. Each has a number, which is its weights' place.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::{DefaultHashBuilder, HashTable};
use prefetch_index::prefetch_index;
use serde::{Deserialize, Serialize};

use super::leaps::Leap;
use super::source::{ColumnKind, Source};
use crate::error::Result;
use crate::state::ensure;

/// To make room, the least useful of this many neighbours goes.
const CANDIDATES: usize = 8;

/// What a feature is, with the number of its column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    /// A column. Its weight is that of a gap if it is regular, and otherwise that of being there.
    Column,
    /// A level. A numeric column's are the values of `by`, and their weights are slopes.
    Level(u32),
    /// The slope of a numeric column that is not regular.
    Slope(u32),
}

impl Role {
    pub fn column(self) -> Option<u32> {
        match self {
            Self::Column => None,
            Self::Level(column) | Self::Slope(column) => Some(column),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Feature {
    pub role: Role,
    pub text: Box<str>,
    /// The rows that had it, and the last of them.
    pub rows: u64,
    pub last: u64,
    /// A column's.
    pub source: Option<Box<Source>>,
    /// Only that of a term that has brought a surprise.
    pub leap: Option<Box<Leap>>,
    /// In this process, only its own copies have the same.
    #[serde(skip, default = "next_serial")]
    serial: u64,
}

/// `a == b`, with no call for short texts, as most names and levels are.
#[inline(always)]
fn is_same(a: &str, b: &str) -> bool {
    fn ends<const N: usize>(text: &[u8]) -> Option<([u8; N], [u8; N])> {
        Some((*text.first_chunk()?, *text.last_chunk()?))
    }
    let (a, b) = (a.as_bytes(), b.as_bytes());
    match a.len() {
        length if length != b.len() => false,
        0..=1 => a.first() == b.first(),
        2..=3 => ends::<2>(a) == ends(b),
        4..=7 => ends::<4>(a) == ends(b),
        8..=16 => ends::<8>(a) == ends(b),
        _ => a == b,
    }
}

fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// Where one role and text were last found. It is safe with any model, however that has changed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    pub id: u32,
    serial: u64,
}

/// The index only finds features. Their numbers and their order never depend on its hasher.
#[derive(Clone, Debug, Default)]
pub struct Features {
    pub all: Vec<Feature>,
    /// Where the search for room goes on.
    pub hand: usize,
    index: HashTable<u32>,
    hasher: DefaultHashBuilder,
    /// What the features hold outside themselves.
    bytes: usize,
}

impl Feature {
    /// One that the row `now` brings.
    pub fn new(role: Role, text: &str, now: u64, source: Option<Source>) -> Self {
        let (text, source) = (text.into(), source.map(Box::new));
        Self { role, text, rows: 1, last: now, source, leap: None, serial: next_serial() }
    }

    fn bytes(&self) -> usize {
        self.text.len()
            + self.source.as_deref().map_or(0, size_of_val)
            + self.leap.as_deref().map_or(0, size_of_val)
    }
}

impl Features {
    pub fn find(&self, role: Role, text: &str) -> Option<u32> {
        self.index.find(self.hasher.hash_one((role, text)), |&id| self.is(id, role, text)).copied()
    }

    /// Whether the feature that was marked is here.
    #[inline(always)]
    pub fn holds(&self, mark: &Mark) -> bool {
        matches!(self.all.get(mark.id as usize), Some(it) if it.serial == mark.serial)
    }

    /// What `find` gave when it last set this mark, if that is still here, or else what it gives now.
    #[inline(always)]
    pub fn recall(&self, mark: &mut Mark, find: impl FnOnce() -> Option<u32>) -> Option<u32> {
        if !self.holds(mark) {
            let id = find()?;
            *mark = Mark { id, serial: self.all[id as usize].serial };
        }
        Some(mark.id)
    }

    /// Read a feature, whose number may be any, into the cache.
    #[inline(always)]
    pub fn warm(&self, id: u32) {
        prefetch_index(&self.all, id as usize);
        prefetch_index(&self.all, id as usize + 1); // It may reach into that one's cache line.
    }

    /// Whether this number, which may be any, is that feature's.
    #[inline(always)]
    pub fn is(&self, id: u32, role: Role, text: &str) -> bool {
        matches!(self.all.get(id as usize), Some(it) if it.role == role && is_same(&it.text, text))
    }

    #[inline(always)]
    pub fn source(&self, column: u32) -> &Source {
        self.all[column as usize].source.as_deref().expect("a column has a source")
    }

    #[inline(always)]
    pub fn source_mut(&mut self, column: u32) -> &mut Source {
        self.all[column as usize].source.as_deref_mut().expect("a column has a source")
    }

    pub fn leap_mut(&mut self, id: u32) -> &mut Leap {
        self.all[id as usize].leap.get_or_insert_with(|| {
            self.bytes += size_of::<Leap>();
            Box::default()
        })
    }

    pub fn forget_leap(&mut self, id: u32) {
        self.bytes -= self.all[id as usize].leap.take().as_deref().map_or(0, size_of_val);
    }

    /// Count a row that has this feature.
    #[inline(always)]
    pub fn touch(&mut self, id: u32, now: u64) {
        let feature = &mut self.all[id as usize];
        (feature.rows, feature.last) = (feature.rows.saturating_add(1), now);
    }

    /// Take in the value of a column that was just counted, if it is numeric.
    #[inline(always)]
    pub fn take_number(&mut self, column: u32, number: f64) {
        let (rows, source) = (self.all[column as usize].rows, self.source_mut(column));
        if source.kind == ColumnKind::Numbers {
            source.take(number, rows);
        }
    }

    /// Add a feature, in place of a less useful one if there are `most`. Returns its number.
    pub fn add(&mut self, feature: Feature, most: usize) -> Option<u32> {
        let id = if self.all.len() < most {
            self.all.push(feature);
            self.all.len() - 1
        } else {
            let id = self.least_useful(feature.last)?;
            let old = std::mem::replace(&mut self.all[id], feature);
            let hash = self.hasher.hash_one((old.role, &*old.text));
            self.index.find_entry(hash, |&other| other as usize == id).expect("indexed").remove();
            self.bytes -= old.bytes();
            if let Some(column) = old.role.column() {
                self.source_mut(column).dependants -= 1;
            }
            id
        };
        self.enter(id as u32);
        Some(id as u32)
    }

    fn enter(&mut self, id: u32) {
        let hash = |&id: &u32| {
            let feature = &self.all[id as usize];
            self.hasher.hash_one((feature.role, &*feature.text))
        };
        self.index.insert_unique(hash(&id), id, hash);
        self.bytes += self.all[id as usize].bytes();
        if let Some(column) = self.all[id as usize].role.column() {
            self.source_mut(column).dependants += 1;
        }
    }

    /// A feature's use is its rows over the time since the last. Those of this row stay.
    fn least_useful(&mut self, now: u64) -> Option<usize> {
        let (start, count) = (self.hand, self.all.len());
        self.hand = (start + CANDIDATES) % count;
        let candidates = (start..start + CANDIDATES).filter_map(|place| {
            let id = if place < count { place } else { place % count };
            let feature = &self.all[id];
            let is_needed = |source: &Source| source.place.is_some() || source.dependants > 0;
            (feature.last < now && !feature.source.as_deref().is_some_and(is_needed))
                .then(|| (id, feature.rows as f64 / (now - feature.last) as f64))
        });
        candidates.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| id)
    }

    pub fn memory(&self) -> usize {
        self.all.capacity() * size_of::<Feature>() + self.index.allocation_size() + self.bytes
    }

    /// From a saved list, which may hold anything.
    pub fn restore(all: Vec<Feature>, hand: usize, now: u64) -> Result<Self> {
        ensure(hand < all.len().max(1), "its search for room is out of range")?;
        let mut features = Self { all, hand, ..Self::default() };
        for id in 0..features.all.len() {
            let Feature { role, text, source, last, leap, .. } = &features.all[id];
            let is_sound = match role.column() {
                None => source.as_ref().is_some_and(|source| source.is_sound(now)),
                Some(column) => {
                    let column = features.all.get(column as usize);
                    source.is_none() && column.is_some_and(|column| column.source.is_some())
                }
            };
            let is_sound = is_sound && leap.as_deref().is_none_or(Leap::is_sound);
            let is_new = features.find(*role, text).is_none();
            ensure(is_sound && is_new && *last <= now, "a feature is unsound")?;
            features.enter(id as u32);
        }
        Ok(features)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_differ_in_any_byte_are_not_the_same() {
        for length in 0..20 {
            let text = "a".repeat(length);
            assert!(is_same(&text, &text) && !is_same(&text, &"a".repeat(length + 1)));
            for place in 0..length {
                assert!(!is_same(&text, &format!("{}b{}", &text[..place], &text[place + 1..])));
            }
        }
    }
}
