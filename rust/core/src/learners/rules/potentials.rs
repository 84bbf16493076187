//! The bet `(V(t, s + 1) - V(t, s - 1)) / 2` of each potential (Zhang, Cutkosky and Paschalidis, 2022).
//!
//! That difference cancels badly, so each is written as `exp(exponent) * factor` with positive terms.

use std::f64::consts::SQRT_2;

use errorfunctions::RealErrorFunctions;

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
