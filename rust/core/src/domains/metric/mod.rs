//! Projections in the norm of a matrix: one that the user gives, or a Newton expert's in a round.

mod dual;
mod lanczos;
mod matrix;
mod primal;
mod projector;

pub use matrix::Metric;
pub(super) use matrix::binary_unit;
pub(super) use primal::ActiveSet;
pub(crate) use projector::Projector;
