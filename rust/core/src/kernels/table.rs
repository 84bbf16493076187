//! Storage with one expert in each vector lane.

use std::ops::{Deref, DerefMut};

use super::Groups;
use super::buffer::Aligned;
use super::triangle::size;
use crate::error::Result;

/// A horizon of 2^64 rounds has 33 learning rates.
pub const MAX_LANES: usize = 40;

/// One number for each lane.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct PerLane([f64; MAX_LANES]);

impl PerLane {
    pub const fn filled(value: f64) -> Self {
        Self([value; MAX_LANES])
    }
}

impl Deref for PerLane {
    type Target = [f64; MAX_LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for PerLane {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl AsRef<[f64]> for PerLane {
    #[inline(always)]
    fn as_ref(&self) -> &[f64] {
        &self.0
    }
}

impl AsMut<[f64]> for PerLane {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut [f64] {
        &mut self.0
    }
}

/// One column of numbers for each lane, padding lanes included.
///
/// Each group of lanes is stored apart, row by row, so a kernel reads it as one run of vectors.
#[derive(Clone, Debug)]
pub struct LaneTable {
    numbers: Aligned,
    rows: usize,
    lanes: usize,
    groups: Groups,
}

impl LaneTable {
    /// A vector of zeros in each lane.
    pub fn zeros(dim: usize, lanes: usize) -> Result<Self> {
        Self::new(dim, dim, lanes)
    }

    /// A packed triangle of zeros in each lane.
    pub fn triangles(dim: usize, lanes: usize) -> Result<Self> {
        Self::new(size(dim), dim, lanes)
    }

    fn new(rows: usize, dim: usize, lanes: usize) -> Result<Self> {
        let numbers = Aligned::zeros(rows.saturating_mul(Groups::padded(lanes)))?;
        Ok(Self { numbers, rows, lanes, groups: Groups::in_dimension(lanes, dim) })
    }

    /// A table with this column in every lane.
    pub fn repeating(column: &[f64], lanes: usize) -> Result<Self> {
        let mut table = Self::zeros(column.len(), lanes)?;
        for lane in 0..Groups::padded(lanes) {
            table.set_column(lane, column.iter().copied());
        }
        Ok(table)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn lanes(&self) -> usize {
        self.lanes
    }

    pub fn groups(&self) -> Groups {
        self.groups
    }

    /// The first `len` numbers of the group that starts at lane `first`.
    #[inline(always)]
    pub fn group(&self, first: usize, len: usize) -> &[f64] {
        self.numbers.part(first * self.rows, len)
    }

    #[inline(always)]
    pub fn group_mut(&mut self, first: usize, len: usize) -> &mut [f64] {
        self.numbers.part_mut(first * self.rows, len)
    }

    /// All its numbers, group by group.
    pub fn numbers_mut(&mut self) -> &mut [f64] {
        &mut self.numbers
    }

    pub fn column(&self, lane: usize) -> impl Iterator<Item = f64> + Clone {
        let (start, stride) = self.place(lane);
        self.numbers[start..].iter().step_by(stride).take(self.rows).copied()
    }

    pub fn column_mut(&mut self, lane: usize) -> impl Iterator<Item = &mut f64> {
        let (start, stride) = self.place(lane);
        self.numbers[start..].iter_mut().step_by(stride).take(self.rows)
    }

    pub fn copy_column(&self, lane: usize, target: &mut [f64]) {
        for (number, value) in target.iter_mut().zip(self.column(lane)) {
            *number = value;
        }
    }

    pub fn set_column(&mut self, lane: usize, values: impl IntoIterator<Item = f64>) {
        for (number, value) in self.column_mut(lane).zip(values) {
            *number = value;
        }
    }

    /// Where a lane's column starts, and its stride.
    fn place(&self, lane: usize) -> (usize, usize) {
        let group = self
            .groups()
            .find(|group| lane < group.first + group.width)
            .expect("the lane is in the table");
        (group.first * self.rows + lane - group.first, group.width)
    }
}
