//! Arithmetic on eight, four or one number at a time, written once for all three.

use std::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, MulAssign, Neg, Not, Sub};

use bytemuck::Pod;
use fearless_simd::{Select, Simd, SimdBase, SimdFloat, SimdMask, SimdSplit};

use super::LaneTable;
use super::vector::unrolled;

/// One number per lane.
pub trait Vector:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + AddAssign
    + MulAssign
{
    type Mask: Mask<Self>;

    /// `self * factor + addend`, rounded once where the instruction set can.
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn sqrt(self) -> Self;
    fn abs(self) -> Self;
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn below(self, other: Self) -> Self::Mask;
    fn sum(self) -> f64;
    /// Two sums as one vector. A vector that is read from two stores must wait until they retire.
    fn sums(self, other: Self) -> [f64; 2];
    fn largest(self) -> f64;
    /// The number whose sign and exponent are this one's lowest twelve bits.
    fn low_bits_as_exponent(self) -> Self;

    #[inline(always)]
    fn above(self, other: Self) -> Self::Mask {
        other.below(self)
    }
}

/// One truth value per lane.
pub trait Mask<V>:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
    fn pick(self, yes: V, no: V) -> V;
    fn any(self) -> bool;
}

/// A set of vector instructions.
pub trait Instructions: Simd {
    /// See [`Lanes::TUNED`].
    const TUNED: bool = true;
}

#[cfg(target_arch = "x86_64")]
impl Instructions for fearless_simd::Avx512 {}
#[cfg(target_arch = "x86_64")]
impl Instructions for fearless_simd::Avx2 {}
#[cfg(target_arch = "aarch64")]
impl Instructions for fearless_simd::Neon {}
impl Instructions for fearless_simd::Fallback {
    const TUNED: bool = false;
}

/// A group of neighbouring lanes. It makes vectors, and finds its own part of shared storage.
pub trait Lanes: Copy {
    const WIDTH: usize;
    /// Whether it is used enough to be worth compiling for each small dimension.
    const TUNED: bool = true;
    /// A vector in memory.
    type Cell: Pod;
    type V: Vector;
    /// A view of one vector's lanes in each cell. Kernels that need every register, or that loop
    /// until their slowest lane is done, take a wide group part by part.
    type Part: Lanes<Cell = Self::Cell>;

    /// The parts, which between them have every lane.
    fn parts(self) -> impl Iterator<Item = Self::Part>;
    fn first(self) -> usize;
    fn splat(self, value: f64) -> Self::V;
    fn load(self, cell: &Self::Cell) -> Self::V;
    fn store(self, cell: &mut Self::Cell, value: Self::V);
    /// Call `work` with this group's instructions enabled.
    fn enter<R>(self, work: impl FnOnce(Self) -> R) -> R;

    /// One bit for each part of its cells that it sees.
    #[inline(always)]
    fn seen(self) -> u8 {
        u8::MAX
    }

    /// As [`enter`](Self::enter), but keeping large or rare work out of the caller's code.
    #[inline(never)]
    fn outline<R>(self, work: impl FnOnce(Self) -> R) -> R {
        self.enter(work)
    }

    /// As [`unrolled`], if these lanes are [`TUNED`](Self::TUNED).
    #[inline(always)]
    fn unrolled<R>(self, dim: usize, work: impl FnOnce(usize) -> R) -> R {
        if Self::TUNED { unrolled(dim, work) } else { work(dim) }
    }

    #[inline(always)]
    fn zero(self) -> Self::V {
        self.splat(0.0)
    }

    #[inline(always)]
    fn read(self, values: &impl AsRef<[f64]>) -> Self::V {
        self.load(&self.cells(&values.as_ref()[self.first()..][..Self::WIDTH])[0])
    }

    #[inline(always)]
    fn write(self, values: &mut impl AsMut<[f64]>, value: Self::V) {
        let own = &mut values.as_mut()[self.first()..][..Self::WIDTH];
        self.store(&mut self.cells_mut(own)[0], value);
    }

    /// This group's columns of a table, one cell per row.
    #[inline(always)]
    fn of(self, table: &LaneTable) -> &[Self::Cell] {
        self.rows(table, table.rows())
    }

