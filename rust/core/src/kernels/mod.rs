//! Vector kernels and their storage. Nothing here knows of learning.

pub mod bank;
pub mod blocked;
#[cfg(target_arch = "x86_64")]
mod both;
pub mod buffer;
pub mod cholesky;
pub mod exp;
pub mod extended;
pub mod isa;
pub mod lanes;
pub mod sparse;
pub mod table;
pub mod triangle;
#[cfg(target_arch = "x86_64")]
pub mod triple;
#[cfg(target_arch = "x86_64")]
pub mod twelve;
pub mod vector;

pub(crate) use isa::{Groups, each_group};
pub(crate) use lanes::{Lanes, Mask, Vector};
pub(crate) use table::{LaneTable, PerLane};
