//! The sets that actions stay in. Each is a [`ConvexSet`], in a file of its own.

mod ball;
mod cuboid;
mod simplex;

mod convex_set;
mod domain;
mod euclidean;
mod frame;
mod metric;
mod shape;
#[cfg(test)]
mod tests;

pub use convex_set::ConvexSet;
pub use domain::Domain;
pub use frame::Frame;
pub use metric::Metric;

pub(crate) use metric::Projector;
pub(crate) use shape::Shape;

crate::kinds::table! {
    /// Every domain of this crate.
    DOMAINS: Domain = [
        ball::Ball,
        cuboid::Cuboid,
        simplex::Simplex,
    ]
}
