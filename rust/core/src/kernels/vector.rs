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

#[inline(always)]
fn short_dot(a: &[f64], b: &[f64]) -> f64 {
    let (b, b_rest) = b[..a.len()].as_chunks::<2>();
    let (a, a_rest) = a.as_chunks::<2>();
    let mut sums = [0.0; 2];
    for (a, b) in a.iter().zip(b) {
        sums = [sums[0] + a[0] * b[0], sums[1] + a[1] * b[1]];
    }
    a_rest.iter().zip(b_rest).fold(sums[0] + sums[1], |sum, (a, b)| sum + a * b)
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
    let mut done = 0;
    if target.len() >= SHORT {
        done = with_widest!(|_lanes| map_blocks::<8>(target, a, b, &f));
    }
    done += map_blocks::<2>(&mut target[done..], &a[done..], &b[done..], &f);
    if let Some(last) = target.get_mut(done) {
        *last = f(*last, a[done], b[done]);
    }
}

/// [`map`] over whole blocks. Returns the items covered.
#[inline(always)]
fn map_blocks<const N: usize>(
    target: &mut [f64],
    a: &[f64],
    b: &[f64],
    f: &impl Fn(f64, f64, f64) -> f64,
) -> usize {
    let (blocks, a, b) =
        (target.as_chunks_mut::<N>().0, a.as_chunks::<N>().0, b.as_chunks::<N>().0);
    for (block, (a, b)) in blocks.iter_mut().zip(a.iter().zip(b)) {
        // All loads come before the store, so this is vectorised whatever might alias.
        let mut items = *block;
        for i in 0..N {
            items[i] = f(items[i], a[i], b[i]);
        }
        *block = items;
    }
    blocks.len() * N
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
