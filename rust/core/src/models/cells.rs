//! Filters sit side by side in vector lanes. A cell holds one number for each of them.

use crate::kernels::bank::Bank;
use crate::kernels::triangle::size;
use crate::kernels::{Groups, each_group};

/// Make each filter's number a copy of its source's.
pub fn copy<const N: usize>(cell: &mut [f64; N], sources: &[usize; N]) {
    *cell = sources.map(|source| cell[source]);
}

/// A bank of four or eight matrices, one entry at a time, for work that is seldom done.
pub struct Matrices<'a> {
    pub numbers: &'a mut [f64],
    count: usize,
    width: usize,
}

impl<'a> Matrices<'a> {
    pub fn of(bank: &'a mut Bank, filters: usize) -> Self {
        let groups = Groups::new(filters);
        each_group!(groups, |lanes| _ = bank.entries(lanes));
        let (count, width) = (size(bank.dim()), filters / groups.count());
        Self { numbers: bank.overwrite().numbers_mut(), count, width }
    }

    fn place(&self, filter: usize, entry: usize) -> usize {
        let first = filter & !(self.width - 1);
        first * self.count + entry * self.width + filter - first
    }

    pub fn at(&mut self, filter: usize, i: usize, j: usize) -> &mut f64 {
        let place = self.place(filter, size(i.max(j)) + i.min(j));
        &mut self.numbers[place]
    }

    /// Make each filter's matrix a copy of its source's. A source is its own source.
    pub fn copy(&mut self, sources: &[usize]) {
        for (filter, &source) in sources.iter().enumerate().filter(|&(k, &source)| k != source) {
            for entry in 0..self.count {
                self.numbers[self.place(filter, entry)] = self.numbers[self.place(source, entry)];
            }
        }
    }
}
