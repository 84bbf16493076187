//! Exact, fast and tuning-free online convex optimisation.

#![forbid(unsafe_code)]

mod bank;
mod check;
pub mod domain;
mod error;
mod kernels;
pub mod models;
pub mod state;

pub use error::{Error, Result};
pub use kernels::isa::{simd_level, simd_levels};
