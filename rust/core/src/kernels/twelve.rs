//! Twelve lanes as a vector of eight and one of four, for horizons of 16 thousand to 4 million.
//!
//! As one group, they share each loop and each sum across lanes. That pays in a few dimensions.
//! But half of the wide vectors straddle cache lines, which costs more in many.

use fearless_simd::{Avx512, Simd, SimdBase, f64x4, f64x8};

use super::both::{Across, Both};
use super::lanes::halves;
use super::{Lanes, Vector};

/// All the lanes that there are.
#[derive(Clone, Copy)]
pub struct Twelve(pub Avx512);

type Wide = f64x8<Avx512>;
type Narrow = f64x4<Avx512>;
type Numbers = Both<Wide, Narrow>;

impl Lanes for Twelve {
    const WIDTH: usize = 12;
    type Cell = [f64; 12];
    type V = Numbers;
    type Part = Self;

    #[inline(always)]
    fn parts(self) -> impl Iterator<Item = Self> {
        std::iter::once(self)
    }
    #[inline(always)]
    fn first(self) -> usize {
        0
    }
    #[inline(always)]
    fn splat(self, value: f64) -> Numbers {
        Both(Wide::splat(self.0, value), Narrow::splat(self.0, value))
    }
    #[inline(always)]
    fn load(self, cell: &Self::Cell) -> Numbers {
        Both(Wide::from_slice(self.0, &cell[..8]), Narrow::from_slice(self.0, &cell[8..]))
    }
    #[inline(always)]
    fn store(self, cell: &mut Self::Cell, value: Numbers) {
        value.0.store_slice(&mut cell[..8]);
        value.1.store_slice(&mut cell[8..]);
    }
    #[inline(always)]
    fn enter<R>(self, work: impl FnOnce(Self) -> R) -> R {
        self.0.vectorize(
            #[inline(always)]
            move || work(self),
        )
    }
}

impl Across for Numbers {
    #[inline(always)]
    fn sum_across(self) -> f64 {
        (halves(self.0) + self.1).sum()
    }
    #[inline(always)]
    fn sums_across(self, other: Self) -> [f64; 2] {
        (halves(self.0) + self.1).sums(halves(other.0) + other.1)
    }
    #[inline(always)]
    fn largest_across(self) -> f64 {
        Vector::max(self.0.largest(), self.1.largest())
    }
}
