//! One choice of instruction set for all the work on a row.
//!
//! Code outside it copies a cell in narrow pieces, and a wide load of those pieces must wait until
//! they retire. So each pass over a row enters `with_widest` once, and inlines its work on cells.

use super::FILTERS;
use crate::kernels::Lanes;
#[cfg(target_arch = "x86_64")]
use crate::kernels::lanes::Eight;
use crate::kernels::lanes::{Four, Instructions};

/// Vectors that split the filters as `Groups::new(FILTERS)` does.
pub trait FilterLanes: Lanes {
    fn starting_at(self, first: usize) -> Self;

    #[inline(always)]
    fn groups(self) -> impl Iterator<Item = Self> {
        (0..FILTERS / Self::WIDTH).map(move |group| self.starting_at(group * Self::WIDTH))
    }
}

impl<S: Instructions> FilterLanes for Four<S> {
    #[inline(always)]
    fn starting_at(self, first: usize) -> Self {
        Self(self.0, first)
    }
}

#[cfg(target_arch = "x86_64")]
impl<S: Instructions> FilterLanes for Eight<S> {
    #[inline(always)]
    fn starting_at(self, first: usize) -> Self {
        Self(self.0, first)
    }
}
