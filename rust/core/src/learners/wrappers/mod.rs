//! Wrappers, each of which takes a rule and is a rule.

mod box_units;
mod gradient_scale;
mod one_projection;
mod path_certificate;
mod scale_free;

pub use box_units::BoxUnits;
pub use scale_free::ScaleFree;

pub(crate) use one_projection::{OneProjection, on_any_domain, plays_on_ball, reduction_footprint};
pub(crate) use path_certificate::PathCertificate;
