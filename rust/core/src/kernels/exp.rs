//! The exponential of every lane at once.

use std::f64::consts::LOG2_E;

use super::{Lanes, Vector};

/// Arguments are clamped to this size, so that products of results are never subnormal.
const LIMIT: f64 = 300.0;
/// Adding this rounds to a whole number, and leaves that number's biased exponent in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64 + 1023.0;
/// ln 2 in two parts. Whole multiples of the first are exact.
const LN_2: (f64, f64) = (0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10);

/// The series of `e^r`, with its terms from `r^2` on refitted at Chebyshev's nodes for
/// `|r| <= ln 2 / 2`. That saves two terms, and leaves an error of 1.3e-17.
const TERMS: [[f64; 2]; 6] = [
    [1.0, 1.0],
    [0.500_000_000_000_000_1, 0.166_666_666_666_666_69],
    [0.041_666_666_666_624_13, 0.008_333_333_333_330_062],
    [0.001_388_888_891_721_371_7, 0.000_198_412_698_630_536_18],
    [2.480_152_129_595_437_6e-5, 2.755_726_845_999_706_4e-6],
    [2.762_008_844_540_974_6e-7, 2.510_038_549_551_032e-8],
];

/// `e^x` to about two units in the last place, for `x` clamped to ±300.
#[inline(always)]
pub fn exp<L: Lanes>(lanes: L, x: L::V) -> L::V {
    finish(lanes, reduce(lanes, x))
}

/// Three of [`exp`], with the same bits.
///
/// Each is a long chain, and a processor looks only so far ahead. So all take the first half of the
/// chain before any takes the second.
#[inline(always)]
pub fn three_exps<L: Lanes>(lanes: L, [a, b, c]: [L::V; 3]) -> [L::V; 3] {
    let [a, b, c] = [reduce(lanes, a), reduce(lanes, b), reduce(lanes, c)];
    [finish(lanes, a), finish(lanes, b), finish(lanes, c)]
}

/// r and 2^n, for `x = r + n ln 2`.
#[inline(always)]
fn reduce<L: Lanes>(lanes: L, x: L::V) -> (L::V, L::V) {
    let x = x.max(lanes.splat(-LIMIT)).min(lanes.splat(LIMIT));
    let rounded = x.fma(lanes.splat(LOG2_E), lanes.splat(ROUNDER));
    let n = rounded - ROUNDER;
    let r = n.fma(lanes.splat(-LN_2.1), n.fma(lanes.splat(-LN_2.0), x));
    (r, rounded.low_bits_as_exponent())
}

#[inline(always)]
fn finish<L: Lanes>(lanes: L, (r, power): (L::V, L::V)) -> L::V {
    // Summed as a tree, because a round waits on it.
    let mut pairs = [r; 6];
    for (pair, [even, odd]) in pairs.iter_mut().zip(TERMS) {
        *pair = r.fma(lanes.splat(odd), lanes.splat(even));
    }
    let r2 = r * r;
    let r4 = r2 * r2;
    let high = r4.fma(r2.fma(pairs[5], pairs[4]), r2.fma(pairs[3], pairs[2]));
    r4.fma(high, r2.fma(pairs[1], pairs[0])) * power
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::isa::with_widest;

    #[test]
    fn agrees_with_the_standard_library_and_saturates() {
        for step in -40_000..40_000 {
            let x = f64::from(step) * 0.01003;
            let ours = with_widest!(|lanes| exp(lanes, lanes.splat(x)).largest());
            let expected = x.clamp(-LIMIT, LIMIT).exp();
            assert!((ours / expected - 1.0).abs() < 7e-16, "exp({x}) gave {ours}");
        }
    }
}
