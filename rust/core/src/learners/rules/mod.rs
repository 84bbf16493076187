//! Rules that several algorithms are built from.

pub mod betting;
pub mod bettor;
pub mod bettors;
pub mod descent;
pub mod grid;
pub mod ladder;
pub mod potentials;
pub mod tracking;
