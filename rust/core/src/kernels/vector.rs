//! Kernels along one slice.

use super::isa::with_widest;
use super::{Lanes, Vector};

/// Below this length, entering an instruction set costs more than it saves.
pub(super) const SHORT: usize = 32;

/// Call `work(dim)`, compiled apart for each small dimension.
///
/// There, setting up loops costs more than their arithmetic. Slices that `work` cuts to `dim` have
/// a constant length, so the compiler unrolls their loops and drops their bounds checks.
#[inline(always)]
pub fn unrolled<R>(dim: usize, work: impl FnOnce(usize) -> R) -> R {
    match dim {
        1 => work(1),
        2 => work(2),
        3 => work(3),
        4 => work(4),
        5 => work(5),
        6 => work(6),
        7 => work(7),
        8 => work(8),
        _ => work(dim),
    }
}

/// Run a plain loop over `len` items, compiled for the chosen instruction set if that pays.
#[inline(always)]
pub fn vectorized<R>(len: usize, work: impl FnOnce() -> R) -> R {
    if len < SHORT { work() } else { with_widest!(|_lanes| work()) }
}

#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    if a.len() < SHORT { short_dot(a, b) } else { long_dot(a, b) }
}

/// Take fewer than [`SHORT`] items in blocks of falling size. That costs less than to set up a loop.
macro_rules! in_blocks {
    ($take:ident($($argument:expr),*)) => {
        $take::<16>($($argument),*);
        $take::<8>($($argument),*);
        $take::<4>($($argument),*);
        $take::<2>($($argument),*);
    };
}

#[inline(always)]
fn short_dot(a: &[f64], b: &[f64]) -> f64 {
    let (mut rest, mut sums) = ((a, &b[..a.len()]), [0.0; 2]);
    in_blocks!(dot_block(&mut rest, &mut sums));
    match rest {
        ([a], [b]) => sums[0] + sums[1] + a * b,
        _ => sums[0] + sums[1],
    }
}

/// Add the next N products, if there are so many, to the even and the odd sum.
#[inline(always)]
fn dot_block<const N: usize>(rest: &mut (&[f64], &[f64]), sums: &mut [f64; 2]) {
    if let (Some(a), Some(b)) = (rest.0.split_first_chunk::<N>(), rest.1.split_first_chunk::<N>()) {
        for i in 0..N / 2 {
            *sums = [sums[0] + a.0[2 * i] * b.0[2 * i], sums[1] + a.0[2 * i + 1] * b.0[2 * i + 1]];
        }
        *rest = (a.1, b.1);
    }
}

fn long_dot(a: &[f64], b: &[f64]) -> f64 {
    with_widest!(|lanes| dot_with(lanes, a, b))
}

#[inline(always)]
fn dot_with<L: Lanes>(lanes: L, a: &[f64], b: &[f64]) -> f64 {
    let whole = a.len() - a.len() % L::WIDTH;
    lanes.dot(lanes.cells(a), lanes.cells(b)).sum() + short_dot(&a[whole..], &b[whole..])
}

/// The root of a sum of squares, or `carefully()` if they may have overflowed or underflowed.
#[inline(always)]
pub fn root_of(squares: f64, carefully: impl FnOnce() -> f64) -> f64 {
    if (1e-280..=f64::MAX).contains(&squares) { squares.sqrt() } else { carefully() }
}

/// The Euclidean length, even where its square is out of range. NaN if any value is not finite.
#[inline(always)]
pub fn norm(values: &[f64]) -> f64 {
    norm_from(dot(values, values), values)
}

/// As [`norm`], given `dot(values, values)`.
#[inline(always)]
pub fn norm_from(squares: f64, values: &[f64]) -> f64 {
    root_of(squares, || scaled_norm(values.iter().copied()))
}

/// As [`norm`], of values that are not stored.
pub fn scaled_norm(values: impl Iterator<Item = f64> + Clone) -> f64 {
    // The order of these bits is that of the sizes, with NaN on top.
    let largest = f64::from_bits(values.clone().map(|v| v.abs().to_bits()).max().unwrap_or(0));
    if largest == 0.0 {
        return 0.0;
    }
    largest * values.map(|value| (value / largest).powi(2)).sum::<f64>().sqrt()
}

/// The Euclidean distance between two points.
pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    scaled_norm(a.iter().zip(b).map(|(a, b)| a - b))
}

/// `f64::hypot`, with a quick path for ordinary sizes.
#[inline(always)]
pub fn hypot(a: f64, b: f64) -> f64 {
    root_of(a * a + b * b, || a.hypot(b))
}

/// `target = f(target, source)`, item by item.
///
/// A `move` closure is quicker, here and in [`assign`]: what it borrows is read again after each store.
#[inline(always)]
pub fn combine(target: &mut [f64], source: &[f64], f: impl Fn(f64, f64) -> f64) {
    map(
        target,
        source,
        source,
        #[inline(always)]
        move |item, other, _| f(item, other),
    );
}

/// `target = f(a, b)`, item by item.
#[inline(always)]
pub fn assign(target: &mut [f64], a: &[f64], b: &[f64], f: impl Fn(f64, f64) -> f64) {
    map(
        target,
        a,
        b,
        #[inline(always)]
        move |_, a, b| f(a, b),
    );
}

/// `target = f(target, a, b)`, item by item.
#[inline(always)]
fn map(target: &mut [f64], a: &[f64], b: &[f64], f: impl Fn(f64, f64, f64) -> f64) {
    let (a, b) = (&a[..target.len()], &b[..target.len()]);
    if target.len() >= SHORT {
        return long_map(target, a, b, f);
    }
    let mut rest = (target, a, b);
    in_blocks!(map_block(&mut rest, &f));
    map_block::<1>(&mut rest, &f);
}

#[inline(never)]
fn long_map(target: &mut [f64], a: &[f64], b: &[f64], f: impl Fn(f64, f64, f64) -> f64) {
    with_widest!(|_lanes| {
        let (len, f) = (target.len(), f);
        let mut rest = (target, &a[..len], &b[..len]);
        while map_block::<8>(&mut rest, &f) {}
        while map_block::<1>(&mut rest, &f) {}
    });
}

/// [`map`] the next N items, and say whether there were so many.
#[inline(always)]
fn map_block<const N: usize>(
    rest: &mut (&mut [f64], &[f64], &[f64]),
    f: &impl Fn(f64, f64, f64) -> f64,
) -> bool {
    let Some(block) = rest.0.split_off_mut(..N) else { return false };
    let ((a, a_rest), (b, b_rest)) = (rest.1.split_at(N), rest.2.split_at(N));
    // All loads come before the store, so this is vectorised whatever might alias.
    let mut items = [0.0; N];
    for i in 0..N {
        items[i] = f(block[i], a[i], b[i]);
    }
    block.copy_from_slice(&items);
    (rest.1, rest.2) = (a_rest, b_rest);
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dot_is_exact_on_whole_numbers_of_every_length() {
        for n in 0..100 {
            let values: Vec<f64> = (1..=n).map(f64::from).collect();
            assert_eq!(dot(&values, &values), f64::from(n * (n + 1) * (2 * n + 1) / 6));
        }
    }

    #[test]
    fn norm_survives_squares_that_leave_the_range() {
        for scale in [1e-170, 1.0, 1e170] {
            assert!((norm(&[3.0 * scale, -4.0 * scale]) / scale - 5.0).abs() < 1e-14);
        }
        assert_eq!(norm(&[0.0, -0.0]), 0.0);
        assert!(norm(&[0.0, f64::NAN]).is_nan());
        assert!(norm(&[1.0, f64::INFINITY]).is_nan());
    }
}
