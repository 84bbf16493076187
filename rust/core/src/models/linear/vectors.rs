//! One choice of instruction set for all the work on a row.
//!
//! Code outside it copies a cell in narrow pieces, and a wide load of those pieces must wait until
//! they retire. So each pass over a row enters [`with_filters`] once, and inlines its work on cells.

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

/// Evaluate the body once, with the first of the filters' groups.
macro_rules! with_filters {
    (|$lanes:ident| $body:expr) => {{
        use $crate::kernels::isa::Isa;
        use $crate::kernels::lanes::{self, Lanes as _};
        match Isa::chosen() {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(simd) => lanes::Eight(simd, 0).enter(
                #[inline(always)]
                |$lanes| $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(simd) => lanes::Four(simd, 0).enter(
                #[inline(always)]
                |$lanes| $body,
            ),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon(simd) => lanes::Four(simd, 0).enter(
                #[inline(always)]
                |$lanes| $body,
            ),
            _ => lanes::Four(fearless_simd::Fallback::new(), 0).outline(
                #[inline(always)]
                |$lanes| $body,
            ),
        }
    }};
}
pub(super) use with_filters;