    #[inline(always)]
    fn of_mut(self, table: &mut LaneTable) -> &mut [Self::Cell] {
        self.rows_mut(table, table.rows())
    }

    /// As [`of`](Self::of), with fewer checks where the compiler knows the number of rows.
    #[inline(always)]
    fn rows(self, table: &LaneTable, count: usize) -> &[Self::Cell] {
        &self.cells(table.group(self.first(), Self::WIDTH * count))[..count]
    }

    #[inline(always)]
    fn rows_mut(self, table: &mut LaneTable, count: usize) -> &mut [Self::Cell] {
        &mut self.cells_mut(table.group_mut(self.first(), Self::WIDTH * count))[..count]
    }

    /// The whole cells at the start of a slice.
    #[inline(always)]
    fn cells(self, values: &[f64]) -> &[Self::Cell] {
        bytemuck::cast_slice(&values[..values.len() - values.len() % Self::WIDTH])
    }

    #[inline(always)]
    fn cells_mut(self, values: &mut [f64]) -> &mut [Self::Cell] {
        let whole = values.len() - values.len() % Self::WIDTH;
        bytemuck::cast_slice_mut(&mut values[..whole])
    }

    /// Sum `a * b` over `(a, b) = factors(i)` for `i < count`, in four chains to hide latency.
    #[inline(always)]
    fn sum_products(
        self,
        count: usize,
        mut factors: impl FnMut(usize) -> (Self::V, Self::V),
    ) -> Self::V {
        let mut sums = [self.zero(); 4];
        for block in 0..count / 4 {
            assert!(4 * block + 3 < count); // One check, where the compiler would make four.
            for (offset, sum) in sums.iter_mut().enumerate() {
                let (a, b) = factors(4 * block + offset);
                *sum = a.fma(b, *sum);
            }
        }
        for i in count / 4 * 4..count {
            let (a, b) = factors(i);
            sums[0] = a.fma(b, sums[0]);
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// Each lane's own dot product.
    #[inline(always)]
    fn dot(self, a: &[Self::Cell], b: &[Self::Cell]) -> Self::V {
        let b = &b[..a.len()];
        self.sum_products(
            a.len(),
            #[inline(always)]
            |i| (self.load(&a[i]), self.load(&b[i])),
        )
    }

    #[inline(always)]
    fn copy(self, target: &mut [Self::Cell], source: &[Self::Cell]) {
        for (cell, value) in target.iter_mut().zip(source) {
            self.store(cell, self.load(value));
        }
    }

    /// `target += factor * source`, lane by lane.
    #[inline(always)]
    fn add_scaled(self, target: &mut [Self::Cell], factor: Self::V, source: &[Self::Cell]) {
        let source = &source[..target.len()];
        for (cell, term) in target.iter_mut().zip(source) {
            self.store(cell, factor.fma(self.load(term), self.load(cell)));
        }
    }

    #[inline(always)]
    fn scale(self, target: &mut [Self::Cell], factor: Self::V) {
        for cell in target {
            self.store(cell, factor * self.load(cell));
        }
    }
}

macro_rules! simd_lanes {
    ($name:ident, $width:literal, $vector:ident, $mask:ident, |$v:ident| $folded:expr) => {
        /// An instruction set, and the first lane.
        #[derive(Clone, Copy)]
        pub struct $name<S>(pub S, pub usize);

        impl<S: Instructions> Lanes for $name<S> {
            const WIDTH: usize = $width;
            const TUNED: bool = S::TUNED;
            type Cell = [f64; $width];
            type V = fearless_simd::$vector<S>;
            type Part = Self;

            #[inline(always)]
            fn parts(self) -> impl Iterator<Item = Self> {
                std::iter::once(self)
            }
            #[inline(always)]
            fn first(self) -> usize {
                self.1
            }
            #[inline(always)]
            fn splat(self, value: f64) -> Self::V {
                SimdBase::splat(self.0, value)
            }
            #[inline(always)]
            fn load(self, cell: &Self::Cell) -> Self::V {
                SimdBase::load_array_ref(self.0, cell)
            }
            #[inline(always)]
            fn store(self, cell: &mut Self::Cell, value: Self::V) {
                value.store_array(cell);
            }
            #[inline(always)]
            fn enter<R>(self, work: impl FnOnce(Self) -> R) -> R {
                self.0.vectorize(
                    #[inline(always)]
                    move || work(self),
                )
            }
        }

        impl<S: Simd> Vector for fearless_simd::$vector<S> {
            type Mask = fearless_simd::$mask<S>;

            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }
            #[inline(always)]
            fn sqrt(self) -> Self {
                SimdFloat::sqrt(self)
            }
            #[inline(always)]
            fn abs(self) -> Self {
                SimdBase::abs(self)
            }
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                SimdBase::max(self, other)
            }
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                SimdBase::min(self, other)
            }
            #[inline(always)]
            fn below(self, other: Self) -> Self::Mask {
                self.simd_lt(other)
            }
            #[inline(always)]
            fn sum(self) -> f64 {
                self.reduce_sum()
            }
            #[inline(always)]
            fn sums(self, other: Self) -> [f64; 2] {
                let a = {
                    let $v = self;
                    $folded
                };
                let b = {
                    let $v = other;
                    $folded
                };
                (a.zip_low(b) + a.zip_high(b)).to_array()
            }
            #[inline(always)]
            fn largest(self) -> f64 {
                self.reduce_max()
            }
            #[inline(always)]
            fn low_bits_as_exponent(self) -> Self {
                Self::from_bits(self.to_bits() << 52u32)
            }
        }

