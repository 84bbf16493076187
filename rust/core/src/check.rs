//! Checks on arguments. Each error gives the argument, what was expected and what came.

use crate::error::{Error, Result, require};
use crate::kernels::vector::norm;

/// The largest length of a gradient or a point: 2^64 of them still sum inside `f64`.
pub const LARGEST: f64 = 1e288;

/// The most memory that one learner, or one point of a domain, may take.
pub const MEMORY_LIMIT: f64 = (4u64 << 30) as f64;

/// A setting that is divided by, so it must not be subnormal either.
pub fn positive(name: &str, value: f64) -> Result<()> {
    require!(value > 0.0 && value.is_finite(), "{name} must be positive and finite, got {value:?}");
    require!(value.is_normal(), "{name} must be at least {:e}, got {value:?}", f64::MIN_POSITIVE);
    Ok(())
}

#[inline]
pub fn nonnegative(name: &str, value: f64) -> Result<()> {
    if (0.0..=f64::MAX).contains(&value) { Ok(()) } else { Err(negative(name, value)) }
}

// These two checks run in every round. Worded in place, they would store their arguments each time.
#[cold]
fn negative(name: &str, value: f64) -> Error {
    Error::invalid(format!("{name} must be finite and at least 0, got {value:?}"))
}

#[cold]
fn wrong_length(name: &str, len: usize, expected: usize) -> Error {
    Error::invalid(format!("{name} must have shape ({expected},), got ({len},)"))
}

pub fn dimension(dim: usize) -> Result<()> {
    require!(dim >= 1, "dim must be at least 1, got 0");
    require!(
        dim as f64 * 8.0 <= MEMORY_LIMIT,
        "dim must be at most {}, so that a point fits in 4 GiB, got {dim}",
        MEMORY_LIMIT / 8.0
    );
    Ok(())
}

#[inline]
pub fn length(name: &str, values: &[f64], expected: usize) -> Result<()> {
    if values.len() == expected { Ok(()) } else { Err(wrong_length(name, values.len(), expected)) }
}

/// The position of the first value that is not finite.
pub fn first_non_finite(values: &[f64]) -> Option<usize> {
    // Without an early exit, the usual case is vectorised.
    if values.iter().fold(true, |all, value| all & value.is_finite()) {
        return None;
    }
    values.iter().position(|value| !value.is_finite())
}

pub fn finite(name: &str, values: &[f64]) -> Result<()> {
    first_non_finite(values).map_or(Ok(()), |i| Err(not_finite(name, values[i]).at_column(i)))
}

/// As [`finite`], for a row-major matrix.
pub fn finite_rows(name: &str, values: &[f64], columns: usize) -> Result<()> {
    first_non_finite(values).map_or(Ok(()), |i| {
        Err(not_finite(name, values[i]).at_row((i / columns) as u64).at_column(i % columns))
    })
}

fn not_finite(name: &str, value: f64) -> Error {
    Error::invalid(format!("{name} must be finite with no missing value")).got(value)
}

/// A finite vector of the expected length.
pub fn vector(name: &str, values: &[f64], expected: usize) -> Result<()> {
    length(name, values, expected)?;
    finite(name, values)
}

/// A [`vector`] that is no longer than [`LARGEST`].
pub fn point(name: &str, values: &[f64], dim: usize) -> Result<()> {
    vector(name, values, dim)?;
    in_range(&format!("the length of {name}"), norm(values))
}

/// Refuse a size beyond [`LARGEST`], or NaN.
#[inline]
pub fn in_range(what: &str, size: f64) -> Result<()> {
    if size.abs() <= LARGEST {
        return Ok(());
    }
    let reason =
        format!("{what} must be at most {LARGEST:?}, so that sums stay in the range of float64");
    Err(Error::too_large(reason).got(size))
}

/// How far off a length may be, relative to itself, for the floats that a vector was computed in.
///
/// Numbers that all have float16's 11 bits get its rounding, and any others get float32's.
pub fn precision(values: &[f64]) -> f64 {
    if values.iter().all(|value| value.to_bits() << 22 == 0) { 2e-3 } else { 1e-5 }
}

/// Pass on a result, unless it has overflowed.
#[inline]
pub fn representable(what: &str, value: f64) -> Result<f64> {
    if value.is_finite() { Ok(value) } else { Err(Error::overflow(what)) }
}

/// The first few values, for a message.
pub fn preview(values: &[f64]) -> String {
    match values.get(..6) {
        Some(first) if values.len() > 6 => format!("{first:?} and {} more", values.len() - 6),
        _ => format!("{values:?}"),
    }
}
