//! Two vectors side by side, as one.

use std::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, MulAssign, Neg, Not, Sub};

use super::{Mask, Vector};

/// The first lanes, and the rest.
#[derive(Clone, Copy)]
pub struct Both<A, B>(pub A, pub B);

/// The methods of [`Vector`] that work across lanes. Their order fixes their rounding.
pub trait Across {
    fn sum_across(self) -> f64;
    fn sums_across(self, other: Self) -> [f64; 2];
    fn largest_across(self) -> f64;
}

/// Methods that apply to each half in turn.
macro_rules! by_halves {
    ($($path:ident::$method:ident($($other:ident),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $method(self, $($other: Self),*) -> $result {
            Both($path::$method(self.0, $($other.0),*), $path::$method(self.1, $($other.1),*))
        }
    )*};
}

macro_rules! operators {
    ($($name:ident::$method:ident($($other:ident)?)),*) => {$(
        impl<A: $name<Output = A>, B: $name<Output = B>> $name for Both<A, B> {
            type Output = Self;
            by_halves!($name::$method($($other)?) -> Self;);
        }
    )*};
}

macro_rules! operators_with_a_number {
    ($($name:ident::$method:ident),*) => {$(
        impl<A: Vector, B: Vector> $name<f64> for Both<A, B> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, number: f64) -> Self {
                Both(self.0.$method(number), self.1.$method(number))
            }
        }
    )*};
}

operators!(Add::add(other), Sub::sub(other), Mul::mul(other), Div::div(other), Neg::neg());
operators!(BitAnd::bitand(other), BitOr::bitor(other), Not::not());
operators_with_a_number!(Add::add, Sub::sub, Mul::mul);

impl<A: Vector, B: Vector> AddAssign for Both<A, B> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<A: Vector, B: Vector> MulAssign for Both<A, B> {
    #[inline(always)]
    fn mul_assign(&mut self, other: Self) {
        *self = *self * other;
    }
}

impl<A: Vector, B: Vector> Vector for Both<A, B>
where
    Self: Across,
{
    type Mask = Both<A::Mask, B::Mask>;

    by_halves! {
        Vector::fma(factor, addend) -> Self;
        Vector::sqrt() -> Self;
        Vector::abs() -> Self;
        Vector::max(other) -> Self;
        Vector::min(other) -> Self;
        Vector::below(other) -> Self::Mask;
        Vector::low_bits_as_exponent() -> Self;
    }

    #[inline(always)]
    fn sum(self) -> f64 {
        self.sum_across()
    }
    #[inline(always)]
    fn sums(self, other: Self) -> [f64; 2] {
        self.sums_across(other)
    }
    #[inline(always)]
    fn largest(self) -> f64 {
        self.largest_across()
    }
}

impl<A, B, M: Mask<A>, N: Mask<B>> Mask<Both<A, B>> for Both<M, N> {
    #[inline(always)]
    fn pick(self, yes: Both<A, B>, no: Both<A, B>) -> Both<A, B> {
        Both(self.0.pick(yes.0, no.0), self.1.pick(yes.1, no.1))
    }
    #[inline(always)]
    fn any(self) -> bool {
        self.0.any() | self.1.any()
    }
}
