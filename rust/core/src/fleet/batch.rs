//! Rows grouped by key, so that each member plays its own while it is in the cache.

use std::collections::HashMap;

use super::Key;
use crate::error::Result;
use crate::kernels::buffer::{reserve, reserve_entries, zeros};

/// The distinct keys of some rows, in the order of their first rows, and the rows of each.
#[derive(Clone, Debug)]
pub struct Batch {
    keys: Vec<Key>,
    /// Key k has `rows[starts[k]..starts[k + 1]]`.
    starts: Vec<usize>,
    rows: Vec<usize>,
}

impl Batch {
    /// From each row's key.
    pub fn new<'a>(keys: impl IntoIterator<Item = Key<&'a str>>) -> Result<Self> {
        let keys = keys.into_iter();
        let (mut places, mut distinct) = (HashMap::new(), Vec::new());
        let (mut place_of_row, mut starts) = (Vec::new(), vec![0]);
        reserve(&mut place_of_row, keys.size_hint().0)?;
        for key in keys {
            reserve_entries(&mut places, 1)?;
            let place = *places.entry(key).or_insert(distinct.len());
            if place == distinct.len() {
                reserve(&mut distinct, 1).and_then(|()| reserve(&mut starts, 1))?;
                distinct.push(key.into());
                starts.push(0);
            }
            starts[place] += 1;
            reserve(&mut place_of_row, 1)?;
            place_of_row.push(place);
        }
        // A counting sort: each count becomes its key's end, and then moves down to its start.
        for place in 1..starts.len() {
            starts[place] += starts[place - 1];
        }
        let mut rows = zeros(place_of_row.len())?;
        for (row, &place) in place_of_row.iter().enumerate().rev() {
            starts[place] -= 1;
            rows[starts[place]] = row;
        }
        Ok(Self { keys: distinct, starts, rows })
    }

    /// The distinct keys.
    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// The rows of the key at this place in [`keys`](Self::keys), in order.
    pub fn rows_of(&self, place: usize) -> &[usize] {
        &self.rows[self.starts[place]..self.starts[place + 1]]
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }
}
