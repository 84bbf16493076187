//! What a round costs. Each [`Loss`] is in a file of its own, and [`Losses`] has one for each row
//! of a matrix. Most are a [`PredictionLoss`], which depends on the action only through `a.x`.

mod absolute;
mod hinge;
mod huber;
mod linear;
mod log_wealth;
mod logistic;
mod poisson;
mod quadratic;
mod quantile;
mod squared;

mod extent;
mod labels;
mod loss;
mod pattern;
mod prediction;
mod sequence;

pub use extent::{Extent, Predictions};
pub use loss::{AnyLoss, Loss, LossInputs, TargetRule};
pub use pattern::Pattern;
pub use prediction::PredictionLoss;
pub use sequence::Losses;

crate::kinds::table! {
    /// Every loss of this crate.
    LOSSES: AnyLoss = [
        absolute::Absolute,
        hinge::Hinge,
        huber::Huber,
        linear::Linear,
        log_wealth::LogWealth,
        logistic::Logistic,
        poisson::Poisson,
        quadratic::Quadratic,
        quantile::Quantile,
        squared::Squared,
    ]
}
