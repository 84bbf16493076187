//! Families of experts, one expert per learning rate and vector lane, and the pool that mixes them.
//!
//! All work on a `Shape`, with gradients of length at most 1, so nothing overflows.

pub mod convex;
pub mod descent;
pub mod mixture;
pub mod newton;
pub mod points;
pub mod pool;
pub mod round;
pub mod shared_newton;
pub mod strong;
pub mod weights;
