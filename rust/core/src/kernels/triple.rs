//! Twelve lanes as three vectors of four, for horizons of 16 thousand to 4 million under AVX2.
//!
//! In a few dimensions a group's round is one chain of dependent steps. As one group, the three
//! chains are interleaved, and share each check and each constant. Sums across lanes are taken in
//! the same order as for three groups.

use fearless_simd::{Avx2, Simd, SimdBase, f64x4};

use super::both::{Across, Both};
use super::{Lanes, Vector};

/// All the lanes that there are.
#[derive(Clone, Copy)]
pub struct Triple(pub Avx2);

type Quad = f64x4<Avx2>;
type Numbers = Both<Both<Quad, Quad>, Quad>;

impl Lanes for Triple {
    const WIDTH: usize = 12;
    type Cell = [[f64; 4]; 3];
    type V = Numbers;
    type Part = Third;

    #[inline(always)]
    fn parts(self) -> impl Iterator<Item = Third> {
        (0..3).map(move |index| Third(self.0, index))
    }
    #[inline(always)]
    fn first(self) -> usize {
        0
    }
    #[inline(always)]
    fn splat(self, value: f64) -> Numbers {
        let part = Quad::splat(self.0, value);
        Both(Both(part, part), part)
    }
    #[inline(always)]
    fn load(self, cell: &Self::Cell) -> Numbers {
        let first_two = Both(Third(self.0, 0).load(cell), Third(self.0, 1).load(cell));
        Both(first_two, Third(self.0, 2).load(cell))
    }
    #[inline(always)]
    fn store(self, cell: &mut Self::Cell, Both(Both(a, b), c): Numbers) {
        a.store_array(&mut cell[0]);
        b.store_array(&mut cell[1]);
        c.store_array(&mut cell[2]);
    }
    #[inline(always)]
    fn enter<R>(self, work: impl FnOnce(Self) -> R) -> R {
        self.0.vectorize(
            #[inline(always)]
            move || work(self),
        )
    }
}

/// One of the three vectors in each cell.
#[derive(Clone, Copy)]
pub struct Third(Avx2, usize);

impl Lanes for Third {
    const WIDTH: usize = 12;
    type Cell = [[f64; 4]; 3];
    type V = Quad;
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
    fn seen(self) -> u8 {
        1 << self.1
    }
    #[inline(always)]
    fn splat(self, value: f64) -> Quad {
        Quad::splat(self.0, value)
    }
    #[inline(always)]
    fn load(self, cell: &Self::Cell) -> Quad {
        Quad::load_array_ref(self.0, &cell[self.1])
    }
    #[inline(always)]
    fn store(self, cell: &mut Self::Cell, value: Quad) {
        value.store_array(&mut cell[self.1]);
    }
    #[inline(always)]
    fn enter<R>(self, work: impl FnOnce(Self) -> R) -> R {
        self.0.vectorize(
            #[inline(always)]
            move || work(self),
        )
    }
}

/// One or two vectors.
trait Quads: Vector {
    /// The largest in each of four places.
    fn tops(self) -> Quad;
}

impl Quads for Quad {
    #[inline(always)]
    fn tops(self) -> Quad {
        self
    }
}

impl Quads for Both<Quad, Quad> {
    #[inline(always)]
    fn tops(self) -> Quad {
        Vector::max(self.0, self.1)
    }
}

impl<A: Quads> Across for Both<A, Quad> {
    #[inline(always)]
    fn sum_across(self) -> f64 {
        self.0.sum() + self.1.sum()
    }
    #[inline(always)]
    fn sums_across(self, other: Self) -> [f64; 2] {
        let (first, last) = (self.0.sums(other.0), self.1.sums(other.1));
        [first[0] + last[0], first[1] + last[1]]
    }
    #[inline(always)]
    fn largest_across(self) -> f64 {
        Vector::max(self.0.tops(), self.1).largest()
    }
}