        impl<S: Simd> Mask<fearless_simd::$vector<S>> for fearless_simd::$mask<S> {
            #[inline(always)]
            fn pick(
                self,
                yes: fearless_simd::$vector<S>,
                no: fearless_simd::$vector<S>,
            ) -> fearless_simd::$vector<S> {
                self.select(yes, no)
            }
            #[inline(always)]
            fn any(self) -> bool {
                self.any_true()
            }
        }
    };
}

simd_lanes!(Four, 4, f64x4, mask64x4, |v| halves(v));
#[cfg(target_arch = "x86_64")]
simd_lanes!(Eight, 8, f64x8, mask64x8, |v| halves(halves(v)));

/// The sum of a vector's two halves.
#[inline(always)]
pub fn halves<S: Simd, V: SimdSplit<S, Split: Add<Output = V::Split>>>(vector: V) -> V::Split {
    let (low, high) = vector.split();
    low + high
}

/// A single lane, whose column is a plain slice.
#[derive(Clone, Copy)]
pub struct One;

impl Lanes for One {
    const WIDTH: usize = 1;
    const TUNED: bool = false;
    type Cell = f64;
    type V = f64;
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
    fn splat(self, value: f64) -> f64 {
        value
    }
    #[inline(always)]
    fn load(self, cell: &f64) -> f64 {
        *cell
    }
    #[inline(always)]
    fn store(self, cell: &mut f64, value: f64) {
        *cell = value;
    }
    #[inline(always)]
    fn enter<R>(self, work: impl FnOnce(Self) -> R) -> R {
        work(self)
    }
}

impl Vector for f64 {
    type Mask = bool;

    #[inline(always)]
    fn fma(self, factor: f64, addend: f64) -> f64 {
        self * factor + addend
    }
    #[inline(always)]
    fn sqrt(self) -> f64 {
        f64::sqrt(self)
    }
    #[inline(always)]
    fn abs(self) -> f64 {
        f64::abs(self)
    }
    #[inline(always)]
    fn max(self, other: f64) -> f64 {
        if self > other { self } else { other }
    }
    #[inline(always)]
    fn min(self, other: f64) -> f64 {
        if self < other { self } else { other }
    }
    #[inline(always)]
    fn below(self, other: f64) -> bool {
        self < other
    }
    #[inline(always)]
    fn sum(self) -> f64 {
        self
    }
    #[inline(always)]
    fn sums(self, other: f64) -> [f64; 2] {
        [self, other]
    }
    #[inline(always)]
    fn largest(self) -> f64 {
        self
    }
    #[inline(always)]
    fn low_bits_as_exponent(self) -> f64 {
        f64::from_bits(self.to_bits() << 52)
    }
}

impl Mask<f64> for bool {
    #[inline(always)]
    fn pick(self, yes: f64, no: f64) -> f64 {
        std::hint::select_unpredictable(self, yes, no)
    }
    #[inline(always)]
    fn any(self) -> bool {
        self
    }
}
