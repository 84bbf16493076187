//! Exact, fast and tuning-free online convex optimisation.
//!
//! A [`Learner`] plays an action in a [`Domain`], sees the gradient of a loss there, and moves.
//!
//! ```
//! use ufo_core::algorithms::AutoUfo;
//! use ufo_core::domains::Ball;
//! use ufo_core::{Learner, Settings};
//!
//! let domain = Ball::new(2, 1.0, None)?;
//! let mut learner = Learner::new(Settings::new(AutoUfo::default(), domain))?;
//! for _ in 0..1000 {
//!     let x = learner.predict();
//!     learner.update(&[x[0] - 0.3, x[1] + 0.4])?;
//! }
//! assert!((learner.predict()[0] - 0.3).abs() < 1e-3);
//! assert!(learner.regret_bound(1.0, None)? < 1.0);
//! # Ok::<(), ufo_core::Error>(())
//! ```
//!
//! [`Learner::run`] plays a whole matrix of [`Losses`], and [`models`] learn from raw rows.

#![forbid(unsafe_code)]

mod check;
pub mod domains;
mod error;
mod experts;
pub mod fleet;
mod kernels;
pub mod kinds;
pub mod learners;
pub mod losses;
pub mod mixing;
pub mod models;
mod run;
pub mod state;
mod trace;

pub use domains::Domain;
pub use error::{Error, Refusal, Result};
pub use kernels::isa::{simd_level, simd_levels};
pub use learners::{Delay, Feedback, Learner, Settings, Space, algorithms};
pub use losses::Losses;
pub use trace::{Blocks, Recording, Sums, Trace};

/// Allocation that reports a refusal instead of aborting.
pub mod buffer {
    pub use crate::kernels::buffer::{collected, copied, require_room, reserve};
}

/// The manual's Rust runs as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
