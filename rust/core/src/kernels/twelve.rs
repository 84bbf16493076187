//! Twelve lanes as a vector of eight and one of four, for horizons of 16 thousand to 4 million.
//!
//! As one group, they share each loop and each sum across lanes. That pays in a few dimensions.
//! But half of the wide vectors straddle cache lines, which costs more in many.

use std::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, MulAssign, Neg, Not, Sub};

use fearless_simd::{Avx512, Simd, SimdBase, f64x4, f64x8};

use super::lanes::halves;
use super::{Lanes, Mask, Vector};

/// All the lanes that there are.
#[derive(Clone, Copy)]
pub struct Twelve(pub Avx512);

/// The first eight lanes, and the last four.
#[derive(Clone, Copy)]
pub struct Both<A, B>(A, B);

type Wide = f64x8<Avx512>;
type Narrow = f64x4<Avx512>;
type Numbers = Both<Wide, Narrow>;
type Truths = Both<<Wide as Vector>::Mask, <Narrow as Vector>::Mask>;

impl Lanes for Twelve {
    const WIDTH: usize = 12;
    type Cell = [f64; 12];
    type V = Numbers;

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

/// Methods that apply to each part in turn.
macro_rules! by_parts {
    ($($path:ident::$method:ident($($other:ident),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $method(self, $($other: Self),*) -> $result {
            Both($path::$method(self.0, $($other.0),*), $path::$method(self.1, $($other.1),*))
        }
    )*};
}

macro_rules! operators {
    ($type:ty: $($name:ident::$method:ident($($other:ident)?)),*) => {$(
        impl $name for $type {
            type Output = Self;
            by_parts!($name::$method($($other)?) -> Self;);
        }
    )*};
}

macro_rules! operators_with_a_number {
    ($($name:ident::$method:ident),*) => {$(
        impl $name<f64> for Numbers {
            type Output = Self;
            #[inline(always)]
            fn $method(self, number: f64) -> Self {
                Both(self.0.$method(number), self.1.$method(number))
            }
        }
    )*};
}

operators!(Numbers: Add::add(other), Sub::sub(other), Mul::mul(other), Div::div(other), Neg::neg());
operators!(Truths: BitAnd::bitand(other), BitOr::bitor(other), Not::not());
operators_with_a_number!(Add::add, Sub::sub, Mul::mul);

impl AddAssign for Numbers {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl MulAssign for Numbers {
    #[inline(always)]
    fn mul_assign(&mut self, other: Self) {
        *self = *self * other;
    }
}

impl Vector for Numbers {
    type Mask = Truths;

    by_parts! {
        Vector::fma(factor, addend) -> Self;
        Vector::sqrt() -> Self;
        Vector::abs() -> Self;
        Vector::max(other) -> Self;
        Vector::min(other) -> Self;
        Vector::below(other) -> Truths;
        Vector::low_bits_as_exponent() -> Self;
    }

    #[inline(always)]
    fn sum(self) -> f64 {
        (halves(self.0) + self.1).sum()
    }
    #[inline(always)]
    fn sums(self, other: Self) -> [f64; 2] {
        (halves(self.0) + self.1).sums(halves(other.0) + other.1)
    }
    #[inline(always)]
    fn largest(self) -> f64 {
        Vector::max(self.0.largest(), self.1.largest())
    }
}

impl Mask<Numbers> for Truths {
    #[inline(always)]
    fn pick(self, yes: Numbers, no: Numbers) -> Numbers {
        Both(self.0.pick(yes.0, no.0), self.1.pick(yes.1, no.1))
    }
    #[inline(always)]
    fn any(self) -> bool {
        self.0.any() | self.1.any()
    }
}
