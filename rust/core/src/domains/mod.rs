//! The sets that actions stay in. Each is a [`ConvexSet`], in a file of its own.

mod ball;
mod capped_simplex;
mod cuboid;
mod custom;
mod l1_ball;
mod polytope;
mod simplex;

mod convex_set;
mod domain;
mod euclidean;
mod frame;
mod hull;
mod metric;
mod ramps;
mod shape;
#[cfg(test)]
mod tests;
mod workspace;

pub use convex_set::ConvexSet;
pub use domain::Domain;
pub use frame::Frame;
pub use metric::Metric;
pub use polytope::LinearRows;

pub(crate) use metric::Projector;
pub(crate) use shape::Shape;

crate::kinds::table! {
    /// Every domain of this crate.
    DOMAINS: Domain = [
        ball::Ball,
        cuboid::Cuboid,
        simplex::Simplex,
        capped_simplex::CappedSimplex,
        l1_ball::L1Ball,
        polytope::Polytope,
        custom::CustomDomain,
    ]
}
