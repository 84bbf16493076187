//! The bet `(V(t, s + 1) - V(t, s - 1)) / 2` of each potential (Zhang, Cutkosky and Paschalidis, 2022).
//!
//! That difference cancels badly, so each is written as `exp(exponent) * factor` with positive terms.

use std::f64::consts::SQRT_2;

use errorfunctions::RealErrorFunctions;

use crate::kernels::Vector;

/// `(exponent, factor)` in round t, where s is the length of the summed gradients.
pub type Potential = fn(f64, f64) -> (f64, f64);

/// The length of round t's action.
pub fn bet(potential: Potential, scale: f64, t: f64, s: f64) -> f64 {
    // In two halves, since a small scale may bring a huge exponential into range.
    let (exponent, factor) = potential(t, s);
    let half = (exponent / 2.0).exp();
    scale * (half * factor) * half
}

/// `V = sqrt(t) (sqrt(pi) z erfi(z) - exp(z^2))`, with `z = s / sqrt(2t)`.
pub fn erfi(t: f64, s: f64) -> (f64, f64) {
    // The p_k are the Taylor coefficients of exp((2 s h + h^2) / (2t)) in h. Only odd ones count.
    let (slope, bend) = (s / t, 1.0 / t);
    let (mut even, mut odd, mut series) = (1.0, slope, 0.0);
    for k in (1..64).step_by(2).map(f64::from) {
        let sum = series + odd / ((k + 1.0) * (k + 2.0));
        if sum == series {
            break;
        }
        series = sum;
        even = (odd * slope + even * bend) / (k + 1.0);
        odd = (even * slope + odd * bend) / (k + 2.0);
    }
    (s * s / (2.0 * t), SQRT_2 * (s / (2.0 * t).sqrt()).dawson() + series / t.sqrt())
}

/// `V = exp(z^2) / sqrt(t)`
pub fn exp(t: f64, s: f64) -> (f64, f64) {
    ((s * s + 1.0) / (2.0 * t), (s / t).sinh() / t.sqrt())
}

/// The largest |z| for which [`erfi_series`] is exact to rounding.
pub(super) const SERIES_RANGE: f64 = SQRT_2;

/// The integral of `exp(u^2)` from 0 to a small z. Nothing is fused, so all lanes give the same bits.
#[inline(always)]
pub(super) fn erfi_series<V: Vector>(z: V) -> V {
    // In z^2, as four chains that do not wait for each other.
    let square = z * z;
    let fourth = square * square;
    let eighth = fourth * fourth;
    let (a, b) = (chain(eighth, 0), chain(eighth, 1));
    let (c, d) = (chain(eighth, 2), chain(eighth, 3));
    z * ((a + b * square) + (c + d * square) * fourth)
}

#[inline(always)]
fn chain<V: Vector>(x: V, k: usize) -> V {
    let high = (x * SERIES[5][k] + SERIES[4][k]) * x + SERIES[3][k];
    ((high * x + SERIES[2][k]) * x + SERIES[1][k]) * x + SERIES[0][k]
}

/// `scale` times that integral for any z, even where the integral alone overflows.
pub(super) fn scaled_erfi(scale: f64, z: f64) -> f64 {
    let half = (z * z / 2.0).exp();
    scale * (half * z.dawson()) * half
}

/// `1 / (k! (2k + 1))`. The terms that are left out are below rounding for `z^2 <= 2`.
const SERIES: [[f64; 4]; 6] = {
    let (mut terms, mut factorial, mut k) = ([[0.0; 4]; 6], 1.0, 0);
    while k < 24 {
        terms[k / 4][k % 4] = 1.0 / (factorial * (2 * k + 1) as f64);
        k += 1;
        factorial *= k as f64;
    }
    terms
};
