//! Where the entries of a sparse matrix lie.

use std::ops::Range;

use crate::check;
use crate::error::{Result, require};

/// The rows and columns of a matrix in compressed sparse row form.
#[derive(Clone, Debug)]
pub struct Pattern {
    starts: Vec<usize>,
    columns: Vec<u32>,
    pub(super) width: usize,
}

impl Pattern {
    /// Row t has the entries `starts[t]..starts[t + 1]`, whose `columns` must increase.
    pub fn new(starts: Vec<usize>, columns: Vec<u32>, width: usize) -> Result<Self> {
        check::dimension(width)?;
        require!(
            starts.first() == Some(&0)
                && starts.last() == Some(&columns.len())
                && starts.is_sorted(),
            "starts must rise from 0 to the number of entries"
        );
        let pattern = Self { starts, columns, width };
        for t in 0..pattern.rows() {
            let columns = pattern.row(t).0;
            require!(
                columns.is_sorted_by(|a, b| a < b)
                    && columns.last().is_none_or(|&i| (i as usize) < width),
                "the columns of row {t} must increase, and be below {width}"
            );
        }
        Ok(pattern)
    }

    pub(super) fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// Row t's columns, and the positions of its values.
    #[inline(always)]
    pub(super) fn row(&self, t: usize) -> (&[u32], Range<usize>) {
        let entries = self.starts[t]..self.starts[t + 1];
        (&self.columns[entries.clone()], entries)
    }

    /// Refuse values that are not one finite number for each entry.
    pub(super) fn check(&self, name: &str, values: &[f64]) -> Result<()> {
        check::length(name, values, self.columns.len())?;
        let Some(k) = check::first_non_finite(values) else { return Ok(()) };
        let row = self.starts.partition_point(|&start| start <= k) - 1;
        check::finite(name, &values[k..=k])
            .map_err(|error| error.at_row(row as u64).at_column(self.columns[k] as usize))
    }
}
